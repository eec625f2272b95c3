"""Densitometry and class shares of the lungs, their thirds, their lobes and the user's segments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from lungcad.lungs.lobes import MEASURED_NAMES, RUL_AND_RML
from lungcad.lungs.side import shows_side
from lungcad.numeric.masks import bounding_box
from lungcad.parenchyma.density import EMPHYSEMA_HU, MILD_EMPHYSEMA_HU, NormalisedScan
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.masses import find_masses
from lungcad.parenchyma.result import AirTrapping, Heterogeneity, Numbers, Profile, RegionNumbers
from lungcad.parenchyma.slices import Slicing
from lungcad.parenchyma.tally import NOTHING, Tally
from lungcad.scan import Scan
from lungcad.threads import threaded

AIR_TRAPPING_HU = -856
"""The customary threshold for air trapping on expiration."""
BOTH, SIDES, THIRDS = "both lungs", ("right", "left"), ("upper", "middle", "lower")


class RegionCounter:
    """Turns a scan, its lungs and its labels into numbers. Without `density`, none is corrected or normalised."""

    def __init__(
        self,
        scan: Scan,
        lungs: np.ndarray,
        labels: np.ndarray | None = None,
        legend: Sequence[TissueClass] = (),
        density: NormalisedScan | None = None,
    ) -> None:
        slicing = Slicing(scan)
        self._grid, self._legend, self._lungs = scan.grid, legend, lungs
        self._voxel_ml = scan.grid.voxel_mm3 / 1000 if slicing.has_volume else None
        self._offset_hu = density.harmonisation.offset_hu if density else 0.0
        self._is_normalised = density is not None and density.quality.usable
        normalised = density.array if density and self._is_normalised else scan.array
        self._counted = (scan.array, normalised, find_masses(slicing, lungs), lungs if labels is None else labels)

    def lungs(self, lobes: np.ndarray | None = None) -> Numbers:
        """Both lungs, each lung, its thirds of equal height, the profile, and each of `Anatomy.measured_lobes`."""
        sides: list[dict[int, Tally]] = [defaultdict(lambda: NOTHING) for _ in SIDES]
        by_lobe: dict[int, Tally] = defaultdict(lambda: NOTHING)
        for level, side, lobe, tally in self._tallies(lobes):
            sides[side - 1][level] += tally
            by_lobe[lobe] += tally
        levels = sorted({*sides[0], *sides[1]})
        both = [sides[0].get(level, NOTHING) + sides[1].get(level, NOTHING) for level in levels]
        regions = {BOTH: sum(both, NOTHING)}
        for name, tallies in zip(SIDES, sides, strict=True) if shows_side(self._grid) else ():
            regions[f"{name} lung"] = sum(tallies.values(), NOTHING)
            apex, height = min(tallies, default=0), max(tallies, default=0) - min(tallies, default=0) + 1
            for level in tallies if height >= len(THIRDS) else ():
                key = f"{name} {THIRDS[int(3 * (level - apex + 0.5) / height)]} third"
                regions[key] = regions.get(key, NOTHING) + tallies[level]
        step_mm = float(self._grid.axial().spacing_mm[0])
        profile = Profile(
            tuple((level - levels[0]) * step_mm for level in levels),
            {c.name: tuple(100 * int(t.labels[c.label]) / t.voxels for t in both) for c in self._legend},
            tuple(tally.own.percent_below(EMPHYSEMA_HU) for tally in both),
        )
        named_lobes = {name: by_lobe[lobe] for lobe, name in MEASURED_NAMES.items() if lobe in by_lobe}
        return Numbers(
            tuple(self._region(name, tally) for name, tally in regions.items() if tally.voxels),
            profile,
            lobes=tuple(self._region(name, tally) for name, tally in named_lobes.items()),
            heterogeneity=tuple(_heterogeneity(regions | named_lobes)) if self._is_normalised else (),
        )

    def segments(self, segmentation: np.ndarray, names: Mapping[int, str]) -> tuple[RegionNumbers, ...]:
        """The lung within each non-zero label of an array on the scan's grid."""
        tallies: dict[int, Tally] = defaultdict(lambda: NOTHING)
        for _, _, value, tally in self._tallies(segmentation):
            tallies[value] += tally
        return tuple(self._region(names.get(v, f"segment {v}"), tallies[v]) for v in sorted(tallies) if v)

    def air_trapping(self, inspiration: Numbers) -> tuple[AirTrapping, ...]:
        """This scan as the expiration that follows that inspiration."""
        tallies: dict[str, Tally] = defaultdict(lambda: NOTHING)
        for _, side, _, tally in self._tallies(None):
            tallies[BOTH] += tally
            tallies[f"{SIDES[side - 1]} lung"] += tally
        found = []
        for before in inspiration.lungs:
            if not (tally := tallies[before.name]).voxels:
                continue
            after, change_ml, change_percent = self._region(before.name, tally), None, None
            after_ml = after.volume_ml and after.volume_ml * (1 - after.airless_percent / 100)
            if before.volume_ml and after_ml:
                # Only air leaves. Masses keep their volume, however much of a raised diaphragm passes for one.
                after_ml += before.volume_ml * before.airless_percent / 100
                change_ml = before.volume_ml - after_ml
                change_percent = 100 * change_ml / before.volume_ml
            trapped, ratio = tally.own.percent_below(AIR_TRAPPING_HU), after.mean_hu / before.mean_hu
            found.append(AirTrapping(before.name, trapped, after.mean_hu, ratio, after_ml, change_ml, change_percent))
        return tuple(found)

    def _tallies(self, parts: np.ndarray | None) -> Iterator[tuple[int, int, int, Tally]]:
        """The axial level from the apex, the side, the value of `parts`, and the tally of each such piece of lung."""
        arrays = (self._lungs, self._lungs if parts is None else parts, *self._counted)
        stacks = [self._grid.to_axial(array)[::-1] for array in arrays]

        def count(level: int) -> list[tuple[int, int, int, Tally]]:
            found: list[tuple[int, int, int, Tally]] = []
            if not stacks[0][level].any():
                return found
            box = bounding_box(stacks[0][level])
            lungs, *layers = (stack[level][box] for stack in stacks)
            for side in (1, 2):
                inside = lungs == side
                values, *counted = (layer[inside] for layer in layers)
                # Parts lie in long runs, so the first of each run shows them all.
                for value in np.unique(np.append(values[:1], values[1:][values[1:] != values[:-1]])).tolist():
                    chosen = values == value
                    tally = Tally.of(*(array[chosen] for array in counted))
                    found.append((level, side, 0 if parts is None else int(value), tally))
            return found

        return chain.from_iterable(threaded(count, range(len(stacks[0]))))

    def _region(self, name: str, tally: Tally) -> RegionNumbers:
        voxels, voxel_ml, own = tally.voxels, self._voxel_ml, tally.own
        normalised = tally.normalised if self._is_normalised else None
        counts = {entry.name: int(tally.labels[entry.label]) for entry in self._legend}
        return RegionNumbers(
            name=name,
            voxels=voxels,
            volume_ml=voxel_ml and voxels * voxel_ml,
            mean_hu=own.mean_hu,
            laa950_percent=own.percent_below(EMPHYSEMA_HU),
            perc15_hu=own.perc15_hu,
            laa950_offset_corrected_percent=own.percent_below(EMPHYSEMA_HU - self._offset_hu),
            class_percent={key: 100 * count / voxels for key, count in counts.items()},
            class_ml=None if voxel_ml is None else {key: count * voxel_ml for key, count in counts.items()},
            airless_percent=100 * tally.masses[0].voxels / voxels,
            laa910_percent=own.percent_below(MILD_EMPHYSEMA_HU),
            normalised_laa950_percent=normalised.percent_below(EMPHYSEMA_HU) if normalised else None,
            normalised_laa910_percent=normalised.percent_below(MILD_EMPHYSEMA_HU) if normalised else None,
            normalised_perc15_hu=normalised.perc15_hu if normalised else None,
        )


def _heterogeneity(regions: Mapping[str, Tally]) -> Iterator[Heterogeneity]:
    """Each lung's upper lobe, with the middle one if they are joined, against its lower lobe; or else its thirds."""
    for side in SIDES:
        pairs = [(f"{side} upper {part}", f"{side} lower {part}") for part in ("lobe", "third")]
        if side == "right":
            pairs.insert(1, (MEASURED_NAMES[RUL_AND_RML], "right lower lobe"))
        for upper, lower in pairs:
            if upper in regions and lower in regions:
                points = (
                    regions[upper].normalised.percent_below(hu) - regions[lower].normalised.percent_below(hu)
                    for hu in (EMPHYSEMA_HU, MILD_EMPHYSEMA_HU)
                )
                yield Heterogeneity(f"{side} lung", upper, lower, *points)
                break
