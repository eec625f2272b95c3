"""Lists of the scene's nodes that pass on the user's choices, and nothing else.

`qMRMLNodeComboBox` also signals when its node is renamed or changes rows, moves to a neighbour when its node is
deleted, and forgets its choice whenever a scene is imported or closed.
"""

from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk
from slicer.util import VTKObservationMixin

from LungCADCoreLib import widgets

_FIRST, _LAST = 100.0, -100.0
"""Priorities that put our observers either side of the lists' own."""


class Selectors(VTKObservationMixin):
    """`on_deleted` is told when a chosen node leaves the scene."""

    def __init__(self, on_deleted: Callable[[], None]) -> None:
        super().__init__()
        self._on_deleted = on_deleted
        self._lists: list[tuple[Any, Callable[[], Any]]] = []
        self._refilling = False
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._on_node_going)
        for event in (scene.EndImportEvent, scene.EndCloseEvent):  # by then the scene no longer counts as busy
            self.addObserver(scene, event, self._before_refill, priority=_FIRST)
            self.addObserver(scene, event, self._after_refill, priority=_LAST)

    def add(self, node_type: str, none_text: str, read: Callable[[], Any], write: Callable[[Any], Any]) -> Any:
        """A list of the nodes of exactly this class. `read` gives the choice in force, and `write` gets a new one."""
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes = [node_type]
        selector.showChildNodeTypes = False
        selector.noneEnabled = True
        selector.noneDisplay = none_text
        selector.addEnabled = False
        selector.removeEnabled = False
        selector.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        selector.setMRMLScene(slicer.mrmlScene)

        def changed(node: Any) -> None:
            if not (self._refilling or slicer.mrmlScene.IsBatchProcessing()):
                write(node)

        selector.connect("currentNodeChanged(vtkMRMLNode*)", changed)
        self._lists.append((selector, read))
        return selector

    def show(self) -> None:
        """Show the choices in force."""
        for selector, read in self._lists:
            _set(selector, read())

    def close(self) -> None:
        """Slicer's Reload leaves the old widgets alive."""
        self.removeObservers()
        for selector, _read in self._lists:
            selector.blockSignals(True)
            selector.setMRMLScene(None)

    def _before_refill(self, *_event: Any) -> None:
        self._refilling = True

    def _after_refill(self, *_event: Any) -> None:
        self._refilling = False

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_going(self, _scene: Any, _event: str, node: Any) -> None:
        # The next node in the list may be another patient's.
        for selector, _read in self._lists:
            if node is selector.currentNode():
                self._on_deleted()
                _set(selector, None)


def _set(selector: Any, node: Any) -> None:
    if selector.currentNode() is not node:  # setting it would close its open list
        with widgets.silent(selector):
            selector.setCurrentNode(node)
