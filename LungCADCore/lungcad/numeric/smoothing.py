"""The Gaussian blur of a small volume as three matrix products, which there is five times as fast as SciPy's."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from lungcad.numeric.resampling import along_axes


def gaussian(
    volume: np.ndarray, sigma: float | tuple[float, ...], mode: str = "reflect", truncate: float = 4.0
) -> np.ndarray:
    """What `scipy.ndimage.gaussian_filter` gives for the last three axes, as float32. `sigma` is in voxels."""
    sigmas = sigma if isinstance(sigma, tuple) else (sigma,) * 3
    matrices = [_matrix(size, each, mode, truncate) for size, each in zip(volume.shape[-3:], sigmas, strict=True)]
    return along_axes(np.ascontiguousarray(volume, np.float32), matrices)


@lru_cache(maxsize=512)
def _matrix(size: int, sigma: float, mode: str, truncate: float) -> np.ndarray:
    """The blur of a line: each column is the response to one voxel."""
    return ndimage.gaussian_filter(np.eye(size, dtype=np.float32), (sigma, 0), mode=mode, truncate=truncate)
