"""A page of the panel, made of fields that each show one value of the case and write it back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from lungcad.case import Case, Finding, FindingAssessment
from lungcad.errors import InputError
from LungCADCoreLib import widgets
from LungNoduleCADLib.panel.desk import Desk
from LungNoduleCADLib.panel.words import Options

Read = Callable[[], Any]
Write = Callable[[Any], Any]
ASKED_COLOUR = "#f6cf7a"
"""Behind whatever a rule waits for."""
SPACING_PX = 4
_LABEL_WIDTH_PX = 125
_ASKED_STYLE = f"QLabel, QCheckBox, QRadioButton {{ color: black; background: {ASKED_COLOUR}; }}"


def embolden(label: Any) -> Any:
    """A style sheet would also freeze the text's colour, which has to follow the theme."""
    font = label.font
    font.setBold(True)
    label.font = font
    return label


def asked_style(widget: Any, asked: bool) -> None:
    if widget.styleSheet != (style := _ASKED_STYLE if asked else ""):
        widget.styleSheet = style


@dataclass
class Row:
    """A field with its label. It is shown while `when` holds, and marked while a rule waits for the input `asks`."""

    holder: Any
    label: Any
    field: Any
    show: Callable[[], None] | None = None
    when: Read | None = None
    asks: str = ""


class Page:
    """Subclasses add rows. Only the page on show is refreshed, so that the others cost a click nothing.

    A text that changes with the reader's answers goes below the controls, or is a `steady_text`.
    """

    def __init__(self, desk: Desk, title: str = "", name: str = "") -> None:
        self.desk, self.logic, self.title = desk, desk.logic, title
        self.rows: list[Row] = []
        self._tools: dict[str, Any] = {}
        self.widget = qt.QWidget()
        self.widget.objectName = name
        # Qt 5 leaves a gap for a form's hidden row, but none for a column's.
        self.column = qt.QVBoxLayout(self.widget)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(SPACING_PX)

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
        return next(each for each in self.desk.assessment.findings if each.finding.id == self.finding.id)

    def has_finding(self) -> bool:
        """Whether a nodule is selected, rather than a proposal or nothing."""
        return self.logic.selected is not None and self.logic.selected.confirmed

    def change(self, **fields: Any) -> None:
        self.logic.change(self.finding.id, **fields)

    def of_finding(self, field: str) -> tuple[Read, Write]:
        """How to read and write a field of the selected finding."""
        return lambda: getattr(self.finding, field), lambda value: self.change(**{field: value})

    def of_case_calls(self, field: str) -> tuple[Read, Write]:
        def write(value: Any) -> None:
            self.logic.change_case(calls=replace(self.case.calls, **{field: value}))

        return lambda: getattr(self.case.calls, field), write

    def is_asking(self) -> bool:
        """Whether one of its rows would answer an open question."""
        asked = self.asked()
        return any(row.asks in asked and (row.when is None or row.when()) for row in self.rows)

    def asked(self) -> set[str]:
        """The inputs that a rule waits for, about the case or the selected nodule."""
        about = None, self.logic.selected and self.logic.selected.id
        return {question.key for question in self.desk.assessment.questions if question.finding_id in about}

    def refresh(self) -> None:
        asked = self.asked()
        for part, button in self._tools.items():
            button.checked = self.desk.display.is_placing(part)
        for row in self.rows:
            shown = row.when is None or bool(row.when())
            row.holder.visible = shown
            if shown and row.show:
                with widgets.silent(row.field):
                    row.show()
            if row.asks:
                asked_style(row.label, row.asks in asked)

    def on(self, widget: Any, signal: str, call: Callable[..., Any]) -> None:
        widget.connect(signal, self.desk.action(call))

    def button(self, text: str, name: str, tip: str, call: Callable[[], Any]) -> Any:
        button = widgets.named(qt.QPushButton(text), name, tip)
        self.on(button, "clicked()", call)
        return button

    def tool(self, text: str, name: str, tip: str, part: str) -> Any:
        """A button that is down while clicks in the slice views place the points of the drawing's `part`."""
        button = self._tools[part] = self.button(text, name, tip, lambda: self.desk.display.toggle_placing(part))
        button.checkable = True
        return button

    def mass_tools(self, line_name: str, box_name: str) -> tuple[Any, Any]:
        """The two tools that always give an outline."""
        line_tip = _("Drag from one edge of the lesion to the other, where it is widest.")
        box_tip = _("Drag from corner to corner on the lesion's widest slice. Then the box's handles set its depth.")
        tools = (
            self.tool(_("Draw a line"), line_name, line_tip, "line"),
            self.tool(_("Draw a box"), box_name, box_tip, "corners"),
        )
        for tool, tip in zip(tools, (line_tip, box_tip), strict=True):
            tool.connect("clicked()", self._explaining(tool, tip))
        return tools

    def _explaining(self, tool: Any, tip: str) -> Callable[[], None]:
        """A slot that says how to use a tool that has just been switched on."""
        return lambda: self.desk.messages.inform(tip) if tool.checked else None

    def add(
        self, label: str, widget: Any, show: Callable[[], None] | None = None, when: Read | None = None, asks: str = ""
    ) -> Any:
        """Add a row, and return its widget."""
        parts = (widgets.label(label), widget) if label else (widget,)
        if label:
            parts[0].setFixedWidth(_LABEL_WIDTH_PX)
            parts[0].toolTip = widget.toolTip
        holder = widgets.row(*parts)
        self.column.addWidget(holder)
        self.rows.append(Row(holder, parts[0], widget, show, when, asks))
        return widget

    def text(self, name: str, read: Read, when: Read | None = None, *, bold: bool = False) -> None:
        widget = widgets.label(name=name)
        self.add(
            "",
            embolden(widget) if bold else widget,
            lambda: widget.setText(read()),
            lambda: (when is None or when()) and read(),
        )

    def steady_text(self, name: str, read: Read, lines: int, when: Read | None = None) -> None:
        """A text above controls. It keeps room for so many lines, so that they stay put while it changes."""
        widget = widgets.label(name=name)
        widget.alignment = qt.Qt.AlignTop
        widget.minimumHeight = lines * qt.QFontMetrics(widget.font).lineSpacing()
        self.add("", widget, lambda: widget.setText(read()), when)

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

        self.on(box, "currentIndexChanged(int)", lambda index: write(list(current())[index]))
        self.add(label, box, show, **row)

    def either(self, label: str, name: str, tip: str, options: Options, read: Read, write: Write, **row: Any) -> None:
        """A few answers that each take one click. A second click takes the answer back."""

        def answer(value: Any) -> None:
            write(None if value == read() else value)

        buttons = {
            value: widgets.named(qt.QRadioButton(text), f"{name}_{value}", tip) for value, text in options.items()
        }
        for value, button in buttons.items():
            button.autoExclusive = False
            self.on(button, "clicked()", partial(answer, value))

        def show() -> None:
            for value, button in buttons.items():
                button.checked = value == read()

        self.add(label, widgets.named(widgets.row(*buttons.values()), name, tip), show, **row)

    def check(
        self, text: str, name: str, tip: str, read: Read, write: Write, when: Read | None = None, asks: str = ""
    ) -> None:
        box = widgets.named(qt.QCheckBox(text), name, tip)
        self.on(box, "toggled(bool)", write)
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
                self.desk.action(write)(edit.text.strip())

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
