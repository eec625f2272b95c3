"""The input of every analysis."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.info import ScanInfo


class _Buffer:
    """The base of an array that views an image, so that the voxels live as long as any view of them."""

    def __init__(self, image: sitk.Image) -> None:
        # The view comes first, because SimpleITK copies a shared buffer before it gives a view.
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__
        # While this shallow copy shares the buffer, a write to the caller's image goes to a new one.
        self.image = sitk.Image(image)


def voxels_of(image: sitk.Image) -> np.ndarray:
    """A read-only view (slice, row, column) of an image's voxels, which keeps them alive."""
    return np.asarray(_Buffer(image)).reshape(image.GetSize()[::-1])


def as_volume(image: sitk.Image) -> sitk.Image:
    """The image in three dimensions: a 2D image becomes one axial slice, and a lone time point loses its axis."""
    if image.GetDimension() == 2:
        return sitk.JoinSeries(image)
    if image.GetDimension() == 3:
        return image
    if np.prod(image.GetSize()[3:]) > 1:
        raise InputError("The image holds several volumes, such as time points. Save one of them as a 3D image.")
    return image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]


class Scan:
    """CT values in HU with their geometry. Making one copies no voxels and reads none.

    Parameters
    ----------
    image
        A 2D or 3D SimpleITK image in HU.
    info
        What the DICOM headers say. By default nothing is known.

    Attributes
    ----------
    array
        HU by (slice, row, column), in the image's own axis order.
    grid
        Where each voxel lies, in LPS millimetres.

    Raises
    ------
    InputError
        If the image has several values a voxel.
    """

    array: np.ndarray
    grid: Grid
    info: ScanInfo

    def __init__(self, image: sitk.Image, info: ScanInfo | None = None) -> None:
        if image.GetNumberOfComponentsPerPixel() > 1:
            raise InputError("The image has several values a voxel, as a colour picture does. CT in HU is needed.")
        image = as_volume(image)
        self.array = voxels_of(image)
        self.grid = Grid.of(image)
        self.info = info or ScanInfo()

    @classmethod
    def from_array(cls, array: np.ndarray, grid: Grid, info: ScanInfo | None = None) -> Scan:
        """Wrap an array without copying or checking it.

        Parameters
        ----------
        array
            HU by (slice, row, column), of the shape of `grid`.
        grid
            Where each voxel lies, in LPS millimetres.
        info
            What the DICOM headers say. By default nothing is known.

        Returns
        -------
        A scan that shares the array's memory.
        """
        scan = cls.__new__(cls)
        scan.array, scan.grid, scan.info = array, grid, info or ScanInfo()
        return scan

    @property
    def image(self) -> sitk.Image:
        """A copy of the scan as a SimpleITK image."""
        return self.grid.image(self.array)

    def axial(self) -> Scan:
        """A view whose axes run most nearly superior, posterior and left."""
        return Scan.from_array(self.grid.to_axial(self.array), self.grid.axial(), self.info)

    def crop(self, box: tuple[slice, ...]) -> Scan:
        """A view of part of the scan."""
        return Scan.from_array(self.array[box], self.grid.crop(box), self.info)
