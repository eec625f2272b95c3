"""From a case to its categories, risks, changes and open questions. It is quick, so nothing is stored."""

from dataclasses import dataclass, replace

from lungcad.case.case import Case
from lungcad.case.census import Census, called_benign
from lungcad.case.finding import Finding
from lungcad.case.history import History, history
from lungcad.case.notes import HARMLESS, case_notes, finding_notes, has_high_score
from lungcad.case.questions import ABOUT_A_NODULE, Question, question
from lungcad.guidelines import fleischner, lung_rads
from lungcad.guidelines.growth import Growth
from lungcad.guidelines.inputs import Context
from lungcad.guidelines.lesion import Lesion
from lungcad.guidelines.risk import NOT_AT_BASELINE, brock, mayo
from lungcad.guidelines.verdict import Risk, Verdict

_ADVICE = {"screening": lung_rads.ADVICE, "incidental": fleischner.ADVICE}
_NAMES = {"screening": lung_rads.NAME, "incidental": fleischner.NAME}
_NO_CONTEXT = Verdict(None, None, "Say whether this is screening or an incidental finding", missing=("context",))
_NOT_COVERED = "The slices do not cover it: a firm category needs a CT that does."
_TYPE_GUESSED = "The slices are too thick to tell solid tissue from ground glass, so its type is a guess."
_SMALL_MM = 10
"""Our choice: from this size, a nodule gets its own section of the report whatever its category."""
_WORK_UP = ("4B", "4X", "Work-up")
_UNMATCHED = {"match", "confirmed_new"}
_MOST_NAMES = 3
"""More nodules than this are counted in a note, and not named."""
_UNCONFIRMED = "The software proposed it, and no reader has confirmed it."
_UNKNOWN = {
    "confirmed_outline": "Until the outline is confirmed, it has no sure size, and no volume or risk.",
    "dates": "The time since the prior scan is not known.",
    "prior_size": "Its size on the prior scan is not known, so it is classed as at baseline.",
    "prior_solid_part": "Whether its solid part has grown is not known.",
    "solid_rulers": "Its solid part has not been measured.",
}
"""A report lists no questions, so it says what is unknown. The rules' own notes do that for the other inputs."""


@dataclass(frozen=True)
class FindingAssessment:
    """One finding's category, risk and growth."""

    finding: Finding
    verdict: Verdict
    risk: Risk | None
    """Brock for screening, Mayo for an incidental nodule. None with no context or size, or once called benign."""
    growth: Growth | None
    """Since `history.reference`."""
    change: str
    """For a table cell: the growth's label, "new", the comparison's outcome, or "" with no prior."""
    notes: tuple[str, ...]
    """All to show beside it: the verdict's notes, the outline's warnings, and calls that the reader might make."""
    history: History

    @property
    def minor(self) -> bool:
        """Small, harmless by its guideline, and with nothing against it: a line in a table says enough."""
        finding, verdict = self.finding, self.verdict
        if finding.size is None or verdict.doubts or finding.doubts or _UNMATCHED & set(verdict.missing):
            return False
        harmless = verdict.category in (*HARMLESS, "Optional CT") if verdict.guideline else finding.size.mean_mm < 6
        grown = any(growth.trend == "grown" for growth in self.history.growths)
        return (
            harmless
            and finding.size.mean_mm < _SMALL_MM
            and not (grown or finding.cavity_mm or has_high_score(finding))
        )


@dataclass(frozen=True)
class Assessment:
    """What a guideline makes of a case, and what it still needs to know."""

    verdict: Verdict
    """For the whole case."""
    findings: tuple[FindingAssessment, ...]
    """In the case's order."""
    questions: tuple[Question, ...]
    """The missing inputs: first those that a category waits for, then those of the risk model."""
    notes: tuple[str, ...]
    """About the scans."""

    @property
    def worst_first(self) -> tuple[FindingAssessment, ...]:
        """The findings by category, then those that are new or larger, then by the size of what is solid."""
        return _worst_first(self.findings)


def categories(context: Context | None) -> tuple[str, ...]:
    """The categories that a reader may choose from, lowest first."""
    if context == "screening":
        return tuple(sorted(lung_rads.ADVICE))
    return tuple(fleischner.ADVICE) if context else ()


def assess(case: Case) -> Assessment:
    """Apply the guideline of a case's context. LungCAD's own malignancy score plays no part in it.

    Parameters
    ----------
    case
        Its `context` chooses Lung-RADS and Brock ("screening"), or Fleischner and Mayo ("incidental").

    Returns
    -------
    The verdict on the case, and each finding's category, growth and risk. A missing input raises nothing: it comes
    back in `questions`.

    References
    ----------
    Lung-RADS: American College of Radiology, Lung-RADS v2022 Assessment Categories.
    Fleischner: MacMahon et al., Radiology 2017;284:228-243, doi:10.1148/radiol.2017161659.
    Brock: McWilliams et al., New England Journal of Medicine 2013;369:910-919, doi:10.1056/NEJMoa1214726.
    Mayo: Swensen et al., Archives of Internal Medicine 1997;157:849-855.
    docs/guidelines.md says how their rules are read.
    """
    census = Census(case)
    findings = tuple(_assess_finding(case, census, finding) for finding in case.findings)
    verdict = _case_verdict(case, findings)
    asked = [question(key) for key in verdict.missing if key in ("proposals", "no_nodules") or not findings]
    for keys in (_waited_for, _asked_by_risk, _asked_otherwise):
        asked += [question(key, f.finding.id, f.finding.name) for f in findings for key in keys(f)]
    return Assessment(verdict, findings, tuple(dict.fromkeys(asked)), case_notes(case, census))


def _waited_for(assessed: FindingAssessment) -> tuple[str, ...]:
    return assessed.verdict.missing


def _asked_by_risk(assessed: FindingAssessment) -> tuple[str, ...]:
    return assessed.risk.missing if assessed.risk else ()


def _asked_otherwise(assessed: FindingAssessment) -> tuple[str, ...]:
    undated = any(visit.growth and not visit.growth.interval_days for visit in assessed.history.visits)
    finding = assessed.finding
    asked = {"confirmed_outline": finding.outline_in_doubt, "lobe": len(finding.lobes) > 1, "dates": undated}
    return tuple(key for key, is_open in asked.items() if is_open)


def _assess_finding(case: Case, census: Census, finding: Finding) -> FindingAssessment:
    past = history(case, finding)
    lesion = _lesion(finding, past)
    verdict = _verdict(case, census, finding, past, lesion)
    notes = tuple(dict.fromkeys(verdict.notes + finding_notes(census, finding, past, verdict)))
    change = past.reference.label if past.reference else ""
    return FindingAssessment(finding, verdict, _risk(case, census, finding, lesion), past.growth, change, notes, past)


def _lesion(finding: Finding, past: History) -> Lesion | None:
    if finding.size is None:
        return None
    supplied = {
        "lobe": finding.lobe_is_automatic,
        "spiculation": finding.spiculated is not None and finding.spiculated_override is None,
    }
    return Lesion(
        finding.size,
        finding.spiculated,
        finding.lobes,
        finding.calls,
        finding.is_new,
        past.growths,
        finding.prior_category,
        tuple(name for name, automatic in supplied.items() if automatic),
    )


def _verdict(case: Case, census: Census, finding: Finding, past: History, lesion: Lesion | None) -> Verdict:
    if case.context is None:
        return _NO_CONTEXT
    chosen, advice = finding.category_override, _ADVICE[case.context]
    if lesion is None:
        verdict = Verdict(_NAMES[case.context], None, "It has no outline and no rulers", missing=("rulers",))
    elif case.context == "screening":
        verdict = lung_rads.categorise(lesion)
    else:
        verdict = fleischner.advise(lesion, census.patient, multiple=census.has_others_of_its_kind(finding))
    if verdict.category and lesion and not called_benign(finding, case.context):
        open_match = _open_match(case, finding, past)
        if open_match == "confirmed_new":
            new = lung_rads.categorise(replace(lesion, new=True)).category if case.context == "screening" else None
            then = f"; as a new nodule it is {new}" if new not in (None, verdict.category) else ""
            verdict = verdict.noted(f"The reader has not confirmed that it is new{then}.", open_match)
        elif open_match == "prior_size":
            verdict = replace(verdict, missing=(*verdict.missing, open_match))
        elif open_match:
            note = "It is classed as if there were no prior scan until the comparison is settled."
            verdict = verdict.noted(note, open_match)
        if _size_is_a_guess(finding):
            verdict = _asking(verdict, "confirmed_outline", [one.text for one in finding.doubts if not one.is_of_type])
        verdict = replace(
            verdict, notes=(*verdict.notes, *(_UNKNOWN[key] for key in _UNKNOWN if key in verdict.missing))
        )
        if _type_is_a_guess(case, finding):
            reasons = [one.text for one in finding.doubts if one.is_of_type]
            verdict = _asking(verdict, "nodule_type", reasons if case.scan.shows_type else [_TYPE_GUESSED])
        if not lesion.size.covered:
            verdict = verdict.doubted(_NOT_COVERED, list(advice)[-1])
    if not finding.confirmed:
        verdict = verdict.noted(_UNCONFIRMED, "confirmed")
    if chosen is None:
        return verdict
    if chosen not in advice:
        return verdict.noted(f"The reader's category {chosen} is of the other guideline.")
    by_rule = f"by rule {verdict.category}: {verdict.rule}" if verdict.category else verdict.rule
    text = lung_rads.advice(chosen, lesion) if case.context == "screening" else advice[chosen]
    return Verdict(verdict.guideline, chosen, f"Set by the reader ({by_rule})", text, overridden=True)


def _asking(verdict: Verdict, key: str, reasons: list[str]) -> Verdict:
    return replace(verdict, notes=(*verdict.notes, *reasons), missing=tuple(dict.fromkeys((*verdict.missing, key))))


def _type_is_a_guess(case: Case, finding: Finding) -> bool:
    """Whether the scan leaves the type open, and no reader has given it. A solid mass is worked up regardless."""
    if finding.type_override or finding.painted_type or finding.size is None:
        return False
    is_open = not case.scan.shows_type or any(doubt.is_of_type for doubt in finding.doubts)
    return is_open and not (finding.nodule_type == "solid" and fleischner.is_mass(finding.size))


def _size_is_a_guess(finding: Finding) -> bool:
    """Whether the rules would use the diameters of an outline that is in doubt."""
    return bool(finding.prior_doubts) or (finding.outline_in_doubt and finding.rulers is None)


def _open_match(case: Case, finding: Finding, past: History) -> str | None:
    """The question that the comparison with the prior scans still poses."""
    if past.outcome is None:
        return "prior_size" if finding.prior_category and case.context == "screening" else None
    if past.growth is not None or past.outcome in ("new", "outside coverage"):
        return None
    if past.outcome == "matched" and finding.prior_doubts:
        return "confirmed_outline"
    return "confirmed_new" if past.outcome == "absent" else "match"


def _risk(case: Case, census: Census, finding: Finding, lesion: Lesion | None) -> Risk | None:
    if case.context is None or lesion is None or called_benign(finding, case.context):
        return None
    if case.context == "incidental":
        risk = mayo(lesion, census.patient, several_marked=len(census.nodules) > 1)
    else:
        risk = _brock(case, census, finding, lesion)
    if _size_is_a_guess(finding) and (risk.probability is not None or risk.range):
        return Risk(risk.model, None, "needs an outline that has been checked.", ("confirmed_outline", *risk.missing))
    return risk


def _brock(case: Case, census: Census, finding: Finding, lesion: Lesion) -> Risk:
    if case.prior_scan or any(other.is_new or other.typed_prior or other.prior_category for other in case.findings):
        return NOT_AT_BASELINE
    if _type_is_a_guess(case, finding):
        lesion = replace(lesion, size=replace(lesion.size, nodule_type=None))
    return brock(lesion, census.patient)


def _case_verdict(case: Case, findings: tuple[FindingAssessment, ...]) -> Verdict:
    if case.context is None:
        return _NO_CONTEXT
    ranked = _worst_first(findings)
    named = [(f.finding.name, f.verdict) for f in ranked]
    calls = replace(case.calls, no_nodules=case.calls.no_nodules and not findings)
    if case.context == "screening":
        verdict = lung_rads.categorise_case(named, calls)
    else:
        verdict = fleischner.advise_case(named, case.patient, calls)
    # Once a nodule firmly needs work-up, nothing that is open about another can change the conclusion.
    settled = any(one.category in _WORK_UP and not one.provisional for _, one in named)
    unsettled = [] if settled else [f for f in ranked if f.verdict.missing or _leaves_open(f.verdict, named)]
    missing = tuple(dict.fromkeys(key for f in unsettled for key in f.verdict.missing))
    if case.proposals:
        missing += ("proposals",)
    elif not findings and verdict.category is None:
        missing = ("no_nodules",)
    verdict = replace(verdict, missing=missing, alternatives=())
    own = [f.finding.name for f in unsettled if f.verdict.doubts or set(f.verdict.missing) & set(ABOUT_A_NODULE)]
    if own and verdict.category:
        names = ", ".join(own) if len(own) <= _MOST_NAMES else f"{own[0]}, and of {len(own) - 1} more nodules"
        verdict = verdict.doubted(f"It is provisional because of {names}.", None)
    if case.proposals and verdict.category:
        verdict = verdict.noted("The search has proposed nodules that the reader has not yet judged.")
    return replace(verdict, overridden=verdict.overridden and not verdict.provisional)


def _leaves_open(doubted: Verdict, named: list[tuple[str, Verdict]]) -> bool:
    """Whether a doubt about one nodule could change the category of the case."""
    rest = max((_rank(other.category) for _, other in named if other is not doubted), default=-1)
    return len({max(rest, _rank(category)) for category in (doubted.category, *doubted.alternatives)}) > 1


def _worst_first(findings: tuple[FindingAssessment, ...]) -> tuple[FindingAssessment, ...]:
    def suspicion(assessed: FindingAssessment) -> tuple[float, bool, bool, float, float]:
        size, verdict = assessed.finding.size, assessed.verdict
        # With no category, it goes before the harmless ones and after those that are known not to be.
        rank = _rank(verdict.category) if verdict.category else _rank("2") + 0.5
        solid_mm, mean_mm = (size.solid_part_mm or 0.0, size.mean_mm) if size else (0.0, 0.0)
        active = assessed.finding.is_new or any(growth.trend == "grown" for growth in assessed.history.growths)
        return rank, assessed.finding.confirmed, active, solid_mm, mean_mm

    return tuple(sorted(findings, key=suspicion, reverse=True))


def _rank(category: str | None) -> int:
    """The place of a category in its own guideline, from the lowest."""
    return next((list(advice).index(category) for advice in _ADVICE.values() if category in advice), -1)
