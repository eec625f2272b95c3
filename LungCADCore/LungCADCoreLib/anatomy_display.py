"""Lobes and airways in the slice and 3D views. It is only a picture: the anatomy is never read back from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from lungcad.lungs.anatomy import GUESSED, Anatomy
from lungcad.lungs.lobes import LOBE_NAMES
from lungcad.numeric.masks import bounding_box
from lungcad.pictures.anatomy import AIRWAY_COLOUR, BOUNDARY_COLOURS, LOBE_COLOURS
from LungCADCoreLib import application
from LungCADCoreLib.contents_display import Contents, ContentsDisplay
from LungCADCoreLib.coordinates import follow
from LungCADCoreLib.jobs import Job, reraise
from LungCADCoreLib.segments import LABELMAP, as_labelmap
from LungCADCoreLib.state import remove_node
from LungCADCoreLib.surfaces import sampling, surface

AIRWAYS, GUESSED_BOUNDARY, _NO_LOBE = "airways", "guessed", "lung"
"""Segment IDs. A lobe's is its name."""
_SURFACE = slicer.vtkSegmentationConverter.GetClosedSurfaceRepresentationName()
_LOBE_MESH_MM = 3.0
"""Chosen by eye: a lobe is smooth, and a finer mesh is only slower to draw."""
_BEFORE_SLICER = 100.0
"""An observer's priority."""


@dataclass(frozen=True)
class _Part:
    segment_id: str
    name: str
    colour: tuple[int, int, int]
    labelmap: Any
    surface: Any


@dataclass(frozen=True)
class Wanted:
    volume: Any = None
    lobes: bool = False
    airways: bool = False
    contents: Contents | None = None
    """What to show inside the lobes. It brings them into the 3D view, though not into the slices."""


class AnatomyDisplay:
    def __init__(self) -> None:
        self.node: Any = None
        self.contents = ContentsDisplay()
        self._drawn: Anatomy | None = None
        self._job: Job | None = None
        self._wanted = Wanted()
        self._parts: list[_Part] = []
        self._arrangement: Any = None

    def show(self, anatomy: Anatomy | None, wanted: Wanted) -> None:
        """Show this, once it has been drawn in the background."""
        is_other_ct = wanted.volume is not self._wanted.volume
        self._wanted = wanted
        if is_other_ct or anatomy is None or (self.node and not slicer.mrmlScene.IsNodePresent(self.node)):
            self._clear()
        if anatomy is not None and anatomy is not self._drawn:
            if self._job:
                self._job.cancel()
            if wanted.lobes or wanted.airways or wanted.contents:
                self._drawn, self._job = anatomy, Job(partial(_parts, anatomy), self._replace, reraise)
            else:
                self._clear()
        self.contents.show(wanted.contents)
        self._arrange()

    def tidy(self) -> None:
        """While neither module is open: drop the picture once its CT is deleted, or another is on view."""
        volume = self._wanted.volume
        if volume is not None and not (slicer.mrmlScene.IsNodePresent(volume) and application.is_on_view(volume)):
            self.show(None, Wanted())

    def _clear(self) -> None:
        if self._job:
            self._job.cancel()
        remove_node(self.node)
        self.node, self._drawn, self._job, self._parts, self._arrangement = None, None, None, [], None

    def _replace(self, parts: list[_Part]) -> None:
        is_first, self._parts = self.node is None, parts
        self._arrangement = None
        self._arrange()
        if is_first and self.node:
            bounds = [0.0] * 6
            self.node.GetRASBounds(bounds)
            low, high = np.reshape(bounds, (3, 2)).T
            application.look_at(((low + high) / 2).tolist(), float(1.2 * (high - low).max()))
            application.show_directions()

    def _arrange(self) -> None:
        wanted = self._wanted
        if not (self._parts and slicer.mrmlScene.IsNodePresent(wanted.volume)):
            return
        views = [node.GetID() for node in application.views_of(wanted.volume)]
        arrangement = wanted.lobes, wanted.airways, wanted.contents is None, views
        if arrangement != self._arrangement:
            self._arrangement = arrangement
            with application.rendering_paused():
                remove_node(self.node)
                self.node = _add_picture(partial(_fill, self._parts, wanted, views))
        follow(self.node, wanted.volume)


def _add_picture(fill: Callable[[Any], None]) -> Any:
    """A segmentation that is in no list and is not saved.

    Slicer's data tree logs an error at each change to such a node, so it is filled before the tree hears of it.
    """
    scene, node, display = slicer.mrmlScene, slicer.vtkMRMLSegmentationNode(), slicer.vtkMRMLSegmentationDisplayNode()
    node.SetName(_("Lobes and airways"))
    node.SetAttribute(application.OWN_SEGMENTATION, "true")
    for each in (node, display):
        each.HideFromEditorsOn()
        each.SaveWithSceneOff()
    node.SetAndObserveDisplayNodeID(scene.AddNode(display).GetID())

    def fill_once(*_event: Any) -> None:
        scene.RemoveObserver(tag)
        fill(node)

    tag = scene.AddObserver(scene.NodeAddedEvent, fill_once, _BEFORE_SLICER)
    return scene.AddNode(node)


def _fill(parts: list[_Part], wanted: Wanted, views: list[str], node: Any) -> None:
    display = node.GetDisplayNode()
    display.SetPreferredDisplayRepresentationName2D(LABELMAP)
    display.SetPreferredDisplayRepresentationName3D(_SURFACE)
    display.SetViewNodeIDs(views)
    for part in parts:
        segment = slicer.vtkSegment()
        segment.SetName(part.name)
        segment.SetColor(*(value / 255 for value in part.colour))
        segment.SetLabelValue(1)
        segment.AddRepresentation(LABELMAP, part.labelmap)
        segment.AddRepresentation(_SURFACE, part.surface)
        node.GetSegmentation().AddSegment(segment, part.segment_id)
        is_lobe = part.segment_id not in (AIRWAYS, GUESSED_BOUNDARY)
        ticked = wanted.airways if part.segment_id == AIRWAYS else wanted.lobes
        display.SetSegmentVisibility(part.segment_id, ticked or (is_lobe and wanted.contents is not None))
        display.SetSegmentVisibility2DOutline(part.segment_id, ticked)
        display.SetSegmentOpacity3D(part.segment_id, 0.18 if is_lobe else 1.0)
        # A filled lobe would hide the lung's texture, and pass for a tissue class.
        display.SetSegmentVisibility2DFill(part.segment_id, not is_lobe)


def _parts(anatomy: Anatomy, job: Job) -> list[_Part]:
    lobes, parts = anatomy.lobes, []

    def add(segment_id: str, name: str, colour: Any, inside: np.ndarray) -> None:
        job.progress(0, 0)
        if not inside.any():
            return
        box = bounding_box(inside)
        mask, grid = inside[box], anatomy.grid.crop(box)
        if segment_id == GUESSED_BOUNDARY:
            mesh = vtk.vtkPolyData()
        elif segment_id == AIRWAYS:
            mesh = surface(mask, grid)
        else:
            coarse = sampling(grid, _LOBE_MESH_MM)
            mesh = surface(mask[coarse], grid.crop(coarse), rounded=True)
        parts.append(_Part(segment_id, name, colour, as_labelmap(grid.image(mask)), mesh))

    for label, name in LOBE_NAMES.items():
        add(name, name, LOBE_COLOURS[label], lobes == label)
    if not {fissure.name.split()[0] for fissure in anatomy.fissures} >= {"right", "left"}:
        add(_NO_LOBE, _("lung of unknown lobes"), (170, 170, 170), (anatomy.lungs > 0) & (lobes == 0))
    add(GUESSED_BOUNDARY, _("guessed boundary"), BOUNDARY_COLOURS[GUESSED], anatomy.boundaries == GUESSED)
    add(AIRWAYS, _("airways"), AIRWAY_COLOUR, anatomy.airways)
    return parts


@cache
def shared() -> AnatomyDisplay:
    """Both modules draw in the same views."""
    return AnatomyDisplay()
