"""What is too dense to be normal lung: ground glass and consolidation, or else a vessel, a wall or the border.

The constants are our choice, on twelve chests with and without planted lesions.
"""

from typing import NamedTuple

import numpy as np

from lungcad.numeric.masks import bounding_box
from lungcad.numeric.morphology import close, dilate, erode

HAZE_EDGE_HU = 55
"""An opacity fades into the lung, so its edge is drawn this far below the level of haze: half way to the lung."""
_STRUCTURE_ABOVE_HAZE_HU = 90
"""A vessel's edge lies 200 HU above the lung. Fainter twigs count as the lung around them."""
SOLID_HU, _VESSEL_HU = -400, -200
"""A vessel whose blurred halo is as wide as `_SPOT_MM` reaches the first in its middle, and a wider one the second."""
_SPOT_MM, _HAZE_MM, _CROSSED_HAZE_MM, _LUMP_MM = 2.2, 3.0, 4.0, 6.0
"""Radii: of haze that thin slices show to be round, not flat; of haze in any slice; of haze with vessels in it, away
from its middle; and of a solid lump, which is wider than any vessel outside the hilum."""
_FAINT_HU, _FAINT_HAZE_MM = 35, 5.0
"""Haze may lie this far below its level if it has this radius."""
_HALO_MM = 2.0
_EDGE_MM = 3.0
"""How far an opacity's edge may lie beyond the discs that fit in it."""
_MESH_MM, _MESH_REGION_MM = 2.0, 10.0
"""Reticulation has gaps of up to the first radius, all over a region of the second."""


class Opacities(NamedTuple):
    """Masks like the slice."""

    opaque: np.ndarray
    structures: np.ndarray


def find_opacities(
    hu: np.ndarray, around: np.ndarray, lung: np.ndarray, inner: np.ndarray, haze_hu: np.ndarray, pixel_mm: np.ndarray
) -> Opacities:
    """Sort the dense pixels of a stack (1, row, column) of normalised HU by their width.

    `around` stacks the slices about 1.5 mm above and below, if there are any. `inner` is the lung that goes on in the
    slices above and below; the rest may be hazy from the diaphragm or a rib. `haze_hu` has a level for each row.
    """
    above_hu = hu - haze_hu[:, None]
    hazy, faint = lung & (above_hu > 0), lung & inner & (above_hu > -_FAINT_HU)
    within = hazy & inner
    clear = ~dilate(hu > SOLID_HU, _HALO_MM / pixel_mm)
    densest_hu = np.maximum(around.max(axis=0), hu) if len(around) else hu
    no_vessel = ~dilate(densest_hu > _VESSEL_HU, _HALO_MM / pixel_mm)
    # What a disc must fit in, its radius, and where its middle must lie.
    kinds = [
        (within, _HAZE_MM, clear),
        (within, _CROSSED_HAZE_MM, no_vessel),
        (faint & clear, _FAINT_HAZE_MM, lung),
        (within, _LUMP_MM, lung),
        (close(within, _MESH_MM / pixel_mm), _MESH_REGION_MM, lung),
    ]
    if len(around):
        thick = faint & (around.min(axis=0) > haze_hu[:, None] - _FAINT_HU)
        kinds += [(thick & within, _SPOT_MM, clear & no_vessel), (thick, _HAZE_MM, within & no_vessel)]
    opaque = np.zeros_like(hazy)
    for mask, radius_mm, middles in kinds:
        opaque |= _discs(mask, radius_mm, middles, _EDGE_MM, pixel_mm)
    if opaque.any():
        opaque = close(opaque & (above_hu > -HAZE_EDGE_HU), _MESH_MM / pixel_mm) & lung
    structures = hazy & ((above_hu > _STRUCTURE_ABOVE_HAZE_HU) | ~inner)
    # Haze that is too narrow for an opacity, but wider than a twig, may be either. It is not normal lung.
    structures |= hazy & _discs(hazy, _SPOT_MM, lung, _HALO_MM / 2, pixel_mm)
    return Opacities(opaque, structures & ~opaque)


def _discs(mask: np.ndarray, radius_mm: float, middles: np.ndarray, rim_mm: float, pixel_mm: np.ndarray) -> np.ndarray:
    """The discs that fit in a mask and are centred within `middles`, each with a rim around it."""
    # Most slices hold no such disc, which the four ends of its axes show at little cost.
    down, across = np.maximum(radius_mm // pixel_mm, 1).astype(int)
    centres = mask & middles
    if radius_mm >= pixel_mm.max():
        centres[:, down:] &= mask[:, :-down]
        centres[:, :-down] &= mask[:, down:]
        centres[:, :, across:] &= mask[:, :, :-across]
        centres[:, :, :-across] &= mask[:, :, across:]
    if centres.any():
        box = bounding_box(centres, (0, *np.ceil((radius_mm + rim_mm) / pixel_mm).astype(int)))
        centres[box] = dilate(centres[box] & erode(mask[box], radius_mm / pixel_mm), (radius_mm + rim_mm) / pixel_mm)
    return centres
