"""Simulated lesions, which supply the kinds that the real ones rarely show: masses, cavities, ground glass."""

import numpy as np

from lungcad.learning.lidc.network.scenes import Lesion
from lungcad.numeric.resampling import resample

_SIDE = 40
_THINNEST_RIM_MM = 1.3
"""A thinner rim of ground glass could not be told from the blurred edge of a solid nodule."""


def simulate_nodule(radius_mm: float, rng: np.random.Generator) -> Lesion:
    """A random solid nodule or mass of about this radius. The larger it is, the more irregular it may be."""
    axis = np.linspace(-1.9, 1.9, _SIDE, dtype=np.float32)
    points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    points = points @ (np.eye(3) + rng.normal(0, rng.choice([0, 0.12]), (3, 3))).astype(np.float32)
    if rng.random() < 0.7:
        warp = np.stack([_lumps(points.shape[:3], 7, rng) for _ in range(3)], axis=-1)
        points += warp * rng.uniform(0, min(0.4, radius_mm / 50))
    distance = np.linalg.norm(points, axis=-1)
    directions = rng.normal(size=(14, 3)).astype(np.float32)
    cosines = (points / distance[..., None]) @ (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
    reach = np.ones_like(distance)
    if rng.random() < 0.4:  # lobes
        reach += np.exp(7 * (cosines[..., :6] - 1)) @ rng.uniform(-0.15, 0.3, 6).astype(np.float32)
    if rng.random() < 0.3 and radius_mm > 4:  # spicules
        reach += np.exp(90 * (cosines - 1)).max(axis=-1) * rng.uniform(0.3, 0.7)
    edge_width = max(0.1, rng.uniform(0.3, 1.6) / radius_mm)  # the scanner's blur, or else a voxel
    inside = np.clip((reach - distance) / edge_width + 0.5, 0, 1)
    density = np.full_like(inside, rng.uniform(0.9, 1.08))
    core, kind = np.linalg.norm(points - rng.normal(0, 0.1, 3), axis=-1), rng.random()
    if kind < 0.18 and radius_mm > 5:  # a cavity
        density = np.where(core < rng.uniform(0.3, 0.72), -0.15, density)
    elif kind < 0.3 and 3 < radius_mm < 12:  # calcium
        density = np.where(core < rng.uniform(0.3, 1.2), 1.8, density)
    opacity, inside = (np.pad(values, 1).astype(np.float32) for values in (inside * density, inside))
    return Lesion(opacity, inside, np.full(3, radius_mm * (axis[1] - axis[0])))


def as_subsolid(solid: Lesion, rng: np.random.Generator) -> Lesion:
    """A solid lesion as ground glass 5 to 32 mm wide: faint or dense, with a solid part of any size or none."""
    zoom = np.clip(np.exp(rng.uniform(np.log(5), np.log(32))) / solid.extent_mm, 0.5, 2.5)
    shape, depth_mm = solid.opacity.shape, solid.depth_mm * zoom
    faintest = np.interp(solid.extent_mm * zoom, [5, 14], [0.22, 0.1])  # that a reader would still see
    density = np.exp(rng.uniform(np.log(faintest), np.log(0.55))) * (1 + rng.uniform(0, 0.3) * _lumps(shape, 8, rng))
    if rng.random() < 0.6 and depth_mm.max() > 2 * _THINNEST_RIM_MM:
        # With lumps added to the depth, the solid part lies off centre, reaches the edge, or falls into pieces.
        rim_mm = rng.uniform(_THINNEST_RIM_MM, 0.8 * depth_mm.max())
        beyond_mm = depth_mm * (1 + rng.uniform(0, 0.5) * _lumps(shape, 6, rng)) - rim_mm
        density += (1 - density) * np.clip(beyond_mm / rng.uniform(0.8, 3) + 0.5, 0, 1)
    return Lesion((solid.opacity * density).astype(np.float32), solid.inside, solid.spacing_mm * zoom)


def _lumps(shape: tuple[int, ...], knots: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a standard deviation near 1, from so many random values along each axis."""
    values = 1.8 * rng.standard_normal((knots,) * 3, np.float32)
    return resample(values, [np.linspace(0, knots - 1, size) for size in shape], average=False)
