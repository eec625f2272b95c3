"""A reader's corrections, applied to the contour's field."""

import numpy as np
from scipy import ndimage

from lungcad.errors import InputError
from lungcad.nodule.outline.contour import OUTSIDE, field_at
from lungcad.nodule.outline.hint import MAX_HINT_MM
from lungcad.nodule.outline.lung_mask import chest_wall
from lungcad.nodule.outline.waist import find_waist
from lungcad.nodule.request import Corrections
from lungcad.nodule.voi import Voi, cut_to_fit, position_of
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.regions import ALL_NEIGHBOURS, depth
from lungcad.scan import Scan

_BRUSH_MM = 1.2
"""The least radius that a click adds or removes."""
_MAX_INCLUDE_MM = 10.0
"""An include click takes in like tissue up to this far from it."""


def corrected(scan: Scan, voi: Voi, field: np.ndarray, corrections: Corrections) -> tuple[Voi, np.ndarray]:
    """The field after the corrections, on a VOI wide enough to hold them."""
    corners_pos = np.array(
        [axis[[part.start, part.stop - 1]] for axis, part in zip(voi.axes_pos, bounding_box(field > 0), strict=True)]
    ).T
    offset_mm = corrections.size * (0.15 + 0.012 * np.ptp(corners_pos, axis=0).max())
    included_pos = position_of(scan, np.reshape(corrections.include, (-1, 3)))
    span_pos = np.vstack([corners_pos, included_pos])
    if np.ptp(span_pos, axis=0).max() + 2 * offset_mm > MAX_HINT_MM:
        raise InputError(f"This correction would make the outline more than {MAX_HINT_MM:.0f} mm across.")
    margin_mm = max(offset_mm, 0) + _MAX_INCLUDE_MM
    wide = cut_to_fit(scan, span_pos.min(axis=0) - margin_mm, span_pos.max(axis=0) + margin_mm)
    waist, field = find_waist(voi, field > 0), field_at(voi, field, wide.axes_pos)
    wall = chest_wall(wide, field > 0) if offset_mm > 0 or corrections.include else np.zeros(field.shape, bool)
    if offset_mm and (field > 0).any():
        field = np.where(wall, OUTSIDE, _resized(wide, field, offset_mm))
    for point_pos in included_pos:
        field = _including(wide, field, point_pos, wall)
    for point_pos in position_of(scan, np.reshape(corrections.exclude, (-1, 3))):
        part = waist.part_at(wide, point_pos) if waist else None
        field = _excluding(wide, field, point_pos) if part is None else np.where(part, OUTSIDE, field)
    labels, count = ndimage.label(field > 0, ALL_NEIGHBOURS)
    if count > 1:  # an exclusion cut a piece off
        kept = [0, int(np.bincount(labels.ravel())[1:].argmax()) + 1]
        kept += [labels.flat[wide.distances_mm(point_pos).argmin()] for point_pos in included_pos]
        field = np.where(np.isin(labels, kept), field, OUTSIDE)
    return wide, field


def _resized(voi: Voi, field: np.ndarray, offset_mm: float) -> np.ndarray:
    """The surface moved along its normals. It never vanishes."""
    inside = field > 0
    distance = ndimage.gaussian_filter(np.where(inside, depth(inside) - 0.5, 0.5 - depth(~inside)), 0.7)
    # Blurring shrinks a convex body: restore its volume, so that the first step goes the right way.
    distance -= np.sort(distance, axis=None)[-np.count_nonzero(inside)]
    return distance + max(offset_mm / voi.voxel_mm, -0.6 * distance.max())


def _including(voi: Voi, field: np.ndarray, point_pos: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """The outline joined to the point, with the tissue around it that is about as dense. It stops at the wall."""
    from_point = voi.distances_mm(point_pos)
    gaps = np.where(field > 0, from_point, np.inf)
    nearest = np.unravel_index(gaps.argmin(), gaps.shape)
    shore_pos = voi.to_position(nearest)
    stations = np.linspace(point_pos, shore_pos, int(gaps[nearest] / _BRUSH_MM) + 2)
    bridge = np.minimum.reduce([voi.distances_mm(station) for station in stations]) <= max(_BRUSH_MM, voi.voxel_mm)
    smooth = ndimage.gaussian_filter(voi.hu, 0.8)
    clicked_hu, lung_hu = min(smooth.flat[from_point.argmin()], 50), np.percentile(smooth, 10)
    alike = (from_point <= min(gaps[nearest] + 2.5, _MAX_INCLUDE_MM)) & (smooth > (clicked_hu + lung_hu) / 2)
    added = ndimage.binary_propagation(bridge & (field > 0), mask=(bridge | alike) & ~wall)
    return np.where(added, np.maximum(field, 3), field)


def _excluding(voi: Voi, field: np.ndarray, point_pos: np.ndarray) -> np.ndarray:
    """The outline without the point, and without the lobe or vessel that it lies on."""
    from_point = voi.distances_mm(point_pos)
    depths = depth(field > 0)
    core = np.unravel_index(depths.argmax(), depths.shape)
    core_pos = voi.to_position(core)
    from_center = voi.distances_mm(core_pos)
    from_core = from_center - depths[core] * voi.voxel_mm
    # By the law of cosines, the voxels within 60 degrees of the point, seen from the core.
    on_its_side = from_center**2 + from_point[core] ** 2 - from_point**2 > from_center * from_point[core]
    brush_mm = max(_BRUSH_MM, voi.voxel_mm) + min(depths.flat[from_point.argmin()] * voi.voxel_mm, 2.0)
    return np.where((from_point <= brush_mm) | (on_its_side & (from_point < 3 * from_core)), OUTSIDE, field)
