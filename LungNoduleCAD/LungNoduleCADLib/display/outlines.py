"""The outlines on the slices, as segments that Segment Editor can change."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer

from lungcad.scan import Grid
from LungCADCoreLib.segments import add_segmentation, read_segment, segment_names, write_segment
from LungCADCoreLib.volumes import grid_of
from LungNoduleCADLib.display.piece import Piece
from LungNoduleCADLib.logic.store import Store

_WRITTEN = "LungCAD.Written."
"""With a segment's ID, the attribute that holds the digest of the voxels that we last wrote or read there."""


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    mask: sitk.Image | None
    colour: tuple[float, ...]


class Outlines(Piece):
    """Segments that the user adds to the node are left alone."""

    def __init__(self, store: Store, role: str, name: str, *, on_prior: bool = False) -> None:
        super().__init__(store, role, on_prior=on_prior)
        self._name = name
        self._times: dict[str, int] = {}
        self._masks: dict[str, sitk.Image | None] = {}

    def create(self) -> Any:
        node = add_segmentation(self._name, self.volume)
        with slicer.util.NodeModify(display := node.GetDisplayNode()):
            display.SetOpacity2DFill(0)
            display.SetSliceIntersectionThickness(2)
            display.SetVisibility3D(False)
        return node

    def edited(self) -> dict[str, sitk.Image | None]:
        """Our segments that someone else has changed, each with its new mask, or None if it is empty or gone."""
        edits = {}
        for segment_id in self._written():
            # One that is missing when a scene is opened was not erased: its file is lost.
            if self._times.get(segment_id, 0) != (time := self._time(segment_id)):
                self._times[segment_id] = time
                mask = read_segment(self.node, segment_id, self.volume)
                if (digest := self._digest(mask)) != self.node.GetAttribute(_WRITTEN + segment_id):
                    self.node.SetAttribute(_WRITTEN + segment_id, digest)
                    self._masks.pop(segment_id, None)
                    edits[segment_id] = mask
        return edits

    def show(self, segments: dict[str, Segment]) -> None:
        """Show these by ID. A segment that has the right voxels is not touched, so that editing can go on."""
        ours = segment_names(self.node) if self.node else {}
        for segment_id in set(self._written()) - set(segments):
            if segment_id in ours:
                self.node.GetSegmentation().RemoveSegment(segment_id)
            self.node.RemoveAttribute(_WRITTEN + segment_id)
        for segment_id, segment in segments.items():
            if segment_id not in ours or self._masks.get(segment_id, ...) is not segment.mask:
                self._write(segment_id, segment, present=segment_id in ours)
            self.node.GetSegmentation().GetSegment(segment_id).SetName(segment.name)
        if self.node and self.node.GetSegmentation().GetNumberOfSegments() == 0:
            self.drop()

    def _write(self, segment_id: str, segment: Segment, *, present: bool) -> None:
        node, digest = self.need(), self._digest(segment.mask)
        if not present or digest != node.GetAttribute(_WRITTEN + segment_id):
            write_segment(node, segment_id, segment.mask, segment.name, segment.colour)
            node.SetAttribute(_WRITTEN + segment_id, digest)
            self._times[segment_id] = self._time(segment_id)
        self._masks[segment_id] = segment.mask

    def _written(self) -> list[str]:
        names = self.node.GetAttributeNames() if self.node else ()
        return [name.removeprefix(_WRITTEN) for name in names if name.startswith(_WRITTEN)]

    def _time(self, segment_id: str) -> int:
        segment = self.node.GetSegmentation().GetSegment(segment_id)
        labelmap = segment and self.node.GetBinaryLabelmapInternalRepresentation(segment_id)
        return max(segment.GetMTime(), labelmap.GetMTime()) if labelmap else 0

    def _digest(self, mask: sitk.Image | None) -> str:
        """It depends on which of the volume's voxels are inside, not on how the mask is cropped or stored."""
        if mask is None:
            return "empty"
        points = Grid.of(mask).to_lps(np.argwhere(sitk.GetArrayViewFromImage(mask)))
        indices = np.rint(grid_of(self.volume).to_index(points)).astype(np.int64)
        return str(zlib.crc32(np.sort(indices @ (1 << 40, 1 << 20, 1)).astype("<i8").tobytes()))


def allow_overlap() -> None:
    """Keep Segment Editor from erasing a nodule's outline where its solid part is painted."""
    if editor := slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode"):
        editor.SetOverwriteMode(editor.OverwriteNone)
