"""The step of the Muon optimiser (Jordan et al. 2024), with which the networks' kernels are trained."""

import torch

_QUINTIC = (3.4445, -4.775, 2.0315)
"""Its authors' Newton-Schulz polynomial. Five rounds bring a matrix's singular values near 1."""


def orthogonal(direction: torch.Tensor) -> torch.Tensor:
    """Nearly the closest matrix with orthonormal rows, one for each of a kernel's first channels."""
    rows = direction.flatten(1)
    rows = rows / (rows.norm() + 1e-12)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = rows @ rows.T
        rows = torch.addmm(rows, torch.addmm(gram, gram, gram, beta=b, alpha=c), rows, beta=a)
    return rows.view(direction.shape)
