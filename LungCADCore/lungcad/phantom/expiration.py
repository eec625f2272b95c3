"""Expiratory scans made from an inspiratory one, so that the true place and density of every point are known.

The breath is written in closed form, and shares nothing with the registration's lattice. Each lung rises, narrows and
twists on its own, and slides along a chest wall that only narrows. Balls of trapped air keep their volume.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungcad.numeric.masks import bounding_box
from lungcad.numeric.resampling import resample
from lungcad.phantom.chest import Phantom
from lungcad.scan import Grid, Scan

FRAME_MM = np.array([40.0, -25.0, 310.0])
"""How far the expiratory scan's frame lies from the inspiratory one's."""
_LATTICE_MM = 5
_NARROWING = np.array([0.07, 0.11, 0])
"""Of the chest along L, P and S, at a depth of 1. Like the numbers in `_breathe`, it is plausible and not measured."""


def phantom_expiration(phantom: Phantom) -> Scan:
    """Generate the phantom after a full breath out, with three balls of trapped air.

    Its pixels are twice as wide, which makes it four times as quick.

    Parameters
    ----------
    phantom
        A whole chest from `chest_phantom`.

    Returns
    -------
    The expiratory scan, in a frame of its own.
    """
    halved = np.s_[:, ::2, ::2]
    scan, lungs = phantom.scan.crop(halved), phantom.lungs[halved]
    exhaled, _ = Exhalation.of(scan.grid, lungs, depth=1.2, balls=3).apply(scan, lungs, noise_hu=12)
    info = replace(phantom.scan.info, series_description="LungCAD chest phantom, expiration")
    return Scan.from_array(exhaled.array, exhaled.grid, info)


@dataclass(frozen=True)
class Exhalation:
    """One breath out of the lungs that `of` was given. A depth of 1 takes about 40% of their volume."""

    low: np.ndarray
    high: np.ndarray
    """The LPS corners of the box around both lungs."""
    depth: float
    trapped: tuple[tuple[int, np.ndarray, float], ...]
    """The side, LPS centre and radius of each ball of trapped air."""

    @classmethod
    def of(cls, grid: Grid, lungs: np.ndarray, depth: float = 1.0, balls: int = 6, seed: int = 0) -> "Exhalation":
        """A breath with up to this many balls of trapped air, at random places in a mask of 1 right and 2 left."""
        rng, coarse = np.random.default_rng(seed), np.s_[::2, ::4, ::4]
        voxels = np.argwhere(lungs[coarse])
        points = grid.crop(coarse).to_lps(voxels)
        trapped: list[tuple[int, np.ndarray, float]] = []
        for at in rng.permutation(len(voxels))[:500]:
            radius = rng.uniform(22, 38)
            if len(trapped) < balls and all(np.linalg.norm(points[at] - c) > radius + r for _, c, r in trapped):
                trapped.append((int(lungs[coarse][tuple(voxels[at])]), points[at], radius))
        return cls(points.min(axis=0), points.max(axis=0), depth, tuple(trapped))

    def move(self, points: np.ndarray, side: int) -> np.ndarray:
        """Where points of one lung go."""
        for _, center, radius in (ball for ball in self.trapped if ball[0] == side):
            # The ball swells by what the breath then takes, and pushes its surroundings aside without squeezing them.
            distance = np.linalg.norm(points - center, axis=-1, keepdims=True)
            swelling = (1 / self._volume_ratio(self._breathe, center, side) - 1) / np.sqrt(1 + (distance / radius) ** 6)
            points = center + (points - center) * np.cbrt(1 + swelling)
        return self._breathe(points, side)

    def volume_ratio(self, points: np.ndarray, side: int) -> np.ndarray:
        """The volume that the lung around each point gets, over the volume that it had."""
        return self._volume_ratio(self.move, points, side)

    def apply(self, scan: Scan, lungs: np.ndarray, noise_hu: float = 35.0) -> tuple[Scan, np.ndarray]:
        """The expiratory scan, with the lungs' mass conserved and noise of its own, and its lung mask."""
        grid, (pivot, narrowing) = scan.grid, self._wall()
        starts, scales = grid.to_index(pivot), narrowing[::-1]
        rows = [at + (np.arange(size) - at) / scale for at, size, scale in zip(starts, grid.shape, scales, strict=True)]
        # A rim of pleura moves with each lung, so that its edge keeps its blur.
        rims = [ndimage.maximum_filter(lungs == side, 3) for side in (1, 2)]
        hu = resample(np.where(rims[0] | rims[1], 30, scan.array), rows, average=False)
        mask = np.zeros(grid.shape, np.uint8)
        for side, rim in enumerate(rims, 1):
            box = bounding_box(rim, np.ceil(np.array([4, 25, 20]) / grid.spacing_mm).astype(int))
            *indices, ratio = self._origins(grid, box, side)
            nearest = tuple(
                np.rint(at).astype(np.int16).clip(0, n - 1) for at, n in zip(indices, grid.shape, strict=True)
            )
            inside = rim[nearest] & (mask[box] == 0)
            before = ndimage.map_coordinates(scan.array, [at[inside] for at in indices], np.float32, 1, "nearest")
            hu[box][inside] = denser(before, ratio[inside])
            mask[box][lungs[nearest] == side] = side
        hu += noise_hu * np.random.default_rng(1).standard_normal(grid.shape, dtype=np.float32)
        moved = Grid(grid.shape, grid.origin + FRAME_MM, grid.steps)
        return Scan.from_array(np.rint(hu).astype(np.int16), moved, scan.info), mask

    def _wall(self) -> tuple[np.ndarray, np.ndarray]:
        """The point at the spine that stays, and the chest's scale along L, P and S."""
        pivot = np.array([(self.low[0] + self.high[0]) / 2, self.high[1], self.high[2]])
        return pivot, 1 - self.depth * _NARROWING

    def _breathe(self, points: np.ndarray, side: int) -> np.ndarray:
        """The base and the back rise most, each lung twists about its own axis, and ripples make it uneven."""
        (pivot, narrowing), size = self._wall(), self.high - self.low
        left, back, up = np.moveaxis(points - pivot, -1, 0)
        down, front = np.clip(-up / size[2], -0.2, 1.4), np.clip(-back / size[1], -0.2, 1.2)
        across, along = left - size[0] * (side - 1.5) / 2, back + size[1] / 2
        rise = size[2] * (0.22 * down + 0.10 * down**2) * (1.2 - 0.5 * front) * (1.15 - 0.1 * side)
        twist, sag = 0.12 * (side - 1.5) * down, 0.05 * size[1] * front * (1 - front)
        ripples = [np.sin(up / 17 + back / 23), np.sin(left / 19 - up / 29), np.sin(left / 13 + back / 21)]
        shift = np.stack([-twist * along, twist * across - sag, rise], axis=-1) + 2 * np.stack(ripples, axis=-1)
        return pivot + (points - pivot + self.depth * shift) * narrowing + FRAME_MM

    @staticmethod
    def _volume_ratio(move: Callable[[np.ndarray, int], np.ndarray], points: np.ndarray, side: int) -> np.ndarray:
        return np.linalg.det(
            np.stack([move(points + step, side) - move(points - step, side) for step in np.eye(3) / 2], -1)
        )

    def _origins(self, grid: Grid, box: tuple[slice, ...], side: int) -> list[np.ndarray]:
        """For each expiratory voxel of a box: the three indices that it came from, and its ratio of volumes."""
        part, steps = grid.crop(box), np.ceil(_LATTICE_MM / grid.spacing_mm - 0.5)
        knots = np.moveaxis(np.indices((part.shape // steps + 2).astype(int)), 0, -1) * steps
        wanted = (part.to_lps(knots) + FRAME_MM).astype(np.float32)
        points = wanted - FRAME_MM
        for _ in range(16):  # inverts the breath
            points = points + 1.2 * (wanted - self.move(points, side))
        indices = np.moveaxis(grid.to_index(points), -1, 0)
        ratio = 1 / np.linalg.det(np.moveaxis(np.gradient(indices, *steps, axis=(1, 2, 3)), (0, 1), (-2, -1)))
        positions = [np.arange(size) / step for size, step in zip(part.shape, steps, strict=True)]
        return [resample(values, positions) for values in (*indices, ratio)]


def denser(hu: np.ndarray, volume_ratio: np.ndarray) -> np.ndarray:
    """The HU of the same mass in less volume. Only air leaves, so nothing gets denser than soft tissue."""
    return np.minimum((hu + 1000) / volume_ratio - 1000, np.maximum(hu, 30))
