"""What few readings need: the anatomy, outlines from elsewhere, and the choice of outline method and score model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.errors import InputError
from LungCADCoreLib import application
from LungNoduleCADLib.logic import imports
from LungNoduleCADLib.logic.store import drawn_nodes
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.desk import Desk
from LungNoduleCADLib.panel.page import Page


class MorePage(Page):
    def __init__(self, desk: Desk, anatomy: Any) -> None:
        """`anatomy` is the widget that both modules have for the lobes and airways."""
        super().__init__(desk, _("More"), "morePage")
        self.add("", anatomy)
        self._add_import_rows()
        self.choice(
            _("Outline"),
            "method",
            _("A 3D active contour, with its learned boundary or as published. Your own outlines stay as they are."),
            {"learned": _("Learned boundary"), "paper": _("The paper's contour")},
            lambda: self.logic.reading.method,
            self.logic.set_method,
        )
        tip = _("Choosing a model scores every nodule again. `lungcad train nodules` writes a model file.")
        self.choice(_("Score"), "model", tip, self._models, lambda: self.logic.reading.model, self._set_model)

    def _models(self) -> words.Options:
        models = {
            None: _("The outline method's own"),
            "default": _("LungCAD's model"),
            "lda": _("The paper's stepwise LDA"),
        }
        if (chosen := self.logic.reading.model) and chosen not in models:
            models[chosen] = Path(chosen).name
        return {**models, ...: _("From a file…")}

    def _set_model(self, model: object) -> None:
        if model is ... and (model := application.choose_file(_("Choose a score model"), _("Models (*.npz)"))) is None:
            return
        self.logic.set_model(None if model is None else str(model))

    def _add_import_rows(self) -> None:
        tip = _("Measure and score the visible segments of a segmentation in the scene.")
        source = self.desk.selector(
            "vtkMRMLSegmentationNode", "importSelector", tip, _("From the scene"), lambda: None, self._import_node
        )
        tip = _("Measure and score the outlines in a label image, a .seg.nrrd, a DICOM SEG or an RTSTRUCT.")
        self.buttons(
            source,
            self.button(_("File…"), "importButton", tip, self._import_file),
            label=_("Import outlines"),
        )

    def _import_node(self, node: Any) -> None:
        if node in drawn_nodes(self.logic.opened().node).values():
            raise InputError(_("These are the module's own outlines. To change one, press Edit under Correct."))
        self._import(imports.masks_of_node(node, self.logic.ct))

    def _import_file(self) -> None:
        if path := application.choose_file(
            _("Import outlines"), _("Segmentations (*.nrrd *.nii *.nii.gz *.mha *.mhd *.dcm)")
        ):
            self._import(imports.masks_of_file(path, self.logic.scan))

    def _import(self, masks: Iterable[tuple[str, sitk.Image]]) -> None:
        count = imports.import_outlines(self.logic, masks)
        self.desk.display.navigator.go_to_selected()
        self.desk.messages.inform(_("Outlines imported: {count}.").format(count=count))
