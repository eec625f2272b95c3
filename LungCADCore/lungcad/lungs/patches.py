"""Votes for a fissure, summed over flat patches of 14 x 14 mm at every height and tilt around a first guess."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungcad.lungs.votes import SAMPLE_MM, SAMPLES_PER_CELL

SLOPE_STEP = 1 / 6
"""Turning a patch by this moves its edge by 1 mm."""
PATCH_REACH = 3
"""Samples from a patch's centre to its edge."""
_WHOLE_VOTE = 100
"""Votes are summed as 16-bit integers, in hundredths."""
_SCORE_UNIT = 0.1
"""Scores are stored in tenths of a standard deviation."""


@dataclass(frozen=True, eq=False)
class Patches:
    """The score of each patch, in standard deviations above that of an ordinary patch of the same tilt."""

    scores: np.ndarray
    """(slope, slope, cell, cell, height), as int8 in tenths. Slopes and heights count from the first guess."""
    cover: np.ndarray
    """(cell, cell, height): the share of a patch that lies in the lung."""
    stride: int
    """There are patches at every so many cells."""

    @classmethod
    def of(cls, votes: np.ndarray, inside: np.ndarray, stride: int, slope_steps: int) -> Patches:
        step, slopes = stride * SAMPLES_PER_CELL, np.arange(-slope_steps, slope_steps + 1) * SLOPE_STEP
        size = 2 * PATCH_REACH + 1
        cover = ndimage.uniform_filter(inside, (size, size, 1), np.float32, mode="constant")[::step, ::step].copy()
        scores, whole = np.zeros((len(slopes), len(slopes), *cover.shape), np.int8), np.flatnonzero(cover > 0.5)
        if len(whole):
            whole_votes = np.rint(votes * _WHOLE_VOTE).astype(np.int16)
            for row, lines in zip(scores, _line_sums(whole_votes, slopes, step), strict=True):
                for target, turned in zip(row, _line_sums(lines.swapaxes(0, 1), slopes, step), strict=True):
                    # Noise is not the same in all directions, least of all on thick slices.
                    sums = turned.swapaxes(0, 1).astype(np.float32, order="C")
                    sums /= _SCORE_UNIT * sums.take(whole).std() + 1
                    target[...] = np.rint(sums, out=sums).clip(-127, 127, out=sums)
        return cls(scores, cover, stride)

    def padded(self, cells: np.ndarray) -> Patches:
        """With so many empty cells (axis, end) around them. Those before the first are a multiple of `stride`."""
        ends = (*(-(-cells // self.stride)).tolist(), (0, 0))
        return Patches(np.pad(self.scores, ((0, 0), (0, 0), *ends)), np.pad(self.cover, ends), self.stride)

    def only(self, kept: np.ndarray) -> Patches:
        """Without the patches where `kept` (cell, cell, height) is false."""
        return Patches(self.scores, self.cover * kept, self.stride)

    @property
    def reach_mm(self) -> int:
        return self.cover.shape[2] // 2

    @cached_property
    def best(self) -> np.ndarray:
        """(cell, cell, height): the score at the best tilt."""
        return self.scores.max(axis=(0, 1)) * np.float32(_SCORE_UNIT) * (self.cover > 0)

    def best_slopes(self, row: int, column: int, level: int) -> np.ndarray:
        """The two slopes of the best patch at a cell and a height."""
        tilts = self.scores[:, :, row, column, level]
        return (np.array(np.unravel_index(tilts.argmax(), tilts.shape)) - len(tilts) // 2) * SLOPE_STEP

    def along(self, cells: np.ndarray, slopes: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and cover at flat `cells`, each with its two `slopes` and a row of whole `heights`."""
        count, depth = len(self.scores), self.cover.shape[2]
        tilts = (np.rint(slopes / SLOPE_STEP).astype(int) + count // 2).clip(0, count - 1)
        places = cells[:, None] * depth + (heights + self.reach_mm).clip(0, depth - 1)
        cover = self.cover.reshape(-1)[places] * (np.abs(heights) <= self.reach_mm)
        scores = self.scores.reshape(-1)[((tilts[0] * count + tilts[1]) * self.cover.size)[:, None] + places]
        return scores * (cover > 0) * np.float32(_SCORE_UNIT), cover


def _line_sums(votes: np.ndarray, slopes: np.ndarray, step: int) -> Iterator[np.ndarray]:
    """For each slope, the sums over short lines that run along the first axis and climb the last."""
    climb = int(np.ceil(slopes.max() * SAMPLE_MM * PATCH_REACH))
    (count, across, heights), line = votes.shape, votes.shape[2] + 2 * climb
    padded = np.zeros((count + 2 * PATCH_REACH, across, line), votes.dtype)
    padded[PATCH_REACH:-PATCH_REACH, :, climb:-climb] = votes
    # Each plane is shifted as one long line, which is far quicker.
    planes, length = padded.reshape(len(padded), -1), across * line - 2 * climb
    for slope in slopes:
        total = np.zeros_like(planes[:count:step])
        for sample in range(2 * PATCH_REACH + 1):
            low = climb + round((sample - PATCH_REACH) * SAMPLE_MM * slope)
            total[:, :length] += planes[sample : sample + count : step, low : low + length]
        yield total.reshape(-1, across, line)[..., :heights]
