"""Changing the resolution of a whole scan, one slice at a time, so that memory stays flat."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from lungcad.threads import threaded


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A plane with the same extent in another shape, as float32: interpolated linearly, or averaged if it shrinks."""
    image = Image.fromarray(np.ascontiguousarray(plane, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def centres(count: int, among: float) -> np.ndarray:
    """The middles of `count` equal cells, as continuous indices among other cells with the same extent."""
    return (np.arange(count) + 0.5) * (among / count) - 0.5


def shrunk(
    volume: np.ndarray, shape: tuple[int, ...], prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """As `resized`, for a volume. `prepare` sees each run of slices before it is averaged."""
    run = max(1, len(volume) // shape[0])

    def mean(start: int) -> np.ndarray:
        slices = prepare(volume[start : start + run])
        return resized(slices.sum(axis=0, dtype=np.float32), shape[1:]) / len(slices)

    planes = np.stack(list(threaded(mean, range(0, len(volume), run))))
    return interpolated(planes, centres(shape[0], len(volume) / run))


def interpolated(planes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The planes at continuous indices. Positions beyond the ends repeat them."""
    positions = positions.clip(0, len(planes) - 1)
    below = positions.astype(int)
    share = (positions - below).astype(np.float32).reshape(-1, *[1] * (planes.ndim - 1))
    return planes[below] * (1 - share) + planes[np.minimum(below + 1, len(planes) - 1)] * share
