"""The legend: each class with its colour, its share of the lung, and a switch."""

from collections.abc import Callable

import qt
from PIL import Image, ImageOps
from slicer.i18n import tr as _

from lungcad.export.wording import class_title
from lungcad.parenchyma.result import ParenchymaResult
from LungCADCoreLib import widgets


class ClassTable:
    def __init__(self, on_switched: Callable[[tuple[str, ...]], None]) -> None:
        """`on_switched` gets the names of the classes that are off."""
        self.widget = widgets.table(
            [_("Class"), _("Share"), _("mL")], "classTable", _("Shares of both lungs. Untick a class to hide it.")
        )
        self.widget.setSelectionMode(qt.QAbstractItemView.NoSelection)
        self.widget.showGrid = False
        self._names: list[str] = []
        self._drawn: object = None
        self.widget.connect("cellChanged(int,int)", lambda: on_switched(self._hidden()))
        widgets.keep_rows_fitted(self.widget)

    def show(self, result: ParenchymaResult | None, hidden: tuple[str, ...]) -> None:
        self.widget.visible = bool(result and result.has_labels)
        if result is None or not result.has_labels:
            return
        with widgets.silent(self.widget):
            if self._drawn != (result.legend, result.numbers.whole):
                self._drawn = result.legend, result.numbers.whole
                self._fill(result)
            for row, name in enumerate(self._names):
                self.widget.item(row, 0).setCheckState(qt.Qt.Unchecked if name in hidden else qt.Qt.Checked)
        widgets.fit_rows(self.widget)

    def _fill(self, result: ParenchymaResult) -> None:
        whole = result.numbers.whole
        self._names = [entry.name for entry in result.legend]
        widgets.fill(
            self.widget,
            [
                (
                    class_title(entry),
                    f"{whole.class_percent[entry.name]:.1f}%",
                    f"{whole.class_ml[entry.name]:.0f}" if whole.class_ml else "",
                )
                for entry in result.legend
            ],
        )
        self.widget.setColumnHidden(2, whole.class_ml is None)
        for row, entry in enumerate(result.legend):
            item = self.widget.item(row, 0)
            item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsUserCheckable)
            swatch = ImageOps.expand(Image.new("RGB", (14, 14), entry.colour), 1, "grey")
            item.setIcon(qt.QIcon(widgets.to_pixmap(swatch)))

    def _hidden(self) -> tuple[str, ...]:
        states = (self.widget.item(row, 0).checkState() for row in range(len(self._names)))
        return tuple(name for name, state in zip(self._names, states, strict=True) if state == qt.Qt.Unchecked)
