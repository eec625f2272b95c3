"""Telling the lumen of an airway from lung, in voxels of 1 mm.

Lung is as dark as a bronchus, and emphysema is darker. But only a bronchus is ringed by a wall: in some plane through
the voxel, a ray in every direction meets dense tissue. Voxels are given as flat indices into a C-ordered volume, so
that only those near the airways are ever looked at.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

MARGIN = 17
"""Voxels that the volume must have around any that is looked at."""

_RAYS, _PLANES, _RAYS_IN_PLANE = 64, 32, 16
"""Rays spread over the sphere around a voxel; the planes that are tried across an airway; and the rays of a ring."""
_RADII_MM = np.array([1.2, 2, 2.8, 3.6, 4.6, 5.8, 7, 8.5, 10, 12, 14, MARGIN])
"""Where each ray is sampled. The steps widen outwards, as wider airways have thicker walls."""
_VOXELS_AT_ONCE = 256


def ball_steps(radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """What to add to a voxel to get each other one within a radius: 1 gives 6 neighbours, and 1.8 gives 26."""
    offsets = np.argwhere(np.ones((2 * int(radius) + 1,) * 3)) - int(radius)
    lengths = np.linalg.norm(offsets, axis=1)
    return _flat(offsets[(lengths > 0) & (lengths <= radius)], shape)


def enclosure_hu(values: np.ndarray, voxels: np.ndarray, handicaps_hu: Mapping[float, int]) -> np.ndarray:
    """How far the weakest parts of the best ring of wall rise above each voxel.

    `handicaps_hu` has each length of ray to try, in mm, and what a ring within that length loses. A wide bronchus has a
    thick wall, while vessels alone can fence in a wide patch of lung.
    """
    offsets, rings = _rays()
    flat, steps = values.reshape(-1), _flat(offsets[max(handicaps_hu) >= _RADII_MM], values.shape)
    ends = np.searchsorted(_RADII_MM, list(handicaps_hu), "right").tolist()
    handicaps = np.array(list(handicaps_hu.values()), np.int16)[:, None]
    scores = np.empty(len(voxels), np.int16)
    for start in range(0, len(voxels), _VOXELS_AT_ONCE):
        at = voxels[start : start + _VOXELS_AT_ONCE]
        samples = flat.take(steps[..., None] + at)
        walls = np.stack([samples[:end].max(axis=0) for end in ends], axis=1)  # (ray, length, voxel)
        # The mean of two rays, each the weakest in two opposite quarters of the ring.
        one, other = walls.take(rings, axis=0).min(axis=0)
        scores[start : start + len(at)] = ((one + other).max(axis=0) // 2 - handicaps).max(axis=0) - flat[at]
    return scores


def wall_hu(values: np.ndarray, lines: np.ndarray, handicaps_hu: Mapping[float, int]) -> np.ndarray:
    """As `enclosure_hu`, but for short lines of voxels (place, line), whose wall must lie around their whole length."""
    flat, radii = values.reshape(-1), _RADII_MM[max(handicaps_hu) >= _RADII_MM]
    scores, (spans, ways) = np.empty(lines.shape[1], np.float32), np.unique(lines[0] - lines[-1], return_inverse=True)
    corner = np.full(3, len(lines))
    axes = np.stack(np.unravel_index(spans + _flat(corner, values.shape), values.shape), axis=1) - corner
    spokes = _flat(np.rint(radii[:, None, None, None] * _spokes(axes + 1e-3)).astype(int), values.shape)
    for start in range(0, len(scores), _VOXELS_AT_ONCE):
        at = lines[:, start : start + _VOXELS_AT_ONCE]
        steps = np.ascontiguousarray(spokes[:, ways[start : start + _VOXELS_AT_ONCE]].swapaxes(1, 2))
        samples = np.array([flat.take(steps + place) for place in at]).sum(axis=0, dtype=np.int16)
        walls = [
            samples[radii <= length_mm].max(axis=0).min(axis=0) / len(at) - hu for length_mm, hu in handicaps_hu.items()
        ]
        scores[start : start + at.shape[1]] = np.max(walls, axis=0) - flat[at].mean(axis=0)
    return scores


def _spokes(axes: np.ndarray) -> np.ndarray:
    """Unit vectors (axis, spoke, 3) at right angles to each axis, in order around it."""
    # Any vector will do that is parallel to none of the axes.
    first = np.cross(axes, [0.31, 0.53, 0.79])
    second = np.cross(axes, first)
    first, second = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (first, second))
    angles = np.linspace(0, 2 * np.pi, _RAYS_IN_PLANE, endpoint=False)[:, None]
    return first[:, None] * np.cos(angles) + second[:, None] * np.sin(angles)


def _flat(offsets: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return offsets @ np.array([shape[1] * shape[2], shape[2], 1])


@cache
def _rays() -> tuple[np.ndarray, np.ndarray]:
    """The offsets (radius, ray, 3) of the samples, and the rings as (ray, pair of opposite quarters, plane)."""
    directions, around = _on_sphere(_RAYS), _spokes(_on_sphere(2 * _PLANES)[:_PLANES])
    rings = (around @ directions.T).argmax(axis=2).reshape(_PLANES, 2, 2, -1).transpose(1, 3, 2, 0)
    return np.rint(_RADII_MM[:, None, None] * directions).astype(int), rings.reshape(-1, 2, _PLANES)


def _on_sphere(count: int) -> np.ndarray:
    """Evenly spread unit vectors, from pole to pole: a Fibonacci lattice."""
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    widths = np.sqrt(1 - heights**2)
    return np.stack([heights, widths * np.cos(angles), widths * np.sin(angles)], axis=1)
