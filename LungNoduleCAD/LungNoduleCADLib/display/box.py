"""The volume of interest as a box with handles."""

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from lungcad.nodule.request import Box
from LungCADCoreLib.coordinates import flip
from LungNoduleCADLib.display.piece import Piece


class VoiBox(Piece):
    _shown: tuple[Any, Box] | None = None

    def create(self) -> Any:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode", _("Nodule box"))
        node.CreateDefaultDisplayNodes()
        with slicer.util.NodeModify(display := node.GetDisplayNode()):
            display.SetSelectedColor(0.9, 0.9, 0.9)
            display.SetFillVisibility(False)
            display.SetPropertiesLabelVisibility(False)
            display.SetHandlesInteractive(True)
            display.SetRotationHandleVisibility(False)
            display.SetTranslationHandleVisibility(False)
        return node

    def changed(self) -> Box | None:
        """The box, if the reader has moved or resized it since it was shown."""
        if self._shown is None or self.node is not self._shown[0]:
            return None
        centre, half = flip(self.node.GetCenter()), np.divide(self.node.GetSize(), 2)
        box, shown = Box(tuple((centre - half).tolist()), tuple((centre + half).tolist())), self._shown[1]
        return None if np.allclose([box.low, box.high], [shown.low, shown.high], rtol=0, atol=1e-3) else box

    def show(self, box: Box | None) -> None:
        if box is None:
            self.drop()
        elif self._shown != (self.node, box) or self.changed():
            with slicer.util.NodeModify(node := self.need()):
                node.SetCenter(flip(np.mean([box.low, box.high], axis=0)).tolist())
                node.SetSize(np.subtract(box.high, box.low).tolist())
        self._shown = (self.node, box) if box else None
