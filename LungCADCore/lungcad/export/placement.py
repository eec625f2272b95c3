"""Whether two grids share their voxels, whatever the order of their axes."""

import numpy as np

from lungcad.scan import Grid

_ROUNDING_VOXELS = 0.05
"""Saving a scene or a file rounds the geometry, by far less than this."""


def axial_box(part: Grid, whole: Grid, tolerance_voxels: float = _ROUNDING_VOXELS) -> tuple[slice, ...] | None:
    """Where `part.axial()` lies in `whole.axial()`, or None if it is no crop of that."""
    part, whole = part.axial(), whole.axial()
    corners = np.vstack([np.zeros(3), np.diag(np.array(part.shape) - 1)])
    found = whole.to_index(part.to_lps(corners))
    start = np.rint(found[0]).astype(int)
    stop = start + part.shape
    if np.abs(found - start - corners).max() > tolerance_voxels or (start < 0).any() or (stop > whole.shape).any():
        return None
    return tuple(map(slice, start, stop))


def same_voxels(one: Grid, other: Grid, tolerance_voxels: float = _ROUNDING_VOXELS) -> bool:
    return one.axial().shape == other.axial().shape and axial_box(one, other, tolerance_voxels) is not None
