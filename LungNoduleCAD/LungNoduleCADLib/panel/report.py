"""The report's text and files."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from lungcad.case import Assessment, Case
from lungcad.export import Exported, export_nodules, report_text
from lungcad.files import unused_name
from lungcad.notices import MARKED_ONLY
from LungCADCoreLib import application, widgets
from LungCADCoreLib.volumes import scan_of
from LungNoduleCADLib.panel.section import Section

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel

_FOLDER = "lungcad-nodules"


class ReportSection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Report"), "reportSection")
        self.text("reportScope", lambda: MARKED_ONLY)
        tip = _("One line for each nodule, with lobe, series and image number, to paste into your report.")
        copy = panel.button(_("Copy report text"), "copyButton", tip, self._copy)
        tip = _(
            "Write the report page, tables, segmentations and DICOM files into a new folder inside the one you choose."
        )
        self._save = panel.button(_("Save report…"), "exportButton", tip, self._export)
        self.buttons(copy, self._save)
        tip = _("The name appears in no file name, and on the page only if you ask.")
        self._named = self.add(
            "", widgets.named(qt.QCheckBox(_("Show the patient's name on the page")), "showName", tip)
        )
        self._store = self.logic.store
        self._done: tuple[Case | None, str] = None, ""
        self.text("reportStatus", lambda: self._done[1], lambda: self._done[0] is self.case)

    def refresh(self, assessment: Assessment) -> None:
        super().refresh(assessment)
        self._save.enabled = not self.panel.busy
        if self._store is not self.logic.store:
            self._store, self._named.checked = self.logic.store, False

    def _copy(self) -> None:
        application.copy_text(report_text(self.case))
        self._done = self.case, _("The report text is on the clipboard.")

    def _export(self) -> None:
        place = application.choose_folder(_("Where to put the report's folder"))
        if place is None:
            return
        folder, scan, case, named = unused_name(Path(place, _FOLDER)), self.logic.scan, self.case, self._named.checked
        prior = scan_of(self.panel.prior.volume) if self.panel.prior.volume else None
        self.panel.run(
            _("Saving"),
            lambda _job: export_nodules(folder, scan, case, prior=prior, show_patient_name=named),
            partial(self._saved, case),
        )

    def _saved(self, case: Case, exported: Exported) -> None:
        saved = _("Saved in {folder}.").format(folder=exported.report.parent)
        self._done = case, " ".join([saved, *exported.notes])
        application.open_file(exported.report)
