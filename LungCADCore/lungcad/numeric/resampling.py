"""Linear resampling between grids that share their axes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

_BAND_ROWS, _SMALL_MATRIX = 24, 64**2
"""A matrix with more entries than `_SMALL_MATRIX` is applied `_BAND_ROWS` rows at a time. Only speed depends on them.
"""


def resample(
    array: np.ndarray,
    positions: Sequence[np.ndarray] | np.ndarray,
    *,
    average: bool = True,
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """The array at evenly spaced continuous indices along each axis, as float32.

    Positions beyond the array repeat its edge. With `average`, wide steps average the voxels that they pass.
    Only the voxels under the positions are read, and `prepare` sees them first.
    """
    box, weights = zip(*(_weights(at, n, average) for at, n in zip(positions, array.shape, strict=True)), strict=True)
    return along_axes(np.ascontiguousarray(prepare(array[box]), dtype=np.float32), weights)


def along_axes(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """The array with each of its last three axes multiplied by a matrix, shaped (new size, old size)."""
    # Small products, one for each plane and band, so that BLAS starts no threads (see `lungcad.numeric.products`).
    for axis in (-2, -1, -3):
        matrix, shape = matrices[axis], list(array.shape)
        shape[axis] = len(matrix)
        result = np.empty(shape, np.result_type(array, matrix))
        for new, old in _bands(matrix):
            if axis == -1:
                np.matmul(array[..., old], matrix[new, old].T, out=result[..., new])
            else:
                source, target = array.swapaxes(axis, -2), result.swapaxes(axis, -2)
                np.matmul(matrix[new, old], source[..., old, :], out=target[..., new, :])
        array = result
    return array


def _bands(matrix: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of blocks that hold every non-zero entry of a matrix. Interpolation's are mostly zeros."""
    if matrix.size <= _SMALL_MATRIX:
        yield slice(None), slice(None)
        return
    for start in range(0, len(matrix), _BAND_ROWS):
        rows = slice(start, start + _BAND_ROWS)
        used = np.asarray(matrix[rows].any(axis=0))
        yield rows, slice(used.argmax(), len(used) - used[::-1].argmax())


def _weights(positions: np.ndarray, size: int, average: bool) -> tuple[slice, np.ndarray]:
    """The voxels that positions along one axis need, and the matrix (position, voxel) of their weights.

    Each row is a triangle that sums to 1. It reaches one voxel to each side, or one step if `average` and that is
    wider.
    """
    width = max(1.0, abs(positions[1] - positions[0])) if average and len(positions) > 1 else 1.0
    inside = np.clip(positions, 0, size - 1)
    first, last = max(0, int(inside.min() - width)), min(size - 1, int(inside.max() + width))
    weights = np.maximum(0, 1 - np.abs(inside[:, None] - np.arange(first, last + 1)) / width)
    return slice(first, last + 1), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
