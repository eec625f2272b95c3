"""The smoothest displacement field that fits local evidence: a thin-plate spline on a regular lattice."""

import numpy as np

from lungcad.numeric.resampling import along_axes

_DAMPING = 0.01
"""A weak pull towards no change, as a share of the mean stiffness. It holds a node that nothing else places."""
_ITERATIONS = 15
"""A fixed number of iterations, since each step needs only to be about right."""


class ThinPlate:
    """The bending energy of fields on one lattice. Shifts, turns and even stretches cost nothing.

    Parameters
    ----------
    shape, spacing_mm
        Of the lattice, which has at least three nodes along each axis.
    length_mm
        The scale of smoothing: waves 2 pi times as long keep half their height.
    """

    def __init__(self, shape: tuple[int, ...], spacing_mm: np.ndarray, length_mm: float) -> None:
        # A field is written as a sum of waves: the eigenvectors of each axis's squared second difference, which leave
        # the ends free. Each wave then has an energy of its own, length^4 times its squared Laplacian.
        seconds = [np.diff(np.eye(size), 2, axis=0) for size in shape]
        values, vectors = zip(*(np.linalg.eigh(second.T @ second) for second in seconds), strict=True)
        z, y, x = (np.sqrt(value.clip(0)) / step**2 for value, step in zip(values, spacing_mm, strict=True))
        self._energies = (length_mm**4 * (z[:, None, None] + y[:, None] + x) ** 2).astype(np.float32)
        self._to_nodes = [vector.astype(np.float32) for vector in vectors]
        self._to_waves = [np.ascontiguousarray(vector.T) for vector in self._to_nodes]

    def step(self, field: np.ndarray, stiffness: np.ndarray, pull: np.ndarray) -> np.ndarray:
        """The change `d` that minimises the sum of `d' stiffness d - 2 pull' d` and the bending of `field + d`.

        `field` and `pull` are shaped (3, *shape), and `stiffness` (3, 3, *shape). The evidence is first scaled to a
        mean stiffness of 1. The solver is conjugate gradients, preconditioned as if the stiffness were even.
        """
        scale = float(np.trace(stiffness).mean()) / 3
        if scale <= 0:
            return np.zeros_like(field)
        stiffness = (stiffness / scale).astype(np.float32)
        centred = (field - field.mean(axis=(1, 2, 3), keepdims=True)).astype(np.float32)
        residual = along_axes((pull / scale).astype(np.float32), self._to_waves)
        residual -= self._energies * along_axes(centred, self._to_waves)
        waves, direction, last = np.zeros_like(residual), np.zeros_like(residual), 1.0
        # Conjugate gradients on the waves' heights. `eased` is the preconditioned residual, and `force` is the system's
        # matrix times the search direction. Only the stiffness has to be applied at the nodes.
        for _ in range(_ITERATIONS):
            eased = residual / (1 + self._energies)
            size = float((residual * eased).sum())
            if size < 1e-8:
                break
            direction, last = eased + size / last * direction, size
            resisted = (stiffness * along_axes(direction, self._to_nodes)).sum(axis=1)
            force = along_axes(resisted, self._to_waves) + (self._energies + _DAMPING) * direction
            length = size / float((direction * force).sum())
            waves += length * direction
            residual -= length * force
        return along_axes(waves, self._to_nodes)
