"""What every part of the library asks of a binary mask."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage


def bounding_box(mask: np.ndarray, margin: ArrayLike = 0) -> tuple[slice, ...]:
    """The box around the non-zero voxels of a mask that has some. `margin` is in voxels, for all axes or for each."""
    # On a whole scan, projecting the mask onto its axes is far quicker than `ndimage.find_objects`.
    shadow = np.asarray(mask.any(axis=0))
    lines = [mask.any(axis=tuple(range(1, mask.ndim)))]
    lines += [shadow.any(axis=tuple(a for a in range(shadow.ndim) if a != axis)) for axis in range(shadow.ndim)]
    spans, margins = (np.nonzero(line)[0] for line in lines), np.full(mask.ndim, margin).tolist()
    return tuple(slice(max(int(span[0]) - m, 0), int(span[-1]) + 1 + m) for span, m in zip(spans, margins, strict=True))


def framed(array: np.ndarray, width: int, value: float = 0) -> np.ndarray:
    """What `np.pad` gives with a constant, without its overhead."""
    result = np.full([size + 2 * width for size in array.shape], value, array.dtype)
    result[(slice(width, -width),) * array.ndim] = array
    return result


def largest_object(mask: np.ndarray) -> np.ndarray:
    """The largest face-connected part of a mask, which is empty if the mask is."""
    labels, count = ndimage.label(mask)
    return labels == np.bincount(labels.ravel())[1:].argmax() + 1 if count > 1 else labels > 0


def dice(one: np.ndarray, other: np.ndarray) -> float:
    """The Dice overlap. It is 0 for two empty masks, so that a refusal to outline counts as a miss."""
    return float(2 * (one & other).sum() / (one.sum() + other.sum())) if one.any() else 0.0


def deepest_voxel(mask: np.ndarray, spacing_mm: ArrayLike) -> np.ndarray:
    """The index of the voxel that lies furthest inside a mask. What lies beyond the array counts as outside."""
    depth_mm = ndimage.distance_transform_edt(np.pad(mask, 1), spacing_mm)
    return np.subtract(ndimage.maximum_position(depth_mm), 1)


def marked_by_half(bits: np.ndarray, readers: int) -> np.ndarray:
    """The voxels that at least half of the readers marked, where each bit of a voxel is one reader's mark."""
    return 2 * np.bitwise_count(bits) >= readers
