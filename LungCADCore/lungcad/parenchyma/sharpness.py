"""The sharpness of a scan, measured at the pleura.

The pleura is a step of known shape in every chest, healthy or not. How the scan draws it gives the reconstruction's
modulation transfer function (MTF), whatever the kernel is called and however noisy the scan is.

The distances, levels and counts are our choice, unless a comment gives another source.
"""

import numpy as np
from scipy import ndimage

FREQUENCIES = np.linspace(0, 0.6, 13)
"""Cycles per millimetre."""
TRAINING_MTF = np.array([1, 1, 0.99, 0.94, 0.85, 0.73, 0.6, 0.48, 0.37, 0.28, 0.2, 0.14, 0.09])
"""Measured in the same way on the training patches that show the chest wall. A test repeats the measurement."""
_WIENER_FLOOR = 0.15
"""Keeps the filter from raising frequencies of which the scan passes less than this share: they are mostly noise."""
_ACROSS_MM = np.arange(-20, 21) * 0.25
"""Where a profile is sampled across the edge: 5 mm to either side."""
_ALONG_MM = np.array([-1.5, 0, 1.5])
"""Each profile is the mean of three, this far along the edge."""
_EDGE_HU = -450
"""About halfway from lung to soft tissue."""
_POINTS_PER_IMAGE = 400
_FEWEST_PROFILES = 30


def edge_profiles(hu: np.ndarray, near: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    """Profiles from lung (0) to soft tissue (1) across the clean edges of one image, where `near` is true."""
    smooth = ndimage.gaussian_filter(hu, 1.2 / pixel_mm)
    solid = smooth > _EDGE_HU
    points = np.argwhere(solid & ~ndimage.binary_erosion(solid, border_value=1) & near)
    points = points[:: len(points) // _POINTS_PER_IMAGE + 1]
    slopes = np.column_stack([slope[tuple(points.T)] for slope in np.gradient(smooth, *pixel_mm)])
    normals = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-9)
    tangents = normals[:, ::-1] * (1, -1)
    spline = ndimage.spline_filter(hu, output=np.float32)

    def sample(shifts_mm: np.ndarray) -> np.ndarray:
        across = (_ACROSS_MM + shifts_mm[:, None])[:, None, :, None] * normals[:, None, None]
        where = points[:, None, None] + (across + _ALONG_MM[:, None, None] * tangents[:, None, None]) / pixel_mm
        return ndimage.map_coordinates(spline, np.moveaxis(where, -1, 0), prefilter=False, cval=np.nan).mean(axis=1)

    # A profile's area says where its edge lies, with far less noise than the place where it crosses one half.
    middle = np.abs(_ACROSS_MM) <= 2
    area = _normalised(sample(np.zeros(len(points))))[:, middle].mean(axis=1)
    # The middle is 17 samples, or 4.25 mm, wide.
    profiles = _normalised(sample(np.nan_to_num(0.5 - area) * 4.25))
    return profiles[np.isfinite(profiles).all(axis=1)]


def modulation_transfer(profiles: np.ndarray) -> np.ndarray | None:
    """The MTF at `FREQUENCIES`, or `None` with too few profiles."""
    if len(profiles) < _FEWEST_PROFILES:
        return None
    # Motion and a pleura that slopes through the slice only ever blur, so the steepest edges show the kernel.
    steepness = (profiles * np.sign(_ACROSS_MM))[:, np.abs(_ACROSS_MM) <= 1.5].sum(axis=1)
    edge = np.median(profiles[steepness >= np.percentile(steepness, 60)], axis=0)
    # The edge's slope is the line spread function. It is tapered to 0 from 3 to 5 mm, and its cosine transform taken.
    where = (_ACROSS_MM[1:] + _ACROSS_MM[:-1]) / 2
    line = np.diff(edge) * np.cos(np.pi / 2 * np.clip((np.abs(where) - 3) / 2, 0, 1)) ** 2
    return np.cos(2 * np.pi * FREQUENCIES[:, None] * where) @ line / line.sum()


def matching_gain(mtf: np.ndarray) -> np.ndarray:
    """The filter, at `FREQUENCIES`, that brings a scan of this MTF to the training patches'."""
    # The least MTF only keeps the division finite.
    mtf, floor = np.maximum(mtf, 0.03), _WIENER_FLOOR**2
    # Sharpening is damped where the scan kept almost no signal, since only noise would come back.
    damping = np.minimum((1 + floor / TRAINING_MTF**2) / (1 + floor / mtf**2), 1)
    return TRAINING_MTF / mtf * damping


def relative_sharpness(mtf: np.ndarray) -> float:
    """The contrast of detail that repeats every 3 mm, over that in the training patches."""
    return float(np.interp(1 / 3, FREQUENCIES, mtf / TRAINING_MTF))


def _normalised(profiles: np.ndarray) -> np.ndarray:
    """Scaled from 0 to 1, or NaN unless the ends are even lung and even soft tissue."""
    lung, wall = profiles[:, _ACROSS_MM <= -3], profiles[:, _ACROSS_MM >= 3]
    low, high = lung.mean(axis=1, keepdims=True), wall.mean(axis=1, keepdims=True)
    # Lung lies below -650 HU, and fat and muscle within 170 HU of water. A vessel or a rib makes an end uneven.
    clean = (low < -650) & (np.abs(high) < 170) & (np.ptp(lung, axis=1) + np.ptp(wall, axis=1) < 400)[:, None]
    return (profiles - low) / np.where(clean, high - low, np.nan)
