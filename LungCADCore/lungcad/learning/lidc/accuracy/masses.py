"""How well a box or a line outlines tumours and large nodules, in patients outside training."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import distance

from lungcad.errors import OutlineError
from lungcad.learning.lidc.chests import Chest
from lungcad.learning.lidc.data import Rated
from lungcad.learning.markdown import table
from lungcad.nodule.outline.boundary import BoundaryModel
from lungcad.nodule.outline.drawing import draw_outline
from lungcad.nodule.outline.hint import Hint
from lungcad.nodule.request import WEIGHTS, Box, Corrections, Line
from lungcad.numeric.masks import bounding_box, dice
from lungcad.scan import Grid, Scan

_LOOSE_MM = 5.0
"""Our choice: the room that a hasty reader leaves on each side."""
_LARGE_MM = 20.0
"""Few LIDC-IDRI nodules are masses, so those from this size stand in for them."""


def mass_table(volumes: Sequence[Rated], chests: Sequence[Chest], networks: Mapping[int | None, BoundaryModel]) -> str:
    """Dice against the radiotherapy outlines and the readers' consensus, beside the box's ellipsoid cut at -500 HU."""
    groups = {c.name: [(c.scan, c.marked, c.fold)] for c in chests}
    large = [
        (n.scan, n.consensus, n.fold) for n in volumes if n.readers >= 3 and (n.case.diameter_mm or 0) >= _LARGE_MM
    ]
    groups[f"{len(large)} LIDC-IDRI nodules of {_LARGE_MM:.0f} mm and over"] = large
    rows = []
    for name, cases in groups.items():
        means = np.mean([overlaps(scan, truth, networks[fold]) for scan, truth, fold in cases], axis=0)
        rows.append([name, *(f"{mean:.2f}" for mean in means)])
    header = ["Dice", "Tight box", f"Box with {_LOOSE_MM:.0f} mm to spare", "Line", "Click", "Tight box's ellipsoid"]
    return table(header, rows)


def overlaps(scan: Scan, truth: np.ndarray, network: BoundaryModel) -> list[float]:
    """One row of `mass_table`. A refused click counts as 0."""
    tight, loose = box_around(scan.grid, truth, 0), box_around(scan.grid, truth, _LOOSE_MM)
    around = bounding_box(truth)
    axes_pos = [
        np.arange(part.start, part.stop) * step for part, step in zip(around, scan.grid.spacing_mm, strict=True)
    ]
    ellipsoid = (Hint.of(scan, tight).depth(axes_pos) > 0) & (scan.array[around] > -500)
    found = []
    for drawn in (tight, loose, line_across(scan.grid, truth), None):
        try:
            outline = draw_outline(scan, (drawn or tight).middle, WEIGHTS["learned"], network, Corrections(), drawn)
            found.append(2 * truth[outline.region][outline.mask].sum() / (truth[around].sum() + outline.mask.sum()))
        except OutlineError:
            found.append(0.0)
    return [*found, dice(ellipsoid, truth[around])]


def box_around(grid: Grid, mask: np.ndarray, spare_mm: float) -> Box:
    """The box that holds a mask's voxels, with this much room on every side."""
    corners = grid.to_lps(np.array([(part.start, part.stop) for part in bounding_box(mask)]).T - 0.5)
    return Box(tuple(corners.min(axis=0) - spare_mm), tuple(corners.max(axis=0) + spare_mm))


def line_across(grid: Grid, mask: np.ndarray) -> Line:
    """The longest line in the mask's largest slice."""
    largest = np.count_nonzero(mask, axis=(1, 2)).argmax()
    points = grid.to_lps(np.insert(np.argwhere(mask[largest]), 0, largest, axis=1))
    start = points[distance.cdist(points, points[:: 1 + len(points) // 500]).max(axis=1).argmax()]
    return Line(tuple(start), tuple(points[np.linalg.norm(points - start, axis=1).argmax()]))
