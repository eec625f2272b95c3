"""Small operations on binary objects."""

import numpy as np
from scipy import ndimage

from lungcad.numeric.morphology import or_shifted

ALL_NEIGHBOURS = np.ones((3, 3, 3), bool)
_FAR = 180
"""The greatest depth that is measured, in voxels. Twice its square just fits in 16 bits."""
_CACHED_VALUES = 2**17
"""As many 16-bit numbers as a processor's cache is sure to hold."""


def indices_of(mask: np.ndarray) -> np.ndarray:
    """What `np.argwhere` gives, several times as fast."""
    return np.array(np.unravel_index(np.flatnonzero(mask), mask.shape)).T


def filled(mask: np.ndarray) -> np.ndarray:
    """The mask with its holes filled. It must not touch the array's sides."""
    # The corner voxel belongs to the outside. Every other part of the background is a hole.
    labels, _ = ndimage.label(~mask)
    return labels != labels.flat[0]


def object_nearest(mask: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The connected object of a mask that comes closest to a continuous index."""
    if not mask.any():
        return mask
    labels, count = ndimage.label(mask)
    if count == 1:
        return mask
    voxels = indices_of(mask)
    return labels == labels[tuple(voxels[np.argmin(((voxels - index) ** 2).sum(axis=1))])]


def depth(mask: np.ndarray) -> np.ndarray:
    """Each voxel's distance, in voxels, from the nearest one outside the mask."""
    return np.sqrt(squared_depth(mask), dtype=float)


def squared_depth(mask: np.ndarray, in_slice: bool = False) -> np.ndarray:
    """The exact square of `depth`, in a volume or within each of its slices, up to a depth of 180 voxels.

    A squared distance is a sum over the axes, so its minimum is taken along one axis after another (Saito and
    Toriwaki, Pattern Recognition 1994;27:1551). On a nodule, trying every pair is quicker than SciPy's search.
    """
    squares = mask * np.uint16(_FAR**2)
    for axis in range(in_slice, mask.ndim):
        lines = np.ascontiguousarray(squares.swapaxes(0, axis))
        steps = np.arange(len(lines))
        costs = np.minimum((steps[:, None] - steps) ** 2, _FAR**2).astype(np.uint16)[..., None]
        flat, count = lines.reshape(len(lines), -1), max(1, _CACHED_VALUES // lines.size)
        nearest = [(flat + costs[first : first + count]).min(axis=1) for first in steps[::count]]
        squares = np.concatenate(nearest).reshape(lines.shape).swapaxes(0, axis)
    return np.ascontiguousarray(squares)


def opened(depths: np.ndarray, radius: float) -> np.ndarray:
    """The opening, by a ball of this radius in voxels, of the mask that has these depths."""
    centres = depths > radius  # the erosion: where the ball's centre can lie
    return depth(~centres) <= radius if centres.any() else centres


def grown(mask: np.ndarray) -> np.ndarray:
    """The mask with the voxels that share a face with it."""
    result = mask.copy()
    for axis in range(mask.ndim):
        or_shifted(result.swapaxes(axis, -1), mask.swapaxes(axis, -1), 1)
    return result
