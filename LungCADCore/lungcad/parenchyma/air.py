"""What air reads on a scan. It should be -1000 HU, but some archives hold scans that are 75 HU off."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lungcad.masks import bounding_box

AIR_HU = -1000.0
_PLAUSIBLE_HU = (-1150, -850)
_BODY_HU = -500
_BLOCK_MM = 6
_FEWEST_BLOCKS = 20
_FEWEST_AIRWAY_PIXELS = 20
_AIRWAY_EXCESS_HU = 15
"""Scatter makes the trachea read this much above the air around the body, roughly."""


def measure_air(images: Sequence[np.ndarray], lungs: Sequence[np.ndarray], pixel_mm: float) -> tuple[float | None, str]:
    """The HU of air on these slices, and where it was found: around the body, else in the large airways."""
    blocks, airways, lung_levels = [], [], []
    size = max(4, round(_BLOCK_MM / pixel_mm))
    for hu, lung in zip(images, lungs, strict=True):
        outside, inside = _air_spaces(hu, lung, pixel_mm)
        blocks.append(_whole_blocks(hu, outside, size))
        airways.append(hu[inside & (hu > _PLAUSIBLE_HU[0] - 200)])
        lung_levels.append(np.median(_whole_blocks(hu, lung, size), axis=1))
    airway, in_lung = np.concatenate(airways), np.concatenate(lung_levels)
    airway_hu = float(np.median(airway)) if len(airway) >= _FEWEST_AIRWAY_PIXELS else np.inf
    # Nothing in the body is lighter than air. If something is, a tight field of view showed only foam or clothes.
    lightest_hu = min(airway_hu, np.percentile(in_lung, 2) if len(in_lung) else np.inf)
    around_hu = _around_the_body(np.concatenate(blocks))
    if around_hu is not None and around_hu < lightest_hu + _AIRWAY_EXCESS_HU:
        return around_hu, "around the body"
    if _PLAUSIBLE_HU[0] < airway_hu < min(_PLAUSIBLE_HU[1], lightest_hu + 2 * _AIRWAY_EXCESS_HU):
        return airway_hu - (_AIRWAY_EXCESS_HU if np.ptp(airway) else 0), "in the airways, less scatter,"
    return None, ""


def _around_the_body(blocks: np.ndarray) -> float | None:
    """The usual median of blocks of air. Clipping leaves a median alone until half the pixels are clipped."""
    levels = np.median(blocks, axis=1)
    # Padding and painted-out backgrounds are constant, and never denser than air should be.
    real = (np.ptp(blocks, axis=1) > 0) | (levels > AIR_HU)
    usable = real & (levels > _PLAUSIBLE_HU[0]) & (levels < _PLAUSIBLE_HU[1])
    if np.count_nonzero(usable) < _FEWEST_BLOCKS:
        return None
    level = _commonest(levels[usable])
    clipped = usable & (levels == blocks.min(axis=1)) & (levels < AIR_HU - 20)
    return None if np.count_nonzero(clipped) > np.count_nonzero(usable) / 3 else level


def _air_spaces(hu: np.ndarray, lung: np.ndarray, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Air that reaches the image's border, and air enclosed between the lungs, both well away from any tissue."""
    spaces, _ = ndimage.label((hu < _BODY_HU) & ~ndimage.maximum_filter(lung, 3))
    outside = np.isin(spaces, np.concatenate([spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1]]))
    clear = ndimage.minimum_filter(spaces > 0, 2 * round(2.5 / pixel_mm) + 1)
    between = np.zeros_like(lung)
    between[bounding_box(lung)] = True
    return clear & outside & ~between, clear & ~outside & between


def _whole_blocks(hu: np.ndarray, mask: np.ndarray, size: int) -> np.ndarray:
    """The values (block, pixel) of the tiles that lie wholly in the mask."""
    rows, columns = hu.shape[0] // size, hu.shape[1] // size
    values, inside = (
        array[: rows * size, : columns * size].reshape(rows, size, columns, size).swapaxes(1, 2) for array in (hu, mask)
    )
    return values[inside.all(axis=(2, 3))].reshape(-1, size * size)


def _commonest(levels: np.ndarray) -> float:
    """The mean of the narrowest half, which leaves out clothes, blankets and the table's foam."""
    ordered, half = np.sort(levels), len(levels) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    return float(ordered[start : start + half + 1].mean())
