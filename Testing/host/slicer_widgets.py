"""The two widgets of Slicer and CTK that the panels use, with those of their properties and signals that they use."""

from typing import Any

import vtk
from PySide6.QtCore import Property, QMargins, QRect, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QToolButton, QWidget


def _setting(kind: Any, name: str) -> Property:
    """A Qt property of the node selector that changes its list."""

    def write(self: "NodeComboBox", value: Any) -> None:
        self._settings[name] = value
        self._rebuild()

    return Property(kind, lambda self: self._settings[name], write)


class NodeComboBox(QWidget):
    """`qMRMLNodeComboBox`, with the signals that it sends of its own accord.

    It moves to a neighbour when its node is deleted, and announces its node again when that is renamed or changes
    rows. It forgets its choice once a scene has been imported or closed, when the scene no longer counts as busy.
    """

    currentNodeChanged = Signal(object)
    nodeTypes = _setting("QStringList", "nodeTypes")
    showChildNodeTypes = _setting(bool, "showChildNodeTypes")
    noneEnabled = _setting(bool, "noneEnabled")
    noneDisplay = _setting(str, "noneDisplay")
    addEnabled = _setting(bool, "addEnabled")
    removeEnabled = _setting(bool, "removeEnabled")

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._settings: dict[str, Any] = {
            "nodeTypes": [],
            "showChildNodeTypes": True,
            "noneEnabled": False,
            "noneDisplay": "None",
            "addEnabled": True,
            "removeEnabled": True,
        }
        self._scene: Any = None
        self._tags: list[int] = []
        self._nodes: list[Any] = []
        self._current: Any = None
        self._current_tag = 0
        self._box = QComboBox()
        self._box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self.destroyed.connect(lambda: self._leave_scene())

    def setMRMLScene(self, scene: Any) -> None:
        self._leave_scene()
        self._scene = scene
        if scene:
            # The priorities are those of qMRMLSceneModel.
            self._tags = [
                scene.AddObserver(scene.NodeAddedEvent, lambda *_: scene.IsImporting() or self._rebuild(), 10.0),
                scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._on_node_going, -10.0),
                scene.AddObserver(scene.EndImportEvent, self._start_afresh),
                scene.AddObserver(scene.EndCloseEvent, self._start_afresh),
            ]
        self._rebuild()

    def currentNode(self) -> Any:
        return self._current

    def setCurrentNode(self, node: Any) -> None:
        node = node if node in self._nodes else None
        changed = node is not self._current
        self._follow(node)
        self._show()
        if changed:
            self.currentNodeChanged.emit(node)

    def nodeCount(self) -> int:
        return sum(node is not None for node in self._nodes)

    def _leave_scene(self) -> None:
        self._follow(None)
        while self._tags:
            self._scene.RemoveObserver(self._tags.pop())

    def _follow(self, node: Any) -> None:
        if self._current:
            self._current.RemoveObserver(self._current_tag)
        self._current = node
        if node:
            self._current_tag = node.AddObserver(vtk.vtkCommand.ModifiedEvent, self._on_node_modified)

    def _on_node_modified(self, node: Any, _event: str) -> None:
        if node.GetName() != self._box.currentText() and not self._scene.IsBatchProcessing():
            self._show()
            self.currentNodeChanged.emit(node)

    def _start_afresh(self, *_event: Any) -> None:
        self.setCurrentNode(None)
        self._rebuild()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_going(self, scene: Any, _event: str, node: Any) -> None:
        if node in self._nodes and not scene.IsClosing():
            self._rebuild(without=node)

    def _lists(self, node: Any) -> bool:
        kinds, children = self._settings["nodeTypes"], self._settings["showChildNodeTypes"]
        matches = any(node.IsA(kind) if children else node.GetClassName() == kind for kind in kinds)
        return matches and not node.GetHideFromEditors()

    def _rebuild(self, without: Any = None) -> None:
        place = self._nodes.index(self._current) if self._current in self._nodes else 0
        nodes = list(self._scene.GetNodes()) if self._scene else []
        self._nodes = [None] * self._settings["noneEnabled"] + [n for n in nodes if n is not without and self._lists(n)]
        if self._current in self._nodes:
            self._show()
            if self._nodes.index(self._current) != place:
                self.currentNodeChanged.emit(self._current)
        else:
            self.setCurrentNode(self._nodes[min(place, len(self._nodes) - 1)] if self._nodes else None)

    def _show(self) -> None:
        names = [node.GetName() if node else self._settings["noneDisplay"] for node in self._nodes]
        if names != [self._box.itemText(index) for index in range(self._box.count())]:
            self._box.clear()
            self._box.addItems(names)
        self._box.setCurrentIndex(self._nodes.index(self._current) if self._current in self._nodes else -1)


class CollapsibleButton(QWidget):
    """`ctkCollapsibleButton`: a header above whatever layout it is given."""

    contentsCollapsed = Signal(bool)
    _HEADER_PX = 26

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._header = QToolButton(self)
        self._header.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._header.clicked.connect(lambda: self._collapse(not self._collapsed))
        self._collapsed = False
        self._header.setArrowType(Qt.ArrowType.DownArrow)
        self.setContentsMargins(QMargins(0, self._HEADER_PX, 0, 0))

    def _collapse(self, collapsed: bool) -> None:
        if collapsed != self._collapsed:
            self._collapsed = collapsed
            self._header.setArrowType(Qt.ArrowType.RightArrow if collapsed else Qt.ArrowType.DownArrow)
            # Clipping leaves each child's own visibility alone, as CTK does.
            self.setMaximumHeight(self._HEADER_PX if collapsed else 2**24 - 1)
            self.setMinimumHeight(self._HEADER_PX if collapsed else 0)
            self.contentsCollapsed.emit(collapsed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._header.setGeometry(QRect(0, 0, self.width(), self._HEADER_PX))
        self._header.raise_()

    text = Property(str, lambda self: self._header.text(), lambda self, text: self._header.setText(text))
    collapsed = Property(bool, lambda self: self._collapsed, _collapse)
