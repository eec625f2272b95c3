"""A reader at the nodule panel, for the tests, the benchmark and the pictures."""

from functools import cache

import numpy as np
import slicer
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from lungcad.phantom import small_phantom
from Testing.data import DATA
from Testing.host.pythonqt import unwrap

phantom = cache(small_phantom)
SOLID, SPICULATED, PART_SOLID = (-78.0, 22.0, -20.0), (70.0, 26.0, 22.0), (82.0, 22.0, -22.0)
CHEST_WALL = (0.0, -95.0, 0.0)
REAL_CT = DATA / "scans" / "LIDC-IDRI-0003"
REAL_NODULES = (73.075, 73.828, -191.5), (22.215, -47.578, -171.5), (-46.691, -29.531, -169), (75.536, 71.367, -211.5)
SECTIONS = ("why", "correct", "categorise", "compare", "report", "methods")


class Reader:
    """Points are LPS, in the frame of the chosen CT."""

    def __init__(self, host, volume=None):
        self.host = host
        self.panel = host.open("LungNoduleCAD").panel
        self.logic = self.panel.logic
        self.fold(*SECTIONS)
        if volume is not None:
            host.choose("ctSelector", volume)

    @property
    def finding(self):
        return self.logic.selected

    @property
    def drawing(self):
        return self.panel.drawing

    def click(self, *points, tool="clickButton", view="Red", volume=None):
        """Switch a tool on, click, and switch it off if it is still on."""
        self.host.press(tool)
        for point in points:
            self.host.click_lps(volume or self.logic.ct, point, view)
        if self.host.find(tool).checked:
            self.host.press(tool)

    def drag(self, start, end, view="Red"):
        self.host.drag(*(np.multiply(point, (-1, -1, 1)) for point in (start, end)), view)

    def fold(self, *sections):
        for section in sections:
            self.host.find(f"{section}Section").collapsed = True

    def unfold(self, *sections):
        for section in sections:
            self.host.find(f"{section}Section").collapsed = False
        self.host.settle()

    def pick(self, name, text):
        """Choose the shortest entry of a list that starts with this text."""
        box = self._usable(name)
        box.setCurrentText(
            min((box.itemText(n) for n in range(box.count()) if box.itemText(n).startswith(text)), key=len)
        )
        self.host.settle()

    def type(self, name, text):
        edit = self._usable(name)
        edit.selectAll()
        QTest.keyClick(edit, Qt.Key.Key_Delete)
        QTest.keyClicks(edit, text)
        QTest.keyClick(edit, Qt.Key.Key_Return)
        self.host.settle()

    def click_cell(self, row, column=0):
        table = self._usable("noduleTable")
        middle = table.visualItemRect(table.item(row, column)).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
        self.host.settle()

    def text(self, name):
        return self._usable(name).text()

    def rows(self):
        """The table's rows, each by heading."""
        table = self.host.find("noduleTable")
        columns = {table.horizontalHeaderItem(n).text(): n for n in range(table.columnCount)}
        return [{name: table.item(row, n).text() for name, n in columns.items()} for row in range(table.rowCount)]

    def paint(self, segment_id, mask, *, mode="MODE_REPLACE"):
        """Change an outline through the call that Segment Editor's effects make."""
        from LungCADCoreLib.segments import add_segmentation, write_segment
        from LungCADCoreLib.state import remove_node

        scratch = add_segmentation("Stroke", self.logic.ct)
        write_segment(scratch, "stroke", mask, "stroke", (1, 1, 1))
        editing = slicer.vtkSlicerSegmentationsModuleLogic
        stroke = scratch.GetBinaryLabelmapInternalRepresentation("stroke")
        remove_node(scratch)
        self.host.settle()
        editing.SetBinaryLabelmapToSegment(stroke, self.drawing.outlines.node, segment_id, getattr(editing, mode))
        self.host.settle()

    def _usable(self, name):
        widget = unwrap(self.host.find(name))
        assert widget.isEnabled() and widget.isVisibleTo(self.host.window), f"{name} is hidden or disabled"
        return widget


def ball(grid, centre, diameter_mm):
    """A mask of the voxels in a ball, as a crop of the grid."""
    middle, reach = np.rint(grid.to_index(centre)).astype(int), np.ceil(diameter_mm / grid.spacing_mm).astype(int)
    crop = grid.crop(tuple(slice(at - by, at + by + 1) for at, by in zip(middle, reach, strict=True)))
    points = crop.to_lps(np.moveaxis(np.indices(crop.shape), 0, -1))
    return crop.image(np.linalg.norm(points - centre, axis=-1) <= diameter_mm / 2)
