"""The panel. It computes nothing: it shows the scene, and passes on what the user does."""

from functools import partial
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from HRCTParenchymaLib.lobe_table import LobeTable
from HRCTParenchymaLib.logic import EXPIRATION, LUNG_MASK, REGIONS, ParenchymaLogic
from HRCTParenchymaLib.numbers_section import DEFINITIONS, NumbersSection
from HRCTParenchymaLib.overlay_controls import OverlayControls
from HRCTParenchymaLib.teach_section import TeachSection
from lungcad.export import Exported
from lungcad.parenchyma.model import SHIPPED_MODELS, load_model
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.parenchyma.slices import THICKEST_MM
from LungCADCoreLib import application, widgets
from LungCADCoreLib.anatomy_section import AnatomySection
from LungCADCoreLib.coordinates import to_world
from LungCADCoreLib.panel import Panel

_SEGMENTATION = "vtkMRMLSegmentationNode"


class ParenchymaPanel(Panel):
    def __init__(self, logic: ParenchymaLogic) -> None:
        super().__init__(logic.state)
        self.logic = logic
        self._views_changed = False
        self._reveal_progress = widgets.revealer(self.progress_row)
        self._add_painting()
        self._add_result()
        self._numbers = NumbersSection(self.layout, lambda point: application.jump_to(to_world(logic.ct, point)))
        _section, form = widgets.fold(self.layout, _("Lobes and airways"), "anatomySection")
        self.anatomy = AnatomySection(self)
        form.addRow(self.anatomy.widget)
        self._add_inputs()
        self._teach = TeachSection(self, logic)
        self._add_report()
        self.add_shortcut("O", lambda: logic.set_look(visible=not logic.look.visible))
        self.finish()

    def _add_painting(self) -> None:
        self._model = widgets.named(qt.QComboBox(), "modelBox", _("The model that labels the lung."))
        widgets.let_shrink(self._model)
        for key, title in SHIPPED_MODELS.items():
            self._model.addItem(title, key)
        self.on(self._model, "currentIndexChanged(int)", lambda row: self.logic.set_model(self._model.itemData(row)))
        browse = self.button(
            _("Open..."), "openModelButton", _("Use a model file, such as a taught one."), self._open_model
        )
        self.layout.addWidget(widgets.row(qt.QLabel(_("Model:")), self._model, browse))
        self._paint = self.button(
            _("Paint"), "paintButton", _("Label every lung pixel, from the slice in view."), self._start
        )
        self._paint.minimumHeight = 34
        self._paint_thick = self.button(
            _("Label the thick slices anyway"),
            "paintThickButton",
            _("The model was trained on thin slices, so these labels are unreliable."),
            partial(self._start, allow_thick_slices=True),
        )
        outdated = _("The model, the lung mask or the lobes have changed. Paint again to use them.")
        self._outdated = widgets.label(outdated, "outdated")
        for widget in (self._paint, self.progress_row, self.messages.widget, self._outdated):
            self.layout.addWidget(widget)

    def _add_result(self) -> None:
        self._overlay = OverlayControls(self, self.logic)
        self._lobes = LobeTable()
        self._summary, self._notices = widgets.label(name="summary"), widgets.label(name="notices")
        for widget in (self._summary, self._lobes.widget, self._overlay.widget, self._notices, self._paint_thick):
            self.layout.addWidget(widget)

    def _add_inputs(self) -> None:
        self._inputs_section, form = widgets.fold(self.layout, _("Lung mask, regions and expiration"), "inputsSection")
        lung_tip = _("Your own lungs: the visible segments, or only those called a lung or a lobe if there are any.")
        regions_tip = _("Adds numbers for each visible segment, such as a lobe.")
        expiration_tip = _("An expiratory scan of the same patient. It adds air trapping and the response map.")
        inputs = {
            role: self.selector(
                kind, name, tooltip, nothing, partial(self.logic.chosen, role), partial(self._choose, role)
            )
            for role, kind, name, tooltip, nothing in (
                (LUNG_MASK, _SEGMENTATION, "lungSelector", lung_tip, _("Automatic")),
                (REGIONS, _SEGMENTATION, "regionSelector", regions_tip, _("None")),
                (EXPIRATION, "vtkMRMLScalarVolumeNode", "expirationSelector", expiration_tip, _("None")),
            )
        }
        edit = self.button(
            _("Edit"), "editLungsButton", _("Correct the lung mask in Segment Editor."), self._edit_lungs
        )
        form.addRow(_("Lung mask:"), widgets.row(inputs[LUNG_MASK], edit))
        form.addRow(_("Regions:"), inputs[REGIONS])
        form.addRow(_("Expiration:"), inputs[EXPIRATION])

    def _add_report(self) -> None:
        self._report_section, form = widgets.fold(self.layout, _("Report"), "reportSection")
        self._show_name = widgets.named(
            qt.QCheckBox(_("Show the patient's name in the page")), "patientNameBox", _("It is in no file's name.")
        )
        tooltip = _("Write the page, the tables and the labels, also as DICOM for a DICOM scan, into a new folder.")
        form.addRow(self._show_name)
        form.addRow(self.button(_("Save report..."), "exportButton", tooltip, self._export))

    # Showing the scene.

    def refresh(self) -> None:
        logic = self.logic
        with self.messages.errors():
            logic.tidy(painting=self.busy)
        if self._views_changed:
            self._views_changed = False
            logic.show()
        result, idle = logic.result, logic.ct is not None and not self.busy
        self._paint.enabled = self._paint_thick.enabled = self._inputs_section.enabled = idle
        self._report_section.enabled = idle and result is not None
        self._paint_thick.visible = bool(result and not result.has_labels and result.slice_thickness_mm > THICKEST_MM)
        self._outdated.visible = logic.needs_painting_again and not self.busy
        with widgets.silent(self._model):
            if self._model.findData(logic.model) < 0:
                self._model.addItem(Path(logic.model).name, logic.model)
            self._model.currentIndex = self._model.findData(logic.model)
        widgets.show_text(self._summary, _summary(result) if result else "")
        notices = (
            [text for text in result.notices if text not in (*DEFINITIONS, *result.incomparable)] if result else []
        )
        widgets.show_text(self._notices, "\n".join(f"• {text}" for text in notices))
        self._lobes.show(result.numbers if result else None)
        self.anatomy.contents = logic.overlay.contents if result else None
        self._numbers.show(result)

    def views_changed(self) -> None:
        self._views_changed = True

    # What the user does.

    def set_ct(self, volume: Any) -> None:
        self._show_name.checked = False
        super().set_ct(volume)

    def ct_shown(self) -> None:
        self.logic.show_only_this_ct()

    def enter(self) -> None:
        self._views_changed = True  # Segment Editor takes the overlay out of the views
        super().enter()
        self._overlay.follow_cursor()
        with self.messages.errors():
            self.logic.outline_masks()
            self._measure()

    def _start(self, *, allow_thick_slices: bool = False) -> None:
        application.show_volume(self.logic.ct)
        task = self.logic.painting_task(application.slice_centre_ras(), allow_thick_slices=allow_thick_slices)
        self.run(_("Painting"), task, lambda _none: self._measure())

    def _measure(self) -> None:
        if self.logic.needs_measuring and not self.busy:
            self.run(_("Measuring"), self.logic.measuring_task(), lambda _none: self._explain_missing_map())
            self._reveal_progress()

    def _explain_missing_map(self) -> None:
        if (result := self.logic.result) and result.response_refusal:
            self.messages.warn(result.response_refusal)

    def _choose(self, role: str, node: Any) -> None:
        self.logic.choose(role, node)
        self.logic.outline_masks()
        self.return_to_ct()
        self._measure()

    def _open_model(self) -> None:
        if path := application.choose_file(_("Open a model"), _("LungCAD model (*.npz)")):
            load_model(path)  # a damaged file is refused now, not at the next painting
            self.logic.set_model(str(path))

    def _edit_lungs(self) -> None:
        if mask := self.logic.chosen(LUNG_MASK):
            mask.CreateDefaultDisplayNodes()
            mask.GetDisplayNode().SetVisibility2DFill(True)
            application.edit_segments(mask, self.logic.ct)
        else:
            self.run(_("Finding the lungs"), self.logic.lung_mask_task(), lambda _none: self._edit_lungs())

    def _export(self) -> None:
        if parent := application.choose_folder(_("Choose where to make the report's folder")):
            task = self.logic.export_task(parent, show_patient_name=self._show_name.checked)
            self.run(_("Writing the report"), task, self._show_report)
            self._reveal_progress()

    def _show_report(self, exported: Exported) -> None:
        place = _("The report is in {folder}.").format(folder=exported.report.parent)
        self.messages.inform(" ".join([place, *exported.notes]))
        application.open_file(exported.report)


def _summary(result: ParenchymaResult) -> str:
    whole = result.numbers.whole
    if whole.normalised_laa950_percent is None:
        text = _("In the scan's own HU: LAA-950 {own:.1f}%, Perc15 {perc15:.0f} HU, mean {mean:.0f} HU.")
    else:
        text = _("LAA-950 is {normalised:.1f}% normalised, and {own:.1f}% in the scan's own HU.")
    figures = text.format(
        normalised=whole.normalised_laa950_percent, own=whole.laa950_percent, perc15=whole.perc15_hu, mean=whole.mean_hu
    )
    return " ".join([figures, *result.incomparable])
