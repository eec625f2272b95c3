"""Solid lumps in a lung, such as nodules. Their flanks curve like a tube's, so the Hessian takes them for vessels.

A vessel runs on in some direction at nearly its own girth, and a lump does not. In a blurred image, girth shows as
brightness. The constants are our choice, on the LIDC-IDRI nodules and the chests of docs/anatomy.md.
"""

import numpy as np

from lungcad.lungs.volume import LungVolume
from lungcad.numeric.masks import framed
from lungcad.numeric.resampling import resample
from lungcad.numeric.smoothing import gaussian

_LEAST_PEAKS = {1.25: 0.3, 1.75: 0.35, 2.5: 0.4, 3.5: 0.5, 5.0: 0.6, 7.0: 0.7, 10.0: 0.8, 14.0: 0.8}
"""For each voxel size in mm, how bright a lump's centre must be, where 0 is lung and 1 is soft tissue.

A size suits lumps about four voxels wide. The scanner's blur dims small ones. A large one must be solid, since in
coarse voxels a crowd of vessels is a peak too.
"""
_BLUR_VOXELS = 0.75
_RUNS_ON = 0.65
"""A vessel keeps this share of its peak all along some ray."""
_EDGE = 0.3
"""A lump ends at this share of its peak."""

_REACH = 4
_STEPS = np.argwhere(np.ones((2 * _REACH + 1,) * 3)) - _REACH
_NEIGHBOURS = _STEPS[np.abs(_STEPS).max(axis=1) == 1]
_RAY_ENDS = _STEPS[np.abs(np.linalg.norm(_STEPS, axis=1) - 3.6) < 0.5]
"""A closed shell, 3.6 voxels from the centre."""
_RAY_MIDDLES = np.rint(_RAY_ENDS * 2 / 3).astype(int)
"""A vessel that only passes by is bright at a ray's end, but not here."""


def clear_lumps(lung: LungVolume, lung_hu: float, mask: np.ndarray) -> None:
    """Take the lumps out of a mask on the lung's grid. `lung_hu` is the density of its plain parenchyma."""
    tissue, step_mm = (lung.values - np.int16(lung_hu)).clip(0) * lung.inside, 1.0
    cut = np.array([[lung.inside.take(end, axis).any() for end in (0, -1)] for axis in range(3)])
    for voxel_mm, least in _LEAST_PEAKS.items():
        tissue = resample(tissue, [np.arange(0, n, voxel_mm / step_mm) for n in tissue.shape])
        step_mm = voxel_mm
        # Where the scan cuts the lung, all that it cuts runs on. Elsewhere there is nothing beyond the lung.
        blurred = np.pad(gaussian(tissue, _BLUR_VOXELS, "nearest", truncate=2), _REACH * cut, "edge")
        blurred = np.pad(blurred, _REACH * ~cut)
        for centre in _lump_centres(blurred, least * -lung_hu):
            middle, reach = (centre - _REACH) * voxel_mm, _REACH * voxel_mm
            box = tuple(
                slice(max(0, int(at - reach)), min(n, int(at + reach)))
                for at, n in zip(middle, mask.shape, strict=True)
            )
            around = resample(blurred, [np.arange(part.start, part.stop) / voxel_mm + _REACH for part in box])
            mask[box] &= around < _EDGE * blurred[tuple(centre)]


def _lump_centres(blurred: np.ndarray, least: float) -> np.ndarray:
    """The voxels of the peaks above `least` from which no ray stays bright. The array's frame holds none."""
    flat, strides = blurred.ravel(), np.array(blurred.strides) // blurred.itemsize
    peaks = np.flatnonzero(framed(blurred[(slice(_REACH, -_REACH),) * 3] > least, _REACH))
    for offset in _NEIGHBOURS @ strides:
        peaks = peaks[flat[peaks] >= flat[peaks + offset]]
    ends, middles = (flat[peaks[:, None] + steps @ strides] for steps in (_RAY_ENDS, _RAY_MIDDLES))
    lumps = peaks[np.minimum(ends, middles).max(axis=1) < _RUNS_ON * flat[peaks]]
    return np.transpose(np.unravel_index(lumps, blurred.shape))
