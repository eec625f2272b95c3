"""Comparing with a prior scan, or with a size from an old report."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from lungcad.case import Assessment, OtherPatientError, Size, TypedPrior, accept_match, categories
from lungcad.case.prior import pair_notes
from lungcad.export.wording import diameters_text, sentence
from LungCADCoreLib import application, widgets
from LungCADCoreLib.volumes import apply_lung_window
from LungNoduleCADLib.display.views import is_comparing
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.section import Read, Section, Write

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel


class CompareSection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Compare"), "compareSection")
        self._prior = panel.prior
        self._searched: Any = None
        tip = _("An earlier CT of this patient. Each nodule is searched for there.")
        selector = panel.selector(
            "vtkMRMLScalarVolumeNode", "priorSelector", tip, _("None"), lambda: self._prior.volume, self._choose
        )
        self.add(_("Prior CT"), selector)
        self._add_scan_rows()
        self._add_match_rows()
        self._add_typed_rows()
        self._add_date_rows()

    def refresh(self, assessment: Assessment) -> None:
        super().refresh(assessment)
        # Once for each state of the case, so that a search that failed or was cancelled does not start itself again.
        if self._prior.waiting and not self.panel.busy and self._searched is not self.logic.reading:
            self._searched, work = self.logic.reading, self._prior.search()
            self.panel.run(_("Comparing"), lambda job: work(job.progress), self._prior.take)

    def _add_scan_rows(self) -> None:
        panel = self.panel
        pair = widgets.named(
            qt.QCheckBox(_("Side by side, the prior on the right")),
            "sideBySide",
            _("Show both scans at the selected nodule."),
        )
        panel.on(pair, "toggled(bool)", panel.arrange)
        self.add("", pair, lambda: pair.setChecked(is_comparing(self._prior.volume)), lambda: self._prior.volume)
        tip = _("The prior CT has left the scene, and its comparisons have been kept. This drops them.")
        forget = panel.button(_("Forget the prior CT"), "forgetPriorButton", tip, lambda: self._choose(None))
        self.buttons(forget, when=lambda: self.case.prior_scan and not self._prior.volume)
        again = panel.button(_("Search the prior CT"), "searchButton", _("Start the search again."), self._search_again)
        self.buttons(
            again, when=lambda: self._prior.waiting and not panel.busy and self._searched is self.logic.reading
        )

    def _add_date_rows(self) -> None:
        self.text("datesHeading", lambda: _("Scans"), bold=True)
        tip = _("From DICOM, where it says. Growth rates and most rules need both dates.")
        self.day(
            _("This scan's date"), "scanDate", tip, lambda: self.case.scan.study_date, self._set_date, asks="dates"
        )
        self.day(
            _("Prior CT's date"),
            "priorDate",
            tip,
            lambda: self.case.prior_scan and self.case.prior_scan.study_date,
            self._prior.set_date,
            when=lambda: self.case.prior_scan,
            asks="dates",
        )
        self.text(
            "pairNotes",
            lambda: " ".join(pair_notes(self.case.scan, self.case.prior_scan)) if self.case.prior_scan else "",
        )

    def _add_match_rows(self) -> None:
        panel = self.panel
        self.text("comparedHeading", lambda: self.finding.name, self.has_finding, bold=True)
        self.text("comparison", self._outcome, self.has_finding)
        tip = _("Click this nodule on the prior scan, if the match is wrong or missing.")
        click = panel.tools.points(_("Click it there"), "matchButton", tip, "match", repeat=False)
        panel.on(click, "clicked()", lambda: panel.arrange(True))
        self.buttons(
            click, label=_("On the prior CT"), when=lambda: self.has_finding() and self._prior.volume, asks="match"
        )
        tip = _("The outline on the prior scan is this nodule.")
        accept = panel.button(
            _("Accept this match"), "acceptButton", tip, lambda: self.logic.put(accept_match(self.finding))
        )
        self.buttons(accept, when=self._has_candidate)
        self.check(
            _("It is new: I have seen that it was absent"),
            "confirmNew",
            _("Only you can call a nodule new."),
            *self.of_finding("confirmed_new"),
            lambda: self.has_finding() and self.finding.typed_prior is None,
            asks="confirmed_new",
        )
        self.choice(
            _("Prior category"),
            "priorCategory",
            _("Lung-RADS steps a stable nodule down from the category that it had."),
            words.not_given({name: name for name in categories("screening")}),
            *self.of_finding("prior_category"),
            when=lambda: self.has_finding() and self.case.context == "screening",
            asks="prior_category",
        )

    def _add_typed_rows(self) -> None:
        def typed() -> bool:
            return self.has_finding() and self.finding.typed_prior is not None

        tip = _("The mean diameter in an earlier report. It is used in place of any match.")
        self.number(
            _("Or prior size, mm"),
            "typedSize",
            tip,
            *self._of_typed("mean_mm"),
            float,
            when=self.has_finding,
            asks="prior_size",
        )
        self.day(
            _("Measured on"),
            "typedDate",
            _("The date of the scan that this size is from."),
            lambda: self._typed.study_date,
            lambda day: self.change(typed_prior=replace(self._typed, study_date=day)),
            when=typed,
            asks="dates",
        )
        tip, types = _("Its type in the earlier report."), words.not_given(words.types())
        self.choice(_("Type then"), "typedType", tip, types, *self._of_typed("nodule_type"), when=typed)
        self.number(
            _("Solid part then, mm"),
            "typedSolidPart",
            _("The diameter of its solid part in the earlier report."),
            *self._of_typed("solid_mean_mm", "solid_long_mm"),
            float,
            when=lambda: typed() and "part-solid" in (self._typed.size.nodule_type, self.finding.nodule_type),
            asks="prior_solid_part",
        )

    @property
    def _typed(self) -> TypedPrior:
        return self.finding.typed_prior or TypedPrior(Size(0.0))

    def _of_typed(self, *fields: str) -> tuple[Read, Write]:
        def write(value: Any) -> None:
            if fields == ("mean_mm",) and not value:
                self.change(typed_prior=None)
            else:
                size = replace(self._typed.size, **dict.fromkeys(fields, value))
                self.change(typed_prior=replace(self._typed, size=size))

        return lambda: self.finding.typed_prior and getattr(self._typed.size, fields[0]), write

    def _outcome(self) -> str:
        finding, growth = self.finding, self.assessed.growth
        parts = [sentence(growth.text)] if growth else []
        if (comparison := finding.comparison) and finding.typed_prior is None and not finding.is_new:
            outcomes = {
                "matched": _("Matched."),
                "uncertain": _("Uncertain."),
                "outside coverage": _("Outside the prior's coverage."),
                "absent": _("Absent."),
            }
            parts = [outcomes[comparison.outcome], *parts, comparison.reason]
            if comparison.nodule:
                parts.append(
                    _("Prior outline: {size}.").format(size=diameters_text(comparison.nodule.measurements.diameters))
                )
        return " ".join(parts)

    def _has_candidate(self) -> bool:
        comparison = self.finding.comparison if self.has_finding() else None
        return comparison is not None and comparison.outcome == "uncertain" and comparison.nodule is not None

    def _choose(self, volume: Any) -> None:
        try:
            self._prior.choose(volume)
        except OtherPatientError as error:
            if not application.confirm(_("{problem} Is it the same patient even so?").format(problem=error)):
                raise
            self._prior.choose(volume, same_patient=True)
        self.panel.cancel()
        if volume:
            apply_lung_window(volume)
        self.panel.arrange(volume is not None)

    def _search_again(self) -> None:
        self._searched = None

    def _set_date(self, day: date | None) -> None:
        self.logic.change_case(scan=replace(self.case.scan, study_date=day))
