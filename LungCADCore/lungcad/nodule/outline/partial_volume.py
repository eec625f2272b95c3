"""The true volume of an evenly solid nodule with a clean edge.

Readers draw a little outside a blurred edge, and the network copies them. That inflates a small nodule's volume by
an amount that depends on the scanner. Blur moves tissue without adding any, so the tissue along each ray from the
centre tells where the edge really lies.
"""

import numpy as np

from lungcad.nodule.outline.contour import field_on_scan
from lungcad.nodule.voi import Voi
from lungcad.numeric.crossings import last_crossing
from lungcad.numeric.interpolation import interpolate, rays
from lungcad.numeric.percentiles import percentiles
from lungcad.numeric.regions import grown, indices_of
from lungcad.scan import Scan

_BLUR_REACH_MM = 2.0
"""How far the scanner's blur carries tissue to either side of an edge."""
MARGIN_MM = _BLUR_REACH_MM + 1.5
"""How much lung the VOI must hold around the nodule."""
_SOFT_TISSUE_HU = 35.0
"""The density assumed for a solid nodule whose core is too small to reach its true value."""
THIN_MM = (1.5, 2.0)
"""The slice steps between which the correction fades out."""
_RAYS = 160
"""Our choice: about 16 degrees apart, which is a pixel on a nodule of 5 mm."""
_HEIGHTS = np.linspace(-1, 1, 2 * _RAYS + 1)[1::2]
_TURNS = np.arange(_RAYS) * np.pi * (3 - np.sqrt(5))
_DIRECTIONS = np.stack([_HEIGHTS, *(np.sqrt(1 - _HEIGHTS**2) * f(_TURNS) for f in (np.sin, np.cos))])
"""Unit vectors spread evenly over the sphere: a Fibonacci lattice, which turns by the golden angle."""


def true_to_volume(scan: Scan, voi: Voi, field: np.ndarray) -> np.ndarray:
    """The field with its zero level moved to enclose the corrected volume."""
    if scan.grid.spacing_mm[0] >= THIN_MM[1] or not voi.in_scan[grown(field > 0)].all():
        return field
    on_scan, voxel_mm3 = field_on_scan(scan, voi, field)[0], scan.grid.voxel_mm3
    outlined = np.count_nonzero(on_scan > 0)
    count = round(_corrected_volume_mm3(voi, field, outlined * voxel_mm3, scan.grid.spacing_mm[0]) / voxel_mm3)
    if count == outlined or not 0 < count < on_scan.size:
        return field
    return field - np.sort(on_scan, axis=None)[::-1][count - 1 : count + 1].mean()


def _corrected_volume_mm3(voi: Voi, field: np.ndarray, outlined_mm3: float, slice_step_mm: float) -> float:
    """The outlined volume, moved towards the tissue's as far as the nodule is solid, even and thinly sliced.

    Each condition fades in gradually, so that a small change in a nodule never makes its volume jump.
    """
    voxels = indices_of(field > 0)
    center, step_mm = voxels.mean(axis=0), voi.voxel_mm / 2
    reach_mm = (np.linalg.norm(voxels - center, axis=1).max() + 1) * voi.voxel_mm + MARGIN_MM
    radii_mm = np.arange(step_mm / 2, reach_mm, step_mm)
    points = rays(center, _DIRECTIONS.T, radii_mm / voi.voxel_mm)
    hu = interpolate(voi.hu, points).T
    edges_mm = (last_crossing(interpolate(field, points), never=0) + 0.5) * step_mm
    beyond_mm, radius_mm = radii_mm - edges_mm[:, None], float(percentiles(edges_mm, 50))
    deep = (beyond_mm < -np.minimum(_BLUR_REACH_MM, 0.7 * edges_mm[:, None])) | (radii_mm < step_mm)
    core_hu = np.average(hu[deep], weights=np.broadcast_to(radii_mm**2, hu.shape)[deep])
    lung_hu = float(percentiles(hu[(beyond_mm > _BLUR_REACH_MM) & (beyond_mm < MARGIN_MM)], 50))
    # Blur keeps the middle of a nodule under 6 mm from reaching its own density.
    tissue_hu = max(core_hu, _SOFT_TISSUE_HU - 60 * max(radius_mm - 3, 0))
    filled = (hu - lung_hu) / max(tissue_hu - lung_hu, 1) * (beyond_mm < _BLUR_REACH_MM)
    low, ratio, high = percentiles(np.cbrt(3 * step_mm * filled @ radii_mm**2) / edges_mm, [25, 50, 75])
    trust = (
        np.interp(slice_step_mm, THIN_MM, [1, 0])
        * np.interp(core_hu, [-280, -170, 200, 300], [0, 1, 1, 0])  # neither ground glass nor calcium
        * np.interp(core_hu - percentiles(hu[deep], 10), [200, 350], [1, 0])  # no cavity
        * np.interp(lung_hu, [-650, -550], [1, 0])  # mostly in lung
        * np.interp((high - low) * radius_mm, [0.3, 0.55], [1, 0])  # the rays agree
        * np.interp(abs(ratio - 1) * radius_mm, [0.45, 0.65], [1, 0])  # no rim of ground glass
    )
    return float(outlined_mm3 + trust * (4 / 3 * np.pi * np.mean(edges_mm**3) * ratio**3 - outlined_mm3))
