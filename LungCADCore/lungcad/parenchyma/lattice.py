"""Every few voxels of a stack of slices: a grid on which wide filters are cheap."""

import numpy as np

from lungcad.lungs import LEFT, RIGHT
from lungcad.numeric.morphology import IN_SLICE, IN_VOLUME, close, dilate
from lungcad.numeric.smoothing import gaussian

CELL_MM = 2.0
"""The cells of the steps in 3D: about the width of the blur that normalising leaves."""
AROUND_IN_SLICE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
"""The eight neighbours within a slice."""
_HILUM_MM = 10.0
"""The pleura is taken to bridge dents of this radius, where vessels and bronchi enter the lung."""


class Lattice:
    """Cells of a whole number of voxels, up to `cell_mm` wide. An infinite spacing keeps the slices apart."""

    def __init__(self, shape: tuple[int, ...], spacing_mm: np.ndarray, cell_mm: float) -> None:
        self._shape = shape
        self.pixel_mm = spacing_mm[1:]
        self.strides = np.maximum(cell_mm // spacing_mm, 1).astype(int)
        self.first = (np.minimum(self.strides, shape) - 1) // 2
        """The voxel that stands for the first cell."""
        self.spacing_mm = spacing_mm * self.strides
        self.has_volume = bool(np.isfinite(spacing_mm[0]))
        self.neighbours = IN_VOLUME if self.has_volume else IN_SLICE
        """The cells that touch a cell."""
        self.all_neighbours = np.ones((3, 3, 3), bool) if self.has_volume else AROUND_IN_SLICE
        """Those that touch it even by a corner."""

    def sampled(self, voxels: np.ndarray) -> np.ndarray:
        """The middle voxel of each cell."""
        return np.ascontiguousarray(voxels[tuple(map(slice, self.first, (None,) * 3, self.strides))])

    def sampled_in_slice(self, pixels: np.ndarray) -> np.ndarray:
        """`sampled`, of one slice."""
        return pixels[self.first[1] :: self.strides[1], self.first[2] :: self.strides[2]]

    def any_in_slice(self, mask: np.ndarray) -> np.ndarray:
        """The cells that hold any pixel of one slice's mask."""
        rows, columns = (np.arange(self.first[a], self._shape[a], self.strides[a]) - self.first[a] for a in (1, 2))
        return np.logical_or.reduceat(np.logical_or.reduceat(mask, rows, 0), columns, 1)

    def spread(self, cells: np.ndarray) -> np.ndarray:
        """Each voxel gets the value of its cell."""
        return self._spread_along(self._spread_along(self._spread_along(cells, -1), -2), -3)

    def layer_of(self, index: int) -> int:
        """The layer of cells that holds a slice."""
        return int(min(index // self.strides[0], (self._shape[0] - 1 - self.first[0]) // self.strides[0]))

    def spread_over_slice(self, cells: np.ndarray, index: int) -> np.ndarray:
        """One slice of `spread`."""
        return self._spread_along(self._spread_along(cells[self.layer_of(index)], -1), -2)

    def _spread_along(self, cells: np.ndarray, axis: int) -> np.ndarray:
        stride = self.strides[axis]
        return cells.take(np.arange(self._shape[axis]) // stride, axis, mode="clip") if stride > 1 else cells

    def blurred(self, cells: np.ndarray, sigma_mm: float) -> np.ndarray:
        """A Gaussian within each slice."""
        return gaussian(cells, (0, *sigma_mm / self.spacing_mm[1:]), truncate=2.5)

    def grown(self, cells: np.ndarray, radius_mm: float) -> np.ndarray:
        """A mask dilated by a ball."""
        return grown(cells, radius_mm, self.spacing_mm)

    def eroded(self, cells: np.ndarray, radius_mm: float) -> np.ndarray:
        """The centres of the balls that fit in a mask."""
        return ~self.grown(~cells, radius_mm) if cells.any() else cells.copy()

    def opened(self, cells: np.ndarray, radius_mm: float) -> np.ndarray:
        """The part of a mask that a ball can reach from within."""
        centres = self.eroded(cells, radius_mm)
        return self.grown(centres, radius_mm) if centres.any() else centres

    def within_pleura(self, sides: np.ndarray) -> np.ndarray:
        """The cells of both lungs (1 right, 2 left), with each one's dents and gaps filled."""
        right, left = (close(sides == side, _HILUM_MM / self.spacing_mm[1:]) for side in (RIGHT, LEFT))
        return right | left


def beside_lungs(lung: np.ndarray) -> np.ndarray:
    """The chest wall and all beyond it: in each row, what lies beside both lungs and not between them."""
    return ~(np.maximum.accumulate(lung, -1) & np.maximum.accumulate(lung[..., ::-1], -1)[..., ::-1])


def grown(mask: np.ndarray, radius_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    """A mask dilated by a ball, as the union of the discs in which the slices cut that ball."""
    if not mask.any():
        return mask.copy()
    result = dilate(mask, radius_mm / spacing_mm[1:])
    for step in range(1, min(int(radius_mm / spacing_mm[0]), len(mask) - 1) + 1):
        disc_mm = np.sqrt(max(radius_mm**2 - (step * spacing_mm[0]) ** 2, 1e-6))
        disc = dilate(mask, disc_mm / spacing_mm[1:])
        result[step:] |= disc[:-step]
        result[:-step] |= disc[step:]
    return result
