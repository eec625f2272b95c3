"""The nodule analysis, from a click or from an outline."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.nodule.measure.coverage import reaches_edge, why_not_covered
from lungcad.nodule.measure.description import describe
from lungcad.nodule.measure.measurements import measure
from lungcad.nodule.measure.surface import radius_map
from lungcad.nodule.measure.traits import TraitModel, load_trait_model
from lungcad.nodule.outline.boundary import BoundaryModel, load_boundary_model
from lungcad.nodule.outline.drawing import Outline, draw_outline
from lungcad.nodule.outline.imported import imported_outline
from lungcad.nodule.request import WEIGHTS, Box, ContourWeights, Corrections, Line, Method
from lungcad.nodule.result import Nodule, OutlineSource
from lungcad.nodule.score.model import ScoreModel, load_score_model
from lungcad.nodule.type_doubts import type_doubts
from lungcad.scan import Point, Scan
from lungcad.scan.checks import check_point
from lungcad.scan.info import Sex

ModelChoice = ScoreModel | str | Path | None
_MARGIN_VOXELS = 2
"""Empty voxels around a mask, so that a viewer can close its surface."""


@dataclass(frozen=True)
class TrainedParts:
    """What outlines and measures a nodule. A study of accuracy brings its own, trained without the patient."""

    boundary: BoundaryModel
    traits: TraitModel


def shipped_parts() -> TrainedParts:
    return TrainedParts(load_boundary_model(), load_trait_model())


def analyze_nodule(
    scan: Scan,
    point: Point,
    *,
    method: Method = "learned",
    corrections: Corrections = Corrections(),  # noqa: B008 (immutable)
    box: Box | Line | None = None,
    model: ModelChoice = None,
    weights: ContourWeights | None = None,
    age_years: float | None = None,
    sex: Sex | None = None,
    trained: TrainedParts | None = None,
) -> Nodule:
    """Outline, measure and score the nodule at a point.

    Parameters
    ----------
    scan
        A chest CT, or a part of one.
    point
        In or just beside the nodule, in LPS millimetres.
    method
        "learned" for the contour with its network, or "paper" for the paper's contour.
    corrections, box
        The reader's changes to the outline, and a box around the lesion or a line across it. With either of those
        there is always an outline.
    model
        The score: "default", "lda", or a model file. Left out, it is the one that goes with `method`.
    weights
        They replace the method's contour weights.
    age_years, sex
        For models that use them. They default to the scan's.
    trained
        Stands in for the shipped network and trait model.

    Returns
    -------
    The outline with its measurements, features and score.

    Raises
    ------
    OutlineError
        Where no outline can be drawn.
    InputError
        For other bad input, such as a point outside the scan.

    References
    ----------
    Way et al., Medical Physics 2009;36:3086-3098, doi:10.1118/1.3140589. docs/nodule-method.md has what is added to it.
    """
    trained = trained or shipped_parts()
    outline, version = _outline(scan, point, method, corrections, box, weights, trained.boundary)
    model = model or ("lda" if method == "paper" else "default")
    corrected = corrections != Corrections() or box is not None
    source: OutlineSource = "learned" if version else "paper"
    return _result(scan, outline, trained.traits, model, age_years, sex, source, version, corrected)


def outline_nodule(
    scan: Scan,
    point: Point,
    *,
    method: Method = "learned",
    weights: ContourWeights | None = None,
) -> sitk.Image:
    """The mask of `analyze_nodule` alone, without the cost of measuring it."""
    outline, _ = _outline(scan, point, method, Corrections(), None, weights, load_boundary_model())
    return _mask_image(scan, outline, outline.mask)


def measure_nodule(
    scan: Scan, mask: sitk.Image, *, model: ModelChoice = None, age_years: float | None = None, sex: Sex | None = None
) -> Nodule:
    """Measure and score an outline from elsewhere.

    Parameters
    ----------
    scan
        A chest CT, or a part of one.
    mask
        An image on any grid in the scan's space, whose non-zero voxels are one nodule. Stray specks are left out.
    model, age_years, sex
        As for `analyze_nodule`.

    Returns
    -------
    The outline with its measurements, features and score.

    Raises
    ------
    InputError
        If the outline is empty, in several pieces, outside the scan, over 150 mm, or on nothing but air or lung.

    References
    ----------
    As for `analyze_nodule`.
    """
    return _result(scan, imported_outline(scan.axial(), mask), load_trait_model(), model or "default", age_years, sex)


def warm_up() -> None:
    """Load the shipped models and run every stage once, so that the first click is as quick as the rest."""
    inside = np.linalg.norm(np.indices((24, 24, 24)) - 11.5, axis=0) < 5
    analyze_nodule(Scan(sitk.GetImageFromArray(np.where(inside, 30, -850).astype(np.int16))), (11.5, 11.5, 11.5))


def _outline(
    scan: Scan,
    point: Point,
    method: Method,
    corrections: Corrections,
    box: Box | Line | None,
    weights: ContourWeights | None,
    boundary: BoundaryModel,
) -> tuple[Outline, str]:
    if method not in WEIGHTS:
        raise InputError(f'The outline method must be "learned" or "paper", not {method!r}.')
    check_point(scan, point)
    weights = weights or WEIGHTS[method]
    outline = draw_outline(scan.axial(), point, weights, boundary, corrections, box)
    return outline, boundary.version if weights.learned else ""


def _result(
    scan: Scan,
    outline: Outline,
    traits: TraitModel,
    model: ScoreModel | str | Path,
    age_years: float | None,
    sex: Sex | None,
    source: OutlineSource = "user",
    version: str = "",
    corrected: bool = False,
) -> Nodule:
    axial = scan.axial()
    age_years = scan.info.age_years if age_years is None else age_years
    description = describe(axial, outline, age_years, sex or scan.info.sex)
    shape, surface, features = description.shape, description.surface, description.features
    measurements, solid = measure(description, traits)
    doubts = outline.doubts + type_doubts(description, measurements.nodule_type, solid)
    return Nodule(
        center=tuple(shape.voi.grid.to_lps(shape.center).tolist()),
        mask=_mask_image(scan, outline, outline.mask),
        solid_mask=None if solid is None else _mask_image(scan, outline, solid),
        surface=surface,
        radius_map_mm=radius_map(shape, surface),
        measurements=measurements,
        features=features,  # type: ignore[arg-type]
        score=(model if isinstance(model, ScoreModel) else load_score_model(model)).score(features),
        outline_source=source,
        outline_version=version,
        warnings=(*_coverage(axial, outline, measurements.diameters.mean_mm), *(doubt.text for doubt in doubts)),
        corrected=corrected,
        doubts=doubts,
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


def _coverage(scan: Scan, outline: Outline, diameter_mm: float) -> tuple[str, ...]:
    coverage = why_not_covered(scan, outline, diameter_mm)
    if coverage is None and reaches_edge(scan, outline):
        coverage = "The outline reaches the edge of the scan, so the nodule may be larger than measured."
    return (coverage,) if coverage else ()
