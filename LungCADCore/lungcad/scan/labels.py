"""Label images that users bring: lobes, edited lungs, outlines from other tools."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.parts import Part, outermost, painted
from lungcad.scan.scan import as_volume

_MAX_LABEL = np.iinfo(np.uint16).max
_DAMAGED = "The segmentation's list of segments is damaged."
_LUNG = re.compile(r"lung|lobe|lingula|(?<![a-z])(r[uml]l|l[ul]l)(?![a-z])", re.IGNORECASE)
# What else carries those words: tumours and radiotherapy targets, the lung's tubes, and other organs' lobes.
_NOT_LUNG = re.compile(
    r"tumou?r|nodule|lesion|cancer|[cgip]tv|prv|vessel|arter|vein|airway|trachea|bronch"
    r"|liver|hepat|caudate|thyroid|brain|frontal|temporal|parietal|occipital|globe",
    re.IGNORECASE,
)


class SegmentChoiceError(InputError):
    """Segments must be chosen, or the choice fits none. The message lists them."""

    def __init__(self, problem: str, names: Mapping[int, str] | None = None) -> None:
        self.names = [name or str(label) for label, name in (names or {}).items()]
        listing = "".join(f"\n  {label}: {name}".removesuffix(": ") for label, name in (names or {}).items())
        super().__init__(problem + listing)


class _Segment(NamedTuple):
    name: str
    layer: int
    label: int


def segment_names(image: sitk.Image) -> dict[int, str]:
    """Name the labels of a segmentation.

    Parameters
    ----------
    image
        From `read_segmentation` or `read_lung_mask`.

    Returns
    -------
    Each segment's name by its label. A plain label image has no names, and gives an empty dictionary.
    """
    return {segment.label: segment.name for segment in _segments(image)}


def is_lung_name(name: str) -> bool:
    """Whether a segment of this name is a lung or one of its lobes, as "Lung_L" is and "lung tumour" is not."""
    return bool(_LUNG.search(name)) and not _NOT_LUNG.search(name)


def choose_segments(names: Mapping[int, str], choices: Collection[str]) -> list[int]:
    """Choose segments by name or number.

    Parameters
    ----------
    names
        Each segment's name by its label.
    choices
        Names or labels. Case is ignored, and * in a name stands for any text.

    Returns
    -------
    The chosen labels, in the order of `names`.

    Raises
    ------
    SegmentChoiceError
        If a choice fits no segment.
    """
    chosen: set[int] = set()
    for choice in (str(choice).strip() for choice in choices):
        pattern = re.compile(".*".join(map(re.escape, choice.split("*"))), re.IGNORECASE)
        matches = {label for label, name in names.items() if pattern.fullmatch(name.strip())}
        matches = matches or {label for label in names if choice == str(label)}
        if not matches:
            raise SegmentChoiceError(f"No segment is named or numbered '{choice}'. There are:", names)
        chosen |= matches
    return [label for label in names if label in chosen]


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
        raise InputError(_DAMAGED) from error


def _with_names(image: sitk.Image, names: Mapping[int, str]) -> sitk.Image:
    for number, (label, name) in enumerate((label, name) for label, name in names.items() if name):
        for key, value in {"Name": name, "Layer": 0, "LabelValue": label}.items():
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    return image


def parts_of(image: sitk.Image) -> tuple[Grid, list[Part]]:
    """The grid of a label image or of Slicer's layers, and those of its segments that have voxels."""
    from scipy import ndimage

    segments = _segments(image)
    if image.GetNumberOfComponentsPerPixel() == 1:
        image, names = as_labels(image), segment_names(image)
        layers = sitk.GetArrayViewFromImage(image)[..., None]
    elif segments and image.GetDimension() == 3:
        layers = sitk.GetArrayViewFromImage(image)
    else:
        raise InputError("The segmentation has several values a voxel. A label image has one.")
    if layers.dtype.kind == "f":
        raise InputError(_DAMAGED)
    boxes = [ndimage.find_objects(layers[..., layer]) for layer in range(layers.shape[-1])]
    if len(boxes) == 1:
        segments = [_Segment(names.get(label, ""), 0, label) for label in range(1, len(boxes[0]) + 1)]
    parts: dict[int, Part] = {}
    for name, layer, value in segments:
        if not (0 <= layer < len(boxes) and 0 < value <= _MAX_LABEL):
            raise InputError(_DAMAGED)
        if value <= len(boxes[layer]) and (box := boxes[layer][value - 1]):
            # Segments of different layers may have the same value.
            label = max(*parts, *(other.label for other in segments)) + 1 if value in parts else value
            parts[label] = Part(label, name, box, layers[(*box, layer)] == value)
    return Grid.of(image), list(parts.values())


def label_image(grid: Grid, parts: Sequence[Part]) -> sitk.Image:
    """The parts as one label image that knows their names. Where they overlap, the smaller one shows."""
    return _with_names(grid.image(painted(parts, grid.shape)), {part.label: part.name for part in parts})


def check_apart(parts: Sequence[Part]) -> None:
    """Raise `SegmentChoiceError` if two parts share a voxel."""
    for one, other in combinations(parts, 2):
        if one.shared_voxels(other):
            raise SegmentChoiceError(
                f"The segments '{one.title}' and '{other.title}' overlap, and a voxel can have only one label. "
                "Remove the overlap, or choose segments that do not overlap:",
                {part.label: part.name for part in parts},
            )


def as_labels(image: sitk.Image) -> sitk.Image:
    """Make an image into plain labels.

    Parameters
    ----------
    image
        A label image, or Slicer's layers. A segment wholly inside another, such as a nodule's solid part, counts as
        that one.

    Returns
    -------
    A 3D image of unsigned 8- or 16-bit labels on the same grid.

    Raises
    ------
    InputError
        If the values are not whole numbers from 0 to 65535, or if segments overlap.
    """
    if image.GetNumberOfComponentsPerPixel() > 1:
        grid, parts = parts_of(image)
        check_apart(parts := outermost(parts))
        return label_image(grid, parts)
    names, image = segment_names(image), as_volume(image)
    if image.GetPixelID() in (sitk.sitkUInt8, sitk.sitkUInt16):
        return image
    values = sitk.GetArrayViewFromImage(image)
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= _MAX_LABEL or (values.dtype.kind == "f" and any(np.any(part % 1) for part in values)):
        raise InputError(
            f"The segmentation is not a label image: its values run from {low:.4g} to {high:.4g}, "
            f"where labels are whole numbers from 0 to {_MAX_LABEL}."
        )
    return _with_names(sitk.Cast(image, sitk.sitkUInt8 if high < 256 else sitk.sitkUInt16), names)


def labels_on_grid(image: sitk.Image, grid: Grid) -> np.ndarray:
    """Resample labels by nearest neighbour.

    Parameters
    ----------
    image
        A label image on any grid.
    grid
        The voxels to fill, usually `scan.grid`.

    Returns
    -------
    The labels as an array of the grid's shape, with 0 beyond the image.

    Raises
    ------
    InputError
        If the image has labels, but none falls on the grid.
    """
    image = as_labels(image)
    place = grid.image(np.zeros((1, 1, 1), np.uint8))
    geometry = (place.GetOrigin(), place.GetSpacing(), place.GetDirection())
    size = [int(count) for count in grid.shape[::-1]]
    labels = sitk.GetArrayFromImage(sitk.Resample(image, size, sitk.Transform(), sitk.sitkNearestNeighbor, *geometry))
    if not labels.any() and sitk.GetArrayViewFromImage(image).any():
        raise InputError("The segmentation lies outside the scan. It may belong to another scan.")
    return labels
