"""What the CT values around an outline say against the type that was measured inside it."""

import numpy as np
from scipy import ndimage

from lungcad.nodule.features.appearance import SOLID_HU
from lungcad.nodule.measure.description import Description
from lungcad.nodule.measure.shape import Shape
from lungcad.nodule.outline.lung_mask import AERATED_HU
from lungcad.nodule.result import Doubt, NoduleType
from lungcad.numeric.crossings import last_crossing
from lungcad.numeric.interpolation import interpolate, rays
from lungcad.numeric.masks import largest_object
from lungcad.numeric.morphology import IN_SLICE
from lungcad.numeric.percentiles import percentiles
from lungcad.numeric.regions import indices_of

_RIM = Doubt("rim", "A rim of ground glass may surround it, so it may be part-solid.")
_CORE = Doubt("core", "Its solid part runs on beyond the outline and may be a vessel, so it may be ground glass.")

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_DIRECTIONS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_STEP_MM = 0.25
"""Between the samples of a ray: about a third of a pixel."""
_RIM_MM = np.array([1.5, 2.0])
"""Where the rim is sought, from the solid edge. Nearer, the ragged margin of any nodule looks like one."""
_CLEAR_MM, _LUNG_MM = 4.0, np.array([5.0, 5.5, 6.0, 6.5])
"""A ray must meet no vessel or wall this far beyond the edge. The lung is sampled further out, past any thin rim."""
_CAP_HU = 100
"""Calcium and contrast make an edge no higher."""
_LEAST_RIM_HU = 50.0
"""Simulated rims of 2 mm at -720 HU give about this. About 1 in 20 of LIDC-IDRI's solid nodules exceeds it."""
_RUN_MM, _LEAST_RUN = 4.0, 1 / 3
"""A solid part is in doubt if this share of its volume is joined to it outside the outline, within this distance.

In LIDC-IDRI, few shares lie between 0.2 and 0.4. Above that, most readers rated the nodule as ground glass.
"""


def type_doubts(description: Description, nodule_type: NoduleType, solid: np.ndarray | None) -> tuple[Doubt, ...]:
    """Why the reader must give the type. `solid` is a part-solid nodule's solid part, on the outline's box."""
    if solid is not None:
        return (_CORE,) if _share_beyond(description, largest_object(solid)) >= _LEAST_RUN else ()
    return (_RIM,) if nodule_type == "solid" and _rim_hu(description.shape) >= _LEAST_RIM_HU else ()


def _rim_hu(shape: Shape) -> float:
    """How much denser the lung is around three quarters of the widest slice than the edge's blur explains.

    Any blur is symmetric: it adds as much outside an edge as it takes away equally far inside. So the scanner's
    blur need not be known, and what is left over outside is tissue.
    """
    hu, inside = np.minimum(shape.voi.hu[shape.widest_slice], _CAP_HU), shape.depths[shape.widest_slice] > 0
    pixels, step = indices_of(inside), _STEP_MM / shape.voi.voxel_mm
    center = pixels.mean(axis=0)
    distances = np.arange(0, np.linalg.norm(pixels - center, axis=1).max() + _LUNG_MM[-1] / shape.voi.voxel_mm, step)
    points = rays(center, _DIRECTIONS, distances)
    profiles, numbers = interpolate(hu, points), np.arange(len(_DIRECTIONS))

    def beyond(edges: np.ndarray, distances_mm: np.ndarray) -> np.ndarray:
        return interpolate(profiles, [edges + distances_mm[:, None] / _STEP_MM, numbers])

    outline = last_crossing(interpolate(inside, points) - 0.5, never=0)
    far_hu = beyond(outline, _LUNG_MM).mean(axis=0)
    if not (far_hu < AERATED_HU).any():
        return 0.0
    lung_hu, core_hu = percentiles(far_hu[far_hu < AERATED_HU], 50), percentiles(hu[inside], 85)
    # The solid edge is where a ray falls halfway from the core to the lung, at most 1 mm outside the outline.
    samples, excess = np.arange(len(distances))[:, None], profiles - (core_hu + lung_hu) / 2
    edges = last_crossing(np.where(samples <= outline + 1 / _STEP_MM, excess, -1), never=0)
    is_met = (excess > 0) & (samples > edges + 1) & (samples <= edges + _CLEAR_MM / _STEP_MM)
    clear = (edges > 0) & ~is_met.any(axis=0)
    if clear.mean() < 0.25:  # too little of its edge faces lung to tell
        return 0.0
    gained = percentiles(beyond(edges, _RIM_MM).mean(axis=0)[clear] - lung_hu, 25)
    lost = percentiles(core_hu - beyond(edges, -_RIM_MM).mean(axis=0)[clear], 25)
    return float(gained - max(lost, 0))


def _share_beyond(description: Description, core: np.ndarray) -> float:
    """The solid tissue that is joined to a core outside the outline, in the core's slices, as a share of the core."""
    scan, outline = description.scan, description.outline
    reach = round(_RUN_MM / scan.grid.spacing_mm[1:].min())
    sides = [
        (min(n, part.start), min(n, size - part.stop))
        for n, part, size in zip((0, reach, reach), outline.region, scan.grid.shape, strict=True)
    ]
    box = tuple(slice(part.start - a, part.stop + b) for part, (a, b) in zip(outline.region, sides, strict=True))
    core, outside = np.pad(core, sides), ~np.pad(outline.mask, sides)
    joined = ndimage.binary_dilation(core, IN_SLICE, reach, mask=outside & (scan.array[box] > SOLID_HU))
    return float(joined.sum() / core.sum() - 1)
