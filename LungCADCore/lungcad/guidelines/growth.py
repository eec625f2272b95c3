"""Change between two scans, and the volume doubling time."""

import math
from dataclasses import dataclass
from typing import Literal

from lungcad.guidelines.inputs import Size, rounded

VOLUME_ERROR = 0.25
"""A smaller relative change in volume is within measurement error."""

Band = Literal["suspicious", "indeterminate", "slow"]


@dataclass(frozen=True)
class Growth:
    """Now against the prior scan. A value is None where either scan lacks what it needs."""

    prior: Size
    interval_days: int | None
    diameter_change_mm: float
    volume_change: float | None
    """0.25 is a rise of 25%."""
    mass_change: float | None
    solid_change_mm: float | None
    """For a nodule that is or was subsolid."""
    doubling_days: float | None
    """Only for a rise in volume of at least 25%."""
    band: Band | None
    """For solid nodules: under 400 days, 400 to 600, or over 600."""

    @property
    def label(self) -> str:
        """Short enough for a table cell."""
        return f"{self.diameter_change_mm:+z.1f} mm" + (
            "" if self.volume_change is None else f", {self.volume_change:+z.0%}"
        )

    @property
    def text(self) -> str:
        interval = "" if self.interval_days is None else f" in {self.interval_days} days"
        parts = [f"{self.diameter_change_mm:+z.1f} mm from {rounded(self.prior.mean_mm, 1):.1f} mm{interval}"]
        if self.volume_change is not None:
            within = " (within measurement error)" if abs(self.volume_change) < VOLUME_ERROR else ""
            parts.append(f"volume {self.volume_change:+z.0%}{within}")
        if self.doubling_days is not None:
            parts.append(f"doubling time {self.doubling_days:.0f} days" + (f" ({self.band})" if self.band else ""))
        if self.mass_change is not None:
            parts.append(f"mass {self.mass_change:+z.0%}")
        if self.solid_change_mm is not None:
            parts.append(f"solid part {self.solid_change_mm:+z.1f} mm")
        return ", ".join(parts)


def change_mm(now_mm: float | None, prior_mm: float | None) -> float | None:
    """The difference of two diameters as reported, each to one decimal."""
    if now_mm is None or prior_mm is None:
        return None
    return round(rounded(now_mm, 1) - rounded(prior_mm, 1), 1)


def measure_growth(now: Size, prior: Size, interval_days: int | None) -> Growth:
    """The change of a nodule. Subsolid ones also get that of their mass and solid part, but no band."""
    volume_change = _relative_change(now.volume_mm3, prior.volume_mm3)
    doubling_days = None
    if volume_change is not None and volume_change >= VOLUME_ERROR and interval_days:
        doubling_days = interval_days * math.log(2) / math.log1p(volume_change)
    band: Band | None = None
    if doubling_days is not None and now.nodule_type == "solid":
        days = rounded(doubling_days)
        band = "suspicious" if days < 400 else "indeterminate" if days <= 600 else "slow"
    subsolid = bool({now.nodule_type, prior.nodule_type} & {"part-solid", "ground glass"})
    return Growth(
        prior,
        interval_days,
        change_mm(now.mean_mm, prior.mean_mm) or 0.0,
        volume_change,
        _relative_change(now.mass_mg, prior.mass_mg) if subsolid else None,
        change_mm(now.solid_part_mm, prior.solid_part_mm) if subsolid else None,
        doubling_days,
        band,
    )


def _relative_change(now: float | None, prior: float | None) -> float | None:
    return round(now / prior - 1, 9) if now and prior else None
