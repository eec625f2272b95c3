"""Lines that the reader places and drags by their ends. `captions` draws what lies between the ends."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import vtk

from lungcad.nodule.request import Box, Line
from lungcad.nodule.result import Diameters, Ruler
from lungcad.scan import Point
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.display.marks import Mark, Marks
from LungNoduleCADLib.logic.places import diameters_of


class Ends(Marks):
    """Points that come in pairs. A pair is placed by two clicks, or by one stroke."""

    def start(self) -> None:
        """Have the next clicks place all the ends anew."""
        super().start()
        self.show([])

    def begin_stroke(self, world_ras: Sequence[float]) -> None:
        """Place the first end of a pair. Slicer places the other when the stroke ends."""
        if self.node.GetNumberOfDefinedControlPoints() % 2 == 0:
            self.node.AddControlPointWorld(vtk.vtkVector3d(world_ras))

    def lines(self) -> list[Ruler]:
        """The lines as their ends lie now, the end under the mouse too."""
        points = self.points()
        return [Ruler(*ends) for ends in zip(points[::2], points[1::2], strict=False)]

    def _taken(self, count: int) -> list[Point]:
        """The ends, if the reader has dragged one or has placed all."""
        marks = self.changed() or []
        if len(marks) < count:
            return []
        if self.armed:
            pointer.disarm()
        return [mark.point for mark in marks[:count]]

    def _show_lines(self, lines: tuple[Ruler | Line, ...], *, ready: bool = False) -> None:
        if not self.armed:
            self.show([Mark(point) for line in lines for point in (line.start, line.end)], ready=ready)


class Rulers(Ends):
    """A long and a short diameter."""

    def drawn(self) -> Diameters | None:
        ends = self._taken(4)
        return diameters_of(Ruler(*ends[:2]), Ruler(*ends[2:])) if ends else None

    def show_diameters(self, diameters: Diameters | None, *, ready: bool) -> None:
        self._show_lines((diameters.long, diameters.short) if diameters else (), ready=ready)


class LineAcross(Ends):
    """The reader's line across a lesion, which always gets an outline."""

    def drawn(self) -> Line | None:
        ends = self._taken(2)
        return Line(*ends) if ends else None

    def show_line(self, line: Line | None) -> None:
        self._show_lines((line,) if line else ())


class BoxCorners(Ends):
    """Two corners of a box around a lesion. They last until the box takes their place."""

    def drawn(self) -> Box | None:
        ends = self._taken(2)
        return Box.between(*ends).deepened() if ends else None

    def sides(self) -> list[Ruler]:
        """The rectangle as it lies now."""
        sides = []
        for diagonal in self.lines():
            along = np.arange(3) == np.abs(np.subtract(diagonal.start, diagonal.end)).argmax()
            turns = np.where(along, diagonal.start, diagonal.end), np.where(along, diagonal.end, diagonal.start)
            corners = diagonal.start, tuple(turns[0]), diagonal.end, tuple(turns[1]), diagonal.start
            sides += [Ruler(*ends) for ends in pairwise(corners)]
        return sides

    def tidy(self) -> None:
        self._show_lines(())
