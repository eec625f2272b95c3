"""Counts of a region's voxels that add up, so that a scan is counted slice by slice and memory stays flat."""

from dataclasses import dataclass

import numpy as np

_HU = np.arange(-1400, 1000)
"""The bins of the histogram, 1 HU wide. Values beyond them count in the first or last."""


@dataclass(frozen=True)
class Histogram:
    """The values of some voxels: their count at each whole HU, and their exact sum."""

    counts: np.ndarray
    sum_hu: float

    @classmethod
    def of(cls, hu: np.ndarray) -> "Histogram":
        # Rounding down keeps "below a whole number" exact for float scans.
        bins = np.clip(np.floor(hu) if hu.dtype.kind == "f" else hu.astype(np.intp), _HU[0], _HU[-1]) - _HU[0]
        return cls(np.bincount(bins.astype(np.intp, copy=False), minlength=len(_HU)), float(hu.sum(dtype=np.float64)))

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(self.counts + other.counts, self.sum_hu + other.sum_hu)

    @property
    def voxels(self) -> int:
        return int(self.counts.sum())

    @property
    def mean_hu(self) -> float:
        return self.sum_hu / self.voxels

    @property
    def perc15_hu(self) -> float:
        """The 15th percentile."""
        return float(_HU[np.searchsorted(np.cumsum(self.counts), 0.15 * self.voxels)])

    def percent_below(self, hu: float) -> float:
        return 100 * int(self.counts[round(hu) > _HU].sum()) / self.voxels


@dataclass(frozen=True)
class Tally:
    """The voxels of one region: the count of each label, and their own and normalised HU outside masses and in them."""

    labels: np.ndarray
    aerated: tuple[Histogram, ...]
    masses: tuple[Histogram, ...]

    @classmethod
    def of(cls, hu: np.ndarray, normalised: np.ndarray, in_mass: np.ndarray, labels: np.ndarray) -> "Tally":
        if not in_mass.any():
            return cls(np.bincount(labels, minlength=256), (Histogram.of(hu), Histogram.of(normalised)), _NO_MASSES)
        aerated, masses = ((Histogram.of(hu[part]), Histogram.of(normalised[part])) for part in (~in_mass, in_mass))
        return cls(np.bincount(labels, minlength=256), aerated, masses)

    def __add__(self, other: "Tally") -> "Tally":
        aerated = tuple(map(Histogram.__add__, self.aerated, other.aerated))
        return Tally(self.labels + other.labels, aerated, tuple(map(Histogram.__add__, self.masses, other.masses)))

    @property
    def voxels(self) -> int:
        return int(self.labels.sum())

    @property
    def own(self) -> Histogram:
        """What densitometry measures: all but the masses, unless the region holds nothing else."""
        return self._measured[0]

    @property
    def normalised(self) -> Histogram:
        return self._measured[1]

    @property
    def _measured(self) -> tuple[Histogram, ...]:
        return self.aerated if self.aerated[0].voxels else self.masses


_NO_MASSES = (Histogram.of(np.zeros(0)),) * 2
NOTHING = Tally.of(np.zeros(0), np.zeros(0), np.zeros(0, bool), np.zeros(0, np.uint8))
