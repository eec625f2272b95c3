"""Right and left: a cut through each slice, from front to back, that crosses as little lung as it can."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.lungs.coarse import PLEURA_LEVEL, Coarse
from lungcad.scan import Grid

RIGHT, LEFT = 1, 2

_BIN_MM = 3.0
_BONE_LEVEL = 1150
_VERTEBRA_MM = 36.0
_SPINE_DOUBT_MM = 50.0
_WIDEST_LUNG_MM = 165.0
# Costs of the cut for each row, where crossing a pixel of plain lung costs 1.
_COST_PER_MM_OFF_MIDLINE = 0.001
_COST_PER_SIDESTEP = 0.03


@dataclass(frozen=True)
class Midline:
    """The middle of the chest, as L and P coordinates."""

    left_mm: float
    back_mm: float

    @classmethod
    def of(cls, lung: np.ndarray, coarse: Coarse) -> Midline:
        """The valley between the two lungs or, if there is only one, the spine."""
        filled = np.flatnonzero(lung.any(axis=(1, 2)))
        some = filled[:: -(-len(filled) // 24)]
        indices = np.argwhere(lung[some])
        indices[:, 0] = some[indices[:, 0]]
        left_mm, back_mm, _ = coarse.grid.to_lps(indices).T
        spine = _spine(coarse.level[some], coarse.grid, first_row=int(np.median(indices[:, 1])))
        spine_mm = float(coarse.grid.to_lps((some.mean(), *spine))[0])
        valley_mm = _valley(left_mm, spine_mm, max(_BIN_MM, coarse.grid.spacing_mm[2]))
        return cls(spine_mm if valley_mm is None else valley_mm, float(np.percentile(back_mm, (1, 99)).mean()))

    def offsets_mm(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """How far each voxel lies to the left of the middle, and behind it."""
        slices, rows, columns = (axis.astype(np.float32) for axis in np.indices(grid.shape, sparse=True))
        steps, origin = grid.steps.astype(np.float32), grid.origin - (self.left_mm, self.back_mm, 0)
        left, back = (
            rows * steps[1, a] + columns * steps[2, a] + float(origin[a]) + (slices * steps[0, a] if steps[0, a] else 0)
            for a in (0, 1)
        )
        return left, back


def _valley(left_mm: np.ndarray, spine_mm: float, bin_mm: float) -> float | None:
    """The dip between two humps in the amount of lung from right to left; of several, the one near the spine."""
    counts = np.bincount(((left_mm - left_mm.min()) / bin_mm).astype(int))
    places_mm = left_mm.min() + bin_mm * (np.arange(len(counts)) + 0.5)
    profile = ndimage.gaussian_filter1d(counts.astype(float), 2, mode="constant")
    banks = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    # Lung that spans more than one lung can has a valley, wherever the spine seemed to be.
    least_weight = 0.7 if np.ptp(left_mm) > _WIDEST_LUNG_MM else 0.0
    depth = (banks - profile) * _nearness(places_mm - spine_mm).clip(least_weight)
    deepest = depth.argmax()
    if depth[deepest] < max(0.3 * banks[deepest], 0.05 * profile.max()):
        return None
    return float(np.median(places_mm[depth > 0.8 * depth[deepest]]))


def _nearness(distance_mm: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (distance_mm / _SPINE_DOUBT_MM) ** 2)


def _spine(level: np.ndarray, grid: Grid, first_row: int) -> np.ndarray:
    """The row and column of the thickest bone at the back or, with no bone in view, of the middle of the body."""
    bone = ndimage.uniform_filter((level > _BONE_LEVEL).mean(axis=0), np.ceil(_VERTEBRA_MM / grid.spacing_mm[1:]))
    bone[:first_row] = 0
    middle = np.array(ndimage.center_of_mass((level > PLEURA_LEVEL).mean(axis=0) + 1e-6))
    # Ribs, shoulder blades and contrast in the veins lie further out.
    bone *= np.sqrt(_nearness((np.arange(bone.shape[1]) - middle[1]) * grid.spacing_mm[2]))
    return np.array(np.unravel_index(bone.argmax(), bone.shape)) if bone.max() > 0.12 else middle


def left_of_cut(cost: np.ndarray, off_midline_mm: np.ndarray) -> np.ndarray:
    """The voxels on the patient's left of the cheapest cut through each slice, found by dynamic programming."""
    slices, rows, columns = cost.shape
    off_midline_mm = np.broadcast_to(off_midline_mm, cost.shape)
    # An empty column at either edge lets the cut pass outside a lung that the image cuts off.
    total = np.zeros((slices, columns + 2), np.float32)
    moves = np.zeros((rows, *total.shape), np.int8)
    for row, move in enumerate(moves):
        here = np.pad(cost[:, row].astype(np.float32), ((0, 0), (1, 1)))
        pull = np.pad(np.abs(off_midline_mm[:, row]), ((0, 0), (1, 1)), mode="edge") * _COST_PER_MM_OFF_MIDLINE
        total += here + pull * (50 if row in (0, rows - 1) else 1)
        step = here + _COST_PER_SIDESTEP
        for _ in range(3):
            for source, target, direction in ((np.s_[:, :-1], np.s_[:, 1:], -1), (np.s_[:, 1:], np.s_[:, :-1], 1)):
                sideways = total[source] + step[target]
                better = sideways < total[target]
                np.copyto(move[target], move[source] + np.int8(direction), where=better)
                np.minimum(total[target], sideways, out=total[target])
    cut = np.empty((slices, rows), int)
    at = total.argmin(axis=1)
    for row in reversed(range(rows)):
        cut[:, row] = at
        at = at + moves[row, np.arange(slices), at]
    return np.arange(1, columns + 1) >= cut[..., None]
