"""What air reads on a scan. It should be -1000 HU, but some archives hold scans that are 75 HU off."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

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
    blocks, airways = [], []
    for hu, lung in zip(images, lungs, strict=True):
        outside, inside = _air_spaces(hu, lung, pixel_mm)
        blocks.append(_whole_blocks(hu, outside, max(4, round(_BLOCK_MM / pixel_mm))))
        airways.append(hu[inside])
    values, airway = np.concatenate(blocks), np.concatenate(airways)
    levels = np.median(values, axis=1)
    plausible = (levels > _PLAUSIBLE_HU[0]) & (levels < _PLAUSIBLE_HU[1])
    # Padding is constant, as is a background that was painted out; real air is noisy. A median is unmoved by
    # clipping at -1024 until half the pixels are clipped, and a block that straddles padding fails the same check.
    noisy = (values == levels[:, None]).mean(axis=1) < 0.45
    if np.count_nonzero(plausible & noisy) >= _FEWEST_BLOCKS:
        return _commonest(levels[plausible & noisy]), "around the body"
    if len(airway) >= _FEWEST_AIRWAY_PIXELS and _PLAUSIBLE_HU[0] < np.median(airway) < _PLAUSIBLE_HU[1]:
        excess = _AIRWAY_EXCESS_HU if np.ptp(airway) else 0
        return float(np.median(airway)) - excess, "in the airways, less scatter,"
    return None, ""


def _air_spaces(hu: np.ndarray, lung: np.ndarray, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Air that reaches the image's border, and air enclosed between the lungs, both well away from any tissue."""
    spaces, _ = ndimage.label((hu < _BODY_HU) & ~ndimage.maximum_filter(lung, 3))
    outside = np.isin(spaces, np.concatenate([spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1]]))
    clear = ndimage.minimum_filter(spaces > 0, 2 * round(2.5 / pixel_mm) + 1)
    between = np.zeros_like(lung)
    between[ndimage.find_objects(lung.view(np.uint8))[0]] = True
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
