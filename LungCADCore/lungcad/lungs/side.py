"""The side of one point, from a glance at a few slices. It is quick enough for a click."""

import numpy as np

from lungcad.lungs.network import SIDE, shipped_weights
from lungcad.lungs.outline import LEFT, RIGHT
from lungcad.lungs.overview import SURE_LOG_ODDS, Overview
from lungcad.numeric.shrinking import centres
from lungcad.scan import Grid, Point, Scan

_STEP_MM = 9.0
"""Between the five slices that are looked at."""
_REACH_MM = 15.0
_LEAST_AGREEMENT = 0.9
"""The share of the nearby lung that must surely lie on one side."""
_NARROWEST_MM = 95.0
"""In crops of 50 mm the network was sure of the wrong side at about one point in twenty."""


def shows_side(grid: Grid) -> bool:
    """Whether a scan is wide enough to tell the right lung from the left. If not, no figure may name a side."""
    axial = grid.axial()
    return bool(axial.shape[2] * axial.spacing_mm[2] >= _NARROWEST_MM)


def lung_at(scan: Scan, point: Point) -> int | None:
    """`RIGHT` or `LEFT` by the lung within 15 mm of an LPS point, or `None` if there is none or its side is unsure."""
    if not shows_side(scan.grid):
        return None
    axial = scan.axial()
    step = max(1, round(_STEP_MM / axial.grid.spacing_mm[0]))
    own = int(axial.grid.nearest_voxel(point)[0])
    few = axial.crop(np.s_[max(own - 2 * step, own % step) : own + 2 * step + 1 : step, :, :])
    overview = Overview.of(few, shipped_weights())
    shape, index = overview.view(few.array).shape, few.grid.to_index(point)
    index = index[[1, 0, 2]] if overview.coronal else index
    offsets = (centres(count, among) - at for count, among, at in zip(overview.hu.shape, shape, index, strict=True))
    steps_mm = overview.spacing_mm * overview.hu.shape / shape
    depths, rows, columns = np.ix_(*(offset * mm for offset, mm in zip(offsets, steps_mm, strict=True)))
    sides = overview.log_odds[..., SIDE][overview.lung() & (depths**2 + rows**2 + columns**2 <= _REACH_MM**2)]
    for label, sure in ((RIGHT, sides < -SURE_LOG_ODDS), (LEFT, sides > SURE_LOG_ODDS)):
        if np.count_nonzero(sure) > _LEAST_AGREEMENT * len(sure):
            return label
    return None
