"""Copies of labelled patches as another breath or another scanner would show them.

The patches are all at full inspiration, and their classes differ in noise. Without these copies a model learns that
a shallow breath or a low dose is disease. The ranges are our own choice.
"""

import numpy as np
from scipy import fft, ndimage

from lungcad.parenchyma.air import AIR_HU


def scale_density(patches: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each patch with this many times the tissue per volume of air. Air, solid tissue and noise stay the same."""
    tissue = np.clip(1 - ndimage.gaussian_filter(patches, (0, 1, 1)) / AIR_HU, 0, 1)
    factors = factors[:, None, None]
    # A voxel that is a share t tissue has t / (1 - t) tissue per air. Times f, its share is f t / (1 + (f - 1) t).
    return patches - AIR_HU * (factors * tissue / (1 + (factors - 1) * tissue) - tissue)


def trap_air(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal patches turned into air trapping: evenly less tissue, and vessels of about half the cross-section.

    The lung's median falls to between -955 and -930 HU, and by at least a quarter of its tissue.
    """
    patches = patches.astype(np.float32)
    level = np.median(patches, axis=(1, 2), keepdims=True)
    # The chest wall, which is left alone, is dense tissue at least 7 pixels wide. Vessels rise 30 HU above the lung.
    wall = ndimage.maximum_filter(ndimage.grey_opening(patches, (1, 7, 7)) > -500, (1, 3, 3))
    vessels = np.maximum(ndimage.gaussian_filter(patches, (0, 0.6, 0.6)) - level - 30, 0)
    thinned = patches - vessels * rng.uniform(0.4, 0.6, level.shape)
    factors = np.minimum(rng.uniform(45, 70, len(patches)) / (level.ravel() - AIR_HU), 0.75)
    return np.where(wall, patches, scale_density(thinned, factors)).astype(np.float32)


def change_scanner(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Patches with the errors that harmonising leaves: of the air value, the sharpness and the noise."""
    count, size, _ = patches.shape
    # The frequency of each term of the cosine transform, in cycles per pixel.
    cycles = np.arange(size) / (2 * size)
    frequency = np.hypot(cycles[:, None], cycles).astype(np.float32)
    # From white noise to that of filtered back-projection, through softer and sharper kernels.
    reach = rng.uniform(0.3, 0.7, (count, 1, 1))
    colour = (frequency + 0.01) ** rng.uniform(0, 0.5, (count, 1, 1)) * np.exp(-((frequency / reach) ** 2))
    colour /= np.sqrt(np.mean(colour**2, axis=(1, 2), keepdims=True))
    # About three patches in five get noise, of up to 40 HU.
    noise = rng.standard_normal(patches.shape) * colour * np.maximum(rng.uniform(-25, 40, (count, 1, 1)), 0)
    # A Gaussian blur whose variance is -0.15 to 0.45 square pixels. A negative one sharpens, up to a limit.
    gain = np.exp(-2 * np.pi**2 * np.minimum(frequency, 0.35) ** 2 * rng.uniform(-0.15, 0.45, (count, 1, 1)))
    spectrum = (fft.dctn(patches, axes=(1, 2), norm="ortho") + noise) * gain
    # The air value is off by about 5 HU.
    return (fft.idctn(spectrum, axes=(1, 2), norm="ortho") + rng.normal(0, 5, (count, 1, 1))).astype(np.float32)
