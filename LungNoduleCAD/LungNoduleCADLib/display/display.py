"""Keeping the views and the case in step."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from LungCADCoreLib import application
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.display.drawing import Drawing
from LungNoduleCADLib.display.edits import take_edits
from LungNoduleCADLib.display.watch import Watch
from LungNoduleCADLib.logic import NoduleLogic, PriorLogic
from LungNoduleCADLib.logic.store import drawn_nodes, reading_nodes, remove_drawn


class Display:
    """`on_change` is told when the reader has done something in the views. It should have `sync` called soon."""

    def __init__(self, logic: NoduleLogic, prior: PriorLogic, on_change: Callable[[], None]) -> None:
        self._logic, self._prior = logic, prior
        self._watch = Watch(on_change, self._trace_rulers)
        self._prior_volume: Any = None
        self._armed: Any = None
        self._usable = True
        self.drawing: Drawing | None = None

    def sync(self) -> list[str] | None:
        """Take the reader's edits into the case, then show the case, even if an edit is refused.

        Returns what to tell the reader, or None if the last message still holds.
        """
        if self._watch.dragging:
            return None
        with self._watch.muted(), application.rendering_paused():
            if self._armed is not None and self._armed.GetScene() is None:
                pointer.disarm()  # or Slicer would start a list of its own at the next click
            try:
                was_usable, self._usable = self._usable, False
                ct_changed, prior_changed = self._logic.follow_scene(), self._prior.follow_scene()
                self._usable = True
                self._follow_store(ct_changed, prior_changed)
                if ct_changed and self._logic.case.findings:
                    return [_("The CT has changed, so its nodules have been outlined again. Check them.")]
                notes = take_edits(self.drawing, self._logic, self._prior) if self.drawing else None
                return notes if was_usable else notes or []
            finally:
                self._follow_store()
                if self.drawing:
                    self.drawing.show(self._logic.selected)
                self._watch_nodes()

    def stop_placing(self) -> None:
        """End the placing of our points, and of nobody else's."""
        if self._armed is not None and (pointer.armed_node() is self._armed or self._armed.GetScene() is None):
            pointer.disarm()

    def close(self) -> None:
        self._watch.follow(())

    def _trace_rulers(self) -> None:
        if self.drawing:
            self.drawing.rulers.trace()
            self.drawing.solid_rulers.trace()

    def _follow_store(self, ct_changed: bool = False, prior_changed: bool = False) -> None:
        store = self._logic.store
        if store is not (self.drawing and self.drawing.store):
            self.stop_placing()
            self.drawing, self._prior_volume = Drawing(store) if store else None, self._prior.volume
            if store and pointer.armed_node() in drawn_nodes(store.node).values():
                pointer.disarm()  # the scene was saved while placing
            _hide_readings_but(store and store.node)
        if self.drawing and (prior_changed or self._prior.volume is not self._prior_volume):
            self._prior_volume = self._prior.volume
            self.drawing.prior_outlines.drop()
            self.drawing.match.drop()
        if store and ct_changed:
            self.stop_placing()
            remove_drawn(store.node)

    def _watch_nodes(self) -> None:
        store = self._logic.store
        ours = list(drawn_nodes(store.node).values()) if store else []
        self._armed = pointer.armed_node() if pointer.armed_node() in ours else None
        views = [slicer.util.getNodesByClass(kind) for kind in ("vtkMRMLSliceCompositeNode", "vtkMRMLLayoutNode")]
        mouse = pointer.interaction_node(), pointer.selection_node()
        self._watch.follow([*ours, self._prior.volume, *mouse, *views[0], *views[1]])


def _hide_readings_but(shown: Any) -> None:
    """Another CT's outlines would pass for this one's."""
    for reading in reading_nodes():
        for node in drawn_nodes(reading).values() if reading is not shown else ():
            if node.IsA("vtkMRMLDisplayableNode"):
                node.GetDisplayNode().SetVisibility(False)
