"""All the training data, and the part of it that each network may see."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungcad.errors import InputError
from lungcad.learning.lidc.chests import Chest, chest_folds, read_chest
from lungcad.learning.lidc.data import Lidc, Rated
from lungcad.learning.lidc.network.examples import Examples
from lungcad.learning.lidc.network.mining import Mine
from lungcad.learning.lidc.network.scenes import Background, Lesion, Outlined, windowed
from lungcad.learning.lidc.network.simulation import simulate_nodule
from lungcad.learning.lidc.unmarked import UNMARKED
from lungcad.lungs import lung_labels

Folds = Collection[int | None]
_CHEST_CLICKS, _VOLUME_CLICKS = 40, 2
"""The random clicks that each round of the search for decoys makes in a chest, and in a small volume."""
_AGREEMENT = {1: 0.75, 2: 0.92}
"""The presence to learn for a nodule that only one or two readers marked."""


class Sources:
    """The nodules and chests, prepared once for all networks."""

    def __init__(self, lidc: Lidc, chests: Path, simulated: int = 400) -> None:
        self.lidc, names = lidc, chest_folds(lidc, chests)
        if None not in names.values():
            raise InputError(f"Training needs a whole chest of a patient who is not held out, and {chests} has none.")
        self.cases = {nodule: _outlined(nodule) for nodule in lidc.slabs + lidc.volumes}
        self.chests = {name: _chest_mine(read_chest(lidc, chests, name)) for name in names}
        volumes = [nodule for nodule in lidc.volumes if nodule.case.patient_id not in names]
        self.mines = [*self.chests.values()]
        self.mines += [Mine(n.scan, _surroundings(self.cases[n]), n.fold, _VOLUME_CLICKS) for n in volumes]
        rng = np.random.default_rng(0)
        # Nodules with radii of 1.5 to 18 mm. Masses are drawn with a radius of 25 mm, and rescaled in each view.
        self._simulated = [simulate_nodule(r, rng) for r in np.geomspace(1.5, 18, simulated)]
        self._masses = [simulate_nodule(25, rng) for _ in range(simulated)]
        # Compute the cached lesions and places now, so that the processes that make the views share them.
        self._lesions = {n: self.cases[n].lesion for n in lidc.slabs if self.cases[n].is_free}
        for mine in self.mines:
            mine.background.place("lung", rng)

    def examples(self, seen: Folds) -> Examples:
        """The examples from the patients of these folds. Subsolid nodules are learnt slowest, so they come oftener."""
        slabs = [nodule for nodule in self.lidc.slabs if nodule.fold in seen]
        volumes = [self.cases[n] for n in self.lidc.volumes if n.fold in seen]
        # Real outlines of over 2,500 mm^3 (a ball of 17 mm) serve as the shapes of masses too.
        large = [_shape(n) for n in slabs if n.readers > 1 and n.consensus.sum() * n.scan.grid.voxel_mm3 > 2500]
        # Most chests have thick slices and most nodules thin ones. Thin chests are drawn more often, or the network
        # would learn that thick slices mean no nodule.
        chests = [m.background for m in self.chests.values() if m.fold in seen for _ in range(_chest_repeats(m))]
        repeated = [self.cases[nodule] for nodule in slabs for _ in range(_repeats(nodule))]
        rng = np.random.default_rng(0)
        # Each subsolid nodule gets one more copy for each of up to three readers, enlarged by up to 60%.
        subsolid = [self.cases[n] for n in slabs if n.nodule_type != "solid" for _ in range(min(n.readers, 3))]
        repeated += [replace(case, spacing_mm=case.spacing_mm * rng.uniform(1, 1.6)) for case in subsolid]
        solid = [lesion for n, lesion in self._lesions.items() if n.fold in seen and _is_plainly_solid(n)]
        # An opacity of 1.2 or more is calcium, which ground glass does not have.
        solid += [lesion for lesion in self._simulated + large if lesion.extent_mm > 6 and lesion.opacity.max() < 1.2]
        # The volumes get a fixed share of the views, so a handful would be learnt by heart.
        volumes = volumes if len(volumes) > 10 else []
        return Examples(repeated, volumes, self._simulated, solid, self._masses + large, chests)


def _is_plainly_solid(nodule: Rated) -> bool:
    """Whether several readers saw a solid nodule of over 6 mm without calcium, which LIDC-IDRI rates as 6."""
    is_solid = nodule.nodule_type == "solid" and nodule.median("calcification") == 6
    return is_solid and nodule.readers > 1 and (nodule.case.diameter_mm or 0) > 6


def _repeats(nodule: Rated) -> int:
    """How often a nodule is listed: 1, 2 or 4 times for one, two or more readers.

    That is doubled for the rare, hard kinds (subsolid, or over 18 mm), if several readers marked it.
    """
    hard = nodule.nodule_type != "solid" or (nodule.case.diameter_mm or 0) > 18
    return min(2 ** (nodule.readers - 1), 4) * (2 if hard and nodule.readers > 1 else 1)


def _chest_repeats(chest: Mine) -> int:
    """How often a chest is listed: the thinner its slices, the more often."""
    slice_mm = chest.background.spacing_mm[0]
    return 4 if slice_mm < 1.5 else 2 if slice_mm < 2.8 else 1


def _outlined(nodule: Rated) -> Outlined:
    hu, spacing_mm = windowed(nodule.scan.array), nodule.scan.grid.spacing_mm
    return Outlined(hu, nodule.consensus, spacing_mm, nodule.bits > 0, _AGREEMENT.get(nodule.readers, 1.0))


def _shape(nodule: Rated) -> Lesion:
    """A large nodule's outline, with its steps smoothed away so that it can be enlarged."""
    spacing_mm = nodule.scan.grid.spacing_mm
    # Blur by 0.8 mm, and then make the edge three times as steep again. The level 0.5 stays where it is.
    smooth = ndimage.gaussian_filter(np.pad(nodule.consensus, 3).astype(np.float32), 0.8 / spacing_mm)
    inside = np.clip(3 * smooth - 1, 0, 1)
    return Lesion(inside, inside, spacing_mm)


def _chest_mine(chest: Chest) -> Mine:
    """A chest, in which the lesions that nobody outlined count as marked too."""
    scan, marked = chest.scan, chest.marked.copy()
    for lesion in UNMARKED.get(chest.name, []):
        axes = zip(marked.shape, scan.grid.to_index(lesion.center), scan.grid.spacing_mm, strict=True)
        z, y, x = np.ix_(*(((np.arange(size) - center) * step_mm) ** 2 for size, center, step_mm in axes))
        marked |= y + x < lesion.radius_mm**2 - z
    return Mine(
        scan, Background(scan.array, lung_labels(scan) > 0, marked, scan.grid.spacing_mm), chest.fold, _CHEST_CLICKS
    )


def _surroundings(volume: Outlined) -> Background:
    """A small volume as a background. It has no lung mask, so aerated tissue with the vessels in it stands in."""
    # A cube of 12 mm whose mean is under -500 HU is more than half air.
    mostly_air = ndimage.uniform_filter(volume.hu, np.ceil(12 / volume.spacing_mm).astype(int)) < -500
    return Background(volume.hu, mostly_air | (volume.hu < -450), volume.marked, volume.spacing_mm)
