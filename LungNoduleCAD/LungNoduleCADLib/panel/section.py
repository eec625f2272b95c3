"""A section that folds away, made of fields that each show one value of the case and write it back."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from lungcad.case import Assessment, Case, Finding, FindingAssessment
from lungcad.errors import InputError
from LungCADCoreLib import widgets
from LungNoduleCADLib.panel.words import Options

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel

Read = Callable[[], Any]
Write = Callable[[Any], Any]
_LABEL_WIDTH_PX = 125
_ASKED_STYLE = "QWidget { color: black; background: #f6cf7a; }"


def embolden(label: Any) -> Any:
    """A style sheet would also freeze the text's colour, which has to follow the theme."""
    font = label.font
    font.setBold(True)
    label.font = font
    return label


@dataclass
class Row:
    """A field with its label. It is shown while `when` holds, and marked while a rule waits for the input `asks`."""

    holder: Any
    label: Any
    field: Any
    show: Callable[[], None] | None = None
    when: Read | None = None
    asks: str = ""


class Section:
    """Subclasses add rows. A folded section is left stale until it opens, so that it costs a click nothing."""

    def __init__(self, panel: "NodulePanel", title: str, name: str) -> None:
        self.panel, self.logic = panel, panel.logic
        self.fold, form = widgets.fold(panel.layout, title, name)
        self.fold.connect("contentsCollapsed(bool)", lambda _collapsed: panel.update())
        self._rows: list[Row] = []
        # Qt 5 leaves a gap for a form's hidden row, but none for a column's.
        self._column = qt.QVBoxLayout()
        form.addRow(self._column)

    @property
    def case(self) -> Case:
        return self.logic.case

    @property
    def finding(self) -> Finding:
        """The selected finding, for rows that are shown only when there is one."""
        if (selected := self.logic.selected) is None:
            raise InputError(_("Click a nodule first."))
        return selected

    @property
    def assessed(self) -> FindingAssessment:
        return next(each for each in self.panel.assessment.findings if each.finding.id == self.finding.id)

    def has_finding(self) -> bool:
        return self.logic.selected is not None

    def change(self, **fields: Any) -> None:
        self.logic.change(self.finding.id, **fields)

    def of_finding(self, field: str) -> tuple[Read, Write]:
        """How to read and write a field of the selected finding."""
        return lambda: getattr(self.finding, field), lambda value: self.change(**{field: value})

    def refresh(self, assessment: Assessment) -> None:
        self.fold.enabled = self.logic.store is not None
        if self.fold.collapsed:
            return
        selected = self.logic.selected
        asked = {each.key for each in assessment.questions if each.finding_id in (None, selected and selected.id)}
        for row in self._rows:
            shown = row.when is None or bool(row.when())
            row.holder.visible = shown
            if shown and row.show:
                with widgets.silent(row.field):
                    row.show()
            if row.asks:
                row.label.styleSheet = _ASKED_STYLE if row.asks in asked else ""

    def add(
        self, label: str, widget: Any, show: Callable[[], None] | None = None, when: Read | None = None, asks: str = ""
    ) -> Any:
        """Add a row, and return its widget."""
        parts = (widgets.label(label), widget) if label else (widget,)
        if label:
            parts[0].setFixedWidth(_LABEL_WIDTH_PX)
            parts[0].toolTip = widget.toolTip
        holder = widgets.row(*parts)
        self._column.addWidget(holder)
        self._rows.append(Row(holder, parts[0], widget, show, when, asks))
        return widget

    def text(self, name: str, read: Read, when: Read | None = None, *, bold: bool = False) -> None:
        widget = widgets.label(name=name)
        self.add(
            "",
            embolden(widget) if bold else widget,
            lambda: widget.setText(read()),
            lambda: (when is None or when()) and read(),
        )

    def buttons(self, *buttons: Any, label: str = "", when: Read | None = None, asks: str = "") -> None:
        self.add(label, widgets.row(*buttons), when=when, asks=asks)

    def choice(
        self, label: str, name: str, tip: str, options: Options | Read, read: Read, write: Write, **row: Any
    ) -> None:
        box, current = widgets.named(qt.QComboBox(), name, tip), options if callable(options) else lambda: options
        box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)

        def show() -> None:
            labels = current()
            if [box.itemText(n) for n in range(box.count)] != list(labels.values()):
                box.clear()
                box.addItems(list(labels.values()))
            box.currentIndex = list(labels).index(read()) if read() in labels else -1

        self.panel.on(box, "currentIndexChanged(int)", lambda index: write(list(current())[index]))
        self.add(label, box, show, **row)

    def check(
        self, text: str, name: str, tip: str, read: Read, write: Write, when: Read | None = None, asks: str = ""
    ) -> None:
        box = widgets.named(qt.QCheckBox(text), name, tip)
        self.panel.on(box, "toggled(bool)", write)
        self.add("", box, lambda: box.setChecked(bool(read())), when, asks)

    def line(self, label: str, name: str, tip: str, read: Read, write: Write, hint: str = "", **row: Any) -> None:
        """A line of text, written when the reader leaves it or presses Enter."""
        edit = widgets.named(qt.QLineEdit(), name, tip)
        edit.placeholderText = hint
        shown: list[Any] = [None, ""]

        def subject() -> Any:
            return self.logic.store, self.logic.selected and self.logic.selected.id

        def show() -> None:
            if not edit.modified or shown != [subject(), read()]:  # or else the reader is still typing
                shown[:] = subject(), read()
                edit.text = read()

        def finish() -> None:
            edit.modified = False
            if shown[0] == subject() and edit.text != shown[1]:
                self.panel.action(write)(edit.text.strip())

        edit.connect("editingFinished()", finish)
        self.add(label, edit, show, **row)

    def number(self, label: str, name: str, tip: str, read: Read, write: Write, kind: type = int, **row: Any) -> None:
        """A number that may be left out."""

        def parse(text: str) -> Any:
            try:
                return kind(text.replace(",", ".")) if text else None
            except ValueError:
                problem = _("{text} is not a whole number.") if kind is int else _("{text} is not a number.")
                raise InputError(problem.format(text=text)) from None

        def shown() -> str:
            return "" if read() is None else f"{read():g}"

        self.line(label, name, tip, shown, lambda text: write(parse(text)), _("Not given"), **row)

    def day(self, label: str, name: str, tip: str, read: Read, write: Write, **row: Any) -> None:
        """A date that may be left out. The year comes first, as day and month could be taken for each other."""

        def parse(text: str) -> date | None:
            try:
                year, month, day = map(int, text.replace("/", "-").replace(".", "-").split("-"))
                return date.fromisoformat(f"{year}-{month:02}-{day:02}")
            except ValueError:
                raise InputError(_("Write the date as year-month-day, such as 2024-03-15.")) from None

        hint = _("YYYY-MM-DD")
        self.line(
            label, name, tip, lambda: str(read() or ""), lambda text: write(parse(text) if text else None), hint, **row
        )
