"""One of Slicer's views, as the driver sees it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from Testing.events import Pixel


class View:
    """The slice view "Red", "Yellow" or "Green", or the 3D view "1"."""

    def __init__(self, name: str) -> None:
        layouts = slicer.app.layoutManager()
        self._frame = layouts.threeDWidget(0) if name == "1" else layouts.sliceWidget(name)
        self._view = self._frame.threeDView() if name == "1" else self._frame.sliceView()
        self.node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLViewNode" if name == "1" else "vtkMRMLSliceNode")
        self.widget = self._view.VTKWidget()
        self.renderer = self._view.renderWindow().GetRenderers().GetFirstRenderer()

    def sliceLogic(self) -> Any:
        return self._frame.sliceLogic()

    def pixels(self) -> np.ndarray:
        """Draw the view now. Returns RGB rows from the top."""
        self._view.forceRender()
        capture = vtk.vtkWindowToImageFilter()
        capture.SetInput(self._view.renderWindow())
        capture.ShouldRerenderOff()
        capture.Update()
        width, height, _depth = capture.GetOutput().GetDimensions()
        return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()

    def pixel(self, ras: Sequence[float]) -> Pixel:
        x, y, *_ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), (*ras, 1))
        return round(x), self.widget.height - 1 - round(y)
