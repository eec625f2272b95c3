"""Whether an airspace has a wall of its own, from rays cast outwards within its slice.

The rays are lined up where they leave the air. Their lower quartile then shows what surrounds most of the space, and
not the vessels or the chest wall on one side.

The counts and distances are our choice.
"""

from typing import NamedTuple

import numpy as np

from lungcad.parenchyma.density import MILD_EMPHYSEMA_HU

_RAYS = 16
_EDGE_RADII = np.linspace(0.3, 2.2, 48, dtype=np.float32)
"""Where a ray looks for the edge, in radii of a disc of the space's area. This covers an oval of 4 to 1."""
_BEYOND_MM = np.arange(0, 6.1, 0.5, dtype=np.float32)
_CREST = _BEYOND_MM <= 3
"""Blur puts a wall's crest within this distance of the edge."""
_FEWEST_RAYS = 6
"""A bulla on the pleura keeps about as many within the lung."""


class Walls(NamedTuple):
    """One value for each space. Both are minus infinity if too few rays stay within the lung."""

    crest_hu: np.ndarray
    """The highest level just beyond the edge."""
    drop_hu: np.ndarray
    """How far the level falls again behind it. It is near 0 where the air ends at plain lung."""


def measure_walls(
    hu: np.ndarray, lung: np.ndarray, centres: np.ndarray, radii_mm: np.ndarray, pixel_mm: np.ndarray
) -> Walls:
    """Measure the spaces with these centres (space, 3), in voxels of the normalised `hu` and of the mask `lung`."""
    angles = np.arange(_RAYS) * 2 * np.pi / _RAYS
    steps = (np.array([np.sin(angles), np.cos(angles)]) / pixel_mm[:, None]).astype(np.float32)

    def voxels(along_mm: np.ndarray) -> tuple[np.ndarray, ...]:
        """The indices (space, ray, sample) at these distances from the centres."""
        rows, columns = (
            np.rint(centres[:, axis, None, None] + steps[axis - 1, :, None] * along_mm).astype(int).clip(0, size - 1)
            for axis, size in ((1, hu.shape[1]), (2, hu.shape[2]))
        )
        return np.rint(centres[:, :1, None]).astype(int), rows, columns

    tissue = hu[voxels(radii_mm[:, None, None] * _EDGE_RADII)] > MILD_EMPHYSEMA_HU
    edges_mm = radii_mm[:, None] * _EDGE_RADII[tissue.argmax(axis=2)]
    beyond = voxels(edges_mm[..., None] + _BEYOND_MM)
    usable = tissue.any(axis=2) & lung[beyond][..., _CREST].all(axis=2)
    # Sorting puts the other rays last, so that the quartile is that of the usable ones.
    ordered = np.sort(np.where(usable[..., None], hu[beyond], np.inf), axis=1)
    counts = usable.sum(axis=1)
    profiles = np.nan_to_num(ordered[np.arange(len(centres)), (counts - 1) // 4], posinf=0)
    crest_at = profiles[:, _CREST].argmax(axis=1)
    crest_hu = profiles[:, _CREST].max(axis=1)
    behind_hu = np.where(np.arange(len(_BEYOND_MM)) >= crest_at[:, None], profiles, np.inf).min(axis=1)
    return Walls(*np.where(counts >= _FEWEST_RAYS, [crest_hu, crest_hu - behind_hu], -np.inf))
