"""Segment Editor, as the driver works it."""

from typing import TYPE_CHECKING, Any

import slicer

if TYPE_CHECKING:
    from Testing.driver import Driver


class Editor:
    """Segment Editor, which must be the open module. Masks are SimpleITK images in the segmentation's frame."""

    def __init__(self, driver: "Driver") -> None:
        self._driver, self.widget = driver, slicer.util.getModuleWidget("SegmentEditor").editor

    @property
    def segmentation(self) -> Any:
        return self.widget.mrmlSegmentEditorNode().GetSegmentationNode()

    @property
    def segment_id(self) -> str:
        return self.widget.currentSegmentID()

    def select(self, segmentation: Any, segment_id: str | None = None) -> None:
        self.widget.setSegmentationNode(segmentation)
        if segment_id:
            self.widget.setCurrentSegmentID(segment_id)
        self._driver.settle()

    def add_segment(self) -> str:
        self._driver.press("AddSegmentButton")
        return self.segment_id

    def paint(self, mask: Any) -> None:
        self._modify(mask, "Add")

    def erase(self, mask: Any) -> None:
        self._modify(mask, "Remove")

    def threshold(self, low_hu: float, high_hu: float) -> None:
        from LungCADCoreLib.volumes import scan_of

        scan = scan_of(self.widget.sourceVolumeNode())
        self._modify(scan.grid.image((scan.array >= low_hu) & (scan.array <= high_hu)), "Set")

    def undo(self) -> None:
        self.widget.undo()
        self._driver.settle()

    def _modify(self, mask: Any, mode: str) -> None:
        from LungCADCoreLib.segments import as_labelmap

        self._driver._modify_segment(as_labelmap(mask), mode)
        self._driver.settle()
