"""A hidden module, so that Slicer puts `lungcad` and `LungCADCoreLib` on its path."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule


class LungCADCore(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("LungCAD Core")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Chest Imaging Platform")]
        parent.contributors = ["The LungCAD contributors"]
        parent.helpText = _("The code that Lung Nodule CAD and HRCT Parenchyma share.")
        parent.acknowledgementText = _("The data behind the models is credited in the extension's NOTICE file.")
        parent.hidden = True
        del slicer.selfTests[self.moduleName]  # the other two modules' self-tests run this code
        if hasattr(slicer.modules, "sampledata"):  # added to a Slicer that is already running
            self.start()
        else:
            slicer.app.connect("startupCompleted()", self.start)

    def start(self) -> None:
        from LungCADCoreLib import application, loaded_files
        from LungCADCoreLib.sample import register_phantom

        application.start()
        loaded_files.watch()
        register_phantom(self.resourcePath("Icons/LungCADCore.png"))
