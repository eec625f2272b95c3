"""The user's segmentations as the label images that the library takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.lungs import LEFT, RIGHT
from lungcad.pictures.overlays import LUNG_COLOURS
from lungcad.scan import Grid
from lungcad.scan.labels import labels_on_grid
from LungCADCoreLib.segments import Masks, add_segmentation, voxel_count, write_segment

_SIDES = {"right": RIGHT, "left": LEFT}
_MOST_LABELS = 255
"""What one byte holds, beside the background."""


def signature(segmentation: Any, names: Mapping[str, str]) -> list[list[Any]]:
    """A JSON value that changes when one of these segments is edited, and survives saving."""
    return [[name, voxel_count(segmentation, key)] for key, name in names.items()]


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
        # The names are not translated, because the library tells lung by them.
        write_segment(segmentation, side, grid.image(lungs == label), f"{side} lung", [value / 255 for value in colour])
    segmentation.GetDisplayNode().SetOpacity2DFill(0.1)
    return segmentation


def is_our_lung_mask(segmentation: Any) -> bool:
    return list(segmentation.GetSegmentation().GetSegmentIDs())[:2] == list(_SIDES)
