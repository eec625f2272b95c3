"""One lung in voxels of 1 mm, so that what looks for vessels and fissures sees every scan at the same scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungcad.numeric.masks import bounding_box
from lungcad.numeric.resampling import resample
from lungcad.scan import Grid, Scan

TUBE_UNIT = 0.25
"""The step in which `LungVolume.tubes` stores a second derivative, in HU per mm²."""
_HU_RANGE = (-1200, 0)
"""Soft tissue is the top, so that contrast medium and calcium change nothing."""
_MARGIN_MM = 4
"""Around the lung, for the reach of the blur under the Hessian."""
_SLICES_AT_ONCE = 16
_TUBE_SCALE_MM = 1.0
"""The standard deviation of the blur under the Hessian. It favours small vessels, which reach nearest to a fissure."""


@dataclass(frozen=True, eq=False)
class LungVolume:
    """The box around one lung."""

    values: np.ndarray
    """HU, as int16."""
    inside: np.ndarray
    grid: Grid

    @classmethod
    def of(cls, scan: Scan, lung: np.ndarray) -> LungVolume:
        """From an axial scan, and the mask of one lung on its grid."""
        box = bounding_box(lung, np.ceil(_MARGIN_MM / scan.grid.spacing_mm).astype(int))
        values, grid = at_one_mm(scan.crop(box))
        nearest = (
            np.rint(np.arange(n) / step).astype(int) for n, step in zip(grid.shape, scan.grid.spacing_mm, strict=True)
        )
        inside = lung[box]
        for axis, indices in enumerate(nearest):
            inside = inside.take(indices, axis, mode="clip")
        return cls(values, inside, grid)

    @cached_property
    def tubes(self) -> np.ndarray:
        """How much each voxel of the lung stands out as a bright tube, as uint8 in steps of `TUBE_UNIT`.

        It is minus the middle eigenvalue of the Hessian (Sato et al. 1998). A tube falls off in two directions, and a
        sheet in only one, so that even a thick fissure does not count.
        """
        # The work goes in slabs, to save memory. Each has a rim of 4 slices, for the blur and the differences.
        tubes, rim = np.zeros(self.values.shape, np.uint8), 4
        for start in range(0, len(tubes), 2 * _SLICES_AT_ONCE):
            first = max(0, start - rim)
            part = np.s_[first : start + 2 * _SLICES_AT_ONCE + rim]
            smooth = ndimage.gaussian_filter(self.values[part], _TUBE_SCALE_MM, output=np.float32, truncate=2.5)
            wanted = np.zeros(smooth.shape, bool)
            own = np.s_[max(1, start - first) : min(start - first + 2 * _SLICES_AT_ONCE, len(smooth) - 1), 1:-1, 1:-1]
            wanted[own] = self.inside[part][own]
            at = np.flatnonzero(wanted)
            tubes[part].reshape(-1)[at] = (0.5 - _middle_eigenvalue(smooth, at) / TUBE_UNIT).clip(0, 255)
        return tubes

    @cached_property
    def tube_level(self) -> float:
        """The level of `tubes` that a fifth of the lung exceeds: that of the faintest vessels, whatever the noise."""
        return max(1.0, float(np.percentile(self.tubes[::2, ::2, ::2][self.inside[::2, ::2, ::2]], 80)))


def at_one_mm(scan: Scan, margin: int = 0) -> tuple[np.ndarray, Grid]:
    """A scan's HU, from air to soft tissue, in int16 voxels of 1 mm within a margin of soft tissue; and their grid."""
    grid = scan.grid
    slices, rows, columns = (
        np.arange(0, n - 0.99, 1 / step) for n, step in zip(grid.shape, grid.spacing_mm, strict=True)
    )
    values = np.zeros([len(along) + 2 * margin for along in (slices, rows, columns)], np.int16)
    inner = values[(slice(margin, -margin or None),) * 3]
    for start in range(0, len(slices), _SLICES_AT_ONCE):
        part = slice(start, start + _SLICES_AT_ONCE)
        inner[part] = resample(scan.array, (slices[part], rows, columns), prepare=_limited)
    steps = grid.steps / grid.spacing_mm[:, None]
    return values, Grid(values.shape, grid.origin - margin * steps.sum(axis=0), steps)


def onto_scan(voxels: np.ndarray, grid: Grid, scan_grid: Grid, mask: np.ndarray) -> None:
    """Mark in `mask` the scan's voxels that meet these voxels (n, 3) of 1 mm, so that a thin line stays unbroken."""
    centres, half = scan_grid.to_index(grid.to_lps(voxels)), 0.5 / scan_grid.spacing_mm
    # Those whose centres lie in the voxel, or else the nearest one.
    low = np.minimum(np.ceil(centres - half), np.rint(centres)).astype(int)
    high = np.maximum(np.floor(centres + half), np.rint(centres)).astype(int)
    for offset in np.argwhere(np.ones((high - low).max(axis=0, initial=0) + 1)):
        mask[tuple(np.minimum(low + offset, high).clip(0, np.array(mask.shape) - 1).T)] = True


def _limited(values: np.ndarray) -> np.ndarray:
    return np.fmin(np.fmax(values, _HU_RANGE[0], dtype=np.float32), _HU_RANGE[1])


def _middle_eigenvalue(volume: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Of the Hessian at flat indices, by the trigonometric solution of its cubic (Smith 1961)."""
    flat, (z, y, x) = volume.reshape(-1), (stride // volume.itemsize for stride in volume.strides)

    def pair(step: int) -> np.ndarray:
        return flat[at + step] + flat[at - step]

    centre = 2 * flat[at]
    # Central differences give the Hessian's diagonal (a, b, c) and the entries beside it (d, e, f).
    a, b, c = (pair(step) - centre for step in (z, y, x))
    d, e, f = ((pair(one + other) - pair(one - other)) / 4 for one, other in ((z, y), (y, x), (z, x)))
    mean = (a + b + c) / 3
    a, b, c = a - mean, b - mean, c - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6) + np.float32(1e-3)
    determinant = a * (b * c - e * e) - d * (d * c - e * f) + f * (d * e - b * f)
    angle = np.arccos((determinant / (2 * spread * spread * spread)).clip(-1, 1)) / 3
    return mean + 2 * spread * np.cos(angle - np.float32(2 * np.pi / 3))
