"""Recognising a MIP or MinIP by its values, where no DICOM header says what it is.

Noise makes CT rise and fall from voxel to voxel, with peaks as sharp as its troughs. Where slabs overlap by half or
more, a bright voxel is the maximum of at least two in a row. So a MIP has sharp troughs and no sharp peaks, and a MinIP
the reverse. Blurring and resampling treat peaks and troughs alike.
"""

import numpy as np

from lungcad.errors import InputError

_LINES_A_SIDE, _LINE_VOXELS = 24, 96
"""The size of the sample along each axis. Judging all three takes 4 ms."""
_LEAST_TURNS, _LEAST_TURN_SHARE = 300, 0.01
"""Fewer peaks, in all or for each voxel, show no noise to judge by."""
_BLUNT, _SHARP = 0.02, 0.1
"""Shares of peaks or troughs that are one voxel wide.

In eleven real chests both are over 0.75; a MIP's peaks have 0.
"""


def check_no_projection(values: np.ndarray) -> None:
    """Raise `InputError` if a volume is a maximum or minimum over overlapping slabs, along any axis."""
    for axis in range(values.ndim):
        peaks, troughs = _sharp_shares(_lines(values, axis))
        if min(peaks, troughs) < _BLUNT and max(peaks, troughs) > _SHARP:
            kind = "maximum intensity projection (MIP)" if peaks < troughs else "minimum intensity projection (MinIP)"
            raise InputError(f"The values are those of a {kind}, in which sizes and HU are wrong. Use the original CT.")


def _lines(values: np.ndarray, axis: int) -> np.ndarray:
    """The middle parts of evenly spread lines along an axis, one a row."""
    along = np.moveaxis(values, axis, -1)
    start = max(along.shape[-1] - _LINE_VOXELS, 0) // 2
    across = (slice(None, None, -(-size // _LINES_A_SIDE)) for size in along.shape[:-1])
    sample = along[(*across, slice(start, start + _LINE_VOXELS))]
    return sample.reshape(-1, sample.shape[-1]).astype(np.float32)


def _sharp_shares(lines: np.ndarray) -> tuple[float, float]:
    """The shares of the peaks and of the troughs that are one voxel wide. Both are 0 if there are too few."""
    steps = np.diff(lines)
    line, place = np.nonzero(steps)
    rises = steps[line, place] > 0
    turns = (np.diff(line) == 0) & (rises[:-1] != rises[1:])
    peaks, troughs, sharp = turns & rises[:-1], turns & rises[1:], np.diff(place) == 1
    if min(peaks.sum(), troughs.sum()) < max(_LEAST_TURNS, _LEAST_TURN_SHARE * lines.size):
        return 0, 0
    return float(sharp[peaks].mean()), float(sharp[troughs].mean())
