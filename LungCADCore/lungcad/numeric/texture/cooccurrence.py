"""Haralick's features of each window's symmetric co-occurrence matrix, over horizontal and vertical neighbours.

Haralick, Shanmugam and Dinstein, IEEE Transactions on Systems, Man, and Cybernetics 1973;3:610.
"""

import numpy as np
from scipy.special import xlogy

from lungcad.numeric.texture.runs import find_runs
from lungcad.numeric.texture.windows import Windows, ratio


def cooccurrence_features(levels: np.ndarray, bins: int, windows: Windows) -> list[np.ndarray]:
    """Angular second moment, contrast, correlation, inverse difference moment and entropy (in nats).

    Pixels of a negative level take no part. No matrix is built: three features are sums over pairs, and the other
    two come from sorting each window's pairs.
    """
    size, unused = windows.size, bins * bins - 1
    sums, codes = np.zeros((5, np.count_nonzero(windows.wanted))), []
    for first, second, shape in (
        (levels[:, :, :-1], levels[:, :, 1:], (size, size - 1)),
        (levels[:, :-1], levels[:, 1:], (size - 1, size)),
    ):
        low, gap = np.minimum(first, second).astype(np.int64), np.abs(first - second).astype(np.int64)
        both = low >= 0
        # Summed over pairs, these give their count, contrast, homogeneity, and the mean level and squared level.
        terms = (1, gap * gap, 1 / (1 + gap * gap), low + gap / 2, (low * low + (low + gap) ** 2) / 2)
        sums += [windows.sum(both * term, *shape) for term in terms]
        # One number for each cell of the matrix's upper half. Those below `bins` lie on the diagonal.
        # numpy sorts 32-bit numbers with the vector instructions of any recent processor, and narrower ones far slower.
        code = np.where(both, gap * bins + low, unused).astype(np.uint32)
        codes.append(windows.cut(code, *shape))
    pairs = sums[0]
    contrast, homogeneity, mean, square = ratio(sums[1:], pairs)
    variance = square - mean * mean
    # In a symmetric matrix, contrast = 2 * (variance - covariance). A flat window gets a correlation of 1.
    correlation = 1 - np.divide(contrast, 2 * variance, out=np.zeros_like(variance), where=variance > 1e-9)
    tables = _cell_tables(2 * size * (size - 1))
    cells = [_cell_sums(across, down, bins, tables) for across, down in zip(*codes, strict=True)]
    squares, logs = np.concatenate(cells).T
    total = np.maximum(2 * pairs, 1)  # the matrix counts each pair in both orders
    return [squares / total**2, contrast, correlation, homogeneity, np.log(total) - logs / total]


def _cell_tables(pairs: int) -> np.ndarray:
    """What c equal pairs add to the sums over the matrix's cells of n^2 (real part) and n log n (imaginary part).

    The rows are: off the diagonal, where they fill two cells with c; on it, where they fill one with 2c; and unused.
    """
    c = np.arange(pairs + 1.0)
    return np.stack([2 * c * c + 2j * xlogy(c, c), 4 * c * c + 1j * xlogy(2 * c, 2 * c), 0 * c])


def _cell_sums(across: np.ndarray, down: np.ndarray, bins: int, tables: np.ndarray) -> np.ndarray:
    """Each window's sums of n^2 and n log n over its cells. Once the codes are sorted, a run's length is a count."""
    count = len(across)
    codes = np.concatenate([across.reshape(count, -1), down.reshape(count, -1)], axis=1)
    codes.sort(axis=1)
    starts, lengths = find_runs(codes)
    found = codes.ravel()[starts]
    # The row of `tables`: 0 off the diagonal, 1 on it, 2 for pairs that take no part.
    kind = (found < bins).view(np.uint8) + 2 * (found == bins * bins - 1).view(np.uint8)
    lengths += kind.astype(np.intp) * tables.shape[1]
    # The two sums travel as one complex number, which halves the look-ups.
    sums = np.add.reduceat(tables.take(lengths), np.searchsorted(starts, np.arange(count) * codes.shape[1]))
    return np.column_stack([sums.real, sums.imag])
