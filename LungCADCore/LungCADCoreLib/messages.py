"""The one place where errors reach the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from slicer.i18n import tr as _

from lungcad.errors import InputError
from LungCADCoreLib.widgets import label, revealer

# Translucent, so that the theme's own text colour reads on them in both themes.
_STYLE = "QLabel {{ background: rgba({0}, 45); border-left: 3px solid rgb({0}); padding: 5px; }}"
_ERROR_RGB = "230, 159, 0"
_NOTE_RGB = "86, 180, 233"


class MessageBar:
    """A line in the panel. It is no dialog, so a stray click on a slice costs the reader nothing."""

    def __init__(self) -> None:
        self.widget = label(name="message")
        self._reveal = revealer(self.widget)
        self.clear()

    def clear(self) -> None:
        self._show("", _NOTE_RGB)

    def inform(self, text: str) -> None:
        self._show(text, _NOTE_RGB)

    def warn(self, text: str) -> None:
        self._show(text, _ERROR_RGB)

    def show_error(self, error: Exception) -> None:
        """Show the cause. A fault of ours is raised again, so that its traceback reaches Slicer's log."""
        if isinstance(error, InputError | OSError):
            self.warn(str(error))
        elif isinstance(error, MemoryError):
            self.warn(_("There is not enough memory for this scan."))
        else:
            self.warn(_("Something went wrong ({error}). Slicer's log has the details.").format(error=repr(error)))
            raise error

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Show whatever the block raises."""
        try:
            yield
        except Exception as error:
            self.show_error(error)

    def _show(self, text: str, rgb: str) -> None:
        if text and text != self.widget.text:
            self._reveal()
        self.widget.text = text
        self.widget.styleSheet = _STYLE.format(rgb)
        self.widget.visible = bool(text)
        self.widget.accessibleName = "warning" if rgb == _ERROR_RGB else "note"
