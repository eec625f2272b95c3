"""From a click, a box or a line to a mask on the scan's grid."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from lungcad.errors import InputError, OutlineError
from lungcad.nodule.outline.boundary import MASS_MM, REACH_MM, SURE, Boundary, BoundaryModel, find_boundary, follow_hint
from lungcad.nodule.outline.clustering import cluster_object
from lungcad.nodule.outline.contour import OUTSIDE, Start, evolve, field_on_scan
from lungcad.nodule.outline.corrections import corrected
from lungcad.nodule.outline.hint import Hint
from lungcad.nodule.outline.lung_mask import AERATED_HU, local_lung_mask
from lungcad.nodule.outline.partial_volume import MARGIN_MM, true_to_volume
from lungcad.nodule.outline.plausibility import border_doubts, is_plausible, lung_share, presence_doubts
from lungcad.nodule.outline.waist import find_waist
from lungcad.nodule.request import Box, ContourWeights, Corrections, Line
from lungcad.nodule.result import Doubt
from lungcad.nodule.voi import Voi, check_surroundings, cut_to_fit, position_of
from lungcad.numeric.masks import bounding_box, largest_object
from lungcad.numeric.regions import object_nearest
from lungcad.scan import Point, Scan

MIN_VOLUME_MM3 = 3.0
"""That of a ball 1.8 mm wide. Anything smaller is no outline."""
_SLACK_MM = 3.0
"""The gap that a reader may leave on each side of a lesion in a box that is meant to fit it."""
_EXPOSED_SHARE = 0.4
"""With this much lung around it, a nodule shows its own edge."""
_SHORT_SHARE = 0.75
"""An outline under this share of a hint's length may be something other than what the reader meant."""
_PAPER_HALF_WIDTHS_MM = (14.0, 24.0, 40.0)
"""The sizes of VOI that are tried in turn. The last holds twice the largest nodule of the paper, 37.5 mm."""
_PAPER_ROOM_VOXELS = 6
"""How far the paper's contour may grow beyond the box around its start."""
_NO_OUTLINE = "LungCAD could not outline a nodule here."


@dataclass(frozen=True, eq=False)
class Outline:
    """A mask that fills the box `region` of an axial scan."""

    mask: np.ndarray
    region: tuple[slice, ...]
    doubts: tuple[Doubt, ...] = ()
    """What the reader must check in it."""

    def whole(self, shape: tuple[int, ...]) -> np.ndarray:
        """The mask on the whole scan, which has this shape."""
        mask = np.zeros(shape, bool)
        mask[self.region] = self.mask
        return mask

    def part(self, mask: np.ndarray) -> "Outline":
        """The outline of a mask on the same box that is not empty, with the box drawn tight."""
        tight = bounding_box(mask)
        region = (slice(o.start + i.start, o.start + i.stop) for o, i in zip(self.region, tight, strict=True))
        return Outline(mask[tight], tuple(region))


def draw_outline(
    scan: Scan,
    click: Point,
    weights: ContourWeights,
    model: BoundaryModel,
    corrections: Corrections,
    drawn: Box | Line | None,
) -> Outline:
    """Outline the nodule at a click in an axial scan, or raise `OutlineError`. A box or a line is never refused."""
    if isinstance(drawn, Box) and drawn.is_flat:
        drawn = drawn.deepened()
    box = drawn if isinstance(drawn, Box) else None
    if box and not _in_box(np.array(click), box):
        raise InputError("The click lies outside the VOI box. Move the box or remove it.")
    click_pos = position_of(scan, click)
    check_surroundings(scan, click_pos)
    if drawn:
        voi, field, doubts = _hinted_contour(scan, click_pos, weights, model, drawn)
    else:
        start = clicked_start(scan, click_pos, weights, model, insist=bool(corrections.include))
        voi, field, doubts = start.voi, evolve(start, weights), start.doubts
    outline = finished_outline(scan, voi, field, weights, corrections, box)
    doubts += outline.doubts
    if drawn or corrections.include:  # the reader has said that this is one lesion
        doubts = tuple(doubt for doubt in doubts if doubt.kind == "border")
    return replace(outline, doubts=doubts)


def finished_outline(
    scan: Scan, voi: Voi, field: np.ndarray, weights: ContourWeights, corrections: Corrections, box: Box | None
) -> Outline:
    """The largest body of a settled contour, corrected and on the scan's grid, or else `OutlineError`."""
    if not (field > 0).any():
        raise OutlineError(_NO_OUTLINE)
    field = np.where(largest_object(field > 0) | (field <= 0), field, OUTSIDE)
    if weights.learned:
        field = true_to_volume(scan, voi, field)
    if corrections != Corrections():
        voi, field = corrected(scan, voi, field, corrections)
    outline = _on_scan(scan, voi, field, box)
    if outline is None or not _is_outline(scan, outline):
        raise OutlineError(_NO_OUTLINE)
    waist, doubts = find_waist(voi, field > 0), border_doubts(voi, (field > 0) & _box_on(voi, box))
    return replace(outline, doubts=(*doubts, waist.doubt(voi)) if waist else doubts)


def clicked_start(
    scan: Scan, click_pos: np.ndarray, weights: ContourWeights, model: BoundaryModel, insist: bool = False
) -> Start:
    """Where the contour starts after a click. Of the weights, it matters only whether `learned` and `mask` are zero."""
    if not weights.learned:
        return _paper_start(scan, click_pos, None)
    boundary = find_boundary(scan, click_pos, model)
    if not boundary.reaches(click_pos) or not (insist or is_plausible(scan, boundary)):
        raise OutlineError(_NO_OUTLINE)
    return _learned_start(scan, boundary, weights)


def _hinted_contour(
    scan: Scan, click_pos: np.ndarray, weights: ContourWeights, model: BoundaryModel, drawn: Box | Line
) -> tuple[Voi, np.ndarray, tuple[Doubt, ...]]:
    """The method's own contour where it finds the lesion, and else the hint's ellipsoid with a doubt."""
    box, hint = drawn if isinstance(drawn, Box) else None, Hint.of(scan, drawn)
    name = type(drawn).__name__.lower()
    with suppress(OutlineError):
        doubts: tuple[Doubt, ...] = ()
        if weights.learned:
            boundary, is_doubtful = _hinted_boundary(scan, click_pos, model, hint)
            start = _learned_start(scan, boundary, weights)
            if is_doubtful:
                doubts = (Doubt("border", f"The outline is much smaller than the {name}. Check it."),)
        else:
            start = _paper_start(scan, click_pos, box)
        voi, field = start.voi, evolve(start, weights)
        if (weights.learned or not _spills(field > 0)) and _is_outline(scan, _on_scan(scan, voi, field, box)):
            return voi, field, doubts
    radii_mm = np.maximum(hint.radii_mm, scan.grid.spacing_mm)
    voi = cut_to_fit(scan, hint.center_pos - radii_mm - MARGIN_MM, hint.center_pos + radii_mm + MARGIN_MM)
    inside = (replace(hint, radii_mm=radii_mm).depth(voi.axes_pos) > 0) & voi.in_scan
    dense = largest_object(inside & (voi.hu > AERATED_HU))
    doubt = Doubt("border", f"LungCAD found no edge here, so the outline follows the {name}. Check it.")
    return voi, np.where(dense if dense.sum() > inside.sum() / 4 else inside, 1.0, -1.0), (doubt,)


def _hinted_boundary(scan: Scan, click_pos: np.ndarray, model: BoundaryModel, hint: Hint) -> tuple[Boundary, bool]:
    """What the network makes of the hint, or else of the click, and whether neither vouches for it."""
    clicked = find_boundary(scan, click_pos, model)
    is_nodule = clicked.reaches(click_pos) and is_plausible(scan, clicked)
    if is_nodule and hint.is_box and _is_only_fenced(scan, clicked, hint):
        return clicked, False
    hinted = follow_hint(scan, hint, model)
    if len(hinted.voxels_pos) and not _is_buried_speck(scan, hinted, hint):
        return hinted, not is_nodule and hinted.extent_mm < _SHORT_SHARE * 2 * hint.radii_mm.max()
    if is_nodule:
        return clicked, False
    raise OutlineError(_NO_OUTLINE)


def _is_buried_speck(scan: Scan, found: Boundary, hint: Hint) -> bool:
    """Whether an object is under half as long as the hint, and has too little lung around it to show an edge."""
    return bool(found.extent_mm < hint.radii_mm.max() and lung_share(scan, found) < _EXPOSED_SHARE)


def _is_only_fenced(scan: Scan, clicked: Boundary, box: Hint) -> bool:
    """Whether a box is so loose around a clear nodule that it says nothing of the nodule's size."""
    loose = 2 * box.radii_mm.max() > 1.2 * clicked.extent_mm + 2 * _SLACK_MM
    is_clear = clicked.extent_mm < MASS_MM and clicked.presence > SURE
    return bool(loose and is_clear and lung_share(scan, clicked) > _EXPOSED_SHARE)


def _learned_start(scan: Scan, boundary: Boundary, weights: ContourWeights) -> Start:
    margin_mm = MARGIN_MM + boundary.view.voxel_mm
    voi = cut_to_fit(scan, boundary.voxels_pos.min(axis=0) - margin_mm, boundary.voxels_pos.max(axis=0) + margin_mm)
    log_odds = boundary.at(voi.axes_pos)
    start = object_nearest(log_odds > 0, voi.to_index(boundary.middle_pos))
    allowed = local_lung_mask(voi) if weights.mask else np.ones_like(start)
    return Start(voi, start, allowed, log_odds, presence_doubts(boundary))


def _paper_start(scan: Scan, click_pos: np.ndarray, box: Box | None) -> Start:
    """The paper's VOI is the radiologist's. Without one, the VOI grows until it holds the clicked object."""
    for half_mm in _PAPER_HALF_WIDTHS_MM:
        voi = cut_to_fit(scan, click_pos - half_mm, click_pos + half_mm)
        lung = local_lung_mask(voi) & voi.in_scan & _box_on(voi, box)
        start = cluster_object(voi, lung, voi.to_index(click_pos))
        if _reaches(voi, start, click_pos) and not _spills(start):
            break
    if not _reaches(voi, start, click_pos):
        raise OutlineError(_NO_OUTLINE)
    room = bounding_box(start, _PAPER_ROOM_VOXELS)
    return Start(voi.crop(room), start[room], lung[room])


def _spills(inside: np.ndarray) -> bool:
    """Whether an object reaches the VOI's side."""
    return bool(np.count_nonzero(inside) > np.count_nonzero(inside[1:-1, 1:-1, 1:-1]))


def _reaches(voi: Voi, inside: np.ndarray, click_pos: np.ndarray) -> bool:
    return bool(inside.any() and voi.distances_mm(click_pos)[inside].min() <= REACH_MM + voi.voxel_mm / 2)


def _is_outline(scan: Scan, outline: Outline | None) -> bool:
    return outline is not None and int(np.count_nonzero(outline.mask)) * scan.grid.voxel_mm3 >= MIN_VOLUME_MM3


def _on_scan(scan: Scan, voi: Voi, field: np.ndarray, box: Box | None) -> Outline | None:
    values, indices = field_on_scan(scan, voi, field)
    mask = values > 0
    if box:
        mask &= _in_box(scan.grid.to_lps(np.stack(np.meshgrid(*indices, indexing="ij"), axis=-1)), box)
    return Outline(mask, tuple(slice(int(at[0]), int(at[-1]) + 1) for at in indices)).part(mask) if mask.any() else None


def _box_on(voi: Voi, box: Box | None) -> np.ndarray | bool:
    """The VOI's voxels that lie in the box: all, if there is none."""
    return _in_box(voi.grid.to_lps(np.moveaxis(np.indices(voi.hu.shape), 0, -1)), box) if box else True


def _in_box(points: np.ndarray, box: Box) -> np.ndarray:
    return np.all((points >= box.low) & (points <= box.high), axis=-1)
