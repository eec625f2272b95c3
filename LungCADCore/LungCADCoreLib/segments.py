"""Segmentation nodes as mask images in a scan's frame, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _

from lungcad.errors import InputError
from lungcad.numeric.masks import bounding_box
from lungcad.scan import Grid
from lungcad.scan.labels import is_lung_name, label_image, labels_on_grid
from lungcad.scan.parts import Part
from LungCADCoreLib.application import OWN_SEGMENTATION
from LungCADCoreLib.coordinates import follow, frame_matrix, grid_from_matrix, matrix_from_grid
from LungCADCoreLib.copies import check_intact
from LungCADCoreLib.volumes import voxels_of

LABELMAP = slicer.vtkSegmentationConverter.GetBinaryLabelmapRepresentationName()
Masks = list[tuple[str, sitk.Image]]
"""Named masks, read on the main thread for use on any."""
_counts: dict[tuple[int, int], int] = {}


def add_segmentation(name: str, volume: Any) -> Any:
    """A new, empty segmentation that lies on the volume and is edited on its grid.

    Segment Editor opens it only when asked to.
    """
    segmentation = slicer.vtkMRMLSegmentationNode()
    segmentation.SetName(slicer.mrmlScene.GenerateUniqueName(name))
    segmentation.SetAttribute(OWN_SEGMENTATION, "true")
    slicer.mrmlScene.AddNode(segmentation)
    segmentation.CreateDefaultDisplayNodes()
    follow(segmentation, volume)
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    return segmentation


def segment_names(segmentation: Any) -> dict[str, str]:
    """Each segment's name by its ID, in the segmentation's order."""
    segments = segmentation.GetSegmentation()
    return {segment_id: segments.GetSegment(segment_id).GetName() for segment_id in segments.GetSegmentIDs()}


def visible_segments(segmentation: Any) -> dict[str, str]:
    """`segment_names`, without the segments that the user has hidden."""
    display, names = segmentation.GetDisplayNode(), segment_names(segmentation)
    return {key: name for key, name in names.items() if display is None or display.GetSegmentVisibility(key)}


def voxel_count(segmentation: Any, segment_id: str) -> int:
    """The size of a segment on its own grid. It tells an edit, and is counted again only after one."""
    labelmap, label = _layer(segmentation, segment_id)
    if labelmap is None:
        return 0
    key = (labelmap.GetMTime(), label)  # VTK never gives the same time twice
    if key not in _counts:
        _counts[key] = sum(int(np.count_nonzero(plane == label)) for plane in voxels_of(labelmap))
    return _counts[key]


def _layer(segmentation: Any, segment_id: str) -> tuple[Any, int]:
    """The image that holds a segment, perhaps with others, and its value there. None if there are no voxels."""
    segmentation.CreateBinaryLabelmapRepresentation()
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    labelmap = segment.GetRepresentation(LABELMAP) if segment else None
    if labelmap is None or labelmap.IsEmpty() or labelmap.GetPointData().GetScalars() is None:
        return None, 0
    return labelmap, segment.GetLabelValue()


def write_segment(
    segmentation: Any, segment_id: str, mask: sitk.Image | None, name: str, colour: Sequence[float]
) -> None:
    """Add or replace a segment of a segmentation from `add_segmentation`. Other segments keep their voxels.

    `mask` is non-zero inside, and may be a small crop; None gives an empty segment. The colour runs from 0 to 1.
    """
    segments, logic = segmentation.GetSegmentation(), slicer.vtkSlicerSegmentationsModuleLogic
    old = segments.GetSegment(segment_id)
    segment = old or slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*colour)
    if old:  # in place, or Segment Editor would drop its tool and its selection
        segments.SeparateSegmentLabelmap(segment_id)  # a loaded scene packs segments into shared layers
        segment.SetLabelValue(1)
        if mask is None:
            segments.ClearSegment(segment_id)
        else:
            logic.SetBinaryLabelmapToSegment(as_labelmap(mask), segmentation, segment_id, logic.MODE_REPLACE)
    else:
        segment.SetLabelValue(1)
        segment.AddRepresentation(LABELMAP, as_labelmap(mask))
        segments.AddSegment(segment, segment_id)


def stamp_segments(segmentation: Any, segment_id: str | None, mask: sitk.Image) -> None:
    """Give the voxels of a small mask to one segment, or to none, and take them from all the others."""
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    for other in segment_names(segmentation):
        if other != segment_id and _layer(segmentation, other)[0]:
            logic.SetBinaryLabelmapToSegment(as_labelmap(mask == 0), segmentation, other, logic.MODE_MERGE_MIN)
    if segment_id:
        logic.SetBinaryLabelmapToSegment(as_labelmap(mask), segmentation, segment_id, logic.MODE_MERGE_MAX)


def as_labelmap(mask: sitk.Image | None) -> Any:
    """A mask as a `vtkOrientedImageData` of 0 and 1."""
    labelmap = slicer.vtkOrientedImageData()
    if mask is None:
        labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    else:
        labelmap.SetImageToWorldMatrix(matrix_from_grid(Grid.of(mask)))
        labelmap.SetDimensions(mask.GetSize())
        labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        np.not_equal(sitk.GetArrayViewFromImage(mask), 0, out=voxels_of(labelmap).view(bool))
    return labelmap


def read_segment(segmentation: Any, segment_id: str, volume: Any) -> sitk.Image | None:
    """A segment as a mask of 0 and 1 in the frame of the volume's scan, or None if it is empty.

    The mask keeps the segmentation's own grid, cut down to the segment.
    """
    check_intact(segmentation)
    labelmap, label = _layer(segmentation, segment_id)
    if labelmap is None:
        return None
    inside = voxels_of(labelmap) == label
    if not inside.any():
        return None
    box = bounding_box(inside)
    matrix = vtk.vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(matrix)
    ijk_to_ras = frame_matrix(segmentation, volume) @ slicer.util.arrayFromVTKMatrix(matrix)
    ijk_to_ras[:, 3] = ijk_to_ras @ (*labelmap.GetExtent()[::2], 1)
    return grid_from_matrix(inside.shape, ijk_to_ras).crop(box).image(inside[box])


def read_masks(segmentation: Any, volume: Any, names: Mapping[str, str]) -> Masks:
    """Those of the segments, given as names by ID, that are not empty."""
    masks = ((name, read_segment(segmentation, key, volume)) for key, name in names.items())
    return [(name, mask) for name, mask in masks if mask is not None]


def lung_segments(segmentation: Any) -> dict[str, str]:
    """The visible segments. If some are called a lung or a lobe, as among many organs, then only those."""
    visible = visible_segments(segmentation)
    return {key: name for key, name in visible.items() if is_lung_name(name)} or visible


def read_lungs(segmentation: Any, volume: Any) -> Masks:
    masks = read_masks(segmentation, volume, lung_segments(segmentation))
    if not masks:
        raise InputError(_("{name} has no visible segment with anything in it.").format(name=segmentation.GetName()))
    return masks


def named_labels(masks: Masks, grid: Grid) -> sitk.Image:
    """The masks as one label image that knows their names, as if it had been read from a `.seg.nrrd` file."""
    parts = []
    for label, (name, mask) in enumerate(masks, 1):
        inside = labels_on_grid(mask, grid) > 0
        box = bounding_box(inside)
        parts.append(Part(label, name, box, inside[box].copy()))
    return label_image(grid, parts)
