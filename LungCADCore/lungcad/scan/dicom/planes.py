"""DICOM keeps an outline plane by plane, and leaves out the empty ones. This puts the planes back into a volume."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lungcad.scan.grid import Grid
from lungcad.scan.parts import Part
from lungcad.scan.scan import Scan

SAME_PLANE_MM = 0.05
"""Half of the coarsest rounding that headers give a position."""
ON_SLICE = 0.25
"""A plane within this share of the spacing from a slice is taken to lie on it."""

# CT is not cut thicker than this, so planes further apart belong to separate pieces.
_THICKEST_MM = 10.01


class Patch(NamedTuple):
    """What an outline covers of one plane, in the indices of a grid."""

    height: float
    """The continuous index along the grid's slices."""
    row: int
    column: int
    inside: np.ndarray
    """Booleans, whose first lies at `row` and `column`."""


def drawn_spacing_mm(heights_mm: Iterable[Sequence[float]]) -> float | None:
    """The spacing of the slices that outlines were drawn on, from the heights of each one's planes, if they show it."""
    gaps = np.concatenate([np.zeros(0), *(np.diff(np.sort(heights)) for heights in heights_mm)])
    gaps = gaps[(gaps > SAME_PLANE_MM) & (gaps < _THICKEST_MM)]
    if not gaps.size:
        return None
    # Rounded positions make the gaps differ, and an outline's longer gaps are empty slices.
    return float(gaps[gaps < 1.5 * gaps.min()].mean())


def slices_along(scan: Scan, normal: np.ndarray) -> Grid:
    """The scan's grid with the axis that runs most nearly along `normal` first."""
    grid = scan.grid
    first = int(np.abs(grid.steps @ normal / grid.spacing_mm).argmax())
    order = [first, *(axis for axis in range(3) if axis != first)]
    return Grid(tuple(grid.shape[axis] for axis in order), grid.origin, grid.steps[order])


def sampled_heights(grid: Grid, drawn: np.ndarray, scan: Scan | None) -> np.ndarray:
    """For each slice of `grid`, the height at which it looks for a plane among the `drawn` heights.

    That is its own. But if the scan's uneven slices were interpolated on reading, and the outlines were drawn on the
    original ones, it is that of the nearest original, so that a missing slice leaves no hole in an outline.
    """
    own = np.arange(grid.shape[0], dtype=float)
    if scan is None or not (scan.info.resampling and scan.info.sources):
        return own
    originals = grid.to_index([source.position for source in scan.info.sources])[:, 0]
    if np.abs(originals[_nearest(originals, drawn)] - drawn).max(initial=0) > ON_SLICE / 2:
        return own
    return originals[_nearest(originals, own)]


def stacked(label: int, name: str, patches: Sequence[Patch], sampled: np.ndarray, thickness: float) -> Part | None:
    """The outline whose every slice shows the nearest patch, if that patch's `thickness`, in slices, reaches it."""
    if not patches:
        return None
    heights = np.array([patch.height for patch in patches])
    # The nudge gives a slice that lies just between two planes to one of them, and to one only.
    nearest = _nearest(heights, sampled + 1e-3)
    reached = np.flatnonzero(np.abs(heights[nearest] - sampled - 1e-3) <= thickness / 2)
    shown = {index: patches[nearest[index]] for index in reached.tolist()}
    if not shown:
        return None
    corners = np.array([(index, patch.row, patch.column) for index, patch in shown.items()])
    start, stop = corners.min(axis=0), (corners + [(1, *patch.inside.shape) for patch in shown.values()]).max(axis=0)
    inside = np.zeros(stop - start, bool)
    for (index, row, column), patch in zip(corners - start, shown.values(), strict=True):
        inside[index, row : row + patch.inside.shape[0], column : column + patch.inside.shape[1]] = patch.inside
    return Part(label, name, tuple(map(slice, start.tolist(), stop.tolist())), inside) if inside.any() else None


def _nearest(heights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.abs(wanted[:, None] - heights).argmin(axis=1)
