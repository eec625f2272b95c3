"""Noticing each file as Slicer loads it. Later, the node may have been edited, or saved to another file."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer
import vtk

_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLLabelMapVolumeNode", "vtkMRMLSegmentationNode")
_imported: list[Any] = []
"""The nodes of a scene that is still being loaded."""


def watch() -> None:
    """Check the files of the nodes that are in the scene, and of all that come, even while neither panel is open."""
    scene = slicer.mrmlScene
    scene.AddObserver(scene.NodeAddedEvent, _on_node_added)
    scene.AddObserver(scene.EndImportEvent, _on_scene_imported)
    for node in scene.GetNodes():
        if node.GetClassName() in _CLASSES:
            _check(node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _on_node_added(scene: Any, _event: str, node: Any) -> None:
    if node.GetClassName() not in _CLASSES:
        return
    if scene.IsImporting():
        _imported.append(node)
    elif _is_as_read(node):
        _check(node)
    else:
        _await_file(node)


def _await_file(node: Any) -> None:
    """A volume that is being loaded gets its storage node after it is added. So does a copy, when it is first saved."""
    from LungCADCoreLib import copies  # as in `_check`

    copies.note(node)

    def on_reference(node: Any, _event: str) -> None:
        if node.GetStorageNode():
            node.RemoveObserver(tag)
            if _is_as_read(node):
                copies.clear(node)
                _check(node)

    tag = node.AddObserver(node.ReferenceAddedEvent, on_reference)


def _on_scene_imported(*_event: Any) -> None:
    while _imported:
        _check(_imported.pop())


def _is_as_read(node: Any) -> bool:
    return _file_of(node) is not None and not node.GetModifiedSinceRead()


def _file_of(node: Any) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def _check(node: Any) -> None:
    # Slicer imports this file when it starts, and these are heavy.
    from lungcad.errors import InputError
    from lungcad.scan.image_files import is_image_file
    from LungCADCoreLib.damage_check import check_soon
    from LungCADCoreLib.geometry_check import check_geometry
    from LungCADCoreLib.volumes import grid_of

    if (path := _file_of(node)) and is_image_file(path):
        check_soon(node, path)
        if node.GetClassName() == "vtkMRMLScalarVolumeNode":
            with suppress(InputError):  # the refusal stays with the volume, for whoever uses it
                check_geometry(node, grid_of(node))
