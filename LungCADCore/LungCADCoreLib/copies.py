"""A crop or a conversion of a faulty volume is as faulty, but Slicer does not record what a node was made from.

So a scan that is made while a faulty scan is in the scene counts as a copy of it, and likewise a mask. One that is
loaded from a file or from DICOM does not, and neither does one of ours.
"""

from typing import Any

import slicer
from slicer.i18n import tr as _

from lungcad.errors import InputError
from LungCADCoreLib import damage_check, geometry_check
from LungCADCoreLib.application import OWN_SEGMENTATION

_KINDS = {"vtkMRMLScalarVolumeNode": "scan", "vtkMRMLLabelMapVolumeNode": "mask", "vtkMRMLSegmentationNode": "mask"}
_COPY_OF = "LungCAD.CopyOf"
"""The faulty node's name. An attribute outlasts that node, and is saved with the scene."""
_awaiting: dict[Any, list[Any]] = {}
"""New nodes, each with the possible originals whose verdict was not yet in."""


def note(node: Any) -> None:
    """Call it for a node that has just been added, before it is known where its voxels come from."""
    if node.GetAttribute(OWN_SEGMENTATION) or node.GetHideFromEditors():
        return
    kind = _KINDS[node.GetClassName()]
    others = [each for each in slicer.mrmlScene.GetNodes() if _KINDS.get(each.GetClassName()) == kind]
    _awaiting[node] = [each for each in others if each is not node]
    _settle()


def clear(node: Any) -> None:
    """Call it for a node that turns out to be an original."""
    _awaiting.pop(node, None)
    node.RemoveAttribute(_COPY_OF)


def _settle() -> None:
    """Mark the copies of whatever is now known to be faulty. Older nodes come first, so a copy's copy is marked too."""
    for node, originals in list(_awaiting.items()):
        if faulty := next(filter(None, map(_faulty_name, originals)), None):
            node.SetAttribute(_COPY_OF, faulty)
        _awaiting[node] = [each for each in originals if damage_check.is_pending(each) or each in _awaiting]
        if faulty or not _awaiting[node]:
            del _awaiting[node]


def check_intact(node: Any) -> None:
    """Refuse a volume or segmentation that came from a damaged file, or may be a faulty one's copy.

    It waits if a file that matters is still being checked.
    """
    _wait_for_originals(node)
    damage_check.check_undamaged(node)
    if name := _copied_name(node):
        text = _(
            "{name} cannot be used. It was made while {faulty} was in the scene, whose file is damaged or was misread, "
            "and it may be a copy of that. Delete both, and make it again from a sound file."
        )
        raise InputError(text.format(name=node.GetName(), faulty=name))


def _wait_for_originals(node: Any) -> None:
    for original in _awaiting.get(node, ()):
        _wait_for_originals(original)
        damage_check.wait_for(original)


def _copied_name(node: Any) -> str | None:
    return None if node.GetAttribute("DICOM.instanceUIDs") else node.GetAttribute(_COPY_OF)


def _faulty_name(node: Any) -> str | None:
    faulty = damage_check.is_damaged(node) or geometry_check.is_refused(node) or _copied_name(node)
    return node.GetName() if faulty else None


damage_check.on_verdict.append(_settle)
