"""Noticing that a volume has changed under its results, as when it is filtered or a transform is hardened.

Saved scenes hold these checksums, so which voxels they sample must not change.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from lungcad.scan import Grid, Scan
from LungCADCoreLib.volumes import grid_of, voxels_of

_SAMPLES_AN_AXIS = 12
"""About 2,000 voxels in all. A filter changes nearly every one."""
_FINGERPRINT_STRIDES = (3, 17, 17)
"""By slice, row and column: about 100,000 voxels of a thin chest."""
_TOLERANCE_VOXELS = 0.05  # a saved scene rounds the geometry


@dataclass(frozen=True)
class Stamp:
    """For results in millimetres. It keeps the whole grid, so that they can follow a volume that has moved."""

    grid: Grid
    checksum: int

    @classmethod
    def of(cls, scan: Scan) -> "Stamp":
        return cls(scan.grid, _checksum(scan.array, (max(1, size // _SAMPLES_AN_AXIS) for size in scan.grid.shape)))

    def matches(self, other: "Stamp") -> bool:
        """Whether the same voxels lie in the same place."""
        corners = np.array(list(product(*((0, size) for size in self.grid.shape))))
        drift = other.grid.to_index(self.grid.to_lps(corners)) - corners
        return self.has_voxels_of(other) and bool(np.abs(drift).max() < _TOLERANCE_VOXELS)

    def has_voxels_of(self, other: "Stamp") -> bool:
        return (self.grid.shape, self.checksum) == (other.grid.shape, other.checksum)


def fingerprint(volume: Any) -> dict[str, Any] | None:
    """For results on the voxels. It changes when a volume is resampled, turned or filtered, but not when shifted."""
    if volume.GetImageData() is None:
        return None
    grid = grid_of(volume)
    return {
        "shape": list(grid.shape),
        "steps": np.round(grid.steps, 4).tolist(),
        "sample": _checksum(voxels_of(volume.GetImageData()), _FINGERPRINT_STRIDES),
    }


def _checksum(voxels: np.ndarray, strides: Iterable[int]) -> int:
    """Of a sparse sample, which is quick enough to take at every change of the scene, and the same for any dtype."""
    return zlib.crc32(voxels[tuple(slice(None, None, stride) for stride in strides)].astype("<f4").tobytes())
