"""The buttons that decide what a click in a slice view does. One is down while its clicks are awaited."""

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import qt

from LungCADCoreLib import application, widgets
from LungNoduleCADLib.display import pointer
from LungNoduleCADLib.display.drawing import Drawing
from LungNoduleCADLib.display.views import views_of

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel


class Tools:
    def __init__(self, panel: "NodulePanel") -> None:
        self._panel = panel
        self._buttons: list[tuple[Any, Callable[[Drawing], bool]]] = []

    def points(self, text: str, name: str, tip: str, part: str, *, repeat: bool = True) -> Any:
        """A button for placing the points of the drawing's `part`."""
        is_armed = attrgetter(f"{part}.armed")
        return self._add(
            text, name, tip, is_armed, lambda drawing: pointer.arm(getattr(drawing, part).need(), repeat=repeat)
        )

    def rulers(self, text: str, name: str, tip: str, part: str) -> Any:
        """A button for drawing the rulers of the drawing's `part`."""
        is_armed = attrgetter(f"{part}.ends.armed")
        return self._add(text, name, tip, is_armed, lambda drawing: getattr(drawing, part).start_drawing())

    def refresh(self) -> None:
        drawing = self._panel.display.drawing
        for button, is_armed in self._buttons:
            button.checked = drawing is not None and is_armed(drawing)

    def _add(
        self, text: str, name: str, tip: str, is_armed: Callable[[Drawing], bool], start: Callable[[Drawing], None]
    ) -> Any:
        def toggle() -> None:
            drawing = self._panel.drawing
            if is_armed(drawing):
                pointer.disarm()
            else:
                drawing.store.overlay_hidden = False
                if not views_of(drawing.store.ct):
                    application.show_volume(drawing.store.ct)
                start(drawing)

        button = widgets.named(qt.QPushButton(text), name, tip)
        button.checkable = True
        self._panel.on(button, "clicked()", toggle)
        self._buttons.append((button, is_armed))
        return button
