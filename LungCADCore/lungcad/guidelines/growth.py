"""Change between two scans, each with its interval, and whether it is growth.

An interval holds the true change 19 times in 20. Growth is change beyond the measurement's own error.
"""

import math
from dataclasses import dataclass
from typing import Literal

from lungcad.followup.result import Limits
from lungcad.guidelines.inputs import Size, rounded
from lungcad.nodule.result import Plane

VOLUME_ERROR = 0.25
"""The least that is claimed: same-day rescans differ by 25-27% (Marchiano et al. 2009)."""
HAND_ERROR_MM = 1.5
"""Of diameters not measured as a pair. It is what Lung-RADS allows; one reader repeats to 1.3 mm (Kim et al. 2016)."""
_OUTLINE_ERROR_MM = 0.5
"""Under a pixel of the diameter. Below 6.5 mm that alone is more than `VOLUME_ERROR`."""
_SOLID_OVER_GROUND_GLASS = 0.5
"""In mg per mm3: about 500 HU."""

Band = Literal["suspicious", "indeterminate", "slow"]
Trend = Literal["grown", "stable", "smaller", "unsure"]


@dataclass(frozen=True)
class Call:
    """Whether a threshold of growth is passed. `doubt` says why the opposite may be true."""

    passed: bool
    doubt: str | None = None


@dataclass(frozen=True)
class Growth:
    """Now against an earlier scan. A value is None where either scan lacks what it needs."""

    now: Size
    prior: Size
    interval_days: int | None
    limits: Limits
    paired: bool = False
    """Both were measured alike by the software, and `limits` are its own. Otherwise they are published ones."""
    plane: Plane | None = None
    """That of both sets of diameters, if they share one."""

    @property
    def diameter_change_mm(self) -> float:
        return change_mm(self.now.mean_mm, self.prior.mean_mm) or 0.0

    @property
    def solid_change_mm(self) -> float | None:
        """For a nodule that is or was subsolid."""
        return change_mm(self.now.solid_part_mm, self.prior.solid_part_mm) if self.subsolid else None

    @property
    def volume_change(self) -> float | None:
        """0.25 is a rise of 25%."""
        return _relative_change(self.now.volume_mm3, self.prior.volume_mm3)

    @property
    def volume_range(self) -> tuple[float, float] | None:
        return _relative_range(self.volume_change, self.limits.volume)

    @property
    def mass_change(self) -> float | None:
        """For a nodule that is or was subsolid."""
        return _relative_change(self.now.mass_mg, self.prior.mass_mg) if self.subsolid else None

    @property
    def mass_range(self) -> tuple[float, float] | None:
        return _relative_range(self.mass_change, self.limits.mass)

    @property
    def doubling_days(self) -> float | None:
        """Only for a rise in volume beyond the error."""
        return self._doubling_days(self.volume_change) if _direction(self.volume_range) > 0 else None

    @property
    def doubling_range_days(self) -> tuple[float, float] | None:
        slowest, fastest = map(self._doubling_days, self.volume_range or (None, None))
        return (fastest, slowest) if fastest and slowest else None

    @property
    def band(self) -> Band | None:
        """For a solid nodule whose whole interval lies under 400 days, from 400 to 600, or over 600."""
        days = self.doubling_range_days
        if days is None or self.now.nodule_type != "solid" or _band(days[0]) != _band(days[1]):
            return None
        return _band(days[0])

    @property
    def trend(self) -> Trend:
        """ "stable" if nothing has changed beyond its error, and "unsure" if one measure alone has, and barely."""
        diameter, volume, solid, mass = self._directions
        if self.whole_passes(HAND_ERROR_MM).passed or self.solid_passes(HAND_ERROR_MM).passed:
            return "grown"
        # Volume is the finer measure: at twice its error it needs the diameter only to lean its way.
        least, most = self.volume_range or (0, 0)
        rise_mm, error = self.diameter_change_mm, self.limits.volume
        if self.prior.covered and (diameter == volume == 1 or (least > error and rise_mm > 0)):
            return "grown"
        if (
            self.now.covered
            and solid <= 0
            and (diameter == volume == -1 or (1 + most < 1 / (1 + error) and rise_mm < 0))
        ):
            return "smaller"
        covered = self.now.covered and self.prior.covered
        # Limits that are wide enough to hide growth do not show that there is none.
        is_small = abs(rise_mm) <= HAND_ERROR_MM
        return "stable" if covered and is_small and not (diameter or volume or solid or mass) else "unsure"

    @property
    def rising(self) -> bool:
        """Whether any one measure has risen beyond its error."""
        return 1 in self._directions

    def whole_passes(self, threshold_mm: float) -> Call:
        """Whether the mean diameter has risen by more than a threshold, with the volume as a second witness."""
        rise, error = self.diameter_change_mm, self.limits.diameter_mm
        if rise > threshold_mm and not self.prior.covered:
            return Call(False, "The prior's slices do not cover the nodule, so it may have been larger than measured")
        call = self._by_length("diameter", rise, error, threshold_mm)
        if self.volume_change is None or self.volume_range is None:
            return call
        disagree = f"Diameter ({rise:+z.1f} mm) and volume ({self.volume_change:+z.0%}) disagree"
        least_mm, most_mm = (self.prior.mean_mm * ((1 + change) ** (1 / 3) - 1) for change in self.volume_range)
        if rise > threshold_mm:
            # A large nodule can pass the threshold within the volume's error, so half the expected rise will do.
            expected = (self.now.mean_mm / max(self.prior.mean_mm, 0.1)) ** 3 - 1
            if least_mm > 0:
                return Call(True, None if least_mm > threshold_mm else call.doubt)
            return call if self.volume_change > expected / 2 else Call(False, disagree)
        if most_mm <= threshold_mm:
            return Call(False)
        return Call(False, call.doubt or disagree) if least_mm > 0 else call

    def solid_passes(self, threshold_mm: float) -> Call:
        """Whether whatever is solid has risen by more than a threshold. A solid part that is new needs none."""
        now_mm, prior_mm, rise = self.now.solid_part_mm, self.prior.solid_part_mm, self.solid_change_mm
        kinds = (self.prior.nodule_type, self.now.nodule_type)
        if kinds[1] == "solid" and (rise is None or kinds[0] == "solid"):
            return self.whole_passes(threshold_mm)
        gained = kinds[0] == "ground glass" and kinds[1] in ("part-solid", "solid")
        # The reader's word on a new solid part stands, unless the scans have shown it to be borderline.
        if gained and (rise is None or (not self.paired and self.limits.solid_mm <= HAND_ERROR_MM)):
            return Call(True)
        if rise is None or now_mm is None or prior_mm is None:
            return Call(False)
        # A solid nodule's diameter takes in any thin rim, so it may be more than the core that a later one shows.
        if kinds[0] == "solid" and rise <= threshold_mm and self.whole_passes(threshold_mm).passed:
            return Call(True, "It was solid before, and its growth may lie in new ground glass alone")
        if rise > threshold_mm and not self.prior.covered:
            return Call(False, "The prior's slices do not cover the nodule, so a solid part may have been missed")
        call = self._by_length("solid part", rise, self.limits.solid_mm, 0.0 if gained else threshold_mm)
        # A core that is small in its nodule hardly moves the mass. A large one must, or it was only the edge's blur.
        if call.passed and self.mass_change is not None and self.prior.mass_mg and now_mm >= self.now.mean_mm / 2:
            expected = _SOLID_OVER_GROUND_GLASS * math.pi / 6 * (now_mm**3 - prior_mm**3) / self.prior.mass_mg
            hinted = self.mass_change > expected / 2 and kinds != ("part-solid", "solid")
            if not hinted and max(_direction(self.mass_range), _direction(self.volume_range)) <= 0:
                return Call(False, f"Solid part ({rise:+z.1f} mm) and mass ({self.mass_change:+z.0%}) disagree")
        return call

    def _by_length(self, name: str, rise_mm: float, error_mm: float, threshold_mm: float) -> Call:
        low, high = _around(rise_mm, error_mm)
        spans = f"The change in {name} ({low:+z.1f} to {high:+z.1f} mm) spans the threshold of growth"
        if rise_mm > threshold_mm:
            return Call(low > 0, None if low > threshold_mm else spans)
        # The guidelines' thresholds already allow for the error of measuring by hand.
        return Call(False, spans if high > threshold_mm and (self.paired or low > 0) else None)

    @property
    def label(self) -> str:
        """Short enough for a table cell."""
        volume = "" if self.volume_change is None else f", {self.volume_change:+z.0%}"
        return f"{self.diameter_change_mm:+z.1f} mm{volume}"

    @property
    def trend_word(self) -> str:
        return {"grown": "larger", "unsure": "uncertain change"}.get(self.trend, self.trend)

    @property
    def diameter_text(self) -> str:
        return f"{self.diameter_change_mm:+z.1f} ± {self.limits.diameter_mm:.1f} mm"

    @property
    def volume_text(self) -> str | None:
        return _percent_text(self.volume_change, self.volume_range)

    @property
    def doubling_text(self) -> str | None:
        if self.doubling_days is None or self.doubling_range_days is None:
            return None
        fastest, slowest = self.doubling_range_days
        span = f"{fastest:.0f} to {slowest:.0f}" if slowest < 9999 else f"at least {fastest:.0f}"
        return f"{self.doubling_days:.0f} days ({span}{f'; {self.band}' if self.band else ''})"

    @property
    def text(self) -> str:
        """The trend, then each change with its interval."""
        sizes = f"{rounded(self.prior.mean_mm, 1):.1f} to {rounded(self.now.mean_mm, 1):.1f} mm"
        plane = f" {self.plane}" if self.plane else ""
        interval = "" if self.interval_days is None else f" in {self.interval_days} days"
        mass, solid = _percent_text(self.mass_change, self.mass_range), self.solid_change_mm
        parts = [
            f"{sizes}{plane}{interval} ({self.diameter_text})",
            self.volume_text and f"volume {self.volume_text}",
            self.doubling_text and f"doubling time {self.doubling_text}",
            mass and f"mass {mass}",
            f"solid part {solid:+z.1f} ± {self.limits.solid_mm:.1f} mm" if solid is not None and self._has_core else "",
        ]
        within = " within measurement error" if self.trend == "stable" else ""
        return f"{self.trend_word}{within}, {', '.join(filter(None, parts))}"

    @property
    def _directions(self) -> tuple[int, int, int, int]:
        """Those of diameter, volume, solid part and mass. The diameter stands in for a volume that is not known."""
        diameter = _direction(_around(self.diameter_change_mm, self.limits.diameter_mm))
        volume = diameter if self.volume_range is None else _direction(self.volume_range)
        solid = _direction(_around(self.solid_change_mm or 0.0, self.limits.solid_mm))
        return diameter, volume, solid, _direction(self.mass_range)

    @property
    def subsolid(self) -> bool:
        """Whether it is or was part-solid or ground glass."""
        return bool({self.now.nodule_type, self.prior.nodule_type} & {"part-solid", "ground glass"})

    @property
    def _has_core(self) -> bool:
        return bool(self.now.solid_part_mm or self.prior.solid_part_mm)

    def _doubling_days(self, change: float | None) -> float | None:
        """Days x ln 2 / ln(V2 / V1), for exponential growth."""
        if change is None or change <= 0 or not self.interval_days:
            return None
        return self.interval_days * math.log(2) / math.log1p(change)


def measure_growth(
    now: Size, prior: Size, interval_days: int | None, limits: Limits | None = None, plane: Plane | None = None
) -> Growth:
    """The change of a nodule. `limits` are those of a pair measured alike; without them, published ones are used."""
    paired = limits is not None
    if limits is None:
        error = (1 + _OUTLINE_ERROR_MM / max(min(now.mean_mm, prior.mean_mm), 1)) ** 3 - 1
        limits = Limits(HAND_ERROR_MM, HAND_ERROR_MM, error, error)
    lengths = rounded(limits.diameter_mm, 1), rounded(limits.solid_mm, 1)
    limits = Limits(*lengths, max(limits.volume, VOLUME_ERROR), max(limits.mass, VOLUME_ERROR))
    return Growth(now, prior, interval_days, limits, paired, plane)


def change_mm(now_mm: float | None, prior_mm: float | None) -> float | None:
    """The difference of two diameters as reported, each to one decimal."""
    if now_mm is None or prior_mm is None:
        return None
    return round(rounded(now_mm, 1) - rounded(prior_mm, 1), 1)


def _relative_change(now: float | None, prior: float | None) -> float | None:
    return round(now / prior - 1, 9) if now and prior else None


def _relative_range(change: float | None, error: float) -> tuple[float, float] | None:
    """The error is one of the ratio, so a halving is as sure as a doubling."""
    if change is None:
        return None
    return round((1 + change) / (1 + error) - 1, 9), round((1 + change) * (1 + error) - 1, 9)


def _around(change_mm: float, error_mm: float) -> tuple[float, float]:
    return round(change_mm - error_mm, 1), round(change_mm + error_mm, 1)


def _direction(interval: tuple[float, float] | None) -> int:
    """1 if the whole interval lies above zero, -1 if below, and otherwise 0."""
    return 0 if interval is None else int(interval[0] > 0) - int(interval[1] < 0)


def _band(doubling_days: float) -> Band:
    days = rounded(doubling_days)
    return "suspicious" if days < 400 else "indeterminate" if days <= 600 else "slow"


def _percent_text(change: float | None, interval: tuple[float, float] | None) -> str | None:
    if change is None or interval is None:
        return None
    return f"{change:+z.0%} ({interval[0]:+z.0%} to {interval[1]:+z.0%})"
