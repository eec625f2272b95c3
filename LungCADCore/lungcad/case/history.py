"""A finding through time: what each prior showed, and which of them the guidelines use."""

from dataclasses import astuple, dataclass, replace
from datetime import date
from itertools import takewhile

from lungcad.case.case import Case
from lungcad.case.facts import ScanFacts
from lungcad.case.finding import Finding, size_of
from lungcad.followup.result import LIKE_DENSITY_HU, Comparison, Limits
from lungcad.guidelines.growth import HAND_ERROR_MM, Growth, measure_growth
from lungcad.nodule.result import Measurements

OUTCOME_WORDS = {
    "matched": "matched",
    "uncertain": "uncertain",
    "outside coverage": "outside coverage",
    "absent": "not seen on the prior",
    "new": "new",
    "typed": "typed",
    "not compared": "not compared",
}
"""Each outcome as a reader sees it. That the software saw nothing does not make a nodule absent."""


@dataclass(frozen=True)
class Visit:
    """A finding on one prior scan, or as typed from an old report."""

    prior_id: str | None
    """None for a typed size."""
    study_date: date | None
    outcome: str
    """A key of `OUTCOME_WORDS`."""
    comparison: Comparison | None = None
    growth: Growth | None = None
    """From then to now."""

    @property
    def label(self) -> str:
        """For a table cell."""
        return self.growth.label if self.growth else OUTCOME_WORDS[self.outcome]

    @property
    def text(self) -> str:
        return self.growth.text if self.growth else OUTCOME_WORDS[self.outcome]


@dataclass(frozen=True)
class History:
    """What the prior scans show of one finding."""

    visits: tuple[Visit, ...] = ()
    """One for each prior, newest first. A typed size takes the place of the most recent."""

    @property
    def reference(self) -> Visit | None:
        """The visit that says whether it is new, stable or growing: the most recent that covers its place."""
        covering = (visit for visit in self.visits if visit.outcome != "outside coverage")
        return next(covering, self.visits[0] if self.visits else None)

    @property
    def outcome(self) -> str | None:
        return self.reference.outcome if self.reference else None

    @property
    def growth(self) -> Growth | None:
        return self.reference.growth if self.reference else None

    @property
    def growths(self) -> tuple[Growth, ...]:
        """The reference's, then those since each visit that is known to be earlier still."""
        if self.growth is None:
            return ()
        since_days = self.growth.interval_days
        growths = (visit.growth for visit in self.visits if visit.growth)
        return self.growth, *(one for one in growths if since_days and (one.interval_days or 0) > since_days)

    @property
    def stable_since(self) -> date | None:
        """The date of the earliest visit since which every comparison is within the measurement's error."""
        measured = (visit for visit in self.visits if visit.growth)
        stable = list(takewhile(lambda visit: visit.growth and visit.growth.trend == "stable", measured))
        return min((visit.study_date for visit in stable if visit.study_date), default=None)


def history(case: Case, finding: Finding) -> History:
    """What is known of a finding's past."""
    found = case.comparisons(finding)
    visits = [_visit(case, finding, prior, found[prior.id]) for prior in case.priors]
    if not visits and finding.comparison is not None:
        visits = [_visit(case, finding, None, finding.comparison)]
    if typed := finding.typed_prior:
        days = _days_since(case, typed.study_date)
        growth = measure_growth(finding.size, typed.size, days) if finding.size else None
        visits[:1] = [Visit(None, typed.study_date, "typed", growth=growth)]
    elif finding.confirmed_new:
        reference = History(tuple(visits)).reference or Visit(None, None, "new")
        new = replace(reference, outcome="new", growth=None)
        visits = [new if visit is reference else visit for visit in visits] or [new]
    return History(tuple(visits))


def _visit(case: Case, finding: Finding, prior: ScanFacts | None, found: Comparison | None) -> Visit:
    prior_id, day = (prior.id, prior.study_date) if prior else (None, None)
    if found is None:
        return Visit(prior_id, day, "not compared")
    types_show = case.scan.shows_type and (prior is None or prior.shows_type)
    growth = _growth(finding, found, _days_since(case, day), types_show) if found.outcome == "matched" else None
    return Visit(prior_id, day, found.outcome, found, growth)


def _growth(finding: Finding, match: Comparison, days: int | None, types_show: bool) -> Growth | None:
    """From the pair that was measured alike, except where the reader has put something in its place."""
    if match.nodule is None or finding.diameters is None or finding.doubts_of(match):
        return None
    pair = match.pair if finding.nodule else None
    measured = pair.now if pair else finding.nodule.measurements if finding.nodule else None
    before = pair.prior if pair else match.nodule.measurements
    said = finding.type_override or finding.painted_type
    # Where the nodule looks alike on both scans, the reader's correction of the one holds for the other.
    alike = measured is not None and _looks_alike(measured, before)
    now = size_of(measured, finding.rulers, finding.solid_rulers, said)
    prior = size_of(before, nodule_type=said if alike else None)
    if not types_show:  # both were measured at the thicker slices, which say nothing of a solid part's change
        now = size_of(measured, finding.rulers, finding.solid_diameters, finding.nodule_type)
        prior = replace(prior, nodule_type=None, solid_mean_mm=None, solid_long_mm=None)
    limits = pair.limits if pair and not (finding.rulers or finding.solid_rulers) else None
    plane = (finding.rulers or (measured.diameters if measured else finding.diameters)).plane
    growth = measure_growth(
        finding.reportable(now), prior, days, limits, plane if plane == before.diameters.plane else None
    )
    if pair and limits is None:
        # The reader's rulers leave the volumes as they were, and are no surer than the scans allow.
        widest = map(max, astuple(growth.limits), astuple(pair.limits))
        growth = replace(growth, limits=Limits(*widest))
    return growth


def _looks_alike(now: Measurements, before: Measurements) -> bool:
    """Whether the type is the same, and a subsolid nodule has become neither denser nor more solid."""
    if now.nodule_type != before.nodule_type:
        return False
    core_mm = measure_growth(size_of(now), size_of(before), None).solid_change_mm
    return core_mm is None or (core_mm <= HAND_ERROR_MM and now.mean_hu - before.mean_hu < LIKE_DENSITY_HU)


def _days_since(case: Case, day: date | None) -> int | None:
    """None unless both dates are known and this one is the earlier."""
    days = (case.scan.study_date - day).days if day and case.scan.study_date else 0
    return days if days > 0 else None
