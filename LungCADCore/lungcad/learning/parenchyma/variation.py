"""Copies of labelled patches as another breath, another place in the lung and another scanner would show them.

The labellers drew normal patches in clear, peripheral lung, and the classes differ in noise. Without these copies a
model learns that vessels, a shallow breath or a low dose are disease.
"""

import numpy as np
from scipy import fft, ndimage

from lungcad.parenchyma.air import AIR_HU

_BLUR_PIXELS = 0.8
"""The sigma of the training patches' point spread, roughly."""
_TISSUE_HU = 40


def scale_density(patches: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each patch with this many times the tissue per volume of air. Air, solid tissue and noise stay the same."""
    tissue = np.clip(1 - ndimage.gaussian_filter(patches, (0, 1, 1)) / AIR_HU, 0, 1)
    factors = factors[:, None, None]
    return patches - AIR_HU * (factors * tissue / (1 + (factors - 1) * tissue) - tissue)


def trap_air(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal patches turned into air trapping: evenly less tissue, and vessels of about half the cross-section.

    The lung's median falls to between -955 and -930 HU, and by at least a quarter of its tissue.
    """
    patches = patches.astype(np.float32)
    level = np.median(patches, axis=(1, 2), keepdims=True)
    wall = ndimage.maximum_filter(ndimage.grey_opening(patches, (1, 7, 7)) > -500, (1, 3, 3))
    vessels = np.maximum(ndimage.gaussian_filter(patches, (0, 0.6, 0.6)) - level - 30, 0)
    thinned = patches - vessels * rng.uniform(0.4, 0.6, level.shape)
    factors = np.minimum(rng.uniform(45, 70, len(patches)) / (level.ravel() - AIR_HU), 0.75)
    return np.where(wall, patches, scale_density(thinned, factors)).astype(np.float32)


def add_anatomy(patches: np.ndarray, rng: np.random.Generator, wall_share: float = 0.25) -> np.ndarray:
    """Patches with vessels, bronchi and, in this share of them, the chest wall drawn in."""
    count, size, _ = patches.shape
    tissue, air = np.zeros((2, *patches.shape), np.float32)
    crowding = rng.uniform(0, 1, count) ** 2
    for _ in range(10):
        chosen = np.flatnonzero(rng.random(count) < crowding)
        radius = np.minimum(0.55 + rng.exponential(0.7, (len(chosen), 1, 1)), 5)
        # A thin vessel fills only part of the slice.
        drawn = _disc(_distance(rng, len(chosen), size, radius), radius) * np.minimum(radius * radius / 3, 1)
        tissue[chosen] = np.maximum(tissue[chosen], drawn * rng.uniform(0.3, 1, radius.shape))
    for _ in range(2):
        chosen = np.flatnonzero(rng.random(count) < 0.5 * crowding)
        radius = rng.uniform(1, 3, (len(chosen), 1, 1))
        distance = _distance(rng, len(chosen), size, radius)
        lumen = _disc(distance, radius)
        ring = (_disc(distance, radius + 1.3) - lumen) * radius * rng.uniform(0.1, 0.3, radius.shape)
        tissue[chosen], air[chosen] = np.maximum(tissue[chosen], ring) * (1 - lumen), np.maximum(air[chosen], lumen)
    chosen = np.flatnonzero(rng.random(count) < wall_share)
    tissue[chosen] = np.maximum(tissue[chosen], _wall(rng, len(chosen), size))
    tissue, air = (ndimage.gaussian_filter(share, (0, _BLUR_PIXELS, _BLUR_PIXELS)) for share in (tissue, air))
    return patches + tissue * (_TISSUE_HU - patches) + air * (AIR_HU - patches)


def change_scanner(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Patches with the errors that harmonising leaves: of the air value, the sharpness and the noise."""
    count, size, _ = patches.shape
    cycles = np.arange(size) / (2 * size)
    frequency = np.hypot(cycles[:, None], cycles).astype(np.float32)
    # From white noise to that of filtered back-projection, each seen through the patches' kernel.
    colour = (frequency + 0.01) ** rng.uniform(0, 0.5, (count, 1, 1)) * np.exp(-((frequency / 0.3) ** 2))
    colour /= np.sqrt(np.mean(colour**2, axis=(1, 2), keepdims=True))
    noise = rng.standard_normal(patches.shape) * colour * np.maximum(rng.uniform(-10, 32, (count, 1, 1)), 0)
    gain = np.exp(-2 * np.pi**2 * np.minimum(frequency, 0.35) ** 2 * rng.uniform(-0.12, 0.25, (count, 1, 1)))
    spectrum = (fft.dctn(patches, axes=(1, 2), norm="ortho") + noise) * gain
    return (fft.idctn(spectrum, axes=(1, 2), norm="ortho") + rng.normal(0, 5, (count, 1, 1))).astype(np.float32)


def _axes(rng: np.random.Generator, count: int, size: int, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates about these centres, turned at random."""
    angle = rng.uniform(0, 2 * np.pi, (count, 1, 1))
    down, across = np.arange(size)[:, None] - centres[0], np.arange(size) - centres[1]
    return down * np.cos(angle) + across * np.sin(angle), across * np.cos(angle) - down * np.sin(angle)


def _distance(rng: np.random.Generator, count: int, size: int, radius: np.ndarray) -> np.ndarray:
    """The distance from the axis of a tube that crosses the slice somewhere, more or less obliquely."""
    along, across = _axes(rng, count, size, rng.uniform(0, size - 1, (2, count, 1, 1)))
    return np.hypot(along / (1 + rng.exponential(1.5, radius.shape) ** 1.5), across)


def _disc(distance: np.ndarray, radius: np.ndarray) -> np.ndarray:
    return np.clip(radius + 0.5 - distance, 0, 1)


def _wall(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """A curved pleura that spares the centre. It is soft where it slopes through the slice."""
    along, across = _axes(rng, count, size, np.full((2, count, 1, 1), size // 2))
    depth = across - rng.uniform(1, size / 2, (count, 1, 1)) + along**2 * rng.uniform(-0.01, 0.04, (count, 1, 1))
    return np.clip(depth / (1 + rng.exponential(1.5, (count, 1, 1))), 0, 1)
