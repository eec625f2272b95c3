"""What a scanner, and the things that lie in it with the patient, do to a view.

The ranges are our choice, and wider than what is usual. Densities of things are in HU above air.
"""

import numpy as np
from scipy import ndimage

from lungcad.learning.lungs.view import View, ramp, smooth_noise
from lungcad.lungs.network import OWN_PLANE, PIXEL_MM, UNSCANNED_HU
from lungcad.numeric.morphology import dilate

Generator = np.random.Generator


def clothing(view: View, rng: Generator) -> None:
    """Folds of a gown or blanket, with knots that look like vessels."""
    folds = ramp(0.5 - np.abs(view.noise(rng, rng.choice([4, 12]))) * rng.uniform(2, 8))  # where a pattern is near 0
    _add_outside(view, folds * (1 + rng.uniform(0, 1) * view.noise(rng, 2)).clip(0) * rng.uniform(30, 400))


def foam(view: View, rng: Generator) -> None:
    """A cushion or table as dense as lung, in a shell of up to 12 mm, which is as thick as a thin chest wall."""
    depth_mm = 50 * (smooth_noise(rng, 40, np.zeros(1), view.hu.shape[1:]) + rng.uniform(-0.5, 1))
    filling = rng.uniform(20, 300) * (1 + rng.uniform(0, 0.5) * view.noise(rng, 2)).clip(0)
    shell = ramp((rng.uniform(0, 6) - np.abs(depth_mm)) / PIXEL_MM) * rng.uniform(200, 1300)
    _add_outside(view, np.maximum(ramp(depth_mm / PIXEL_MM) * filling, shell))


def reconstruction(view: View, rng: Generator) -> None:
    """Another kernel, dose, contrast and calibration."""
    hu, scanned = view.hu, view.scanned()
    if rng.random() < 0.3:  # sharper, or softer
        hu = hu + rng.uniform(-0.5, 1) * (ndimage.uniform_filter(hu, (1, 3, 3)) - hu)
    hu = hu + rng.uniform(-0.3, 0.5) * hu.clip(-120, 400) * ramp((hu + 300) / 200)  # less or more tissue contrast
    hu += rng.exponential(10) * view.noise(rng, 1) + rng.normal(0, 50 if rng.random() < 0.3 else 10)  # noise, offset
    if rng.random() < 0.2:  # a file that stores nothing darker
        hu = hu.clip(rng.choice([-1024, -1000, -950, -900]).item())
    view.hu = np.where(scanned, hu, UNSCANNED_HU if rng.random() < 0.6 else _air_like_padding(rng))


def field_of_view(view: View, rng: Generator) -> None:
    """A round or rectangular field of 5 to 36 cm that may cut the lungs, with padding or what looks like air around."""
    shape = np.array(view.air.shape)
    half_mm = rng.uniform(70, 180) if rng.random() < 0.8 else rng.uniform(25, 70)
    # A smaller field lies farther from the middle, and more so to the side than to the front.
    centre = shape / 2 + rng.normal(0, max(15, 90 - half_mm / 2), 2) / PIXEL_MM * (0.6, 1)
    rows, columns = np.abs(np.indices(view.air.shape) - centre[:, None, None]) * PIXEL_MM
    if not view.coronal and rng.random() < 0.6:
        inside, as_air = ramp((half_mm - np.hypot(rows, columns)) / PIXEL_MM), rng.random() < 0.5
    else:
        inside, as_air = (rows < half_mm * rng.uniform(0.5, 1.2)) & (columns < half_mm), rng.random() < 0.25
    inside = inside.astype(np.float32)
    view.hu += (1 - inside) * ((_air_like_padding(rng) if as_air else UNSCANNED_HU) - view.hu)
    view.lung *= inside
    view.air += (1 - inside) * (1 - view.air)


def _air_like_padding(rng: Generator) -> float:
    return -rng.uniform(1000, 1024)


def _add_outside(view: View, hu: np.ndarray) -> None:
    """Add density to the air around the patient. Where about 700 HU are added, a pixel stops being air."""
    added = hu * ((view.hu < -700) & view.scanned() & (view.abdomen == 0) & ~dilate(view.lung > 0))
    view.hu += added
    view.air *= 1 - ramp((added[OWN_PLANE] - 700) / 400)
