"""What the registration compares: the lung's outline and its vessels, which both survive a change of breath.

Where a constant names no source, it was chosen by trial on the simulated breaths of real chests.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.followup.field import on_grid
from lungcad.scan import Grid, Scan

_AIR_HU, _TISSUE_HU = -1000, 0
_DENSEST_LUNG_HU, _FAT_HU = -400, -100
"""Dependent lung can reach -400 HU on expiration. Fat is the least dense tissue of the chest wall."""
_RAMP = (0.4, 0.9)
"""Of the way from the nearby lung's density to fat's: where the wall starts, and where it is whole."""
_BRIGHTEST_VESSEL_HU = 300
"""A vessel's contrast is clipped here, so that large vessels do not outweigh small ones."""
_NOISE_HU = 15
"""Contrast below this is not amplified, so that the grain in a bulla counts for little."""
_NEIGHBOURHOOD = 7
"""In voxels: over which the vessels' contrast is evened out."""
_WALL_WEIGHT = 3
"""The step at the pleura, in standard deviations of the vessels."""


def reduced(scan: Scan, grid: Grid) -> Scan:
    """The scan averaged onto a grid with its axes. Bone reads as soft tissue, so that ribs hold nothing back."""
    # Two or three samples to a new voxel are enough, and spare a float copy of the whole scan.
    skips = np.maximum(grid.spacing_mm / scan.grid.spacing_mm // 2.2, 1).astype(int)
    scan = scan.crop(tuple(slice(None, None, skip) for skip in skips))
    return Scan.from_array(on_grid(np.clip(scan.array, _AIR_HU, _TISSUE_HU), scan.grid, grid), grid)


def wall(hu: np.ndarray) -> np.ndarray:
    """0 in lung, rising to 1 in soft tissue.

    The edge is measured from the lowest value within two voxels, so it stays in place when the lung gets denser.
    """
    lung_hu = np.minimum(ndimage.minimum_filter(hu, 5), _DENSEST_LUNG_HU)
    return np.clip(((hu - lung_hu) / (_FAT_HU - lung_hu) - _RAMP[0]) / (_RAMP[1] - _RAMP[0]), 0, 1)


@dataclass(frozen=True)
class Features:
    """One scan at one resolution."""

    vessels: Scan
    """Thin bright structures in the lung, with a local mean of 0 and a spread of about 1. It is 0 in the chest wall."""
    both: Scan
    """The vessels, and the step at the pleura. That step is the same wherever the lung slides to."""

    @classmethod
    def of(cls, scan: Scan) -> Features:
        # An opening of three voxels removes the vessels. What it removes is their `detail`.
        background = ndimage.grey_opening(scan.array, 3)
        solid = wall(background)
        lung = 1 - solid
        share = ndimage.uniform_filter(lung, _NEIGHBOURHOOD) + 1e-3

        def local_mean(values: np.ndarray) -> np.ndarray:
            return ndimage.uniform_filter(lung * values, _NEIGHBOURHOOD) / share

        detail = np.minimum(scan.array - background, _BRIGHTEST_VESSEL_HU)
        detail -= local_mean(detail)
        vessels = lung * detail / np.sqrt(local_mean(detail**2) + _NOISE_HU**2)
        return cls(Scan.from_array(vessels, scan.grid), Scan.from_array(vessels + _WALL_WEIGHT * solid, scan.grid))
