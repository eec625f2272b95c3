"""The scan that another visit would have given of the same nodule: other slices, another grid, kernel and noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.scan import Grid, Point, Scan, ScanInfo

_FINE_MM = 0.25
"""The step at which the scan is interpolated along its axis before it is averaged into new slices."""
_GIVING_WAY_MM = 12.0
"""The thickness of the shell of lung that a grown nodule compresses."""


@dataclass(frozen=True)
class Protocol:
    slice_mm: float
    blur_mm: float = 0.0
    """The SD of a further blur within the slices. Below zero, a sharpening that undoes about that much."""
    noise_hu: float = 15.0


def rescan(scan: Scan, protocol: Protocol, rng: np.random.Generator) -> Scan:
    """An axial scan in contiguous slices at a random phase, on a grid shifted by a random part of a pixel."""
    step_mm, pixel_mm = scan.grid.spacing_mm[0], scan.grid.spacing_mm[1:]
    count = scan.grid.shape[0]
    centres = np.arange(rng.uniform(0, protocol.slice_mm), (count - 1) * step_mm, protocol.slice_mm) / step_mm
    # The scan's own slices already average over their step, so only the rest of the new thickness is added.
    added_mm = np.sqrt(max(protocol.slice_mm**2 - step_mm**2, 0))
    parts = int(added_mm / _FINE_MM) + 1
    within = ((np.arange(parts) + 0.5) / parts - 0.5) * added_mm / step_mm
    shift = rng.uniform(-0.5, 0.5, 2)
    slices = _spline_weights(centres[:, None] + within, count).mean(axis=1)
    rows, columns = (_spline_weights(np.arange(n) + s, n) for n, s in zip(scan.grid.shape[1:], shift, strict=True))
    hu = rows @ np.tensordot(slices, scan.array, 1) @ columns.T
    hu += rng.normal(0, protocol.noise_hu, hu.shape)
    blurred = ndimage.gaussian_filter(hu, (0, *abs(protocol.blur_mm) / pixel_mm))
    # Sharpening is an unsharp mask: it adds what the blur would take away.
    hu = blurred if protocol.blur_mm >= 0 else 2 * hu - blurred
    steps = scan.grid.steps * [[protocol.slice_mm / step_mm], [1], [1]]
    grid = Grid(hu.shape, scan.grid.to_lps([centres[0], *shift]), steps)
    return Scan.from_array(np.rint(hu).astype(np.int16), grid, ScanInfo(slice_thickness_mm=protocol.slice_mm))


def _spline_weights(indices: np.ndarray, count: int) -> np.ndarray:
    """What each of `count` samples adds to a cubic spline at these continuous indices, on a last axis."""
    return np.stack([ndimage.map_coordinates(unit, indices[None], mode="nearest") for unit in np.eye(count)], axis=-1)


def grown(scan: Scan, center: Point, radius_mm: float, factor: float) -> Scan:
    """The scan with the ball of this radius magnified. The lung around it gives way, less with distance."""
    offsets = scan.grid.to_lps(np.moveaxis(np.indices(scan.grid.shape), 0, -1)) - center
    distance_mm = np.linalg.norm(offsets, axis=-1, keepdims=True) + 1e-9
    edge_mm, far_mm = factor * radius_mm, factor * radius_mm + _GIVING_WAY_MM
    source_mm = np.where(
        distance_mm < far_mm, np.interp(distance_mm, [0, edge_mm, far_mm], [0, radius_mm, far_mm]), distance_mm
    )
    indices = scan.grid.to_index(center + offsets * source_mm / distance_mm)
    hu = ndimage.map_coordinates(scan.array.astype(np.float32), np.moveaxis(indices, -1, 0), mode="nearest")
    return Scan.from_array(hu, scan.grid, scan.info)
