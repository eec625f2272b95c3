"""Bringing a nodule into view."""

from typing import Any

import numpy as np
import slicer

from lungcad.case import Finding
from lungcad.nodule.result import Plane
from lungcad.scan import Point
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import to_world
from LungNoduleCADLib.display import slices
from LungNoduleCADLib.logic.places import focus, width_mm

_LEAST_FIELD_MM = 70.0
_UNMEASURED_FIELD_MM = 180.0
"""A refused click is often in a mass, and the reader needs all of that in view to draw across it."""


def go_to(finding: Finding, ct: Any, click: Point | None = None) -> None:
    """Close in on a nodule in the slice views and in 3D.

    The view in which the reader has just made a `click` only scrolls: the search goes on there, under the mouse.
    """
    for view in slices.views_of(ct):
        place = slices.on_a_slice(view, ct, focus(finding))
        if click and slices.holds(view, to_world(ct, click)):
            view.JumpSliceByOffsetting(*place)
        else:
            slices.frame(view, place, _field_mm(finding))
    look_at(finding, ct)


def look_at(finding: Finding, ct: Any) -> None:
    """Close in on a nodule in 3D."""
    application.look_at(to_world(ct, finding.center), 1.5 * width_mm(finding))
    for space in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        if space.GetOrientationMarkerType() == space.OrientationMarkerTypeNone:
            space.SetOrientationMarkerType(space.OrientationMarkerTypeCube)  # the box's letters are out of sight
            space.SetOrientationMarkerSize(space.OrientationMarkerSizeSmall)


def turn_to(view: Any, plane: Plane) -> None:
    if view.GetOrientation() != plane.capitalize():
        view.SetOrientation(plane.capitalize())


def zoom_out(finding: Finding, ct: Any) -> bool:
    """Go back to the whole slices, if all the views are closed in on a nodule. Returns whether they were."""
    views = [view for view in slices.views_of(ct) if view.IsMappedInLayout()]
    closed_in = all(slices.field_mm(view) < 1.2 * _field_mm(finding) for view in views)
    for view in views if closed_in else ():
        application.zoom_out(view)
    return closed_in


def make_room_to_search(finding: Finding | None, ct: Any) -> None:
    """Show the whole slice again in the axial view, if it is still as `go_to` left it."""
    view = application.slice_node(application.AXIAL_VIEW)
    if finding and view in slices.views_of(ct) and np.isclose(slices.field_mm(view), _field_mm(finding)):
        application.zoom_out(view)


def _field_mm(finding: Finding) -> float:
    return max(_LEAST_FIELD_MM, 2 * width_mm(finding)) if finding.diameters else _UNMEASURED_FIELD_MM
