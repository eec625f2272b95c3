"""Segment Editor without its tools. Overwriting, undo and selection are those of Slicer's own editing logic."""

from typing import Any

import slicer
from PySide6.QtWidgets import QLabel, QPushButton

from Testing.host.pythonqt import wrap

_NODE = ("SegmentEditor", "vtkMRMLSegmentEditorNode")


class Editor:
    """`qMRMLSegmentEditorWidget`."""

    def __init__(self) -> None:
        self._own_logic = slicer.vtkSlicerSegmentEditorLogic()
        self._own_logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self._own_logic.SetMRMLScene(slicer.mrmlScene)

    @property
    def _logic(self) -> Any:
        node = slicer.mrmlScene.GetSingletonNode(*_NODE)
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag(_NODE[0])
            slicer.mrmlScene.AddNode(node)
        self._own_logic.SetSegmentEditorNode(node)
        return self._own_logic

    def mrmlSegmentEditorNode(self) -> Any:
        return self._logic.GetSegmentEditorNode()

    def segmentationNode(self) -> Any:
        return self._logic.GetSegmentationNode()

    def setSegmentationNode(self, node: Any) -> None:
        if node is self.segmentationNode():
            return
        self._logic.SetSegmentationNode(node)
        if node:
            node.CreateDefaultDisplayNodes()
            self.setSourceVolumeNode(node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole()))
            self._logic.SelectFirstSegment(False)
            for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
                layers.SetLabelVolumeID(None)

    def sourceVolumeNode(self) -> Any:
        return self._logic.GetSourceVolumeNode()

    def setSourceVolumeNode(self, node: Any) -> None:
        self._logic.SetSourceVolumeNode(node)

    def currentSegmentID(self) -> str:
        return self._logic.GetCurrentSegmentID()

    def setCurrentSegmentID(self, segment_id: str) -> None:
        self._logic.SetCurrentSegmentID(segment_id)

    def setUndoEnabled(self, enabled: bool) -> None:
        if enabled:
            self._logic.ClearUndoState()

    def undo(self) -> None:
        if self._logic.CanUndo():
            self._logic.Undo()

    def add_segment(self) -> None:
        self._logic.AddEmptySegment()

    def modify(self, labelmap: Any, mode: str) -> None:
        """What an effect does with its result."""
        logic = self._logic
        logic.SaveStateForUndo()
        how = getattr(logic, f"ModificationMode{mode}")
        logic.ModifySegmentByLabelmap(self.segmentationNode(), self.currentSegmentID(), labelmap, how, True, False)


class SegmentEditorWidget:
    def __init__(self, parent: Any) -> None:
        self.editor, self._parent = Editor(), parent

    def setup(self) -> None:
        add = QPushButton("Add", objectName="AddSegmentButton")
        add.clicked.connect(lambda: self.editor.add_segment())
        for widget in (QLabel("Segment Editor's tools exist only in desktop Slicer."), add):
            self._parent.layout().addWidget(wrap(widget))
        self._parent.layout().addStretch(1)

    def enter(self) -> None:
        """It takes the scene's first segmentation, even a hidden one, or else makes one."""
        if self.editor.segmentationNode() is None:
            scene, kind = slicer.mrmlScene, "vtkMRMLSegmentationNode"
            self.editor.setSegmentationNode(scene.GetFirstNodeByClass(kind) or scene.AddNewNodeByClass(kind))
            if self.editor.sourceVolumeNode() is None:
                layers = scene.GetSingletonNode("Red", "vtkMRMLSliceCompositeNode")
                self.editor.setSourceVolumeNode(scene.GetNodeByID(layers.GetBackgroundVolumeID() or ""))
