"""The volume of interest: a small isotropic copy of the scan around a nodule.

A position is in millimetres along the axial scan's array axes, from its first voxel. Its name is `pos` or ends in
`_pos`, which tells it from a length or an LPS point.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lungcad.numeric.resampling import resample
from lungcad.scan import Grid, Point, Scan
from lungcad.scan.checks import PADDING_BELOW_HU, check_finite, check_hounsfield

LIMITS_HU = (-1024.0, 3071.0)
"""The range of 12-bit CT. A scanner's padding lies below it, and metal above."""
_SAMPLE_MM = 70.0
"""How far the check of HU looks: about half the width of the heart."""


def check_surroundings(scan: Scan, pos: np.ndarray) -> None:
    """Refuse values that are not HU. A sparse sample reaches far enough to meet air from inside the heart or spine."""
    box = tuple(
        slice(max(round((at - _SAMPLE_MM) / step), 0), round((at + _SAMPLE_MM) / step) + 1, max(round(5 / step), 1))
        for at, step in zip(pos, scan.grid.spacing_mm, strict=True)
    )
    # What is not finite counts as padding. The sample stays a cube, since the check thins it along each axis.
    padding_hu = 2 * PADDING_BELOW_HU
    check_hounsfield(np.nan_to_num(scan.array[box], nan=padding_hu, posinf=padding_hu, neginf=padding_hu))


def sample_hu(scan: Scan, axes_pos: np.ndarray | list[np.ndarray], limits_hu: tuple[float, float]) -> np.ndarray:
    """The scan at these positions along each axis. It reads and checks no other voxels."""
    positions = [at / step for at, step in zip(axes_pos, scan.grid.spacing_mm, strict=True)]
    return resample(scan.array, positions, prepare=partial(_checked, limits_hu=limits_hu))


def _checked(values: np.ndarray, limits_hu: tuple[float, float]) -> np.ndarray:
    check_finite(values)
    return np.clip(values, *limits_hu, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Voi:
    hu: np.ndarray
    voxel_mm: float
    axes_pos: list[np.ndarray]
    """The voxel positions along each axis."""
    grid: Grid
    in_scan: np.ndarray
    """False where the VOI reaches past the scan, and `hu` only repeats the scan's edge."""

    def to_index(self, pos: np.ndarray) -> np.ndarray:
        return (pos - [axis[0] for axis in self.axes_pos]) / self.voxel_mm

    def to_position(self, index: tuple[int | np.integer, ...]) -> np.ndarray:
        return np.array([axis[i] for axis, i in zip(self.axes_pos, index, strict=True)])

    def crop(self, box: tuple[slice, ...]) -> "Voi":
        axes_pos = [axis[part] for axis, part in zip(self.axes_pos, box, strict=True)]
        return Voi(self.hu[box], self.voxel_mm, axes_pos, self.grid.crop(box), self.in_scan[box])

    def distances_mm(self, pos: np.ndarray) -> np.ndarray:
        """Every voxel's distance from a position."""
        z, y, x = ((axis - at) ** 2 for axis, at in zip(self.axes_pos, pos, strict=True))
        return np.sqrt(z[:, None, None] + y[:, None] + x)


def cut_voi(scan: Scan, anchor_pos: np.ndarray, low_pos: np.ndarray, high_pos: np.ndarray, voxel_mm: float) -> Voi:
    """The VOI that covers `low_pos` to `high_pos`, with a voxel's centre at `anchor_pos`."""
    # Rounding keeps the lattice the same however the scan's geometry was stored.
    before, after = (np.ceil(np.round(reach / voxel_mm, 3)) for reach in (anchor_pos - low_pos, high_pos - anchor_pos))
    axes_pos = [at + np.arange(-b, a + 1) * voxel_mm for at, b, a in zip(anchor_pos, before, after, strict=True)]
    spacing_mm = scan.grid.spacing_mm
    hu = sample_hu(scan, axes_pos, LIMITS_HU)
    origin = scan.grid.to_lps([axis[0] for axis in axes_pos] / spacing_mm)
    grid = Grid(hu.shape, origin, scan.grid.steps * (voxel_mm / spacing_mm)[:, None])
    z, y, x = (
        np.abs(at / step - (n - 1) / 2) < n / 2 + 1e-3
        for at, step, n in zip(axes_pos, spacing_mm, scan.grid.shape, strict=True)
    )
    return Voi(hu, voxel_mm, axes_pos, grid, z[:, None, None] & y[:, None] & x)


def cut_to_fit(scan: Scan, low_pos: np.ndarray, high_pos: np.ndarray) -> Voi:
    """A VOI on the scan's own pixels where their size allows, and coarser for a mass."""
    spacing_mm = scan.grid.spacing_mm
    voxel_mm = max(float(np.clip(spacing_mm[1:].min(), 0.5, 1.0)), float((high_pos - low_pos).max()) / 64)
    anchor_pos = np.round((low_pos + high_pos) / 2 / spacing_mm + 1e-3) * spacing_mm
    return cut_voi(scan, anchor_pos, low_pos, high_pos, voxel_mm)


def position_of(scan: Scan, point: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """The position in millimetres of LPS points."""
    return scan.grid.to_index(point) * scan.grid.spacing_mm


def point_at(scan: Scan, pos: np.ndarray) -> Point:
    """The LPS point of a position."""
    return tuple(scan.grid.to_lps(pos / scan.grid.spacing_mm).tolist())
