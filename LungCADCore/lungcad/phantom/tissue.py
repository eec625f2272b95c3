"""The texture of lung tissue, normal and emphysematous, and the scanner's noise."""

import numpy as np
from scipy import ndimage

from lungcad.phantom.anatomy import AIR_HU
from lungcad.phantom.canvas import Canvas

NORMAL, CENTRILOBULAR, PANLOBULAR = 1, 2, 3

# The texture is one tile of this size along S, P and L, repeated. That is far quicker than filtering a whole volume.
_TILE_MM = np.array([40.0, 90.0, 90.0])


def _field(rng: np.random.Generator, shape: tuple[int, ...], sigma: np.ndarray) -> np.ndarray:
    """Periodic, smooth random values of unit variance."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma, mode="wrap", truncate=3)
    return field / field.std()


class Tissue:
    """Lung tissue for any slice of a canvas. Its densities follow those of expert-labelled emphysema patches.

    The scales, strengths and thresholds below are our own choice.
    """

    def __init__(self, canvas: Canvas, rng: np.random.Generator, emphysema: bool) -> None:
        self._canvas, self._emphysema = canvas, emphysema
        spacing_mm = canvas.grid.spacing_mm
        shape = tuple(np.ceil(_TILE_MM / spacing_mm).astype(int))
        # Random fields at three scales: fine grain, patches of density, and the pattern of centrilobular holes.
        grain, mottle, holes = (_field(rng, shape, sigma_mm / spacing_mm) for sigma_mm in (0.7, 2.5, 1.7))
        # Where two random fields are both near zero lie thin winding lines: the smallest vessels.
        winding = sum(_field(rng, shape, 2.6 / spacing_mm) ** 2 for _ in range(2))
        # A line fades where the fields pass about 0.17, the root of 0.03. The mottle makes some bright and others
        # vanish.
        twigs = np.exp(-winding / 0.03) * (0.6 + 0.5 * mottle).clip(0)
        # HU above air: a mean, then the strength of each field. Normal lung is about -900 HU, panlobular -980 HU.
        normal = 98 + 11 * grain + 6 * mottle + 330 * twigs
        # Holes lie where their field exceeds 0.75, in about a quarter of the lung, and keep 8% of the tissue. The field
        # changes by about 1 in 2.4 mm, which turns it into a depth. The lung between them is 14 HU denser.
        centrilobular = (normal + 14) * (1 - 0.92 * canvas.cover(2.4 * (holes - 0.75)))
        panlobular = 19 + 6 * grain + 4 * mottle + 70 * twigs
        self._tiles = AIR_HU + np.stack([normal, centrilobular, panlobular], axis=1)

    def slice(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The HU and the true class of lung tissue at one height, as if lung filled the slice."""
        tiles = self._tiles[round(z.item() / self._canvas.grid.spacing_mm[0]) % len(self._tiles)]
        padding = [(0, 0), (0, max(0, y.size - tiles.shape[1])), (0, max(0, x.size - tiles.shape[2]))]
        values, *diseased = np.pad(tiles, padding, mode="wrap")[:, : y.size, : x.size]
        classes = np.full(values.shape, NORMAL, np.uint8)
        if self._emphysema:
            # Centrilobular emphysema favours the upper lobes (here the right), panlobular the bases (the left).
            depths = (np.minimum(z - 18, -x), np.minimum(-40 - z, x))
            for label, tissue, depth in zip((CENTRILOBULAR, PANLOBULAR), diseased, depths, strict=True):
                # Normal tissue fades into diseased over 8 mm.
                values = values + (depth / 8 + 0.5).clip(0, 1) * (tissue - values)
                classes[np.broadcast_to(depth > 0, classes.shape)] = label
        return values, classes


def add_noise(values: np.ndarray, rng: np.random.Generator, noise_hu: float) -> None:
    """Add noise that is correlated within each slice, as a reconstruction kernel leaves it."""
    rows, columns = values.shape[1:]
    # Each slice takes a random part of one larger image of noise, which is quicker than filtering new noise. A blur of
    # 0.7 pixels gives it its grain.
    bank = noise_hu * _field(rng, (2 * rows, 2 * columns), np.array(0.7))
    for layer in values:
        row, column = rng.integers((rows, columns))
        layer += bank[row : row + rows, column : column + columns]
