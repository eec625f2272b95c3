"""Lung-RADS v2022, for screening. Sizes are mean diameters to one decimal."""

from collections.abc import Iterable
from dataclasses import replace

from lungcad.guidelines.growth import change_mm
from lungcad.guidelines.inputs import CaseCalls, Lesion, Size, rounded
from lungcad.guidelines.verdict import Verdict, absent

NAME = "Lung-RADS v2022"
ADVICE = {
    "1": "Screening CT in 12 months.",
    "2": "Screening CT in 12 months.",
    "3": "Low-dose CT in 6 months.",
    "0": "Low-dose CT in 1-3 months.",
    "4A": "Low-dose CT in 3 months.",
    "4B": "Diagnostic work-up.",
    "4X": "Diagnostic work-up.",
}
"""From the lowest category to the highest. A 0 outranks a 3, but never hides a 4."""

_GROWTH_MM = 1.5
_YEAR_DAYS = 366
_STEPS_DOWN = {"3": ("2", 6, 180), "4A": ("3", 3, 89)}
"""Category: the next one down, after so many months, which are at least so many days."""


def categorise(lesion: Lesion) -> Verdict:
    """The category of one nodule."""
    calls, size = lesion.calls, lesion.size
    if calls.benign_pattern:
        return _verdict("1", "Benign calcification or fat (reader's call)")
    if calls.infection:
        return _verdict("0", "Likely infection or inflammation (reader's call)")
    verdict = _airway(lesion) if calls.airway else _by_size_and_change(lesion)
    if calls.juxtapleural and not calls.airway:
        if size.nodule_type == "solid" and rounded(size.mean_mm, 1) < 10 and not _has_grown(lesion):
            verdict = _verdict("2", "Juxtapleural, smooth, solid and under 10 mm (reader's call)")
        else:
            verdict = verdict.noted("The juxtapleural rule is only for solid nodules under 10 mm that have not grown.")
    if calls.slow_growth:
        if size.nodule_type not in ("solid", "part-solid"):
            verdict = verdict.noted("Slow growth raises only solid and part-solid nodules to 4B.")
        elif verdict.category != "4X":
            verdict = _verdict("4B", "Slow growth over several screens (reader's call)")
    if calls.suspicious:
        if verdict.category in ("3", "4A", "4B"):
            rule = f"Category {verdict.category} with suspicious features (reader's call). {verdict.rule}"
            verdict = replace(verdict, category="4X", rule=rule, advice=ADVICE["4X"])
        elif verdict.category != "4X":
            verdict = verdict.noted("Suspicious features raise only categories 3 and 4 to 4X.")
    return verdict


def categorise_case(verdicts: Iterable[tuple[str, Verdict]], calls: CaseCalls) -> Verdict:
    """The highest category among the named nodules, with the reader's calls on the scan."""
    candidates = [replace(v, rule=f"Highest category, {name}: {v.rule}") for name, v in verdicts if v.category]
    if calls.incomplete:
        candidates.append(_verdict("0", "Incomplete examination (reader's call)"))
    if calls.no_nodules and not candidates:
        candidates.append(_verdict("1", "No nodules (reader's call)"))
    if not candidates:
        return Verdict(NAME, None, "No nodule has a category yet")
    highest = replace(max(candidates, key=lambda v: _rank(v.category)), notes=())
    if highest.category != "0" and any(v.category == "0" for v in candidates):
        highest = highest.noted("The scan also has a category 0 finding, for which CT is advised in 1-3 months.")
    if calls.significant_finding:
        advice = f"{highest.advice} Manage the other significant finding as it requires."
        highest = replace(highest, category=f"{highest.category}S", advice=advice)
    return highest


def _airway(lesion: Lesion) -> Verdict:
    if lesion.prior is not None:
        return _verdict("4B", "Airway nodule, segmental or more proximal, that persists (reader's call)")
    return _verdict("4A", "Airway nodule, segmental or more proximal (reader's call)")


def _by_size_and_change(lesion: Lesion) -> Verdict:
    size = lesion.size
    if size.nodule_type is None:
        return Verdict(NAME, None, "The nodule's type is needed", missing=("nodule_type",))
    if lesion.new:
        return _from_table(size, "new")
    if lesion.prior is None:
        return _from_table(size, "baseline")
    if not _has_grown(lesion):
        return _without_growth(lesion, lesion.prior)
    if lesion.interval_days is None:
        verdict = _from_table(size, "growing")
        verdict = replace(verdict, missing=(*verdict.missing, "dates"))
    elif _gained_solid_part(lesion) or _rise_mm(lesion) > _GROWTH_MM * max(1, lesion.interval_days / _YEAR_DAYS):
        verdict = _from_table(size, "growing")
    elif size.nodule_type == "ground glass":
        return _without_growth(lesion, lesion.prior, "slowly growing")
    else:
        verdict = _from_table(size, "slowly growing").noted(
            "It has grown by no more than 1.5 mm a year. Growth over several screens may be 4B: the reader's call.",
        )
    if verdict.category and lesion.prior_category in ("3", "4A", "4B", "4X"):
        held = _verdict(lesion.prior_category, f"Category {lesion.prior_category} before, and has grown since")
        return max(verdict, replace(held, notes=verdict.notes), key=lambda v: _rank(v.category))
    return verdict


def _without_growth(lesion: Lesion, prior: Size, state: str = "stable") -> Verdict:
    size, days, before = lesion.size, lesion.interval_days, lesion.prior_category
    by_size = _from_table(size, "by size")
    if by_size.category is None:
        return by_size
    prior_by_size = _from_table(replace(prior, nodule_type=prior.nodule_type or size.nodule_type), "by size")
    stepped = _stepped_down(before, days) if before in ("2", "3", "4A", "4B", "4X") else None
    if prior_by_size.category is None:
        # The prior's solid part is unknown, so it may have grown: nothing steps down.
        held = _verdict(before, f"Category {before} before") if stepped else by_size
        return replace(max(by_size, held, key=lambda v: _rank(v.category)), missing=("prior_solid_part",))
    if _rank(by_size.category) > _rank(prior_by_size.category):
        crossed = replace(by_size, rule=f"{by_size.rule}; it has crossed a size threshold")
        return max(crossed, stepped or crossed, key=lambda v: _rank(v.category))
    if stepped is not None:
        return stepped
    if size.nodule_type == "ground glass":
        if by_size.category == "2":
            return by_size
        if days is not None and days >= _STEPS_DOWN["3"][2]:
            return _verdict("2", f"Non-solid, {state}, 30 mm or more")
    missing = absent(prior_category=before, dates=days)
    return replace(by_size, rule=f"{by_size.rule}; no growth", missing=missing)


def _stepped_down(before: str, days: int | None) -> Verdict:
    if before == "2":
        return _verdict("2", "Category 2 before, and no growth since")
    if before not in _STEPS_DOWN:
        return _verdict(before, f"Category {before} before; it does not step down on stability alone")
    lower, months, least_days = _STEPS_DOWN[before]
    if days is not None and days >= least_days:
        return _verdict(lower, f"Category {before} before, and stable or smaller at {months} months or later")
    rule = f"Category {before} before; it steps down only when stable at {months} months"
    return replace(_verdict(before, rule), missing=absent(dates=days))


def _from_table(size: Size, state: str) -> Verdict:
    mean_mm = rounded(size.mean_mm, 1)
    if size.nodule_type == "solid":
        rows = {"new": {"2": 0, "3": 4, "4A": 6, "4B": 8}, "growing": {"4A": 0, "4B": 8}}
        return _band(f"Solid, {state},", mean_mm, rows.get(state, {"2": 0, "3": 6, "4A": 8, "4B": 15}))
    if size.nodule_type == "ground glass":
        verdict = _band(f"Non-solid, {state},", mean_mm, {"2": 0, "3": 30})
        if state == "growing" and verdict.category == "3":
            return verdict.noted("The table has no cell for faster growth at this size, so it is classed by size.")
        return verdict
    if mean_mm < 6 and state != "growing":
        return _verdict("3" if state == "new" else "2", f"Part-solid, {state}, under 6 mm in total")
    if size.solid_mean_mm is None:
        return Verdict(NAME, None, "The size of the solid part is needed", missing=("solid_rulers",))
    lower_mm = {"4A": 0, "4B": 4} if state in ("new", "growing") else {"3": 0, "4A": 6, "4B": 8}
    return _band(f"Part-solid, {state}, solid part", rounded(size.solid_mean_mm, 1), lower_mm)


def _band(subject: str, size_mm: float, lower_mm: dict[str, int]) -> Verdict:
    category, low = [(category, low) for category, low in lower_mm.items() if size_mm >= low][-1]
    high = min((limit for limit in lower_mm.values() if limit > low), default=None)
    span = f"{low} mm or more" if high is None else f"{low} to under {high} mm" if low else f"under {high} mm"
    return _verdict(category, f"{subject} {span}")


def _rise_mm(lesion: Lesion) -> float:
    now, prior = lesion.size, lesion.prior
    if prior is None:
        return 0.0
    return max(change_mm(now.mean_mm, prior.mean_mm) or 0.0, change_mm(now.solid_part_mm, prior.solid_part_mm) or 0.0)


def _gained_solid_part(lesion: Lesion) -> bool:
    was_ground_glass = lesion.prior is not None and lesion.prior.nodule_type == "ground glass"
    return was_ground_glass and lesion.size.nodule_type != "ground glass"


def _has_grown(lesion: Lesion) -> bool:
    return _rise_mm(lesion) > _GROWTH_MM or _gained_solid_part(lesion)


def _rank(category: str | None) -> int:
    return list(ADVICE).index(category) if category else -1


def _verdict(category: str | None, rule: str) -> Verdict:
    return Verdict(NAME, category, rule, ADVICE[category] if category else "")
