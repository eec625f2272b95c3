"""Surfaces for the 3D view. Slicer's own, at the scan's resolution, would hold the window for many seconds."""

from typing import Any

import numpy as np
import vtk
from scipy import ndimage

from lungcad.scan import Grid
from LungCADCoreLib.coordinates import matrix_from_grid
from LungCADCoreLib.volumes import voxels_of

_RIM = 2
"""Empty samples around a mask, which close its surface."""


def sampling(grid: Grid, mesh_mm: float) -> tuple[slice, ...]:
    """The voxels that lie about this far apart."""
    return tuple(slice(None, None, max(1, round(mesh_mm / step))) for step in grid.spacing_mm)


def surface(mask: np.ndarray, grid: Grid, *, rounded: bool = False) -> Any:
    """A mask's smooth surface in RAS. `rounded` also wipes out what is only a voxel wide. It runs on any thread."""
    # The surface lies halfway between 0 and 255. The blur, in voxels, and the smoothing were chosen by eye.
    values = np.pad(mask, _RIM).astype(np.uint8) * np.uint8(255)
    if rounded:
        values = ndimage.gaussian_filter(values, 0.8)
    if values.max() < 128:
        return vtk.vtkPolyData()
    image = vtk.vtkImageData()
    image.SetDimensions(values.shape[::-1])
    image.SetOrigin(-_RIM, -_RIM, -_RIM)
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    voxels_of(image)[:] = values
    contour = vtk.vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 127.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    smooth = vtk.vtkWindowedSincPolyDataFilter()
    smooth.SetInputConnection(contour.GetOutputPort())
    smooth.SetNumberOfIterations(10)
    smooth.SetPassBand(0.1 if rounded else 0.5)
    smooth.NormalizeCoordinatesOn()
    to_ras = vtk.vtkTransform()
    to_ras.SetMatrix(matrix_from_grid(grid))
    placed = vtk.vtkTransformPolyDataFilter()
    placed.SetInputConnection(smooth.GetOutputPort())
    placed.SetTransform(to_ras)
    shaded = vtk.vtkPolyDataNormals()
    shaded.SetInputConnection(placed.GetOutputPort())
    shaded.SplittingOff()
    shaded.Update()
    return shaded.GetOutput()
