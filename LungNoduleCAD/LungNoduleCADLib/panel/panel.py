"""What ties the table, the pages, the logic and the views together."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from lungcad.case import assess
from lungcad.export.wording import verdict_text
from LungCADCoreLib import anatomy, application, widgets
from LungCADCoreLib.anatomy_section import AnatomySection
from LungCADCoreLib.panel import Panel
from LungNoduleCADLib.display import Display, slab
from LungNoduleCADLib.logic import NoduleLogic, PriorLogic
from LungNoduleCADLib.logic.search import judge
from LungNoduleCADLib.logic.store import MODULE
from LungNoduleCADLib.panel import rows
from LungNoduleCADLib.panel.banner import Banner
from LungNoduleCADLib.panel.board import Board
from LungNoduleCADLib.panel.categorise import CategorisePage
from LungNoduleCADLib.panel.compare import ComparePage
from LungNoduleCADLib.panel.correct import CorrectPage
from LungNoduleCADLib.panel.header import Header, usual_context
from LungNoduleCADLib.panel.more import MorePage
from LungNoduleCADLib.panel.page import SPACING_PX, embolden
from LungNoduleCADLib.panel.report import ReportPage
from LungNoduleCADLib.panel.summary import SummaryPage
from LungNoduleCADLib.panel.table import Table
from LungNoduleCADLib.panel.tabs import Tabs


class NodulePanel(Panel):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__(logic.state)
        self.logic, self.prior = logic, PriorLogic(logic)
        self.display = Display(logic, self.prior, self.update_soon)
        self.assessment = assess(logic.case)
        self._navigator = self.display.navigator

        self.header = Header(self)
        self.table = Table(
            self.action(self._on_cell),
            self.action(self._on_choice),
            self.action(self._navigator.toggle_zoom),
            self.action(logic.remove_selected),
        )
        self._overall = embolden(widgets.label(name="caseRule"))
        self._compare, self._categorise = ComparePage(self), CategorisePage(self)
        more = MorePage(self, AnatomySection(self).widget)
        pages = SummaryPage(self), CorrectPage(self), self._categorise, self._compare, ReportPage(self), more
        self.tabs = Tabs(pages, self.update)
        self._banner = Banner(lambda: slicer.util.selectModule(MODULE))
        self.layout.setSpacing(SPACING_PX)
        self._board = Board(self.table.widget, self.progress_row, self.messages.widget, self._overall)
        for widget in (self.header.widget, self._board.widget, self.tabs.bar, *(page.widget for page in pages)):
            self.layout.addWidget(widget)

        self.add_shortcut("O", self.header.toggle_overlay)
        self.add_shortcut("N", lambda: self._step(1))
        self.add_shortcut("Shift+N", lambda: self._step(-1))
        self.add_shortcut("Z", self._navigator.toggle_zoom)
        self.add_shortcut("M", self.header.toggle_slab)
        self.add_shortcut("A", lambda: judge(logic, accept=True))
        self.add_shortcut("X", lambda: judge(logic, accept=False))
        self.add_shortcut("Ctrl+Z", self.display.undo)
        self.add_shortcut("Ctrl+Y", self.display.redo)
        self.finish()

    def set_ct(self, volume: Any) -> None:
        if self.logic.case.priors:
            application.leave_side_by_side(volume)
        self.logic.usual_context = usual_context()
        self.logic.choose_ct(volume)

    def refresh(self) -> None:
        try:
            self._say(self.display.sync())
        except Exception as error:
            self._banner.show(str(error) if self.display.edit else "", warning=True)
            self.messages.show_error(error)
        logic = self.logic
        self.assessment = assess(logic.case)
        self._compare.keep_up()
        self.header.refresh()
        self._board.fit()
        selected_id = logic.selected.id if logic.selected else None
        shown = rows.rows(logic.case, self.assessment, lobes_pending=anatomy.is_working(logic.ct))
        self.table.show(rows.columns(logic.case), shown, selected_id)
        verdict = self.assessment.verdict
        overall = _("Overall: {guideline} {category}").format(guideline=verdict.guideline, category=verdict.label)
        widgets.show_text(self._overall, overall if verdict.category else "")
        self._overall.toolTip = verdict_text(verdict)
        self.tabs.refresh(enabled=logic.store is not None)

    def enter(self) -> None:
        self.update()  # takes the last stroke
        if self.display.edit:
            self.messages.clear()  # the banner has said it
        self.display.end_edit()
        self._banner.show("")
        super().enter()
        # Segment Editor puts one scan in every view, where it would pass for the other.
        if self.prior.volume and application.is_side_by_side() and not self._navigator.comparing:
            self._navigator.arrange(True)

    def exit(self) -> None:
        super().exit()
        self.display.stop_placing()
        slab.switch((self.logic.ct, self.prior.volume), on=False)  # no other module expects it

    def cleanup(self) -> None:
        super().cleanup()
        self.display.close()
        self._banner.close()
        self._board.close()

    def _say(self, notes: list[str] | None) -> None:
        """Answer an edit in the views, where the reader is looking."""
        edit, selected = self.display.edit, self.logic.selected
        if edit is None:
            self._banner.show("")
        elif notes is not None or not self._banner.widget.visible:
            self._banner.show_edit(edit.target, " ".join(notes or ()))
        if notes is None:
            return
        if selected and selected.diameters is None and edit is None:
            self.messages.warn(_("Nothing was outlined. Draw a line or a box, or take the click back with Ctrl+Z."))
            self.tabs.open(self.tabs.pages[0])
        elif selected and selected.warnings and not (notes or edit):
            self.messages.warn(" ".join(selected.warnings))
        else:
            self.messages.inform("" if edit else " ".join(notes))

    def _on_cell(self, finding_id: str, column: str) -> None:
        self._select(finding_id)
        if page := {"category": self._categorise, "change": self._compare}.get(column):
            self.tabs.open(page)

    def _on_choice(self, finding_id: str, column: str, choice: Any) -> None:
        self.logic.change(finding_id, **{rows.FIELDS[column]: choice})

    def _step(self, by: int) -> None:
        if selected := self.logic.selected:
            ids = [finding.id for finding in self.logic.findings]
            self._select(ids[(ids.index(selected.id) + by) % len(ids)])

    def _select(self, finding_id: str) -> None:
        if not self.display.is_placing("seeds"):
            self.display.stop_placing()  # a half-made correction must not land on another nodule
        self.logic.select(finding_id)
        self._navigator.go_to_selected()
