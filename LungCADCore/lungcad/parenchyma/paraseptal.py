"""Paraseptal emphysema: empty holes that lie along the pleura or a fissure, and bullae.

The constants are our choice, on the training patches and twelve chests.
"""

from typing import NamedTuple

import numpy as np

from lungcad.numeric.morphology import Parts
from lungcad.parenchyma.bullae import find_bullae
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.labelling import DENSE_HU
from lungcad.parenchyma.lattice import CELL_MM, Lattice

CONTACT_MM, _CONTACT_SHARE = 5.0, 0.12
"""A hole touches the pleura if this share of it lies this near. A ball of 15 mm that rests on a plane has 0.26."""
_RIND_MM, _RIND_SHARE = 13.0, 0.7
"""Paraseptal emphysema is one row of lobules thick."""
DARK_HU, _AIR_SHARE = -940, 0.15
"""Its cysts are empty: this much of one lies below this level, however small and blurred it is."""
_NECK_MM = 2.5
"""Opening by this radius parts a subpleural cyst from the centrilobular holes that it has grown into."""
_INWARD_SHARE = 0.5
"""A row of cysts amid other emphysema goes on into the depth less than this much of how it lies along the pleura."""
_RIND_EXCESS, _REGION_MM = 1.8, 16.0
"""Holes fill this many times more of the rind than of the deeper lung, under Gaussian weights of this SD."""
_RIM_MM = 3.0
"""How far a cyst's label reaches beyond its empty middle."""
_WALL_HU, _EMPTY_HU = 70, -980
"""A cyst ends at a wall: its rim lies this far above its air in nearly all training patches, or it is as empty as
the second. The shadows that the heart, the diaphragm and dense bone cast on the lung fade slowly."""
_BORDER_MM = 3.0


class Paraseptal(NamedTuple):
    """Masks on the lattice."""

    region: np.ndarray
    """The holes within it are paraseptal."""
    bullae: np.ndarray
    shadows: np.ndarray
    """The holes within it are no disease."""


def find_paraseptal(holes: np.ndarray, hu: np.ndarray, pleura: np.ndarray, lattice: Lattice) -> Paraseptal:
    """Judge each connected hole by where it lies. The arrays are on the lattice; `pleura` includes all beyond it."""
    air = holes & (hu < EMPHYSEMA_HU)
    dark = holes & (hu < DARK_HU)
    if not dark.any():
        return Paraseptal(dark, dark, dark)
    contact, rind = (lattice.grown(pleura, radius_mm) for radius_mm in (CONTACT_MM, _RIND_MM))
    found, bullae = np.zeros_like(air), find_bullae(air, hu, contact, lattice)
    for mask in (holes, air, lattice.opened(air, _NECK_MM)):
        parts = Parts(mask, lattice.neighbours)
        shares = ((contact, _CONTACT_SHARE), (rind, _RIND_SHARE), (dark, _AIR_SHARE))
        found |= parts.select(np.all([parts.overlap(zone) > share * parts.sizes for zone, share in shares], 0))
    rows, inward = Parts(air & rind, lattice.neighbours), lattice.grown(air & ~rind, CONTACT_MM)
    along = rows.overlap(contact)
    found |= rows.select((along > _CONTACT_SHARE * rows.sizes) & (rows.overlap(inward) < _INWARD_SHARE * along))
    cysts = Parts(found, lattice.neighbours)
    found = cysts.select(2 * cysts.overlap(_favours_rind(holes, rind & ~pleura, ~rind, lattice)) > cysts.sizes)
    shadows = _shadows(found, holes, hu, ~lattice.grown(pleura, _BORDER_MM), lattice)
    found = lattice.grown(found, _RIM_MM)
    around_bullae = lattice.grown(bullae, _RIM_MM)
    return Paraseptal(found & ~shadows | around_bullae, bullae, shadows & ~around_bullae)


def _shadows(found: np.ndarray, holes: np.ndarray, hu: np.ndarray, clear: np.ndarray, lattice: Lattice) -> np.ndarray:
    """The holes around these cysts that fade into the lung and are not empty. `clear` is away from the pleura."""
    parts = Parts(holes, lattice.neighbours)
    whole = parts.select(parts.overlap(found) > _AIR_SHARE * parts.sizes)
    cysts, tiny = Parts(lattice.grown(whole, _RIM_MM), lattice.neighbours), 1e-9
    rim, air = ~holes & clear, whole & (hu < EMPHYSEMA_HU)
    rim_hu, air_hu = (cysts.mean(np.minimum(hu, DENSE_HU) * mask) / (cysts.mean(mask) + tiny) for mask in (rim, air))
    return cysts.select((rim_hu - air_hu < _WALL_HU) & (air_hu > _EMPTY_HU) & (cysts.overlap(air) > 0))


def _favours_rind(holes: np.ndarray, rind: np.ndarray, deep: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Where holes fill more of the rind than of the lung beneath it. Other emphysema reaches the pleura by chance."""
    coarse = Lattice(holes.shape, np.array([np.inf, *lattice.spacing_mm[1:]]), 2 * CELL_MM)
    in_rind, all_rind, in_depth, all_depth = (
        coarse.blurred(coarse.sampled(mask).astype(np.float32), _REGION_MM)
        for mask in (holes & rind, rind, holes & deep, deep)
    )
    outer = in_rind / (all_rind + 1e-6)
    # Where the lung is all rind, as at its tips, the square takes over: holes pass unless they fill most of it.
    inner = (in_depth + 0.02 * outer**2) / (all_depth + 0.02)
    return coarse.spread(outer >= _RIND_EXCESS * inner)
