"""The 13 texture and 11 shape features of the HRCT paper's Table 1."""

import numpy as np
from scipy import ndimage

from lungcad.numeric.texture.clusters import cluster_features
from lungcad.numeric.texture.cooccurrence import cooccurrence_features
from lungcad.numeric.texture.filters import spread
from lungcad.numeric.texture.moments import moments_from_powers
from lungcad.numeric.texture.window_runs import run_emphasis
from lungcad.numeric.texture.windows import Windows, mean_and_sd, ratio

LOWEST_HU, VESSEL_HU, TOP_HAT_HU, LOW_ATTENUATION_HU = -1024, -400, -748, -950
"""The paper's: the range that it keeps as lung, the top of its top-hat image, and its threshold for clusters."""

TEXTURE_FEATURES = (
    *("density_mean", "density_sd", "skewness", "kurtosis", "gradient_mean", "gradient_sd"),
    *("short_primitive_emphasis", "long_primitive_emphasis"),
    *("angular_second_moment", "contrast", "correlation", "inverse_difference_moment", "entropy"),
)
SHAPE_FEATURES = (
    *("white_top_hat_mean", "white_top_hat_sd", "black_top_hat_mean", "black_top_hat_sd"),
    *("cluster_count", "cluster_area_mean", "cluster_area_sd", "circularity_mean", "circularity_sd"),
    *("aspect_ratio_mean", "aspect_ratio_sd"),
)


def grey_levels(hu: np.ndarray, bins: int) -> np.ndarray:
    """Equal bins from -1024 to -400 HU, and -1 for vessels and whatever else is denser."""
    levels = np.clip((hu - LOWEST_HU) * bins / (VESSEL_HU - LOWEST_HU), 0, bins - 1).astype(np.int16)
    return np.where(hu <= VESSEL_HU, levels, np.int16(-1))


def texture_features(hu: np.ndarray, windows: Windows, run_bins: int, cooccurrence_bins: int) -> list[np.ndarray]:
    """`TEXTURE_FEATURES`. A window gets exactly what it would get as a patch."""
    hu = np.maximum(hu, LOWEST_HU, dtype=np.float64)
    kept = hu <= VESSEL_HU
    centred = (hu - LOW_ATTENUATION_HU) * kept
    square, count = centred * centred, windows.sum(kept)
    found = moments_from_powers(*(ratio(windows.sum(p), count) for p in (centred, square, square * centred, square**2)))
    inner = kept[:, 1:-1, 1:-1] & kept[:, 2:, 1:-1] & kept[:, :-2, 1:-1] & kept[:, 1:-1, 2:] & kept[:, 1:-1, :-2]
    slope = np.hypot(hu[:, 2:, 1:-1] - hu[:, :-2, 1:-1], hu[:, 1:-1, 2:] - hu[:, 1:-1, :-2]) * inner / 2
    side = windows.size - 2
    return [
        np.where(count > 0, found.mean + LOW_ATTENUATION_HU, VESSEL_HU),
        *found[1:],
        *mean_and_sd(*(windows.sum(term, side, side) for term in (slope, slope * slope, inner))),
        *run_emphasis(grey_levels(hu, run_bins), windows),
        *cooccurrence_features(grey_levels(hu, cooccurrence_bins), cooccurrence_bins, windows),
    ]


def shape_features(hu: np.ndarray, windows: Windows, tophat_size: int) -> list[np.ndarray]:
    """`SHAPE_FEATURES`. The filters reach a few pixels past a window, which they cannot on a patch."""
    kept, clipped = hu <= VESSEL_HU, np.clip(hu, LOWEST_HU, TOP_HAT_HU)
    count, features = windows.sum(kept), []
    for top_hat in (ndimage.white_tophat, ndimage.black_tophat):
        peaks = top_hat(clipped, size=(1, tophat_size, tophat_size)).astype(np.float64) * kept
        features += mean_and_sd(windows.sum(peaks), windows.sum(peaks * peaks), count)
    return features + cluster_features(low_attenuation(hu), windows)


def low_attenuation(hu: np.ndarray) -> np.ndarray:
    """What lies below -950 HU after three 3 x 3 medians. A median commutes with a threshold, so these are votes."""
    low = hu < LOW_ATTENUATION_HU
    for _ in range(3):
        framed = np.pad(low, ((0, 0), (1, 1), (1, 1)), mode="edge").view(np.uint8)
        low = spread(framed, np.add)[:, 1:-1, 1:-1] >= 5
    return low
