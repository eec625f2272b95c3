"""A case's prior scan: the checks on the pair, and the reader's say on a match."""

from dataclasses import replace
from datetime import date

from lungcad.case.case import Case
from lungcad.case.facts import ScanFacts
from lungcad.case.finding import Finding
from lungcad.errors import InputError
from lungcad.scan import Scan


class OtherPatientError(InputError):
    """The two scans carry different patient IDs. A reader who knows better may pass `same_patient`."""


def with_prior(case: Case, prior: Scan | None, *, study_date: date | None = None, same_patient: bool = False) -> Case:
    """Choose or clear the prior scan, which drops the comparisons with an earlier choice.

    `study_date` stands in for a missing or wrong date in the prior's header.
    """
    findings = tuple(replace(finding, comparison=None, confirmed_new=False) for finding in case.findings)
    if prior is None:
        return replace(case, prior_scan=None, findings=findings)
    now, facts = case.scan, ScanFacts.of(prior)
    facts = replace(facts, study_date=study_date or facts.study_date)
    if not same_patient and now.is_other_patient(facts):
        raise OtherPatientError("The prior scan has another patient ID than the current scan.")
    if now.series_uid and now.series_uid == facts.series_uid:
        raise InputError("The prior scan is the current scan. Choose an earlier one.")
    if now.study_date and facts.study_date and facts.study_date > now.study_date:
        raise InputError(f"The prior scan ({facts.study_date}) is later than the current scan ({now.study_date}).")
    return replace(case, prior_scan=facts, findings=findings)


def accept_match(finding: Finding) -> Finding:
    """The reader takes an uncertain candidate for the match."""
    if finding.comparison is None or finding.comparison.nodule is None:
        raise InputError("There is no candidate to accept. Click the nodule on the prior scan, or type its size.")
    accepted = replace(finding.comparison, outcome="matched", reason="The reader accepted this match.", by_reader=True)
    return replace(finding, comparison=accepted, confirmed_new=False, typed_prior=None)


def interval_days(case: Case, finding: Finding) -> int | None:
    """Days since the finding's prior size. None unless both dates are known and the prior's is the earlier."""
    prior = finding.typed_prior or case.prior_scan
    if prior is None or prior.study_date is None or case.scan.study_date is None:
        return None
    days = (case.scan.study_date - prior.study_date).days
    return days if days > 0 else None


def pair_notes(now: ScanFacts, prior: ScanFacts) -> list[str]:
    """What the reader should know before trusting a change between these scans."""
    notes = []
    if not (now.patient_key and prior.patient_key):
        notes.append("A scan has no patient ID: check that both are of the same patient.")
    elif now.is_other_patient(prior):
        notes.append("The scans have different patient IDs; the reader says that they are of one patient.")
    differences = []
    thick_now, thick_prior = now.slice_thickness_mm, prior.slice_thickness_mm
    if thick_now and thick_prior and abs(thick_now - thick_prior) > 0.05:
        differences.append(f"slice thickness ({thick_now:g} mm now, {thick_prior:g} mm before)")
    if now.kernel and prior.kernel and now.kernel != prior.kernel:
        differences.append(f"kernel ({now.kernel} now, {prior.kernel} before)")
    if None not in (now.contrast, prior.contrast) and now.contrast != prior.contrast:
        differences.append(f"contrast (given only {'now' if now.contrast else 'before'})")
    if differences:
        notes.append(f"The scans differ in {' and '.join(differences)}, which can change measured sizes.")
    return notes
