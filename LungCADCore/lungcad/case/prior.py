"""A case's prior scans: the checks on each pair, and the reader's say on a match."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from itertools import count

from lungcad.case.case import Case
from lungcad.case.facts import ScanFacts
from lungcad.case.finding import Finding
from lungcad.errors import InputError
from lungcad.followup.result import Comparison
from lungcad.scan import Scan


class OtherPatientError(InputError):
    """The scans' patient IDs differ, or cannot be compared. A reader who knows better may pass `same_patient`."""


def add_prior(
    case: Case, prior: Scan, *, study_date: date | None = None, same_patient: bool = False
) -> tuple[Case, str]:
    """Add a prior scan, in any order. The comparisons with the others are kept.

    Parameters
    ----------
    case, prior
        The current scan's case, and an earlier scan of the same patient.
    study_date
        Stands in for a missing or wrong date in the prior's header.
    same_patient
        The reader vouches for a prior with another patient ID.

    Returns
    -------
    The case, and the id that the prior has in it.

    Raises
    ------
    OtherPatientError
        If the patient IDs differ, or the case was loaded and not yet given to `Case.reopened_on`.
    InputError
        If the prior is later than the current scan, or is a series that the case has already.
    """
    now, facts = case.scan, ScanFacts.of(prior)
    unlike = now.has_patient_id and facts.has_patient_id and now.patient_key != facts.patient_key
    if unlike and not same_patient:
        if now.patient_key is None:
            raise OtherPatientError(
                "A saved case keeps no patient ID to check the prior against. Reopen it on its scan (Case.reopened_on)."
            )
        raise OtherPatientError("The prior scan has another patient ID than the current scan.")
    if facts.series_uid and facts.series_uid == now.series_uid:
        raise InputError("The prior scan is the current scan. Choose an earlier one.")
    if facts.series_uid and facts.series_uid in {other.series_uid for other in case.priors}:
        raise InputError("This scan is among the priors already.")
    prior_id = next(str(number) for number in count(1) if str(number) not in {other.id for other in case.priors})
    facts = replace(facts, study_date=study_date or facts.study_date, id=prior_id, vouched_for=unlike)
    return _with_priors(case, [*case.priors, _not_later(facts, now)]), prior_id


def remove_prior(case: Case, prior_id: str) -> Case:
    """Drop one prior scan, and the comparisons with it.

    Parameters
    ----------
    case, prior_id
        As `add_prior` returned them.

    Returns
    -------
    A copy of the case.
    """
    return _with_priors(case, [prior for prior in case.priors if prior.id != prior_id])


def date_prior(case: Case, prior_id: str, study_date: date | None) -> Case:
    """Give a prior its date, which may change the order of the priors.

    Parameters
    ----------
    case, prior_id
        As `add_prior` returned them.
    study_date
        None if it is unknown.

    Returns
    -------
    A copy of the case.

    Raises
    ------
    InputError
        If the date is later than the current scan's.
    """
    priors = [_not_later(replace(p, study_date=study_date), case.scan) if p.id == prior_id else p for p in case.priors]
    return _with_priors(case, priors)


def with_prior(case: Case, prior: Scan | None, *, study_date: date | None = None, same_patient: bool = False) -> Case:
    """Make this the only prior scan, and drop all comparisons.

    Parameters
    ----------
    case, study_date, same_patient
        As for `add_prior`.
    prior
        The earlier scan, or None to clear all priors.

    Returns
    -------
    A copy of the case.

    Raises
    ------
    OtherPatientError, InputError
        As `add_prior` does.
    """
    case = _with_priors(case, []).with_each(lambda finding: replace(finding, confirmed_new=False))
    return case if prior is None else add_prior(case, prior, study_date=study_date, same_patient=same_patient)[0]


def _not_later(prior: ScanFacts, now: ScanFacts) -> ScanFacts:
    if now.study_date and prior.study_date and prior.study_date > now.study_date:
        raise InputError(f"The prior scan ({prior.study_date}) is later than the current scan ({now.study_date}).")
    return prior


def _with_priors(case: Case, priors: Iterable[ScanFacts]) -> Case:
    """Put the priors in order, and keep each comparison with its own prior."""
    ordered = sorted(priors, key=lambda prior: prior.study_date or date.min, reverse=True)
    latest = ordered[0] if ordered else None
    arranged = replace(case, prior_scan=latest, earlier_scans=tuple(ordered[1:]))
    same_latest = [prior.id for prior in case.priors[:1]] == [prior.id for prior in arranged.priors[:1]]

    def moved(finding: Finding) -> Finding:
        seen = case.comparisons(finding)
        return replace(
            finding,
            comparison=seen.get(latest.id) if latest else None,
            earlier_comparisons={p.id: found for p in arranged.earlier_scans if (found := seen.get(p.id))},
            confirmed_new=finding.confirmed_new and same_latest,
        )

    return arranged.with_each(moved)


def accepted(comparison: Comparison | None) -> Comparison:
    """An uncertain candidate that the reader takes for the match."""
    if comparison is None or comparison.nodule is None:
        raise InputError("There is no candidate to accept. Click the nodule on the prior scan, or type its size.")
    return replace(comparison, outcome="matched", reason="The reader accepted this match.", by_reader=True)


def accept_match(finding: Finding) -> Finding:
    """The reader takes the uncertain candidate on the most recent prior for the match.

    Parameters
    ----------
    finding
        One whose `comparison` has a candidate.

    Returns
    -------
    A copy of the finding, which is now matched.

    Raises
    ------
    InputError
        If there is no candidate.
    """
    match = accepted(finding.comparison)
    return replace(finding.meeting(match, finding.comparison), comparison=match, confirmed_new=False, typed_prior=None)


def with_match(case: Case, finding_id: str, prior_id: str, match: Comparison) -> Case:
    """Record the reader's match on any prior.

    Parameters
    ----------
    case, finding_id, prior_id
        The case, and which finding is matched on which prior.
    match
        From `lungcad.case.reading.chosen_match`, or from `accepted`.

    Returns
    -------
    A copy of the case. A match on the most recent prior withdraws the call "new" and a typed size.
    """
    case = case.with_comparison(finding_id, prior_id, match)
    if prior_id != case.priors[0].id:
        return case
    return case.with_finding(replace(case.finding(finding_id), confirmed_new=False, typed_prior=None))


def pair_notes(now: ScanFacts, prior: ScanFacts) -> list[str]:
    """What the reader should know before trusting a change between these scans."""
    notes = []
    if not (now.has_patient_id and prior.has_patient_id):
        notes.append("A scan has no patient ID: check that both are of the same patient.")
    elif prior.vouched_for:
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
