"""One CT's result in the scene: its label maps, and a record of everything else."""

from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from lungcad.errors import InputError
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.records import from_record, to_record
from LungCADCoreLib import copies
from LungCADCoreLib.coordinates import follow, matrix_from_grid
from LungCADCoreLib.stamp import fingerprint
from LungCADCoreLib.state import CT, VolumeState, remove_node
from LungCADCoreLib.volumes import fill_volume, grid_of, voxels_of

MODULE = "HRCTParenchyma"
LABELS, CONFIDENCE, LUNGS, DENSITY, RESPONSE = "Labels", "Confidence", "Lungs", "Density", "Response"
GREYED, DRAFT, COLOURS, DRAFT_COLOURS = "Greyed", "Draft", "Colours", "DraftColours"
"""The roles of the nodes that only the overlay needs."""
_ARRAYS = {LABELS: "label_array", CONFIDENCE: "confidence_array", LUNGS: "lung_array"}
_OPTIONAL_ARRAYS = {DENSITY: "density_array", RESPONSE: "response_array"}
LABEL_MAPS = (*_ARRAYS, *_OPTIONAL_ARRAYS, GREYED, DRAFT)
_RESULT, _FINGERPRINT = "Result", "Fingerprint"
PAINTED_FROM, MEASURED_FROM, LOBES_FROM = "PaintedFrom", "MeasuredFrom", "LobesFrom"
"""The keys of what tells whether the result is out of date."""
_NO_VOXELS = np.zeros((0, 0, 0), np.uint8)


class ResultStore(VolumeState):
    """The result of one CT, and the nodes that the user chose to go with that CT."""

    def __init__(self, volume: Any) -> None:
        super().__init__(MODULE, volume)
        self._decoded: tuple[str, ParenchymaResult] | None = None

    @property
    def result(self) -> ParenchymaResult | None:
        """The stored result. Its arrays are views of the label maps, so nothing is computed or copied."""
        images = {
            field: node.GetImageData()
            for role, field in (_ARRAYS | _OPTIONAL_ARRAYS).items()
            if (node := self.reference(role)) and node.GetImageData()
        }
        if not images.keys() >= set(_ARRAYS.values()):
            return None
        text = self.node.GetParameter(_RESULT)
        if self._decoded is None or self._decoded[0] != text:
            self._decoded = text, from_record(ParenchymaResult, self.get(_RESULT))
        arrays: dict[str, Any] = {field: voxels_of(image) for field, image in images.items()}
        return replace(self._decoded[1], grid=grid_of(self.volume), **arrays)

    def keep(self, result: ParenchymaResult, painted_from: Any) -> None:
        """Put a new result in place of the last. `painted_from` is the CT's `fingerprint` when the work began."""
        self.discard()
        for role, field in (_ARRAYS | _OPTIONAL_ARRAYS).items():
            if role != RESPONSE and getattr(result, field) is not None:
                self.add_label_map(role, getattr(result, field))
        self.keep_measured(result)
        self.set(_FINGERPRINT, painted_from)

    def keep_measured(self, result: ParenchymaResult) -> None:
        """Store a result that differs from the stored one in its numbers and its response map alone."""
        self.remove(RESPONSE)
        if result.response_array is not None:
            self.add_label_map(RESPONSE, result.response_array)
        without_voxels: dict[str, Any] = dict.fromkeys(_ARRAYS.values(), _NO_VOXELS)
        without_voxels |= dict.fromkeys(_OPTIONAL_ARRAYS.values())
        self.set(_RESULT, to_record(replace(result, **without_voxels)))

    def add_label_map(self, role: str, array: np.ndarray) -> Any:
        """A new node on the CT's grid that holds a copy of the array."""
        scene = slicer.mrmlScene
        name = f"Parenchyma {role.lower()}"
        if scene.GetFirstNodeByName(name):  # otherwise Slicer would number each painting anew
            name = scene.GenerateUniqueName(name)
        node = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", name)
        copies.clear(node)
        fill_volume(node, array, grid_of(self.volume))
        follow(node, self.volume)
        self.set_reference(role, node)
        return node

    def remove(self, role: str) -> None:
        remove_node(self.reference(role))

    def discard(self) -> None:
        """Remove the result and its nodes."""
        _remove_result(self.node)

    def follow_ct(self) -> bool:
        """Keep the label maps on the CT as it is moved. Returns False, and discards them, if it has become another."""
        if not self.node.GetParameter(_RESULT):
            return True
        try:
            fits, result = self.get(_FINGERPRINT) == fingerprint(self.volume), self.result
            for key in (PAINTED_FROM, MEASURED_FROM, LOBES_FROM):
                self.get(key)  # raises if it is damaged
        except InputError as error:
            self.discard()
            raise InputError(_("{cause} Paint the CT again.").format(cause=error)) from error
        if not fits or result is None:
            self.discard()
            return fits
        for node in filter(None, map(self.reference, LABEL_MAPS)):
            follow(node, self.volume)
            if node.GetOrigin() != self.volume.GetOrigin():
                node.SetIJKToRASMatrix(matrix_from_grid(grid_of(self.volume)))
        return True


def stores() -> list[ResultStore]:
    """The store of every CT that has one."""
    return [ResultStore(volume) for node in VolumeState.nodes(MODULE) if (volume := node.GetNodeReference(CT))]


def remove_orphans() -> None:
    """Remove the results of deleted CTs. What the user drew or brought stays."""
    for node in VolumeState.nodes(MODULE):
        if node.GetNodeReference(CT) is None:
            _remove_result(node)
            remove_node(node)


def _remove_result(state_node: Any) -> None:
    for role in (*LABEL_MAPS, COLOURS, DRAFT_COLOURS):
        remove_node(state_node.GetNodeReference(role))
    for key in (_RESULT, _FINGERPRINT, PAINTED_FROM, MEASURED_FROM, LOBES_FROM):
        state_node.UnsetParameter(key)
