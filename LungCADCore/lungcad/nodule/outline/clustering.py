"""The paper's first contour: k-means inside the lung mask, then an opening scaled to the object."""

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from lungcad.nodule.voi import Voi
from lungcad.numeric.regions import depth, object_nearest, opened

MIN_CONTRAST_HU = 150.0
"""Our choice: classes that are closer than this only split the noise of plain lung."""
_OPENING_SHARE = 0.45
"""The radius of the opening's ball, as a share of the object's inner radius. The paper gives no figure."""
_CALCIUM_HU = 100.0
"""Just above soft tissue."""


def cluster_object(voi: Voi, lung: np.ndarray, click: np.ndarray) -> np.ndarray:
    """The clicked object, holes filled and vessels trimmed. It is empty where nothing stands out from the lung."""
    raw = np.minimum(voi.hu, _CALCIUM_HU)  # else calcium forms a class of its own
    values = np.column_stack([raw[lung], ndimage.median_filter(raw, (1, 3, 3))[lung]])
    dense = np.zeros_like(lung)
    if len(values) < 2:
        return dense
    seeds = np.array([np.percentile(values, 25, axis=0), values.max(axis=0)])
    if seeds[1, 0] - seeds[0, 0] < MIN_CONTRAST_HU:
        return dense
    centres, classes = kmeans2(values, seeds.astype(np.float32), iter=6, minit="matrix")
    dense[lung] = (classes == 1) & (centres[1, 0] - centres[0, 0] >= MIN_CONTRAST_HU)
    clicked = ndimage.binary_fill_holes(object_nearest(dense, click))
    if not clicked.any() or clicked.all():
        return np.zeros_like(lung)
    depths = depth(clicked)
    return object_nearest(opened(depths, _OPENING_SHARE * depths.max()), click)
