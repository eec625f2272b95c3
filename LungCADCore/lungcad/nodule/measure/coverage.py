"""Whether the slices show the whole of a nodule."""

import numpy as np

from lungcad.nodule.outline.drawing import Outline
from lungcad.nodule.outline.partial_volume import THIN_MM
from lungcad.scan import Scan

_LEAST_FILL = 0.75
"""Slices thinner than this share of their step leave gaps."""
_THICKEST_UNSTATED_MM = 5.0
"""Without a header, slices further apart than this may be thin ones with gaps, as in classic HRCT."""
_THIN_ENOUGH_MM = 3.0
"""Thicker slices measure only a nodule whose diameter is at least 2.5 times their excess over this."""
_THICKEST_FOR_TYPE_MM = 5.0
"""The thickest slices that the outline network and the type's model were made for."""
_CROPPED_MM = 10.0
"""Our choice: an image that is at most this much longer than the nodule was cropped to it."""


def slice_mm(scan: Scan) -> float:
    """How far an axial scan blurs across its slices: their thickness, but at least their step."""
    return max(scan.info.slice_thickness_mm or 0.0, float(scan.grid.spacing_mm[0]))


def shows_type(thickness_mm: float) -> bool:
    """Whether such slices tell solid tissue from ground glass.

    In thicker ones, the sloping cap of a solid nodule looks like ground glass, and a core is averaged away in it.
    """
    return round(thickness_mm, 1) <= _THICKEST_FOR_TYPE_MM


def least_volume_mm3(scan: Scan, volume_mm3: float) -> float | None:
    """The least tissue that an outline of this volume may hold, where the slices are too thick for it to be corrected.

    An outline takes in every slice that the nodule shows in, so it is up to one slice taller than the nodule.
    """
    if round(scan.grid.spacing_mm[0], 2) <= THIN_MM[0]:
        return None
    return float(volume_mm3 / (1 + slice_mm(scan) / np.cbrt(6 / np.pi * volume_mm3)))


def why_not_covered(scan: Scan, outline: Outline, diameter_mm: float) -> str | None:
    """A sentence for the reader, if the slices of an axial scan give no volume and no sure diameter."""
    step_mm, thickness_mm = float(scan.grid.spacing_mm[0]), scan.info.slice_thickness_mm
    if step_mm > (thickness_mm / _LEAST_FILL if thickness_mm else _THICKEST_UNSTATED_MM):
        cause = f"The slices lie {step_mm:.3g} mm apart"
        cause += f" and are {thickness_mm:.3g} mm thick" if thickness_mm else ""
    # Slices of 5 mm show nodules from 5 mm, and slices of 8 mm those from 12.5 mm.
    elif diameter_mm < 2.5 * (slice_mm(scan) - _THIN_ENOUGH_MM):
        cause = f"The slices are {slice_mm(scan):.3g} mm thick"
    elif _is_cut(scan, outline):
        cause = "The edge of the scan cuts the nodule"
    else:
        return None
    return f"{cause}, so its volume is unknown, and it may be larger than measured."


def reaches_edge(scan: Scan, outline: Outline) -> bool:
    return any(part.start == 0 or part.stop == size for part, size in zip(outline.region, scan.grid.shape, strict=True))


def _is_cut(scan: Scan, outline: Outline) -> bool:
    """Whether the scan ends where the outline still has half its widest section.

    An image that ends on both sides of the nodule was cropped to it, as in public collections, and holds it all.
    """
    for axis, (part, size) in enumerate(zip(outline.region, scan.grid.shape, strict=True)):
        areas = np.count_nonzero(outline.mask, axis=tuple(a for a in range(3) if a != axis))
        at_edge = max(areas[0] * (part.start == 0), areas[-1] * (part.stop == size))
        if 2 * at_edge > areas.max() and (size - len(areas)) * scan.grid.spacing_mm[axis] > _CROPPED_MM:
            return True
    return False
