"""Label images that users bring: lobes, edited lungs, outlines from other tools."""

import re
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.scan import as_volume

_MAX_LABEL = np.iinfo(np.uint16).max


class _Segment(NamedTuple):
    name: str
    layer: int
    label: int


def segment_names(image: sitk.Image) -> dict[int, str]:
    """The name of each label, as a `.seg.nrrd` records it; empty for a plain label image."""
    return {segment.label: segment.name for segment in _segments(image)}


def _segments(image: sitk.Image) -> list[_Segment]:
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if key.startswith("Segment")}
    numbers = sorted(int(match[1]) for key in fields if (match := re.fullmatch(r"Segment(\d+)_Name", key)))
    try:
        # Older versions of Slicer gave each segment a layer to itself, and recorded neither layer nor label.
        return [
            _Segment(
                fields[f"Segment{n}_Name"],
                int(fields.get(f"Segment{n}_Layer", n)),
                int(fields.get(f"Segment{n}_LabelValue", 1)),
            )
            for n in numbers
        ]
    except ValueError as error:
        raise InputError("The segmentation's list of segments is damaged.") from error


def _with_segments(image: sitk.Image, segments: list[_Segment]) -> sitk.Image:
    for number, segment in enumerate(segments):
        for key, value in zip(("Name", "Layer", "LabelValue"), segment, strict=True):
            image.SetMetaData(f"Segment{number}_{key}", str(value).encode(errors="replace").decode())
    return image


def _flattened(image: sitk.Image, segments: list[_Segment]) -> sitk.Image:
    """Slicer's layers as one. A segment wholly inside another, such as a nodule's solid part, counts as that one."""
    layers = sitk.GetArrayViewFromImage(image)
    if not all(0 <= segment.layer < layers.shape[-1] and 0 < segment.label <= _MAX_LABEL for segment in segments):
        raise InputError("The segmentation's list of segments is damaged.")
    flat = np.zeros(layers.shape[:-1], np.uint16)
    kept: dict[int, _Segment] = {}
    for segment in sorted(segments, key=lambda part: -np.count_nonzero(layers[..., part.layer] == part.label)):
        inside = layers[..., segment.layer] == segment.label
        beneath = np.unique(flat[inside])
        if len(beneath) > 1:
            raise InputError(
                f"The segments '{kept[beneath[-1]].name}' and '{segment.name}' overlap, and a voxel can have only "
                "one label. Remove the overlap, or save the segments in separate files."
            )
        if not beneath.any():
            label = max(other.label for other in (*segments, *kept.values())) + 1
            label = label if segment.label in kept else segment.label
            flat[inside], kept[label] = label, _Segment(segment.name, 0, label)
    return _with_segments(Grid.of(image).image(flat), list(kept.values()))


def as_labels(image: sitk.Image) -> sitk.Image:
    """A 3D image of unsigned labels. Raises `InputError` if the values cannot be labels."""
    segments = _segments(image)
    if image.GetNumberOfComponentsPerPixel() > 1:
        if segments and image.GetDimension() == 3:
            return _flattened(image, segments)
        raise InputError("The segmentation has several values a voxel. A label image has one.")
    image = as_volume(image)
    if image.GetPixelID() in (sitk.sitkUInt8, sitk.sitkUInt16):
        return image
    values = sitk.GetArrayViewFromImage(image)
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= _MAX_LABEL or (values.dtype.kind == "f" and any(np.any(part % 1) for part in values)):
        raise InputError(
            f"The segmentation is not a label image: its values run from {low:.4g} to {high:.4g}, "
            f"where labels are whole numbers from 0 to {_MAX_LABEL}."
        )
    return _with_segments(sitk.Cast(image, sitk.sitkUInt8 if high < 256 else sitk.sitkUInt16), segments)


def labels_on_grid(image: sitk.Image, grid: Grid) -> np.ndarray:
    """The labels at the voxels of `grid`, by nearest neighbour, and 0 beyond the image.

    Raises `InputError` if the image has labels but none falls on the grid.
    """
    image = as_labels(image)
    place = grid.image(np.zeros((1, 1, 1), np.uint8))
    geometry = (place.GetOrigin(), place.GetSpacing(), place.GetDirection())
    size = [int(count) for count in grid.shape[::-1]]
    labels = sitk.GetArrayFromImage(sitk.Resample(image, size, sitk.Transform(), sitk.sitkNearestNeighbor, *geometry))
    if not labels.any() and sitk.GetArrayViewFromImage(image).any():
        raise InputError("The segmentation lies outside the scan. It may belong to another scan.")
    return labels
