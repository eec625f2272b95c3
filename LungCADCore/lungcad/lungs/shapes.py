"""A Gaussian family of surfaces, and what remains of it once something is known of the surface."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from lungcad.lungs.fissure import at_cells
from lungcad.numeric.products import product

_BOUNDING_ROUNDS = 8
"""Each round goes half way to its estimate, so eight leave under 1% of the first step."""


@dataclass(frozen=True, eq=False)
class Shapes:
    """The heights (cell, cell) that a fissure may have: `mean + standard normal numbers @ modes`."""

    mean: np.ndarray
    modes: np.ndarray

    def given(self, cells: np.ndarray, heights: np.ndarray, errors_mm: np.ndarray | float) -> Shapes:
        """The shapes that pass through these heights, at continuous cells (point, 2)."""
        if not len(cells):
            return self
        precisions = np.broadcast_to(errors_mm, (1, len(cells))) ** -2.0
        pulls = (heights - at_cells(self.mean, cells)) * precisions
        (weights,), (root,) = posterior(at_cells(self.modes, cells), precisions, pulls)
        modes = product(self.modes.reshape(len(root), -1).T, root.T).T.reshape(self.modes.shape)
        return Shapes(self.heights(weights), modes)

    def bounded(self, cells: np.ndarray, limits: np.ndarray, ways: np.ndarray, error_mm: float) -> Shapes:
        """The same modes around the likeliest shape that stays below limits whose way is 1, and above those with -1."""
        if not len(cells):
            return self
        modes, room = at_cells(self.modes, cells), limits - at_cells(self.mean, cells)
        weights = np.zeros(len(modes))
        # Each round pulls on the limits that the shape now breaks, and moves only half way so as not to oscillate.
        for _ in range(_BOUNDING_ROUNDS):
            precisions = ((room - weights @ modes) * ways < 0)[None] / error_mm**2
            weights = (weights + posterior(modes, precisions, room * precisions)[0][0]) / 2
        return Shapes(self.heights(weights), self.modes)

    def heights(self, weights: np.ndarray) -> np.ndarray:
        """The shape with these weights for the first modes."""
        return self.mean + np.einsum("m,muv->uv", weights, self.modes[: len(weights)])

    @cached_property
    def doubts(self) -> np.ndarray:
        """The standard deviation of each cell's height."""
        return np.sqrt(np.einsum("muv,muv->uv", self.modes, self.modes))


def posterior(modes: np.ndarray, precisions: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of `modes` (mode, point) after each row of Gaussian observations at those points.

    A pull is the precision times the observed height. Returns the weights' means, and triangular roots R of their
    covariances `R.T @ R`.
    """
    weighted = (precisions[:, None] * modes).reshape(-1, modes.shape[1])
    information = np.eye(len(modes)) + product(weighted, modes.T).reshape(len(precisions), len(modes), -1)
    roots = np.array([lapack.dtrtri(lower, lower=True)[0] for lower in np.linalg.cholesky(information)], modes.dtype)
    return np.einsum("snm,sn->sm", roots, np.einsum("snm,sm->sn", roots, pulls @ modes.T)), roots
