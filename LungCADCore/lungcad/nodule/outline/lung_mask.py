"""The local lung mask, which keeps the chest wall and the mediastinum out of a nodule."""

import numpy as np
from scipy import ndimage

from lungcad.nodule.voi import Voi
from lungcad.numeric.regions import depth, opened
from lungcad.numeric.resampling import resample

AERATED_HU = -450.0
"""About halfway from lung to soft tissue."""
_COARSE_VOXELS = 20
"""The closing runs on a copy of the VOI that is this many voxels wide, for speed."""
_WALL_RADIUS_MM = 6.0
"""Tissue that holds a ball of this radius is no vessel or spicule."""
_SKIN_MM = 1.5
"""How far the wall's blurred edge reaches into the lung."""


def local_lung_mask(voi: Voi) -> np.ndarray:
    """Aerated lung, closed with a ball as wide as the VOI so that it bridges the dent of a pleural nodule."""
    aerated = voi.hu < AERATED_HU
    stride = max(voi.hu.shape) / _COARSE_VOXELS
    coarse = resample(aerated, [np.arange(0, n, stride) for n in voi.hu.shape]) > 0.5
    if not coarse.any():
        return aerated
    radius = _COARSE_VOXELS // 2
    beyond_reach = depth(~np.pad(coarse, radius, mode="edge")) > radius
    if not beyond_reach.any():
        return np.ones_like(aerated)
    clearance = resample(depth(~beyond_reach), [np.arange(n) / stride + radius for n in voi.hu.shape])
    return aerated | (clearance > radius)


def chest_wall(voi: Voi, nodule: np.ndarray) -> np.ndarray:
    """The wall, mediastinum and diaphragm beside a nodule, with their blurred skin: where no correction may go.

    The local lung mask alone cuts into an organ that bulges into the lung, so thick tissue that joins on is added.
    """
    beyond_lung = ~local_lung_mask(voi) & ~nodule
    if not beyond_lung.any():
        return beyond_lung
    dense = (ndimage.gaussian_filter(voi.hu, 0.8) > AERATED_HU) & ~nodule
    thick = opened(depth(dense), _WALL_RADIUS_MM / voi.voxel_mm)
    wall = ndimage.binary_propagation(beyond_lung, mask=beyond_lung | thick)
    return (depth(~wall) * voi.voxel_mm <= max(_SKIN_MM, voi.voxel_mm)) & ~nodule
