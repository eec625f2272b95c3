"""A node that shows one part of a reading. It is in the scene only while it has something to show."""

from collections.abc import Sequence
from typing import Any

import slicer

from LungCADCoreLib.coordinates import follow
from LungCADCoreLib.state import remove_node
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.logic.store import Store


class Piece:
    def __init__(self, store: Store, role: str, *, on_prior: bool = False) -> None:
        self.store, self.role, self.on_prior = store, role, on_prior
        self._placed: tuple[Any, ...] = ()

    @property
    def node(self) -> Any:
        return self.store.drawn(self.role)

    @property
    def volume(self) -> Any:
        """The volume in whose frame it lies."""
        return self.store.prior if self.on_prior else self.store.ct

    def create(self) -> Any:
        """Add the node to the scene."""
        raise NotImplementedError

    def need(self) -> Any:
        """The node, made if it is not there."""
        if self.node is None:
            with pointer.kept():
                self.store.set_drawn(self.role, self.create())
            follow(self.node, self.volume)
        return self.node

    def drop(self) -> None:
        if self.node is not None and self.node is pointer.armed_node():
            pointer.disarm()
        remove_node(self.node)

    def place(self, view_ids: Sequence[str], visible: bool) -> None:
        """Show it in these views only, where its volume is. What the user hides in between stays hidden."""
        node = self.node
        if node is None:
            return
        follow(node, self.volume)
        if self._placed != (node, view_ids, visible):
            self._placed = node, view_ids, visible
            with slicer.util.NodeModify(display := node.GetDisplayNode()):
                display.SetViewNodeIDs(list(view_ids))
                display.SetVisibility(visible and bool(view_ids))  # no IDs would mean every view
