"""An outlined nodule on an isotropic grid: what every feature and measurement starts from.

The CT values come from the nodule's own slices alone, so a nodule has the same features wherever its scan ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungcad.nodule.measure.coverage import slice_mm
from lungcad.nodule.outline.drawing import Outline
from lungcad.nodule.voi import LIMITS_HU, Voi, cut_voi
from lungcad.numeric.interpolation import interpolate, rays
from lungcad.numeric.masks import bounding_box, framed
from lungcad.numeric.morphology import IN_SLICE
from lungcad.numeric.regions import depth, filled, grown, indices_of, opened
from lungcad.numeric.resampling import resample
from lungcad.numeric.smoothing import gaussian
from lungcad.scan import Scan

VOXEL_MM = 0.7
"""About the usual pixel of a chest CT. One size for all scans keeps features comparable."""
BAND_VOXELS = 15
"""The width of the band around the nodule in which texture is measured."""
ATTACHED_HU = -350.0
"""Denser tissue is a wall, a vessel or the pleura, and not lung or ground glass."""
_MAX_VOXELS_ACROSS = 44
"""A mass over 31 mm gets coarser voxels, so that it takes no longer."""
_SPICULE_SHARE = 0.45
"""The radius of the ball that opens a nodule, as a share of the nodule's inner radius. Spicules are thinner."""
_DECIMALS = 5
"""Voxels that symmetry makes equal must fall on one side of the outline, whatever the rounding errors."""


@dataclass(frozen=True, eq=False)
class Shape:
    voi: Voi
    field: np.ndarray
    """Above zero inside the outline."""
    values_hu: np.ndarray
    """The scan's own voxels inside the outline."""
    volume_mm3: float
    slice_step_mm: float
    slice_mm: float
    """The slices' thickness, but at least their step."""
    widest_slice: int
    """The VOI's slice that coincides with the scan's slice in which the outline is largest."""

    @cached_property
    def inside(self) -> np.ndarray:
        return self.field > 0

    @cached_property
    def box(self) -> tuple[slice, ...]:
        return bounding_box(self.inside, margin=2)

    @cached_property
    def voxels(self) -> np.ndarray:
        return indices_of(self.inside)

    @cached_property
    def center(self) -> np.ndarray:
        """The index of the centroid, weighted by density."""
        return np.average(self.voxels, axis=0, weights=np.minimum(self.voi.hu[self.inside], 100) - LIMITS_HU[0] + 1)

    @cached_property
    def depths(self) -> np.ndarray:
        """The depth in voxels below the outer surface, cavities filled."""
        return self._unboxed(depth(filled(self.inside[self.box])))

    @cached_property
    def body(self) -> np.ndarray:
        """The nodule without its spicules, cavities filled."""
        depths = self.depths[self.box]
        core = opened(depths, _SPICULE_SHARE * depths.max())
        return self._unboxed(grown(core) & (depths > 0))

    @cached_property
    def enclosed(self) -> np.ndarray:
        """The voxels that are less dense than a wall that surrounds them in their slice."""
        wall = self.inside[self.box] & (self.voi.hu[self.box] > ATTACHED_HU)
        labels, _ = ndimage.label(~wall, IN_SLICE)
        return self._unboxed(~wall & (labels != labels[:, :1, :1]))

    @cached_property
    def surface_voxels(self) -> np.ndarray:
        return indices_of(self.depths == 1)

    @cached_property
    def normals(self) -> np.ndarray:
        """The outward unit normal at each surface voxel."""
        smooth = gaussian(self.depths[self.box] > 0, 1.2, mode="constant")
        at = tuple((self.surface_voxels - [part.start for part in self.box]).T)
        normals = -np.column_stack([slope[at] for slope in np.gradient(smooth)])
        return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-6)

    @cached_property
    def outward_hu(self) -> np.ndarray:
        """CT values along each normal, at -1 to 6 mm from the surface; NaN beyond the nodule's slices."""
        distances = np.arange(-1, 7) / self.voi.voxel_mm + 0.5
        return self.sample(self.voi.hu, rays(self.surface_voxels, self.normals, distances)).T

    @cached_property
    def attached(self) -> np.ndarray:
        """Which surface voxels border a vessel or the pleura: dense tissue goes on for 2 and 3 mm beyond them."""
        return np.min(self.outward_hu[:, 3:5], axis=1) > ATTACHED_HU

    @cached_property
    def free(self) -> np.ndarray:
        """The surface voxels that the surface features use: those that face lung, unless there are too few."""
        return ~self.attached if np.count_nonzero(~self.attached) >= 8 else np.ones_like(self.attached)

    def sample(self, values: np.ndarray, indices: Sequence[np.ndarray]) -> np.ndarray:
        """Values at continuous indices, one array of them for each axis; NaN where the VOI holds no CT values."""
        z, y, x = ((at >= low) & (at <= high) for at, (low, high) in zip(indices, self._known, strict=True))
        return np.where(z & y & x, interpolate(values, indices), np.nan)

    @cached_property
    def _known(self) -> list[tuple[float, float]]:
        return [(part.start - 0.501, part.stop - 0.499) for part in bounding_box(self.voi.in_scan)]

    def _unboxed(self, part: np.ndarray) -> np.ndarray:
        whole = np.zeros(self.field.shape, part.dtype)
        whole[self.box] = part
        return whole


def shape_of(scan: Scan, outline: Outline) -> Shape:
    """Resample an outline and its surroundings in an axial scan."""
    slab = scan.crop((outline.region[0], slice(None), slice(None)))
    spacing_mm = scan.grid.spacing_mm
    corner = np.array([0, outline.region[1].start, outline.region[2].start])
    low_pos, extent_mm = (corner - 0.5) * spacing_mm, np.array(outline.mask.shape) * spacing_mm
    voxel_mm = max(VOXEL_MM, float(extent_mm.max()) / _MAX_VOXELS_ACROSS)
    areas = outline.mask.sum(axis=(1, 2))
    widest = np.flatnonzero(areas == areas.max())
    anchor_pos = low_pos + extent_mm / 2
    anchor_pos[0] = widest[len(widest) // 2] * spacing_mm[0]
    margin_mm = np.array([3, BAND_VOXELS + 1, BAND_VOXELS + 1]) * voxel_mm
    voi = cut_voi(slab, anchor_pos, low_pos - margin_mm, low_pos + extent_mm + margin_mm, voxel_mm)
    volume_mm3 = np.count_nonzero(outline.mask) * scan.grid.voxel_mm3
    positions = [at / step - first for at, step, first in zip(voi.axes_pos, spacing_mm, corner, strict=True)]
    values_hu = np.clip(scan.array[outline.region][outline.mask], *LIMITS_HU, dtype=np.float64)
    field = smooth_field(outline.mask, positions, volume_mm3 / voxel_mm**3)
    middle = round(voi.to_index(anchor_pos)[0])
    if field[middle].max() <= 0:  # a scatter of specks, which the smoothing took away
        middle = int(field.max(axis=(1, 2)).argmax())
    return Shape(voi, field, values_hu, volume_mm3, float(spacing_mm[0]), slice_mm(scan), middle)


def smooth_field(mask: np.ndarray, positions: list[np.ndarray], volume_voxels: float) -> np.ndarray:
    """A mask at these indices, its steps rounded off, as a field whose zero level encloses the given volume."""
    share = resample(framed(mask, 2), [at + 2 for at in positions])
    box = bounding_box(share > 0, margin=2)
    share[box] = gaussian(share[box], 0.6, mode="constant", truncate=2.5).round(_DECIMALS)
    ranked = np.sort(share[box], axis=None)[::-1]
    count = min(max(round(volume_voxels), 1), len(ranked) - 1)
    return share - np.clip((ranked[count - 1] + ranked[count]) / 2, 0.1 * ranked[0], 0.9 * ranked[0])
