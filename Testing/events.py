"""The mouse and the keys, as Qt events sent to a widget."""

from typing import Any

import qt

LEFT, NO_BUTTON = qt.Qt.LeftButton, qt.Qt.NoButton
_KEY_NAMES = {"Esc": "Escape", "Del": "Delete"}

Pixel = tuple[int, int]


def send_mouse(widget: Any, kind: Any, pixel: Pixel, button: Any, held: Any) -> None:
    on_screen = qt.QPointF(widget.mapToGlobal(qt.QPoint(*pixel)))
    qt.QApplication.sendEvent(
        widget, qt.QMouseEvent(kind, qt.QPointF(*pixel), on_screen, button, held, qt.Qt.NoModifier)
    )


def send_click(widget: Any, pixel: Pixel) -> None:
    send_mouse(widget, qt.QEvent.MouseButtonPress, pixel, LEFT, LEFT)
    send_mouse(widget, qt.QEvent.MouseButtonRelease, pixel, LEFT, NO_BUTTON)


def send_key(widget: Any, sequence: str) -> None:
    *held, name = sequence.split("+")
    modifiers = qt.Qt.NoModifier
    for each in held:
        modifiers |= getattr(qt.Qt, f"{each.replace('Ctrl', 'Control')}Modifier")
    key = int(getattr(qt.Qt, f"Key_{_KEY_NAMES.get(name, name)}"))
    text = "" if len(name) > 1 else name if "Shift" in held else name.lower()
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(widget, qt.QKeyEvent(kind, key, modifiers, text))
