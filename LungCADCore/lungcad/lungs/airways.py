"""The airways: the trachea, the wide bronchi that open from it, and the small ones beyond.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md, looking for leaks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lungcad.lungs.branching import BronchialTree, Fronts
from lungcad.lungs.bronchi import small_bronchi
from lungcad.lungs.lumen import MARGIN, ball_steps, enclosure_hu
from lungcad.lungs.volume import at_one_mm, onto_scan
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.morphology import IN_SLICE, IN_VOLUME, Parts
from lungcad.scan import Scan

_AROUND_LUNGS_MM = np.array([30.0, 5.0, 5.0])
"""The margin of the search around the lungs, by array axis. It is wide along the body, to take in the trachea."""
_AIR_BELOW_HU = -700
"""Air reads below this even where a narrow lumen is blurred with its wall."""
_TRACHEA_MM2 = (40, 900)
"""The sections that a trachea can have: those of circles 7 and 34 mm wide."""
_TRACHEA_FROM_MIDLINE_MM = 50
"""Generous, so that a trachea is still found when a mass or a collapse displaces it."""
_SEEDS = 3
"""How many of the biggest tubes are tried as the trachea."""
_WIDE_ABOVE_AIR_HU = 110
"""The core of a wide airway is at most this much denser than the trachea's air."""
_WIDE_WALL_HU = 450
"""A wide airway is followed only where a ring of wall rises this far above its lumen."""
_WALL_ABOVE_AIR_HU = 450
"""Where the lumen of a wide airway ends: about halfway from air to soft tissue."""
_WALL_FOOT_HU = 250
"""This far below the level at which the lumen ends, a drop is noise rather than the far side of a wall."""

_Test = Callable[[np.ndarray], np.ndarray]
"""Gives a truth value for each of some flat indices."""


class Airways(NamedTuple):
    lumen: np.ndarray
    """A mask shaped like `scan.array`."""
    terminal_branches: int = 0
    tree: BronchialTree | None = None
    """`None` unless the scan shows where the trachea parts."""


def trace_airways(scan: Scan, lungs: np.ndarray) -> Airways:
    """The airways of an axial scan with these lungs. They are empty if it shows no trachea or main bronchus."""
    lumen = np.zeros(lungs.shape, bool)
    box = bounding_box(lungs, np.ceil(_AROUND_LUNGS_MM / scan.grid.spacing_mm).astype(int))
    values, grid = at_one_mm(scan.crop(box), MARGIN)
    sample = np.s_[:: -(-len(lungs) // 40), ::9, ::9]
    lung = grid.nearest_voxel(scan.grid.crop(sample).to_lps(np.argwhere(lungs[sample])))

    def outside_lungs(voxels: np.ndarray) -> np.ndarray:
        places = grid.to_lps(np.stack(np.unravel_index(voxels, values.shape), axis=1))
        return lungs[tuple(scan.grid.nearest_voxel(places).T)] == 0

    trees = [_wide_airways(values, seed, outside_lungs) for seed in _trachea_seeds(values, outside_lungs)]
    if not trees or not len(lung):
        return Airways(lumen)
    # An oesophagus full of air can be the bigger tube, but it does not branch.
    wide, air_hu, carina = max(trees, key=lambda tree: (tree[2] is not None, len(tree[0])))
    wide = _widened(values, wide, np.full(len(wide), air_hu + _WALL_ABOVE_AIR_HU), 3)
    lung_voxels = np.ravel_multi_index(tuple(lung[:: -(-len(lung) // 8000)].T), values.shape)
    lines, walls_hu = small_bronchi(values, wide, lung_voxels)
    # The lumen ends half way up the wall.
    levels_hu, thick = values.reshape(-1)[lines] + walls_hu // 2, walls_hu > _WIDE_WALL_HU
    small = (_widened(values, lines[at], levels_hu[at], steps) for at, steps in ((thick, 4), (~thick, 2)))
    voxels = _without_pits(np.unique(np.concatenate([wide, *small])), values.shape)
    places, fronts = np.stack(np.unravel_index(voxels, values.shape), axis=1), Fronts.of(voxels, values.shape)
    onto_scan(places, grid, scan.grid, lumen)
    if carina is None:
        return Airways(lumen, fronts.terminal_branches())
    sums = np.stack([np.bincount(fronts.of_voxels, along) for along in places.T], axis=1)
    centres = sums / np.bincount(fronts.of_voxels)[:, None]
    fork = int(np.linalg.norm(centres - carina, axis=1).argmin())
    return Airways(lumen, fronts.terminal_branches(), BronchialTree(grid.to_lps(centres), fronts.parents, fork))


def _trachea_seeds(values: np.ndarray, outside_lungs: _Test) -> list[np.ndarray]:
    """The voxels of the few biggest tubes of air that run up the middle of the chest, outside the lungs."""
    box = np.s_[::2, ::2, ::2]
    air = values[box] < _AIR_BELOW_HU
    parts = Parts(air, IN_SLICE)
    areas_mm2 = 4 * parts.sizes
    central = np.abs(2 * parts.mean(np.arange(air.shape[2])) - values.shape[2] / 2) < _TRACHEA_FROM_MIDLINE_MM
    rim = np.ones(air.shape[1:], bool)
    rim[(slice(MARGIN // 2 + 2, -(MARGIN // 2 + 2)),) * 2] = False
    central &= parts.mean(rim) == 0
    tubes = parts.select((areas_mm2 > _TRACHEA_MM2[0]) & (areas_mm2 < _TRACHEA_MM2[1]) & central)
    places = np.argwhere(tubes)
    tubes[tuple(places.T)] = outside_lungs(np.asarray(np.ravel_multi_index(tuple(2 * places.T), values.shape)))
    parts = Parts(tubes, IN_VOLUME)
    biggest = [part for part in np.argsort(-parts.sizes)[:_SEEDS] if parts.sizes[part] > parts.sizes.max() / 5]
    masks = (parts.select(np.arange(parts.count) == part) for part in biggest)
    return [np.asarray(np.ravel_multi_index(tuple(2 * np.argwhere(mask).T), values.shape)) for mask in masks]


def _wide_airways(
    values: np.ndarray, seed: np.ndarray, outside_lungs: _Test
) -> tuple[np.ndarray, float, np.ndarray | None]:
    """The core of the airways that open from the seed, the HU of their air, and the carina's place in the volume.

    It ends at the lungs, where a bulla can be as dark as a bronchus and as well walled. Only lines go on from there.
    """
    flat, steps, cube = values.reshape(-1), ball_steps(1, values.shape), ball_steps(1.8, values.shape)

    def smooth_hu(voxels: np.ndarray) -> np.ndarray:
        """The mean of the neighbours, in which neither noise nor a pinhole opens a wall."""
        return flat[voxels[:, None] + cube].mean(axis=1)

    seed_hu = smooth_hu(seed)
    air_hu = float(np.percentile(seed_hu, 25))
    core = seed[seed_hu <= air_hu]
    front, found, visited = core[[len(core) // 2]], [], np.zeros(values.size, bool)
    visited[front] = True
    while len(front):
        found.append(front)
        near = (front[:, None] + steps).ravel()
        near = np.unique(near[~visited[near]])
        visited[near] = True
        near = near[(smooth_hu(near) < air_hu + _WIDE_ABOVE_AIR_HU) & (flat[near] < _AIR_BELOW_HU)]
        near = near[outside_lungs(near)]
        front = near[enclosure_hu(values, near, {MARGIN: 0}) > _WIDE_WALL_HU]
    voxels = np.sort(np.concatenate(found))
    fronts = Fronts.of(voxels, values.shape)
    fork = fronts.carina()
    if fork is None:
        return voxels, air_hu, None
    carina = np.mean(np.unravel_index(voxels[fronts.of_voxels == fork], values.shape), axis=1)
    return voxels[~fronts.leaks(fork)[fronts.of_voxels]], air_hu, carina


def _widened(values: np.ndarray, voxels: np.ndarray, levels_hu: np.ndarray, times: int) -> np.ndarray:
    """The voxels, and those that a few steps up the wall reach below the level of the voxel they started from."""
    flat, steps, found = values.reshape(-1), ball_steps(1, values.shape), voxels
    for _ in range(times):
        near = voxels[:, None] + steps
        uphill = (flat[near] > flat[voxels, None] - 40) | (flat[voxels] < levels_hu - _WALL_FOOT_HU)[:, None]
        allowed = (flat[near] < levels_hu[:, None]) & uphill & ~np.isin(near, found)
        voxels, first = np.unique(near[allowed], return_index=True)
        levels_hu, found = levels_hu[np.nonzero(allowed)[0][first]], np.union1d(found, voxels)
    return found


def _without_pits(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With each voxel that they touch on four sides or more."""
    near, touches = np.unique(voxels[:, None] + ball_steps(1, shape), return_counts=True)
    return np.union1d(voxels, near[touches >= 4])
