"""How well sizes and types repeat on simulated rescans of real nodules, and how well growth is told from error."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations

import numpy as np

from lungcad.case import Case, FindingAssessment, ScanFacts, assess
from lungcad.followup.pairing import measure_pair
from lungcad.followup.result import Comparison, Pair
from lungcad.learning.lidc.data import Rated
from lungcad.learning.lidc.findings import Clicker, seeded
from lungcad.learning.lidc.rescans import Protocol, grown
from lungcad.learning.lidc.visits import (
    SHARP_MM,
    SMOOTH_MM,
    THICKEST_MM,
    THINNEST_MM,
    Visit,
    any_slices,
    size_mm,
    surroundings,
    visit,
)
from lungcad.learning.markdown import table
from lungcad.nodule.result import Measurements
from lungcad.progress import Progress

_RESCANS = 6
"""Of each nodule. They give 15 pairs."""
_SMALL_MM = 15
"""Lung-RADS's threshold for 4B. Below it, growth is what decides on work-up."""
_GROWTH_MM = (1.0, 2.0, 3.0)
"""Below, just above and well above Lung-RADS's 1.5 mm."""
_SETTINGS = {
    "1.25 mm twice": (Protocol(THINNEST_MM), Protocol(THINNEST_MM)),
    "2.5 mm twice": (Protocol(THICKEST_MM), Protocol(THICKEST_MM)),
    "1.25 and 2.5 mm": (Protocol(THINNEST_MM), Protocol(THICKEST_MM)),
    "Sharp and smooth kernel": (Protocol(THINNEST_MM, SHARP_MM), Protocol(THINNEST_MM, SMOOTH_MM)),
}
_GROUPS: dict[str, Callable[[Rated], bool]] = {
    "Under 8 mm": lambda rated: size_mm(rated) < 8,
    "8 to 15 mm": lambda rated: 8 <= size_mm(rated) < _SMALL_MM,
    "15 mm and over": lambda rated: size_mm(rated) >= _SMALL_MM,
    "Subsolid": lambda rated: rated.nodule_type != "solid",
}


@dataclass(frozen=True, eq=False)
class Compared:
    """Two visits of a nodule, measured as a pair."""

    rated: Rated
    setting: str
    growth_mm: float
    """What was planted in the mean diameter."""
    now: Visit
    prior: Visit
    pair: Pair


def repeatability_tables(clicker: Clicker, volumes: Sequence[Rated], progress: Progress) -> dict[str, str]:
    """The page's tables on rescans: each scan measured alone, two measured as a pair, and calls of growth."""
    alone: dict[Rated, list[Measurements]] = {}
    compared: list[Compared] = []
    for done, rated in enumerate(volumes, start=1):
        rng = seeded(rated, 2)
        visits = (visit(clicker, rated, protocol, rng) for protocol in any_slices(_RESCANS, rng))
        alone[rated] = [seen.nodule.measurements for seen in visits if seen]
        compared += comparisons(clicker, rated, rng)
        progress(done, len(volumes))
    stable = [one for one in compared if not one.growth_mm]
    return {"rescans": _alone(alone), "pairs": _pairs(stable), "growth": _calls(compared)}


def comparisons(clicker: Clicker, rated: Rated, rng: np.random.Generator) -> Iterator[Compared]:
    """The nodule unchanged in each setting, and grown by each amount in a random one."""
    own, source = clicker.analyze(rated.scan, rated.case.click(), rated.fold), surroundings(rated)
    tasks = [(setting, 0.0) for setting in _SETTINGS]
    if own and size_mm(rated) < _SMALL_MM:
        tasks += [(str(rng.choice(list(_SETTINGS))), growth_mm) for growth_mm in _GROWTH_MM]
    for setting, growth_mm in tasks:
        later = source
        if own and growth_mm:
            factor = 1 + growth_mm / own.measurements.diameters.mean_mm
            later = grown(source, own.center, float(own.surface.radii_mm.max()), factor)
        protocols = _SETTINGS[setting][:: rng.choice([1, -1])]
        now, prior = visit(clicker, rated, protocols[0], rng, later), visit(clicker, rated, protocols[1], rng)
        if now and prior:
            pair = measure_pair(now.scan, now.nodule, prior.scan, prior.nodule, clicker.trained(rated.fold))
            yield Compared(rated, setting, growth_mm, now, prior, pair)


def _alone(measured: dict[Rated, list[Measurements]]) -> str:
    groups = {"Under 15 mm": lambda rated: size_mm(rated) < _SMALL_MM, **_GROUPS, "All": lambda rated: True}
    rows = []
    for name, belongs in groups.items():
        members = [scans for rated, scans in measured.items() if belongs(rated)]
        pairs = [pair for scans in members for pair in combinations(scans, 2)]
        apart_mm = np.array([abs(a.diameters.mean_mm - b.diameters.mean_mm) for a, b in pairs])
        shares = apart_mm > 1.5, apart_mm <= 0.6, [a.nodule_type != b.nodule_type for a, b in pairs]
        rows.append([name, len(members), len(pairs), *(f"{np.mean(share):.1%}" for share in shares)])
    return table(["Measured alone", "Nodules", "Pairs", "Over 1.5 mm apart", "Within 0.6 mm", "Type differs"], rows)


def _pairs(stable: Sequence[Compared]) -> str:
    groups = {name: [one for one in stable if belongs(one.rated)] for name, belongs in _GROUPS.items()}
    groups |= {name: [one for one in stable if one.setting == name] for name in _SETTINGS}
    rows = []
    for name, members in groups.items():
        paired = np.array([_differences(one.pair.now, one.pair.prior) for one in members])
        unpaired = np.array(
            [_differences(one.now.nodule.measurements, one.prior.nodule.measurements) for one in members]
        )
        claimed = np.array([(one.pair.limits.diameter_mm, one.pair.limits.volume) for one in members])
        cells = (np.nanpercentile(differences, 95, axis=0) for differences in (paired, unpaired))
        within = np.mean(~(paired > claimed), axis=0)
        rows.append(
            [
                name,
                len(members),
                *(f"{mm:.1f} mm, {share:.0%}" for mm, share in cells),
                "{:.0%}, {:.0%}".format(*within),
            ]
        )
    return table(
        ["95% limit of diameter, volume", "Pairs", "As a pair", "Each alone", "Within the stated limits"], rows
    )


def _differences(now: Measurements, prior: Measurements) -> tuple[float, float]:
    ratio = now.volume_mm3 / prior.volume_mm3 if now.volume_mm3 and prior.volume_mm3 else np.nan
    return abs(now.diameters.mean_mm - prior.diameters.mean_mm), max(ratio, 1 / ratio) - 1


def _calls(compared: Sequence[Compared]) -> str:
    outcomes = defaultdict(list)
    for one in compared:
        name = f"Grown by {one.growth_mm:g} mm" if one.growth_mm else "Unchanged"
        outcomes[name + (", 15 mm and over" if size_mm(one.rated) >= _SMALL_MM else "")].append(_outcome(one))
    rows = [
        [name, len(found), *(f"{share:.1%}" for share in np.mean(found, axis=0))] for name, found in outcomes.items()
    ]
    header = ["Nodule", "Pairs", '"Larger"', '"No certain change"', "Growing row of Lung-RADS", "Diameters alone"]
    return table([*header, "Outline asked"], sorted(rows, key=lambda row: (str(row[0]).startswith("Grown"), row[0])))


def _outcome(one: Compared) -> tuple[bool, ...]:
    finding = assessed(one)
    assert finding.growth
    plain_mm = one.now.nodule.measurements.diameters.mean_mm - one.prior.nodule.measurements.diameters.mean_mm
    trend, is_growing = finding.growth.trend, ", growing," in finding.verdict.rule
    asked = replace(finding.finding, confirmed_outline=False).outline_in_doubt
    return trend == "grown", trend == "unsure", is_growing, plain_mm > 1.5, asked


def assessed(one: Compared) -> FindingAssessment:
    """The pair as a screening case, six months apart, once the reader has confirmed any doubtful outline."""
    case = Case(ScanFacts(study_date=date(2025, 7, 1)), "screening", prior_scan=ScanFacts(study_date=date(2025, 1, 1)))
    match = Comparison("matched", one.prior.nodule.center, "", one.prior.nodule, pair=one.pair)
    finding = replace(case.new_finding(one.now.nodule.center), nodule=one.now.nodule, comparison=match)
    return assess(case.with_finding(replace(finding, confirmed_outline=True))).findings[0]
