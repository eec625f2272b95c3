"""Other acquisitions of the same anatomy: thicker slices at any phase, another kernel, more noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lungcad.nodule.outline.network import WINDOW_HU

_FWHM = 2.355
"""A Gaussian's full width at half maximum, in standard deviations."""
_NOISE_SIDE = 48
"""The side of the one cube of white noise, from which each view of 32 voxels takes a random part."""


@dataclass(frozen=True)
class Scanner:
    """A change of acquisition. Each step is linear along one axis, so all of them make one matrix for each axis."""

    slice_mm: float
    phase: float
    """Where the slices lie, as a share of their step."""
    smoothing: float
    """The weight of each neighbouring pixel. A negative one sharpens."""
    noise_hu: float
    as_cubes: bool
    """Whether the scan was resampled to 1 mm, which hides its true slice thickness."""

    @classmethod
    def random(cls, slice_mm: float, rng: np.random.Generator) -> "Scanner":
        """A scanner whose slices are no thinner than `slice_mm`.

        Two in three keep the slices. Half change the kernel, and 55% add noise, mostly of under 25 HU.
        """
        thicker_mm = rng.choice([0, rng.uniform(1.25, 3), rng.uniform(3, 5)], p=[0.66, 0.3, 0.04])
        as_cubes = rng.random() < 0.3
        # Resampling to cubes blurs a little more.
        smoothing = rng.choice([0, rng.uniform(-0.3, 0.3)]) + 0.08 * as_cubes
        noise_hu = rng.choice([0, rng.uniform(0, 25), rng.uniform(0, 70)], p=[0.45, 0.4, 0.15])
        return cls(max(slice_mm, thicker_mm), rng.random(), smoothing, noise_hu, as_cubes)

    def sample(self, array: np.ndarray, spacing_mm: np.ndarray, axes_pos: np.ndarray) -> np.ndarray:
        """What this scanner would show of an array, at these positions along each axis."""
        weights = [_linear(at / step, n) for at, step, n in zip(axes_pos, spacing_mm, array.shape, strict=True)]
        # Slices that are at least a fifth thicker are simulated, and the view is then interpolated between them.
        if self.slice_mm > 1.2 * spacing_mm[0]:
            first_pos = axes_pos[0].min() - (1 + self.phase) * self.slice_mm
            slices_pos = np.arange(first_pos, axes_pos[0].max() + 2 * self.slice_mm, self.slice_mm)
            # A slice's profile is taken for a Gaussian whose full width at half maximum is its thickness. The widths of
            # two blurs add in squares, so this is the blur that is still missing, in old slices.
            sigma = np.sqrt(self.slice_mm**2 - spacing_mm[0] ** 2) / _FWHM / spacing_mm[0]
            offsets = np.clip(slices_pos / spacing_mm[0], 0, len(array) - 1)[:, None] - np.arange(len(array))
            # The weight of each old slice in each new one. A sigma of at least 0.45 always reaches the nearest old
            # slices, and tails under 1% are cut off so that few slices need reading.
            profile = np.maximum(np.exp(-0.5 * (offsets / max(sigma, 0.45)) ** 2) - 0.01, 0)
            profile /= profile.sum(axis=1, keepdims=True)
            weights[0] = _linear((axes_pos[0] - first_pos) / self.slice_mm, len(slices_pos)) @ profile
        # Adding s times the second difference convolves each in-plane axis with the kernel (s, 1 - 2 s, s).
        for matrix in weights[1:]:
            matrix += self.smoothing * np.diff(np.pad(matrix, ((0, 0), (1, 1)), mode="edge"), 2, axis=1)
        return _apply(weights, array)

    def noise(self, voxel_mm: float, rng: np.random.Generator, side: int) -> np.ndarray:
        """Noise for a view of `side` voxels of `voxel_mm`. It is white, of `noise_hu`, in the scan's own voxels.

        Those are taken to be one slice thick and 0.7 mm wide, a usual pixel size in chest CT.
        """
        steps = np.minimum(voxel_mm / np.array([self.slice_mm, 0.7, 0.7]), 1)
        positions = rng.uniform(0, _NOISE_SIDE - side, (3, 1)) + steps[:, None] * np.arange(side)
        grain = _apply([_linear(at, _NOISE_SIDE) for at in positions], _white_noise())
        # A larger voxel averages n x n pixels, which divides the noise by n.
        return grain * (self.noise_hu * min(1, 0.7 / voxel_mm))


@cache
def _white_noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE,) * 3, np.float32)


def _linear(positions: np.ndarray, size: int) -> np.ndarray:
    """The weights of `lungcad.numeric.resampling.resample`, with a column for every voxel."""
    width = max(1.0, abs(positions[1] - positions[0]))
    weights = np.maximum(0, 1 - np.abs(np.clip(positions, 0, size - 1)[:, None] - np.arange(size)) / width)
    return weights / weights.sum(axis=1, keepdims=True)


def _apply(weights: list[np.ndarray], array: np.ndarray) -> np.ndarray:
    """Multiply each axis of an array, clipped to the network's window, by its matrix. Only the part in use is read."""
    box = tuple(slice(used[0], used[-1] + 1) for used in (np.flatnonzero(matrix.any(axis=0)) for matrix in weights))
    z, y, x = (matrix[:, part].astype(np.float32) for matrix, part in zip(weights, box, strict=True))
    planes = y @ np.clip(array[box].astype(np.float32), *WINDOW_HU) @ np.ascontiguousarray(x.T)
    return (z @ planes.reshape(len(planes), -1)).reshape(len(z), len(y), len(x))
