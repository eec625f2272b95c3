"""A table whose cells are never cut off, and some of which open a menu. `rows` says what goes into it."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import qt
from slicer.i18n import tr as _

from LungCADCoreLib import widgets
from LungNoduleCADLib.panel.page import ASKED_COLOUR
from LungNoduleCADLib.panel.words import Options

_MENU_MARK = "\N{NO-BREAK SPACE}\N{BLACK DOWN-POINTING SMALL TRIANGLE}"
_PADDING_PX = 9
"""Qt's margins either side of a cell's text, and the grid line."""
_ROW_PADDING_PX = 6
_LEAST_PX = 50
"""The headings and one row."""


@dataclass(frozen=True)
class Cell:
    text: str = ""
    tip: str = ""
    asked: bool = False
    """A rule waits for it."""
    menu: Options = field(default_factory=dict)
    """The choices that a click on it offers."""

    @property
    def shown(self) -> str:
        return self.text + _MENU_MARK if self.menu else self.text


@dataclass(frozen=True)
class Row:
    key: str
    cells: dict[str, Cell]
    """By column."""
    tint: tuple[float, ...] | None = None


def share_width(least: Sequence[int], wanted: Sequence[int], total: int) -> list[int]:
    """Column widths that add up to `total`, if `least` allows. The columns that lack least get their wish first."""
    widths = list(least)
    for column in sorted(range(len(widths)), key=lambda n: wanted[n] - least[n]):
        widths[column] += max(0, min(wanted[column] - least[column], total - sum(widths)))
    each, rest = divmod(max(0, total - sum(widths)), len(widths))
    return [width + each + (column < rest) for column, width in enumerate(widths)]


class Table:
    """`on_click` gets a row's key and a column, `on_choice` also the choice, and `on_zoom` and `on_delete` nothing."""

    def __init__(
        self,
        on_click: Callable[[str, str], None],
        on_choice: Callable[[str, str, Any], None],
        on_zoom: Callable[[], None],
        on_delete: Callable[[], None],
    ) -> None:
        self._on_click, self._on_choice = on_click, on_choice
        self._columns: dict[str, tuple[str, str]] = {}
        self._rows: Sequence[Row] = ()
        self._fitted: tuple[Any, ...] = ()
        self._chosen_in: tuple[str, str, list[Any]] = "", "", []

        tip = _("Click a row to go to its nodule. N and Shift+N step through them, and Z zooms out and in.")
        self.widget = table = widgets.table([""], "noduleTable", tip)
        table.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        table.minimumHeight = _LEAST_PX
        table.verticalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOn  # or the columns would move when it comes
        table.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
        table.textElideMode = qt.Qt.ElideNone
        for header in (table.horizontalHeader(), table.verticalHeader()):
            header.minimumSectionSize = 1
            header.highlightSections = False
            header.setSectionResizeMode(qt.QHeaderView.Fixed)
        table.horizontalHeader().connect("geometriesChanged()", self._fit)
        table.verticalScrollBar().connect("rangeChanged(int,int)", lambda: self._reveal())
        table.connect("cellClicked(int,int)", self._clicked)
        table.connect("cellDoubleClicked(int,int)", lambda: on_zoom())
        table.connect("itemSelectionChanged()", self._selected)  # the arrow keys move without a click
        delete = qt.QShortcut(table)
        delete.setKey(qt.QKeySequence("Delete"))
        delete.setContext(qt.Qt.WidgetShortcut)  # in the views, Slicer's own Delete removes the point under the mouse
        delete.connect("activated()", on_delete)
        self._menu = qt.QMenu(table)
        self._menu.objectName = "cellMenu"
        self._menu.connect("triggered(QAction*)", self._chosen)

    def show(self, columns: dict[str, tuple[str, str]], rows: Sequence[Row], selected: str | None) -> None:
        """`columns` have a heading and its meaning."""
        table, keys = self.widget, [row.key for row in rows]
        with widgets.silent(table):
            if changed := (columns, rows) != (self._columns, self._rows):
                self._columns, self._rows = columns, rows
                self._fill()
            self._fit()
            if selected in keys and (
                changed or table.currentRow() != keys.index(selected) or not table.selectedItems()
            ):
                table.selectRow(keys.index(selected))
                table.doItemsLayout()  # or the scroll bar would still have the range of the rows before
                self._reveal()

    def _reveal(self) -> None:
        """Keep the selected row in sight, also when a message takes some of the table's room."""
        if item := self.widget.item(self.widget.currentRow(), 0):
            self.widget.scrollToItem(item)

    def _fill(self) -> None:
        table = self.widget
        table.columnCount, table.rowCount = len(self._columns), len(self._rows)
        table.setHorizontalHeaderLabels([heading for heading, _meaning in self._columns.values()])
        for column, (name, (_heading, meaning)) in enumerate(self._columns.items()):
            table.horizontalHeaderItem(column).setToolTip(meaning)
            for index, row in enumerate(self._rows):
                table.setItem(index, column, _item(row.cells.get(name, Cell()), row.tint))

    def _fit(self) -> None:
        """Give each column room for its longest word at least, and each row the height of its wrapped text."""
        table, width_px = self.widget, self.widget.viewport().width
        if not self._columns or self._fitted == (state := (width_px, self._columns, self._rows)):
            return
        self._fitted, metrics = state, qt.QFontMetrics(table.font)
        texts = [[row.cells.get(name, Cell()).shown for row in self._rows] for name in self._columns]

        def widest(separator: str) -> list[int]:
            parts = (
                [heading, *(part for text in column for line in text.split("\n") for part in line.split(separator))]
                for column, (heading, _meaning) in zip(texts, self._columns.values(), strict=True)
            )
            return [max(map(metrics.horizontalAdvance, set(column))) + _PADDING_PX for column in parts]

        widths = share_width(widest(" "), widest("\n"), width_px)
        for column, width in enumerate(widths):
            table.setColumnWidth(column, width)
        for number, row in enumerate(zip(*texts, strict=True)):
            tallest_px = max(_height(metrics, *cell) for cell in zip(row, widths, strict=True))
            table.setRowHeight(number, tallest_px + _ROW_PADDING_PX)

    def _selected(self) -> None:
        if 0 <= (row := self.widget.currentRow()) < len(self._rows):
            self._on_click(self._rows[row].key, "")

    def _clicked(self, index: int, column: int) -> None:
        table, row, name = self.widget, self._rows[index], list(self._columns)[column]
        choices = row.cells.get(name, Cell()).menu
        if not choices:
            self._on_click(row.key, name)
            return
        self._chosen_in = row.key, name, list(choices)
        self._menu.clear()
        for number, text in enumerate(choices.values()):
            self._menu.addAction(text).setData(number)
        self._menu.popup(table.viewport().mapToGlobal(table.visualItemRect(table.item(index, column)).bottomLeft()))

    def _chosen(self, action: Any) -> None:
        key, column, choices = self._chosen_in
        self._on_choice(key, column, choices[action.data()])


def _item(cell: Cell, tint: tuple[float, ...] | None) -> Any:
    item = qt.QTableWidgetItem(cell.shown)
    item.setTextAlignment(qt.Qt.AlignCenter)
    item.setToolTip(f"<p>{html.escape(cell.tip)}</p>" if cell.tip else "")
    if cell.asked:
        item.setBackground(qt.QBrush(qt.QColor(ASKED_COLOUR)))
        item.setForeground(qt.QBrush(qt.QColor("black")))
    elif tint:
        item.setBackground(qt.QBrush(qt.QColor.fromRgbF(*tint, 0.25)))
    return item


def _height(metrics: Any, text: str, column_px: int) -> int:
    room = qt.QRect(0, 0, column_px - _PADDING_PX + 1, 0)
    return max(metrics.height(), metrics.boundingRect(room, int(qt.Qt.TextWordWrap), text).height())
