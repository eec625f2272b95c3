"""The steps that compute: outlining a finding, and finding it again on the prior scan."""

from collections.abc import Iterable
from dataclasses import replace

import SimpleITK as sitk

from lungcad.case.case import Case
from lungcad.case.facts import image_number, side_of
from lungcad.case.finding import Finding
from lungcad.errors import OutlineError
from lungcad.guidelines.inputs import Context, Patient
from lungcad.nodule.analysis import analyze_nodule, measure_nodule
from lungcad.nodule.request import Method
from lungcad.nodule.score import ScoreModel
from lungcad.scan import Point, Scan


def outline_finding(
    scan: Scan, finding: Finding, patient: Patient, *, method: Method = "learned", model: ScoreModel | None = None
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
    scan: Scan, finding: Finding, mask: sitk.Image, patient: Patient, *, model: ScoreModel | None = None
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
    model: ScoreModel | None = None,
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


def _located(scan: Scan, finding: Finding) -> Finding:
    return replace(finding, seen_side=side_of(scan, finding.center), image_number=image_number(scan, finding.center))
