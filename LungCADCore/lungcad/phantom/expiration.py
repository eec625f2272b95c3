"""Expiratory scans made from an inspiratory one, so that the true place and density of every point are known.

The motion is a formula that has nothing in common with the registration, so it can test that fairly. Each lung rises,
narrows and twists on its own, and slides along a chest wall that only narrows. Balls of trapped air keep their volume.

All the numbers are our own choice. They give a plausible breath, and were not measured on patients.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungcad.numeric.masks import bounding_box
from lungcad.numeric.resampling import resample
from lungcad.phantom.anatomy import AIR_HU
from lungcad.phantom.chest import Phantom
from lungcad.scan import Grid, Scan

FRAME_MM = np.array([40.0, -25.0, 310.0])
"""How far the expiratory scan's frame lies from the inspiratory one's."""
_PADDING_HU = -1500
"""Scanners fill the corners beyond their field of view with -2000 HU or less."""
_PLEURA_VOXELS = 5
"""The width of a box around a voxel from which the chest wall can be blurred into it."""
_LATTICE_MM = 5
"""The motion is smooth, so it is inverted on a lattice this coarse and then interpolated."""
_TRAPPED_RADII_MM = (22, 38)
"""The least and the greatest radius of a ball of trapped air."""
_TRIED_CENTRES = 500
"""How many random places are tried, for balls that do not overlap."""
_SOFT_TISSUE_HU = 30
_ROOM_TO_MOVE_MM = np.array([4, 25, 20])
"""How far a lung may move beyond its own box, along S, P and L."""
_INVERSION_STEPS, _INVERSION_GAIN = 16, 1.2
"""The breath shrinks distances, so each step of its inversion goes a little further than the remaining error."""
_NARROWING = np.array([0.07, 0.11, 0])
"""The share by which the chest narrows along L, P and S, in a breath of depth 1."""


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
        for at in rng.permutation(len(voxels))[:_TRIED_CENTRES]:
            radius = rng.uniform(*_TRAPPED_RADII_MM)
            if len(trapped) < balls and all(np.linalg.norm(points[at] - c) > radius + r for _, c, r in trapped):
                trapped.append((int(lungs[coarse][tuple(voxels[at])]), points[at], radius))
        return cls(points.min(axis=0), points.max(axis=0), depth, tuple(trapped))

    def move(self, points: np.ndarray, side: int) -> np.ndarray:
        """Where the breath takes LPS points (..., 3) of one lung: side 1 is the right, and 2 the left."""
        for _, center, radius in (ball for ball in self.trapped if ball[0] == side):
            # Swell the ball beforehand by as much as the breath will shrink it, so that it keeps its volume. Outside it
            # the swelling falls with the cube of the distance, which moves the lung aside without squeezing it.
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
        # The chest wall first: fill the lungs with soft tissue, and narrow the whole scan. Each lung is drawn over it.
        padding = scan.array < _PADDING_HU
        hu = np.where(
            rims[0] | rims[1], _SOFT_TISSUE_HU, np.where(padding, AIR_HU, scan.array).astype(scan.array.dtype)
        )
        hu = resample(hu, rows, average=False)
        deep, lung_hu = ndimage.minimum_filter(lungs > 0, _PLEURA_VOXELS), np.median(scan.array[lungs > 0])
        mask = np.zeros(grid.shape, np.uint8)
        for side, rim in enumerate(rims, 1):
            box = bounding_box(rim, np.ceil(_ROOM_TO_MOVE_MM / grid.spacing_mm).astype(int))
            *indices, ratio = self._origins(grid, box, side)
            nearest = tuple(
                np.rint(at).astype(np.int16).clip(0, n - 1) for at, n in zip(indices, grid.shape, strict=True)
            )
            inside = rim[nearest] & (mask[box] == 0)
            before = ndimage.map_coordinates(scan.array, [at[inside] for at in indices], np.float32, 1, "nearest")
            # The wall that is blurred into a voxel at the pleura gets no denser. If it did, the pleura would move.
            wall = ((before - lung_hu) / (_SOFT_TISSUE_HU - lung_hu)).clip(0, 1) * ~deep[nearest][inside]
            tissue = np.where(wall > 0, lung_hu, before)
            hu[box][inside] = before + (1 - wall) * (denser(tissue, ratio[inside]) - tissue)
            mask[box][lungs[nearest] == side] = side
        hu += noise_hu * np.random.default_rng(1).standard_normal(grid.shape, dtype=np.float32)
        hu[padding] = scan.array[padding]  # the field of view does not narrow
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
        # `down` runs from 0 at the apex to 1 at the base, and `front` from 0 at the back to 1 at the front.
        down, front = np.clip(-up / size[2], -0.2, 1.4), np.clip(-back / size[1], -0.2, 1.2)
        # Millimetres from this lung's own vertical axis. `side - 1.5` is -0.5 on the right and 0.5 on the left.
        across, along = left - size[0] * (side - 1.5) / 2, back + size[1] / 2
        # The base rises by about 32% of the lungs' height: 1.2 times that at the back and 0.7 times at the front, and
        # 5% more on the right and 5% less on the left.
        rise = size[2] * (0.22 * down + 0.10 * down**2) * (1.2 - 0.5 * front) * (1.15 - 0.1 * side)
        # The bases twist by 0.06 radians in opposite senses. The middle moves forwards by 1.25% of the lungs' depth.
        twist, sag = 0.12 * (side - 1.5) * down, 0.05 * size[1] * front * (1 - front)
        # Waves 2 mm high and about 70 to 100 mm long. Their divisors share no factor, so the pattern does not recur.
        ripples = [np.sin(up / 17 + back / 23), np.sin(left / 19 - up / 29), np.sin(left / 13 + back / 21)]
        shift = np.stack([-twist * along, twist * across - sag, rise], axis=-1) + 2 * np.stack(ripples, axis=-1)
        return pivot + (points - pivot + self.depth * shift) * narrowing + FRAME_MM

    @staticmethod
    def _volume_ratio(move: Callable[[np.ndarray, int], np.ndarray], points: np.ndarray, side: int) -> np.ndarray:
        """The determinant of a motion's Jacobian at each point, by central differences 1 mm wide."""
        return np.linalg.det(
            np.stack([move(points + step, side) - move(points - step, side) for step in np.eye(3) / 2], -1)
        )

    def _origins(self, grid: Grid, box: tuple[slice, ...], side: int) -> list[np.ndarray]:
        """For each expiratory voxel of a box: the three indices that it came from, and its ratio of volumes."""
        part, steps = grid.crop(box), np.ceil(_LATTICE_MM / grid.spacing_mm - 0.5)
        knots = np.moveaxis(np.indices((part.shape // steps + 2).astype(int)), 0, -1) * steps
        wanted = (part.to_lps(knots) + FRAME_MM).astype(np.float32)
        points = wanted - FRAME_MM
        # Find where each knot came from: move the guess by what it still misses the knot by after the breath.
        for _ in range(_INVERSION_STEPS):
            points = points + _INVERSION_GAIN * (wanted - self.move(points, side))
        indices = np.moveaxis(grid.to_index(points), -1, 0)
        ratio = 1 / np.linalg.det(np.moveaxis(np.gradient(indices, *steps, axis=(1, 2, 3)), (0, 1), (-2, -1)))
        positions = [np.arange(size) / step for size, step in zip(part.shape, steps, strict=True)]
        return [resample(values, positions) for values in (*indices, ratio)]


def denser(hu: np.ndarray, volume_ratio: np.ndarray) -> np.ndarray:
    """The HU of the same mass in less volume. Only air leaves, so nothing gets denser than soft tissue."""
    # HU above air (-1000) are proportional to density.
    return np.minimum((hu + 1000) / volume_ratio - 1000, np.maximum(hu, _SOFT_TISSUE_HU))
