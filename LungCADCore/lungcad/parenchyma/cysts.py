"""Cysts, cavities and honeycombing: airspaces with a wall of their own, which emphysema lacks.

The definitions are those of the Fleischner Society's glossary (Hansell et al. 2008). There a bulla, and paraseptal
emphysema, have a wall of up to 1 mm. So a thin-walled space on the pleura, or amid emphysema, stays emphysema.

The other constants are our choice, on planted cysts and the training patches.
"""

import numpy as np

from lungcad.numeric.morphology import IN_SLICE, Parts
from lungcad.parenchyma.lattice import Lattice
from lungcad.parenchyma.paraseptal import CONTACT_MM, DARK_HU
from lungcad.parenchyma.walls import measure_walls

_SMALLEST_MM, _SMALLEST_THICK_MM = 2.0, 1.0
"""The least radius of the air within a thin wall and a thick one. A few vessels would close around less."""
_CREST_HU, _DROP_HU = -835, 40
"""Normalised, a planted wall of 0.3 mm passes both, and few holes of the centrilobular training patches do."""
_EMPTY_HU = -958
"""The mean of a lone cyst's air lies below this. Blurred vessels also close around some holes, which are less dark."""
_THICK_HU = -450
"""The crest of a wall of about 1.3 mm. Hardly any paraseptal training patch reaches it."""
_EDGE_MM, _SHELL_MM, _AMID_SHARE = 3.5, 10.0, 0.06
"""A space lies amid emphysema if holes fill this share of the shell between these distances from its air."""
_CYSTIC_COUNTS, _CYSTIC_SHARE = (3, 10), 0.4
"""In a cystic lung, walled spaces off the pleura hold this share of all the holes' air. From the first count on, the
walled spaces on its pleura are cysts too. From the second, so are its holes whose walls are too thin to see."""
_BATCH = 1000
"""Spaces measured at once, which bounds the memory."""


def find_cysts(
    holes: np.ndarray, cell_hu: np.ndarray, pleura: np.ndarray, hu: np.ndarray, lung: np.ndarray, lattice: Lattice
) -> np.ndarray:
    """The holes that are such spaces.

    The first three arrays and the result lie on the lattice. The normalised `hu`, and `lung`, which is non-zero in the
    lungs, lie on its voxels.
    """
    air = holes & (cell_hu < DARK_HU)
    walled, thick = _walled(air, hu, lung, lattice)
    if not (walled.any() or thick.any()):
        return walled
    spaces = Parts(air, lattice.neighbours)
    is_walled, is_thick = (2 * spaces.overlap(mask) > spaces.sizes for mask in (walled, thick))
    is_deep = is_walled & (spaces.overlap(lattice.grown(pleura, CONTACT_MM)) == 0)
    count = np.count_nonzero(is_deep) if spaces.sizes[is_deep].sum() > _CYSTIC_SHARE * spaces.sizes.sum() else 0
    if count >= _CYSTIC_COUNTS[0]:
        return holes if count >= _CYSTIC_COUNTS[1] else spaces.select(is_walled | is_thick)
    deep = spaces.select(is_deep & (spaces.mean(cell_hu) < _EMPTY_HU))
    groups = Parts(lattice.grown(deep, _SHELL_MM), lattice.neighbours)
    shells = ~lattice.grown(deep, _EDGE_MM)
    alone = groups.overlap(holes & shells) <= _AMID_SHARE * groups.overlap(shells)
    return spaces.select(is_thick) | (deep & groups.select(alone))


def _walled(air: np.ndarray, hu: np.ndarray, lung: np.ndarray, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """The air that has a wall within its slice, and that which has a thick one."""
    areas = Parts(air, IN_SLICE)
    radii_mm = np.sqrt(areas.sizes * lattice.spacing_mm[1:].prod() / np.pi)
    cells = np.column_stack(list(map(areas.mean, np.ix_(*map(np.arange, air.shape)))))
    centres, wide = cells * lattice.strides + lattice.first, np.flatnonzero(radii_mm >= _SMALLEST_THICK_MM)
    walled, thick = np.zeros((2, areas.count), bool)
    for start in range(0, len(wide), _BATCH):
        some = wide[start : start + _BATCH]
        walls = measure_walls(hu, lung, centres[some], radii_mm[some], lattice.pixel_mm)
        walled[some] = (walls.crest_hu > _CREST_HU) & (walls.drop_hu > _DROP_HU)
        thick[some] = walls.crest_hu > _THICK_HU
    return areas.select(walled & (radii_mm >= _SMALLEST_MM)), areas.select(thick)
