"""Comparing with prior scans, or with a size from an old report."""

from dataclasses import replace
from datetime import date
from typing import Any

import qt
from PIL import Image
from slicer.i18n import tr as _

from lungcad.case import OtherPatientError, ScanFacts, Size, TypedPrior, categories
from lungcad.case.history import Visit, history
from lungcad.case.prior import pair_notes
from lungcad.case.proposals import ranked_proposals
from lungcad.export.wording import diameters_text, sentence
from lungcad.followup.result import Comparison
from lungcad.pictures import volume_plot
from LungCADCoreLib import application, widgets
from LungCADCoreLib.volumes import apply_lung_window
from LungNoduleCADLib.logic.places import on_prior
from LungNoduleCADLib.logic.prior import Searched
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.desk import Desk
from LungNoduleCADLib.panel.page import Page, Read, Write
from LungNoduleCADLib.panel.picture import Picture

_MATCH_LABEL_PX = 50
"""Narrow enough to leave room for three buttons."""


class ComparePage(Page):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, _("Compare"), "comparePage")
        self._prior, self._navigator = desk.prior, desk.display.navigator
        self._searched: Any = None
        self._add_match_rows()
        self._add_scan_rows()
        self._add_date_rows()
        self._add_typed_rows()
        self._plot = Picture("volumePlot", _("The selected nodule's volume on each scan."), widgets.PICTURE_WIDTH)
        self.add("", self._plot.widget, self._show_plot, lambda: self.has_finding() and self.case.priors)
        self.text("pairNotes", lambda: self._facts and " ".join(pair_notes(self.case.scan, self._facts)))

    def keep_up(self) -> None:
        """Search the priors for whatever waits, but only once for each state of the case, in case that fails."""
        waiting = self._waiting()
        if waiting and not self.desk.busy and self._searched != (attempt := (id(self.logic.reading), set(waiting))):
            self._searched, work = attempt, self._prior.search(waiting)
            self.desk.run(_("Comparing"), lambda job: work(job.progress), self._take)

    def _take(self, searched: Searched) -> None:
        """The comparison puts new and growing proposals first, so a reader who is at the top stays at the top."""
        at_the_top = self.logic.selected in ranked_proposals(self.case)[:1]
        self._prior.take(searched)
        if at_the_top:
            self.logic.select(ranked_proposals(self.case)[0].id)

    def _waiting(self) -> dict[str, Any]:
        return self._prior.waiting(linking=self._navigator.comparing)

    def _add_scan_rows(self) -> None:
        tip = _("An earlier CT of this patient. Add as many as you have: each nodule is searched for on all.")
        kind = "vtkMRMLScalarVolumeNode"
        self.add(
            _("Prior CT"),
            self.desk.selector(kind, "priorSelector", tip, _("Add an earlier CT"), lambda: None, self._add),
        )
        self.choice(
            _("Prior on view"),
            "shownPrior",
            _("The prior that is shown beside the CT, and that the rows below are about."),
            lambda: {prior.id: self._title(prior) for prior in self.case.priors},
            lambda: self._prior.shown_id,
            self._show,
            when=lambda: self.case.priors,
        )
        tip = _("Show both scans, the prior on the right. They scroll, pan and zoom together.")
        self._pair = widgets.named(qt.QCheckBox(_("Side by side")), "sideBySide", tip)
        self.on(self._pair, "clicked(bool)", self._navigator.arrange)
        remove = self.button(_("Remove this prior"), "removePriorButton", _("Drop it, with its matches."), self._remove)
        self.add("", widgets.row(self._pair, remove), self._show_pair, lambda: self.case.priors)
        again = self.button(_("Search the priors"), "searchButton", _("Start the search again."), self._search_again)
        self.buttons(again, when=lambda: self._waiting() and not self.desk.busy)

    def _add_match_rows(self) -> None:
        tip = _("The outline on the prior scan is this nodule.")
        accept = self.button(_("Accept it"), "acceptButton", tip, lambda: self._prior.accept(self.finding.id))
        tip = _("Click this nodule on the prior scan, if the match is wrong or missing.")
        click = self.tool(_("Click it there"), "matchButton", tip, "match")
        self.on(click, "clicked()", self._show_beside)
        edit = self.button(_("Edit it there"), "editPriorButton", _("Paint its outline on the prior."), self._edit)
        buttons = widgets.row(accept, click, edit)
        self.add(_("Match"), buttons, lambda: accept.setEnabled(self._has_candidate()), self._has_prior, asks="match")
        self.rows[-1].label.setFixedWidth(_MATCH_LABEL_PX)
        self.check(
            _("It is new: I have looked on the prior"),
            "confirmNew",
            _("Only you can call a nodule new."),
            *self.of_finding("confirmed_new"),
            lambda: self.has_finding() and self.finding.typed_prior is None,
            asks="confirmed_new",
        )
        self.steady_text("comparison", self._outcome, 6, lambda: self.logic.selected)

    def _add_date_rows(self) -> None:
        tip = _("From DICOM, where it says. Growth rates and most rules need both dates.")
        self.day(
            _("This scan's date"), "scanDate", tip, lambda: self.case.scan.study_date, self._set_date, asks="dates"
        )
        self.day(
            _("This prior's date"),
            "priorDate",
            tip,
            lambda: self._facts and self._facts.study_date,
            self._prior.set_date,
            when=lambda: self._facts,
            asks="dates",
        )

    def _add_typed_rows(self) -> None:
        def typed() -> bool:
            return self.has_finding() and self.finding.typed_prior is not None

        self.choice(
            _("Prior category"),
            "priorCategory",
            _("Lung-RADS steps a stable nodule down from the category that it had."),
            words.not_given({name: name for name in categories("screening")}),
            *self.of_finding("prior_category"),
            when=lambda: self.has_finding() and self.case.context == "screening",
            asks="prior_category",
        )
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

    @property
    def _facts(self) -> ScanFacts | None:
        """Of the prior on view."""
        return next((prior for prior in self.case.priors if prior.id == self._prior.shown_id), None)

    @property
    def _comparison(self) -> Comparison | None:
        return self._prior.comparison(self.finding) if self.logic.selected else None

    def _title(self, prior: ScanFacts) -> str:
        volume = self.logic.opened().priors.get(prior.id)
        return f"{prior.study_date or _('No date')}, {volume.GetName() if volume else _('no longer in the scene')}"

    def _outcome(self) -> str:
        visits = history(self.case, self.finding).visits
        visit: Visit | None = next((each for each in visits if each.prior_id in (self._prior.shown_id, None)), None)
        if visit is None:
            return _("Add an earlier CT, or type this nodule's size from an earlier report.")
        parts = [sentence(f"{self.finding.name}: {visit.text}")]
        if (comparison := visit.comparison) and visit.outcome != "new":
            parts += [comparison.reason, comparison.pair.note if comparison.pair else ""]
            if (earlier := on_prior(self.finding, comparison)) and earlier.diameters:
                parts.append(_("On the prior: {size}.").format(size=diameters_text(earlier.diameters)))
        return " ".join(filter(None, parts))

    def _has_prior(self) -> bool:
        return self.has_finding() and self._prior.volume is not None

    def _has_candidate(self) -> bool:
        comparison = self._comparison
        return self.has_finding() and bool(comparison and comparison.outcome == "uncertain" and comparison.nodule)

    def _show_pair(self) -> None:
        self._pair.checked, self._pair.enabled = self._navigator.comparing, self._prior.volume is not None

    def _show_plot(self) -> None:
        def draw(width: int, dark: bool, scale: float) -> Image.Image | None:
            return volume_plot(self.case, self.finding, width, dark=dark, scale=scale)

        self._plot.show((self.finding, self.case.scan, self.case.priors), draw)

    def _add(self, volume: Any) -> None:
        try:
            self._prior.add(volume)
        except OtherPatientError as error:
            if not application.confirm(_("{problem} Is it the same patient even so?").format(problem=error)):
                raise
            self._prior.add(volume, same_patient=True)
        apply_lung_window(volume)
        self._navigator.arrange(True)

    def _show(self, prior_id: str) -> None:
        self.logic.opened().shown_prior_id = prior_id
        self._navigator.arrange(True)

    def _show_beside(self) -> None:
        if not self._navigator.comparing:
            self._navigator.arrange(True)

    def _remove(self) -> None:
        self._prior.remove()
        self._navigator.arrange(self._pair.checked)

    def _edit(self) -> None:
        self._navigator.arrange(True)
        self.desk.display.start_edit(self.finding.id, on_prior=True)

    def _search_again(self) -> None:
        self._searched = None

    def _set_date(self, day: date | None) -> None:
        self.logic.change_case(scan=replace(self.case.scan, study_date=day))
