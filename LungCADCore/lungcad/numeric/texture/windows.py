"""Square windows over a stack of images. A patch is an image with one window, so patches and slices share all code."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

_PIXELS_AT_ONCE = 2**16
"""How many pixels of windows are copied at a time: few enough to stay in a processor's cache."""


@dataclass(frozen=True, eq=False)
class Windows:
    """The wanted windows among those whose first pixel lies on a lattice of rows and columns."""

    size: int
    tops: np.ndarray
    lefts: np.ndarray
    wanted: np.ndarray
    """Booleans (image, top, left). Results come in the order of its true entries."""
    _bands: dict[tuple[int, int, bytes], sparse.csr_array] = field(default_factory=dict, repr=False)

    @classmethod
    def whole(cls, count: int, size: int) -> "Windows":
        """One window on each of `count` patches of this size."""
        return cls(size, np.zeros(1, int), np.zeros(1, int), np.ones((count, 1, 1), bool))

    def weighted_sum(self, images: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        """Each window's sum under separable weights, which start at its first pixel."""
        count, height, width = images.shape
        # One product sums each band of rows, and a second each band of columns of the result.
        rows = self._band(0, height, down.astype(images.dtype)) @ images.swapaxes(0, 1).reshape(height, -1)
        sums = self._band(1, width, across.astype(images.dtype)) @ rows.reshape(-1, width).T
        return sums.reshape(-1, len(self.tops), count).T[self.wanted]

    def sum(self, images: np.ndarray, height: int | None = None, width: int | None = None) -> np.ndarray:
        """Each window's sum, or that of its first rows and columns."""
        down, across = np.ones(height or self.size), np.ones(width or self.size)
        return self.weighted_sum(images.astype(np.float64, copy=False), down, across)

    def cut(self, images: np.ndarray, height: int | None = None, width: int | None = None) -> Iterator[np.ndarray]:
        """Copies of the windows, or of their first rows and columns, few enough at a time to stay in the cache."""
        view = sliding_window_view(images, (height or self.size, width or self.size), axis=(1, 2))
        image, row, column = np.nonzero(self.wanted)
        step = max(1, _PIXELS_AT_ONCE // self.size**2)
        for start in range(0, len(image), step):
            part = slice(start, start + step)
            yield view[image[part], self.tops[row[part]], self.lefts[column[part]]]

    def _band(self, axis: int, length: int, weights: np.ndarray) -> sparse.csr_array:
        """The weights of each row or column of windows. Unlike BLAS, a sparse product starts no threads of its own."""
        key = (axis, length, weights.tobytes())
        if key not in self._bands:
            starts, size = (self.tops, self.lefts)[axis], len(weights)
            entries = (np.tile(weights, len(starts)), (starts[:, None] + np.arange(size)).ravel())
            self._bands[key] = sparse.csr_array((*entries, np.arange(len(starts) + 1) * size), (len(starts), length))
        return self._bands[key]


def ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sums over counts, and 0 where nothing was counted."""
    return sums / np.maximum(counts, 1)


def mean_and_sd(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """The mean and population standard deviation from running sums."""
    mean = ratio(sums, counts)
    return [mean, np.sqrt(np.maximum(ratio(squares, counts) - mean * mean, 0))]
