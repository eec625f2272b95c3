"""Bringing a nodule into view."""

from collections.abc import Sequence
from typing import Any

import slicer
import vtk

from lungcad.case import Finding
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import to_world
from LungNoduleCADLib.logic.places import focus, width_mm

_LEAST_FIELD_MM = 70.0


def views_of(volume: Any) -> list[Any]:
    """The nodes of the slice views that show a volume."""
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode") if volume else ()
    names = [each.GetLayoutName() for each in layers if each.GetBackgroundVolumeID() == volume.GetID()]
    return list(filter(None, map(application.slice_node, names)))


def is_comparing(prior: Any) -> bool:
    return application.is_side_by_side() and bool(views_of(prior))


def go_to(finding: Finding, ct: Any, prior: Any) -> None:
    """Scroll the slice views to a nodule and frame it in 3D. Side by side, both scans' views close in on it."""
    place = to_world(ct, focus(finding))
    if is_comparing(prior):
        _close_in(finding, ct, prior)
    else:
        for view in views_of(ct):
            (view.JumpSliceByOffsetting if _is_well_inside(view, place) else view.JumpSliceByCentering)(*place)
    application.look_at(to_world(ct, finding.center), 1.5 * width_mm(finding))
    for space in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        if space.GetOrientationMarkerType() == space.OrientationMarkerTypeNone:
            space.SetOrientationMarkerType(space.OrientationMarkerTypeCube)  # the box's letters are out of sight
            space.SetOrientationMarkerSize(space.OrientationMarkerSizeSmall)


def toggle_zoom(finding: Finding, ct: Any, prior: Any) -> None:
    """Close in on a nodule in the slice views, or go back to the whole slices."""
    views = [view for view in views_of(ct) + views_of(prior) if view.IsMappedInLayout()]
    if any(min(view.GetFieldOfView()[:2]) > 1.2 * _field_mm(finding) for view in views):
        _close_in(finding, ct, prior)
    else:
        for view in views:
            application.zoom_out(view)


def _field_mm(finding: Finding) -> float:
    return max(_LEAST_FIELD_MM, 2 * width_mm(finding))


def _close_in(finding: Finding, ct: Any, prior: Any) -> None:
    places = [(ct, focus(finding)), *([(prior, finding.comparison.point)] if finding.comparison else [])]
    for volume, point in places:
        for view in views_of(volume):
            width, height, depth = view.GetFieldOfView()
            scale = _field_mm(finding) / min(width, height)
            view.SetFieldOfView(width * scale, height * scale, depth)
            view.SetSliceOrigin(0, 0, 0)
            view.JumpSliceByCentering(*to_world(volume, point))


def _is_well_inside(view: Any, ras: Sequence[float]) -> bool:
    to_pixels = vtk.vtkMatrix4x4()
    vtk.vtkMatrix4x4.Invert(view.GetXYToRAS(), to_pixels)
    pixel = to_pixels.MultiplyDoublePoint((*ras, 1))
    return all(0.1 < pixel[axis] / view.GetDimensions()[axis] < 0.9 for axis in (0, 1))
