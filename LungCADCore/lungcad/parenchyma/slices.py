"""A scan as the stack of slices that gets labelled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.lungs import lung_labels
from lungcad.lungs.imported import read_labels
from lungcad.scan import Grid, Scan

THICKEST_MM = 3.0
_PIXEL_MM = (0.1, 4)
_GAP_RATIO = 1.5
"""Slices have gaps between them if they lie farther apart than this many times their thickness."""
_ALWAYS_GAPPED_MM = 10.0
"""Without a known thickness, slices this far apart are taken for classic HRCT: no scanner's slices are thicker."""


class NoLabelsError(InputError):
    """The scan is too noisy, clipped or thick to be labelled. Densitometry still works."""


class ThickSlicesError(NoLabelsError):
    """The slices are too thick for labels, unless the user insists."""


@dataclass(frozen=True)
class Slicing:
    """Which way a scan's slices run, and how thick they are. They are axial unless clearly cut otherwise."""

    scan: Scan

    @cached_property
    def axis(self) -> int:
        """The slices' axis on the axial grid."""
        grid = self.scan.grid.axial()
        if 1 in grid.shape:
            return grid.shape.index(1)
        _, middle, coarsest = np.sort(grid.spacing_mm)
        return int(np.argmax(grid.spacing_mm)) if coarsest > 1.4 * middle else 0

    @cached_property
    def grid(self) -> Grid:
        """The geometry of `view`."""
        axial = self.scan.grid.axial()
        order = [self.axis, *(axis for axis in range(3) if axis != self.axis)]
        return Grid(tuple(axial.shape[axis] for axis in order), axial.origin, axial.steps[order])

    def view(self, array: np.ndarray) -> np.ndarray:
        """An array on the scan's grid as (slice, row, column), the same whatever the order of the scan's axes."""
        return np.moveaxis(self.scan.grid.to_axial(array), self.axis, 0)

    def box(self, index: int) -> tuple[slice, ...]:
        """Where a slice of `view` lies in the scan's array."""
        grid, own = self.grid, self.scan.grid
        ends = own.to_index(grid.to_lps([(index, 0, 0), (index, grid.shape[1] - 1, grid.shape[2] - 1)]))
        return tuple(slice(round(low), round(high) + 1) for low, high in np.sort(ends, axis=0).T)

    @property
    def pixel_mm(self) -> np.ndarray:
        """The pixel's height and width. Raises `InputError` if texture cannot be judged on such pixels."""
        sizes = self.grid.spacing_mm[1:].round(4)  # file formats round the spacing differently
        for size in sizes:
            if not _PIXEL_MM[0] <= size <= _PIXEL_MM[1]:
                raise InputError(f"The pixels are {size:.3g} mm wide. Labels need {_PIXEL_MM[0]} to {_PIXEL_MM[1]} mm.")
        return sizes

    @property
    def thickness_mm(self) -> float:
        return self.scan.info.slice_thickness_mm or float(self.grid.spacing_mm[0])

    @property
    def too_thick(self) -> bool:
        return self.thickness_mm > THICKEST_MM + 0.01

    @property
    def reach_mm(self) -> np.ndarray:
        """The spacing of `view` for filters. Slices that do not touch are infinitely far apart."""
        spacing_mm = self.grid.spacing_mm.round(4)
        return spacing_mm if self.has_volume else np.array([np.inf, *spacing_mm[1:]])

    @property
    def has_volume(self) -> bool:
        """False for one slice, or slices with gaps between them."""
        grid, known = self.grid, self.scan.info.slice_thickness_mm
        widest_mm = _GAP_RATIO * known + 0.01 if known else _ALWAYS_GAPPED_MM - 0.01
        return bool(grid.shape[0] > 1 and grid.spacing_mm[0] <= widest_mm)


def find_lungs(scan: Scan, own_mask: sitk.Image | None) -> np.ndarray:
    """1 right and 2 left on the scan's grid: automatic, or from the user's mask."""
    return lung_labels(scan) if own_mask is None else read_labels(own_mask, scan).lungs
