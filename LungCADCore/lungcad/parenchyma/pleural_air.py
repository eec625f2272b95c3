"""Pneumothorax: air between the lung and the chest wall. A lung mask takes it in, but it is no lung.

This finds the long airspaces on the wall, and takes out those that `pleural_shape` accepts. The constants are our
choice, on planted pneumothoraces.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lungcad.lungs import LEFT, RIGHT
from lungcad.numeric.morphology import IN_SLICE, Parts, dilate, erode
from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.dense_streaks import find_dense_streaks
from lungcad.parenchyma.density import EMPHYSEMA_HU, MILD_EMPHYSEMA_HU, NormalisedScan
from lungcad.parenchyma.lattice import AROUND_IN_SLICE, CELL_MM, Lattice, beside_lungs
from lungcad.parenchyma.opacities import SOLID_HU
from lungcad.parenchyma.pleural_shape import STRAND_MM, looks_pleural

_FILM_HU = -925
"""Blur lifts a film of 3 mm to this level."""
_LEVELS = ((_FILM_HU, 0.0), (EMPHYSEMA_HU, 2.0), (-965, 4.0))
"""Spaces are sought below each level, after an opening by its radius in mm. The openings part a pneumothorax from the
emphysema that it touches."""
_SEARCH_STEP_MM = 6.0
"""Slices this far apart are searched first, which clears most scans."""
_WALL_MM, _SHORTEST_MM = 6.0, 25.0
"""A space lies along the chest wall if this near it for this long. Shorter ones are blebs."""
_STREAK_SHARE = 0.7
"""A space with more of its cells in a streak from metal is that streak."""
_BLUR_MM, _HORN_MM = 4.0, 20.0
"""How far beyond its empty middle the air is followed: in all directions, and where it tapers along the wall."""


class PleuralAir(NamedTuple):
    """What was found in one scan."""

    lungs: np.ndarray
    """The lung mask without that air, shaped like `scan.array`."""
    sides: tuple[int, ...]
    """Those that have such air: 1 right, 2 left."""
    volume_ml: float | None
    """`None` for a single slice, or slices with gaps."""
    percent: float
    """Its share of itself and both lungs."""


def find_pleural_air(density: NormalisedScan) -> PleuralAir | None:
    """The pneumothorax of a scan, or a bulla that cannot be told from one. `None` if it has neither."""
    slicing = density.slicing
    spacing_mm, lungs = slicing.reach_mm, slicing.view(density.lungs)
    filled = np.flatnonzero(lungs.any(axis=(1, 2)))
    searched = filled[:: max(1, int(_SEARCH_STEP_MM / spacing_mm[0]))]
    if not _Chest(density, searched, np.array([np.inf, *spacing_mm[1:]])).pleural_air().any():
        return None
    chest = _Chest(density, np.arange(len(lungs)), spacing_mm)
    air = chest.pleural_air()
    if not air.any():
        return None
    # The mask may give part of the air to the other lung, so each space goes to the side that holds most of it.
    spaces = Parts(chest.lattice.grown(air, _BLUR_MM), chest.lattice.neighbours)
    on_left = spaces.overlap(chest.sides == LEFT) > spaces.overlap(chest.sides == RIGHT)
    sides = tuple(np.unique(np.where(on_left, LEFT, RIGHT)).tolist())
    chest.widen_search(sides)
    return _taken_out(density, chest, chest.pleural_air(air), sides)


class _Chest:
    """Some slices on a lattice: their lungs, and the air within the body that the lung mask has left out."""

    def __init__(self, density: NormalisedScan, slices: np.ndarray, spacing_mm: np.ndarray) -> None:
        own, lungs = (density.slicing.view(array) for array in (density.slicing.scan.array, density.lungs))
        self.lattice = lattice = Lattice((len(slices), *lungs.shape[1:]), spacing_mm, CELL_MM)
        slices = slices[lattice.first[0] :: lattice.strides[0]]
        self._holds_air = np.array([lattice.any_in_slice(density.slice(index) < _FILM_HU) for index in slices])
        self.sides, self.own_hu, hu = (
            np.array([lattice.sampled_in_slice(layer(index)) for index in slices])
            for layer in (lungs.__getitem__, own.__getitem__, density.slice)
        )
        lung = self.sides > 0
        self.beyond = _enclosed_air(self.own_hu + np.float32(density.harmonisation.offset_hu), lung, lattice)
        self.hu = np.where(self.beyond, np.int16(AIR_HU), hu)
        self.inside = lung | self.beyond
        self.by_wall = self._by_ribs = self.inside & dilate(
            beside_lungs(self.inside), _WALL_MM / lattice.spacing_mm[1:]
        )

    def widen_search(self, sides: tuple[int, ...]) -> None:
        """Count the mediastinum as wall on these sides. Without a pneumothorax, the air there is mostly streaks."""
        surface = dilate(~self.inside, _WALL_MM / self.lattice.spacing_mm[1:])
        self.by_wall = self._by_ribs | (surface & np.isin(self.sides, sides))

    def pleural_air(self, known: np.ndarray | None = None) -> np.ndarray:
        """The cells of its empty middle, with those that are known already."""
        found = np.zeros(self.hu.shape, bool) if known is None else known.copy()
        for box, space in self._spaces():
            if not found[box][space].all() and self._is_pleural(box, space):
                found[box] |= space
        return found

    def _spaces(self) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
        """The box and the mask of each space that may be pleural air. They may overlap."""
        for level_hu, radius_mm in _LEVELS:
            air = self.inside & (self.hu < level_hu)
            yield from self._along_wall(self.lattice.opened(air, radius_mm) if radius_mm else air)
        # A film thinner than a cell misses the middles of some cells, so any air in a cell joins its pieces.
        air = self.inside & (self.hu < _FILM_HU)
        for box, joined in self._along_wall(air | (self.inside & self._holds_air)):
            yield box, joined & air[box]

    def _along_wall(self, air: np.ndarray) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
        """The box and the mask of each connected space that is long enough."""
        cell_mm = self.lattice.spacing_mm[1:]
        runs = Parts(air & self.by_wall, AROUND_IN_SLICE)
        long = runs.select(runs.sizes >= _SHORTEST_MM / np.linalg.norm(cell_mm))
        if not long.any():
            return
        spaces, _ = ndimage.label(air, self.lattice.all_neighbours)
        boxes, margins = ndimage.find_objects(spaces), (0, *np.ceil(3 * _WALL_MM / cell_mm).astype(int))
        for number in np.unique(spaces[long]):
            box = tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(boxes[number - 1], margins, strict=True))
            space = spaces[box] == number
            if np.linalg.norm(np.ptp(np.argwhere((space & long[box]).any(axis=0)), axis=0) * cell_mm) >= _SHORTEST_MM:
                yield box, space

    def _is_pleural(self, box: tuple[slice, ...], space: np.ndarray) -> bool:
        hu, inside, medial = self.hu[box], self.inside[box], not self._by_ribs[box][space].any()
        # Gas in the bowel, the gullet or the trachea lies outside the lung mask, and hardly meets the lung.
        held = 2 * np.count_nonzero(self.sides[box][space]) > np.count_nonzero(space)
        if not held and (medial or not _lines_lung(space, self.sides[box] > 0)):
            return False
        if not looks_pleural(space, hu, inside, self.lattice.spacing_mm[1:], medial):
            return False
        own, corner = self.own_hu[box[0]], np.array([box[1].start, box[2].start])
        return bool(find_dense_streaks(space, hu, inside, own, corner, self.lattice)[space].mean() < _STREAK_SHARE)


def _lines_lung(space: np.ndarray, lung: np.ndarray) -> bool:
    """Whether lung makes up a quarter of a space's outline. Around a crescent of pleural air it makes up half."""
    outline = dilate(space) & ~space
    return bool(4 * np.count_nonzero(outline & lung) > np.count_nonzero(outline))


def _enclosed_air(own_hu: np.ndarray, lung: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Empty spaces that touch the lung mask from outside, and are closed off from the room in every slice."""
    areas = Parts((own_hu < SOLID_HU) & ~lung, IN_SLICE)
    edge = np.ones(lung.shape, bool)
    edge[:, 1:-1, 1:-1] = False
    empty = 2 * areas.overlap(own_hu < EMPHYSEMA_HU) > areas.sizes
    spaces = Parts(areas.select(empty & (areas.overlap(edge) == 0)), lattice.neighbours)
    return spaces.select(spaces.overlap(dilate(lung & (own_hu < SOLID_HU))) > 0)


def _taken_out(density: NormalisedScan, chest: _Chest, air: np.ndarray, sides: tuple[int, ...]) -> PleuralAir:
    """Follow the air to its edge on the scan's own voxels, and take it out of the lungs."""
    lattice, slicing = chest.lattice, density.slicing
    dark = (chest.sides > 0) & (chest.hu < MILD_EMPHYSEMA_HU)
    films = Parts(dark & chest.by_wall & lattice.grown(air, _HORN_MM), lattice.all_neighbours)
    near = lattice.grown(air | films.select(films.overlap(lattice.grown(air, _BLUR_MM)) > 0), _BLUR_MM)
    lungs, strand = density.lungs.copy(), STRAND_MM / lattice.pixel_mm
    for index, layer in enumerate(slicing.view(lungs)):
        reach = lattice.spread_over_slice(near, index)[None] & (layer > 0)
        if reach.any():
            lung = (layer > 0) & ~(reach & (density.slice(index) < MILD_EMPHYSEMA_HU))
            layer[(reach & ~dilate(erode(lung, strand), strand))[0]] = 0
    kept, beyond = int(np.count_nonzero(lungs)), np.count_nonzero(air & chest.beyond) * lattice.strides.prod()
    voxels = int(np.count_nonzero(density.lungs) - kept + beyond)
    volume_ml = voxels * slicing.grid.voxel_mm3 / 1000 if slicing.has_volume else None
    return PleuralAir(lungs, sides, volume_ml, 100 * voxels / (voxels + kept))
