"""What no correction can undo: clipping, heavy noise, contrast medium, and slices that are thicker than they seem.

The limits are our choice, from twelve chests and their simulated rescans.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.parenchyma.air import AIR_HU, air_pixels, whole_blocks
from lungcad.parenchyma.harmonise import Harmoniser, lung_box, sample_indices
from lungcad.parenchyma.lattice import beside_lungs
from lungcad.parenchyma.slices import THICKEST_MM, Slicing

NOISIEST_HU = 18.0
"""Of `Harmoniser.matched_noise_hu`. Standard doses give 7 to 13, and 100 HU of white noise on top gives about 18."""
_HIGHEST_FLOOR_HU = AIR_HU + 10
_CLIPPED_AIR_SHARE = 0.7
"""A floor at the value of air takes half of air's pixels. One that takes more lies above air, by an unknown amount."""
_CLIPPED_LUNG_SHARE = 0.002
"""Without air to go by, this share of the lung at its lowest value shows a floor."""
_ENHANCED_BLOOD_HU = 90
"""Blood reads 30 to 55 HU without contrast medium."""
_BLOCK_MM = 6
_FEWEST_BLOCKS = 10
_SHARED_GRAIN = 0.65
"""The grain of adjacent slices correlates by 0.2 to 0.45 where they do not overlap."""


@dataclass(frozen=True)
class Quality:
    """The faults of one scan."""

    clipped_at_hu: float | None
    """The value at which the scan was cut off, if that hides the difference between lung and air."""
    too_noisy: bool
    contrast: bool
    """From the header, or from the blood between the lungs."""
    interpolated: bool
    """Whether the slices were resampled on reading, or share so much of their grain that they must be over 3 mm."""

    @property
    def usable(self) -> bool:
        """Whether the scan can be labelled and normalised."""
        return self.clipped_at_hu is None and not self.too_noisy


def measure_quality(slicing: Slicing, lungs: np.ndarray, harmoniser: Harmoniser) -> Quality:
    """Judge a scan by a few of its slices."""
    images, masks, info = slicing.view(slicing.scan.array), slicing.view(lungs), slicing.scan.info
    chosen, pixel_mm = sample_indices(masks), harmoniser.pixel_mm
    sample = [(images[index], masks[index] > 0) for index in chosen]
    middle = min(chosen[len(chosen) // 2], len(images) - 2)
    shared = _shared_grain(images[middle : middle + 2], masks[middle] > 0, pixel_mm) if slicing.has_volume else 0.0
    # Slices of thickness t that lie d apart share 1 - d / t of their noise.
    overlapping = shared > _SHARED_GRAIN and slicing.grid.spacing_mm[0] > THICKEST_MM * (1 - shared)
    return Quality(
        _clipped_at(sample, float(pixel_mm.mean())),
        harmoniser.matched_noise_hu > NOISIEST_HU,
        bool(info.contrast) or _blood_hu(sample, float(pixel_mm.mean())) > _ENHANCED_BLOOD_HU,
        bool(info.resampling or overlapping),
    )


def _clipped_at(sample: Sequence[tuple[np.ndarray, np.ndarray]], pixel_mm: float) -> float | None:
    """The value at which air's pixels pile up, if it lies above air and no lung is lighter."""
    lung_hu = np.concatenate([hu[lung] for hu, lung in sample])
    if lung_hu.min() <= _HIGHEST_FLOOR_HU:
        return None
    air = np.concatenate([air_pixels(hu, lung, pixel_mm) for hu, lung in sample])
    if not len(air):
        return float(lung_hu.min()) if np.mean(lung_hu == lung_hu.min()) > _CLIPPED_LUNG_SHARE else None
    floor_hu = float(np.median(air))
    piled = np.mean(air == floor_hu) > _CLIPPED_AIR_SHARE
    return floor_hu if piled and _HIGHEST_FLOOR_HU < floor_hu <= lung_hu.min() else None


def _blood_hu(sample: Sequence[tuple[np.ndarray, np.ndarray]], pixel_mm: float) -> float:
    """The usual density between the front halves of the lungs, fat left out: that of the heart and great vessels."""
    levels = []
    for hu, lung in sample:
        between = ~beside_lungs(lung) & ~lung
        between[round(np.average(np.arange(len(lung)), weights=lung.sum(axis=1))) :] = False
        blocks = whole_blocks(hu, between, max(2, round(_BLOCK_MM / pixel_mm)))
        levels += [level for level in np.median(blocks, axis=1) if level > 0]
    return float(np.median(levels)) if len(levels) >= _FEWEST_BLOCKS else 0.0


def _shared_grain(pair: np.ndarray, lung: np.ndarray, pixel_mm: np.ndarray) -> float:
    """The correlation of the finest detail of two slices, in lung that is free of vessels."""
    if not lung.any():
        return 0.0
    box = lung_box(lung, pixel_mm)
    pair, lung = pair[:, box[0], box[1]].astype(np.float32), lung[box]
    # Free of vessels: no neighbour lies 150 HU above the lung.
    calm = lung & (ndimage.maximum_filter(pair.max(axis=0), 3) < np.median(pair[0][lung]) + 150)
    first, second = (pair - ndimage.uniform_filter(pair, (1, 3, 3)))[:, calm].astype(float)
    return float(np.sum(first * second) / (np.sqrt(np.sum(first**2) * np.sum(second**2)) + 1e-9))
