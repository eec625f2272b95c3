"""The nodules' numbers, and the rulers with their lengths, on the slices.

They are laid out in each view's pixels, so that they stay beside their nodule at any zoom and off each other. Markups
cannot do that, and each would be a node that the next click waits for.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import slicer
import vtk

from lungcad.export.wording import millimetres
from lungcad.nodule.request import Box
from lungcad.nodule.result import Ruler
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import to_world
from LungNoduleCADLib.display.slices import Observers, to_pixels, views_of

Colour = tuple[float, ...]
Projection = Callable[[Iterable[Sequence[float]]], np.ndarray]
"""From LPS points of a volume to a view's pixels and slice steps."""
_FONT_PX = 14
_GAP_PX = 5
_LEAST_LABELLED_PX = 24
"""Smaller rulers mean a view of the whole slice, where their lengths would hide lung that is being searched."""
_ON_SLICE = 0.51
"""In the view's slice steps."""


@dataclass(frozen=True)
class Caption:
    """A number to the left of a box, on every slice through it, and lengths to its right, on their rulers' slice."""

    volume: Any
    box: Box
    number: str
    colour: Colour
    rulers: Sequence[tuple[Sequence[Ruler], Colour]] = ()


class Captions:
    def __init__(self) -> None:
        self._captions: Sequence[Caption] = ()
        self._actors: dict[Any, list[tuple[Any, Any]]] = {}
        self._observers = Observers(self._draw)
        self._held = self._searching = False
        self.texts: dict[str, list[tuple[str, tuple[float, ...]]]] = {}
        """What each view shows, by the view's name: each text with its left, bottom, right and top in pixels."""

    def show(self, captions: Sequence[Caption], *, searching: bool = False) -> None:
        changed = (captions, searching) != (self._captions, self._searching)
        self._captions, self._searching, self._held = captions, searching, False
        views = {view for volume in {each.volume for each in captions} for view in views_of(volume)}
        self._observers.follow(views)
        for view in views | set(self._actors):
            self._draw(view)
            if changed:  # whatever else moves a caption also makes Slicer draw the view
                application.render_soon(view.GetLayoutName())

    def hold(self) -> None:
        """Leave the captions as they are until the next `show`, however the views move."""
        self._held = True

    def _draw(self, view: Any) -> None:
        if self._held:
            return
        for renderer, actor in self._actors.pop(view, ()):
            renderer.RemoveViewProp(actor)
        self.texts[view.GetLayoutName()] = []
        if view.GetScene() is None or slicer.mrmlScene.IsBatchProcessing():
            return
        volumes = {each.volume for each in self._captions}
        projections = {volume: _projection(volume, view) for volume in volumes if view in views_of(volume)}
        for caption in self._captions:
            if caption.volume in projections:
                self._draw_caption(view, caption, projections[caption.volume])

    def _draw_caption(self, view: Any, caption: Caption, pixels: Projection) -> None:
        corners = pixels(product(*zip(caption.box.low, caption.box.high, strict=True)))
        (left, bottom, back), (right, top, front) = corners.min(axis=0), corners.max(axis=0)
        if caption.number and abs(back + front) / 2 < max((front - back) / 2, _ON_SLICE):
            self._add_text(view, caption.number, caption.colour, left - _GAP_PX, top, ends_there=True)
        for rulers, colour in caption.rulers:
            ends = pixels(end for ruler in rulers for end in (ruler.start, ruler.end))
            if rulers and np.abs(ends[:, 2]).max() < _ON_SLICE:
                self._add(view, _lines(ends[:, :2], colour))
                if self._searching and np.ptp(ends[:, :2], axis=0).max() < _LEAST_LABELLED_PX:
                    continue
                lengths_mm = sorted((ruler.length_mm for ruler in rulers[:2]), reverse=True)
                text = " \N{MULTIPLICATION SIGN} ".join(map(millimetres, lengths_mm)) + " mm"
                self._add_text(view, text, colour, max(right, ends[:, 0].max()) + _GAP_PX, (bottom + top) / 2)

    def _add_text(self, view: Any, text: str, colour: Colour, x: float, y: float, *, ends_there: bool = False) -> None:
        """Start or end a text at a place, or as far below it as keeps it off the texts that are there."""
        renderer, placed = application.slice_renderer(view.GetLayoutName()), self.texts[view.GetLayoutName()]
        if renderer is None:
            return
        actor, size = _text(text, colour), [0.0, 0.0]
        actor.GetSize(renderer, size)
        width, height = size[0] + 2, size[1] + 2
        left, bottom = x - width * ends_there, y - height / 2
        for _text_there, (other_left, other_bottom, other_right, other_top) in sorted(placed, key=lambda p: -p[1][3]):
            if left < other_right and other_left < left + width and other_bottom - height < bottom < other_top:
                bottom = other_bottom - height
        actor.SetPosition(round(left), round(bottom))
        placed.append((text, (left, bottom, left + width, bottom + height)))
        self._add(view, actor)

    def _add(self, view: Any, actor: Any) -> None:
        if renderer := application.slice_renderer(view.GetLayoutName()):
            renderer.AddViewProp(actor)
            self._actors.setdefault(view, []).append((renderer, actor))


def _projection(volume: Any, view: Any) -> Projection:
    origin, *axes = to_pixels(view, [to_world(volume, point) for point in (np.zeros(3), *np.eye(3))])
    return lambda points: np.reshape(list(points), (-1, 3)) @ (axes - origin) + origin


def _text(text: str, colour: Colour) -> Any:
    actor = vtk.vtkTextActor()
    actor.SetInput(text)
    style = actor.GetTextProperty()
    style.SetFontSize(_FONT_PX)
    style.SetBold(True)
    style.SetColor(colour)
    style.SetBackgroundColor(0, 0, 0)
    style.SetBackgroundOpacity(0.7)  # the chest wall is white in a lung window
    return actor


def _lines(ends: np.ndarray, colour: Colour) -> Any:
    """A line from each even row of pixel positions to the next."""
    points, cells, lines = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    for pair in ends.reshape(-1, 2, 2).tolist():
        cells.InsertNextCell(2, [points.InsertNextPoint(*end, 0) for end in pair])
    lines.SetPoints(points)
    lines.SetLines(cells)
    mapper, actor = vtk.vtkPolyDataMapper2D(), vtk.vtkActor2D()
    mapper.SetInputData(lines)
    actor.SetMapper(mapper)
    actor.GetProperty().SetColor(colour)
    actor.GetProperty().SetLineWidth(1.5)
    return actor
