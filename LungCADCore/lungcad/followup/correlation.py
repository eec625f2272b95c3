"""Normalised cross-correlation of two arrays at every shift."""

import numpy as np
import SimpleITK as sitk


def correlate(
    target: np.ndarray, target_mask: np.ndarray, template: np.ndarray, template_mask: np.ndarray, least_overlap: int
) -> np.ndarray:
    """The correlation where both masks hold, or 0 where they share fewer than `least_overlap` voxels.

    Entry `i` puts the template's first voxel on the target's voxel `i - template.shape + 1`.
    """
    arrays = (target, template, target_mask, template_mask)
    images = [sitk.GetImageFromArray(array.astype(np.float32)) for array in arrays]
    return sitk.GetArrayFromImage(sitk.MaskedFFTNormalizedCorrelation(*images, int(least_overlap)))


def peak(scores: np.ndarray) -> np.ndarray:
    """The index of the highest score, refined between voxels by a parabola along each axis."""
    best = np.array(np.unravel_index(scores.argmax(), scores.shape))
    refined = best.astype(float)
    for axis, step in enumerate(np.eye(3, dtype=int)):
        if 0 < best[axis] < scores.shape[axis] - 1:
            before, top, after = (scores[tuple(best + side * step)] for side in (-1, 0, 1))
            refined[axis] += (after - before) / max(2 * (2 * top - before - after), 1e-9)
    return refined
