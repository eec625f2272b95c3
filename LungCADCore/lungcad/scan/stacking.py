"""Parallel slices at any positions, put on a regular rectangular grid or refused."""

from dataclasses import replace

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.checks import check_size
from lungcad.scan.grid import Grid
from lungcad.scan.info import ScanInfo
from lungcad.scan.scan import Scan

MAX_BRIDGED_GAP_MM = 3.0
"""Uneven slices are interpolated only across gaps no wider than the thickest slices that get texture labels."""

# Headers round positions, some to 0.1 mm. A slice this near its place is taken to be there.
_ROUNDING_MM = 0.101
_ROUNDING_PIXELS = 0.2


def stack_slices(slices: np.ndarray, positions: np.ndarray, steps: np.ndarray, info: ScanInfo) -> Scan:
    """The scan made of slices whose first voxels lie at `positions`, in order along their normal.

    `steps` holds the LPS displacement to the next row and to the next column.
    """
    normal = np.cross(steps[1], steps[0])
    normal /= np.linalg.norm(normal)
    if len(slices) == 1:
        step = normal * (info.slice_thickness_mm or 1.0)
        return Scan.from_array(slices, Grid(slices.shape, positions[0], np.vstack([step, steps])), info)
    if (positions[-1] - positions[0]) @ normal < 0:
        normal = -normal
    offsets = (positions - positions[0]) @ np.linalg.inv(np.vstack([normal, steps]))
    heights_mm, shifts = offsets[:, 0], offsets[:, 1:]
    origin, causes = positions[0], []
    even = _is_even(heights_mm)
    if not even:
        _check_gaps(heights_mm, positions)
    if np.abs(shifts).max() > _ROUNDING_PIXELS:
        corner = np.floor(shifts.min(axis=0))
        tilt = np.degrees(np.arctan2(np.linalg.norm(shifts[-1] @ steps), heights_mm[-1]))
        slices, origin = _shifted(slices, shifts - corner), origin + corner @ steps
        causes.append(f"its slices are shifted against each other (a gantry tilt of {tilt:.1f} degrees)")
    if not even:
        slices = _evenly_spaced(slices, heights_mm)
        gaps = np.diff(heights_mm)
        causes.append(f"slices are missing or unevenly spaced ({gaps.min():.3g} to {gaps.max():.3g} mm apart)")
    if causes:
        info = replace(info, resampling=f"The scan was resampled, because {' and '.join(causes)}.")
    step = normal * heights_mm[-1] / (len(slices) - 1)
    return Scan.from_array(slices, Grid(slices.shape, origin, np.vstack([step, steps])), info)


def _is_even(heights_mm: np.ndarray) -> bool:
    """A slice may be off by the rounding or by 5% of the spacing, but never by over a quarter of it."""
    places, step_mm = np.linspace(0, heights_mm[-1], len(heights_mm), retstep=True)
    return bool(np.abs(heights_mm - places).max() <= np.clip(_ROUNDING_MM, step_mm / 20, step_mm / 4))


def _check_gaps(heights_mm: np.ndarray, positions: np.ndarray) -> None:
    gaps = np.diff(heights_mm)
    widest = int(gaps.argmax())
    if gaps[widest] > MAX_BRIDGED_GAP_MM + 0.01:
        raise InputError(
            f"Slices are missing or unevenly spaced: their spacing runs from {gaps.min():.3g} mm to a gap of "
            f"{gaps[widest]:.3g} mm after S = {positions[widest, 2]:.1f} mm. Only gaps up to "
            f"{MAX_BRIDGED_GAP_MM:g} mm are interpolated. Export the whole series again, or an evenly spaced part."
        )


def _shifted(slices: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Move each slice within its own plane. Cubic splines keep the noise and sharpness that linear ones blur."""
    from scipy import ndimage

    shape = (len(slices), *(int(size) for size in slices.shape[1:] + np.ceil(shifts.max(axis=0))))
    check_size(shape)
    fill = slices.min()
    moved = np.full(shape, fill)
    for source, target, shift in zip(slices, moved, shifts, strict=True):
        row, column = np.rint(shift).astype(int)
        values = ndimage.shift(source, shift - (row, column), output=np.float32, mode="nearest")
        _store(values.clip(fill, source.max()), target[row : row + len(source), column : column + source.shape[1]])
    return moved


def _evenly_spaced(slices: np.ndarray, heights_mm: np.ndarray) -> np.ndarray:
    """Interpolate at the usual spacing, so that most slices stay as they are."""
    usual_mm = np.quantile(np.diff(heights_mm), 0.5, method="lower")
    shape = (round(heights_mm[-1] / usual_mm) + 1, *slices.shape[1:])
    check_size(shape)
    even = np.empty(shape, slices.dtype)
    places = np.interp(np.linspace(0, heights_mm[-1], len(even)), heights_mm, np.arange(len(slices)))
    for target, place in zip(even, places, strict=True):
        below = min(int(place), len(slices) - 2)
        weight = place - below
        _store((1 - weight) * slices[below] + weight * slices[below + 1], target)
    return even


def _store(values: np.ndarray, target: np.ndarray) -> None:
    target[...] = values if target.dtype.kind == "f" else np.rint(values)
