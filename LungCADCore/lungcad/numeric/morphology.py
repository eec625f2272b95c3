"""Binary morphology, mostly within the slices of a volume.

A dilation is an OR of shifted copies of the mask. Its time grows with a disc's radius, and SciPy's with its area.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

IN_SLICE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
"""The four neighbours within a slice."""
IN_VOLUME = ndimage.generate_binary_structure(3, 1)
"""The six neighbours that share a face."""


def dilate(mask: np.ndarray, radii: Sequence[float] = (1.5, 1.5)) -> np.ndarray:
    """Dilate each slice by an ellipse with these radii in rows and columns; by default, a 3 x 3 square."""
    count, rows, columns = mask.shape
    # Each slice is shifted as one long line, which is far quicker. A gap after each row keeps the rows apart.
    line = columns + int(radii[1])
    plain = np.zeros((count, rows, line), mask.dtype)
    plain[..., :columns] = mask
    plain = plain.reshape(count, rows * line)
    wide, width, grown = plain.copy(), 0, np.zeros_like(plain)
    # From the ellipse's top row to its middle: widen the mask to that row's width, and add it shifted up and down.
    for rise in range(min(int(radii[0]), rows - 1), -1, -1):
        while width + 1 <= radii[1] * math.sqrt(1 - (rise / radii[0]) ** 2):
            width += 1
            or_shifted(wide, plain, width)
        or_shifted(grown, wide, rise * line)
    return np.ascontiguousarray(grown.reshape(count, rows, line)[..., :columns])


def dilate_by_box(mask: np.ndarray, sizes: ArrayLike) -> np.ndarray:
    """Dilate by a box with these odd sizes, for all axes or for each: `ndimage.maximum_filter` for a mask."""
    for axis, size in enumerate(np.broadcast_to(sizes, mask.ndim).tolist()):
        grown = mask.copy()
        for shift in range(1, size // 2 + 1):
            or_shifted(grown.swapaxes(axis, -1), mask.swapaxes(axis, -1), shift)
        mask = grown
    return mask


def or_shifted(target: np.ndarray, source: np.ndarray, shift: int) -> None:
    """Add to `target` the source, shifted both ways along the last axis."""
    target[..., shift:] |= source[..., : -shift or None]
    target[..., : -shift or None] |= source[..., shift:]


def erode(mask: np.ndarray, radii: Sequence[float] = (1.5, 1.5)) -> np.ndarray:
    """The dual of `dilate`. The edge of the image erodes nothing."""
    return ~dilate(~mask, radii)


def close(mask: np.ndarray, radii: Sequence[float]) -> np.ndarray:
    """Fill the dents and gaps of each slice that an ellipse does not fit into."""
    rows, columns = (int(radius) + 1 for radius in radii)
    padded = np.pad(mask, ((0, 0), (rows, rows), (columns, columns)))
    return erode(dilate(padded, radii), radii)[:, rows:-rows, columns:-columns]


class Parts:
    """The connected parts of a mask. Each measure is an array with one value for each part."""

    def __init__(self, mask: np.ndarray, structure: np.ndarray) -> None:
        self._mask = mask
        labels, self.count = ndimage.label(mask, structure)
        self._members = labels[mask]
        self._members -= 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return self._tally(self._members)

    def overlap(self, other: np.ndarray) -> np.ndarray:
        """How many voxels of each part lie in another mask."""
        return self._tally(self._members[other[self._mask]])

    def _tally(self, members: np.ndarray) -> np.ndarray:
        # In pieces, because bincount first widens all of its input to 64 bits.
        pieces = np.array_split(members, 1 + len(members) // max(2**18, self.count))
        return sum((np.bincount(piece, minlength=self.count) for piece in pieces), np.zeros(self.count, int))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over each part of values that broadcast to the mask."""
        weights = np.broadcast_to(values, self._mask.shape)[self._mask]
        return np.bincount(self._members, weights, self.count) / self.sizes

    def select(self, chosen: np.ndarray) -> np.ndarray:
        """The mask of the chosen parts."""
        mask = np.zeros(self._mask.shape, bool)
        mask[self._mask] = chosen[self._members]
        return mask
