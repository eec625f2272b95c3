"""From a case to its categories, risks, changes and open questions. It is quick, so nothing is stored."""

from dataclasses import dataclass, replace

from lungcad.case.case import Case
from lungcad.case.census import Census, called_benign
from lungcad.case.finding import Finding
from lungcad.case.notes import case_notes, finding_notes
from lungcad.case.prior import interval_days
from lungcad.case.questions import Question, question
from lungcad.guidelines import fleischner, lung_rads
from lungcad.guidelines.growth import Growth, measure_growth
from lungcad.guidelines.inputs import Context, Lesion
from lungcad.guidelines.risk import NOT_AT_BASELINE, brock, mayo
from lungcad.guidelines.verdict import Risk, Verdict

_ADVICE = {"screening": lung_rads.ADVICE, "incidental": fleischner.ADVICE}
_NAMES = {"screening": lung_rads.NAME, "incidental": fleischner.NAME}
_NO_CONTEXT = Verdict(None, None, "Say whether this is screening or an incidental finding", missing=("context",))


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
    census = Census(case)
    findings = tuple(_assess_finding(case, census, finding) for finding in case.findings)
    verdict = _case_verdict(case, findings)
    asked = [question(key) for key in verdict.missing if not findings]
    asked += [question(key, f.finding.id, f.finding.name) for f in findings for key in f.verdict.missing]
    asked += [question(key, f.finding.id, f.finding.name) for f in findings if f.risk for key in f.risk.missing]
    asked += [
        question("dates", f.finding.id, f.finding.name) for f in findings if f.growth and not f.growth.interval_days
    ]
    return Assessment(verdict, findings, tuple(dict.fromkeys(asked)), case_notes(case, census))


def _assess_finding(case: Case, census: Census, finding: Finding) -> FindingAssessment:
    lesion, growth = _lesion(case, finding), None
    if lesion is not None and lesion.prior is not None:
        growth = measure_growth(lesion.size, lesion.prior, lesion.interval_days)
    verdict = _verdict(case, census, finding, lesion)
    change = growth.label if growth else _change_without_growth(case, finding)
    notes = verdict.notes + finding_notes(census, finding, verdict)
    return FindingAssessment(finding, verdict, _risk(case, census, finding, lesion), growth, change, notes)


def _lesion(case: Case, finding: Finding) -> Lesion | None:
    size = finding.size
    if size is None:
        return None
    prior, days = finding.prior_size, interval_days(case, finding)
    return Lesion(
        size, finding.spiculated, finding.lobe, finding.calls, finding.is_new, prior, days, finding.prior_category
    )


def _verdict(case: Case, census: Census, finding: Finding, lesion: Lesion | None) -> Verdict:
    if case.context is None:
        return _NO_CONTEXT
    if lesion is None:
        verdict = Verdict(_NAMES[case.context], None, "It has no outline and no rulers", missing=("rulers",))
    elif case.context == "screening":
        verdict = lung_rads.categorise(lesion)
    else:
        verdict = fleischner.advise(lesion, census.patient, multiple=census.has_others_of_its_kind(finding))
    if verdict.category and not called_benign(finding, case.context) and (open_match := _open_match(case, finding)):
        note = "It is classed as if there were no prior scan until the comparison is settled."
        verdict = verdict.noted(note, open_match)
    chosen, advice = finding.category_override, _ADVICE[case.context]
    if chosen is None:
        return verdict
    if chosen not in advice:
        return verdict.noted(f"The reader's category {chosen} is of the other guideline.")
    by_rule = f"by rule {verdict.category}: {verdict.rule}" if verdict.category else verdict.rule
    return Verdict(verdict.guideline, chosen, f"Set by the reader ({by_rule})", advice[chosen], overridden=True)


def _open_match(case: Case, finding: Finding) -> str | None:
    """The question that the comparison with the prior scan still poses."""
    if finding.is_new or finding.prior_size is not None:
        return None
    if case.prior_scan is None:
        return "prior_size" if finding.prior_category and case.context == "screening" else None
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


def _risk(case: Case, census: Census, finding: Finding, lesion: Lesion | None) -> Risk | None:
    if case.context is None or lesion is None or called_benign(finding, case.context):
        return None
    if case.context == "incidental":
        return mayo(lesion, census.patient, several_marked=len(census.nodules) > 1)
    if case.prior_scan or any(other.is_new or other.typed_prior or other.prior_category for other in case.findings):
        return NOT_AT_BASELINE
    return brock(lesion, census.patient)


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
