"""The shape of the line where an airspace meets the lung.

A bulla is blown up from within, so it bulges into the lung. A lung that has left the chest wall keeps its own convex
outline. The middle of a chord between two points of the line lies in the air in the first case, and in the lung in
the second.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lungcad.numeric.morphology import dilate

_CHORDS_MM = (8, 16, 32, 64, 128)
"""The bounds of four classes of chords, from a lobule's width to a lung's."""
_FEWEST_CHORDS = 10
_SLICES, _POINTS = 12, 60
"""The most that are used of each space, and of each slice's line. More would only cost time."""


class Margin(NamedTuple):
    """How deep the middles of its chords lie in the air."""

    bulge: float
    """The median depth over length, in the class where it is greatest. It is about 0.25 for a round bulla,
    0 for a straight line, and negative for a convex lung."""
    roughness_mm: float
    """The median absolute deviation of the shortest chords' depths."""


def measure_margin(space: np.ndarray, lung: np.ndarray, pixel_mm: np.ndarray) -> Margin | None:
    """Measure within the slices of two masks (slice, row, column). `None` if they hardly meet."""
    line = lung & dilate(space)
    slices = np.flatnonzero(line.any(axis=(1, 2)))
    chords = [_chords(space[i], lung[i], line[i], pixel_mm) for i in _spread(slices, _SLICES)]
    lengths_mm, depths_mm = np.concatenate([np.zeros((2, 0)), *chords], axis=1)
    classes = np.digitize(lengths_mm, _CHORDS_MM)
    filled = [classes == n for n in range(1, len(_CHORDS_MM)) if np.count_nonzero(classes == n) >= _FEWEST_CHORDS]
    if not filled:
        return None
    bulge = max(np.median(depths_mm[chosen] / lengths_mm[chosen]) for chosen in filled)
    shortest_mm = depths_mm[filled[0]]
    return Margin(float(bulge), float(np.median(np.abs(shortest_mm - np.median(shortest_mm)))))


def _chords(space: np.ndarray, lung: np.ndarray, line: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    """The length and the depth in mm (2, chord) of the chords of one slice, but for those that cross the body."""
    outside_mm = ndimage.distance_transform_edt(~lung, pixel_mm) - ndimage.distance_transform_edt(~space, pixel_mm)
    # A blur of one pixel takes out the pixels' steps.
    outside_mm = ndimage.gaussian_filter(outside_mm, 1.0)
    points = _spread(np.argwhere(line), _POINTS)
    ends = points[np.array(np.triu_indices(len(points), 1))]
    middles = ends.mean(axis=0)
    depths_mm = ndimage.map_coordinates(outside_mm, middles.T, order=1) - outside_mm[ends[..., 0], ends[..., 1]].mean(0)
    lengths_mm = np.linalg.norm((ends[0] - ends[1]) * pixel_mm, axis=1)
    return np.array([lengths_mm, depths_mm * (space | lung)[tuple(middles.astype(int).T)]])


def _spread(items: np.ndarray, most: int) -> np.ndarray:
    """At most this many of the items, at even steps."""
    return items[:: -(-len(items) // most) or 1]
