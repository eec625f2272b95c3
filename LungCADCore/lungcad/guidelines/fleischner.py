"""The Fleischner Society's 2017 advice for incidental nodules. Sizes are rounded to whole millimetres."""

from collections.abc import Iterable
from dataclasses import replace

from lungcad.guidelines.growth import change_mm
from lungcad.guidelines.inputs import CaseCalls, Lesion, Patient, rounded
from lungcad.guidelines.verdict import Verdict, absent

NAME = "Fleischner 2017"
ADVICE = {
    "No follow-up": "No routine follow-up.",
    "Optional CT": "Optional CT at 12 months.",
    "CT 6-12 months": "CT at 6-12 months.",
    "CT 3-6 months": "CT at 3-6 months.",
    "CT 3 months or work-up": "Consider CT at 3 months, PET/CT or tissue sampling.",
    "Work-up": "Diagnostic work-up.",
}
"""The guideline has no categories, so these name the next step, from the least urgent to the most."""
_NONE, _OPTIONAL, _CT_6_12, _CT_3_6, _CT_3, _WORK_UP = ADVICE

_GROWTH_MM = 2
_PERSISTENT_DAYS = 89


def advise(lesion: Lesion, patient: Patient, *, multiple: bool | None) -> Verdict:
    """The advice for one nodule. `multiple` says whether there are others of its kind, solid or subsolid."""
    if reason := _exclusion(patient):
        return Verdict(NAME, None, f"Fleischner 2017 does not apply {reason}")
    if lesion.calls.benign_pattern:
        return _verdict(_NONE, "Benign calcification or fat (reader's call)")
    if lesion.calls.perifissural:
        return _verdict(_NONE, "Typical perifissural lymph node (reader's call)")
    if rounded(lesion.size.mean_mm) > 30:
        return _verdict(_WORK_UP, "Over 30 mm: a mass, which is outside the table")

    verdict = _by_growth(lesion) or _from_table(lesion, patient.high_risk, multiple)
    if unknown := absent(
        age_years=patient.age_years, cancer_history=patient.cancer_history, immunosuppressed=patient.immunosuppressed
    ):
        note = "This holds only from age 35, with no known cancer and no immunosuppression."
        verdict = verdict.noted(note, *unknown)
    if patient.cancer_history == "extrathoracic, over 5 years ago":
        verdict = verdict.noted("This holds only if the earlier cancer is thought cured.")
    return verdict


def advise_case(verdicts: Iterable[tuple[str, Verdict]], patient: Patient, calls: CaseCalls) -> Verdict:
    """The most urgent advice among the named nodules. Give the most suspicious first: it wins a tie."""
    if candidates := [replace(v, rule=f"Most urgent, {name}: {v.rule}") for name, v in verdicts if v.category]:
        return max(candidates, key=_urgency)
    if reason := _exclusion(patient):
        return Verdict(NAME, None, f"Fleischner 2017 does not apply {reason}")
    if calls.no_nodules:
        return _verdict(_NONE, "No nodules (reader's call)")
    return Verdict(NAME, None, "No nodule has advice yet")


def _exclusion(patient: Patient) -> str | None:
    if patient.age_years is not None and patient.age_years < 35:
        return "under the age of 35"
    if patient.has_known_cancer:
        return "with known cancer"
    return "with immunosuppression" if patient.immunosuppressed else None


def _by_growth(lesion: Lesion) -> Verdict | None:
    now, prior = lesion.size, lesion.prior
    if prior is None:
        return None
    advice = "The table is for nodules that have not grown. Consider work-up."
    if (change_mm(now.mean_mm, prior.mean_mm) or 0) >= _GROWTH_MM:
        return _verdict(_WORK_UP, "Grown by 2 mm or more", advice)
    if prior.nodule_type == "ground glass" and now.nodule_type in ("part-solid", "solid"):
        return _verdict(_WORK_UP, "Ground glass that has gained a solid part", advice)
    if (change_mm(now.solid_part_mm, prior.solid_part_mm) or 0) >= _GROWTH_MM:
        return _verdict(_WORK_UP, "Solid part grown by 2 mm or more", advice)
    return None


def _from_table(lesion: Lesion, high_risk: bool | None, multiple: bool | None) -> Verdict:
    if lesion.size.nodule_type is None:
        return Verdict(NAME, None, "The nodule's type is needed", missing=("nodule_type",))
    size_mm = rounded(lesion.size.mean_mm)
    if lesion.size.nodule_type == "solid":
        single, several = _single_solid(size_mm, high_risk), _multiple_solid(size_mm, high_risk)
    else:
        single, several = _single_subsolid(lesion, size_mm), _multiple_subsolid(size_mm)
    if multiple and size_mm >= 6 and (size_mm > 8 or lesion.size.nodule_type != "solid"):
        # "By the most suspicious": the nodule also gets the advice that it would get alone.
        verdict = replace(
            max(several, single, key=_urgency),
            rule=f"{several.rule}; also as a single nodule ({single.rule.lower()})",
            advice=f"{several.advice} For this nodule alone: {single.advice}" if single.advice else several.advice,
            missing=single.missing,
        )
    elif multiple is None and single != several:
        note = "This holds only if it is the only nodule."
        verdict = replace(single, notes=(note,), missing=(*single.missing, "nodule_count"))
    else:
        verdict = several if multiple else single
    if lesion.prior is not None:
        verdict = verdict.noted("No growth of 2 mm. The times count from the first scan.")
    return verdict


def _single_solid(size_mm: float, high_risk: bool | None) -> Verdict:
    if size_mm > 8:
        return _verdict(_CT_3, "Solid, single, over 8 mm")
    if size_mm >= 6:
        return _verdict(_CT_6_12, "Solid, single, 6-8 mm", f"CT at 6-12 months, {_second_ct(high_risk)}.")
    if high_risk is None:
        advice = "No routine follow-up if low risk; optional CT at 12 months if high risk."
        return replace(_verdict(_OPTIONAL, "Solid, under 6 mm", advice), missing=("high_risk",))
    return _verdict(_OPTIONAL if high_risk else _NONE, f"Solid, under 6 mm, {'high' if high_risk else 'low'} risk")


def _multiple_solid(size_mm: float, high_risk: bool | None) -> Verdict:
    if size_mm < 6:
        return _single_solid(size_mm, high_risk)
    return _verdict(_CT_3_6, "Solid, multiple, 6 mm or more", f"CT at 3-6 months, {_second_ct(high_risk)}.")


def _second_ct(high_risk: bool | None) -> str:
    if high_risk is None:
        return "then at 18-24 months (optional if low risk)"
    return "then at 18-24 months" if high_risk else "then optionally at 18-24 months"


def _single_subsolid(lesion: Lesion, size_mm: float) -> Verdict:
    size = lesion.size
    if size_mm < 6:
        return _verdict(_NONE, f"{str(size.nodule_type).capitalize()}, single, under 6 mm")
    if size.nodule_type == "ground glass":
        advice = "CT at 6-12 months, then every 2 years until year 5."
        return _verdict(_CT_6_12, "Ground glass, single, 6 mm or more", advice)
    rule = "Part-solid, single, 6 mm or more"
    if size.solid_long_mm is None:
        advice = "CT at 3-6 months, then yearly until year 5 while the solid part is under 6 mm; else work-up."
        return replace(_verdict(_CT_3_6, rule, advice), missing=("solid_rulers",))
    if rounded(size.solid_long_mm) < 6:
        advice = "CT at 3-6 months, then yearly until year 5 while the solid part is under 6 mm."
        return _verdict(_CT_3_6, f"{rule}, solid part under 6 mm", advice)
    rule += ", solid part 6 mm or more"
    if lesion.prior is not None and (lesion.interval_days or 0) >= _PERSISTENT_DAYS:
        return _verdict(_WORK_UP, f"{rule}, persistent")
    verdict = _verdict(_CT_3_6, rule, "CT at 3-6 months, then work-up if it persists.")
    return replace(verdict, missing=absent(dates=lesion.interval_days)) if lesion.prior else verdict


def _multiple_subsolid(size_mm: float) -> Verdict:
    if size_mm < 6:
        advice = "CT at 3-6 months; if stable, consider CT at 2 and 4 years."
        return _verdict(_CT_3_6, "Subsolid, multiple, under 6 mm", advice)
    return _verdict(
        _CT_3_6, "Subsolid, multiple, 6 mm or more", "CT at 3-6 months, then by the most suspicious nodule."
    )


def _urgency(verdict: Verdict) -> int:
    return list(ADVICE).index(verdict.category) if verdict.category else -1


def _verdict(category: str, rule: str, advice: str = "") -> Verdict:
    return Verdict(NAME, category, rule, advice or ADVICE[category])
