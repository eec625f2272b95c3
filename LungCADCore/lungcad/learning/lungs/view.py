"""A training example while it is being changed, and the random patterns that the changes draw with."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, ndimage

from lungcad.lungs.network import OWN_PLANE, PIXEL_MM
from lungcad.numeric.morphology import dilate

EVERYWHERE = np.s_[:, :, :]
_PADDING_BELOW_HU = -1100
"""Halfway from air to `UNSCANNED_HU`."""
_PATTERN_SHAPE = (64, 256, 256)


@dataclass(eq=False)
class View:
    """The planes that the network sees, with their truth. Shares run from 0 to 1."""

    hu: np.ndarray
    """This and the next three are (planes, rows, columns)."""
    lung: np.ndarray
    abdomen: np.ndarray
    aorta_mm: np.ndarray
    """The distance beyond the aorta's wall."""
    air: np.ndarray
    """This and the next two are of the middle plane alone."""
    left: np.ndarray
    emphasis: np.ndarray
    """How much a mistake on dense tissue counts."""
    depths_mm: np.ndarray
    """Each plane's distance from the middle one."""
    coronal: bool

    def scanned(self, box: tuple[slice, ...] = EVERYWHERE) -> np.ndarray:
        """All but the padding."""
        return self.hu[box] > _PADDING_BELOW_HU

    def lung_with_edge(self, box: tuple[slice, ...] = EVERYWHERE) -> np.ndarray:
        """The lung and the blur of its edge. Filling less would leave a dark line that gives the edge away."""
        return dilate(self.lung[box] > 0.1, (1, 1)) | (self.lung[box] > 0.01)

    def fill(self, box: tuple[slice, ...], share: np.ndarray, hu: np.ndarray | float) -> None:
        """Raise what is less dense towards `hu`, by this share. Bone and enhanced vessels stay."""
        values = self.hu[box]
        values += share * (hu - values).clip(0) * self.scanned(box)
        # A pixel stops being air as it rises from -650 to -350 HU.
        self.air[box[1:]] *= 1 - share[OWN_PLANE] * ramp((values[OWN_PLANE] + 500) / 300)

    def noise(self, rng: np.random.Generator, width_mm: int, box: tuple[slice, ...] = EVERYWHERE) -> np.ndarray:
        """`smooth_noise` at the view's voxels."""
        return smooth_noise(rng, width_mm, self.depths_mm, self.hu[box].shape[1:])


def smooth_noise(rng: np.random.Generator, width_mm: int, depths_mm: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Planes through random values of unit variance, smoothed in 3D by a Gaussian of this standard deviation."""
    pattern = _pattern(width_mm)
    start, row, column = rng.integers(np.subtract(pattern.shape, (0, *shape)))
    planes = (start + np.rint(depths_mm / PIXEL_MM).astype(int)) % len(pattern)
    return pattern[planes, row : row + shape[0], column : column + shape[1]] * (1 if rng.random() < 0.5 else -1)


def ramp(values: np.ndarray) -> np.ndarray:
    """A soft step from 0 to 1, as the values go from -0.5 to 0.5."""
    return (values + 0.5).clip(0, 1)


@cache
def _pattern(width_mm: int) -> np.ndarray:
    white = np.random.default_rng(width_mm).standard_normal(_PATTERN_SHAPE, np.float32)
    pattern = fft.irfftn(ndimage.fourier_gaussian(fft.rfftn(white), width_mm / PIXEL_MM, _PATTERN_SHAPE[-1]))
    return ((pattern - pattern.mean()) / pattern.std()).astype(np.float32)
