"""Finding each finding again on a prior scan, and measuring the two alike."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import SimpleITK as sitk

from lungcad.case.case import Case
from lungcad.case.finding import Finding
from lungcad.followup.matching import match_nodule
from lungcad.followup.pairing import measure_pair
from lungcad.followup.registration import Registration
from lungcad.followup.result import Comparison
from lungcad.guidelines.inputs import Patient
from lungcad.nodule.analysis import ModelChoice, analyze_nodule, measure_nodule
from lungcad.nodule.request import Method
from lungcad.scan import Point, Scan

_UNMEASURED_MM = 6.0
"""The diameter of the place to search for, until a finding has an outline or rulers."""


def compare_finding(
    registration: Registration,
    finding: Finding,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Finding:
    """Search the most recent prior for one finding.

    Parameters
    ----------
    registration
        The current scan aligned with that prior, from `lungcad.followup.registration.register`.
    finding, patient
        One of `case.findings`, and `case.patient`.
    method, model
        As for `lungcad.analyze_nodule`.

    Returns
    -------
    A copy of the finding with its `comparison`. A match that the reader made is kept, until `comparison` is cleared.

    Raises
    ------
    InputError
        If the model cannot be read. A nodule that is not found raises nothing: `comparison.outcome` says so.

    References
    ----------
    docs/guidelines.md describes the search and its outcomes.
    """
    if finding.comparison is not None and finding.comparison.by_reader:
        return finding
    return replace(finding, comparison=_sought(registration, finding, patient, method, model))


def compare_case(
    case: Case,
    prior_id: str,
    registration: Registration,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Case:
    """Search one prior for each finding and proposal that has not yet been sought there.

    Parameters
    ----------
    case, prior_id
        As `add_prior` returned them.
    registration
        The current scan aligned with that prior, from `lungcad.followup.registration.register`.
    method, model
        As for `lungcad.analyze_nodule`.

    Returns
    -------
    A copy of the case with the comparisons, from which `assess` judges growth.

    Raises
    ------
    KeyError
        If the case has no prior with this id.
    InputError
        As `compare_finding` does.
    """
    for finding in case.findings + case.proposals:
        if case.comparisons(finding)[prior_id] is None:
            found = _sought(registration, finding, case.patient, method, model)
            case = case.with_comparison(finding.id, prior_id, found)
    return case


def measure_pairs(case: Case, scan: Scan, priors: Mapping[str, Scan], finding_id: str) -> Case:
    """Measure a finding alike with its matches again, after its outline has changed.

    Parameters
    ----------
    case, scan
        The case, and its current scan.
    priors
        The prior scans that are at hand, by their ids.
    finding_id
        The finding that changed.

    Returns
    -------
    A copy of the case.
    """
    finding = case.finding(finding_id)
    for prior_id, found in case.comparisons(finding).items():
        if found is not None and prior_id in priors:
            case = case.with_comparison(finding_id, prior_id, _paired(scan, finding, priors[prior_id], found))
    return case


def chosen_match(
    scan: Scan | None,
    finding: Finding,
    prior: Scan,
    mark: Point | sitk.Image,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
) -> Comparison:
    """Make the reader's click or outline on a prior into a match.

    Parameters
    ----------
    scan
        The current scan. Without it the two are not measured alike, and their change gets the published errors.
    finding, patient
        One of `case.findings`, and `case.patient`.
    prior, mark
        The earlier scan, and a point in its LPS millimetres or a mask in its space.
    method, model
        As for `lungcad.analyze_nodule`.

    Returns
    -------
    The comparison, for `with_match`.

    Raises
    ------
    OutlineError
        If the click gives no outline.
    """
    age_years, sex = patient.age_years, patient.sex
    if isinstance(mark, sitk.Image):
        nodule, verb = measure_nodule(prior, mark, model=model, age_years=age_years, sex=sex), "outlined"
    else:
        nodule, verb = analyze_nodule(prior, mark, method=method, model=model, age_years=age_years, sex=sex), "chose"
    match = Comparison("matched", nodule.center, f"The reader {verb} this match.", nodule, by_reader=True)
    return match if scan is None else _paired(scan, finding, prior, match)


def match_at(
    prior: Scan,
    finding: Finding,
    point: Point,
    patient: Patient,
    *,
    method: Method = "learned",
    model: ModelChoice = None,
    scan: Scan | None = None,
) -> Finding:
    """Match a finding at the reader's click on the most recent prior.

    Parameters
    ----------
    prior, finding, patient, method, model, scan
        As for `chosen_match`.
    point
        In the prior's LPS millimetres.

    Returns
    -------
    A copy of the finding with that match, which withdraws the call "new" and a typed size.

    Raises
    ------
    OutlineError
        If the click gives no outline.
    """
    match = chosen_match(scan, finding, prior, point, patient, method=method, model=model)
    return replace(finding.meeting(match, finding.comparison), comparison=match, confirmed_new=False, typed_prior=None)


def _sought(
    registration: Registration, finding: Finding, patient: Patient, method: Method, model: ModelChoice
) -> Comparison:
    diameter_mm = finding.diameters.mean_mm if finding.diameters else _UNMEASURED_MM
    outline = partial(
        analyze_nodule, registration.prior, method=method, model=model, age_years=patient.age_years, sex=patient.sex
    )
    known = {doubt.kind for doubt in finding.nodule.doubts} if finding.nodule else set()
    found = match_nodule(registration, finding.center, diameter_mm, outline, known)
    return _paired(registration.current, finding, registration.prior, found)


def _paired(scan: Scan, finding: Finding, prior: Scan, found: Comparison) -> Comparison:
    """An uncertain candidate is measured too, so that accepting it needs neither scan."""
    if found.pair is not None or found.nodule is None or finding.nodule is None:
        return found
    return replace(found, pair=measure_pair(scan, finding.nodule, prior, found.nodule))
