"""The input of every analysis."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk

from lungcad.scan.grid import Grid
from lungcad.scan.info import ScanInfo


class Scan:
    """CT values in HU with their geometry. Making one copies no voxels and reads none."""

    array: np.ndarray
    grid: Grid
    info: ScanInfo

    def __init__(self, image: sitk.Image, info: ScanInfo | None = None) -> None:
        # A shallow copy keeps the buffer alive, and unchanged if the caller later writes to the image.
        self._owner: sitk.Image | None = sitk.Image(image)
        self.array = sitk.GetArrayViewFromImage(self._owner)
        self.grid = Grid.of(image)
        self.info = info or ScanInfo()

    @classmethod
    def from_array(cls, array: np.ndarray, grid: Grid, info: ScanInfo | None = None) -> Scan:
        """Wrap an array (slice, row, column) without copying it."""
        scan = cls.__new__(cls)
        scan._owner, scan.array, scan.grid, scan.info = None, array, grid, info or ScanInfo()
        return scan

    @property
    def image(self) -> sitk.Image:
        return sitk.Image(self._owner) if self._owner is not None else self.grid.image(self.array)

    def axial(self) -> Scan:
        """A view whose axes run most nearly superior, posterior and left."""
        return self._view(self.grid.to_axial(self.array), self.grid.axial())

    def crop(self, box: tuple[slice, ...]) -> Scan:
        """A view of part of the scan."""
        return self._view(self.array[box], self.grid.crop(box))

    def _view(self, array: np.ndarray, grid: Grid) -> Scan:
        view = Scan.from_array(array, grid, self.info)
        view._parent = self  # type: ignore[attr-defined]
        return view
