"""Whether the CT values bear out a difference between two outlines of one nodule.

An outline can take in a neighbour or a faint halo on one scan and leave it out on the other, and a borderline core can
pass for solid on one scan alone. The tissue depends on no outline or threshold, so it tells these from true change.
"""

import numpy as np
from scipy import ndimage

from lungcad.followup.result import LIKE_DENSITY_HU
from lungcad.followup.site import cube, sample
from lungcad.nodule.measure.description import Description
from lungcad.numeric.correlation import correlate, peak

_RANGE_HU = (-1000, 100)
"""From air to soft tissue, so that calcium and contrast medium add no tissue."""
_BLUR_REACH_MM = 2.0
"""How far the scanner's blur carries tissue beyond an outline."""
_LEAST_SHARE = 0.4
"""Of the tissue that the larger outline adds. True growth shows all of it as new, and a stray outline none."""


def is_as_dense(one: Description, other: Description) -> bool:
    """Whether the densest place in the nodule is the same on both scans, within its error."""
    return abs(one.features["density_blurred_peak"] - other.features["density_blurred_peak"]) < LIKE_DENSITY_HU


def only_the_outline_differs(larger: Description, smaller: Description) -> bool:
    """Whether what the larger outline adds is there on the other scan too, and the tissue as a whole is unchanged."""
    radius_mm = float(larger.surface.radii_mm.max())
    step_mm = max(0.7, radius_mm / 10)
    half, reach = round((radius_mm + 3 * _BLUR_REACH_MM) / step_mm), round(max(radius_mm, 4) / step_mm)
    offsets = cube(half) * step_mm
    here = _center(larger) + offsets
    own = _excess(larger, here)
    scores = correlate(
        _excess(smaller, _center(smaller) + cube(half + reach) * step_mm), own, np.isfinite(own).sum() / 2
    )
    there = _center(smaller) + (peak(scores) - reach)[::-1] * step_mm + offsets
    gain, inside = own - _excess(smaller, there), _inside(larger, here)
    added = inside & ~_inside(smaller, there) & np.isfinite(gain)
    around = ndimage.distance_transform_edt(~inside, step_mm) <= _BLUR_REACH_MM
    return bool(max(gain[added].sum(), abs(np.nansum(gain[around]))) < _LEAST_SHARE * own[added].sum())


def _center(described: Description) -> np.ndarray:
    return described.shape.voi.grid.to_lps(described.shape.center)


def _excess(described: Description, points: np.ndarray) -> np.ndarray:
    """The CT values above those of the lung, which changes with the breath."""
    return np.clip(sample(described.scan, points), *_RANGE_HU) - described.features["lung_median"]


def _inside(described: Description, points: np.ndarray) -> np.ndarray:
    shape = described.shape
    return shape.sample(shape.field, list(np.moveaxis(shape.voi.grid.to_index(points), -1, 0))) > 0
