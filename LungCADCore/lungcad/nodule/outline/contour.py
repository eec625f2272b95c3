"""The 3D active contour.

The surface is the zero level of a field, so it can follow lobes and spicules. Each step moves it, by a voxel or
two at most, down the gradient of a weighted sum of energies. Blurring the inside indicator and comparing it with
one half gives the first variation of area (Merriman, Bence and Osher); the difference of two such blurs gives that
of squared curvature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from lungcad.nodule.request import ContourWeights
from lungcad.nodule.result import Doubt
from lungcad.nodule.voi import Voi
from lungcad.numeric.masks import framed
from lungcad.numeric.resampling import resample
from lungcad.numeric.smoothing import gaussian
from lungcad.scan import Scan

OUTSIDE = -10.0
"""The field's value far outside the surface."""
_MAX_STEPS = 12
"""Our choice. A step moves the surface by two voxels at most, and the start is already close."""
_SETTLED = 0.005
"""The contour has settled when a step changes at most this share of its voxels."""
_EDGE_HU = 25.0
"""Our choice: a Laplacian of this size, in HU a square voxel, gives three quarters of the full force of an edge."""
_SOFT_TISSUE_HU = 100
"""Denser voxels are clipped, so that calcium within a nodule makes no edge."""
_BAND = 0.47
"""A voxel is near the surface while its blurred indicator is within this of one half: about two voxels either side."""


@dataclass(frozen=True, eq=False)
class Start:
    """Where a contour starts, and all that drives it apart from the weights."""

    voi: Voi
    inside: np.ndarray
    allowed: np.ndarray
    """The lung mask."""
    learned: np.ndarray | float = 0.0
    """The network's log odds of being inside."""
    doubts: tuple[Doubt, ...] = ()
    """Whether it starts on a nodule at all."""

    @cached_property
    def edge_force(self) -> np.ndarray:
        """The first variation of the gradient's flux through the surface: the image's Laplacian, kept within ±1."""
        return np.tanh(-ndimage.laplace(_blur(np.minimum(self.voi.hu, _SOFT_TISSUE_HU)), mode="nearest") / _EDGE_HU)


def evolve(start: Start, weights: ContourWeights) -> np.ndarray:
    """The field of the settled contour, on the start's VOI: above zero inside.

    The factors 4 and 8 only bring the weights of continuity and curvature to the scale of the others.
    """
    push = weights.learned * start.learned + weights.gradient * start.edge_force + weights.balloon
    push = push - weights.mask * ~start.allowed
    field = np.where(start.inside, -OUTSIDE, OUTSIDE).astype(np.float32)
    for _ in range(_MAX_STEPS):
        near = _blur(expit(2 * field)) - 0.5
        force = push + 4 * weights.continuity * near
        if weights.curvature:
            force += 8 * weights.curvature * (np.sqrt(2) * near - _blur(near))
        # Away from the surface nothing changes sides: the contour moves, and never jumps.
        moved = np.where(np.abs(near) < _BAND, force, np.sign(near) * np.maximum(np.sign(near) * force, 1))
        changed = np.count_nonzero((moved > 0) != (field > 0))
        field = moved.astype(np.float32)
        if changed <= _SETTLED * np.count_nonzero(field > 0):
            break
    return field


def field_at(voi: Voi, field: np.ndarray, axes_pos: list[np.ndarray]) -> np.ndarray:
    """The field at these positions along each axis."""
    positions = [(at - axis[0]) / voi.voxel_mm + 1 for at, axis in zip(axes_pos, voi.axes_pos, strict=True)]
    return resample(framed(field, 1, OUTSIDE), positions, average=False)


def field_on_scan(scan: Scan, voi: Voi, field: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The field at the scan's own voxels, and their indices along each axis."""
    spacing_mm = scan.grid.spacing_mm
    indices = [
        np.arange(max(int(axis[0] / step), 0), min(int(axis[-1] / step) + 2, size))
        for axis, step, size in zip(voi.axes_pos, spacing_mm, scan.grid.shape, strict=True)
    ]
    return field_at(voi, field, [at * step for at, step in zip(indices, spacing_mm, strict=True)]), indices


def _blur(values: np.ndarray) -> np.ndarray:
    return gaussian(values, 1.0, truncate=2.0, mode="nearest")
