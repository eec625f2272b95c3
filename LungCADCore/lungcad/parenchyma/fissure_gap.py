"""How far apart a registration leaves the fissures. It hardly sees them, so they are a fair test of it."""

import numpy as np
from scipy import ndimage

from lungcad.followup.registration import Registration
from lungcad.lungs.anatomy import SEEN, Anatomy
from lungcad.scan import Scan

_PATCH_MM = 25.0
"""The fissure is cut into patches this wide, and each is judged by its median CT values."""
_PATCH_POINTS = 150
"""Their median has a tenth of a voxel's noise, and ignores the vessels that cross the patch."""
_OFFSETS_MM = np.arange(-8, 8.1, 0.5)
"""Where the fissure is sought, along its normal."""
_THICKEST_FISSURE = 11
"""In steps of `_OFFSETS_MM`."""
_LEAST_RIDGE_HU = 20
"""Five times the noise of a median of `_PATCH_POINTS` voxels that each have 40 HU."""
_LEAST_PATCHES = 5
"""So that their median withstands two patches that took a vessel for the fissure."""


def fissure_gap_mm(registration: Registration, anatomy: Anatomy) -> float | None:
    """The median distance between the two scans' fissures, over the patches where both show one.

    `anatomy` is the current scan's. `None` if there are too few such patches, as on thick slices.
    """
    voxels = np.unravel_index(np.flatnonzero(anatomy.boundaries == SEEN), anatomy.grid.shape)
    points = anatomy.grid.to_lps(np.stack(voxels, axis=-1))
    patches = (points // _PATCH_MM) @ (1, 1e3, 1e6)
    gaps = []
    for patch in np.unique(patches):
        inside = points[patches == patch]
        if len(inside) < _PATCH_POINTS:
            continue
        inside = inside[np.linspace(0, len(inside) - 1, _PATCH_POINTS).astype(int)]
        normal = np.linalg.eigh(np.cov(inside.T))[1][:, 0]
        across = inside + _OFFSETS_MM[:, None, None] * normal
        own = _ridge_mm(registration.current, across)
        other = None if own is None else _ridge_mm(registration.prior, registration.field.move(across))
        if own is not None and other is not None:
            gaps.append(abs(own - other))
    return float(np.median(gaps)) if len(gaps) >= _LEAST_PATCHES else None


def _ridge_mm(scan: Scan, across: np.ndarray) -> float | None:
    """The offset of the thin bright sheet among parallel sheets of points, if there is just one."""
    indices = np.moveaxis(scan.grid.to_index(across), -1, 0)
    profile = np.median(ndimage.map_coordinates(scan.array, indices, np.float32, order=1, mode="nearest"), axis=1)
    ridge = ndimage.white_tophat(profile, _THICKEST_FISSURE, mode="nearest")
    crest = np.maximum(ridge - ridge.max() / 2, 0)
    if ridge.max() < _LEAST_RIDGE_HU or ndimage.label(crest)[1] > 1:
        return None
    return float(crest @ _OFFSETS_MM / crest.sum())
