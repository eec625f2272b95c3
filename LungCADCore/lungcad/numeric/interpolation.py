"""Linear interpolation at scattered points, in single precision: about four times as fast as SciPy's."""

import math
from collections.abc import Iterable

import numpy as np


def interpolate(array: np.ndarray, indices: Iterable[np.ndarray]) -> np.ndarray:
    """The array at continuous indices, one array of them for each axis. Indices beyond the array repeat its edge.

    The arrays of indices broadcast against each other. One of integers costs nothing, as its axis needs no blending.
    """
    values = np.ascontiguousarray(array, np.float32).ravel()
    first, blends = np.zeros((), np.intp), []
    for axis, (at, size) in enumerate(zip(indices, array.shape, strict=True)):
        stride = math.prod(array.shape[axis + 1 :])
        if at.dtype.kind == "f" and size > 1:
            at = at.astype(np.float32).clip(0, size - 1)
            below = np.minimum(np.floor(at), size - 2)
            blends.append((stride, at - below))
        else:
            below = at.clip(0, size - 1)
        first = first + below.astype(np.intp) * stride
    return _blended(values, first, blends)


def rays(starts: np.ndarray, directions: np.ndarray, distances: np.ndarray) -> list[np.ndarray]:
    """The indices, as `interpolate` takes them, of points at these distances (their first axis) along rays.

    `starts` and `directions` are (..., axes), and broadcast against each other.
    """
    starts, directions, distances = (np.asarray(values, np.float32) for values in (starts, directions, distances))
    return [
        starts[..., axis] + np.multiply.outer(distances, np.ascontiguousarray(directions[..., axis]))
        for axis in range(directions.shape[-1])
    ]


def _blended(values: np.ndarray, first: np.ndarray, blends: list[tuple[int, np.ndarray]]) -> np.ndarray:
    """The flat values at `first`, blended along each axis with those a stride further, by that axis's fraction."""
    if not blends:
        return values.take(first)
    (stride, fraction), *others = blends
    low, high = _blended(values, first, others), _blended(values[stride:], first, others)
    high -= low
    high *= fraction
    high += low
    return high
