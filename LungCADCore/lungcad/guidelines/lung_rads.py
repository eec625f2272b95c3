"""Lung-RADS v2022, for screening. Sizes are mean diameters to one decimal."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from lungcad.guidelines.growth import Call, Growth
from lungcad.guidelines.inputs import CaseCalls, Size, rounded
from lungcad.guidelines.lesion import Lesion, reaches, span_text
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
_INCOMPLETE = "More images, or the prior scan for comparison, are needed."

_GROWTH_MM = 1.5
"""Lung-RADS's growth: more than this in mean diameter, within 12 months."""
_LATE_YEAR_DAYS = 396
"""A yearly screen that is a month late still counts as within 12 months."""
_PET_MM = 8
"""Lung-RADS mentions PET/CT for a solid nodule or solid part of this size or more."""
_JUXTAPLEURAL_MM = 10
"""Lung-RADS's limit for a benign juxtapleural nodule."""
_STEPS_DOWN = {"3": ("2", 6), "4A": ("3", 3)}
"""Category: the next one down, and after how many months."""


def categorise(lesion: Lesion) -> Verdict:
    """The category of one nodule. It is provisional where a doubt about growth would change it."""
    growing = _growing(lesion)
    verdict = _with_calls(lesion, growing.passed)
    other = _with_calls(lesion, not growing.passed).category if growing.doubt else None
    if verdict.category and other and other != verdict.category:
        verdict = verdict.doubted(
            f"{growing.doubt}: {'without' if growing.passed else 'with'} growth it is {other}.", other
        )
    return replace(verdict, advice=advice(verdict.category, lesion)) if verdict.category else verdict


def advice(category: str, lesion: Lesion | None) -> str:
    """What to do about a nodule of this category."""
    text = ADVICE[category]
    if lesion is None or category not in ("4A", "4B", "4X"):
        return text
    if lesion.calls.airway and category != "4A":
        return "Diagnostic work-up, usually with bronchoscopy."
    return f"{text} PET/CT may be considered." if rounded(lesion.size.solid_part_mm or 0, 1) >= _PET_MM else text


def categorise_case(verdicts: Iterable[tuple[str, Verdict]], calls: CaseCalls) -> Verdict:
    """The highest category among the named nodules, with the reader's calls on the scan. The first wins a tie."""
    candidates = [replace(v, rule=f"Highest category, {name}: {v.rule}") for name, v in verdicts if v.category]
    if calls.incomplete:
        candidates.insert(0, Verdict(NAME, "0", "Incomplete examination (reader's call)", _INCOMPLETE))
    if calls.no_nodules and not candidates:
        candidates.append(_verdict("1", "No nodules (reader's call)"))
    if not candidates:
        return Verdict(NAME, None, "No nodule has a category yet")
    highest = replace(max(candidates, key=_rank), notes=(), doubts=())
    for zero in {v.advice: v for v in candidates if v.category == "0" and v.advice != highest.advice}.values():
        cause = "The examination is incomplete." if zero.advice == _INCOMPLETE else "There is a category 0 finding too."
        highest = highest.noted(f"{cause} {zero.advice}")
    if calls.significant_finding:
        text = f"{highest.advice} Manage the other significant finding as it requires."
        highest = replace(highest, category=f"{highest.category}S", advice=text)
    return highest


def _with_calls(lesion: Lesion, growing: bool) -> Verdict:
    calls, size = lesion.calls, lesion.size
    if calls.benign_pattern:
        return _verdict("1", "Benign calcification or fat (reader's call)")
    if calls.infection:
        return _verdict("0", "Likely infection or inflammation (reader's call)")
    verdict = _airway(lesion, growing) if calls.airway else _by_size_and_change(lesion, growing)
    if calls.juxtapleural and not calls.airway:
        if _may_be_juxtapleural(size) and not growing and _slow_growth(lesion) is None:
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
            verdict = _verdict(
                "4X", f"Category {verdict.category} with suspicious features (reader's call). {verdict.rule}"
            )
        elif verdict.category != "4X":
            verdict = verdict.noted("Suspicious features raise only categories 3 and 4 to 4X.")
    return verdict


def _airway(lesion: Lesion, growing: bool) -> Verdict:
    subject = "Airway nodule, segmental or more proximal"
    if not lesion.growths:
        return _verdict("4A", f"{subject} (reader's call)")
    latest = lesion.growths[0]
    if latest.trend == "smaller":
        return _verdict("4A", f"{subject}, that has shrunk (reader's call)")
    if growing or reaches(latest.interval_days, 3):
        return _verdict("4B", f"{subject}, that is stable or growing (reader's call)")
    verdict = _verdict("4A", f"{subject} (reader's call); it becomes 4B if it persists at 3 months")
    return replace(verdict, missing=absent(dates=latest.interval_days))


def _by_size_and_change(lesion: Lesion, growing: bool) -> Verdict:
    size, before = lesion.size, lesion.prior_category
    if size.nodule_type is None:
        return Verdict(NAME, None, "The nodule's type is needed", missing=("nodule_type",))
    if lesion.new or not lesion.growths:
        return _from_table(size, "new" if lesion.new else "baseline")
    slow = _slow_growth(lesion)
    if growing:
        verdict = _from_table(size, "growing")
        verdict = replace(verdict, missing=verdict.missing + absent(dates=lesion.growths[0].interval_days))
    elif slow is None or size.nodule_type == "ground glass":
        return _without_growth(lesion, "stable" if slow is None else "slowly growing")
    else:
        verdict = _grown_otherwise(size, slow)
    if verdict.category and before in ("3", "4A", "4B", "4X") and _rank(_verdict(before, "")) > _rank(verdict):
        return replace(verdict, category=before, rule=f"Category {before} before, and has grown since")
    return verdict


def _grown_otherwise(size: Size, growth: Growth) -> Verdict:
    """A solid or part-solid nodule that has grown, but too slowly for the growing row, or in its ground glass only."""
    days, rise_mm = growth.interval_days, max(growth.diameter_change_mm, growth.solid_change_mm or 0)
    rise = f"by {rise_mm:.1f} mm" + (f" in {span_text(days)}" if days else "")
    verdict = _from_table(size, "by size")
    if growth.whole_passes(_threshold_mm(days)).passed:
        if growth.solid_change_mm is None:
            return verdict.noted(f"It has grown {rise}.", "prior_solid_part")
        return verdict.noted(f"Its ground glass has grown {rise}, but its solid part has not.")
    note = f"It has grown slowly, {rise}. Growth over several screens may be 4B: the reader's call."
    return verdict.noted(note) if verdict.category in (None, "4B") else verdict.doubted(note, "4B")


def _without_growth(lesion: Lesion, state: str) -> Verdict:
    size, growth, before = lesion.size, lesion.growths[0], lesion.prior_category
    days, by_size = growth.interval_days, _from_table(size, "by size")
    if by_size.category is None:
        return by_size
    prior = replace(growth.prior, nodule_type=growth.prior.nodule_type or size.nodule_type)
    stepped = _stepped_down(before, days) if before in ("2", "3", "4A", "4B", "4X") else None
    if _from_table(prior, "by size").category is None:
        # The prior's solid part is unknown, so it may have grown: nothing steps down.
        held = _verdict(before, f"Category {before} before") if stepped else by_size
        return replace(max(by_size, held, key=_rank), missing=("prior_solid_part",))
    verdict = stepped or _without_prior_category(lesion, by_size, state)
    crossed = _rank(_from_table(growth.now, "by size")) > _rank(_from_table(prior, "by size"))
    crossed |= lesion.calls.juxtapleural and _may_be_juxtapleural(prior) and not _may_be_juxtapleural(growth.now)
    if crossed and _rank(by_size) >= _rank(verdict):
        raised = replace(by_size, rule=f"{by_size.rule}; it has crossed a size threshold")
        if growth.paired and growth.trend != "grown" and raised.category != verdict.category:
            doubt = f"It has crossed the threshold with no certain growth: as a stable nodule it is {verdict.category}."
            return raised.doubted(doubt, verdict.category)
        return replace(raised, missing=verdict.missing if growth.paired and growth.trend != "grown" else ())
    if growth.trend == "grown" and state == "stable":
        larger = "It is measurably larger, though by less than Lung-RADS counts as growth"
        if stepped and stepped.category != before and size.nodule_type != "ground glass":
            held = _verdict(before, f"Category {before} before, and larger since")
            return held.doubted(f"{larger}: as a stable nodule it is {stepped.category}.", stepped.category)
        return verdict.noted(f"{larger}.")
    return verdict


def _without_prior_category(lesion: Lesion, by_size: Verdict, state: str) -> Verdict:
    """The scans alone settle the category where every earlier one short of 4B would have led to a 2 by now."""
    days = lesion.growths[0].interval_days
    steady = f"{by_size.rule}; no {'certain ' * lesion.growths[0].rising}growth"
    if lesion.size.nodule_type == "ground glass" and by_size.category == "2":
        return by_size
    if lesion.size.nodule_type == "ground glass" and reaches(days, 6):
        return _verdict("2", f"Non-solid, {state}, 30 mm or more")
    if by_size.category == "2" and reaches(days, 6):
        return replace(by_size, rule=steady)
    if len(lesion.growths) > 1 and by_size.category != "4B" and reaches(days, 6):
        earliest = lesion.growths[-1].interval_days or 0
        if reaches(earliest - (days or 0), 3) and all(g.trend in ("stable", "smaller") for g in lesion.growths):
            return _verdict("2", f"Stable on {len(lesion.growths) + 1} scans over {span_text(earliest)}")
    missing = absent(prior_category=lesion.prior_category, dates=days)
    note = "It is classed by size, since its prior category is not given."
    return replace(by_size, rule=steady, notes=(note,) * ("prior_category" in missing), missing=missing)


def _stepped_down(before: str, days: int | None) -> Verdict:
    if before == "2":
        return _verdict("2", "Category 2 before, and no growth since")
    if before not in _STEPS_DOWN:
        return _verdict(before, f"Category {before} before; it does not step down on stability alone")
    lower, months = _STEPS_DOWN[before]
    if reaches(days, months):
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


def _may_be_juxtapleural(size: Size) -> bool:
    return size.nodule_type == "solid" and rounded(size.mean_mm, 1) < _JUXTAPLEURAL_MM


def _growing(lesion: Lesion) -> Call:
    """Whether the table's growing row applies. Of a nodule that has a solid part, only that part counts."""
    whole = lesion.size.nodule_type == "ground glass"
    passes = Growth.whole_passes if whole else Growth.solid_passes
    calls = [passes(growth, _threshold_mm(growth.interval_days)) for growth in _since_last_growth(lesion)]
    return max(calls, key=lambda call: (call.passed, (call.doubt is None) == call.passed), default=Call(False))


def _slow_growth(lesion: Lesion) -> Growth | None:
    """The longest span over which it has grown at all: by over 1.5 mm, or beyond the error over several screens."""
    for index, growth in reversed(list(enumerate(_since_last_growth(lesion)))):
        if growth.whole_passes(_GROWTH_MM).passed or growth.solid_passes(_GROWTH_MM).passed:
            return growth
        if index and growth.trend == "grown" and (growth.interval_days or 0) > _LATE_YEAR_DAYS:
            return growth
    return None


def _since_last_growth(lesion: Lesion) -> list[Growth]:
    """The comparisons that bear on this visit. Growth between two priors was acted on then, if it has stopped."""
    counted = list(lesion.growths[:1])
    for later, earlier in pairwise(lesion.growths):
        step_mm = max(
            earlier.diameter_change_mm - later.diameter_change_mm,
            (earlier.solid_change_mm or 0) - (later.solid_change_mm or 0),
        )
        step_days = (earlier.interval_days or 0) - (later.interval_days or 0)
        if round(step_mm, 1) > _threshold_mm(step_days) and not lesion.growths[0].rising:
            break
        counted.append(earlier)
    return counted


def _threshold_mm(days: int | None) -> float:
    """Over a longer time, it is growth only if some 12 months of it must have held more than 1.5 mm."""
    return _GROWTH_MM if days is None or days <= _LATE_YEAR_DAYS else _GROWTH_MM * days / 365


def _rank(verdict: Verdict) -> int:
    return list(ADVICE).index(verdict.category) if verdict.category else -1


def _verdict(category: str | None, rule: str) -> Verdict:
    return Verdict(NAME, category, rule, ADVICE[category] if category else "")
