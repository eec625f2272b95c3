"""Label images that users bring: lobes, edited lungs, outlines from other tools."""

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.scan import as_volume

_MAX_LABEL = np.iinfo(np.uint16).max


def as_labels(image: sitk.Image) -> sitk.Image:
    """A 3D image of unsigned labels. Raises `InputError` if the values cannot be labels."""
    if image.GetNumberOfComponentsPerPixel() > 1:
        raise InputError("The segmentation has several values a voxel. A label image has one.")
    image = as_volume(image)
    if image.GetPixelID() in (sitk.sitkUInt8, sitk.sitkUInt16):
        return image
    values = sitk.GetArrayViewFromImage(image)
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= _MAX_LABEL or (values.dtype.kind == "f" and any(np.any(part % 1) for part in values)):
        raise InputError(
            f"The segmentation is not a label image: its values run from {low:.4g} to {high:.4g}, "
            f"where labels are whole numbers from 0 to {_MAX_LABEL}."
        )
    return sitk.Cast(image, sitk.sitkUInt8 if high < 256 else sitk.sitkUInt16)


def labels_on_grid(image: sitk.Image, grid: Grid) -> np.ndarray:
    """The labels at the voxels of `grid`, by nearest neighbour, and 0 beyond the image.

    Raises `InputError` if the image has labels but none falls on the grid.
    """
    image = as_labels(image)
    place = grid.image(np.zeros((1, 1, 1), np.uint8))
    geometry = (place.GetOrigin(), place.GetSpacing(), place.GetDirection())
    size = [int(count) for count in grid.shape[::-1]]
    labels = sitk.GetArrayFromImage(sitk.Resample(image, size, sitk.Transform(), sitk.sitkNearestNeighbor, *geometry))
    if not labels.any() and sitk.GetArrayViewFromImage(image).any():
        raise InputError("The segmentation lies outside the scan. It may belong to another scan.")
    return labels
