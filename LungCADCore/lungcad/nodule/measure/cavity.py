"""Air that a nodule's solid wall encloses."""

import numpy as np
from scipy import ndimage

from lungcad.nodule.measure.shape import Shape
from lungcad.numeric.morphology import IN_SLICE

_AIR_HU = -750.0
"""Our choice: below ground glass, with room for the blur of the wall."""
_LEAST_CAVITY_MM = 4.0
"""A narrower lucency is a bronchus or a bubble."""


def cavity_mm(shape: Shape) -> float | None:
    """The diameter of a circle as large as the widest section of the largest cavity, or None without one."""
    hu, holes = shape.voi.hu[shape.box], shape.enclosed[shape.box]
    if not holes.any():
        return None
    labels, _ = ndimage.label(holes, IN_SLICE)
    areas, air = np.bincount(labels[holes], minlength=1), np.bincount(labels[holes], hu[holes] < _AIR_HU, minlength=1)
    # Most of a cavity is air, unlike the ground glass inside a reversed halo.
    width_mm = float(2 * np.sqrt(areas[2 * air > areas].max(initial=0) / np.pi) * shape.voi.voxel_mm)
    return width_mm if width_mm >= _LEAST_CAVITY_MM else None
