"""The user's segmentations as the label images that the library takes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.errors import InputError
from lungcad.pictures.overlays import LUNG_COLOURS
from lungcad.scan import Grid
from lungcad.scan.labels import labels_on_grid
from LungCADCoreLib.segments import add_segmentation, read_segment, visible_segments, voxel_count, write_segment

Masks = list[tuple[str, sitk.Image]]
"""Named masks, read on the main thread for use on any."""
_SIDES = {"right": 1, "left": 2}
_UNSIDED = 3
_MOST_LABELS = 255


def read_masks(segmentation: Any, volume: Any, names: Mapping[str, str]) -> Masks:
    """Those of the segments, given as names by ID, that are not empty."""
    masks = ((name, read_segment(segmentation, key, volume)) for key, name in names.items())
    return [(name, mask) for name, mask in masks if mask is not None]


def signature(segmentation: Any, names: Mapping[str, str]) -> list[list[Any]]:
    """A JSON value that changes when one of these segments is edited, and survives saving."""
    return [[name, voxel_count(segmentation, key)] for key, name in names.items()]


def lung_segments(segmentation: Any) -> dict[str, str]:
    """The visible segments. If some are called a lung or a lobe, as among many organs, then only those."""
    visible = visible_segments(segmentation)
    return {key: name for key, name in visible.items() if re.search("lung|lobe", name, re.IGNORECASE)} or visible


def read_lungs(segmentation: Any, volume: Any) -> Masks | None:
    """The lung segments of the user's mask, if there is one."""
    return read_masks(segmentation, volume, lung_segments(segmentation)) if segmentation else None


def lung_image(masks: Masks | None, grid: Grid) -> sitk.Image | None:
    """The masks as one image. Unless every name tells its side, the library finds the sides from the anatomy."""
    if masks is None:
        return None
    if not masks:
        raise InputError(_("The lung mask has no visible segment with anything in it."))
    sides = [[label for side, label in _SIDES.items() if side in name.lower()] for name, _mask in masks]
    sided = all(len(found) == 1 for found in sides)
    labels = np.zeros(grid.shape, np.uint8)
    for (_name, mask), found in zip(masks, sides, strict=True):
        labels[labels_on_grid(mask, grid) > 0] = found[0] if sided else _UNSIDED
    return grid.image(labels)


def layers(masks: Masks, grid: Grid) -> list[tuple[sitk.Image, dict[int, str]]]:
    """The masks as label images with the names of their labels. Masks that overlap go into different images."""
    packed: list[tuple[np.ndarray, dict[int, str]]] = []
    for name, mask in masks:
        inside = labels_on_grid(mask, grid) > 0
        if not packed or len(packed[-1][1]) == _MOST_LABELS or packed[-1][0][inside].any():
            packed.append((np.zeros(grid.shape, np.uint8), {}))
        labels, names = packed[-1]
        labels[inside] = label = len(names) + 1
        names[label] = name
    return [(grid.image(labels), names) for labels, names in packed]


def add_lung_segmentation(volume: Any, lungs: np.ndarray, grid: Grid) -> Any:
    """A segmentation of the two lungs, to edit."""
    segmentation = add_segmentation(_("Lung mask"), volume)
    for (side, label), colour in zip(_SIDES.items(), LUNG_COLOURS, strict=True):
        # The names are not translated, because `lung_image` reads the sides from them.
        write_segment(segmentation, side, grid.image(lungs == label), f"{side} lung", [value / 255 for value in colour])
    segmentation.GetDisplayNode().SetOpacity2DFill(0.1)
    return segmentation
