"""The choice of outline method and score model."""

from pathlib import Path
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from LungCADCoreLib import application
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.section import Section

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel


class MethodsSection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Methods"), "methodsSection")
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
