"""Volume bias on simulated solid spheres, whose volume is known. It is not accuracy on patients."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lungcad.learning.lidc.findings import Clicker
from lungcad.learning.markdown import table
from lungcad.scan import Grid, Scan

DIAMETERS_MM = (4, 5, 6, 8, 10, 15, 25)
"""The guidelines' thresholds, and some sizes between and beyond them."""
SCANNERS = {
    "0.625 mm slices, sharp": ((0.625, 0.6, 0.6), 0.3),
    "1 mm slices": ((1.0, 0.7, 0.7), 0.5),
    "1.25 mm slices, smooth": ((1.25, 0.8, 0.8), 0.7),
}
"""The voxel spacing, and the SD in millimetres of the blur."""
_FINER = 4
"""Each voxel is split this many times along each axis, to find the share that the sphere fills."""


def volume_table(clickers: Sequence[Clicker]) -> str:
    rows = []
    for clicker, method in zip(clickers, ("Default", "Paper's method"), strict=True):
        for name, (spacing_mm, blur_mm) in SCANNERS.items():
            biases = (_bias(clicker, diameter, np.array(spacing_mm), blur_mm) for diameter in DIAMETERS_MM)
            rows.append([method, name, *(f"{bias:+.1%}" for bias in biases)])
    return table(["Method", "Scan", *(f"{diameter} mm" for diameter in DIAMETERS_MM)], rows)


def _bias(clicker: Clicker, diameter_mm: float, spacing_mm: np.ndarray, blur_mm: float) -> float:
    rng, volumes = np.random.default_rng(0), []
    # A small sphere's volume depends more on where it falls in the grid, so it is tried oftener.
    for _ in range(12 if diameter_mm < 10 else 3):
        # With 12 mm of lung on every side.
        shape = np.ceil((diameter_mm + 24) / spacing_mm).astype(int)
        center = shape / 2 + rng.uniform(-0.5, 0.5, 3)
        z, y, x = (
            ((np.arange(n * _FINER) + 0.5) / _FINER - 0.5 - c) * s
            for n, c, s in zip(shape, center, spacing_mm, strict=True)
        )
        inside = z[:, None, None] ** 2 + y[:, None] ** 2 + x**2 <= (diameter_mm / 2) ** 2
        share = inside.reshape(shape[0], _FINER, shape[1], _FINER, shape[2], _FINER).mean(axis=(1, 3, 5))
        lung_hu, nodule_hu = rng.uniform(-900, -800), rng.uniform(0, 80)
        hu = lung_hu + (nodule_hu - lung_hu) * ndimage.gaussian_filter(share, blur_mm / spacing_mm)
        grid = Grid(share.shape, np.zeros(3), np.diag(spacing_mm)[:, ::-1])
        outline = clicker.outline(Scan.from_array(hu + rng.normal(0, 25, shape), grid), tuple(grid.to_lps(center)), 0)
        volumes.append(np.count_nonzero(outline.mask) * grid.voxel_mm3 if outline else 0)
    return float(np.mean(volumes) / (np.pi / 6 * diameter_mm**3) - 1)
