"""A real scan as other scanners would have made it, and with labelled patches planted in its lungs.

The filters and the noise are our choice, and imitate no particular scanner.
"""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import fft, ndimage

from lungcad.learning.parenchyma.shipped.patches import Patches
from lungcad.lungs import lung_labels
from lungcad.parenchyma.slices import Slicing
from lungcad.scan import Grid, Scan, ScanInfo

_FLOOR_HU = -1024


def shifted(scan: Scan, offset_hu: int) -> Scan:
    """Every value moved by this much."""
    return Scan.from_array(scan.array + offset_hu, scan.grid, scan.info)


def clipped(scan: Scan, floor_hu: int) -> Scan:
    """With nothing below this value."""
    return Scan.from_array(np.maximum(scan.array, floor_hu), scan.grid, scan.info)


def noisier(scan: Scan, sd_hu: float) -> Scan:
    """With white noise added."""
    return _stored(scan, scan.array + np.random.default_rng(0).normal(0, sd_hu, scan.array.shape))


def smoother(scan: Scan, sigma_mm: float = 0.4) -> Scan:
    """As a softer kernel would show it."""
    return _stored(scan, _filtered(scan, scan.array, lambda f: np.exp(-2 * (np.pi * sigma_mm * f) ** 2)))


def sharper(scan: Scan, noise_hu: float = 45) -> Scan:
    """As a bone kernel would show it: fine detail and its noise tripled, and the finer noise that it lets through."""
    noise = _filtered(scan, np.random.default_rng(0).normal(size=scan.array.shape), lambda f: np.minimum(f, 0.6) ** 2)
    boosted = _filtered(scan, scan.array, lambda f: 1 + 2 * np.sin(np.pi * np.minimum(f, 0.75)) ** 2)
    return _stored(scan, boosted + noise * noise_hu / noise.std())


def with_pixels(scan: Scan, pixel_mm: float) -> Scan:
    """Resampled in plane."""
    image, zoom = scan.image, scan.grid.spacing_mm[1:] / pixel_mm
    size = [*np.rint(scan.grid.shape[1:] * zoom)[::-1].astype(int).tolist(), scan.grid.shape[0]]
    geometry = (image.GetOrigin(), (pixel_mm, pixel_mm, image.GetSpacing()[2]), image.GetDirection())
    return Scan(sitk.Resample(image, size, sitk.Transform(), sitk.sitkBSpline, *geometry, _FLOOR_HU), scan.info)


def every(scan: Scan, step: int) -> Scan:
    """Some of the slices, which stay as thin as they were."""
    some = scan.crop((slice(None, None, step), slice(None), slice(None)))
    return Scan.from_array(some.array, some.grid, ScanInfo(slice_thickness_mm=Slicing(scan).thickness_mm))


def one_slice(scan: Scan, index: int) -> Scan:
    """One slice, as a 2D file gives it: with no thickness, and a spacing of 1 mm across it."""
    grid = scan.grid.crop((slice(index, index + 1), slice(None), slice(None)))
    steps = grid.steps / [[grid.spacing_mm[0]], [1], [1]]
    return Scan.from_array(scan.array[index : index + 1], Grid(grid.shape, grid.origin, steps))


def planted(scan: Scan, patches: Patches, pixel_mm: float, depth: int = 1) -> tuple[Scan, np.ndarray, np.ndarray]:
    """A scan whose lungs are tiled with patches in their order, with the centres and labels of the whole tiles.

    The body and the pleura stay, so that the lung mask and the calibration have to work as on any scan. The pixels
    are declared to be `pixel_mm` wide, the size assumed for the patches. A tile runs through `depth` slices.
    """
    size, array = patches.images.shape[1], scan.array.astype(np.float32)
    inner = ndimage.minimum_filter(lung_labels(scan) > 0, (1, 7, 7))
    centres: list[tuple[int, ...]] = []
    for layer, row, column in np.ndindex(len(array) // depth, array.shape[1] // size, array.shape[2] // size):
        box = tuple(slice(at * n, (at + 1) * n) for at, n in ((layer, depth), (row, size), (column, size)))
        array[box] = np.where(inner[box], patches.images[len(centres) % len(patches)], array[box])
        if inner[box].all():
            centres.append((layer * depth + depth // 2, row * size + size // 2, column * size + size // 2))
    steps = scan.grid.steps * np.array([1, *(pixel_mm / scan.grid.spacing_mm[1:])])[:, None]
    tiled = Scan.from_array(array.astype(np.int16), Grid(scan.grid.shape, scan.grid.origin, steps), scan.info)
    return tiled, tiled.grid.to_lps(centres), patches.labels[np.arange(len(centres)) % len(patches)]


def _filtered(scan: Scan, array: np.ndarray, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    down, across = (np.arange(array.shape[a]) / (2 * array.shape[a] * scan.grid.spacing_mm[a]) for a in (1, 2))
    spectrum = fft.dctn(np.maximum(array, _FLOOR_HU).astype(np.float32), axes=(1, 2))
    return fft.idctn(spectrum * gain(np.hypot(down[:, None], across)).astype(np.float32), axes=(1, 2))


def _stored(scan: Scan, values: np.ndarray) -> Scan:
    return Scan.from_array(np.maximum(np.rint(values), _FLOOR_HU).astype(np.int16), scan.grid, scan.info)
