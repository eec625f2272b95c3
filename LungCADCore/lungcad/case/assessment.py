"""From a case to its categories, risks, changes and open questions. It is quick, so nothing is stored."""

from dataclasses import dataclass, replace

from lungcad.case.case import Case
from lungcad.case.finding import Finding
from lungcad.case.prior import interval_days, pair_notes
from lungcad.case.questions import Question, question
from lungcad.guidelines import fleischner, lung_rads
from lungcad.guidelines.growth import Growth, measure_growth
from lungcad.guidelines.inputs import Context, Lesion, Patient
from lungcad.guidelines.risk import brock, mayo
from lungcad.guidelines.verdict import Risk, Verdict

_ADVICE = {"screening": lung_rads.ADVICE, "incidental": fleischner.ADVICE}
_NAMES = {"screening": lung_rads.NAME, "incidental": fleischner.NAME}
_NO_CONTEXT = Verdict(None, None, "Say whether this is screening or an incidental finding", missing=("context",))
_THIN_SLICE_MM = 1.5


@dataclass(frozen=True)
class FindingAssessment:
    finding: Finding
    verdict: Verdict
    risk: Risk | None
    """Brock for screening, Mayo for an incidental nodule. None with no context or size, or once called benign."""
    growth: Growth | None
    change: str
    """For a table cell: the growth's label, "new", the comparison's outcome, or "" with no prior."""
    notes: tuple[str, ...]
    """All to show beside it: the verdict's notes, the outline's warnings, and calls that the reader might make."""


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    """For the whole case."""
    findings: tuple[FindingAssessment, ...]
    """In the case's order."""
    questions: tuple[Question, ...]
    """The missing inputs: first those that a category waits for, then those of the risk model."""
    notes: tuple[str, ...]
    """About the scans."""


def categories(context: Context | None) -> tuple[str, ...]:
    """The categories that a reader may choose from, lowest first."""
    if context == "screening":
        return tuple(sorted(lung_rads.ADVICE))
    return tuple(fleischner.ADVICE) if context else ()


def assess(case: Case) -> Assessment:
    """Apply the guideline of the case's context. Our score plays no part in it."""
    findings = tuple(_assess_finding(case, finding) for finding in case.findings)
    verdict = _case_verdict(case, findings)
    asked = [question(key) for key in verdict.missing if not findings]
    asked += [question(key, f.finding.id, f.finding.name) for f in findings for key in f.verdict.missing]
    asked += [question(key, f.finding.id, f.finding.name) for f in findings if f.risk for key in f.risk.missing]
    asked += [
        question("dates", f.finding.id, f.finding.name) for f in findings if f.growth and not f.growth.interval_days
    ]
    return Assessment(verdict, findings, tuple(dict.fromkeys(asked)), _case_notes(case))


def _assess_finding(case: Case, finding: Finding) -> FindingAssessment:
    lesion, growth = _lesion(case, finding), None
    if lesion is not None and lesion.prior is not None:
        growth = measure_growth(lesion.size, lesion.prior, lesion.interval_days)
    verdict = _verdict(case, finding, lesion)
    change = growth.label if growth else _change_without_growth(case, finding)
    notes = verdict.notes + _finding_notes(case, finding, verdict)
    return FindingAssessment(finding, verdict, _risk(case, finding, lesion), growth, change, notes)


def _lesion(case: Case, finding: Finding) -> Lesion | None:
    size = finding.size
    if size is None:
        return None
    prior, days = finding.prior_size, interval_days(case, finding)
    return Lesion(
        size, finding.spiculated, finding.lobe, finding.calls, finding.is_new, prior, days, finding.prior_category
    )


def _verdict(case: Case, finding: Finding, lesion: Lesion | None) -> Verdict:
    if case.context is None:
        return _NO_CONTEXT
    if lesion is None:
        verdict = Verdict(_NAMES[case.context], None, "It has no outline and no rulers", missing=("rulers",))
    elif case.context == "screening":
        verdict = lung_rads.categorise(lesion)
    else:
        verdict = fleischner.advise(lesion, _patient(case), multiple=_has_others_of_its_kind(case, finding))
    if verdict.category and not _called_benign(case, finding) and (open_match := _open_match(case, finding)):
        note = "It is classed as if there were no prior scan until the comparison is settled."
        verdict = replace(verdict, notes=(*verdict.notes, note), missing=(*verdict.missing, open_match))
    chosen, advice = finding.category_override, _ADVICE[case.context]
    if chosen is None:
        return verdict
    if chosen not in advice:
        return replace(verdict, notes=(*verdict.notes, f"The reader's category {chosen} is of the other guideline."))
    by_rule = f"by rule {verdict.category}: {verdict.rule}" if verdict.category else verdict.rule
    return Verdict(verdict.guideline, chosen, f"Set by the reader ({by_rule})", advice[chosen], overridden=True)


def _open_match(case: Case, finding: Finding) -> str | None:
    """The question that the comparison with the prior scan still poses."""
    if case.prior_scan is None or finding.is_new or finding.prior_size is not None:
        return None
    outcome = finding.comparison.outcome if finding.comparison else None
    if outcome == "outside coverage":
        return None
    return "confirmed_new" if outcome == "absent" else "match"


def _change_without_growth(case: Case, finding: Finding) -> str:
    if finding.is_new:
        return "new"
    if finding.comparison is None:
        return "not compared" if case.prior_scan else ""
    return "absent, unconfirmed" if finding.comparison.outcome == "absent" else finding.comparison.outcome


def _risk(case: Case, finding: Finding, lesion: Lesion | None) -> Risk | None:
    if case.context is None or lesion is None or _called_benign(case, finding):
        return None
    if case.context == "incidental":
        return mayo(lesion, _patient(case), several_marked=len(case.findings) > 1)
    if case.prior_scan is not None:
        return Risk("Brock", None, "for baseline screening only.")
    return brock(lesion, _patient(case))


def _patient(case: Case) -> Patient:
    """The patient's inputs, less a nodule count that the marked nodules contradict."""
    count = case.patient.nodule_count
    return (
        replace(case.patient, nodule_count=None) if count is not None and count < len(case.findings) else case.patient
    )


def _called_benign(case: Case, finding: Finding) -> bool:
    return finding.calls.benign_pattern or (case.context == "incidental" and finding.calls.perifissural)


def _has_others_of_its_kind(case: Case, finding: Finding) -> bool | None:
    """Whether Fleischner's rows for multiple nodules apply. A nodule of unknown type may be of either kind."""
    others = [other for other in case.findings if other.id != finding.id and not _called_benign(case, other)]
    solid = finding.nodule_type == "solid"
    if any(other.nodule_type is not None and (other.nodule_type == "solid") == solid for other in others):
        return True
    count = _patient(case).nodule_count
    if count is None:
        return None
    return count > len(case.findings) or any(other.nodule_type is None for other in others)


def _case_verdict(case: Case, findings: tuple[FindingAssessment, ...]) -> Verdict:
    if case.context is None:
        return _NO_CONTEXT
    by_suspicion = sorted(findings, key=lambda f: _suspicion(f.finding), reverse=True)
    named = [(f.finding.name, f.verdict) for f in by_suspicion]
    calls = replace(case.calls, no_nodules=case.calls.no_nodules and not findings)
    if case.context == "screening":
        verdict = lung_rads.categorise_case(named, calls)
    else:
        verdict = fleischner.advise_case(named, case.patient, calls)
    missing = tuple(dict.fromkeys(key for f in findings for key in f.verdict.missing))
    if not findings and verdict.category is None:
        missing = ("no_nodules",)
    return replace(verdict, missing=missing, overridden=verdict.overridden and not missing)


def _suspicion(finding: Finding) -> tuple[float, float]:
    size = finding.size
    return (size.solid_part_mm or 0.0, size.mean_mm) if size else (0.0, 0.0)


def _finding_notes(case: Case, finding: Finding, verdict: Verdict) -> tuple[str, ...]:
    notes = list(finding.nodule.warnings if finding.nodule else ())
    if finding.nodule and finding.nodule.measurements.calcified and not finding.calls.benign_pattern:
        notes.append("It looks calcified. Whether the pattern is benign is the reader's call.")
    if finding.spiculated and verdict.category in ("3", "4A", "4B") and not verdict.overridden:
        notes.append("It looks spiculated. Whether that makes it 4X is the reader's call.")
    if finding.seen_side and finding.side != finding.seen_side:
        notes.append(f"The {finding.lobe} is chosen, but the nodule lies on the {finding.seen_side}.")
    if finding.rulers and finding.nodule:
        notes.append("The diameters are the reader's; volume and score are those of the outline.")
    if finding.comparison and not finding.is_new and finding.prior_size is None:
        notes.append(finding.comparison.reason)
    return tuple(notes)


def _case_notes(case: Case) -> tuple[str, ...]:
    notes = []
    if (case.scan.slice_thickness_mm or 0) > _THIN_SLICE_MM:
        notes.append(
            f"The slices are {case.scan.slice_thickness_mm:g} mm thick: above 1.5 mm, type and size are less sure."
        )
    if case.patient != _patient(case):
        notes.append("More nodules are marked than the nodule count allows, so the count is not used.")
    if case.calls.no_nodules and case.findings:
        notes.append('Nodules are marked, so the call "no nodules" is not used.')
    if case.prior_scan is not None:
        notes += pair_notes(case.scan, case.prior_scan)
    return tuple(notes)
