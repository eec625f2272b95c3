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
_PAIR = (application.AXIAL_VIEW, application.PRIOR_VIEW)


def go_to(finding: Finding, ct: Any, prior: Any) -> None:
    """Scroll the slice views to a nodule and frame it in 3D. Side by side, both views close in on it."""
    place = to_world(ct, focus(finding))
    if prior is not None and application.is_side_by_side():
        _close_in(application.slice_node(_PAIR[0]), to_world(ct, finding.center), _field_mm(finding))
        if finding.comparison:
            _close_in(application.slice_node(_PAIR[1]), to_world(prior, finding.comparison.point), _field_mm(finding))
    else:
        for view in _slice_views():
            (view.JumpSliceByOffsetting if _is_well_inside(view, place) else view.JumpSliceByCentering)(*place)
    frame_in_3d(finding, ct)


def frame_in_3d(finding: Finding, ct: Any) -> None:
    application.look_at(to_world(ct, finding.center), 1.5 * width_mm(finding))


def toggle_zoom(finding: Finding, ct: Any) -> None:
    """Close in on a nodule in the slice views, or go back to the whole slices."""
    views, field_mm = _slice_views(), _field_mm(finding)
    if any(min(view.GetFieldOfView()[:2]) > 1.2 * field_mm for view in views if view.IsMappedInLayout()):
        for view in views:
            own = not (application.is_side_by_side() and view.GetLayoutName() == application.PRIOR_VIEW)
            _close_in(view, to_world(ct, focus(finding)) if own else None, field_mm)
    else:
        for view in views:
            offset = view.GetSliceOffset()
            slicer.app.applicationLogic().GetSliceLogic(view).FitSliceToBackground()
            view.SetSliceOffset(offset)


def _slice_views() -> list[Any]:
    return slicer.util.getNodesByClass("vtkMRMLSliceNode")


def _field_mm(finding: Finding) -> float:
    return max(_LEAST_FIELD_MM, 2 * width_mm(finding))


def _close_in(view: Any, ras: Sequence[float] | None, field_mm: float) -> None:
    width, height, depth = view.GetFieldOfView()
    scale = field_mm / min(width, height)
    view.SetFieldOfView(width * scale, height * scale, depth)
    if ras is not None:
        view.SetSliceOrigin(0, 0, 0)
        view.JumpSliceByCentering(*ras)


def _is_well_inside(view: Any, ras: Sequence[float]) -> bool:
    to_pixels = vtk.vtkMatrix4x4()
    vtk.vtkMatrix4x4.Invert(view.GetXYToRAS(), to_pixels)
    pixel = to_pixels.MultiplyDoublePoint((*ras, 1))
    return all(0.1 < pixel[axis] / view.GetDimensions()[axis] < 0.9 for axis in (0, 1))
