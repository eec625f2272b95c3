"""Placing the atlas in a lung, of which the scan may show only a part.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lungcad.lungs.atlas import LEVEL_MM, LungModel
from lungcad.scan import Grid

_CUT_SHARE = 0.2
"""A lung runs on beyond the scan if the last slice holds this share of the usual greatest cross-section."""
_HEIGHT_SCALE = (0.92, 0.13)
"""The mean and standard deviation of a lung's height, in units of the reference lung's."""
_CARINA_SPREADS = 0.72
"""How far the carina lies above the lungs' centre, in standard deviations of their voxels: the mean of ten chests."""
_APEX_ERROR_MM, _BASE_ERROR_MM, _CARINA_ERROR_MM, _MIDDLE_ERROR_MM = 5.0, 15.0, 9.0, 50.0
"""The standard errors by which a least-squares fit weighs each landmark. The middle only steadies the fit."""
_WHOLE_ERROR_MM = 4.0
"""What the atlas cannot have learnt, since its subjects' lungs are known only as affine images of one pair."""
_CUT_ASIDE_ERROR_MM = 12.0
"""For a field of view that cuts through a face as large as the lung's greatest cross-section."""
_TIP_SHARE = 0.002
"""The apex and the base are where this share of the lung lies beyond, so that stray voxels do not move them."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """How a scan shows one lung."""

    cuts_mm2: np.ndarray
    """(axis, end): the lung's area on each face of the axial scan."""
    slice_mm: float
    share: float
    """Of both lungs' volume."""

    @classmethod
    def of(cls, lungs: np.ndarray, side: int, grid: Grid) -> Coverage:
        """From the labels of both lungs on an axial grid."""
        faces = [[np.count_nonzero(lungs.swapaxes(0, axis)[end] == side) for end in (0, -1)] for axis in range(3)]
        thinned = lungs[:, ::4, ::4]
        share = int(np.count_nonzero(thinned == side)) / max(1, int(np.count_nonzero(thinned)))
        return cls(np.array(faces) * grid.voxel_mm3 / grid.spacing_mm[:, None], float(grid.spacing_mm.max()), share)


@dataclass(frozen=True, eq=False)
class Placement:
    """The mean and the standard deviations, along L, P and S, that the whole lung's voxels would have."""

    centre: np.ndarray
    spread_mm: np.ndarray
    doubt_mm: float
    """The standard deviation of the error in `centre`."""
    whole: bool


def place(model: LungModel, points: np.ndarray, coverage: Coverage, carina: np.ndarray | None) -> Placement:
    """Place the reference lung on the LPS `points` of a lung.

    A whole lung is matched by its moments. For part of one, the height comes from whichever of the apex, the base and
    the carina the scan shows, and the rest from matching the moments of the same part of the reference lung.
    """
    areas_mm2, means, variances = model.levels[:, 0], model.levels[:, 1:3], model.levels[:, 3:5]
    cuts = coverage.cuts_mm2 / areas_mm2.max()
    cut, aside_mm = cuts[0] > _CUT_SHARE, float(_CUT_ASIDE_ERROR_MM * cuts[1:].sum())
    if not cut.any():
        doubt_mm = float(np.hypot(_WHOLE_ERROR_MM, aside_mm))
        return Placement(points.mean(axis=0), points.std(axis=0), doubt_mm, whole=bool(cuts.max() <= _CUT_SHARE))
    heights_mm = np.arange(len(areas_mm2)) * LEVEL_MM
    heights_mm = heights_mm - np.average(heights_mm, weights=areas_mm2)
    tips_mm = np.interp([_TIP_SHARE, 1 - _TIP_SHARE], areas_mm2.cumsum() / areas_mm2.sum(), heights_mm)
    ends_mm = np.quantile(points[:, 2], [_TIP_SHARE, 1 - _TIP_SHARE])

    # Each row says that centre + scale * (height in the reference) = height in the scan, give or take an error.
    usual_scale = max(_HEIGHT_SCALE[0], np.ptp(ends_mm) / np.ptp(tips_mm) * 1.1)
    rows = [(0, 1, usual_scale, _HEIGHT_SCALE[1]), (1, 0, ends_mm.mean(), _MIDDLE_ERROR_MM)]
    errors_mm = (_BASE_ERROR_MM, _APEX_ERROR_MM)
    rows += [(1, tips_mm[end], ends_mm[end], errors_mm[end]) for end in np.flatnonzero(~cut)]
    if carina is not None:
        rows.append((1, _CARINA_SPREADS * model.spread_mm[2], carina[2], _CARINA_ERROR_MM))
    weighted = np.array(rows)[:, :3] / np.array(rows)[:, 3:]
    covariance = np.linalg.inv(weighted[:, :2].T @ weighted[:, :2])
    middle_mm, scale = covariance @ weighted[:, :2].T @ weighted[:, 2]

    low_mm, high_mm = (ends_mm - middle_mm) / scale + [-LEVEL_MM, LEVEL_MM]
    weights = areas_mm2 * ((heights_mm >= low_mm) & (heights_mm <= high_mm)) + 1e-6
    mean = np.average(means, axis=0, weights=weights)
    spread_mm = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=weights))
    # The tip of a lung says little about its width.
    scales = (points.std(axis=0)[:2] / spread_mm).clip(0.85, 1.35)
    centre = np.r_[points.mean(axis=0)[:2] - scales * mean, middle_mm]
    doubt_mm = float(np.sqrt(covariance[0, 0] + (2 * _WHOLE_ERROR_MM) ** 2 + aside_mm**2))
    return Placement(centre, np.r_[scales, scale] * model.spread_mm, doubt_mm, whole=False)
