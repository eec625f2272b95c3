"""Drawing blurred shapes, given in millimetres, on an axial grid."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lungcad.scan import Grid

Box = tuple[slice, ...]

BLUR_MM = 0.55
"""The standard deviation of the scanner's point spread: our choice, for a full width at half maximum of 1.3 mm."""


class Canvas:
    """The LPS coordinates of an axial grid, and the blur that a scanner with its voxels would have."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._frame = list(zip(grid.origin[::-1].tolist(), grid.spacing_mm.tolist(), strict=True))
        self._axes = [
            (start + step * np.arange(size)).astype(np.float32)
            for (start, step), size in zip(self._frame, grid.shape, strict=True)
        ]
        # Averaging over a voxel adds the standard deviation of a uniform distribution: its width over sqrt(12).
        self.blur_mm = np.hypot(BLUR_MM, grid.spacing_mm / math.sqrt(12))
        """Along each array axis, the voxel's own width included."""
        self._edge_blur_mm = float(self.blur_mm[1])

    def coordinates(self, box: Box = (slice(None),) * 3) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """L, P and S of the voxels in a box, shaped to broadcast against each other."""
        s, p, left = (axis[part] for axis, part in zip(self._axes, box, strict=True))
        return left[None, None, :], p[None, :, None], s[:, None, None]

    def box(self, low: ArrayLike, high: ArrayLike) -> Box | None:
        """The voxels between two LPS corners, or `None` if there are none."""
        corners = zip(np.asarray(low)[::-1].tolist(), np.asarray(high)[::-1].tolist(), strict=True)
        box = tuple(
            slice(max(0, math.ceil((a - start) / step)), min(size, math.floor((b - start) / step) + 1))
            for (a, b), (start, step), size in zip(corners, self._frame, self.grid.shape, strict=True)
        )
        return box if all(part.start < part.stop for part in box) else None

    def cover(self, depth_mm: np.ndarray) -> np.ndarray:
        """The share of each voxel that a shape fills, from the depth inside its surface."""
        # An edge under a Gaussian blur is the normal distribution function, which (1 + tanh(0.83 t)) / 2 is close to.
        share = np.tanh(depth_mm * (0.83 / self._edge_blur_mm))
        share += 1
        share *= 0.5
        return share

    def sheet_cover(self, distance_mm: np.ndarray, thickness_mm: float) -> np.ndarray:
        """As `cover`, for a sheet far thinner than the blur, which spreads it into a Gaussian of the same area."""
        blur_mm = float(self.blur_mm.mean())
        # Beyond 5 standard deviations nothing is left, and the limit keeps the exponential from underflowing.
        bell = np.exp(-0.5 * np.minimum(distance_mm / blur_mm, 5) ** 2)
        return bell * (thickness_mm / (math.sqrt(2 * math.pi) * blur_mm))

    def tube(self, start: np.ndarray, end: np.ndarray, radius_mm: float) -> tuple[Box, np.ndarray] | None:
        """The box around a tube with round ends, and each voxel's distance from its axis."""
        # Beyond 2.5 standard deviations of the blur, under 2% of a shape's density is left.
        reach = radius_mm + 2.5 * self._edge_blur_mm
        box = self.box(np.minimum(start, end) - reach, np.maximum(start, end) + reach)
        if box is None:
            return None
        x, y, z = (axis - at for axis, at in zip(self.coordinates(box), start.tolist(), strict=True))
        length = math.dist(start, end) + 1e-6
        dx, dy, dz = ((end - start) / length).tolist()
        along = x * dx + y * dy + z * dz
        nearest = along.clip(0, length)
        # The length of offset - nearest * direction, multiplied out. Rounding can make its square just negative.
        return box, np.sqrt(np.abs(x * x + y * y + z * z + nearest * (nearest - 2 * along)))

    def tube_cover(self, distance_mm: np.ndarray, radius_mm: float) -> np.ndarray:
        """As `cover`, for a tube that may be thinner than the blur and so never reaches its full density."""
        # The share of a 2D Gaussian within the radius is the value on the axis. A thin tube looks as wide as the blur,
        # whose half width at half maximum is about 1.2 standard deviations.
        peak = 1 - math.exp(-0.5 * (radius_mm / self._edge_blur_mm) ** 2)
        return peak * self.cover(max(radius_mm, 1.2 * self._edge_blur_mm) - distance_mm)


def blend(values: np.ndarray, hu: ArrayLike, share: np.ndarray) -> None:
    """Mix a tissue into `values`, in place."""
    values += share * (hu - values)
