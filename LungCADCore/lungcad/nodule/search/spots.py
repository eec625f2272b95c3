"""The search's first step: spots that are denser than their surroundings along every direction.

A vessel is as dense as its own continuation, and the chest wall as itself along the pleura. A nodule stands out
along all lines through it, even when one side of it touches either.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungcad.nodule.outline.view import FIRST_VOXEL_MM, View, voxel_for
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.resampling import resample
from lungcad.scan import Scan

_RANGE_HU = (-1000, 0)
"""Bone, calcium and contrast medium count as soft tissue."""
_REACH = 3
_STEPS = np.argwhere(np.ones((2 * _REACH + 1,) * 3)) - _REACH
_LINES = np.array([step for step in _STEPS if step @ step in (5, 6, 8) and tuple(step) > (0, 0, 0)])
"""Half of the 60 steps that are 2.2 to 2.8 voxels long."""
_CHUNK = 1 << 16
_MARGIN_MM = 12.0
"""Our choice of room around the lungs, for nodules on the pleura that their mask leaves out."""
_FINEST_MM = 1.25
"""The finest voxels of the search. A nodule of 4 mm spans three."""
_LEAST_HU = 12
"""Less contrast than this is noise, even after the blur."""
_FAINT_HU = 50
"""Added to a spot's mean contrast, so that of two equally round spots the denser ranks first."""


def _faint(hu: np.ndarray) -> np.ndarray:
    """Vessels count for no more than ground glass."""
    return np.minimum(hu, -600)


def _thick(hu: np.ndarray) -> np.ndarray:
    """The least value of each 2x2x2 block, which wipes out the small vessels that touch or cross a nodule."""
    eroded = np.minimum(hu, -500)
    for axis in range(3):
        lines = np.moveaxis(eroded, axis, 0)
        lines[:-1] = np.minimum(lines[:-1], lines[1:])
    return eroded


_PASSES: dict[Callable[[np.ndarray], np.ndarray], dict[float, int]] = {
    np.asarray: {1.25: 900, 2.0: 300, 3.2: 100, 5.1: 40, 8.2: 12, 13.0: 5},
    _thick: {1.25: 300, 2.5: 70},
    _faint: {2.5: 180, 4.0: 50, 6.4: 12},
}
"""For each version of the scan: its voxel sizes in mm, and how many of the roundest spots each size keeps.

A voxel size suits nodules about four voxels wide.
"""
_SEARCHED = 0.55
"""The share of these numbers that a search takes. The rest would cost as much again, for one nodule in a hundred."""


Level = tuple[str, float]
"""The version of the scan and the voxel size in which a spot competed with others."""


@dataclass(frozen=True, eq=False)
class Spot:
    pos: np.ndarray
    """Along the axial scan's array axes, from its first voxel."""
    extent_mm: float
    roundness: float
    """Its least contrast along any line, as a share of the mean: near 1 for a ball, and 0 for a tube or a wall."""
    level: Level

    @property
    def view(self) -> View:
        """Where the boundary network looks at it."""
        return View(self.pos, max(FIRST_VOXEL_MM, voxel_for(self.extent_mm)))


def find_spots(scan: Scan, lung: np.ndarray, share: float = _SEARCHED) -> list[Spot]:
    """The spots in and just beside the lung of an axial scan, roundest first. A `share` of 1 gives about 1,400."""
    spacing_mm = scan.grid.spacing_mm
    box = bounding_box(lung, np.ceil(_MARGIN_MM / spacing_mm).astype(int))
    origin_pos = np.array([part.start for part in box]) * spacing_mm
    finest, spots = _first_level(scan.array[box], spacing_mm), []
    for version, levels in _PASSES.items():
        hu, step_mm = version(finest), _FINEST_MM
        for voxel_mm, most in levels.items():
            if voxel_mm > step_mm:
                hu, step_mm = resample(hu, [np.arange(0, n, voxel_mm / step_mm) for n in hu.shape]), voxel_mm
            voxels, roundness = _peaks(_smoothed(hu))
            near = np.flatnonzero(_near_lung(lung[box], voxels * step_mm / spacing_mm, 1.5 * step_mm / spacing_mm))
            best = near[np.argsort(-roundness[near], kind="stable")[: math.ceil(share * most)]]
            level = version.__name__, voxel_mm
            spots += [Spot(origin_pos + voxels[i] * step_mm, 4 * step_mm, float(roundness[i]), level) for i in best]
    return _distinct(sorted(spots, key=lambda spot: -spot.roundness))


def _distinct(spots: list[Spot]) -> list[Spot]:
    """The spots without those that repeat an earlier one of like size."""
    spots_pos, extents_mm = np.array([s.pos for s in spots]), np.array([s.extent_mm for s in spots])
    kept = np.ones(len(spots), bool)
    for number, spot in enumerate(spots):
        if kept[number]:
            gaps = np.linalg.norm(spots_pos - spot.pos, axis=1) / np.minimum(extents_mm, spot.extent_mm)
            repeats = (gaps < 0.4) & (np.abs(np.log(extents_mm / spot.extent_mm)) < 1)
            kept[number + 1 :] &= ~repeats[number + 1 :]
    return [spot for spot, keep in zip(spots, kept, strict=True) if keep]


def _first_level(array: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The scan in cubes of the finest level, made a few slices at a time to spare memory."""
    z, y, x = (np.arange(0, n - 0.5, _FINEST_MM / s) for n, s in zip(array.shape, spacing_mm, strict=True))
    parts = np.array_split(z, max(1, len(z) // 24))
    return np.concatenate([resample(array, [at, y, x], prepare=lambda hu: np.clip(hu, *_RANGE_HU)) for at in parts])


def _smoothed(hu: np.ndarray) -> np.ndarray:
    """Blurred by (1, 2, 1) / 4 along each axis, as integers, with a margin that repeats the edge."""
    values = np.pad(hu.astype(np.int16), _REACH + 1, mode="edge")
    for _ in range(3):
        values = np.moveaxis((values[:-2] + values[2:] + 2 * values[1:-1]) >> 2, 0, -1)
    return np.ascontiguousarray(values)


def _peaks(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local maxima of the least contrast along any line: their voxels and their roundness."""
    flat, strides = padded.ravel(), np.array(padded.strides) // padded.itemsize
    offsets = _LINES @ strides
    end = offsets.max()
    twice = np.zeros_like(flat)
    for start in range(end, len(flat) - end, _CHUNK):  # pieces that stay in the processor's cache
        stop = min(start + _CHUNK, len(flat) - end)
        densest = np.full(stop - start, 2 * _RANGE_HU[0], np.int16)
        for offset in offsets:
            np.maximum(
                densest, flat[start - offset : stop - offset] + flat[start + offset : stop + offset], out=densest
            )
        twice[start:stop] = 2 * flat[start:stop] - densest
    found = np.flatnonzero(twice > 2 * _LEAST_HU)
    for offset in _STEPS[np.abs(_STEPS).max(axis=1) == 1] @ strides:
        found = found[twice[found] >= twice[found + offset] + (offset > 0)]
    voxels = np.array(np.unravel_index(found, padded.shape)).T - _REACH
    real = np.all((voxels >= 0) & (voxels < np.array(padded.shape) - 2 * _REACH), axis=1)
    found, voxels = found[real], voxels[real]
    contrasts = flat[found, None] - (flat[found[:, None] + offsets] + flat[found[:, None] - offsets]) / 2
    return voxels, contrasts.min(axis=1) / (contrasts.mean(axis=1) + _FAINT_HU)


def _near_lung(lung: np.ndarray, voxels: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Whether there is lung at a spot or around it. A lung mask may leave out a nodule on the pleura."""
    around = voxels[:, None] + _STEPS[np.abs(_STEPS).max(axis=1) <= 1] * reach
    nearest = np.clip(around.round().astype(int), 0, np.array(lung.shape) - 1)
    return np.mean(lung[tuple(nearest.T)] > 0, axis=0) > 0.2
