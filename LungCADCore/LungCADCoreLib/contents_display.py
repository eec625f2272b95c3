"""Labels of the lung as solid surfaces in the 3D view, to be seen through the lobes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import slicer

from lungcad.parenchyma.legend import TissueClass
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import follow
from LungCADCoreLib.jobs import Job, reraise
from LungCADCoreLib.state import remove_node
from LungCADCoreLib.surfaces import sampling, surface
from LungCADCoreLib.volumes import grid_of, voxels_of

_MESH_MM = 2.5
"""Chosen by eye, as a balance of detail and the time to draw it."""


@dataclass(frozen=True)
class Contents:
    label_map: Any
    """The node whose voxels are drawn."""
    classes: tuple[TissueClass, ...]


class ContentsDisplay:
    """The surfaces are made in the background, and are neither listed nor saved."""

    def __init__(self) -> None:
        self.models: dict[TissueClass, Any] = {}
        self._source: Any = None
        self._wanted: Contents | None = None
        self._job: Job | None = None

    def show(self, contents: Contents | None) -> None:
        node: Any = contents.label_map if contents else None
        source = node and (node, node.GetImageData().GetMTime(), node.GetOrigin())
        if source != self._source or not all(map(slicer.mrmlScene.IsNodePresent, self.models.values())):
            self.clear()
        self._source, self._wanted = source, contents
        if contents is None:
            return
        missing = [entry for entry in contents.classes if entry not in self.models]
        if missing and not (self._job and self._job.running):
            grid = grid_of(node)
            box = sampling(grid, _MESH_MM)
            labels = np.array(voxels_of(node.GetImageData())[box])

            def work(job: Job) -> None:
                for entry in missing:
                    job.post(partial(self._add, entry, surface(labels == entry.label, grid.crop(box))))

            self._job = Job(work, lambda _none: self.show(self._wanted), reraise)
        for entry, model in self.models.items():
            follow(model, node)
            model.SetDisplayVisibility(entry in contents.classes)

    def clear(self) -> None:
        if self._job:
            self._job.cancel()
        for model in self.models.values():
            remove_node(model)
        self.models, self._source, self._wanted, self._job = {}, None, None, None

    def _add(self, entry: TissueClass, mesh: Any) -> None:
        model, display = slicer.vtkMRMLModelNode(), slicer.vtkMRMLModelDisplayNode()
        model.SetName(entry.name)
        model.SetAndObservePolyData(mesh)
        display.SetColor(*(value / 255 for value in entry.colour))
        display.SetAmbient(0.2)
        display.VisibilityOff()  # until it is placed
        with application.rendering_paused():
            for node in (display, model):
                node.HideFromEditorsOn()
                node.SaveWithSceneOff()
                slicer.mrmlScene.AddNode(node)
            model.SetAndObserveDisplayNodeID(display.GetID())
        self.models[entry] = model
