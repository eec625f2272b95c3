"""Vessels and airways: trees that branch to fill each lung."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lungcad.phantom.anatomy import AIR_HU, BLOOD_HU, lung_depth
from lungcad.phantom.canvas import Canvas, blend
from lungcad.phantom.nodules import FEEDING_VESSEL, NODULES

_CARINA = np.array([0.0, 8.0, 32.0])
"""Where the trachea divides, in LPS mm."""
_TARGETS_PER_TREE = 260
"""How many points each lung's artery, and each lung's vein, branches towards."""
_WALL_MM = 1.1
"""The thickness of every airway's wall."""


class Branch(NamedTuple):
    """A straight tube between two LPS points."""

    start: np.ndarray
    end: np.ndarray
    radius_mm: float


def grow_trees(rng: np.random.Generator) -> tuple[list[Branch], list[Branch]]:
    """The vessels and the airways of both lungs. Points are LPS millimetres, chosen to look like an adult's chest."""
    # The targets are random points of a box around the chest that lie over 4 mm deep in a lung.
    points = rng.uniform((-120, -80, -100), (120, 80, 100), (8000, 3))
    points = points[lung_depth(*points.T) > 4]
    vessels: list[Branch] = []
    # The trachea comes down from above the scan, with a radius of 8 mm.
    airways = [Branch(np.array([0.0, 2.0, 130.0]), _CARINA, 8.0)]
    for side in (-1, 1):
        arteries, veins = points[points[:, 0] * side > 0][: 2 * _TARGETS_PER_TREE].reshape(2, -1, 3)
        hilum = np.array([side * 30.0, 10.0, 10.0])
        # An artery of radius 5 mm and a vein of 4.5 mm start beside the heart, and branch down to 0.5 mm. The bronchi
        # run to the arteries' targets, as real ones accompany the arteries, and end at 1.4 mm.
        vessels += branches(np.array([side * 14.0, -6.0, 10.0]), arteries, 5.0, 0.5)
        vessels += branches(np.array([side * 16.0, 6.0, -14.0]), veins, 4.5, 0.5)
        airways += [Branch(_CARINA, hilum, 5.5), *branches(hilum, arteries, 4.2, 1.4)]
    return [*filter(_spares_nodules, vessels), Branch(*FEEDING_VESSEL)], list(filter(_spares_nodules, airways))


def branches(start: np.ndarray, targets: np.ndarray, radius_mm: float, thinnest_mm: float) -> Iterator[Branch]:
    """Grow towards the centre of the targets, then share them between two children, with radii by Murray's law.

    A branch goes 45% of the way, and the targets are halved across their widest axis. The law's exponent is 2.7 here,
    a little under Murray's 3, so a child's radius is its parent's times its share of the targets to the power 1/2.7.
    """
    centre = targets.mean(axis=0)
    end = start + (centre - start) * (0.45 if len(targets) > 1 else 1)
    yield Branch(start, end, radius_mm)
    if len(targets) > 1:
        offsets = targets - centre
        beyond = offsets[:, offsets.var(axis=0).argmax()] > 0
        for part in (targets[beyond], targets[~beyond]):
            child_mm = radius_mm * (len(part) / len(targets)) ** (1 / 2.7)
            if child_mm >= thinnest_mm:
                yield from branches(end, part, child_mm, thinnest_mm)


_SITES = np.array([nodule.center for nodule in NODULES])
_CLEARANCES_MM = np.array([nodule.diameter_mm / 2 + 3 for nodule in NODULES])
"""No branch comes within 3 mm of a usual nodule's surface."""


def _spares_nodules(branch: Branch) -> bool:
    """The usual sites stay clear whichever nodules are planted, so that two time points share their anatomy."""
    axis, offsets = branch.end - branch.start, _SITES - branch.start
    # The point of the branch's axis that is nearest to each site.
    nearest = (offsets @ axis / (axis @ axis)).clip(0, 1)[:, None] * axis
    return bool(np.all(np.linalg.norm(offsets - nearest, axis=1) > _CLEARANCES_MM + branch.radius_mm))


def draw_vessels(canvas: Canvas, values: np.ndarray, vessels: list[Branch]) -> None:
    """Draw vessels into `values`. Each voxel keeps its densest value, so that joining branches do not add up."""
    for start, end, radius_mm in vessels:
        if tube := canvas.tube(start, end, radius_mm):
            box, distance_mm = tube
            drawn = values[box]
            np.maximum(drawn, AIR_HU + (BLOOD_HU - AIR_HU) * canvas.tube_cover(distance_mm, radius_mm), out=drawn)


def draw_airways(canvas: Canvas, values: np.ndarray, airways: list[Branch]) -> np.ndarray:
    """Draw airways into `values`, and return the mask of their lumen."""
    tubes = [(*tube, r) for start, end, r in airways if (tube := canvas.tube(start, end, r + _WALL_MM))]
    lumen = np.zeros(values.shape, bool)
    # All the walls (0 HU) come first and all the lumens after, so that no wall closes a neighbouring branch.
    for box, distance_mm, radius_mm in tubes:
        blend(values[box], 0.0, canvas.cover(radius_mm + _WALL_MM - distance_mm))
    for box, distance_mm, radius_mm in tubes:
        blend(values[box], AIR_HU, canvas.cover(radius_mm - distance_mm))
        lumen[box] |= distance_mm < radius_mm
    return lumen
