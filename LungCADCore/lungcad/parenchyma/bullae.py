"""Bullae: spaces of plain air, at least 1 cm wide (Hansell et al. 2008, the Fleischner Society's glossary).

The other constants are our choice, on the training patches and planted bullae.
"""

import numpy as np
from scipy import ndimage

from lungcad.lungs.anatomy import SIDE_NAMES
from lungcad.lungs.lobes import MEASURED_NAMES
from lungcad.lungs.side import shows_side
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.holes import AIR_LIKE_HU
from lungcad.parenchyma.lattice import Lattice
from lungcad.parenchyma.result import Bulla
from lungcad.scan import Grid

_RADIUS_MM = 4.0
"""Blur takes 1 mm from each side of the narrowest bulla."""
_DEEP_RADIUS_MM = 8.0
"""Away from the pleura, a narrower space is taken for a destroyed lobule."""
_GIANT_RADIUS_MM, _GIANT_SHARE = 12.0, 0.8
"""Balls of this radius reach this much of a giant bulla. Vessels cross panlobular emphysema more closely."""
_EMPTY_HU = -985
"""Panlobular emphysema keeps some tissue: the median of about 70% of its training patches lies above this."""
_CYST_HU, _CYST_MM = -965, 60.0
"""Scatter raises the air of a bulla as far as this. A space that is longer than the second must then be giant."""
_SHELL_MM = (2.0, 5.0)
_OPEN_SHELL_SHARE = 0.4
"""A bulla is sharply bounded: less than this share of a shell around it lies below -950 HU."""
_LISTED = 5


def find_bullae(air: np.ndarray, hu: np.ndarray, contact: np.ndarray, lattice: Lattice) -> np.ndarray:
    """The bullae within the emphysema that is below -950 HU. `contact` is the lung along the pleura and fissures."""
    bullae, margins = np.zeros_like(air), np.ceil(_SHELL_MM[1] / lattice.spacing_mm).astype(int)
    # Amid emphysema, a bulla stands out only at the lower level.
    for mask in (air, air & (hu < AIR_LIKE_HU)):
        spaces, _ = ndimage.label(lattice.opened(mask, _RADIUS_MM), lattice.neighbours)
        for number, tight in enumerate(ndimage.find_objects(spaces), 1):
            box = tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(tight, margins, strict=True))
            space = spaces[box] == number
            if _is_bulla(space, hu[box], contact[box], lattice):
                bullae[box] |= mask[box] & lattice.grown(space, _SHELL_MM[0])
    return bullae


def _is_bulla(space: np.ndarray, hu: np.ndarray, contact: np.ndarray, lattice: Lattice) -> bool:
    """Whether a wide space is a bulla, and not confluent centrilobular or panlobular emphysema."""
    mean_hu = hu[space].mean()
    is_empty, giant = mean_hu < _EMPTY_HU, np.count_nonzero(lattice.opened(space, _GIANT_RADIUS_MM))
    if is_empty and giant:
        return True
    length_mm = np.max(np.ptp(np.argwhere(space), axis=0)[1:] * lattice.spacing_mm[1:])
    is_plain = length_mm < _CYST_MM or giant > _GIANT_SHARE * np.count_nonzero(space)
    is_cyst = mean_hu < _CYST_HU and is_plain and (space & contact).any()
    if not is_cyst and not (is_empty and lattice.opened(space, _DEEP_RADIUS_MM).any()):
        return False
    shell = lattice.grown(space, _SHELL_MM[1]) & ~lattice.grown(space, _SHELL_MM[0]) & ~contact
    return bool(np.count_nonzero(shell & (hu < EMPHYSEMA_HU)) <= _OPEN_SHELL_SHARE * np.count_nonzero(shell))


def largest_bullae(
    bullae: np.ndarray, holes: np.ndarray, sides: np.ndarray, lobes: np.ndarray, lattice: Lattice, grid: Grid
) -> tuple[Bulla, ...]:
    """The size and place of the largest. The arrays lie on the lattice, and `grid` is that of its voxels."""
    if not bullae.any():
        return ()
    spaces, _ = ndimage.label(bullae, lattice.neighbours)
    found = []
    for number in 1 + np.argsort(-np.bincount(spaces[bullae])[1:], kind="stable")[:_LISTED]:
        # The rim is above -950 HU only through blur, and counts towards the size.
        space = holes & lattice.grown(spaces == number, _SHELL_MM[0])
        cells = np.argwhere(space)
        x, y, z = grid.to_lps(cells.mean(axis=0) * lattice.strides + lattice.first).tolist()
        lobe, side = (int(np.bincount(values[space]).argmax()) for values in (lobes, sides))
        region = MEASURED_NAMES[lobe] if lobe else f"{SIDE_NAMES[side]} lung" if shows_side(grid) else "lung"
        found.append(Bulla((x, y, z), *_size(len(cells), lattice), region))
    return tuple(sorted(found, key=lambda bulla: -bulla.diameter_mm))


def _size(cells: int, lattice: Lattice) -> tuple[float, float | None]:
    """The equivalent diameter in mm, and the volume in ml where the slices are contiguous."""
    if lattice.has_volume:
        volume_mm3 = cells * float(lattice.spacing_mm.prod())
        return (6 * volume_mm3 / np.pi) ** (1 / 3), volume_mm3 / 1000
    return (4 * cells * float(lattice.spacing_mm[1:].prod()) / np.pi) ** 0.5, None
