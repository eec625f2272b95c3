"""The class of each voxel of the response map, from two aligned breaths.

The thresholds cut the tails of the lung's densities, so the shares follow whatever widens or narrows those tails. A
sharp kernel widens them, and is evened out here. Shrinking and resampling narrow them on expiration, which hides
trapped air. So the expiration only says how much denser each small region gets, and the detail is the inspiration's.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungcad.followup.field import cells, on_grid
from lungcad.lungs.lobes import where_lobes_meet
from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.density import EMPHYSEMA_HU, NormalisedScan
from lungcad.parenchyma.harmonise import MODEL_PIXEL_MM, lung_box
from lungcad.parenchyma.maps import DENSE, EMPHYSEMA, NO_CLASS, NORMAL, SMALL_AIRWAYS
from lungcad.parenchyma.numbers import AIR_TRAPPING_HU
from lungcad.parenchyma.sharpness import FREQUENCIES
from lungcad.scan import Grid, Scan

DENSE_HU = -810
"""The published threshold for dense lung on inspiration."""
_THIN_MM = 1.5
"""The median filter takes in the neighbouring slices only if they are this near."""
_MEDIUM_KERNEL = 1 + 0.3 * np.minimum(3 * FREQUENCIES, 1) ** 2
"""The most contrast that detail keeps, over that in the training patches, at each frequency. It is about that of a
medium kernel (B45f): the same for coarse detail, and 1.3 times for detail that repeats every 3 mm or less."""
_VESSEL_HU, _WALL_HU = -700, -550
"""On inspiration and on expiration: what is denser holds a vessel or the chest wall, which do not empty. Lung of -810
HU that halves its volume reaches -620. Chosen on simulated breaths of three chests, as is the next."""
_FISSURE_MM = 2.0
"""This near a fissure, blur and the registration's error mix in the next lobe, which may empty quite differently."""
_MIXED_WEIGHT = 1e-3
"""Such voxels count only where there are no others."""
_CELL_MM, _BLUR_MM = 2.0, 1.5
"""With the resampling to and from the cells, a region is a Gaussian of about 2 mm: far smaller than a lobule."""
_RATIOS = (1.0, 2.5)
"""Of expiratory to inspiratory tissue density. In a bulla, the ratio itself is that of two noises."""


def evened(density: NormalisedScan) -> Scan:
    """The scan with air at -1000 HU, no sharper than a medium kernel, and blurred if its dose was low."""
    slicing, harmoniser = density.slicing, density.harmoniser
    if harmoniser.gain is not None:
        harmoniser = replace(harmoniser, gain=_MEDIUM_KERNEL * harmoniser.gain)
    hu = np.empty(slicing.scan.grid.shape, np.int16)
    for even, image, lung in zip(*map(slicing.view, (hu, slicing.scan.array, density.lungs)), strict=True):
        even[...] = np.rint(image + harmoniser.offset_hu).clip(-3000, 3000)
        if lung.any():
            box = lung_box(lung, harmoniser.pixel_mm)
            even[box] = np.rint(harmoniser.smoothed(image[box], density.sigma_mm - MODEL_PIXEL_MM).clip(max=3000))
    return Scan.from_array(hu, slicing.scan.grid)


def classify(inspiration: Scan, exhaled_hu: np.ndarray, lobes: np.ndarray | None = None) -> np.ndarray:
    """The class of each voxel, from the median of its neighbours.

    `exhaled_hu` lies on the inspiration's voxels, with NaN outside the lung. Both have air at -1000 HU. `lobes` lies on
    the same voxels, with 0 where they are not known.
    """
    trapped_hu = _trapped_below(inspiration, exhaled_hu, lobes)
    inhaled, axes = inspiration.array, _near_axes(inspiration.grid)
    # A median commutes with a threshold, so these are votes.
    empty, dense, trapped = (
        _summed(marked.view(np.uint8), axes) > 3 ** len(axes) // 2
        for marked in (inhaled < EMPHYSEMA_HU, inhaled > DENSE_HU, inhaled < trapped_hu)
    )
    cases, classes = (dense, empty & trapped, empty, trapped), (DENSE, EMPHYSEMA, NO_CLASS, SMALL_AIRWAYS)
    return np.select(cases, list(map(np.uint8, classes)), np.uint8(NORMAL)) * ~np.isnan(exhaled_hu)


def _trapped_below(inspiration: Scan, exhaled_hu: np.ndarray, lobes: np.ndarray | None) -> np.ndarray:
    """At each voxel, the inspiratory HU that rises to just `AIR_TRAPPING_HU` on expiration.

    Tissue keeps its mass, so within a region the HU above air are all multiplied by one ratio: that of the two means.
    """
    inhaled, grid, axes = inspiration.array, inspiration.grid, _near_axes(inspiration.grid)
    solid = (_summed(inhaled.astype(np.int32), axes) > _VESSEL_HU * 3 ** len(axes)) | (exhaled_hu > _WALL_HU)
    # Their neighbours are left out too, since on expiration a vessel's blur reaches further into the lung.
    mixed = _summed(solid.view(np.uint8), [0, 1, 2]) > 0
    if lobes is not None:
        # A boundary lies just after each marked voxel, so a box of even width reaches equally far to both sides.
        widths = 2 * np.maximum(np.rint(_FISSURE_MM / grid.spacing_mm), 1).astype(int)
        mixed |= ndimage.maximum_filter(where_lobes_meet(lobes), widths)
    weights = np.where(mixed, np.float32(_MIXED_WEIGHT), np.float32(1))
    weights[np.isnan(exhaled_hu)] = 0
    coarse = cells(grid, _CELL_MM)

    def blurred(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(on_grid(values, grid, coarse), _BLUR_MM / coarse.spacing_mm)

    total = blurred(weights) + 1e-12
    before, after = (blurred(np.where(weights, weights * hu, 0)) / total for hu in (inhaled, exhaled_hu))
    ratio = np.clip((after - AIR_HU) / np.maximum(before - AIR_HU, 1), *_RATIOS)
    return on_grid(before + (AIR_TRAPPING_HU - after) / ratio, coarse, grid)


def _near_axes(grid: Grid) -> list[int]:
    return [axis for axis, mm in enumerate(grid.spacing_mm) if mm <= max(_THIN_MM, np.median(grid.spacing_mm))]


def _summed(values: np.ndarray, axes: list[int]) -> np.ndarray:
    """The sum of each voxel and its neighbours along these axes. The array's edge is repeated."""
    for axis in axes:
        own, values = values.swapaxes(0, axis), values.copy()
        sums = values.swapaxes(0, axis)
        sums[1:] += own[:-1]
        sums[:-1] += own[1:]
        sums[0] += own[0]
        sums[-1] += own[-1]
    return values
