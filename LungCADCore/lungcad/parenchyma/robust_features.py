"""Features beyond the paper's, made to hold on any scanner.

All are taken after a blur, because kernels and noise differ most in the finest detail. Vessels and the chest wall
get no weight, nor does the halo around them, so that a window at the pleura describes only its lung.

The thresholds and scales are our own choice, and changing one means rebuilding the parenchyma models.
"""

from collections.abc import Iterator

import numpy as np

from lungcad.numeric.texture.filters import blur, spread
from lungcad.numeric.texture.windows import Windows

_DENSITY_STEPS_HU = (-990, -965, -940, -910, -875, -830, -770)
"""Soft thresholds from emphysema to dense normal lung."""
_MEASURES = (
    "level",
    *(f"below_{-hu}" for hu in _DENSITY_STEPS_HU),
    *(f"{scale}_{kind}" for scale in ("small", "large") for kind in ("dips", "holes", "deep_holes", "ridges")),
    *("slope", "pits", "valleys"),
)
_TAPERS = {"wide": 0.6, "centre": 0.22}
"""The sigma of each Gaussian weighting, as a share of the window. Lesions tend to be centred in training patches."""
ROBUST_FEATURES = tuple(f"{measure}_{taper}" for measure in _MEASURES for taper in _TAPERS)
_DENSE_STEPS_HU = (-700, -500, -200)
DENSE_FEATURES = ("tissue_level", "tissue_slope", *(f"above_{-hu}" for hu in _DENSE_STEPS_HU))
"""These see vessels and solid tissue too, so that a taught model can know fibrosis or consolidation."""
WALL_FEATURES = tuple(f"wall_{taper}" for taper in _TAPERS)
"""How near the chest wall is, which paraseptal emphysema needs and the other classes must not depend on."""
OUTSIDE_HU = 3000
"""What a slice holds outside the lung when its features are computed."""
_TINY = np.float32(1e-6)


def robust_features(hu: np.ndarray, windows: Windows) -> list[np.ndarray]:
    """`ROBUST_FEATURES`: weighted means of maps of density, holes and roughness."""
    weight = lung_weight(hu)
    tapers = [_taper(windows.size, share) for share in _TAPERS.values()]
    totals = [windows.weighted_sum(weight, taper, taper) + _TINY for taper in tapers]
    features = []
    for measure in _maps(hu, weight):
        measure *= weight
        # The root evens out the spread, which grows with the mean.
        features += [np.sqrt(windows.weighted_sum(measure, t, t) / n) for t, n in zip(tapers, totals, strict=True)]
    return features


def lung_weight(hu: np.ndarray) -> np.ndarray:
    """1 in clear lung, falling to 0 at the wall, and in and around vessels and the bronchi that run with them."""
    weight = _ramp(spread(hu, np.maximum), -350, -600)
    # A vessel is over 80 HU above the local lung. Its blurred excess is the halo, whose weight falls from 1 at 10 HU to
    # 0.02 at 45.
    level = _average(hu, weight, (1, 2, 4, 8))
    brighter = np.clip(np.minimum(hu, -400) - level - 80, 0, 300)
    halo = _average(brighter, np.ones_like(hu), (1, 2, 2))
    return weight * (0.02 + 0.98 * _ramp(halo, 45, 10))


def wall_features(hu: np.ndarray, windows: Windows) -> list[np.ndarray]:
    """`WALL_FEATURES`: the share of solid tissue that is wider than most vessels."""
    wall = spread(spread(hu > -350, np.minimum), np.minimum, 2).astype(np.float32)
    tapers = (_taper(windows.size, share) for share in _TAPERS.values())
    return [np.sqrt(windows.weighted_sum(wall, taper, taper)) / taper.sum() for taper in tapers]


def dense_features(hu: np.ndarray, windows: Windows) -> list[np.ndarray]:
    """`DENSE_FEATURES`."""
    weight = (spread(hu, np.maximum) < OUTSIDE_HU).astype(np.float32)
    fine = _average(np.clip(hu, -1024, 200), weight, (1,))
    taper = _taper(windows.size, _TAPERS["centre"])
    total = windows.weighted_sum(weight, taper, taper) + _TINY
    maps = (fine + 1024, _slope(fine, weight), *(_ramp(fine, step - 50, step + 50) for step in _DENSE_STEPS_HU))
    return [np.sqrt(np.abs(windows.weighted_sum(measure * weight, taper, taper)) / total) for measure in maps]


def _maps(hu: np.ndarray, weight: np.ndarray) -> Iterator[np.ndarray]:
    """One fresh, non-negative map for each of `_MEASURES`."""
    small = _average(hu, weight, (1, 1))
    # Small vessels pass the weights. Capping them keeps the lung between them from looking like holes.
    around = _average(small, weight, (2, 4, 8))
    around = _average(np.minimum(small, around + 15), weight, (2, 4, 8))
    capped = np.minimum(small, around + 25)
    large = _average(capped, weight, (2,))
    # The level, counted from just below air so that it is positive. Then the share of lung below each threshold.
    yield np.maximum(capped + 1030, 0)
    for step in _DENSITY_STEPS_HU:
        yield _ramp(small, step + 20, step - 20)
    # At each scale: how far a pixel lies below its surroundings, beyond 0, 1 and 2 depths in HU; and ridges above them.
    for image, depth in ((small, 15), (large, 10)):
        dip = around - image
        yield np.maximum(dip, 0)
        yield np.maximum(dip - depth, 0)
        yield np.maximum(dip - 2 * depth, 0)
        yield _ramp(dip, -depth / 2, -2 * depth)
    yield _slope(capped, weight)
    yield from _hollows(_average(capped, weight, (1,)), weight)


def _hollows(image: np.ndarray, weight: np.ndarray, step: int = 3) -> Iterator[np.ndarray]:
    """How far a pixel lies below its neighbours on all sides (a pit), and on two opposite sides (a valley)."""
    height, width = image.shape[1:]
    framed = np.pad(np.where(weight > 0.3, image, np.float32(-2000)), ((0, 0), (step, step), (step, step)), "edge")

    def moved(down: int, across: int) -> np.ndarray:
        return framed[:, step + down : step + down + height, step + across : step + across + width]

    sides = [np.minimum(moved(a, b), moved(-a, -b)) for a, b in ((0, step), (step, 0), (2, 2), (2, -2))]
    yield np.maximum(np.minimum(np.minimum(sides[0], sides[1]), np.minimum(sides[2], sides[3])) - image, 0) ** 2
    yield np.maximum(np.maximum(np.maximum(sides[0], sides[1]), np.maximum(sides[2], sides[3])) - image, 0)


def _average(image: np.ndarray, weight: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """A blur over weighted pixels alone: the 1-2-1 kernel, once with its taps each of `steps` pixels apart."""
    total = image * weight
    for step in steps:
        total, weight = blur(total, step), blur(weight, step)
    return total / (weight + _TINY)


def _slope(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The size of the differences to the next pixels down and across, where those have weight."""
    down, across = np.zeros_like(image), np.zeros_like(image)
    down[:, :-1] = np.diff(image, axis=1) * weight[:, 1:]
    across[:, :, :-1] = np.diff(image, axis=2) * weight[:, :, 1:]
    return np.sqrt(down * down + across * across)


def _ramp(image: np.ndarray, zero: float, one: float) -> np.ndarray:
    """0 at the value `zero` and 1 at the value `one`: linear between them, and constant beyond."""
    ramp = (image - zero) * np.float32(1 / (one - zero))
    return np.clip(ramp, 0, 1, out=ramp)


def _taper(size: int, share: float) -> np.ndarray:
    """A Gaussian across a window, whose standard deviation is this share of the window's size."""
    return np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (share * size)) ** 2)
