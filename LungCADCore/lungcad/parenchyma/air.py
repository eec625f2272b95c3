"""What air reads on a scan. It should be -1000 HU, but some archives hold scans that are 75 HU off.

The levels and counts are our choice, from the air of twelve chests, unless a comment gives another source.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lungcad.numeric.masks import bounding_box

AIR_HU = -1000.0
_PLAUSIBLE_HU = (-1150, -850)
"""What air can read: within 150 HU of its true value."""
_BODY_HU = -500
"""Halfway from air to water."""
_BLOCK_MM = 6
"""Air is measured in squares this wide, whose medians are steady against noise."""
_FEWEST_BLOCKS = 20
_FEWEST_AIRWAY_PIXELS = 20
_DOUBT_HU = 25
"""Two readings of air that differ by less are taken to agree."""
_AIRWAY_EXCESS_HU = 40
"""Scatter and partial volume make the large airways read about this much above the air around the body."""
_CALIBRATED_AIRWAY_HU = (-1025, -905)
"""They read anywhere in this range on slices whose air is right, so such a reading is no ground for a shift."""
_AIRWAY_UNDER_LUNG_HU = 50
"""A dense reading in the airways is trusted only if it still lies this far below the lung's median."""


def measure_air(images: Sequence[np.ndarray], lungs: Sequence[np.ndarray], pixel_mm: float) -> tuple[float | None, str]:
    """The HU of air on these slices, and where it was found: around the body, else in the large airways."""
    fronts, backs, airways, lung_levels = [], [], [], []
    size = max(4, round(_BLOCK_MM / pixel_mm))
    for hu, lung in zip(images, lungs, strict=True):
        outside, inside = _air_spaces(hu, lung, pixel_mm)
        outside = _without_corners(outside & ~_padding(hu), 2 * _FEWEST_BLOCKS * size**2)
        behind = np.arange(len(hu))[:, None] > np.flatnonzero(lung.any(axis=1)).mean()
        fronts.append(whole_blocks(hu, outside & ~behind, size))
        backs.append(whole_blocks(hu, outside & behind, size))
        airways.append(hu[inside & (hu > _PLAUSIBLE_HU[0] - 200)])
        lung_levels.append(np.median(whole_blocks(hu, lung, size), axis=1))
    airway, in_lung = np.concatenate(airways), np.concatenate(lung_levels)
    airway_hu = float(np.median(airway)) if len(airway) >= _FEWEST_AIRWAY_PIXELS else np.inf
    light_lung_hu, usual_lung_hu = np.percentile(in_lung, (2, 50)) if len(in_lung) else (np.inf, np.inf)
    lightest_hu = float(min(airway_hu, light_lung_hu))
    front_hu, back_hu = (_around_the_body(np.concatenate(blocks)) for blocks in (fronts, backs))
    # Nothing in the body is lighter than air. If something is, a tight field of view showed only foam or bedding.
    if back_hu is not None and back_hu > max(airway_hu, AIR_HU + _DOUBT_HU):
        back_hu = None
    around_hu = _free_air(front_hu, back_hu)
    if around_hu is not None and around_hu < lightest_hu + _DOUBT_HU:
        return around_hu, "around the body"
    too_light = lightest_hu < _CALIBRATED_AIRWAY_HU[0]
    too_dense = lightest_hu > _CALIBRATED_AIRWAY_HU[1] and airway_hu < usual_lung_hu - _AIRWAY_UNDER_LUNG_HU
    air_hu = lightest_hu - _AIRWAY_EXCESS_HU
    if (too_light or too_dense) and _PLAUSIBLE_HU[0] < air_hu < _PLAUSIBLE_HU[1]:
        return air_hu, "in the airways, less scatter,"
    return None, ""


def air_pixels(hu: np.ndarray, lung: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The values of one slice's air: around the front of the body, where no table lies, or else in the airways."""
    outside, inside = _air_spaces(hu, lung, pixel_mm)
    front = _without_corners(outside, _FEWEST_BLOCKS * round(_BLOCK_MM / pixel_mm) ** 2)
    front[round(np.flatnonzero(lung.any(axis=1)).mean()) :] = False
    return hu[front if front.any() else inside]


def _free_air(front_hu: float | None, back_hu: float | None) -> float | None:
    """Of the air on either side of the body, that which is not the table's foam. The table is usually behind."""
    if back_hu is None:
        return front_hu
    if front_hu is None:
        # Foam reads above air by an unknown amount, so alone it is no ground for lowering the scan.
        return back_hu if back_hu < AIR_HU + _DOUBT_HU / 5 else None
    return back_hu if back_hu < front_hu - _DOUBT_HU / 2 else front_hu


def _around_the_body(blocks: np.ndarray) -> float | None:
    """The usual median of blocks of air. Clipping leaves a median alone until half the pixels are clipped."""
    levels = np.median(blocks, axis=1)
    # Padding and painted-out backgrounds are constant, and never denser than air should be.
    real = (np.ptp(blocks, axis=1) > 0) | (levels > AIR_HU)
    usable = real & (levels > _PLAUSIBLE_HU[0]) & (levels < _PLAUSIBLE_HU[1])
    if np.count_nonzero(usable) < _FEWEST_BLOCKS:
        return None
    level = _commonest(levels[usable])
    # A block whose median is its minimum is over half clipped. With a third of them so, the level is not known.
    clipped = usable & (levels == blocks.min(axis=1)) & (levels < AIR_HU - 20)
    return None if np.count_nonzero(clipped) > np.count_nonzero(usable) / 3 else level


def _air_spaces(hu: np.ndarray, lung: np.ndarray, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Air that reaches the image's border, and air enclosed between the lungs, both well away from any tissue."""
    spaces, _ = ndimage.label((hu < _BODY_HU) & ~ndimage.maximum_filter(lung, 3))
    outside = np.isin(spaces, np.concatenate([spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1]]))
    # 2.5 mm from tissue, its blur is gone.
    clear = ndimage.minimum_filter(spaces > 0, 2 * round(2.5 / pixel_mm) + 1)
    between = np.zeros_like(lung)
    between[bounding_box(lung)] = True
    return clear & outside & ~between, clear & ~outside & between


def _padding(hu: np.ndarray) -> np.ndarray:
    """The constant that fills the corners beyond a round field of view. An offset can lift it above -1000 HU."""
    corners = hu[[0, 0, -1, -1], [0, -1, 0, -1]]
    return (hu == corners[0]) & (_squared_radii(hu.shape) > 0.9) & (np.ptp(corners) == 0)


def _squared_radii(shape: tuple[int, ...]) -> np.ndarray:
    """1 on the ellipse that touches the image's sides."""
    down, across = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    return down**2 + across**2


def _without_corners(air: np.ndarray, fewest_pixels: int) -> np.ndarray:
    """The air well within the round field of view, if there is enough, so that padded corners change nothing."""
    central = air & (_squared_radii(air.shape) < 0.9)
    return central if np.count_nonzero(central[: len(air) // 2]) >= fewest_pixels else air


def whole_blocks(hu: np.ndarray, mask: np.ndarray, size: int) -> np.ndarray:
    """The values (block, pixel) of the tiles that lie wholly in the mask."""
    rows, columns = hu.shape[0] // size, hu.shape[1] // size
    values, inside = (
        array[: rows * size, : columns * size].reshape(rows, size, columns, size).swapaxes(1, 2) for array in (hu, mask)
    )
    return values[inside.all(axis=(2, 3))].reshape(-1, size * size)


def _commonest(levels: np.ndarray) -> float:
    """The typical level of air: the mean of the half of the values that lie closest together.

    That leaves out the readings from clothes, blankets and the foam in the scanner's table.
    """
    ordered, half = np.sort(levels), len(levels) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    return float(ordered[start : start + half + 1].mean())
