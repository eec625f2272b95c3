"""Where a finding lies."""

import math
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungcad.case import Finding
from lungcad.followup.registration import Registration
from lungcad.followup.result import Comparison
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


def bounds(finding: Finding) -> Box:
    """The box that just holds the nodule, or its rulers, or its seed."""
    if finding.nodule:
        points = finding.nodule.surface.vertices
    else:
        rulers = (finding.rulers.long, finding.rulers.short) if finding.rulers else ()
        points = np.array([finding.seed, *(end for ruler in rulers for end in (ruler.start, ruler.end))])
    return Box(tuple(points.min(axis=0).tolist()), tuple(points.max(axis=0).tolist()))


def as_compared(finding: Finding, comparison: Comparison | None) -> Finding:
    """The finding with the rulers that were measured alike with the prior's, unless the reader has drawn others."""
    if comparison is None or comparison.pair is None:
        return finding
    now = comparison.pair.now
    return replace(
        finding, rulers=finding.rulers or now.diameters, solid_rulers=finding.solid_rulers or now.solid_diameters
    )


def on_prior(finding: Finding, comparison: Comparison | None) -> Finding | None:
    """What was seen of a finding on a prior, as a finding in that scan's frame."""
    if comparison is None:
        return None
    earlier = Finding(finding.id, finding.name, comparison.point, nodule=comparison.nodule, confirmed=finding.confirmed)
    then = comparison.pair and comparison.pair.prior
    return replace(earlier, rulers=then.diameters, solid_rulers=then.solid_diameters) if then else earlier


@dataclass(frozen=True)
class Bridge:
    """From places on the CT to those on a prior, and back: a registration, if any, and then a shift."""

    registration: Registration | None
    shift_mm: Point = (0.0, 0.0, 0.0)

    def through(self, now: Point, then: Point) -> "Bridge":
        """The bridge, shifted so that these two places meet exactly."""
        return replace(self, shift_mm=tuple(np.add(self.shift_mm, np.subtract(then, self.to_prior(now))).tolist()))

    def to_prior(self, point: Point) -> Point:
        return tuple(np.add(self.registration.to_prior(point) if self.registration else point, self.shift_mm).tolist())

    def to_current(self, point: Point) -> Point:
        point = tuple(np.subtract(point, self.shift_mm).tolist())
        return self.registration.to_current(point) if self.registration else point


def holds(nodule: Nodule, point: ArrayLike) -> bool:
    """Whether a point is inside a nodule's outline."""
    grid = Grid.of(nodule.mask)
    index = tuple(np.rint(grid.to_index(point)).astype(int))
    return grid.contains(point) and bool(sitk.GetArrayViewFromImage(nodule.mask)[index])


def is_at(finding: Finding, point: Point) -> bool:
    """Whether a point is on the finding's nodule or just beside it."""
    reach_mm = width_mm(finding) / 2 + _BESIDE_MM
    return math.dist(point, finding.center) <= reach_mm or math.dist(point, finding.seed) <= _BESIDE_MM


def is_on(marked: Finding, lesion: Finding) -> bool:
    """Whether a mark was meant for this lesion. A satellite beside a mass was not, but a refused click there was."""
    if marked.nodule is None:
        return is_at(lesion, marked.seed)
    return lesion.nodule is not None and holds(lesion.nodule, marked.center)


def box_around(finding: Finding) -> Box:
    half_mm = width_mm(finding) / 2 + _BESIDE_MM
    return Box(tuple(np.subtract(finding.center, half_mm).tolist()), tuple(np.add(finding.center, half_mm).tolist()))


def diameters_of(first: Ruler, second: Ruler) -> Diameters:
    """Two rulers as the reader left them, with the plane that they lie nearest to."""
    thinnest = np.ptp([first.start, first.end, second.start, second.end], axis=0).argmin()
    return Diameters(first, second, _PLANES[thinnest])
