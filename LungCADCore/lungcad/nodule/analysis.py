"""The nodule analysis, from a click or from an outline."""

from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.nodule.boundary import MAX_EXTENT_MM, BoundaryModel, load_boundary_model
from lungcad.nodule.features import compute_features
from lungcad.nodule.measurements import body_diameters, measure
from lungcad.nodule.outline import Outline, draw_outline
from lungcad.nodule.regions import bounding_box
from lungcad.nodule.request import WEIGHTS, Box, ContourWeights, Corrections, Method
from lungcad.nodule.result import Nodule
from lungcad.nodule.score import ScoreModel, load_score_model
from lungcad.nodule.shape import shape_of
from lungcad.nodule.surface import radius_map, surface_of
from lungcad.nodule.traits import load_trait_model
from lungcad.scan import Grid, Point, Scan
from lungcad.scan.checks import check_point
from lungcad.scan.info import Sex

ModelChoice = ScoreModel | str | Path | None
_THICK_MM = 1.5
_MARGIN_VOXELS = 2


def analyze_nodule(
    scan: Scan,
    point: Point,
    *,
    method: Method = "learned",
    corrections: Corrections = Corrections(),  # noqa: B008 (immutable)
    box: Box | None = None,
    model: ModelChoice = None,
    weights: ContourWeights | None = None,
    boundary: BoundaryModel | None = None,
    age_years: float | None = None,
    sex: Sex | None = None,
) -> Nodule:
    """Outline, measure and score the nodule at an LPS point.

    `model` is "default", "lda", or a model file; left out, it is the one that goes with `method`. `weights` and
    `boundary` replace the method's contour weights and the shipped network. Age and sex default to the scan's.
    Raises `OutlineError` where no outline can be drawn, and `InputError` for other bad input.
    """
    outline, version = _outline(scan, point, method, corrections, box, weights, boundary)
    model = model or ("lda" if method == "paper" else "default")
    return _describe(scan, outline, "learned" if version else "paper", version, model, age_years, sex)


def outline_nodule(
    scan: Scan,
    point: Point,
    *,
    method: Method = "learned",
    weights: ContourWeights | None = None,
    boundary: BoundaryModel | None = None,
) -> sitk.Image:
    """The mask of `analyze_nodule` alone, without the cost of measuring it."""
    outline, _ = _outline(scan, point, method, Corrections(), None, weights, boundary)
    return _mask_image(scan, outline, outline.mask)


def measure_nodule(
    scan: Scan, mask: sitk.Image, *, model: ModelChoice = None, age_years: float | None = None, sex: Sex | None = None
) -> Nodule:
    """Measure and score an outline from elsewhere: the non-zero voxels of an image anywhere in the scan's space."""
    return _describe(scan, _imported(scan.axial(), mask), "user", "", model or "default", age_years, sex)


def warm_up() -> None:
    """Load the shipped models and run every stage once, so that the first click is as quick as the rest."""
    inside = np.linalg.norm(np.indices((24, 24, 24)) - 11.5, axis=0) < 5
    analyze_nodule(Scan(sitk.GetImageFromArray(np.where(inside, 30, -850).astype(np.int16))), (11.5, 11.5, 11.5))


def _outline(
    scan: Scan,
    point: Point,
    method: Method,
    corrections: Corrections,
    box: Box | None,
    weights: ContourWeights | None,
    boundary: BoundaryModel | None,
) -> tuple[Outline, str]:
    if method not in WEIGHTS:
        raise InputError(f'The outline method must be "learned" or "paper", not {method!r}.')
    check_point(scan, point)
    weights, boundary = weights or WEIGHTS[method], boundary or load_boundary_model()
    outline = draw_outline(scan.axial(), point, weights, boundary, corrections, box)
    return outline, boundary.version if weights.learned else ""


def _imported(scan: Scan, image: sitk.Image) -> Outline:
    marked = sitk.GetArrayViewFromImage(image) != 0
    if marked.ndim != 3 or not marked.any():
        raise InputError("The outline is empty." if marked.ndim == 3 else "An outline must be a 3D image of labels.")
    tight = bounding_box(marked, margin=1)
    grid = Grid.of(image).crop(tight)
    corners = scan.grid.to_index(grid.to_lps(np.argwhere(np.ones((2, 2, 2))) * grid.shape - 0.5))
    low, high = np.maximum(np.floor(corners.min(axis=0)), 0), np.minimum(corners.max(axis=0) + 1, scan.grid.shape)
    region = tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))
    mask = np.zeros(0, bool)
    if all(part.stop > part.start for part in region):
        target = scan.grid.crop(region)
        placed = sitk.Resample(
            grid.image(marked[tight]), target.image(np.zeros(target.shape, bool)), interpolator=sitk.sitkNearestNeighbor
        )
        mask = sitk.GetArrayFromImage(placed) > 0
    if not mask.any():
        raise InputError("The outline covers no voxel of this scan. It may belong to another scan.")
    outline = Outline(mask, region).part(mask)
    extent_mm = (outline.mask.shape * scan.grid.spacing_mm).max()
    if extent_mm > 1.5 * MAX_EXTENT_MM:
        raise InputError(
            f"The outline spans {extent_mm:.0f} mm, and the limit is {1.5 * MAX_EXTENT_MM:.0f} mm. Is it one nodule?"
        )
    return outline


def _describe(
    scan: Scan,
    outline: Outline,
    source: Literal["learned", "paper", "user"],
    version: str,
    model: ScoreModel | str | Path,
    age_years: float | None,
    sex: Sex | None,
) -> Nodule:
    axial = scan.axial()
    shape = shape_of(axial, outline)
    surface, diameters = surface_of(shape), body_diameters(shape)
    age_years = scan.info.age_years if age_years is None else age_years
    features = compute_features(shape, surface, diameters, age_years, sex or scan.info.sex)
    measurements, solid = measure(axial, outline, shape, diameters, features, load_trait_model())
    return Nodule(
        center=tuple(shape.voi.grid.to_lps(shape.center).tolist()),
        mask=_mask_image(scan, outline, outline.mask),
        solid_mask=None if solid is None else _mask_image(scan, outline, solid),
        surface=surface,
        radius_map_mm=radius_map(shape, surface),
        measurements=measurements,
        features=features,
        score=(model if isinstance(model, ScoreModel) else load_score_model(model)).score(features),
        outline_source=source,
        outline_version=version,
        warnings=_warnings(axial, outline),
    )


def _mask_image(scan: Scan, outline: Outline, mask: np.ndarray) -> sitk.Image:
    """A mask on the outline's box as a crop of the scan in its own axis order, with a margin where there is room."""
    axial = scan.grid.axial()
    margins = [
        (min(_MARGIN_VOXELS, part.start), min(_MARGIN_VOXELS, size - part.stop))
        for part, size in zip(outline.region, axial.shape, strict=True)
    ]
    ends = np.array([(part.start - a, part.stop + b - 1) for part, (a, b) in zip(outline.region, margins, strict=True)])
    low, high = np.sort(np.round(scan.grid.to_index(axial.to_lps(ends.T))).astype(int), axis=0)
    grid = scan.grid.crop(tuple(slice(a, b + 1) for a, b in zip(low, high, strict=True)))
    return grid.image(np.ascontiguousarray(scan.grid.from_axial(np.pad(mask, margins))))


def _warnings(scan: Scan, outline: Outline) -> tuple[str, ...]:
    warnings = []
    if any(part.start == 0 or part.stop == size for part, size in zip(outline.region, scan.grid.shape, strict=True)):
        warnings.append("The outline reaches the edge of the scan, so the nodule may be larger than measured.")
    thickness_mm = max(scan.info.slice_thickness_mm or 0, scan.grid.spacing_mm[0])
    if thickness_mm > _THICK_MM + 0.01:
        warnings.append(f"Slices of {thickness_mm:.3g} mm: above {_THICK_MM} mm, type and size are less sure.")
    return tuple(warnings)
