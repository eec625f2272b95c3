"""What a clinical contour takes in beside the air: vessels, nodules and masses, but not the hilum or diaphragm."""

import numpy as np

from lungcad.lungs.morphology import IN_SLICE, Parts, close, erode, slice_edges
from lungcad.lungs.sides import Midline
from lungcad.scan import Grid

_VESSEL_RADIUS_MM = 6.5
_BRIDGE_RADIUS_MM = 30.0
_MAX_NODULE_SECTION_MM2 = 900
_HILUM_REACH_MM = 62.0


def fill_lung(air: np.ndarray, grid: Grid, midline: Midline) -> tuple[np.ndarray, np.ndarray]:
    """The whole of one lung from its air, and the part of that which is nodules on the pleura."""
    pixel_mm = grid.spacing_mm[1:]
    lung = close(air, _VESSEL_RADIUS_MM / pixel_mm)
    # The dome of the diaphragm also makes a hole or a bay in a slice, but it has no lung beneath it.
    above_lung = np.logical_or.accumulate(air, axis=0) if len(air) > 1 else air

    holes = Parts(~lung, IN_SLICE)
    enclosed = holes.overlap(slice_edges(lung.shape)) == 0
    small = holes.sizes * pixel_mm.prod() < _MAX_NODULE_SECTION_MM2
    lung |= holes.select(enclosed & (small | (holes.overlap(above_lung) > 0.9 * holes.sizes)))

    bridged = close(lung, _BRIDGE_RADIUS_MM / pixel_mm)
    bays = Parts(bridged & ~air, IN_SLICE)
    mouths = bays.overlap(~erode(bridged))
    deep = bays.sizes > 0.28 * mouths**2 + mouths
    small = bays.sizes * pixel_mm.prod() < _MAX_NODULE_SECTION_MM2
    peripheral = np.hypot(*(bays.mean(offset) for offset in midline.offsets_mm(grid))) > _HILUM_REACH_MM
    nodules = bays.select(deep & small & peripheral & (mouths > 0))
    return lung | nodules, nodules
