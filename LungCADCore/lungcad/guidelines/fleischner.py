"""The Fleischner Society's 2017 advice for incidental nodules. Sizes are rounded to whole millimetres."""

from collections.abc import Iterable
from dataclasses import replace

from lungcad.guidelines.growth import Call, Growth
from lungcad.guidelines.inputs import CaseCalls, Patient, Size, rounded
from lungcad.guidelines.lesion import Lesion, reaches, span_text
from lungcad.guidelines.verdict import Verdict, absent

NAME = "Fleischner 2017"
ADVICE = {
    "No follow-up": "No routine follow-up.",
    "Optional CT": "Optional CT at 12 months.",
    "CT 2 years": "CT every 2 years until year 5.",
    "CT 12 months": "CT yearly until year 5.",
    "CT 18-24 months": "CT at 18-24 months from the first scan.",
    "CT 6-12 months": "CT at 6-12 months.",
    "CT 3-6 months": "CT at 3-6 months.",
    "CT 3 months or work-up": "Consider CT at 3 months, PET/CT or tissue sampling.",
    "Work-up": "Diagnostic work-up.",
}
"""The guideline has no categories, so these name the next step, from the least urgent to the most."""
_NONE, _OPTIONAL, _CT_2_YEARS, _CT_YEARLY, _CT_18_24, _CT_6_12, _CT_3_6, _CT_3, _WORK_UP = ADVICE

_GROWTH_MM = 1.95
"""Growth is 2 mm or more, and changes are taken to one decimal."""
_AFTER_GROWTH = "The table is for nodules that have not grown. Consider work-up."
_SUSPICIOUS_CORE = "PET/CT, biopsy or resection."
_WHOLE_GROWN = "Grown by 2 mm or more"


def advise(lesion: Lesion, patient: Patient, *, multiple: bool | None) -> Verdict:
    """The advice for one nodule. `multiple` says whether there are others of its kind, solid or subsolid."""
    if reason := _exclusion(patient):
        return Verdict(NAME, None, f"Fleischner 2017 does not apply {reason}")
    if lesion.calls.benign_pattern:
        return _verdict(_NONE, "Benign calcification or fat (reader's call)")
    if lesion.calls.perifissural:
        return _verdict(_NONE, "Typical perifissural lymph node (reader's call)")
    if is_mass(lesion.size):
        return _verdict(_WORK_UP, "Over 30 mm: a mass, which is outside the table")

    verdict = _by_size_and_change(lesion, patient.high_risk, multiple)
    return _with_conditions(verdict, patient)


def is_mass(size: Size) -> bool:
    """Whether it is over 30 mm, and so no nodule."""
    return rounded(size.mean_mm) > 30


def advise_case(verdicts: Iterable[tuple[str, Verdict]], patient: Patient, calls: CaseCalls) -> Verdict:
    """The most urgent advice among the named nodules. Give the most suspicious first: it wins a tie."""
    if candidates := [replace(v, rule=f"Most urgent, {name}: {v.rule}") for name, v in verdicts if v.category]:
        verdict = max(candidates, key=_urgency)
        conditions = _with_conditions(_verdict(_NONE, ""), patient).notes
        held = tuple(note for note in conditions if any(note in other.notes for other in candidates))
        return replace(verdict, notes=held, doubts=())
    if reason := _exclusion(patient):
        return Verdict(NAME, None, f"Fleischner 2017 does not apply {reason}")
    if calls.no_nodules:
        return _verdict(_NONE, "No nodules (reader's call)")
    return Verdict(NAME, None, "No nodule has advice yet")


def _with_conditions(verdict: Verdict, patient: Patient) -> Verdict:
    if unknown := absent(
        age_years=patient.age_years, cancer_history=patient.cancer_history, immunosuppressed=patient.immunosuppressed
    ):
        note = "This holds only from age 35, with no known cancer and no immunosuppression."
        verdict = verdict.noted(note, *unknown)
    if patient.cancer_history == "extrathoracic, over 5 years ago":
        verdict = verdict.noted("This holds only if the earlier cancer is thought cured.")
    return verdict


def _exclusion(patient: Patient) -> str | None:
    if patient.age_years is not None and patient.age_years < 35:
        return "under the age of 35"
    if patient.has_known_cancer:
        return "with known cancer"
    return "with immunosuppression" if patient.immunosuppressed else None


def _by_size_and_change(lesion: Lesion, high_risk: bool | None, multiple: bool | None) -> Verdict:
    if lesion.size.nodule_type is None:
        return Verdict(NAME, None, "The nodule's type is needed", missing=("nodule_type",))
    days = _stable_days(lesion)
    verdict = _from_table(lesion.size, high_risk, multiple, days)
    if _has_persistent_core(lesion) and verdict.category != _WORK_UP:
        verdict = _verdict(_WORK_UP, "Part-solid, solid part 6 mm or more, persistent")
    if not lesion.growths or reaches(days, 24 if lesion.size.nodule_type == "solid" else 60):
        return verdict
    if lesion.growths[0].interval_days is None:
        verdict = replace(verdict, missing=(*verdict.missing, "dates"))
    calls = [call for growth in lesion.growths for call in _growth_calls(growth)]
    rule, grown = max(calls, key=lambda named: (named[1].passed, (named[1].doubt is None) == named[1].passed))
    if grown.passed:
        otherwise = verdict.advice if verdict.category == _WORK_UP else _AFTER_GROWTH
        result = _verdict(_WORK_UP, rule, otherwise if rule == _WHOLE_GROWN else _SUSPICIOUS_CORE)
        if grown.doubt and verdict.category != _WORK_UP:
            return result.doubted(f"{grown.doubt}. Without growth: {verdict.advice}", verdict.category)
        return result
    if verdict.category == _WORK_UP:
        return verdict
    if grown.doubt:
        return verdict.doubted(f"{grown.doubt}: with growth, consider work-up.", _WORK_UP)
    if any(growth.trend == "grown" for growth in lesion.growths):
        return verdict.noted("It is measurably larger, though by less than the guideline's 2 mm.")
    return verdict


def _has_persistent_core(lesion: Lesion) -> bool:
    size = lesion.size
    large = size.nodule_type == "part-solid" and min(rounded(size.mean_mm), rounded(size.solid_long_mm or 0)) >= 6
    return large and any(reaches(growth.interval_days, 3) for growth in lesion.growths)


def _growth_calls(growth: Growth) -> list[tuple[str, Call]]:
    gained = growth.prior.nodule_type == "ground glass"
    solid = "Ground glass that has gained a solid part" if gained else "Solid part grown by 2 mm or more"
    core = [(solid, growth.solid_passes(_GROWTH_MM))] if growth.subsolid else []
    return [*core, (_WHOLE_GROWN, growth.whole_passes(_GROWTH_MM))]


def _stable_days(lesion: Lesion) -> int | None:
    """How far back every scan shows it unchanged or larger than now. Only that much of its follow-up is done."""
    days = None
    for growth in lesion.growths:
        unknown_core = growth.now.nodule_type == "part-solid" and growth.solid_change_mm is None
        if unknown_core or growth.trend == "grown" or any(call != Call(False) for _, call in _growth_calls(growth)):
            break
        days = growth.interval_days
    return days if lesion.size.covered else None


def _from_table(size: Size, high_risk: bool | None, multiple: bool | None, days: int | None) -> Verdict:
    """The next step for a nodule that has been stable for `days`, or is seen for the first time."""
    size_mm = rounded(size.mean_mm)
    if size.nodule_type == "solid":
        single, several = (_solid(size_mm, high_risk, days, many) for many in (False, True))
    else:
        single, several = _single_subsolid(size, days), _multiple_subsolid(size, days)
    if multiple and size_mm >= 6 and (size_mm > 8 or size.nodule_type != "solid") and single != several:
        # "By the most suspicious": the nodule also gets the advice that it would get alone.
        both = f"{several.advice} For this nodule alone: {single.advice}"
        verdict = replace(
            max(several, single, key=_urgency),
            rule=f"{several.rule}; also as a single nodule ({single.rule.lower()})",
            advice=single.advice if single.category == _WORK_UP or reaches(days, 3) else both,
            missing=single.missing,
        )
    elif multiple is None and single.category != _WORK_UP and single.advice != several.advice:
        note = "This holds only if it is the only nodule."
        verdict = replace(single, notes=(note,), missing=(*single.missing, "nodule_count"))
    else:
        verdict = several if multiple else single
    if days and verdict.category != _WORK_UP:
        return replace(verdict, rule=f"{verdict.rule}; stable for {span_text(days)}")
    return verdict


def _solid(size_mm: float, high_risk: bool | None, days: int | None, multiple: bool) -> Verdict:
    if reaches(days, 24 if size_mm >= 6 else 12):
        return _complete("Solid")
    if size_mm < 6:
        if high_risk is None:
            advice = "No routine follow-up if low risk; optional CT at 12 months if high risk."
            return replace(_verdict(_OPTIONAL, "Solid, under 6 mm", advice), missing=("high_risk",))
        return _verdict(_OPTIONAL if high_risk else _NONE, f"Solid, under 6 mm, {'high' if high_risk else 'low'} risk")
    if size_mm > 8 and not multiple:
        ending = " Follow-up ends after 2 years of stability." if days else ""
        return _verdict(_CT_3, "Solid, single, over 8 mm", ADVICE[_CT_3] + ending)
    rule = "Solid, multiple, 6 mm or more" if multiple else "Solid, single, 6-8 mm"
    last = "at 18-24 months" + (" from the first scan" if days else "")
    last = f"{last} (optional if low risk)" if high_risk is None else last if high_risk else f"optionally {last}"
    if reaches(days, 18):
        return _verdict(
            _OPTIONAL, rule, "This is the last CT of the table. Optional CT at 2 years from the first scan."
        )
    if reaches(days, 3 if multiple else 6):
        return _verdict(_CT_18_24, rule, f"CT {last}.")
    first = _CT_3_6 if multiple else _CT_6_12
    return _verdict(first, rule, f"{ADVICE[first].rstrip('.')}, then {last}.")


def _single_subsolid(size: Size, days: int | None) -> Verdict:
    if rounded(size.mean_mm) < 6:
        return _verdict(_NONE, f"{str(size.nodule_type).capitalize()}, single, under 6 mm")
    if size.nodule_type == "ground glass":
        rule = "Ground glass, single, 6 mm or more"
        if reaches(days, 6):
            return _complete("Ground glass") if reaches(days, 60) else _verdict(_CT_2_YEARS, rule)
        return _verdict(_CT_6_12, rule, "CT at 6-12 months, then every 2 years until year 5.")
    rule, yearly = "Part-solid, single, 6 mm or more", "yearly until year 5 while the solid part is under 6 mm"
    if size.solid_long_mm is None:
        verdict = _verdict(_CT_3_6, rule, f"CT at 3-6 months, then {yearly}; else work-up.")
        return replace(verdict, missing=("solid_rulers",))
    if rounded(size.solid_long_mm) > 8:
        return _verdict(_WORK_UP, "Part-solid, solid part over 8 mm", _SUSPICIOUS_CORE)
    if rounded(size.solid_long_mm) >= 6:
        return _verdict(_CT_3_6, f"{rule}, solid part 6 mm or more", "CT at 3-6 months, then work-up if it persists.")
    rule += ", solid part under 6 mm"
    if reaches(days, 3):
        return _complete("Part-solid") if reaches(days, 60) else _verdict(_CT_YEARLY, rule, f"CT {yearly}.")
    return _verdict(_CT_3_6, rule, f"CT at 3-6 months, then {yearly}.")


def _multiple_subsolid(size: Size, days: int | None) -> Verdict:
    if rounded(size.mean_mm) >= 6:
        if reaches(days, 3):
            return _single_subsolid(size, days)
        advice = "CT at 3-6 months, then by the most suspicious nodule."
        return _verdict(_CT_3_6, "Subsolid, multiple, 6 mm or more", advice)
    rule = "Subsolid, multiple, under 6 mm"
    if reaches(days, 48):
        return _complete(rule)
    if reaches(days, 3):
        return _verdict(_OPTIONAL, rule, "Consider CT at 2 and 4 years from the first scan.")
    return _verdict(_CT_3_6, rule, "CT at 3-6 months; if stable, consider CT at 2 and 4 years.")


def _complete(rule: str) -> Verdict:
    return _verdict(_NONE, rule, "Follow-up is complete.")


def _urgency(verdict: Verdict) -> int:
    return list(ADVICE).index(verdict.category) if verdict.category else -1


def _verdict(category: str, rule: str, advice: str = "") -> Verdict:
    return Verdict(NAME, category, rule, advice or ADVICE[category])
