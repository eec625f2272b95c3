"""The paper's surface features: gradient magnitudes, their profiles (PF) and the radii (RA).

Surface voxels that border a vessel or the pleura are left out, which the paper could not do.
"""

import numpy as np

from lungcad.nodule.measure.shape import Shape
from lungcad.numeric.interpolation import rays
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.texture.moments import moments

_CENTRE, _SIDE, _CORNER = (weight / (2 + 8 / 2**0.5 + 8 / 3**0.5) for weight in (1, 2**-0.5, 3**-0.5))
"""The weights of the nine neighbours ahead of a voxel: inverse distances, scaled so that a ramp reads its slope."""


def gradient_magnitude(hu: np.ndarray, voxel_mm: float) -> np.ndarray:
    """The isotropic 3x3x3 gradient's length, in HU a millimetre."""
    padded, squares = np.pad(hu, 1, mode="edge"), np.zeros_like(hu)
    for axis in range(3):
        lines = padded.swapaxes(0, axis)
        rise = lines[2:] - lines[:-2]
        middle, beside = rise[:, 1:-1], rise[:, 2:] + rise[:, :-2]
        outer = _SIDE * middle + _CORNER * beside
        slope = _CENTRE * middle[..., 1:-1] + _SIDE * beside[..., 1:-1] + outer[..., 2:] + outer[..., :-2]
        squares += (slope * slope).swapaxes(0, axis)
    return np.sqrt(squares) / voxel_mm


def gradient_features(shape: Shape) -> dict[str, float]:
    """Statistics of the gradient's magnitude on the surface, and PF1 to PF9, from the paper's equations 1 to 5.

    A profile samples the magnitude along a surface voxel's spoke, to half the mean radius on either side. PF1 to PF3
    are the mean, SD and variance of the profiles' means; PF4 to PF6 those of their maxima; PF7 to PF9 of their minima.
    """
    surface = shape.surface_voxels[shape.free]
    spokes = surface - shape.center
    radii = np.linalg.norm(spokes, axis=1)
    reach = max(1, round(radii.mean() / 2))
    box = bounding_box(shape.inside, margin=reach + 2)
    magnitude = np.zeros_like(shape.voi.hu)
    magnitude[box] = gradient_magnitude(shape.voi.hu[box], shape.voi.voxel_mm)
    on_surface = magnitude[tuple(surface.T)]
    edge = moments(on_surface)
    features = {
        "gradient_mean": edge.mean,
        "gradient_sd": edge.sd,
        "gradient_variance": edge.sd**2,
        "gradient_min": on_surface.min(),
        "gradient_max": on_surface.max(),
        "gradient_skewness": edge.skewness,
        "gradient_kurtosis": edge.kurtosis,
        "gradient_cv": edge.sd / max(float(edge.mean), 1e-6),
    }
    directions = spokes / np.maximum(radii, 1e-6)[:, None]
    profiles = shape.sample(magnitude, rays(surface, directions, np.arange(-reach, reach + 1)))
    profiles[reach] = on_surface
    for first, summary in ((1, np.nanmean), (4, np.nanmax), (7, np.nanmin)):
        values = summary(profiles, axis=0)
        variance = values.var(ddof=min(1, len(values) - 1))  # the paper's equation 3 divides by n - 1
        features |= {f"PF{first}": values.mean(), f"PF{first + 1}": np.sqrt(variance), f"PF{first + 2}": variance}
    return features


def radius_features(shape: Shape) -> dict[str, float]:
    """RA1 to RA5: the mean (mm), SD, variance, skewness and kurtosis of the surface's distances from the centre."""
    radii = moments(np.linalg.norm(shape.surface_voxels[shape.free] - shape.center, axis=1) * shape.voi.voxel_mm)
    values = (radii.mean, radii.sd, radii.sd**2, radii.skewness, radii.kurtosis)
    return {f"RA{number}": float(value) for number, value in enumerate(values, start=1)}
