"""Masked normalised cross-correlation (Padfield 2012).

ITK has it too, but only for every shift of any overlap, which takes ten times as long as those that a click needs.
"""

import numpy as np
from scipy import fft


def correlate(target: np.ndarray, template: np.ndarray, least_overlap: float) -> np.ndarray:
    """The correlation for each place of the template within the target. NaN marks the voxels to leave out.

    It is 0 where they share fewer than `least_overlap` voxels, or where either is flat.
    """
    shape = [fft.next_fast_len(size, real=True) for size in target.shape]
    within = tuple(slice(0, outer - inner + 1) for outer, inner in zip(target.shape, template.shape, strict=True))
    # The spectra of the target (a) and the template (b) to the powers 0, 1 and 2, each 0 where it is left out.
    # Their products give, for every shift at once, the six sums over the overlap that Pearson's correlation needs.
    (a0, a1, a2), (b0, b1, b2) = (
        [fft.rfftn(np.nan_to_num(power), shape) for power in (~np.isnan(array) * 1.0, array, array**2)]
        for array in (target.astype(float), template.astype(float))
    )
    count, sum_a, sum_b, sum_aa, sum_bb, sum_ab = (
        fft.irfftn(a * b.conj(), shape)[within] for a, b in ((a0, b0), (a1, b0), (a0, b1), (a2, b0), (a0, b2), (a1, b1))
    )
    count = np.maximum(np.rint(count), 1)
    spread_a, spread_b = sum_aa - sum_a**2 / count, sum_bb - sum_b**2 / count
    # A variance below 0.001 counts as flat, so that rounding error in the transforms cannot pass for a match.
    usable = (count >= least_overlap) & (np.minimum(spread_a, spread_b) > 1e-3 * count)
    return np.where(usable, (sum_ab - sum_a * sum_b / count) / np.sqrt(np.where(usable, spread_a * spread_b, 1)), 0)


def peak(scores: np.ndarray) -> np.ndarray:
    """The index of the highest score, refined between voxels by a parabola along each axis."""
    best = np.array(np.unravel_index(scores.argmax(), scores.shape))
    refined = best.astype(float)
    for axis, step in enumerate(np.eye(3, dtype=int)):
        if 0 < best[axis] < scores.shape[axis] - 1:
            before, top, after = (scores[tuple(best + side * step)] for side in (-1, 0, 1))
            # The vertex of the parabola through the three scores.
            refined[axis] += (after - before) / max(2 * (2 * top - before - after), 1e-9)
    return refined
