"""The table of nodules."""

import html
from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from lungcad.case import Assessment, Finding, FindingAssessment
from lungcad.export.wording import diameters_text, millimetres, verdict_text
from LungCADCoreLib import widgets
from LungNoduleCADLib.panel import words

CHANGE, CATEGORY = 4, 5
_SCORE = 6
_MOST_ROWS_PX = 230


class NoduleTable:
    def __init__(
        self, on_row: Callable[[int, int], None], on_zoom: Callable[[], None], on_delete: Callable[[], None]
    ) -> None:
        headers = {
            _("Site"): _("The lobe that you choose under Categorise, or else the side."),
            _("Type"): _("Solid, part-solid or ground glass."),
            _("mm"): _("Diameter: the mean of the long and the short axis."),
            _("mm³"): _("The volume of the outline."),
            _("Change"): _("Since the prior scan."),
            _("Category"): _("By Lung-RADS v2022 or Fleischner 2017."),
            _("Score"): _("From 0 to 1. It is not a probability of cancer."),
        }
        tip = _("Click a row to go to its nodule, or double-click to zoom. N and Shift+N step through them.")
        self.widget = table = widgets.table(list(headers), "noduleTable", tip)
        for column, meaning in enumerate(headers.values()):
            table.horizontalHeaderItem(column).setToolTip(meaning)
        header = table.horizontalHeader()
        header.minimumSectionSize = 30
        header.highlightSections = False
        header.setSectionResizeMode(qt.QHeaderView.Fixed)
        header.setSectionResizeMode(CATEGORY, qt.QHeaderView.Stretch)
        for column, sample in enumerate(("Right", "Ground", "88.8", "88888", "+88.8 mm,", "", ">0.99")):
            fits = max(qt.QFontMetrics(table.font).horizontalAdvance(text) for text in (sample, list(headers)[column]))
            table.setColumnWidth(column, fits + 9)
        table.verticalHeader().visible = True
        table.verticalHeader().highlightSections = False
        table.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
        table.connect("cellClicked(int,int)", on_row)
        table.connect("cellDoubleClicked(int,int)", on_zoom)
        # The arrow keys move the current cell without a click.
        table.connect(
            "itemSelectionChanged()", lambda: on_row(table.currentRow(), 0) if table.currentRow() >= 0 else None
        )
        delete = qt.QShortcut(table)
        delete.setKey(qt.QKeySequence("Delete"))
        delete.setContext(qt.Qt.WidgetShortcut)  # in the views, Slicer's own Delete removes the point under the mouse
        delete.connect("activated()", on_delete)
        self._rows: list[tuple[str, list[tuple[str, str]]]] | None = None

    def show(self, assessment: Assessment, selected: Finding | None) -> None:
        table, rows = self.widget, [(each.finding.id, _cells(each)) for each in assessment.findings]
        with widgets.silent(table):
            if rows != self._rows:
                self._rows = rows
                self._fill(rows)
            if selected:
                table.selectRow([key for key, _texts in rows].index(selected.id))

    def _fill(self, rows: list[tuple[str, list[tuple[str, str]]]]) -> None:
        table = self.widget
        table.clearSpans()
        table.rowCount = len(rows)
        table.setVerticalHeaderLabels([key for key, _texts in rows])
        for row, (_key, cells) in enumerate(rows):
            for column, (text, tip) in enumerate(cells):
                item = qt.QTableWidgetItem(text)
                item.setTextAlignment(qt.Qt.AlignCenter)
                item.setToolTip(f"<p>{html.escape(tip)}</p>" if tip else "")
                table.setItem(row, column, item)
            for column in range(len(cells), table.columnCount):
                table.setItem(row, column, qt.QTableWidgetItem(""))
            if len(cells) < table.columnCount:
                table.setSpan(row, 1, 1, _SCORE)
        widgets.fit_rows(table)
        table.setFixedHeight(min(table.maximumHeight, _MOST_ROWS_PX))


def _cells(assessed: FindingAssessment) -> list[tuple[str, str]]:
    """Each cell's text and tooltip."""
    finding, nodule = assessed.finding, assessed.finding.nodule
    site = words.short_locations()[finding.lobe or finding.side], f"{finding.name} {finding.location}"
    if finding.diameters is None:
        return [site, (_("Could not outline a nodule here"), finding.failure or "")]
    return [
        site,
        (words.types().get(finding.nodule_type, "?"), ""),
        (millimetres(finding.diameters.mean_mm), diameters_text(finding.diameters)),
        (f"{nodule.volume_mm3:.0f}" if nodule else "", ""),
        (assessed.change, assessed.growth.text if assessed.growth else assessed.change),
        (assessed.verdict.label, verdict_text(assessed.verdict)),
        (nodule.score.text, nodule.score.meaning) if nodule else ("", ""),
    ]
