"""Whether an outline narrows so much that it may hold two nodules that touch."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.nodule.result import Doubt
from lungcad.nodule.voi import Voi
from lungcad.numeric.regions import indices_of

_NARROW = 0.8
"""A waist holds under this share of the tissue in the fullest section on either side of it.

Two equal balls that touch give 0.2 to 0.6 once blurred. About 1 in 40 of LIDC-IDRI's nodules falls below it.
"""
_LEAST_PART = 0.12
"""Our choice: a part whose section is under this share of the largest is a spicule or a vessel."""
_LUNG_HU, _TISSUE_HU = -850.0, 100.0
"""A voxel weighs nothing at the first, as in typical lung, and no more above the second, as in calcium."""
_BINS = 3
"""Sections in a voxel's width."""
_SMOOTHING = 0.65
"""The SD in voxels of the blur along the axis: the least that hides the lattice's ripple in any direction."""


@dataclass(frozen=True, eq=False)
class Waist:
    """A plane across an outline's long axis, and the parts before and beyond it."""

    axis: np.ndarray
    """A unit vector along the VOI's axes, from the first part to the second."""
    on_plane_pos: np.ndarray
    centers_pos: np.ndarray
    diameters_mm: np.ndarray
    """Those of balls with the parts' volumes."""

    def part_at(self, voi: Voi, pos: np.ndarray) -> np.ndarray | None:
        """The VOI's voxels on the side of the part in whose middle a position lies, or None if it lies in neither's."""
        shares = np.linalg.norm(self.centers_pos - pos, axis=1) / (self.diameters_mm / 2)
        if shares.min() > 0.75:  # of the radius; a click nearer the surface means a bump on the part
            return None
        z, y, x = ((at - on) * step for at, on, step in zip(voi.axes_pos, self.on_plane_pos, self.axis, strict=True))
        return (z[:, None, None] + y[:, None] + x > 0) == shares.argmin()

    def doubt(self, voi: Voi) -> Doubt:
        """What the reader is told, with the middle of the larger part and then that of the smaller."""
        order = np.argsort(-self.diameters_mm)
        larger_mm, smaller_mm = self.diameters_mm[order]
        text = f"It has a waist, and may be two nodules that touch, of about {larger_mm:.0f} and {smaller_mm:.0f} mm."
        return Doubt("waist", text, tuple(map(tuple, voi.grid.to_lps(voi.to_index(self.centers_pos[order])).tolist())))


def find_waist(voi: Voi, inside: np.ndarray) -> Waist | None:
    """The narrowest section across the long axis of a mask, if it is clearly narrower than one on either side.

    A section is measured by the tissue in it, and not by its area, since blur moves tissue without adding any.
    """
    voxels = indices_of(inside)
    middle = voxels.mean(axis=0)
    offsets = voxels - middle
    axis = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    along = offsets @ axis
    bins = np.round((along - along.min()) * _BINS).astype(int)
    tissue = np.bincount(bins, np.clip(voi.hu[inside], _LUNG_HU, _TISSUE_HU) - _LUNG_HU + 1)
    tissue = ndimage.gaussian_filter1d(tissue, _SMOOTHING * _BINS, mode="constant")
    # For each section, the lesser of the fullest section before it and the fullest beyond it.
    shoulders = np.minimum(np.maximum.accumulate(tissue), np.maximum.accumulate(tissue[::-1])[::-1])
    shares = np.where(shoulders > _LEAST_PART * tissue.max(), tissue / shoulders, 1)
    if shares.min() >= _NARROW:
        return None
    cut = along.min() + shares.argmin() / _BINS
    parts, first_pos = (voxels[along <= cut], voxels[along > cut]), voi.to_position((0, 0, 0))
    return Waist(
        axis,
        first_pos + (middle + cut * axis) * voi.voxel_mm,
        first_pos + np.array([part.mean(axis=0) for part in parts]) * voi.voxel_mm,
        np.cbrt(6 / np.pi * np.array([len(part) for part in parts])) * voi.voxel_mm,
    )
