"""What a clinical contour takes in beside the air: vessels, nodules and masses, but not the hilum or diaphragm."""

import numpy as np

from lungcad.lungs.morphology import IN_SLICE, Parts, close, erode, slice_edges
from lungcad.lungs.sides import Midline
from lungcad.scan import Grid

_VESSEL_RADIUS_MM = 6.5
_BRIDGE_RADIUS_MM = 30.0
_MAX_NODULE_SECTION_MM2 = 900
_HILUM_REACH_MM = 58.0


def fill_lung(air: np.ndarray, airways: np.ndarray, grid: Grid, midline: Midline) -> tuple[np.ndarray, np.ndarray]:
    """The whole of one lung from its air, and the part of that which is nodules on the pleura."""
    pixel_mm = grid.spacing_mm[1:]
    lung = close(air, _VESSEL_RADIUS_MM / pixel_mm) & ~airways
    # The dome of the diaphragm also makes a hole or a bay in a slice, but it has no lung beneath it.
    above_lung = np.logical_or.accumulate(air, axis=0)

    holes = Parts(~lung, IN_SLICE)
    enclosed = holes.overlap(slice_edges(lung.shape) | airways) == 0
    small = holes.sizes * pixel_mm.prod() < _MAX_NODULE_SECTION_MM2
    lung |= holes.select(enclosed & (small | (holes.overlap(above_lung) > 0.9 * holes.sizes)))

    nodules = _pleural_nodules(lung, air, airways, grid, midline)
    return lung | nodules, nodules


def _pleural_nodules(
    lung: np.ndarray, air: np.ndarray, airways: np.ndarray, grid: Grid, midline: Midline
) -> np.ndarray:
    """Bays in the outline that are deep for their width, unlike the dents of ribs, and open away from the hilum."""
    pixel_mm = grid.spacing_mm[1:]
    bridged = close(lung, _BRIDGE_RADIUS_MM / pixel_mm)
    bays, outline = Parts(bridged & ~air, IN_SLICE), ~erode(bridged)
    mouths = bays.overlap(outline)
    deep = bays.sizes > 0.28 * mouths**2 + mouths
    small = bays.sizes * pixel_mm.prod() < _MAX_NODULE_SECTION_MM2
    hilar = bays.overlap(airways | outline & (np.hypot(*midline.offsets_mm(grid)) < _HILUM_REACH_MM)) > 0
    return bays.select((mouths > 0) & deep & small & ~hilar)
