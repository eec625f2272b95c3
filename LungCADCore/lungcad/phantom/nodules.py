"""Nodules of known kind, place and size."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage

from lungcad.phantom.anatomy import BLOOD_HU
from lungcad.phantom.canvas import BLUR_MM, Canvas, blend
from lungcad.scan import Point

Kind = Literal["solid", "spiculated", "ground glass", "part-solid", "calcified", "pleural", "vascular"]

_GROUND_GLASS_HU = -580.0
"""Our choice: plainly denser than lung, and plainly less dense than the vessels that run through it."""
_CALCIUM_HU = 900.0
"""Our choice: about as dense as the cortex of a bone."""
_SPICULE_REACH = 1.9
"""How far a spicule's tip lies from the centre, in radii of the nodule's body."""
_SPICULES = np.random.default_rng(5).normal(size=(26, 3)) * (1, 1, 0.6)
_SPICULES /= np.linalg.norm(_SPICULES, axis=1, keepdims=True)
"""The spicules' directions: fixed, random, and leaning towards the axial plane."""


@dataclass(frozen=True)
class PlantedNodule:
    """A ball in the lung. The diameter leaves out spicules; a solid or calcified core is half as wide."""

    kind: Kind
    center: Point
    diameter_mm: float

    @property
    def volume_mm3(self) -> float:
        """The true volume, spicules included."""
        if self.kind != "spiculated":
            return np.pi * self.diameter_mm**3 / 6
        # The union of a ball and cones has no simple formula, so count the points of an 80 x 80 x 80 lattice in it.
        axis, step = np.linspace(-self.reach_mm, self.reach_mm, 80, retstep=True)
        return float(np.count_nonzero(self.contains(*np.ix_(axis, axis, axis))) * step**3)

    @property
    def reach_mm(self) -> float:
        """How far from the centre it extends."""
        return self.diameter_mm / 2 * (_SPICULE_REACH if self.kind == "spiculated" else 1)

    def contains(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Whether these LPS offsets from the centre lie in the nodule."""
        radius = self.diameter_mm / 2
        squared = x * x + y * y + z * z
        inside = squared <= radius**2
        if self.kind == "spiculated":
            for dx, dy, dz in _SPICULES.tolist():
                # A cone, whose radius is 0.27 of the distance from its tip.
                along = x * dx + y * dy + z * dz
                inside |= (along > 0) & (squared - along**2 < (0.27 * np.maximum(self.reach_mm - along, 0)) ** 2)
        return inside


NODULES = (
    PlantedNodule("solid", (-78.0, 22.0, -20.0), 10.0),
    PlantedNodule("spiculated", (70.0, 26.0, 22.0), 16.0),
    PlantedNodule("ground glass", (-72.0, -32.0, -8.0), 12.0),
    PlantedNodule("part-solid", (82.0, 22.0, -22.0), 16.0),
    PlantedNodule("calcified", (-56.0, 48.0, -44.0), 8.0),
    PlantedNodule("pleural", (-113.5, 0.0, -32.0), 11.0),
    PlantedNodule("vascular", (84.0, -24.0, -4.0), 9.0),
)
"""One of each kind."""

FEEDING_VESSEL = (np.array([48.0, 0.0, 4.0]), np.array([96.0, -32.0, -6.7]), 1.3)
"""The start, end and radius in mm of the vessel that runs through the vascular nodule."""


def resized(kind: Kind, diameter_mm: float, nodules: tuple[PlantedNodule, ...] = NODULES) -> tuple[PlantedNodule, ...]:
    """Grow or shrink a nodule, as at another time point.

    Parameters
    ----------
    kind
        Which nodule, such as "solid".
    diameter_mm
        Its new diameter, without spicules.
    nodules
        Those to start from. By default there is one of each kind.

    Returns
    -------
    All the nodules, for `chest_phantom`.
    """
    return tuple(replace(nodule, diameter_mm=diameter_mm) if nodule.kind == kind else nodule for nodule in nodules)


def without(kind: Kind, nodules: tuple[PlantedNodule, ...] = NODULES) -> tuple[PlantedNodule, ...]:
    """Take a nodule away, as on a scan from before it appeared.

    Parameters
    ----------
    kind
        Which nodule, such as "solid".
    nodules
        Those to start from. By default there is one of each kind.

    Returns
    -------
    The other nodules, for `chest_phantom`.
    """
    return tuple(nodule for nodule in nodules if nodule.kind != kind)


def draw_nodule(canvas: Canvas, values: np.ndarray, labels: np.ndarray, nodule: PlantedNodule, label: int) -> None:
    """Draw a nodule as a scanner would see it: sampled finely, blurred, and averaged over each voxel."""
    # Three standard deviations hold all of the blur that matters.
    reach = nodule.reach_mm + 3 * canvas.blur_mm[::-1]
    box = canvas.box(nodule.center - reach, nodule.center + reach)
    if box is None:
        return
    spacing_mm = canvas.grid.spacing_mm
    offsets = [axis - at for axis, at in zip(canvas.coordinates(box), nodule.center, strict=True)]
    labels[box][nodule.contains(*offsets)] = label
    # Each voxel is split until the samples are at most 0.2 mm apart, or, in a larger nodule, 1/35 of its diameter.
    splits = np.ceil(spacing_mm / max(0.2, nodule.diameter_mm / 35)).astype(int)
    fine = [
        (axis.reshape(-1, 1) + ((np.arange(count) + 0.5) / count - 0.5) * step).ravel().astype(np.float32)
        for axis, count, step in zip(offsets[::-1], splits, spacing_mm, strict=True)
    ]
    coarse = values[box]

    def cover(shape: PlantedNodule) -> np.ndarray:
        """The share of each voxel that a shape fills, after the scanner's blur."""
        inside = shape.contains(*np.ix_(*fine)[::-1]).astype(np.float32)
        blurred = ndimage.gaussian_filter(inside, BLUR_MM * splits / spacing_mm)
        return blurred.reshape(np.column_stack([coarse.shape, splits]).ravel()).mean(axis=(1, 3, 5))

    hazy = nodule.kind in ("ground glass", "part-solid")
    # The maximum lets vessels show through ground glass.
    blend(coarse, np.maximum(coarse, _GROUND_GLASS_HU if hazy else BLOOD_HU), cover(nodule))
    if nodule.kind in ("part-solid", "calcified"):
        blend(coarse, BLOOD_HU if hazy else _CALCIUM_HU, cover(replace(nodule, diameter_mm=nodule.diameter_mm / 2)))
