"""Two scans of one nodule, brought to like slices and like sharpness. Detail can only be taken away."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungcad.nodule.measure.coverage import slice_mm
from lungcad.nodule.voi import LIMITS_HU
from lungcad.scan import Grid, Point, Scan

_SURROUNDINGS_MM = 42.0
"""As far as the outline network looks."""
_LIKE_THICKNESS = 1.15
"""Slices that differ by less than this ratio are left as they are."""
_LIKE_BLUR_MM = 0.3
"""A smaller difference in sharpness is within the error of its estimate."""
_FINE_MM, _COARSE_MM = 0.7, 2.0
"""The two scales at which the steepness of edges is compared."""
_NO_EDGES = 10.0**4
"""Less `_steepness` than this, a gradient of 10 HU per mm, means that there are no edges to judge sharpness by.

At the coarse scale, noise has about 4 HU per mm, and lung over 40.
"""
_TRIED_BLURS_MM = np.array([0, 0.4, 0.8, 1.3])
"""The blurs that are tried. The matching one is interpolated between them."""


@dataclass(frozen=True, eq=False)
class Patch:
    """The part of an axial scan around a nodule."""

    scan: Scan
    center: Point
    radius_mm: float

    @classmethod
    def around(cls, scan: Scan, center: Point, radius_mm: float) -> "Patch":
        part = _cropped(scan.axial(), center, np.full(3, radius_mm + _SURROUNDINGS_MM))
        hu = np.clip(np.nan_to_num(part.array, nan=LIMITS_HU[0]), *LIMITS_HU, dtype=np.float32)
        return cls(Scan.from_array(hu, part.grid, scan.info), center, radius_mm)


def with_slices_of(patch: Patch, other: Patch) -> Patch:
    """The patch in the other's slices, at the same heights in the nodule; itself unless those are thicker."""
    grid, own_mm, thick_mm = patch.scan.grid, slice_mm(patch.scan), slice_mm(other.scan)
    if thick_mm < _LIKE_THICKNESS * own_mm:
        return patch
    stride = other.scan.grid.spacing_mm[0] / grid.spacing_mm[0]
    first = (grid.to_index(patch.center)[0] - other.scan.grid.to_index(other.center)[0] * stride) % stride
    middles = np.arange(first, grid.shape[0] - 0.5, stride)
    if not len(middles):
        return patch
    # Each new slice is the mean of the old ones that it overlaps. Old ones that overlap each other are already
    # thicker than their step, and widths add up as squares.
    half = np.sqrt(thick_mm**2 - own_mm**2 + grid.spacing_mm[0] ** 2) / grid.spacing_mm[0] / 2
    overlaps = np.clip(half + 0.5 - np.abs(np.arange(grid.shape[0]) - middles[:, None]), 0, 1)
    weights = (overlaps / overlaps.sum(axis=1, keepdims=True)).astype(np.float32)
    hu = (weights @ patch.scan.array.transpose(1, 0, 2)).transpose(1, 0, 2)
    thick = Grid(hu.shape, grid.to_lps([first, 0, 0]), grid.steps * [[stride], [1], [1]])
    return replace(patch, scan=Scan.from_array(hu, thick, replace(patch.scan.info, slice_thickness_mm=thick_mm)))


def with_sharpness_of(patch: Patch, other: Patch) -> Patch:
    """The patch, blurred within its slices until its edges are as soft as the other's; itself if they already are."""
    coarse, other_coarse = _steepness(patch, _COARSE_MM), _steepness(other, _COARSE_MM)
    if min(coarse, other_coarse) < _NO_EDGES:
        return patch
    target = _steepness(other, _FINE_MM) / other_coarse
    if _sharpness(patch, _LIKE_BLUR_MM) <= target:
        return patch
    tried = [_steepness(patch, _FINE_MM) / coarse, *(_sharpness(patch, blur) for blur in _TRIED_BLURS_MM[1:])]
    blur_mm = np.interp(-target, np.negative(tried), _TRIED_BLURS_MM)
    # A sampled Gaussian under a pixel wide blurs less than its SD says, so the blur is made in frequency.
    sigma = (0, *blur_mm / patch.scan.grid.spacing_mm[1:])
    padded = np.pad(patch.scan.array, [(0, 0), (8, 8), (8, 8)], mode="edge")
    spectrum = ndimage.fourier_gaussian(np.fft.rfft2(padded), sigma, padded.shape[-1])
    hu = np.fft.irfft2(spectrum, padded.shape[1:])[:, 8:-8, 8:-8]
    return replace(patch, scan=Scan.from_array(hu, patch.scan.grid, patch.scan.info))


def _sharpness(patch: Patch, blur_mm: float) -> float:
    """How steep the edges near the nodule would be after a further blur: at a fine scale, over a coarse one.

    With the nodule left out, both scans show the same edges, so only the kernel sets this apart.
    """
    return _steepness(patch, np.hypot(_FINE_MM, blur_mm)) / _steepness(patch, np.hypot(_COARSE_MM, blur_mm))


def _steepness(patch: Patch, scale_mm: float) -> float:
    """The mean fourth power of the gradient beside the nodule, in HU a mm. That power leaves noise little say."""
    near = _cropped(patch.scan, patch.center, np.array([4.0, patch.radius_mm + 20, patch.radius_mm + 20]))
    hu, pixel_mm = np.minimum(near.array, 400), near.grid.spacing_mm[1:]
    offsets_mm = (np.moveaxis(np.indices(hu.shape[1:]), 0, -1) - near.grid.to_index(patch.center)[1:]) * pixel_mm
    beside = np.linalg.norm(offsets_mm, axis=-1) > patch.radius_mm + 2 * _COARSE_MM
    sigma = (0, *scale_mm / pixel_mm)
    rows = ndimage.gaussian_filter(hu, sigma, (0, 1, 0)) / pixel_mm[0]
    columns = ndimage.gaussian_filter(hu, sigma, (0, 0, 1)) / pixel_mm[1]
    return float(np.mean((rows**2 + columns**2)[:, beside] ** 2)) if beside.any() else 0.0


def _cropped(scan: Scan, center: Point, reach_mm: np.ndarray) -> Scan:
    middle, reach = scan.grid.nearest_voxel(center), np.rint(reach_mm / scan.grid.spacing_mm).astype(int)
    return scan.crop(tuple(slice(max(at - n, 0), at + n + 1) for at, n in zip(middle, reach, strict=True)))
