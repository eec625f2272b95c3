"""The buttons that decide what a click in a slice view does. One is down while its clicks are awaited."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import qt

from LungCADCoreLib import widgets
from LungNoduleCADLib.display import pointer

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel


class Tools:
    def __init__(self, panel: "NodulePanel") -> None:
        self._panel = panel
        self._buttons: list[tuple[Any, Callable[[], bool]]] = []

    def points(self, text: str, name: str, tip: str, part: str, *, repeat: bool = True) -> Any:
        """A button for placing the points of the drawing's `part`."""

        def is_armed() -> bool:
            node = getattr(self._panel.drawing, part).node
            return node is not None and node is pointer.armed_node()

        return self._add(
            text, name, tip, is_armed, lambda: pointer.arm(getattr(self._panel.drawing, part).need(), repeat=repeat)
        )

    def rulers(self, text: str, name: str, tip: str, part: str) -> Any:
        """A button for drawing the rulers of the drawing's `part`."""
        drawing = lambda: getattr(self._panel.drawing, part)  # noqa: E731
        return self._add(text, name, tip, lambda: drawing().drawing, lambda: drawing().start_drawing())

    def refresh(self) -> None:
        for button, is_armed in self._buttons:
            button.checked = self._panel.display.drawing is not None and is_armed()

    def _add(self, text: str, name: str, tip: str, is_armed: Callable[[], bool], start: Callable[[], None]) -> Any:
        def toggle() -> None:
            if is_armed():
                pointer.disarm()
            else:
                self._panel.logic.opened().overlay_hidden = False
                start()

        button = widgets.named(qt.QPushButton(text), name, tip)
        button.checkable = True
        self._panel.on(button, "clicked()", toggle)
        self._buttons.append((button, is_armed))
        return button
