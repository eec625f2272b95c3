"""One marked nodule: the click, what was computed from it, and all that the reader has said about it."""

import math
from dataclasses import dataclass, field, replace
from datetime import date

from lungcad.case.facts import Side
from lungcad.followup.result import Comparison
from lungcad.guidelines.inputs import Lobe, LungRadsCategory, NoduleCalls, Size
from lungcad.nodule.request import Box, Corrections
from lungcad.nodule.result import Diameters, Nodule, NoduleType
from lungcad.scan import Point

_SAME_CLICK_MM = 3.0


@dataclass(frozen=True)
class TypedPrior:
    """An earlier size that the reader types in, as from an old report."""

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
    box: Box | None = None

    # Computed.
    nodule: Nodule | None = None
    failure: str | None = None
    """Why there is no `nodule`."""
    seen_side: Side | None = None
    image_number: int | None = None
    comparison: Comparison | None = None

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
    """The reader has seen that it is absent from the prior scan. It outranks `comparison`."""
    typed_prior: TypedPrior | None = None
    """It outranks `comparison` and `confirmed_new`."""
    prior_category: LungRadsCategory | None = None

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
        return self.type_override or (self.nodule.measurements.nodule_type if self.nodule else None)

    @property
    def spiculated(self) -> bool | None:
        if self.spiculated_override is not None or self.nodule is None:
            return self.spiculated_override
        return self.nodule.measurements.spiculated

    @property
    def side(self) -> Side | None:
        """That of the reader's lobe, or else the one seen in the scan."""
        if self.lobe is None:
            return self.seen_side
        return "right" if self.lobe.startswith("right") else "left"

    @property
    def location(self) -> str:
        """The lobe, or else the side, or else nothing."""
        return self.lobe or (f"{self.side} lung" if self.side else "")

    @property
    def size(self) -> Size | None:
        """The size and type that the rules use, after overrides."""
        diameters, solid = self.diameters, self.solid_diameters
        if diameters is None:
            return None
        size = Size(diameters.mean_mm, self.nodule_type, _longest_mm(diameters))
        if solid is not None:
            size = replace(size, solid_mean_mm=solid.mean_mm, solid_long_mm=_longest_mm(solid))
        if self.nodule is not None:
            size = replace(size, volume_mm3=self.nodule.volume_mm3, mass_mg=self.nodule.measurements.mass_mg)
        return size

    @property
    def prior_size(self) -> Size | None:
        """The size typed in, or else that of a match on the prior scan."""
        if self.typed_prior is not None:
            return self.typed_prior.size
        if self.confirmed_new or self.comparison is None or self.comparison.outcome != "matched":
            return None
        return Finding(self.id, self.name, self.comparison.point, nodule=self.comparison.nodule).size

    @property
    def is_new(self) -> bool:
        return self.confirmed_new and self.typed_prior is None


def coincide(one: Finding, other: Finding) -> bool:
    """Whether two findings are one nodule marked twice."""
    if one.size is None or other.size is None:
        return one.size is other.size and math.dist(one.seed, other.seed) <= _SAME_CLICK_MM
    return math.dist(one.center, other.center) < min(one.size.mean_mm, other.size.mean_mm) / 3


def _longest_mm(diameters: Diameters) -> float:
    # The reader may drag the short ruler past the long one.
    return max(diameters.long.length_mm, diameters.short.length_mm)
