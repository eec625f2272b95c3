"""Outlining findings on the current scan, and giving each its side and lobe."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, Protocol

import SimpleITK as sitk

from lungcad.case.case import Case
from lungcad.case.facts import image_number, side_of
from lungcad.case.finding import Finding
from lungcad.case.proposals import proposal, with_proposals
from lungcad.errors import InputError, OutlineError
from lungcad.guidelines.inputs import Context, Lobe, Patient
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.nodule.analysis import ModelChoice, analyze_nodule, measure_nodule
from lungcad.nodule.request import Method
from lungcad.nodule.result import Nodule
from lungcad.progress import Progress, unwatched
from lungcad.scan import Point, Scan
from lungcad.threads import threaded

_SAME_PLACE_MM = 2.0
"""An outline whose centre moves further must be given its lobe again."""


class Candidate(Protocol):
    """What `lungcad.find_nodules` returns."""

    @property
    def point(self) -> Point: ...

    @property
    def confidence(self) -> float: ...


def outline_finding(
    scan: Scan,
    finding: Finding,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
    anatomy: Anatomy | None = None,
) -> Finding:
    """Outline, measure and score a finding from its seed, corrections and box.

    Parameters
    ----------
    scan
        The current scan.
    finding
        An outline that the reader edited or imported is kept and scored again. Set `nodule` to None to drop it.
    patient
        Age and sex, for models that use them.
    method, model
        As for `lungcad.analyze_nodule`.
    anatomy
        The scan's, if it is at hand. It gives the lobe, and saves the search for the side.

    Returns
    -------
    A copy of the finding. Where no outline is found, its `failure` says so.

    Raises
    ------
    InputError
        For other bad input, such as a click outside the scan.
    """
    if finding.nodule is not None and finding.nodule.outline_source == "user":
        return adopt_outline(scan, finding, finding.nodule.mask, patient, model=model, imported=finding.imported)
    try:
        nodule = analyze_nodule(
            scan,
            finding.seed,
            method=method,
            corrections=finding.corrections,
            box=finding.box,
            model=model,
            age_years=patient.age_years,
            sex=patient.sex,
        )
    except OutlineError as error:
        return _with_outline(scan, finding, None, anatomy, failure=str(error))
    return _with_outline(scan, finding, nodule, anatomy)


def adopt_outline(
    scan: Scan,
    finding: Finding,
    mask: sitk.Image,
    patient: Patient,
    *,
    model: ModelChoice = None,
    imported: bool | None = None,
) -> Finding:
    """Measure and score an outline that was edited, or brought from another tool.

    Parameters
    ----------
    scan, finding, patient, model
        As for `outline_finding`.
    mask
        Non-zero inside the nodule, on any grid in the scan's space.
    imported
        Whether it comes from another tool. By default it does, if the finding has never had an outline.

    Returns
    -------
    A copy of the finding with that outline.

    Raises
    ------
    InputError
        As `lungcad.measure_nodule` does.
    """
    if imported is None:
        imported = finding.nodule is None and finding.failure is None
    nodule = measure_nodule(scan, mask, model=model, age_years=patient.age_years, sex=patient.sex)
    return _with_outline(scan, finding, nodule, None, imported=imported)


def read_case(
    scan: Scan,
    clicks: Iterable[Point],
    *,
    context: Context | None = None,
    patient: Patient | None = None,
    method: Method = "learned",
    model: ModelChoice = None,
    anatomy: Anatomy | Literal["find"] | None = "find",
) -> Case:
    """A case with one finding for each click.

    Parameters
    ----------
    scan
        The current scan.
    clicks
        LPS millimetres. One that gives no outline becomes a finding with a `failure`.
    context
        "screening" for Lung-RADS and Brock, or "incidental" for Fleischner and Mayo.
    patient
        Age and sex come from DICOM where it does not give them.
    method, model
        As for `lungcad.analyze_nodule`.
    anatomy
        The scan's, which gives each finding its automatic lobe. By default it is found, in some seconds.
        With None, or where the scan has no lungs to find, a finding gets at most its side.

    Returns
    -------
    The case, with its findings outlined, measured and scored in the order of the clicks. Pass it to `assess`.

    Raises
    ------
    InputError
        If a click lies outside the scan, the values are not HU, or the model cannot be read.
    """
    case = Case.for_scan(scan)
    given = {name: value for name, value in vars(patient or Patient()).items() if value is not None}
    case = replace(case, context=context, patient=replace(case.patient, **given))
    for click in clicks:
        case = case.with_finding(
            outline_finding(scan, case.new_finding(click), case.patient, method=method, model=model)
        )
    if anatomy == "find" and case.findings:
        with suppress(InputError):
            anatomy = find_anatomy(scan)
    return locate(case, anatomy) if isinstance(anatomy, Anatomy) else case


def propose(
    scan: Scan,
    case: Case,
    candidates: Iterable[Candidate],
    *,
    method: Method = "learned",
    model: ModelChoice = None,
    progress: Progress | None = None,
    anatomy: Anatomy | None = None,
) -> Case:
    """Outline the search's candidates as a case's proposals.

    Parameters
    ----------
    scan, case
        The current scan and its case.
    candidates
        From `lungcad.find_nodules`, best first. Those that the reader has marked or rejected are left out.
    method, model
        As for `lungcad.analyze_nodule`.
    progress
        Told (done, total). Raise from it to cancel.
    anatomy
        The scan's, if it is at hand. It gives their lobes, and saves the search for each one's side.

    Returns
    -------
    A copy of the case, in which they replace the proposals of an earlier search.
    """
    found = [proposal(number, each.point, each.confidence) for number, each in enumerate(candidates, 1)]
    outline = partial(outline_finding, scan, patient=case.patient, method=method, model=model, anatomy=anatomy)
    outlined = []
    for finding in threaded(outline, found):
        outlined.append(finding)
        (progress or unwatched)(len(outlined), len(found))
    return with_proposals(case, outlined)


def locate(case: Case, anatomy: Anatomy | None) -> Case:
    """Give each finding its side and automatic lobe.

    Parameters
    ----------
    case
        A lobe that the reader chose is kept.
    anatomy
        The current scan's. None takes the automatic lobes away.

    Returns
    -------
    A copy of the case.
    """
    return case.with_each(partial(_placed, anatomy=anatomy))


def _placed(finding: Finding, anatomy: Anatomy | None) -> Finding:
    side = finding.seen_side
    lobes: tuple[Lobe, ...] = ()
    if anatomy is not None:
        place = anatomy.locate(finding.center, finding.diameters.mean_mm / 2 if finding.diameters else 0)
        side, lobes = place.side or side, place.lobes
    if (side, lobes) == (finding.seen_side, finding.seen_lobes):
        return finding
    return replace(finding, seen_side=side, seen_lobes=lobes)


def _with_outline(
    scan: Scan,
    finding: Finding,
    nodule: Nodule | None,
    anatomy: Anatomy | None,
    *,
    failure: str | None = None,
    imported: bool = False,
) -> Finding:
    if not (nodule and finding.nodule and nodule.measurements == finding.nodule.measurements):
        finding = finding.with_comparisons(lambda found: replace(found, pair=None) if found.pair else found)
        finding = replace(finding, confirmed_outline=finding.confirmed_outline and finding.nodule is None)
    center = nodule.center if nodule else finding.seed
    if math.dist(center, finding.center) > _SAME_PLACE_MM or not finding.seen_lobes:
        finding = replace(finding, seen_side=None if anatomy else side_of(scan, center), seen_lobes=())
    number = image_number(scan, center)
    finding = replace(finding, nodule=nodule, failure=failure, imported=imported, image_number=number)
    return _placed(finding, anatomy) if anatomy else finding
