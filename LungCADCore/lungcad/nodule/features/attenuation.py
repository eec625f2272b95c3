"""How dense a nodule is, seen through one blur whatever the scan. These features tell its type.

Slice thickness, kernel and noise all move a nodule's raw CT values. A blur wider than any of theirs leaves little of
the difference, so the type seldom changes between two scans of one nodule.
"""

import numpy as np
from scipy.special import expit

from lungcad.nodule.measure.shape import Shape
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.percentiles import percentiles
from lungcad.numeric.smoothing import gaussian

_ACROSS_SLICES_MM, _IN_SLICE_MM = 1.5, 0.9
"""The SDs of the common blur. Interpolated slices of 3 mm have about that much across them by themselves."""
_FAINT = 1e-4
"""A blurred outline below this gives a voxel no weight that matters."""
_TISSUE_HU = 30.0
"""Typical of soft tissue without contrast."""
_CAP_HU = 100.0
"""Calcium and contrast make a nodule no more solid."""
_OUTSIDE_CAP_HU = -500.0
"""Nor does the chest wall or a vessel beside it."""


def attenuation_features(shape: Shape, lung_hu: float) -> dict[str, float]:
    """The features, for a nodule in lung of this density."""
    voi, box = shape.voi, bounding_box(shape.inside, margin=4)
    filled = shape.depths[box] > 0
    values = np.minimum(voi.hu[box], np.where(filled, np.float32(_CAP_HU), np.float32(_OUTSIDE_CAP_HU)))
    # A cavity's air must not pass for ground glass.
    values[shape.enclosed[box]] = _TISSUE_HU
    tissue = np.where(voi.in_scan[box], values - np.float32(lung_hu), 0)
    # Blurs add in squares. The slices bring about half their thickness, so only the rest is added.
    added_mm = np.sqrt(max(_ACROSS_SLICES_MM**2 - (shape.slice_mm / 2) ** 2, 0))
    sigma = tuple(sd_mm / voi.voxel_mm for sd_mm in (added_mm, _IN_SLICE_MM, _IN_SLICE_MM))
    tissue, share = gaussian(np.stack([tissue, filled]), sigma, mode="constant", truncate=2.5)
    tissue, share = tissue[share > _FAINT], share[share > _FAINT]
    # `share` is the blurred outline, so `centrality` falls from 1 in the middle to 0 outside. The higher its power,
    # the more a weighted mean looks at the middle alone.
    hu, centrality = tissue + np.float32(lung_hu), share / share.max()
    core, outer = hu[centrality > 0.75], centrality**2
    inner = outer**2
    return {
        "density_blurred_peak": core.max(),
        "density_blurred_high": percentiles(core, 90),
        "density_blurred_mean": hu @ outer / outer.sum(),
        "density_blurred_center": hu @ (inner * outer) / (inner @ outer),
        # The density of an even nodule of this shape that would look the same once blurred.
        "density_restored": lung_hu + tissue @ inner / (share @ inner),
        "density_restored_peak": lung_hu + (core.max() - lung_hu) / share.max(),
        # The shares above -500 and -300 HU, with steps softened over 50 HU so that noise moves them little.
        "density_blurred_over_500": expit((hu + 500) / 50) @ inner / inner.sum(),
        "density_blurred_over_300": expit((hu + 300) / 50) @ inner / inner.sum(),
    }
