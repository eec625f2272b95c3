"""Where a finding lies."""

import math

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungcad.case import Finding
from lungcad.nodule.request import Box
from lungcad.nodule.result import Diameters, Nodule, Plane, Ruler
from lungcad.scan import Grid, Point

_UNMEASURED_MM = 14.0
_BESIDE_MM = 3.0
_PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")
"""By the LPS axis that each lies across."""


def width_mm(finding: Finding) -> float:
    """How far across the nodule is, spicules included."""
    if finding.nodule:
        return 2 * float(finding.nodule.surface.radii_mm.max())
    return finding.rulers.long.length_mm if finding.rulers else _UNMEASURED_MM


def focus(finding: Finding) -> Point:
    """Where to look: the nodule's centre, moved onto the plane of its rulers."""
    if finding.diameters is None:
        return finding.seed
    middle = np.mean([finding.diameters.long.start, finding.diameters.long.end], axis=0)
    across = np.array(_PLANES) == finding.diameters.plane
    return tuple(np.where(across | (finding.nodule is None), middle, finding.center).tolist())


def holds(nodule: Nodule, point: ArrayLike) -> bool:
    """Whether a point is inside a nodule's outline."""
    grid = Grid.of(nodule.mask)
    index = tuple(np.rint(grid.to_index(point)).astype(int))
    return grid.contains(point) and bool(sitk.GetArrayViewFromImage(nodule.mask)[index])


def is_at(finding: Finding, point: Point) -> bool:
    """Whether a point is on the finding's nodule or just beside it."""
    reach_mm = width_mm(finding) / 2 + _BESIDE_MM
    return math.dist(point, finding.center) <= reach_mm or math.dist(point, finding.seed) <= _BESIDE_MM


def box_around(finding: Finding) -> Box:
    half_mm = width_mm(finding) / 2 + _BESIDE_MM
    return Box(tuple(np.subtract(finding.center, half_mm).tolist()), tuple(np.add(finding.center, half_mm).tolist()))


def diameters_of(first: Ruler, second: Ruler) -> Diameters:
    """Two rulers as the reader left them, with the plane that they lie nearest to."""
    thinnest = np.ptp([first.start, first.end, second.start, second.end], axis=0).argmin()
    return Diameters(first, second, _PLANES[thinnest])
