"""What a click in a slice view places."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer


def interaction_node() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def selection_node() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")


def armed_node() -> Any:
    """The markups node that the next click adds a point to, or None."""
    interaction = interaction_node()
    if interaction.GetCurrentInteractionMode() != interaction.Place:
        return None
    return slicer.mrmlScene.GetNodeByID(selection_node().GetActivePlaceNodeID() or "")


def arm(node: Any, *, repeat: bool) -> None:
    """Have clicks add points to a markups node: until it is complete, or with `repeat` until the reader stops."""
    disarm()  # this takes the hovering point off the node that was armed
    selection_node().SetReferenceActivePlaceNodeClassName(node.GetClassName())
    selection_node().SetActivePlaceNodeID(node.GetID())
    interaction = interaction_node()
    interaction.SetPlaceModePersistence(repeat)
    interaction.SetCurrentInteractionMode(interaction.Place)


def disarm() -> None:
    interaction = interaction_node()
    if interaction.GetCurrentInteractionMode() == interaction.Place:
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)


@contextmanager
def kept() -> Iterator[None]:
    """Keep placing on the same node through the block. Slicer turns to any markups node that is added."""
    node, repeat = armed_node(), interaction_node().GetPlaceModePersistence()
    yield
    if node is not None and armed_node() is not node:
        arm(node, repeat=repeat)
