"""What each bit of lung says about whether a fissure runs through it.

A fissure is a faint bright sheet that no vessel crosses. On thick slices the sheet fades, and what remains is the gap
between the vessels, and a step in density. A small network weighs these, from the profile across the supposed fissure.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungcad.lungs.atlas import CELL_MM
from lungcad.lungs.volume import LungVolume
from lungcad.numeric.products import product
from lungcad.numeric.resampling import resample
from lungcad.scan import Grid

Network = tuple[np.ndarray, ...]
"""Each layer's weights (input, output), after a first row of biases."""

SAMPLE_MM = 2
"""Between samples along the fissure. Across it they are 1 mm apart, as the sheet is thin."""
SAMPLES_PER_CELL = CELL_MM // SAMPLE_MM
TAPS_MM = {
    "contrast": (-4, -3, -2, -1, 0, 1, 2, 3, 4),
    "smooth contrast": (-6, -4, -2, -1, 0, 1, 2, 4, 6),
    "roughness": (-3, 0, 3),
    "tubes": (-2, 0, 2),
    "smooth tubes": (-12, -9, -6, -3, 0, 3, 6, 9, 12),
    "depth": (-6, 0, 6),
}
"""The network's inputs: each of `Layer.channels` at these heights above a sample."""
_FARTHEST_TAP_MM = 12
_NEAR_MM, _FAR_MM = 2, 3
"""A sheet must be brighter than the lung at these distances above and below it."""
_LUNG_HU, _SOLID_HU = -800, -300
"""The background where no plain lung is near, and the density above which tissue is not lung."""
_LEAST_NOISE_HU = 5
"""Added to the measured noise, so that nothing is divided by zero in a noiseless image."""
_STRONG_TUBE = 5.0
"""In units of the lung's faintest vessels."""
_DEPTH_BINS, _PLEURA_MM = 8, 6
"""Votes are centred within this many classes of depth in the lung, taken this far above and below a sample."""
_SAMPLES_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Layer:
    """Samples (2 mm, 2 mm, 1 mm) of a layer of lung that follows a first guess at a fissure."""

    values: np.ndarray
    """HU."""
    tubes: np.ndarray
    """`LungVolume.tubes`, in units of the lung's faintest vessels."""
    in_lung: np.ndarray

    @classmethod
    def around(cls, lung: LungVolume, frame: Grid, heights: np.ndarray, reach_mm: int) -> Layer:
        """The lung within `reach_mm` of the surface that has these heights above the frame's cells."""
        rows, columns = (np.arange(SAMPLES_PER_CELL * count) / SAMPLES_PER_CELL for count in heights.shape)
        middle = np.stack([*np.meshgrid(rows, columns, indexing="ij"), at_samples(heights)], axis=-1)
        first, second, up = frame.steps @ np.linalg.inv(lung.grid.steps)
        line = up[:, None] * np.arange(-reach_mm, reach_mm + 1)
        # Two readings a sample, so that few of the voxels between samples go unused.
        aside = ((first + second) / (4 * SAMPLES_PER_CELL))[:, None]
        shape = (len(rows), len(columns), line.shape[1])
        values, tubes, inside = np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, bool)
        for row, start in enumerate(lung.grid.to_index(frame.to_lps(middle))):
            places = start.T[:, :, None] + line[:, None]
            inside[row] = ndimage.map_coordinates(lung.inside, places, order=0)
            places = places[:, inside[row]]
            pair = [ndimage.map_coordinates(lung.values, places + a, np.float32, order=1) for a in (aside, -aside)]
            values[row][inside[row]] = (pair[0] + pair[1]) / 2
            tubes[row][inside[row]] = ndimage.map_coordinates(lung.tubes, places, order=0) / lung.tube_level
        return cls(values, tubes, inside)

    @cached_property
    def voters(self) -> np.ndarray:
        """The samples that have a vote. The pleura, a tumour or the middle of a wide vessel says nothing either way."""
        voters, solid = self.in_lung.copy(), self.values > _SOLID_HU
        for way in (-1, 1):
            voters &= np.roll(self.in_lung, way * _FAR_MM, 2)
            solid &= np.roll(self.values > _SOLID_HU, way * _FAR_MM, 2)
        voters[..., :_FAR_MM] = voters[..., -_FAR_MM:] = False
        return voters & ~solid

    def votes(self, network: Network) -> np.ndarray:
        """How much each sample speaks for a fissure."""
        at = np.flatnonzero(self.voters)
        votes = np.empty(len(at), np.float32)
        for start in range(0, len(at), _SAMPLES_AT_ONCE):
            part = slice(start, start + _SAMPLES_AT_ONCE)
            votes[part] = activations(network, self.inputs(at[part]))[-1][:, 0]
        return self._centred(votes)

    def sheet(self) -> np.ndarray:
        """How plainly each sample is brighter than both the lung above and the lung below, without being a tube."""
        at, values = np.flatnonzero(self.voters), self.values.reshape(-1)
        near, far = (values[at] - np.maximum(values[at - mm], values[at + mm]) for mm in (_NEAR_MM, _FAR_MM))
        # Two tests in units of the noise: a faint ridge against the lung 2 mm away, and a plain one against 3 mm.
        faint, plain = (near / (1.5 * self._noise_hu)).clip(-1, 1), (far / (3 * self._noise_hu)).clip(0, 1)
        # The flank of a wide vessel is a bright sheet too, but beside a strong tube.
        plain *= (_STRONG_TUBE - ndimage.maximum_filter(self.tubes, 3)[self.voters]).clip(0, 1)
        return self._centred((1.5 - self.tubes[self.voters]).clip(0, 1) * (faint / 4 + plain))

    def inputs(self, at: np.ndarray) -> np.ndarray:
        """The network's inputs (sample, tap) at flat indices."""
        padded = at + _FARTHEST_TAP_MM * (2 * (at // self.values.shape[2]) + 1)
        taps = [self.channels[name][_FARTHEST_TAP_MM + mm :] for name, heights in TAPS_MM.items() for mm in heights]
        return np.array([tap.take(padded - _FARTHEST_TAP_MM) for tap in taps]).T

    @cached_property
    def channels(self) -> dict[str, np.ndarray]:
        """Each is free of the scan's offset, noise and contrast medium; padded along the heights, and flattened."""
        plain = self.in_lung & (self.tubes < 1) & (self.values < _SOLID_HU)
        # The local mean of the plain lung. The 0.01 makes it fall back on `_LUNG_HU` where there is none.
        background = (_local_mean(self.values * plain) + 0.01 * _LUNG_HU) / (_local_mean(plain) + 0.01)
        contrast = (self.values - background) * self.in_lung
        # Squash the contrast into -1 to 1, with a half at three times the noise, so that bright vessels do not rule.
        contrast /= np.abs(contrast) + np.float32(3 * self._noise_hu)
        smooth, tubes = _beside(contrast), self.tubes / (self.tubes + 2)
        arrays = [contrast, smooth, _beside(np.abs(contrast - smooth)), tubes]
        arrays += [_beside(ndimage.uniform_filter1d(tubes, 3)), self._depth]
        ends = ((0, 0), (0, 0), (_FARTHEST_TAP_MM,) * 2)
        return {name: np.pad(array, ends, "edge").reshape(-1) for name, array in zip(TAPS_MM, arrays, strict=True)}

    @cached_property
    def _noise_hu(self) -> float:
        """The robust standard deviation of a sample against its neighbours above and below, away from vessels."""
        at, values = np.flatnonzero(self.voters & (self.tubes < 0.75))[::7], self.values.reshape(-1)
        bumps = values[at] - (values[at - _NEAR_MM] + values[at + _NEAR_MM]) / 2
        # 1.48 times the median absolute value is the standard deviation of a normal distribution.
        return _LEAST_NOISE_HU + (1.48 * float(np.median(np.abs(bumps))) if len(at) else 0)

    @cached_property
    def _depth(self) -> np.ndarray:
        """From a half at the pleura to 1 at about 8 mm beneath it."""
        return _local_mean(self.in_lung)

    def _centred(self, votes: np.ndarray) -> np.ndarray:
        """The voters' votes less the mean of those as deep in the lung, and with the pleura on the same side.

        All lung beneath the pleura is free of vessels, and a moving diaphragm leaves sheets above itself.
        """
        depths = (np.roll(self._depth, way * _PLEURA_MM, 2)[self.voters] for way in (-1, 1))
        below, above = ((depth * _DEPTH_BINS).astype(int) for depth in depths)
        kinds, centred = below * (_DEPTH_BINS + 1) + above, np.zeros_like(self.values)
        centred[self.voters] = votes - (np.bincount(kinds, votes) / np.bincount(kinds).clip(1))[kinds]
        return centred


def activations(network: Network, inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, the output of each rectified layer, and last the vote, which is squashed to lie within -1 and 1."""
    found = [inputs]
    for weights in network:
        sums = product(found[-1], weights[1:]) + weights[0]
        found.append(sums / (1 + np.abs(sums)) if weights is network[-1] else np.maximum(sums, 0, out=sums))
    return found


def at_samples(cells: np.ndarray) -> np.ndarray:
    """An array over a frame's cells, interpolated at the samples."""
    rows, columns = (np.arange(SAMPLES_PER_CELL * count) / SAMPLES_PER_CELL for count in cells.shape)
    return resample(cells[None], (np.zeros(1), rows, columns))[0]


def _beside(samples: np.ndarray) -> np.ndarray:
    """The mean of each sample and the eight beside it. The outermost rows and columns, beyond the lung, are 0."""
    rows, mean = samples[:-2] + samples[1:-1] + samples[2:], np.zeros_like(samples)
    mean[1:-1, 1:-1] = (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9
    return mean


def _local_mean(samples: np.ndarray) -> np.ndarray:
    """The mean within about 7 mm."""
    return _beside(_beside(ndimage.uniform_filter1d(samples, 15, output=np.float32)))
