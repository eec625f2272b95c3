"""Which of the draft's holes are real: those deeper than a streak, that go on in the next slice or are plain.

The constants are our choice, on twelve chests with and without planted holes.
"""

import numpy as np

from lungcad.numeric.morphology import dilate, erode
from lungcad.parenchyma.density import EMPHYSEMA_HU, MILD_EMPHYSEMA_HU
from lungcad.parenchyma.lattice import Lattice
from lungcad.parenchyma.legend import NL, is_emphysema
from lungcad.threads import for_each

UNSURE_PERCENT, _SPILL_PERCENT = 50, 72
"""Confidence grows from 50 with a voxel's distance from the level of a hole's edge: here 0 and 18 HU."""
_DEEPEST_STREAK_HU = -980
"""Plain air is a hole beside any vessel."""
_CORE_REACH_MM = 3.5
"""A hole's edge, and the strands within it, lie this near its core."""
_WIDE_MM = 4.0
"""No noise is as wide as a disc of this radius."""


def confirm_holes(
    labels: np.ndarray, confidence: np.ndarray, hu: np.ndarray, streak_hu: np.ndarray, lattice: Lattice
) -> None:
    """Call the other holes normal, in place. `streak_hu` is `streaks.streak_depths`, on the lattice."""
    core_hu, plain_hu = (
        np.maximum(level_hu - streak_hu, _DEEPEST_STREAK_HU).astype(np.int16)
        for level_hu in (MILD_EMPHYSEMA_HU, EMPHYSEMA_HU)
    )
    holes = is_emphysema(labels)
    filled = np.flatnonzero(holes.any(axis=(1, 2))).tolist()

    def drop(index: int, false: np.ndarray) -> None:
        labels[index][false], confidence[index][false], holes[index][false] = NL, UNSURE_PERCENT, False

    def drop_streaks(index: int) -> None:
        cores = holes[index] & (hu[index] < lattice.spread_over_slice(core_hu, index))
        drop(index, holes[index] & ~dilate(cores[None], _CORE_REACH_MM / lattice.pixel_mm)[0])

    for_each(drop_streaks, filled)
    for index in filled if lattice.has_volume and len(labels) > 1 else ():
        lone = _join_neighbours(labels, confidence, holes, index)
        if lone.any():
            own = holes[index][None]
            lone &= ~dilate(own & (hu[index] < lattice.spread_over_slice(plain_hu, index)))[0]
            if (wide := erode(own, _WIDE_MM / lattice.pixel_mm)).any():
                lone &= ~dilate(wide, _WIDE_MM / lattice.pixel_mm)[0]
            drop(index, lone)


def _join_neighbours(labels: np.ndarray, confidence: np.ndarray, holes: np.ndarray, index: int) -> np.ndarray:
    """Extend one slice's emphysema to where it spills, and return that which still has none above or below.

    A real hole spills into one of those slices, and brings it near the level of an edge. Noise does not.
    """
    near = np.array([other for other in (index - 1, index + 1) if 0 <= other < len(labels)])
    lone = holes[index] & ~holes[near[0]] & ~holes[near[-1]]
    rows, columns = np.unravel_index(np.flatnonzero(lone), lone.shape)
    at = near[:, None], rows, columns
    normality = np.where(labels[at] == NL, confidence[at], 100)
    spills = normality.min(axis=0) <= _SPILL_PERCENT
    own = rows[spills], columns[spills]
    joined = near[normality.argmin(axis=0)][spills], *own
    labels[joined], confidence[joined], holes[joined] = labels[index][own], UNSURE_PERCENT, True
    lone[own] = False
    return lone
