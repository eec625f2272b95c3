"""A nodule's exact place on the prior scan, told from the vessels around it.

The nodule itself is masked out. So the place is found whether or not it was there, and a look-alike cannot attract it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungcad.followup.registration import Registration
from lungcad.numeric.correlation import correlate, peak
from lungcad.scan import Point, Scan
from lungcad.scan.checks import PADDING_BELOW_HU

_SURROUNDINGS_MM = (20, 32)
"""The wider is tried where the nearer holds too few vessels."""
_SEARCH_MM = 14
"""How far from the registered place the vessels are matched."""
_MARGIN_MM = 2
"""The nodule and this margin are left out of the pattern, since the nodule may have changed."""
_LEAST_VOXELS = 1000
"""The least overlap at which a correlation is trusted."""
_LEAST_CORRELATION = 0.5
"""The vessels must correlate this well for the place to count as found."""
_LEAST_LEAD = 0.15
"""Its correlation must also beat that of the best peak elsewhere by this much."""


@dataclass(frozen=True, eq=False)
class Site:
    """An affine map from around a point of the current scan to the prior."""

    center: np.ndarray
    prior_center: np.ndarray
    stretch: np.ndarray
    verified: bool = False
    """Whether the surroundings agree here, and clearly better than anywhere near."""

    def to_prior(self, points: np.ndarray) -> np.ndarray:
        return (points - self.center) @ self.stretch + self.prior_center

    def to_current(self, points: np.ndarray) -> np.ndarray:
        return (points - self.prior_center) @ np.linalg.inv(self.stretch) + self.center


def find_site(registration: Registration, center: Point, radius_mm: float) -> Site:
    """Refine the registration around a nodule of the current scan."""
    near = _search(registration, center, radius_mm, _SURROUNDINGS_MM[0])
    return near if near.verified else _search(registration, center, radius_mm, _SURROUNDINGS_MM[1])


def sample(scan: Scan, points: np.ndarray, blur_mm: np.ndarray | float = 0.0) -> np.ndarray:
    """CT values at LPS points (..., 3), with NaN outside the scan and in its padding. Reads only the voxels near."""
    scan = scan.axial()
    indices, size = scan.grid.to_index(points), np.array(scan.grid.shape)
    inside = np.all((indices >= -0.5) & (indices <= size - 0.5), axis=-1)
    if not inside.any():
        return np.full(inside.shape, np.nan)
    low = np.maximum(indices[inside].min(axis=0).astype(int) - 2, 0)
    high = indices[inside].max(axis=0).astype(int) + 4
    part = scan.array[tuple(map(slice, low, high))].astype(np.float32)
    # A voxel is itself a blur of about 0.4 of its width, so only the rest is added.
    sigma = np.sqrt(np.maximum((blur_mm / scan.grid.spacing_mm) ** 2 - 0.4**2, 0))
    part = ndimage.gaussian_filter(part, sigma, truncate=2.5)
    values = ndimage.map_coordinates(part, np.moveaxis(indices - low, -1, 0), order=1, mode="nearest")
    return np.where(inside & (values > PADDING_BELOW_HU), values, np.nan)


def _search(registration: Registration, center: Point, radius_mm: float, surroundings_mm: float) -> Site:
    half_mm = radius_mm + _MARGIN_MM + surroundings_mm
    # The pattern has at most 33 samples a side, at least 1.75 mm apart, so a mass takes no longer than a nodule.
    step_mm = max(1.75, half_mm / 16)
    half, reach = round(half_mm / step_mm), round(_SEARCH_MM / step_mm)
    guess = _local_affine(registration, np.array(center), half_mm)
    near, far = cube(half) * step_mm, cube(half + reach) * step_mm
    slices_mm = [scan.grid.axial().spacing_mm[0] for scan in (registration.current, registration.prior)]
    blur_mm = 0.4 * np.array([max(step_mm, *slices_mm), step_mm, step_mm])
    template = _vessels(sample(registration.current, near + center, blur_mm), step_mm)
    target = _vessels(sample(registration.prior, guess.to_prior(far + center), blur_mm), step_mm)
    distance_mm = np.linalg.norm(near, axis=-1)
    # Leave out the nodule, and the corners of the cube.
    template[(distance_mm < radius_mm + _MARGIN_MM) | (distance_mm > 1.2 * half_mm)] = np.nan
    scores = correlate(target, template, max(_LEAST_VOXELS, np.count_nonzero(~np.isnan(template)) / 4))
    offset_mm = (peak(scores) - reach)[::-1] * step_mm
    elsewhere = np.linalg.norm(cube(reach) * step_mm - offset_mm, axis=-1) > 2 * step_mm
    rivals = scores[elsewhere & (scores == ndimage.maximum_filter(scores, 3))]
    at_the_limit = np.abs(offset_mm).max() > (reach - 0.5) * step_mm
    best = float(scores.max())
    if at_the_limit or best < _LEAST_CORRELATION or best - rivals.max(initial=0) < _LEAST_LEAD:
        return guess
    return replace(guess, prior_center=guess.to_prior(offset_mm + center), verified=True)


def _local_affine(registration: Registration, center: np.ndarray, half_mm: float) -> Site:
    """The registration, averaged over the surroundings so that a change in the nodule has no say in it."""
    offsets = cube(2).reshape(-1, 3) * half_mm / 2
    within = np.array([registration.current.grid.contains(center + offset) for offset in offsets])
    if np.linalg.matrix_rank(offsets[within] - offsets[within][:1]) < 3:
        return Site(center, np.array(registration.to_prior(tuple(center))), np.eye(3))
    mapped = [registration.to_prior(tuple(center + offset)) for offset in offsets[within]]
    fit = np.linalg.lstsq(np.c_[offsets[within], np.ones(within.sum())], mapped)[0]
    return Site(center, fit[3], fit[:3])


def _vessels(values: np.ndarray, step_mm: float) -> np.ndarray:
    """Thin bright structures, with NaN where the values have it.

    The top-hat drops the chest wall, along which the lung slides, and the lung's density, which changes with breath.
    """
    # Structures under about 7 mm wide are kept. Their contrast is cut at 400 HU, so that no large vessel rules.
    clipped = np.clip(np.nan_to_num(values, nan=-1000), -1000, -200)
    thin = ndimage.white_tophat(clipped, 2 * round(3.5 / step_mm) + 1)
    return np.where(np.isnan(values), np.nan, np.minimum(thin, 400))


def cube(half: int) -> np.ndarray:
    """The (left, posterior, superior) offsets of a cube's voxels, on axes (superior, posterior, left)."""
    return np.moveaxis(np.indices((2 * half + 1,) * 3)[::-1], 0, -1) - half
