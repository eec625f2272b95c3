"""A pair of diameters as rulers that the reader can drag or draw.

The four ends are points of their own, and the lines are locked and follow them. A line that could be picked would
take the mouse from every seed and ruler end that it passes.
"""

from dataclasses import replace

from slicer.i18n import tr as _

from lungcad.export.wording import millimetres
from lungcad.nodule.result import Diameters, Ruler
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.display.marks import Mark, Marks, Style
from LungNoduleCADLib.logic.places import diameters_of
from LungNoduleCADLib.logic.store import Store

_ENDS = 4
_CLEARANCE = " " * 6
"""Keeps a length's first digit from under the outline."""


class Rulers:
    def __init__(self, store: Store, role: str, style: Style, *, labelled: bool) -> None:
        names = {"Long": _("{rulers}, long axis"), "Short": _("{rulers}, short axis")}
        line = replace(style, node_class="vtkMRMLMarkupsLineNode", locked=True)
        self.ends = Marks(store, role, style)
        self.lines = [
            Marks(store, role + axis, replace(line, name=name.format(rulers=style.name)))
            for axis, name in names.items()
        ]
        self._labelled = labelled

    def start_drawing(self) -> None:
        """Have the next four clicks draw both rulers."""
        for line in self.lines:
            line.need()
        pointer.arm(self.ends.need(), repeat=True)
        self.ends.show([])
        self.trace()

    def changed(self) -> Diameters | None:
        """The diameters, if the reader has dragged an end or has drawn all four."""
        marks = self.ends.changed()
        if marks is None or len(marks) < _ENDS:
            return None
        if self.ends.armed:
            pointer.disarm()
        return diameters_of(*(Ruler(marks[n].point, marks[n + 1].point) for n in (0, 2)))

    def show(self, diameters: Diameters | None, *, ready: bool) -> None:
        if not self.ends.armed:
            rulers = (diameters.long, diameters.short) if diameters else ()
            self.ends.show([Mark(point) for ruler in rulers for point in (ruler.start, ruler.end)], ready=ready)
        for line in self.lines:
            line.need() if self.ends.node else line.drop()
        self.trace()

    def trace(self) -> None:
        """Make the lines and their lengths follow the ends, the one under the mouse too. It adds no node."""
        points = self.ends.points()
        for n, line in enumerate(self.lines):
            if line.node:
                # A label runs from its point to the viewer's right, so it goes on the end that lies that way.
                ends = sorted(points[2 * n : 2 * n + 2], key=lambda point: point[0] + point[1] / 100 + point[2] / 10**4)
                length = (
                    f"{_CLEARANCE}{millimetres(Ruler(*ends).length_mm)}" if self._labelled and len(ends) == 2 else ""
                )
                line.write([Mark(ends[0]), Mark(ends[1], length)] if len(ends) == 2 else [])
