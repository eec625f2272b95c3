"""From a click to a mask on the scan's grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.errors import InputError, OutlineError
from lungcad.nodule import corrections as correct
from lungcad.nodule.boundary import MAX_EXTENT_MM, REACH_MM, BoundaryModel, find_boundary
from lungcad.nodule.clustering import cluster_object
from lungcad.nodule.contour import OUTSIDE, evolve
from lungcad.nodule.lung_mask import local_lung_mask
from lungcad.nodule.partial_volume import MARGIN_MM, corrected_volume_mm3
from lungcad.nodule.regions import ALL_NEIGHBOURS, bounding_box, largest_object, object_nearest
from lungcad.nodule.request import Box, ContourWeights, Corrections
from lungcad.nodule.resampling import resample
from lungcad.nodule.voi import Voi, cut_voi, position_of
from lungcad.scan import Point, Scan

MIN_PRESENCE = -1.0
MIN_VOLUME_MM3 = 3.0
_PAPER_HALF_WIDTHS_MM = (14.0, 24.0, 40.0)
_NO_OUTLINE = "LungCAD could not outline a nodule here."


@dataclass(frozen=True, eq=False)
class Outline:
    """A mask that fills the box `region` of an axial scan."""

    mask: np.ndarray
    region: tuple[slice, ...]

    def part(self, mask: np.ndarray) -> "Outline":
        """The outline of a mask on the same box that is not empty, with the box drawn tight."""
        tight = bounding_box(mask)
        region = (slice(o.start + i.start, o.start + i.stop) for o, i in zip(self.region, tight, strict=True))
        return Outline(mask[tight], tuple(region))


def draw_outline(
    scan: Scan, click: Point, weights: ContourWeights, model: BoundaryModel, corrections: Corrections, box: Box | None
) -> Outline:
    """Outline the nodule at a click in an axial scan, or raise `OutlineError`."""
    if box and not _in_box(np.array(click), box):
        raise InputError("The click lies outside the VOI box. Move the box or remove it.")
    click_mm = position_of(scan, click)
    if weights.learned:
        voi, field = _learned_contour(scan, click_mm, weights, model, insist=bool(corrections.include))
    else:
        voi, field = _paper_contour(scan, click_mm, weights, box)
    if not (field > 0).any():
        raise OutlineError(_NO_OUTLINE)
    field = np.where(largest_object(field > 0) | (field <= 0), field, OUTSIDE)
    if weights.learned:
        field = _true_to_volume(scan, voi, field)
    if corrections != Corrections():
        voi, field = _corrected(scan, voi, field, corrections)
    outline = _on_scan(scan, voi, field, box)
    if outline is None or np.count_nonzero(outline.mask) * scan.grid.voxel_mm3 < MIN_VOLUME_MM3:
        raise OutlineError(_NO_OUTLINE)
    return outline


def _cut(scan: Scan, low_mm: np.ndarray, high_mm: np.ndarray) -> Voi:
    """A VOI on the scan's own pixels where their size allows, and coarser for a mass."""
    spacing_mm = scan.grid.spacing_mm
    voxel_mm = max(float(np.clip(spacing_mm[1:].min(), 0.5, 1.0)), float((high_mm - low_mm).max()) / 64)
    anchor_mm = np.round((low_mm + high_mm) / 2 / spacing_mm + 1e-3) * spacing_mm
    return cut_voi(scan, anchor_mm, low_mm, high_mm, voxel_mm)


def _learned_contour(
    scan: Scan, click_mm: np.ndarray, weights: ContourWeights, model: BoundaryModel, insist: bool
) -> tuple[Voi, np.ndarray]:
    boundary = find_boundary(scan, click_mm, model)
    if not boundary.reaches(click_mm) or (boundary.presence < MIN_PRESENCE and not insist):
        raise OutlineError(_NO_OUTLINE)
    margin_mm = MARGIN_MM + boundary.view.voxel_mm
    voi = _cut(scan, boundary.voxels_mm.min(axis=0) - margin_mm, boundary.voxels_mm.max(axis=0) + margin_mm)
    log_odds = boundary.at(voi.axes_mm)
    middle_mm = boundary.voxels_mm[np.argmin(np.linalg.norm(boundary.voxels_mm - boundary.view.center_mm, axis=1))]
    start = object_nearest(log_odds > 0, voi.to_index(middle_mm))
    allowed = local_lung_mask(voi) if weights.mask else np.ones_like(start)
    return voi, evolve(voi, start, weights, allowed, log_odds)


def _paper_contour(
    scan: Scan, click_mm: np.ndarray, weights: ContourWeights, box: Box | None
) -> tuple[Voi, np.ndarray]:
    """The paper's VOI is the radiologist's. Without one, the VOI grows until it holds the clicked object."""
    for half_mm in _PAPER_HALF_WIDTHS_MM:
        voi = _cut(scan, click_mm - half_mm, click_mm + half_mm)
        lung = local_lung_mask(voi) & voi.in_scan
        if box:
            lung &= _in_box(voi.grid.to_lps(np.moveaxis(np.indices(voi.hu.shape), 0, -1)), box)
        start = cluster_object(voi, lung, voi.to_index(click_mm))
        spills = np.count_nonzero(start) > np.count_nonzero(start[1:-1, 1:-1, 1:-1])
        if _reaches(voi, start, click_mm) and not spills:
            break
    if not _reaches(voi, start, click_mm):
        raise OutlineError(_NO_OUTLINE)
    return voi, evolve(voi, start, weights, lung, 0.0)


def _reaches(voi: Voi, inside: np.ndarray, click_mm: np.ndarray) -> bool:
    return bool(inside.any() and voi.distances_mm(click_mm)[inside].min() <= REACH_MM + voi.voxel_mm / 2)


def _corrected(scan: Scan, voi: Voi, field: np.ndarray, corrections: Corrections) -> tuple[Voi, np.ndarray]:
    corners_mm = np.array(
        [axis[[part.start, part.stop - 1]] for axis, part in zip(voi.axes_mm, bounding_box(field > 0), strict=True)]
    ).T
    offset_mm = corrections.size * correct.size_step_mm(np.ptp(corners_mm, axis=0).max())
    included_mm = position_of(scan, np.reshape(corrections.include, (-1, 3)))
    span_mm = np.vstack([corners_mm, included_mm])
    if np.ptp(span_mm, axis=0).max() + 2 * offset_mm > MAX_EXTENT_MM:
        raise InputError(f"This correction would make the outline more than {MAX_EXTENT_MM:.0f} mm across.")
    margin_mm = max(offset_mm, 0) + correct.include_reach_mm(np.inf)
    wide = _cut(scan, span_mm.min(axis=0) - margin_mm, span_mm.max(axis=0) + margin_mm)
    field = _field_at(voi, field, wide.axes_mm)
    if offset_mm and (field > 0).any():
        field = correct.resized(wide, field, offset_mm)
    for point_mm in included_mm:
        field = correct.including(wide, field, point_mm)
    for point in corrections.exclude:
        field = correct.excluding(wide, field, position_of(scan, point))
    labels, count = ndimage.label(field > 0, ALL_NEIGHBOURS)
    if count > 1:  # an exclusion cut a piece off
        kept = [np.bincount(labels.ravel())[1:].argmax() + 1]
        kept += [labels.flat[wide.distances_mm(point_mm).argmin()] for point_mm in included_mm]
        field = np.where(np.isin(labels, [0, *kept]), field, OUTSIDE)
    return wide, field


def _field_at(voi: Voi, field: np.ndarray, axes_mm: list[np.ndarray]) -> np.ndarray:
    positions = [(at - axis[0]) / voi.voxel_mm + 1 for at, axis in zip(axes_mm, voi.axes_mm, strict=True)]
    return resample(np.pad(field, 1, constant_values=OUTSIDE), positions, average=False)


def _field_on_scan(scan: Scan, voi: Voi, field: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The field at the scan's own voxels, and their indices along each axis."""
    spacing_mm = scan.grid.spacing_mm
    indices = [
        np.arange(max(int(axis[0] / step), 0), min(int(axis[-1] / step) + 2, size))
        for axis, step, size in zip(voi.axes_mm, spacing_mm, scan.grid.shape, strict=True)
    ]
    return _field_at(voi, field, [at * step for at, step in zip(indices, spacing_mm, strict=True)]), indices


def _true_to_volume(scan: Scan, voi: Voi, field: np.ndarray) -> np.ndarray:
    """The field with its zero level moved to enclose the corrected volume."""
    if not voi.in_scan[ndimage.binary_dilation(field > 0)].all():
        return field
    ranked = np.sort(_field_on_scan(scan, voi, field)[0], axis=None)[::-1]
    outlined, voxel_mm3 = np.count_nonzero(ranked > 0), scan.grid.voxel_mm3
    count = round(corrected_volume_mm3(voi, field, outlined * voxel_mm3, scan.grid.spacing_mm[0]) / voxel_mm3)
    return field - ranked[count - 1 : count + 1].mean() if 0 < count < len(ranked) and count != outlined else field


def _on_scan(scan: Scan, voi: Voi, field: np.ndarray, box: Box | None) -> Outline | None:
    values, indices = _field_on_scan(scan, voi, field)
    mask = values > 0
    if box:
        mask &= _in_box(scan.grid.to_lps(np.stack(np.meshgrid(*indices, indexing="ij"), axis=-1)), box)
    return Outline(mask, tuple(slice(int(at[0]), int(at[-1]) + 1) for at in indices)).part(mask) if mask.any() else None


def _in_box(points: np.ndarray, box: Box) -> np.ndarray:
    return np.all((points >= box.low) & (points <= box.high), axis=-1)
