"""Bringing a scan to the training patches' air value, sharpness, noise and pixel size, from the image alone.

The constants are our choice, unless a comment gives another source.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage

from lungcad.numeric.masks import bounding_box
from lungcad.numeric.texture.filters import blur
from lungcad.parenchyma.air import AIR_HU, measure_air
from lungcad.parenchyma.result import Harmonisation
from lungcad.parenchyma.robust_features import OUTSIDE_HU
from lungcad.parenchyma.sharpness import (
    FREQUENCIES,
    edge_profiles,
    matching_gain,
    modulation_transfer,
    relative_sharpness,
)

MODEL_PIXEL_MM = 0.7
"""The training patches' pixel size is not recorded. This is the one assumed."""
NOISIEST_HU = 15.0
"""`feature_noise` near the top of what the models train on. A scan above it is smoothed down to it."""
_SMOOTHINGS_MM = (0.0, 0.25, 0.35, 0.45, 0.6)
"""The Gaussian sigmas that are tried. The needed one is interpolated between them, by its variance."""
_SAMPLE_SLICES = 9
_MARGIN_MM = 6
_DARKEST_HU = -1300
"""The scanner's padding is clipped here, below any noise in air."""
_CLIPPED_DEPTH = 0.55
"""How far below the floor a clipped pixel lay on average, in SDs of the noise (a normal tail of about a quarter)."""


@dataclass(frozen=True, eq=False)
class HarmonisedSlice:
    """The part of a slice that holds lung, on the model's pixels. Outside the lung it holds `OUTSIDE_HU`."""

    hu: np.ndarray
    box: tuple[slice, ...]
    """That part, on the scan's slice."""
    zoom: np.ndarray
    """Model pixels for each of the scan's, down and across."""

    def nearest(self, axis: int, indices: np.ndarray) -> np.ndarray:
        """The rows (axis 0) or columns of `hu` in which these of `box` lie."""
        return np.minimum(((indices + 0.5) * self.zoom[axis]).astype(int), self.hu.shape[axis] - 1)

    def framed(self, window: int) -> np.ndarray:
        """`hu` with a frame, so that the window centred on each pixel starts at that pixel's index."""
        return np.pad(self.hu, (window // 2, window - window // 2), constant_values=OUTSIDE_HU)


@dataclass(frozen=True, eq=False)
class Harmoniser:
    """The corrections for one scan. The default corrects pixel size alone."""

    pixel_mm: np.ndarray
    offset_hu: float = 0.0
    gain: np.ndarray | None = None
    smoothing_mm: float = 0.0
    floor_hu: float = -np.inf
    """Where the scanner clipped its values."""
    clipped_depth_hu: float = 0.0
    matched_noise_hu: float = 0.0
    """`feature_noise` at the patches' sharpness, before any smoothing. It follows the dose, and hardly the kernel."""

    def apply(self, image: np.ndarray, lung: np.ndarray) -> HarmonisedSlice:
        """Correct one slice. One cosine transform filters it and resamples it."""
        box = lung_box(lung, self.pixel_mm)
        hu = self._shifted(image[box])
        before, after = np.array([_quick_sizes(n, mm) for n, mm in zip(hu.shape, self.pixel_mm, strict=True)]).T
        padding = [(0, padded - size) for padded, size in zip(before, hu.shape, strict=True)]
        spectrum = fft.dctn(np.pad(hu, padding, "symmetric"), norm="forward")[: after[0], : after[1]]
        down, across = (np.arange(spectrum.shape[a]) / (2 * before[a] * self.pixel_mm[a]) for a in (0, 1))
        spectrum *= self._response(down, across, self.smoothing_mm)
        zoom = after / before
        height, width = np.ceil(hu.shape * zoom).astype(int)
        hu = fft.idctn(spectrum, s=tuple(after), norm="forward")[:height, :width]
        rows, columns = (
            np.minimum(((np.arange(hu.shape[a]) + 0.5) / zoom[a]).astype(int), lung[box].shape[a] - 1) for a in (0, 1)
        )
        inside = lung[box][rows][:, columns]
        return HarmonisedSlice(np.where(inside, np.minimum(hu, OUTSIDE_HU - 1), np.float32(OUTSIDE_HU)), box, zoom)

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        """An image on its own pixels, at the patches' air value and sharpness, after a Gaussian of this sigma.

        No detail is ever amplified, because the dark fringe of a sharpened vessel would count as emphysema.
        """
        sizes = [fft.next_fast_len(size, real=True) for size in image.shape]
        padding = [(0, padded - size) for padded, size in zip(sizes, image.shape, strict=True)]
        spectrum = fft.dctn(np.pad(self._shifted(image), padding, "symmetric"), overwrite_x=True)
        down, across = (np.arange(size) / (2 * size * mm) for size, mm in zip(sizes, self.pixel_mm, strict=True))
        spectrum *= np.minimum(self._response(down, across, sigma_mm), 1)
        return fft.idctn(spectrum, overwrite_x=True)[: image.shape[0], : image.shape[1]]

    def _shifted(self, image: np.ndarray) -> np.ndarray:
        hu = image.astype(np.float32)
        hu[hu <= self.floor_hu] = self.floor_hu - self.clipped_depth_hu
        return np.maximum(hu + np.float32(self.offset_hu), _DARKEST_HU)

    def _response(self, down: np.ndarray, across: np.ndarray, sigma_mm: float) -> np.ndarray:
        """The kernel's correction times a Gaussian, tabulated in steps of 0.001 cycles per mm."""
        frequencies = np.arange(1100) / 1000
        table = np.exp(-2 * (np.pi * sigma_mm * frequencies) ** 2)
        if self.gain is not None:
            table *= np.interp(frequencies, FREQUENCIES, self.gain)
        squares = np.add.outer((down * down).astype(np.float32), (across * across).astype(np.float32))
        return table.astype(np.float32).take((np.sqrt(squares) * 1000 + 0.5).astype(np.intp), mode="clip")


def fine_noise(hu: np.ndarray, lung: np.ndarray) -> float:
    """A robust SD of the difference between lung pixels and the mean of their 3 x 3 neighbourhood."""
    # Pixels beside a vessel, which rises 400 HU, are left out. 1.4826 turns a median deviation into a normal SD.
    calm = lung & (ndimage.maximum_filter(hu, 3) < np.median(hu[lung]) + 400)
    return 1.4826 * float(np.median(np.abs(hu - ndimage.uniform_filter(hu, 3))[calm])) if calm.any() else 0.0


def feature_noise(hu: np.ndarray) -> float:
    """The noise of a harmonised image that gets through the features' first blur."""
    lung = hu < OUTSIDE_HU
    # The blur's weights add up to 16.
    return fine_noise(blur(hu[None])[0] / 16, lung) if lung.any() else 0.0


def sample_indices(lungs: np.ndarray) -> list[int]:
    """A few slices that split the lung into equal parts."""
    volume = np.cumsum([np.count_nonzero(lung) for lung in lungs])
    return np.unique(np.searchsorted(volume, (np.arange(_SAMPLE_SLICES) + 0.5) / _SAMPLE_SLICES * volume[-1])).tolist()


def calibrate(images: np.ndarray, lungs: np.ndarray, pixel_mm: np.ndarray) -> tuple[Harmoniser, Harmonisation]:
    """Measure a scan (slice, row, column) once, so that all its slices get the same corrections."""
    chosen = sample_indices(lungs)
    sample = [images[index].astype(np.float32, order="C") for index in chosen]
    masks = [np.ascontiguousarray(lungs[index] > 0) for index in chosen]
    air_hu, air_source = measure_air(sample, masks, float(pixel_mm.mean()))
    offset_hu = 0.0 if air_hu is None else AIR_HU - air_hu
    boxes = [lung_box(mask, pixel_mm) for mask in masks]
    parts = [(hu[box], mask[box]) for hu, mask, box in zip(sample, masks, boxes, strict=True)]
    profiles = [
        edge_profiles(np.maximum(hu + offset_hu, _DARKEST_HU), ndimage.maximum_filter(mask, 5), pixel_mm)
        for hu, mask in parts
    ]
    mtf = modulation_transfer(np.concatenate(profiles))
    noise_hu = float(np.median([fine_noise(*part) for part in parts]))
    values = np.concatenate([hu[mask] for hu, mask in parts])
    # A floor near air shows as a pile at the lowest value. Half of the lung at one value is a drawing, not a scan.
    clipped = 0.002 < np.mean(values == values.min()) < 0.5 and values.min() + offset_hu < -990
    harmoniser = Harmoniser(
        pixel_mm,
        offset_hu,
        None if mtf is None else matching_gain(mtf),
        floor_hu=float(values.min()) if clipped else -np.inf,
        clipped_depth_hu=_CLIPPED_DEPTH * noise_hu,
    )
    # Three slices are enough for the noise: the middle one of each third.
    harmoniser = _with_smoothing(harmoniser, parts[1::3] or parts)
    sharpness = None if mtf is None else relative_sharpness(mtf)
    return harmoniser, Harmonisation(
        air_hu,
        air_source,
        offset_hu,
        sharpness,
        noise_hu,
        harmoniser.smoothing_mm,
        float(pixel_mm.mean()),
        MODEL_PIXEL_MM,
    )


def _with_smoothing(harmoniser: Harmoniser, parts: list[tuple[np.ndarray, np.ndarray]]) -> Harmoniser:
    """Add the least smoothing that brings the noise within the training range. More would wipe out small holes."""
    noises = []
    for smoothing_mm in _SMOOTHINGS_MM:
        corrected = [replace(harmoniser, smoothing_mm=smoothing_mm).apply(*part).hu for part in parts]
        noises.append(float(np.median([feature_noise(hu) for hu in corrected])))
        if noises[-1] <= NOISIEST_HU:
            break
    variance = np.interp(NOISIEST_HU, noises[::-1], np.square(_SMOOTHINGS_MM[: len(noises)])[::-1])
    return replace(harmoniser, smoothing_mm=float(np.sqrt(variance)), matched_noise_hu=noises[0])


def lung_box(lung: np.ndarray, pixel_mm: np.ndarray) -> tuple[slice, ...]:
    """The part of a slice that holds its lung, with a margin for filters."""
    return bounding_box(lung, np.ceil(_MARGIN_MM / pixel_mm).astype(int))


def _quick_sizes(size: int, pixel_mm: float) -> tuple[int, int]:
    """Lengths before and after resampling that both transform quickly, in the ratio of the pixel sizes within 1%."""
    while True:
        size = fft.next_fast_len(size)
        exact = size * pixel_mm / MODEL_PIXEL_MM
        resampled = fft.next_fast_len(int(np.ceil(0.99 * exact)))
        if resampled <= 1.01 * exact:
            return size, resampled
        size += 1
