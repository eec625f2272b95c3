"""Simulated lesions, which supply the kinds that the real ones rarely show: masses, cavities, ground glass."""

import numpy as np

from lungcad.learning.lidc.network.scenes import Lesion
from lungcad.numeric.resampling import resample

_SIDE = 40
"""Voxels along each side of the cube in which a lesion is drawn."""
_THINNEST_RIM_MM = 1.3
"""A thinner rim of ground glass could not be told from the blurred edge of a solid nodule."""


def simulate_nodule(radius_mm: float, rng: np.random.Generator) -> Lesion:
    """A random solid nodule or mass of about this radius. The larger it is, the more irregular it may be."""
    # Lengths are in radii, so the plain shape is the unit ball. The cube leaves room for the longest spicules.
    axis = np.linspace(-1.9, 1.9, _SIDE, dtype=np.float32)
    points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    # Half the balls become ellipsoids, by a random linear map whose entries are off by about 0.12.
    points = points @ (np.eye(3) + rng.normal(0, rng.choice([0, 0.12]), (3, 3))).astype(np.float32)
    if rng.random() < 0.7:
        # A smooth random displacement makes it irregular: by up to 0.4 radii from a radius of 20 mm, and less below.
        warp = np.stack([_lumps(points.shape[:3], 7, rng) for _ in range(3)], axis=-1)
        points += warp * rng.uniform(0, min(0.4, radius_mm / 50))
    distance = np.linalg.norm(points, axis=-1)
    directions = rng.normal(size=(14, 3)).astype(np.float32)
    cosines = (points / distance[..., None]) @ (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
    # `reach` is the surface's distance from the centre. exp(k (cos - 1)) is a bump around one direction, whose standard
    # deviation is 1 / sqrt(k) radians: 22 degrees for each of 6 lobules, and 6 for each of 14 spicules.
    reach = np.ones_like(distance)
    if rng.random() < 0.4:  # lobules and dents
        reach += np.exp(7 * (cosines[..., :6] - 1)) @ rng.uniform(-0.15, 0.3, 6).astype(np.float32)
    if rng.random() < 0.3 and radius_mm > 4:  # spicules
        reach += np.exp(90 * (cosines - 1)).max(axis=-1) * rng.uniform(0.3, 0.7)
    # The edge fades over 0.3 to 1.6 mm, as a scanner blurs it, and over at least one voxel of the cube (0.1 radii).
    edge_width = max(0.1, rng.uniform(0.3, 1.6) / radius_mm)
    inside = np.clip((reach - distance) / edge_width + 0.5, 0, 1)
    # Densities are opacities. In lung of -850 HU, 1 gives soft tissue, -0.15 gives air and 1.8 about 750 HU.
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
    # Aim at a log-uniform width, but shrink by no more than half and enlarge by no more than 2.5 times.
    zoom = np.clip(np.exp(rng.uniform(np.log(5), np.log(32))) / solid.extent_mm, 0.5, 2.5)
    shape, depth_mm = solid.opacity.shape, solid.depth_mm * zoom
    # Ground glass fills up to 55% of the air. To stay visible it fills at least 22% at 5 mm, and 10% from 14 mm:
    # about 200 and 90 HU above the lung. Its density varies from place to place by up to about 30%.
    faintest = np.interp(solid.extent_mm * zoom, [5, 14], [0.22, 0.1])
    density = np.exp(rng.uniform(np.log(faintest), np.log(0.55))) * (1 + rng.uniform(0, 0.3) * _lumps(shape, 8, rng))
    if rng.random() < 0.6 and depth_mm.max() > 2 * _THINNEST_RIM_MM:
        # The solid part is what lies deeper than a rim of ground glass, with a transition of 0.8 to 3 mm. Noise on the
        # depth moves it off centre, lets it reach the edge, or breaks it into pieces.
        rim_mm = rng.uniform(_THINNEST_RIM_MM, 0.8 * depth_mm.max())
        beyond_mm = depth_mm * (1 + rng.uniform(0, 0.5) * _lumps(shape, 6, rng)) - rim_mm
        density += (1 - density) * np.clip(beyond_mm / rng.uniform(0.8, 3) + 0.5, 0, 1)
    return Lesion((solid.opacity * density).astype(np.float32), solid.inside, solid.spacing_mm * zoom)


def _lumps(shape: tuple[int, ...], knots: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a standard deviation near 1, from so many random values along each axis."""
    # Linear interpolation leaves 2/3 of the variance along each axis. The factor (3/2)^1.5, about 1.8, restores it.
    values = 1.8 * rng.standard_normal((knots,) * 3, np.float32)
    return resample(values, [np.linspace(0, knots - 1, size) for size in shape], average=False)
