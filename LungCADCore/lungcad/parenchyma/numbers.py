"""Densitometry and class shares, counted slice by slice so that memory stays flat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.result import AirTrapping, Numbers, Profile, RegionNumbers
from lungcad.parenchyma.slices import Slicing
from lungcad.scan import Scan

EMPHYSEMA_HU, AIR_TRAPPING_HU = -950, -856
BOTH, SIDES, THIRDS = "both lungs", ("right", "left"), ("upper", "middle", "lower")
_HU = np.arange(-1400, 1000)


@dataclass
class Tally:
    """The voxels of one region: a histogram of whole HU, their exact sum, and the count of each label."""

    histogram: np.ndarray
    sum_hu: float
    labels: np.ndarray

    @classmethod
    def of(cls, hu: np.ndarray, labels: np.ndarray) -> "Tally":
        # Rounding down keeps "below a whole number" exact for float scans.
        bins = np.clip(np.floor(hu) if hu.dtype.kind == "f" else hu.astype(np.intp), _HU[0], _HU[-1]) - _HU[0]
        histogram = np.bincount(bins.astype(np.intp, copy=False), minlength=len(_HU))
        return cls(histogram, float(hu.sum(dtype=np.float64)), np.bincount(labels, minlength=256))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.histogram + other.histogram, self.sum_hu + other.sum_hu, self.labels + other.labels)

    @property
    def voxels(self) -> int:
        return int(self.histogram.sum())

    def percent_below(self, hu: float) -> float:
        return 100 * int(self.histogram[round(hu) > _HU].sum()) / self.voxels


_NOTHING = Tally.of(np.zeros(0), np.zeros(0, np.uint8))


class RegionCounter:
    """Turns a scan, its lungs and its labels into numbers."""

    def __init__(
        self,
        scan: Scan,
        lungs: np.ndarray,
        labels: np.ndarray | None = None,
        legend: Sequence[TissueClass] = (),
        offset_hu: float = 0.0,
    ) -> None:
        self._grid, self._legend, self._offset_hu = scan.grid, legend, offset_hu
        self._voxel_ml = scan.grid.voxel_mm3 / 1000 if Slicing(scan).has_volume else None
        self._hu, self._lungs = self._from_apex(scan.array), self._from_apex(lungs)
        self._labels = self._lungs if labels is None else self._from_apex(labels)

    def lungs(self) -> Numbers:
        """Both lungs, each lung, its thirds of equal height, and the profile."""
        sides = [self._by_slice(side) for side in (1, 2)]
        levels = sorted({*sides[0], *sides[1]})
        both = [sides[0].get(level, _NOTHING) + sides[1].get(level, _NOTHING) for level in levels]
        regions = {BOTH: sum(both, _NOTHING)}
        for name, tallies in zip(SIDES, sides, strict=True):
            regions[f"{name} lung"] = sum(tallies.values(), _NOTHING)
            apex, height = min(tallies, default=0), max(tallies, default=0) - min(tallies, default=0) + 1
            for level in tallies if height >= len(THIRDS) else ():
                key = f"{name} {THIRDS[int(3 * (level - apex + 0.5) / height)]} third"
                regions[key] = regions.get(key, _NOTHING) + tallies[level]
        step_mm = float(self._grid.axial().spacing_mm[0])
        profile = Profile(
            tuple((level - levels[0]) * step_mm for level in levels),
            {c.name: tuple(100 * int(t.labels[c.label]) / t.voxels for t in both) for c in self._legend},
            tuple(tally.percent_below(EMPHYSEMA_HU) for tally in both),
        )
        return Numbers(tuple(self._region(name, tally) for name, tally in regions.items() if tally.voxels), profile)

    def segments(self, segmentation: np.ndarray, names: Mapping[int, str]) -> tuple[RegionNumbers, ...]:
        """The lung within each non-zero label of an array on the scan's grid."""
        tallies: dict[int, Tally] = {}
        for level, image in enumerate(self._from_apex(segmentation)):
            inside = (self._lungs[level] > 0) & (image != 0)
            values, hu, labels = image[inside], self._hu[level][inside], self._labels[level][inside]
            for value in map(int, np.unique(values)):
                tallies[value] = tallies.get(value, _NOTHING) + Tally.of(hu[values == value], labels[values == value])
        return tuple(self._region(names.get(value, f"segment {value}"), tallies[value]) for value in sorted(tallies))

    def air_trapping(self, inspiration: Numbers) -> tuple[AirTrapping, ...]:
        """This scan as the expiration that follows that inspiration."""
        right, left = (sum(self._by_slice(side).values(), _NOTHING) for side in (1, 2))
        tallies = {BOTH: right + left, "right lung": right, "left lung": left}
        found = []
        for before in inspiration.lungs:
            if not (tally := tallies.get(before.name, _NOTHING)).voxels:
                continue
            after, change_ml, change_percent = self._region(before.name, tally), None, None
            if before.volume_ml and after.volume_ml:
                change_ml = before.volume_ml - after.volume_ml
                change_percent = 100 * change_ml / before.volume_ml
            trapped, ratio = tally.percent_below(AIR_TRAPPING_HU), after.mean_hu / before.mean_hu
            found.append(
                AirTrapping(before.name, trapped, after.mean_hu, ratio, after.volume_ml, change_ml, change_percent)
            )
        return tuple(found)

    def _from_apex(self, array: np.ndarray) -> np.ndarray:
        return self._grid.to_axial(array)[::-1]

    def _by_slice(self, side: int) -> dict[int, Tally]:
        masks = ((level, lung == side) for level, lung in enumerate(self._lungs))
        return {
            level: Tally.of(self._hu[level][mask], self._labels[level][mask]) for level, mask in masks if mask.any()
        }

    def _region(self, name: str, tally: Tally) -> RegionNumbers:
        voxels, voxel_ml = tally.voxels, self._voxel_ml
        counts = {entry.name: int(tally.labels[entry.label]) for entry in self._legend}
        return RegionNumbers(
            name=name,
            voxels=voxels,
            volume_ml=voxel_ml and voxels * voxel_ml,
            mean_hu=tally.sum_hu / voxels,
            laa950_percent=tally.percent_below(EMPHYSEMA_HU),
            perc15_hu=float(_HU[np.searchsorted(np.cumsum(tally.histogram), 0.15 * voxels)]),
            laa950_offset_corrected_percent=tally.percent_below(EMPHYSEMA_HU - self._offset_hu),
            class_percent={key: 100 * count / voxels for key, count in counts.items()},
            class_ml=None if voxel_ml is None else {key: count * voxel_ml for key, count in counts.items()},
        )
