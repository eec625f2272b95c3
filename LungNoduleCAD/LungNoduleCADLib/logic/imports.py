"""Outlines from other tools, as named masks in the CT's frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from lungcad.scan import labels
from lungcad.scan.reading import read_segmentation
from LungCADCoreLib.segments import read_segment, visible_segments


def masks_of_node(segmentation: Any, volume: Any) -> Iterator[tuple[str, sitk.Image]]:
    """The visible segments that have voxels."""
    for segment_id, name in visible_segments(segmentation).items():
        if (mask := read_segment(segmentation, segment_id, volume)) is not None:
            yield name, mask


def masks_of_file(path: Path) -> Iterator[tuple[str, sitk.Image]]:
    """Each label of a label image or a `.seg.nrrd`."""
    image = read_segmentation(path)
    values, names = sitk.GetArrayViewFromImage(image), labels.segment_names(image)
    for label in np.unique(values[values > 0]).tolist():
        yield names.get(label, ""), image == label
