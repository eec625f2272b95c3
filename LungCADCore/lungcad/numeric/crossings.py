"""Where a field crosses zero, between its samples."""

import numpy as np


def edge_crossings(field: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the field changes sign between neighbours along one axis.

    Returns the flat index of the first sample of each such pair, and the crossing's continuous index (crossing, axis),
    found by linear interpolation.
    """
    inside, crosses = (field > 0).swapaxes(0, axis), np.zeros(field.shape, bool)
    np.not_equal(inside[:-1], inside[1:], out=crosses.swapaxes(0, axis)[:-1])
    edges, values = np.flatnonzero(crosses), field.ravel()
    near, far = values[edges], values[edges + crosses.strides[axis]]
    points = np.array(np.unravel_index(edges, field.shape), float)
    points[axis] += near / (near - far)
    return edges, points.T


def last_crossing(profiles: np.ndarray, never: float = np.nan) -> np.ndarray:
    """The continuous index at which each profile (first axis) last falls below zero; `never` if it is never above."""
    count, flat = len(profiles), profiles.reshape(len(profiles), -1)
    # The index just past each profile's last positive sample, or 0 if it has none.
    after = ((flat > 0) * np.arange(1, count + 1, dtype=np.int16)[:, None]).max(axis=0)
    columns = np.arange(flat.shape[1])
    inner, outer = flat[after - 1, columns], flat[np.minimum(after, count - 1), columns]
    fraction = np.divide(inner, inner - outer, out=np.zeros_like(inner), where=inner > outer)
    return np.where(after > 0, after - 1.0 + fraction, never).reshape(profiles.shape[1:])
