"""Fitting a fissure's shape model to the scores of patches.

The height of each cell is linear in the model's Gaussian modes, but a cell's evidence has many peaks. Expectation
propagation (Minka 2001) replaces it by the Gaussian that has the same effect, given all other cells. Only cells whose
height is already nearly known take part, so a surface grows outwards from where it starts.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lungcad.lungs.atlas import CELL_MM
from lungcad.lungs.patches import Patches
from lungcad.lungs.shapes import Shapes, posterior
from lungcad.numeric.products import product

_ROUGHNESS_MM = 1.2
"""How far a real fissure departs from the nearest shape that the modes can make."""
_NEUTRAL_SCORE = 1.0
"""What a surface fitted to plain lung scores on average. Less than this counts against it."""
_SCORE_RANGE = (-2.0, 7.0)
"""Scores are clipped, so that no single patch decides a surface."""
_WINDOW = np.arange(-10, 11)
"""The heights, around the expected one, at which a cell looks for evidence."""
_GROW_WITHIN_MM = 5.0
"""While a surface grows, only the cells whose height has a smaller standard deviation take in evidence."""
_GROWING_ROUNDS, _SETTLING_ROUNDS, _DAMPING = 8, 5, 0.7
"""A round moves only by the share `_DAMPING` towards its new estimate, so that the rounds do not oscillate."""
_SEED_WAVES = (5, 8, 8)
"""How many surfaces grow at once. A later wave starts from patches that no earlier surface has reached."""
_SEEDS_APART_MM, _LEAST_SEED_SCORE = 20.0, 2.5
"""Seeds on one plane lie this far apart, and each is a patch that scores over this many standard deviations."""
_SAME_SURFACE_MM = 5.0
"""A patch this near to a surface that was already grown cannot seed another."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A fitted shape."""

    heights: np.ndarray
    gains: np.ndarray
    """The log-likelihood ratio of each patch on it."""
    cost: float
    """Minus twice the log of its prior density: twice, as neighbouring patches' gains are still not independent."""

    @property
    def merit(self) -> float:
        return float(self.gains.sum()) - self.cost


class Fit:
    """Shapes, and the patches around `guess` to fit them to. `tempering` makes up for the patches' overlap.

    Several surfaces grow at once, so most arrays here are (surface, cell). A cell's Gaussian is held as its precision,
    and its pull: the precision times the mean.
    """

    def __init__(self, shapes: Shapes, modes: int, patches: Patches, guess: np.ndarray, tempering: float) -> None:
        self._shapes, self._patches, self._tempering = shapes, patches, tempering
        every = np.s_[:: patches.stride, :: patches.stride]
        # The cells that have a patch over a fifth in the lung. Cell 0 lies beyond it, and keeps the arrays from being
        # empty.
        self._cells = np.union1d(0, np.flatnonzero(patches.cover.max(axis=2) > 0.2))
        # The first row is the mean's, and all are relative to the guess, as the patches are.
        stack = np.concatenate([(shapes.mean - guess)[None], shapes.modes[:modes]], dtype=np.float32)
        self._heights, *slopes = (
            part[(slice(None), *every)].reshape(len(stack), -1)[:, self._cells]
            for part in (stack, *np.gradient(stack, CELL_MM, axis=(1, 2)))
        )
        self._slopes = np.array(slopes)

    def search(self) -> list[Surface]:
        """Surfaces grown from the mean shape and from the best patches."""
        levels = np.arange(-self._patches.reach_mm, self._patches.reach_mm + 1)
        scores = self._patches.best.reshape(-1, len(levels))[self._cells]
        variances = (self._heights[1:] ** 2).sum(axis=0)[:, None] + _ROUGHNESS_MM**2
        promise = np.where(scores > _LEAST_SEED_SCORE, scores, -np.inf)
        # Prefer seeds near the expected height, by a quarter of the prior's log density.
        promise -= (levels - self._heights[0, :, None]) ** 2 / variances / 8
        starts: list[np.ndarray] = [np.zeros((2, len(self._cells)))]
        found: list[Surface] = []
        for count in _SEED_WAVES:
            while len(starts) < count and np.isfinite(promise).any():
                starts.append(self._seed(promise, levels))
            if starts:
                precisions, pulls = np.stack(starts, axis=1, dtype=np.float32)
                heights, surfaces = self._grown(precisions, pulls, _GROWING_ROUNDS)
                promise[(np.abs(levels - heights[..., None]) < _SAME_SURFACE_MM).any(axis=0)] = -np.inf
                starts, found = [], found + surfaces
        return found

    def refine(self, known: np.ndarray) -> Surface:
        """The surface that the guess settles into, held at first where `known` says."""
        # The surface starts within 2 mm of the guess where that is known, and within 10 mm elsewhere.
        precisions = np.where(known.reshape(1, -1)[:, self._cells], 2.0**-2, 10.0**-2) * self._tempering
        return self._grown(precisions.astype(np.float32), np.zeros(precisions.shape, np.float32), 0)[1][0]

    def _seed(self, promise: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The precisions and pulls that hold a surface to the most promising patch, whose neighbours lose promise."""
        places = np.stack(np.unravel_index(self._cells, self._patches.cover.shape[:2]), axis=1)
        cell, level = np.unravel_index(promise.argmax(), promise.shape)
        cell_mm = CELL_MM * self._patches.stride
        offsets_mm = (places - places[cell]) * cell_mm
        plane = levels[level] + offsets_mm @ self._patches.best_slopes(places[cell, 0], places[cell, 1], int(level))
        gaps_mm = np.linalg.norm(offsets_mm, axis=1)
        promise[(gaps_mm[:, None] < _SEEDS_APART_MM) & (np.abs(levels - plane[:, None]) < _SAME_SURFACE_MM)] = -np.inf
        precisions = (gaps_mm <= cell_mm) / _ROUGHNESS_MM**2
        return np.array([precisions, precisions * plane])

    def _grown(self, precisions: np.ndarray, pulls: np.ndarray, growing: int) -> tuple[np.ndarray, list[Surface]]:
        """Each surface's heights and result, after some rounds of growing and then some with all cells."""
        modes = self._heights[1:]
        within_mm = np.where(precisions.any(axis=1, keepdims=True), _GROW_WITHIN_MM, np.inf)
        for done in range(growing + _SETTLING_ROUNDS + 1):
            weights, roots = posterior(modes, precisions, pulls - precisions * self._heights[0])
            heights, slopes = self._heights[0] + weights @ modes, self._slopes[:, :1] + weights @ self._slopes[:, 1:]
            if done == growing + _SETTLING_ROUNDS:
                break
            spreads = product(roots.reshape(-1, len(modes)), modes).reshape(len(roots), len(modes), -1)
            variances = np.einsum("smc,smc->sc", spreads, spreads) + 1e-6
            at = np.nonzero((variances < within_mm**2) | (done >= growing))
            # What the other cells expect of each.
            expected_variances = 1 / np.maximum(1 / variances[at] - precisions[at], 1e-4)
            expected = expected_variances * (heights[at] / variances[at] - pulls[at])
            new = self._evidence(self._cells[at[1]], expected, expected_variances, slopes[:, at[0], at[1]])
            precisions[at] += _DAMPING * (new[0] - precisions[at])
            pulls[at] += _DAMPING * (new[1] - pulls[at])
        surfaces = []
        for own, own_heights, own_slopes in zip(weights, heights, slopes.swapaxes(0, 1), strict=True):
            gains, near = np.zeros(self._patches.cover.shape[:2]), np.floor(own_heights).astype(int)[:, None] + [0, 1]
            gains.flat[self._cells] = self._gains(self._cells, own_slopes, near).max(axis=1)
            surfaces.append(Surface(self._shapes.heights(own), gains, float(own @ own)))
        return heights, surfaces

    def _evidence(
        self, cells: np.ndarray, expected: np.ndarray, variances: np.ndarray, slopes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Gaussian that moves each cell's expected height as its patches do."""
        nearest = np.rint(expected)
        offsets = _WINDOW.astype(np.float32) + (nearest - expected)[:, None]
        before = np.exp(np.maximum(offsets**2 / (-2 * (variances[:, None] + _ROUGHNESS_MM**2)), -30))
        after = before * np.exp(self._gains(cells, slopes, nearest.astype(int)[:, None] + _WINDOW))
        (mean_before, variance_before), (mean, variance) = _moments(before, offsets), _moments(after, offsets)
        precisions = np.maximum(1 / variance - 1 / variance_before, 0)
        pulls = mean * (precisions + 1 / variance_before) - mean_before / variance_before
        # Widen each Gaussian by the roughness, which the modes cannot follow.
        softening = 1 / (1 + precisions * _ROUGHNESS_MM**2)
        return precisions * softening, (pulls + precisions * expected) * softening

    def _gains(self, cells: np.ndarray, slopes: np.ndarray, levels: np.ndarray) -> np.ndarray:
        scores, cover = self._patches.along(cells, slopes, levels)
        return self._tempering * (scores.clip(*_SCORE_RANGE) - _NEUTRAL_SCORE * cover)


def _moments(weights: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each row, whose offsets stand for steps of 1 mm."""
    total = np.einsum("cl->c", weights)
    mean = np.einsum("cl,cl->c", weights, offsets) / total
    # 1 / 12 is the variance within one step.
    return mean, np.einsum("cl,cl,cl->c", weights, offsets, offsets) / total - mean**2 + 1 / 12
