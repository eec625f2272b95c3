"""A nodule prepared once, so that it can be outlined quickly with many different weights of the contour."""

from dataclasses import dataclass, replace

import numpy as np

from lungcad.errors import OutlineError
from lungcad.learning.nodule.cases import NoduleCase
from lungcad.nodule.measure.description import describe
from lungcad.nodule.outline.boundary import load_boundary_model
from lungcad.nodule.outline.contour import Start, evolve
from lungcad.nodule.outline.drawing import Outline, clicked_start, finished_outline
from lungcad.nodule.request import WEIGHTS, ContourWeights, Corrections, Method
from lungcad.nodule.voi import check_surroundings, position_of
from lungcad.numeric.masks import bounding_box, dice
from lungcad.scan import Scan
from lungcad.scan.checks import check_point
from lungcad.scan.labels import labels_on_grid

_MARGIN_MM = 20
"""What is kept of the scan around the contour's VOI. The rubber band, 15 voxels wide, fits into it."""


@dataclass(frozen=True, eq=False)
class Trial:
    """All that does not depend on the weights: a crop of the axial scan, the contour's start, and the true outline."""

    case: NoduleCase
    scan: Scan
    start: Start
    truth: np.ndarray
    """Empty if the case has no mask."""
    judged: slice
    """The slices on which Dice is taken."""

    def outline(self, weights: ContourWeights) -> Outline | None:
        try:
            field = evolve(self.start, weights)
            return finished_outline(self.scan, self.start.voi, field, weights, Corrections(), None)
        except OutlineError:
            return None

    def dice(self, weights: ContourWeights) -> float:
        outline = self.outline(weights)
        return dice(outline.whole(self.truth.shape)[self.judged], self.truth[self.judged]) if outline else 0.0

    def features(self, weights: ContourWeights) -> dict[str, float] | None:
        outline, info = self.outline(weights), self.scan.info
        age_years = info.age_years if self.case.age_years is None else self.case.age_years
        return dict(describe(self.scan, outline, age_years, self.case.sex or info.sex).features) if outline else None


def prepare_trial(method: Method, case: NoduleCase, scan: Scan) -> Trial | None:
    """The trial of a case, or None if its click starts no contour."""
    point, axial = case.click(scan), scan.axial()
    check_point(scan, point)
    click_pos = position_of(axial, point)
    check_surroundings(axial, click_pos)
    truth = np.zeros(axial.grid.shape, bool)
    if case.mask:
        truth = labels_on_grid(case.read_consensus(scan), axial.grid) > 0
    try:
        # The lung mask is made even for a method that does not use it, since the search may raise its weight.
        start = clicked_start(axial, click_pos, replace(WEIGHTS[method], mask=1.0), load_boundary_model())
    except OutlineError:
        return None
    spacing_mm, needed = axial.grid.spacing_mm, truth.copy()
    ends = (np.maximum(axis[[0, -1]] / step, 0) for axis, step in zip(start.voi.axes_pos, spacing_mm, strict=True))
    needed[tuple(slice(int(low), int(high) + 2) for low, high in ends)] = True
    box = bounding_box(needed, np.ceil(_MARGIN_MM / spacing_mm).astype(int))
    axes_pos = [axis - part.start * step for axis, part, step in zip(start.voi.axes_pos, box, spacing_mm, strict=True)]
    # A copy, so that the whole scan is freed.
    crop = Scan.from_array(axial.array[box].copy(), axial.grid.crop(box), axial.info)
    start = replace(start, voi=replace(start.voi, axes_pos=axes_pos))
    return Trial(case, crop, start, truth[box].copy(), _inner_slices(truth[box]))


def _inner_slices(truth: np.ndarray) -> slice:
    """The slices on which to judge Dice: all but a first or last one that the nodule reaches.

    There the end of the image stops the contour, whatever its weights. A nodule with no other slices keeps them.
    """
    inner = slice(int(truth[0].any()), len(truth) - int(truth[-1].any()))
    return inner if truth[inner].any() else slice(None)
