"""A pair of diameters as rulers that the reader can drag or draw."""

from dataclasses import replace

from lungcad.export.wording import millimetres
from lungcad.nodule.result import Diameters, Ruler
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.display.marks import Mark, Marks, Style
from LungNoduleCADLib.logic.places import diameters_of
from LungNoduleCADLib.logic.store import Store

_LINE = "vtkMRMLMarkupsLineNode"


class Rulers:
    def __init__(self, store: Store, role: str, styles: tuple[Style, Style], *, labelled: bool) -> None:
        self.lines = [
            Marks(store, role + axis, replace(style, node_class=_LINE))
            for axis, style in zip(("Long", "Short"), styles, strict=True)
        ]
        self.drawing = False
        self._labelled = labelled

    def start_drawing(self) -> None:
        """Have the next four clicks draw both rulers."""
        pointer.disarm()
        for line in self.lines:
            line.drop()
        pointer.arm(self.lines[0].need(), repeat=False)
        self.drawing = True

    def changed(self) -> Diameters | None:
        """The diameters, if the reader has dragged a ruler or has finished drawing both."""
        changes = [line.changed() for line in self.lines]
        ends = [line.shown if marks is None else marks for line, marks in zip(self.lines, changes, strict=True)]
        if self.drawing and pointer.armed_node() not in [line.node for line in self.lines if line.node]:
            self.drawing = len(ends[0]) == 2 and self.lines[1].node is None
            if self.drawing:
                pointer.arm(self.lines[1].need(), repeat=False)
        if self.drawing or not any(changes) or any(len(pair) != 2 for pair in ends):
            return None
        return diameters_of(*(Ruler(start.point, end.point) for start, end in ends))

    def show(self, diameters: Diameters | None) -> None:
        if not self.drawing:
            for line, ruler in zip(
                self.lines, (diameters.long, diameters.short) if diameters else (None, None), strict=True
            ):
                line.show(self._marks(ruler) if ruler else [])

    def _marks(self, ruler: Ruler) -> list[Mark]:
        # A label starts at its point and runs to the viewer's right, so it goes on the end that lies that way.
        start, end = sorted((ruler.start, ruler.end), key=lambda point: point[0] + point[1] / 100 + point[2] / 10**4)
        return [Mark(start), Mark(end, f" {millimetres(ruler.length_mm)}" if self._labelled else "")]
