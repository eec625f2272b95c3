"""Right and left: a cut through each slice, from front to back, that crosses as little lung as it can."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.scan import Grid

RIGHT, LEFT = 1, 2

_BIN_MM = 3.0
_BONE_LEVEL = 1150
_VERTEBRA_MM = 30.0
# Costs of the cut for each row, where crossing a pixel of plain lung costs 1.
_COST_PER_MM_OFF_MIDLINE = 0.001
_COST_PER_SIDESTEP = 0.03


@dataclass(frozen=True)
class Midline:
    """The middle of the chest, as L and P coordinates."""

    left_mm: float
    back_mm: float

    @classmethod
    def of(cls, lung: np.ndarray, grid: Grid, level: np.ndarray | None) -> Midline:
        """The valley between two lungs. Beside a single lung it is the spine, found from HU above air."""
        points = grid.to_lps(np.argwhere(lung[:: -(-len(lung) // 40)]) * (-(-len(lung) // 40), 1, 1))
        if len(points) == 0:
            points = grid.to_lps(np.argwhere(lung))
        left, back = points[:, 0], points[:, 1]
        valley = _valley(left, max(_BIN_MM, grid.spacing_mm[2]))
        if valley is None:
            valley = _beside_one_lung(left, grid, level)
        return cls(valley, float(np.percentile(back, (1, 99)).mean()))

    def offsets_mm(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """How far each voxel lies to the left of the middle, and behind it."""
        slices, rows, columns = (axis.astype(np.float32) for axis in np.indices(grid.shape, sparse=True))
        steps, origin = grid.steps.astype(np.float32), grid.origin - (self.left_mm, self.back_mm, 0)
        left, back = (
            rows * steps[1, a] + columns * steps[2, a] + float(origin[a]) + (slices * steps[0, a] if steps[0, a] else 0)
            for a in (0, 1)
        )
        return left, back


def _valley(left_mm: np.ndarray, bin_mm: float) -> float | None:
    counts = np.bincount(((left_mm - left_mm.min()) / bin_mm).astype(int))
    profile = ndimage.gaussian_filter1d(counts.astype(float), 2, mode="constant")
    banks = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    depth = banks - profile
    deepest = depth.argmax()
    if depth[deepest] < max(0.3 * banks[deepest], 0.05 * profile.max()):
        return None
    return float(left_mm.min() + bin_mm * (np.median(np.flatnonzero(depth > 0.8 * depth[deepest])) + 0.5))


def _beside_one_lung(left_mm: np.ndarray, grid: Grid, level: np.ndarray | None) -> float:
    middle = (np.array(grid.shape) - 1) / 2
    if level is not None:
        bone = ndimage.uniform_filter((level > _BONE_LEVEL).mean(axis=0), _VERTEBRA_MM / grid.spacing_mm[1:] + 1)
        body = (level > _BONE_LEVEL / 2).sum(axis=0)
        if bone.max() > 0.2:
            middle[1:] = np.unravel_index(bone.argmax(), bone.shape)
        elif body.any():
            middle[1:] = ndimage.center_of_mass(body)
    spine_mm = grid.to_lps(middle)[0]
    # The cut must pass all of the lung, even where it has spread across the spine.
    return float(left_mm.max() + _VERTEBRA_MM if spine_mm > left_mm.mean() else left_mm.min() - _VERTEBRA_MM)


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
