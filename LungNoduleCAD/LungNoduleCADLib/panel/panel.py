"""The first screen, and what ties the sections, the logic and the views together."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from lungcad.case import assess
from lungcad.errors import InputError
from LungCADCoreLib import application, widgets
from LungCADCoreLib.panel import Panel
from LungNoduleCADLib.display import Display, views
from LungNoduleCADLib.display.drawing import Drawing
from LungNoduleCADLib.logic import NoduleLogic, PriorLogic
from LungNoduleCADLib.panel.categorise import CategoriseSection
from LungNoduleCADLib.panel.compare import CompareSection
from LungNoduleCADLib.panel.correct import CorrectSection
from LungNoduleCADLib.panel.methods import MethodsSection
from LungNoduleCADLib.panel.report import ReportSection
from LungNoduleCADLib.panel.section import Section
from LungNoduleCADLib.panel.summary import Summary
from LungNoduleCADLib.panel.table import CATEGORY, CHANGE, NoduleTable
from LungNoduleCADLib.panel.tools import Tools
from LungNoduleCADLib.panel.why import WhySection


class NodulePanel(Panel):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__(logic.state)
        self.logic, self.prior = logic, PriorLogic(logic)
        self.display = Display(logic, self.prior, self.update_soon)
        self.assessment = assess(logic.case)
        self.tools = Tools(self)
        self._in_view: tuple[Any, Any] = (None, None)

        tip = _("Then click each nodule in a slice view. Switch it off, or right-click, to drag seeds and rulers.")
        self.click_button = self.tools.points(_("Click nodules"), "clickButton", tip, "seeds")
        self.click_button.minimumHeight = 32
        self.click_button.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        tip = _("Show the outlines, seeds and rulers on the slices (O).")
        self._overlay = widgets.named(qt.QCheckBox(_("Overlay")), "overlayCheck", tip)
        self.on(self._overlay, "clicked()", self._toggle_overlay)
        self.layout.addWidget(widgets.row(self.click_button, self._overlay))
        self.layout.addWidget(self.messages.widget)
        self.layout.addWidget(self.progress_row)
        self.table = NoduleTable(
            self.action(self._on_row), self.action(lambda *_cell: self._zoom()), self.action(self.remove_selected)
        )
        self.layout.addWidget(self.table.widget)
        self._summary = Summary(self.layout)
        kinds = WhySection, CorrectSection, CategoriseSection, CompareSection, ReportSection, MethodsSection
        self._sections: dict[type, Section] = {kind: kind(self) for kind in kinds}

        self.add_shortcut("O", self._toggle_overlay)
        self.add_shortcut("N", lambda: self._step(1))
        self.add_shortcut("Shift+N", lambda: self._step(-1))
        self.add_shortcut("Z", self._zoom)
        self.add_shortcut("Ctrl+Z", self.undo)
        self.add_shortcut("Ctrl+Y", self.redo)
        self.finish()

    @property
    def drawing(self) -> Drawing:
        if self.display.drawing is None:
            raise InputError(_("Choose a CT first."))
        return self.display.drawing

    def set_ct(self, volume: Any) -> None:
        if self.logic.case.prior_scan:
            application.leave_side_by_side(volume)
        self.logic.choose_ct(volume)

    def refresh(self) -> None:
        with self.messages.errors():
            self._say(self.display.sync())
        logic = self.logic
        self.assessment = assess(logic.case)
        self.tools.refresh()
        self.click_button.enabled = self._overlay.enabled = logic.store is not None
        self.click_button.text = (
            _("Click a nodule in a slice view") if self.click_button.checked else _("Click nodules")
        )
        self._overlay.checked = not (logic.store and logic.store.overlay_hidden)
        self.table.show(self.assessment, logic.selected)
        self._summary.show(logic.selected)
        for section in self._sections.values():
            section.refresh(self.assessment)
        self._follow_selection()

    def go_to_selected(self) -> None:
        if selected := self.logic.selected:
            with application.rendering_paused():
                views.go_to(selected, self.logic.ct, self.prior.volume)

    def arrange(self, side_by_side: bool) -> None:
        """Show the prior beside the CT, or the CT alone, at the selected nodule."""
        if side_by_side and self.prior.volume:
            application.show_side_by_side(self.logic.ct, self.prior.volume)
        else:
            application.leave_side_by_side(self.logic.ct)
        self.go_to_selected()

    def undo(self) -> None:
        self._travel(self.logic.opened().undo)

    def redo(self) -> None:
        self._travel(self.logic.opened().redo)

    def remove_selected(self) -> None:
        if selected := self.logic.selected:
            self.logic.remove_nodule(selected.id)

    def enter(self) -> None:
        super().enter()
        # Segment Editor puts the CT in every view, where it would pass for the prior.
        if self.prior.volume and application.is_side_by_side() and not views.is_comparing(self.prior.volume):
            self.arrange(True)

    def exit(self) -> None:
        super().exit()
        self.display.stop_placing()

    def cleanup(self) -> None:
        super().cleanup()
        self.display.close()

    def _travel(self, step: Callable[[], None]) -> None:
        prior = self.prior.volume
        step()
        if self.prior.volume is not prior:
            self.arrange(True)

    def _say(self, notes: list[str] | None) -> None:
        """Answer an edit in the views."""
        if notes is None:
            return
        selected = self.logic.selected
        if selected and selected.diameters is None:
            advice = _("Ctrl+Z takes the click back, or you can draw rulers under Correct.")
            self.messages.warn(f"{selected.failure} {advice}")
        else:
            self.messages.inform(" ".join(notes))

    def _follow_selection(self) -> None:
        """Bring the selected nodule into view when it is another or lies elsewhere. A loaded scene keeps its views."""
        selected, (store, place) = self.logic.selected, self._in_view
        match = selected.comparison if selected and views.is_comparing(self.prior.volume) else None
        self._in_view = self.logic.store, selected and (selected.id, selected.seed, match and match.point)
        if store is self.logic.store and place != self._in_view[1]:
            self.go_to_selected()

    def _on_row(self, row: int, column: int) -> None:
        self._select(self.logic.case.findings[row].id)
        if section := {CATEGORY: CategoriseSection, CHANGE: CompareSection}.get(column):
            self._sections[section].fold.collapsed = False

    def _step(self, by: int) -> None:
        if selected := self.logic.selected:
            ids = [finding.id for finding in self.logic.case.findings]
            self._select(ids[(ids.index(selected.id) + by) % len(ids)])

    def _select(self, finding_id: str) -> None:
        if not self.click_button.checked:
            self.display.stop_placing()  # a half-made correction must not land on another nodule
        self.logic.select(finding_id)
        self.go_to_selected()

    def _zoom(self) -> None:
        if selected := self.logic.selected:
            views.toggle_zoom(selected, self.logic.ct, self.prior.volume)

    def _toggle_overlay(self) -> None:
        store = self.logic.opened()
        store.overlay_hidden = not store.overlay_hidden
