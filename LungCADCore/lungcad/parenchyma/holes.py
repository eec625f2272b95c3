"""Where one slice has lost its tissue: the extent of emphysema, from normalised density.

HU + 1000 is the tissue in a voxel, in thousandths. A hole is judged by its tissue over that of the lung around it,
a ratio that the depth of the breath hardly changes. Confluent disease has no such lung around it, and is judged by
the density mask's -950 HU.

The constants are our choice, on the training patches and twelve chests.
"""

from typing import NamedTuple

import numpy as np

from lungcad.numeric.morphology import close, dilate
from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.density import EMPHYSEMA_HU, MILD_EMPHYSEMA_HU
from lungcad.parenchyma.labelling import DENSE_HU
from lungcad.parenchyma.lattice import Lattice

CORE_RATIO = 0.6
"""A hole's core keeps less than this share of the tissue around it. The darkest spot at the centre of a training
patch keeps over 0.63 in 95% of the normal ones, and under 0.64 in 95% of those with mild emphysema."""
_PLAIN_RATIO, _PLAIN_DEPTH_HU, AIR_LIKE_HU = 0.4, 55, -975
"""A core below the ratio and the depth, or below the last level, is a hole whatever the texture around it."""
_EDGE_RATIO = 0.8
"""Half way from the core to the lung."""
_LEAST_DEPTH_HU = 38
"""Of a core below the lung around it: about four times the noise that normalising leaves."""
_CORE_RANGE_HU = (EMPHYSEMA_HU - 10, MILD_EMPHYSEMA_HU)
_EDGE_RANGE_HU = (EMPHYSEMA_HU + 5, MILD_EMPHYSEMA_HU + 30)
"""Confluent disease is cut near -950 HU. Lung that is merely less hazy than its surroundings stays above -910 HU."""
_EDGE_MM = 2.2
"""How far an edge may lie from its core: the reach of the blur, at 2.5 SD."""
_GAP_MM = 2.2
"""Strands between holes, up to twice this wide, belong to the lesion."""
_SURROUNDINGS_MM = 7.0
"""The SD of the Gaussian weights that define the lung around a voxel: about a secondary lobule's radius."""
_PULLS_HU = ((-60, 15), (-35, 15))
"""How far below and above the last estimate a value may count, in two rounds. Blurred vessels all pull upwards."""
_WALL_ABOVE_HU, _FAINTEST_WALL_HU, _SMALL_BRONCHUS_MM = 80, -820, 3.0
_THICK_WALL_HU, _LARGE_BRONCHUS_MM = -550, 6.0
"""A bronchus of up to the first radius has a wall that partial volume makes faint, and a larger one a dense wall."""
_NO_BRONCHI_MM = 7.0
"""CT shows no bronchi this near the pleura, so a walled space there is a cyst."""
_CELL_MM = 3.5


class Holes(NamedTuple):
    """Images like the slice."""

    emphysema: np.ndarray
    bronchi: np.ndarray
    """Spaces as dark as a hole, but between walls."""
    depth_hu: np.ndarray
    """How far each pixel lies below the level at which a hole's edge is drawn. Negative above it."""


def find_holes(hu: np.ndarray, sides: np.ndarray, suspected: np.ndarray, pixel_mm: np.ndarray) -> Holes:
    """The holes in a stack (1, row, column) of normalised HU.

    `sides` is 1 in the right lung and 2 in the left. A faint hole counts only where `suspected` is true.
    """
    lung, lattice = sides > 0, Lattice(hu.shape, np.array([np.inf, *pixel_mm]), _CELL_MM)
    around_hu = _surrounding_hu(hu, lung, lattice)
    tissue = around_hu - AIR_HU
    faint_hu = np.minimum(AIR_HU + CORE_RATIO * tissue, around_hu - _LEAST_DEPTH_HU).clip(*_CORE_RANGE_HU)
    plain_hu = np.minimum(AIR_HU + _PLAIN_RATIO * tissue, around_hu - _PLAIN_DEPTH_HU).clip(
        AIR_LIKE_HU, _CORE_RANGE_HU[1]
    )
    cores = lung & ((hu < lattice.spread(plain_hu)) | (suspected & (hu < lattice.spread(faint_hu))))
    depth_hu = lattice.spread((AIR_HU + _EDGE_RATIO * tissue).clip(*_EDGE_RANGE_HU)) - hu
    if not cores.any():
        return Holes(cores, cores, depth_hu)
    walls = hu > lattice.spread(np.maximum(around_hu + _WALL_ABOVE_HU, _FAINTEST_WALL_HU))
    walled = close(walls, _SMALL_BRONCHUS_MM / pixel_mm) | close(hu > _THICK_WALL_HU, _LARGE_BRONCHUS_MM / pixel_mm)
    subpleural = lattice.grown(~lattice.within_pleura(lattice.sampled(sides)), _NO_BRONCHI_MM)
    # At the hilum, the mask's edge can run through a bronchus, whose air then goes on beyond it.
    beyond = lattice.grown(lattice.sampled(~lung & (hu < MILD_EMPHYSEMA_HU)), _NO_BRONCHI_MM)
    walled &= lattice.spread(beyond | ~subpleural)
    dark = lung & (depth_hu > 0)
    holes = dark & dilate(cores & ~walled, _EDGE_MM / pixel_mm)
    holes = close(holes, _GAP_MM / pixel_mm) & lung & (holes | ~walls)
    return Holes(holes, dark & dilate(cores, _EDGE_MM / pixel_mm) & ~holes, depth_hu)


def _surrounding_hu(hu: np.ndarray, lung: np.ndarray, lattice: Lattice) -> np.ndarray:
    """The usual density of the lung around each cell: a local mean on which vessels and holes have a bounded pull."""
    values = lattice.sampled(hu)
    weights = (lattice.sampled(lung) & (values < DENSE_HU)).astype(np.float32) + np.float32(1e-6)
    total = lattice.blurred(weights, _SURROUNDINGS_MM)
    level = lattice.blurred(values * weights, _SURROUNDINGS_MM) / total
    for lowest_hu, highest_hu in _PULLS_HU:
        level += lattice.blurred((values - level).clip(lowest_hu, highest_hu) * weights, _SURROUNDINGS_MM) / total
    return level
