"""The steps that compute: outlining a finding, and finding it again on the prior scan."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import SimpleITK as sitk

from lungcad.case.case import Case
from lungcad.case.facts import image_number, side_of
from lungcad.case.finding import Finding
from lungcad.errors import OutlineError
from lungcad.followup.matching import match_nodule
from lungcad.followup.registration import Registration
from lungcad.followup.result import Comparison
from lungcad.guidelines.inputs import Context, Patient
from lungcad.nodule.analysis import ModelChoice, analyze_nodule, measure_nodule
from lungcad.nodule.request import Method
from lungcad.scan import Point, Scan

_UNMEASURED_MM = 6.0
"""The diameter of the place to search for, until a finding has an outline or rulers."""


def outline_finding(
    scan: Scan, finding: Finding, patient: Patient, *, method: Method = "learned", model: ModelChoice = None
) -> Finding:
    """Compute the outline, measurements and score from the finding's seed, corrections and box.

    An outline that the reader edited or imported is kept and scored again; set `nodule` to None to drop it.
    Where no outline is found, `failure` says so. Other `InputError`s, such as a click outside the scan, are raised.
    """
    if finding.nodule is not None and finding.nodule.outline_source == "user":
        return adopt_outline(scan, finding, finding.nodule.mask, patient, model=model)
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
        return _located(scan, replace(finding, nodule=None, failure=str(error)))
    return _located(scan, replace(finding, nodule=nodule, failure=None))


def adopt_outline(
    scan: Scan, finding: Finding, mask: sitk.Image, patient: Patient, *, model: ModelChoice = None
) -> Finding:
    """Measure and score an outline that was edited, or brought from another tool."""
    nodule = measure_nodule(scan, mask, model=model, age_years=patient.age_years, sex=patient.sex)
    return _located(scan, replace(finding, nodule=nodule, failure=None))


def read_case(
    scan: Scan,
    clicks: Iterable[Point],
    *,
    context: Context | None = None,
    patient: Patient | None = None,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Case:
    """A case with one finding for each click. Age and sex come from DICOM where `patient` does not give them."""
    case = Case.for_scan(scan)
    given = {name: value for name, value in vars(patient or Patient()).items() if value is not None}
    case = replace(case, context=context, patient=replace(case.patient, **given))
    for click in clicks:
        case = case.with_finding(
            outline_finding(scan, case.new_finding(click), case.patient, method=method, model=model)
        )
    return case


def compare_finding(
    registration: Registration,
    finding: Finding,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Finding:
    """Search the prior scan for the finding. A match that the reader chose is kept, until `comparison` is cleared."""
    if finding.comparison is not None and finding.comparison.by_reader:
        return finding
    diameter_mm = finding.diameters.mean_mm if finding.diameters else _UNMEASURED_MM
    outline = partial(
        analyze_nodule, registration.prior, method=method, model=model, age_years=patient.age_years, sex=patient.sex
    )
    return replace(finding, comparison=match_nodule(registration, finding.center, diameter_mm, outline))


def match_at(
    prior: Scan,
    finding: Finding,
    point: Point,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Finding:
    """The reader clicks the finding on the prior scan. Raises `OutlineError` where no outline is found."""
    nodule = analyze_nodule(prior, point, method=method, model=model, age_years=patient.age_years, sex=patient.sex)
    comparison = Comparison("matched", nodule.center, "The reader chose this match.", nodule, by_reader=True)
    return replace(finding, comparison=comparison, confirmed_new=False, typed_prior=None)


def _located(scan: Scan, finding: Finding) -> Finding:
    return replace(finding, seen_side=side_of(scan, finding.center), image_number=image_number(scan, finding.center))
