"""Things that users do to a scene outside our modules."""

import slicer
import vtk


def move(node, turn_degrees=25, shift_mm=(40, -70, 300)):
    """Put a node under a new rigid transform, and return that."""
    rigid = vtk.vtkTransform()
    rigid.Translate(shift_mm)
    rigid.RotateWXYZ(turn_degrees, 0.2, 0.1, 1)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetMatrixTransformToParent(rigid.GetMatrix())
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def bend(node):
    """Put a node under a non-linear transform."""
    source, target, spline = vtk.vtkPoints(), vtk.vtkPoints(), vtk.vtkThinPlateSplineTransform()
    for point in ((0, 0, 0), (99, 0, 0), (0, 99, 0), (0, 0, 99), (50, 50, 50)):
        source.InsertNextPoint(point)
        target.InsertNextPoint(*point[:2], point[2] + (point[0] == 50))
    spline.SetSourceLandmarks(source)
    spline.SetTargetLandmarks(target)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetAndObserveTransformToParent(spline)
    node.SetAndObserveTransformNodeID(transform.GetID())
