"""The pictures of one nodule in the printable report."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from lungcad import pictures
from lungcad.case import OUTCOME_WORDS, Finding, FindingAssessment, Visit
from lungcad.export.page import SCALE, figure, joined
from lungcad.export.wording import axes_text
from lungcad.nodule.result import Diameters, Nodule, Plane
from lungcad.scan import Point, Scan

COLUMNS = 5
"""The most pictures in a row."""
_ROW = (750, 160)
"""The width and height of a row, in layout units. It is low so that two nodules fit a printed page."""
_LEAST_FIELD_MM = 36
"""Room for the largest nodule, of 30 mm, and a margin."""


class _View(NamedTuple):
    scan: Scan
    point: Point
    outline: Nodule | None
    rulers: Diameters | None
    plane: Plane
    """Unless the rulers say otherwise."""
    when: str = ""


def key_images(scan: Scan, assessed: FindingAssessment, priors: Mapping[str, Scan]) -> list[Element]:
    """Where it is, the plane of its rulers, and then each prior or a second plane. Close-ups share one scale.

    A prior is shown in the plane in which it was compared, after the current scan in that same plane.
    """
    finding = assessed.finding
    plane: Plane = finding.diameters.plane if finding.diameters else "axial"
    now = _View(scan, finding.center, finding.nodule, finding.diameters, plane, "now" if priors else "")
    views = [now]
    for visit in assessed.history.visits:
        prior, found = priors.get(visit.prior_id or ""), visit.comparison
        if prior is None or found is None or not prior.grid.contains(found.point):
            continue
        match = None if visit.outcome == "new" else found.nodule
        rulers = match.measurements.diameters if match else None
        if match and found.pair:
            rulers = found.pair.prior.diameters
            if found.pair.plane != plane:
                plane = found.pair.plane
                views.append(now._replace(rulers=found.pair.now.diameters, when="now, as compared"))
        views.append(_View(prior, found.point, match, rulers, plane, _when(visit)))
    if len(views) == 1:
        views.append(now._replace(rulers=None, plane="coronal" if plane == "axial" else "axial", when=""))
    width = _ROW[0] // min(len(views) + 1, COLUMNS)
    height = min(width, _ROW[1])
    position = pictures.locator(
        scan, finding.center, _long_mm(finding), size=height, aspect=width / height, scale=SCALE
    )
    close_ups = (_close_up(view, _field_mm(assessed), width, height) for view in views)
    return [figure(position, "Position, in a lung window"), *close_ups]


def small_image(scan: Scan, finding: Finding) -> Element:
    """A nodule that has no block of its own, in its axial slice."""
    picture = pictures.close_up(scan, finding.center, finding.nodule, field_mm=_LEAST_FIELD_MM, size=120, scale=SCALE)
    return figure(picture, finding.name)


def _close_up(view: _View, field_mm: float, width: int, height: int) -> Element:
    scan, point, outline, rulers, plane, when = view
    if rulers is not None:
        point, plane = tuple(np.add(rulers.long.start, rulers.long.end) / 2), rulers.plane
    picture = pictures.close_up(
        scan, point, outline, rulers, plane=plane, field_mm=field_mm, size=height, aspect=width / height, scale=SCALE
    )
    # The lengths go under the picture, where they hide neither the nodule nor each other.
    return figure(picture, joined(plane.capitalize(), when), axes_text(rulers) if rulers else None)


def _when(visit: Visit) -> str:
    day = str(visit.study_date or "prior scan")
    if visit.outcome in ("absent", "new"):
        return f"{day}: not seen"
    return day if visit.outcome == "matched" else f"{day}: {OUTCOME_WORDS[visit.outcome]}"


def _long_mm(finding: Finding) -> float:
    """A place without an outline is ringed like a nodule of 10 mm."""
    return finding.diameters.long.length_mm if finding.diameters else 10


def _field_mm(assessed: FindingAssessment) -> float:
    """Wide enough for the nodule at its largest, with margins chosen by eye: 60% of its body, 15% of its spicules."""
    matches = (visit.comparison.nodule for visit in assessed.history.visits if visit.comparison)
    radii_mm = [float(nodule.surface.radii_mm.max()) for nodule in (assessed.finding.nodule, *matches) if nodule]
    return max(_LEAST_FIELD_MM, 1.6 * _long_mm(assessed.finding), *(2.3 * radius_mm for radius_mm in radii_mm))
