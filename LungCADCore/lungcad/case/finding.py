"""One marked nodule: the click, what was computed from it, and all that the reader has said about it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from lungcad.case.facts import Side
from lungcad.followup.result import Comparison
from lungcad.guidelines.inputs import Lobe, LungRadsCategory, NoduleCalls, Size
from lungcad.nodule.request import Box, Corrections, Line
from lungcad.nodule.result import Diameters, Doubt, Measurements, Nodule, NoduleType
from lungcad.scan import Point

_SAME_CLICK_MM = 3.0
"""The least size of a nodule, so clicks that are nearer than this mean one."""


@dataclass(frozen=True)
class TypedPrior:
    """An earlier size that the reader types in, as from an old report.

    Parameters
    ----------
    size
        The nodule then. Its mean diameter in mm is enough.
    study_date
        The day of that scan, which gives the interval.
    """

    size: Size
    study_date: date | None = None


@dataclass(frozen=True)
class Finding:
    """Change one with `dataclasses.replace`. Recomputation keeps every field that the reader sets."""

    id: str
    """Unique in its case, and unchanged by renaming."""
    name: str
    seed: Point
    corrections: Corrections = field(default_factory=Corrections)
    box: Box | Line | None = None

    # Computed.
    nodule: Nodule | None = None
    failure: str | None = None
    """Why there is no `nodule`."""
    seen_side: Side | None = None
    image_number: int | None = None
    comparison: Comparison | None = None
    """With the most recent prior. `Case.comparisons` gives those with all priors."""

    # The reader's. None leaves the measured value in force.
    rulers: Diameters | None = None
    solid_rulers: Diameters | None = None
    type_override: NoduleType | None = None
    spiculated_override: bool | None = None
    category_override: str | None = None
    """One of `lungcad.case.categories(context)`."""
    lobe: Lobe | None = None
    calls: NoduleCalls = field(default_factory=NoduleCalls)
    confirmed_new: bool = False
    """The reader has looked, and it is not seen on the prior scan. It outranks `comparison`."""
    typed_prior: TypedPrior | None = None
    """It outranks `comparison` and `confirmed_new`."""
    prior_category: LungRadsCategory | None = None

    painted_type: NoduleType | None = None
    """The type that follows from a solid part that the reader painted or erased. `type_override` outranks it."""

    # Computed too.
    earlier_comparisons: dict[str, Comparison] = field(default_factory=dict, hash=False)
    """With `Case.earlier_scans`, by their ids."""
    seen_lobes: tuple[Lobe, ...] = ()
    """From the anatomy: the lobe, or near a boundary that was guessed both candidates, the likelier first."""
    imported: bool = False
    """The outline came from another tool, and has not been edited since."""
    confidence: float | None = None
    """The search's, from 0 to 1, if the search proposed it."""
    confirmed: bool = True
    """False for a proposal that no reader has accepted."""

    # The reader's too.
    confirmed_outline: bool = False
    """The reader has checked an outline that was in doubt. A change of the outline withdraws it."""

    @property
    def center(self) -> Point:
        return self.nodule.center if self.nodule else self.seed

    @property
    def diameters(self) -> Diameters | None:
        """The reader's rulers, or else the measured ones."""
        return self.rulers or (self.nodule.measurements.diameters if self.nodule else None)

    @property
    def solid_diameters(self) -> Diameters | None:
        """Those of the solid part, for a part-solid nodule only."""
        if self.nodule_type != "part-solid":
            return None
        return self.solid_rulers or (self.nodule.measurements.solid_diameters if self.nodule else None)

    @property
    def nodule_type(self) -> NoduleType | None:
        return (
            self.type_override or self.painted_type or (self.nodule.measurements.nodule_type if self.nodule else None)
        )

    @property
    def spiculated(self) -> bool | None:
        """The reader's call, or else the automatic one where it is sure."""
        if self.spiculated_override is not None or self.nodule is None:
            return self.spiculated_override
        return self.nodule.measurements.spiculated if self.nodule.measurements.spiculation_sure else None

    @property
    def cavity_mm(self) -> float | None:
        """The width of its largest cavity, if it has one."""
        return self.nodule.measurements.cavity_mm if self.nodule else None

    @property
    def outline_status(self) -> Literal["automatic", "edited", "imported"] | None:
        """Who drew the outline. One that the reader has corrected or painted on is "edited"."""
        if self.nodule is None:
            return None
        if self.nodule.outline_source == "user":
            return "imported" if self.imported and not self.painted_type else "edited"
        return "automatic" if self.corrections == Corrections() and not self.painted_type else "edited"

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Those of its nodule's, and of its matches on prior scans, that the reader has not settled."""
        return (*self._own_doubts, *self.prior_doubts)

    @property
    def _own_doubts(self) -> tuple[Doubt, ...]:
        return tuple(doubt for doubt in self.nodule.doubts if not self._settles(doubt)) if self.nodule else ()

    @property
    def prior_doubts(self) -> tuple[Doubt, ...]:
        """Those of `doubts` that are about a prior. A typed size or the call "new" replaces the latest prior."""
        latest = None if self.typed_prior or self.confirmed_new else self.comparison
        matches = (found for found in (latest, *self.earlier_comparisons.values()) if found)
        texts = dict.fromkeys(doubt.text for found in matches for doubt in self.doubts_of(found))
        return tuple(Doubt("border", f"On the prior scan: {text}") for text in texts)

    def doubts_of(self, match: Comparison) -> tuple[Doubt, ...]:
        """The unsettled doubts of a match's size. They hide or feign a change."""
        if self.confirmed_outline or match.outcome != "matched" or match.nodule is None:
            return ()
        return tuple(doubt for doubt in match.nodule.doubts if doubt.is_of_size)

    def meeting(self, match: Comparison | None, before: Comparison | None) -> "Finding":
        """The finding about to get this match in place of another. Its confirmation does not cover new doubts."""
        if match is None or (before and before.outcome == "matched" and before.nodule is match.nodule):
            return self
        unconfirmed = replace(self, confirmed_outline=False)
        return unconfirmed if unconfirmed.doubts_of(match) else self

    def _settles(self, doubt: Doubt) -> bool:
        if doubt.is_of_type:
            return bool(self.type_override or self.painted_type or self.solid_rulers)
        is_accepted = self.confirmed and self.confidence is not None
        return self.confirmed_outline or (doubt.kind == "vessel" and is_accepted)

    @property
    def outline_in_doubt(self) -> bool:
        """Whether the reader has to check an outline, today's or a prior's."""
        return any(not doubt.is_of_type for doubt in self.doubts)

    @property
    def _volume_in_doubt(self) -> bool:
        return any(not doubt.is_of_type for doubt in self._own_doubts)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Its nodule's, less the doubts that the reader has settled."""
        if self.nodule is None:
            return ()
        settled = {doubt.text for doubt in self.nodule.doubts if self._settles(doubt)}
        return tuple(text for text in self.nodule.warnings if text not in settled)

    @property
    def measurements(self) -> Measurements | None:
        """Its nodule's, as they may be reported: with no volume or mass while the outline is in doubt."""
        if self.nodule is None:
            return None
        unknown: dict[str, Any] = dict.fromkeys(("volume_mm3", "least_volume_mm3", "solid_volume_mm3", "mass_mg"))
        return replace(self.nodule.measurements, **unknown) if self._volume_in_doubt else self.nodule.measurements

    @property
    def lobes(self) -> tuple[Lobe, ...]:
        """The lobes that it may be in: the reader's, or else the anatomy's."""
        return (self.lobe,) if self.lobe else self.seen_lobes

    @property
    def lobe_is_automatic(self) -> bool:
        return self.lobe is None and bool(self.seen_lobes)

    @property
    def side(self) -> Side | None:
        """That of its lobe, or else the one seen in the scan."""
        if not self.lobes:
            return self.seen_side
        return "right" if self.lobes[0].startswith("right") else "left"

    @property
    def location(self) -> str:
        """The lobe or both candidates, or else the side, or else nothing."""
        if len(self.lobes) > 1:
            *others, last = (lobe.split()[1] for lobe in self.lobes)
            return f"{self.side} {', '.join(others)} or {last} lobe"
        return self.lobes[0] if self.lobes else f"{self.side} lung" if self.side else ""

    @property
    def size(self) -> Size | None:
        """The size and type that the rules use, after overrides."""
        if self.diameters is None:
            return None
        measured = self.nodule.measurements if self.nodule else None
        return self.reportable(size_of(measured, self.diameters, self.solid_diameters, self.nodule_type))

    def reportable(self, size: Size) -> Size:
        """A size of this nodule, without its volume and mass while the outline is in doubt."""
        return replace(size, volume_mm3=None, mass_mg=None) if self._volume_in_doubt else size

    @property
    def prior_size(self) -> Size | None:
        """The size typed in, or else that of a match on the most recent prior."""
        if self.typed_prior is not None:
            return self.typed_prior.size
        match = self.comparison
        if self.confirmed_new or match is None or match.outcome != "matched" or match.nodule is None:
            return None
        return size_of(match.pair.prior if match.pair else match.nodule.measurements)

    @property
    def is_new(self) -> bool:
        return self.confirmed_new and self.typed_prior is None

    def with_comparisons(self, change: Callable[[Comparison], Comparison | None]) -> "Finding":
        """The finding with its comparison with each prior changed, or dropped where `change` returns None."""
        earlier = {key: new for key, old in self.earlier_comparisons.items() if (new := change(old))}
        return replace(self, comparison=self.comparison and change(self.comparison), earlier_comparisons=earlier)


def size_of(
    measured: Measurements | None,
    diameters: Diameters | None = None,
    solid: Diameters | None = None,
    nodule_type: NoduleType | None = None,
) -> Size:
    """Measurements as the rules take them. The other arguments, where given, take the place of measured values."""
    if measured is not None:
        diameters, nodule_type = diameters or measured.diameters, nodule_type or measured.nodule_type
        solid = solid or measured.solid_diameters
    if diameters is None:
        raise ValueError("A size needs measurements or diameters.")
    size = Size(diameters.mean_mm, nodule_type, _longest_mm(diameters))
    if solid is not None and nodule_type == "part-solid":
        size = replace(size, solid_mean_mm=solid.mean_mm, solid_long_mm=_longest_mm(solid))
    if measured is None:
        return size
    return replace(size, volume_mm3=measured.volume_mm3, mass_mg=measured.mass_mg, covered=measured.covered)


def coincide(one: Finding, other: Finding) -> bool:
    """Whether two findings are one nodule marked twice."""
    if one.size is None or other.size is None:
        return one.size is other.size and math.dist(one.seed, other.seed) <= _SAME_CLICK_MM
    return math.dist(one.center, other.center) < min(one.size.mean_mm, other.size.mean_mm) / 3


def _longest_mm(diameters: Diameters) -> float:
    # The reader may drag the short ruler past the long one.
    return max(diameters.long.length_mm, diameters.short.length_mm)
