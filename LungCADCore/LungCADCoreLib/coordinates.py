"""The one place where Slicer's RAS meets the library's LPS.

The library works in a volume's own frame, which is that of its file. A transform above the volume only moves the
picture: points come down through it, and results are put under it. So a registration changes no measurement, and
DICOM exports still lie on their source series.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from lungcad.errors import InputError
from lungcad.scan import Grid, Point

_FLIP = np.array([-1.0, -1.0, 1.0])


def flip(points: ArrayLike) -> np.ndarray:
    """RAS points (..., 3) as LPS, or LPS as RAS, in one frame."""
    return np.asarray(points) * _FLIP


def to_scan(volume: Any, world_ras: Sequence[float]) -> Point:
    """A world position, such as a click, as an LPS point of the volume's scan."""
    local = [0.0, 0.0, 0.0]
    volume.TransformPointFromWorld(list(world_ras), local)
    left, posterior, superior = flip(local).tolist()
    return left, posterior, superior


def to_world(volume: Any, lps: ArrayLike) -> list[float]:
    """An LPS point of the volume's scan as a world position."""
    world = [0.0, 0.0, 0.0]
    volume.TransformPointToWorld(flip(lps).tolist(), world)
    return world


def follow(node: Any, volume: Any) -> None:
    """Put a node that lies in the volume's own frame under the volume's transform."""
    if node.GetTransformNodeID() != volume.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())


def frame_matrix(node: Any, volume: Any) -> np.ndarray:
    """The 4 x 4 matrix from a node's own RAS frame to the volume's."""
    transform, linear = vtk.vtkGeneralTransform(), vtk.vtkTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        node.GetParentTransformNode(), volume.GetParentTransformNode(), transform
    )
    if not slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(transform, linear):
        raise InputError(
            _("A non-linear transform lies between {node} and the CT. Harden it in the Data module first.").format(
                node=node.GetName()
            )
        )
    return slicer.util.arrayFromVTKMatrix(linear.GetMatrix())


def grid_from_matrix(shape: tuple[int, ...], ijk_to_ras: np.ndarray) -> Grid:
    """The grid of an array of this shape whose voxel (0, 0, 0) is at IJK (0, 0, 0)."""
    return Grid(shape, flip(ijk_to_ras[:3, 3]), flip(ijk_to_ras[:3, :3].T[::-1]))


def matrix_from_grid(grid: Grid) -> Any:
    """The `vtkMatrix4x4` from IJK to RAS."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = flip(grid.steps)[::-1].T, flip(grid.origin)
    return slicer.util.vtkMatrixFromArray(matrix)
