"""A flat cut through a scan, as a radiologist hangs it: the patient's right or front on the left, the head on top."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lungcad.nodule.result import Plane
from lungcad.pictures.canvas import WHITE, Canvas, Spot
from lungcad.scan import Grid, Scan

LUNG_WINDOW_HU = (-1350.0, 150.0)
"""The usual lung window: a level of -600 HU and a width of 1,500."""
# Of an axial grid's axes (superior, posterior, left): the one that is cut, the one down and the one across.
_AXES: dict[Plane, tuple[int, int, int]] = {"axial": (0, 1, 2), "coronal": (1, 0, 2), "sagittal": (2, 0, 1)}
_SIDES: dict[Plane, str] = {"axial": "RLAP", "coronal": "RLSI", "sagittal": "APSI"}
"""The patient's directions at the picture's left, right, top and bottom."""


@dataclass(frozen=True, eq=False)
class Section:
    """The scan's own slice nearest to `center`, in a picture of `size` units of `unit_mm` each."""

    scan: Scan
    plane: Plane
    center: ArrayLike
    size: tuple[int, int]
    unit_mm: float

    @cached_property
    def _grid(self) -> Grid:
        return self.scan.grid.axial()

    @cached_property
    def _index(self) -> np.ndarray:
        index, cut = self._grid.to_index(self.center), _AXES[self.plane][0]
        index[cut] = np.clip(np.rint(index[cut]), 0, self._grid.shape[cut] - 1)
        return index

    @cached_property
    def _voxels_per_unit(self) -> tuple[float, float]:
        """Across and down the picture. It is negative along S, which runs up the picture."""
        _, down, across = _AXES[self.plane]
        steps = self.unit_mm / self._grid.spacing_mm
        return steps[across], -steps[down] if down == 0 else steps[down]

    def spot(self, point: ArrayLike) -> Spot:
        """Where an LPS point falls in the picture."""
        _, down, across = _AXES[self.plane]
        offset = (self._grid.to_index(point) - self._index)[[across, down]]
        x, y = offset / self._voxels_per_unit + np.array(self.size) / 2
        return float(x), float(y)

    def sample(
        self, array: np.ndarray, grid: Grid, zoom: float, *, outside: float = 0, smooth: bool = True
    ) -> np.ndarray:
        """The values of an array on the scan's grid, or on a crop of it, at `zoom` pixels to a unit."""
        cut, down, across = _AXES[self.plane]
        size = (round(self.size[0] * zoom), round(self.size[1] * zoom))
        index = self._index - np.rint(self._grid.to_index(grid.axial().origin))
        voxels = grid.to_axial(array).transpose(cut, down, across)
        if not 0 <= index[cut] < len(voxels):
            return np.full(size[::-1], outside, np.float32)
        # A border of 2 pixels lets values fade to `outside` where a crop ends. Indices shift by that border, and by a
        # half since pillow's pixel centres lie at halves.
        plane = np.pad(voxels[int(index[cut])].astype(np.float32), 2, constant_values=outside)
        middle = index[[across, down]] + 2.5
        half = np.multiply(self._voxels_per_unit, self.size) / 2
        extent = (*(middle - half).tolist(), *(middle + half).tolist())
        method = Image.Resampling.BICUBIC if smooth else Image.Resampling.NEAREST
        return np.asarray(
            Image.fromarray(plane).transform(size, Image.Transform.EXTENT, extent, method, fillcolor=outside)
        )

    def grey(self, zoom: float) -> np.ndarray:
        """The CT in a lung window, from 0 to 255."""
        low, high = LUNG_WINDOW_HU
        values = self.sample(self.scan.array, self.scan.grid, zoom, outside=low)
        return np.clip((np.nan_to_num(values, nan=low) - low) * (255 / (high - low)), 0, 255)

    def annotate(self, canvas: Canvas) -> None:
        """Add the patient's directions and a scale bar."""
        width, height = self.size
        spots = ((9, height / 2), (width - 9, height / 2), (width / 2, 10), (width / 2, height - 10))
        for spot, letter in zip(spots, _SIDES[self.plane], strict=True):
            canvas.text(spot, letter, "mm", colour=WHITE, size=11, halo=True)
        # The longest round length that takes up no more than 2/7 of the picture's width.
        bar_mm = max(mm for mm in (0, 1, 2, 5, 10, 20, 50, 100) if mm <= width * self.unit_mm / 3.5)
        left, right, y = width - 10 - bar_mm / self.unit_mm, width - 10, height - 9
        canvas.fill((left - 1, y - 2, right + 1, y + 2), (0, 0, 0))
        canvas.fill((left, y - 1, right, y + 1), WHITE)
        canvas.text((right, y - 6), f"{bar_mm} mm", "rs", colour=WHITE, size=11, halo=True)


def whole_section(
    scan: Scan, plane: Plane, through: ArrayLike, size: tuple[int, int], around: Grid | None = None
) -> Section:
    """The slice through a point, fitted to the whole scan or to `around`, a crop of its grid."""
    cut, down, across = _AXES[plane]
    grid = (around or scan.grid).axial()
    middle = (np.array(grid.shape) - 1) / 2
    middle[cut] = grid.to_index(through)[cut]
    extent_mm = np.multiply(grid.shape, grid.spacing_mm)[[across, down]]
    return Section(scan, plane, grid.to_lps(middle), size, float(max(extent_mm / size)))
