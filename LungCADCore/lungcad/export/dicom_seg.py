"""A binary DICOM Segmentation."""

from typing import Any

import highdicom as hd
import numpy as np
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from lungcad.export.dicom_source import SourceSeries, instance_uids
from lungcad.export.segments import LUNG, TERMS, Segment, Segmentation
from lungcad.export.wording import SOFTWARE
from lungcad.notices import RESEARCH_USE
from lungcad.scan.dicom.attributes import is_multi_frame
from lungcad.version import __version__

_SERIES_NUMBER = 9001
"""Far above a scanner's own numbers, so that a viewer lists it after the images."""
LONG_STRING_BYTES, SHORT_TEXT_BYTES, LONG_TEXT_BYTES = 64, 1024, 10240
"""The most that DICOM's LO, ST and LT hold (PS3.5, table 6.2-1)."""


def new_series(number: int, description: str) -> dict[str, Any]:
    """The arguments that highdicom takes for a new object in a series of its own."""
    return {
        "series_instance_uid": generate_uid(None),
        "series_number": number,
        "series_description": f"{SOFTWARE} {description} (research only)",
        "sop_instance_uid": generate_uid(None),
        "instance_number": 1,
        "manufacturer": SOFTWARE,
        "manufacturer_model_name": SOFTWARE,
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def fitted(text: str, limit_bytes: int = LONG_STRING_BYTES) -> str:
    """Text as one DICOM value, in which a backslash would start a second."""
    plain = " ".join("".join(c if c.isprintable() else " " for c in text.replace("\\", "/")).split())
    return plain.encode()[:limit_bytes].decode(errors="ignore") or "unnamed"


def dicom_segmentation(source: SourceSeries, segmentation: Segmentation, title: str) -> Dataset:
    """The segments, none of them empty, on the source's own slices. Frames that hold nothing are left out."""
    descriptions = [_description(segment) for segment in segmentation.segments]
    about = new_series(_SERIES_NUMBER, title)
    about.update(content_label=title.upper(), content_description=RESEARCH_USE)
    parts = []
    # Given overlapping segments at once, highdicom wants a whole volume for each: gigabytes, for a few dozen nodules.
    for layer in segmentation.layers:
        labels = source.grid.from_axial(segmentation.grid.to_axial(layer))
        used = np.flatnonzero(labels.max(axis=(1, 2)))
        if planes := [_plane(source, index) for index in used.tolist()]:
            parts.append(hd.seg.Segmentation(planes, labels[used], "BINARY", descriptions, **about))
    dataset = parts[0] if len(parts) == 1 else _merged(parts)
    dataset.LossyImageCompression = "01" if source.lossy else "00"
    dataset.ImageComments = fitted(" ".join(segmentation.notices), LONG_TEXT_BYTES)
    _refer_to_source(dataset, source)
    dataset.update(source.identity)
    return dataset


def _plane(source: SourceSeries, index: int) -> Dataset:
    """A slice as a classic CT image, whatever file it came in. Its UID holds its index until `_refer_to_source`."""
    grid = source.grid
    plane = source.stand_in(CTImageStorage, f"1.{index}")
    plane.Rows, plane.Columns = grid.shape[1:]
    plane.ImagePositionPatient = _decimals(
        grid.to_lps((index, 0, 0)) if source.resampled else source.frames[index].position
    )
    plane.ImageOrientationPatient = _decimals((grid.steps / grid.spacing_mm[:, None])[[2, 1]])
    plane.SpacingBetweenSlices, *pixel_mm = _decimals(grid.spacing_mm)
    plane.PixelSpacing, plane.SliceThickness = pixel_mm, plane.SpacingBetweenSlices
    return plane


def _plane_index(groups: Dataset) -> int:
    return int(groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID.removeprefix("1."))


def _merged(parts: list[hd.seg.Segmentation]) -> hd.seg.Segmentation:
    """The first part, with the frames of all."""
    whole = parts[0]
    frames = [groups for part in parts for groups in part.PerFrameFunctionalGroupsSequence]
    highest_first = sorted(set(map(_plane_index, frames)), reverse=True)
    places = {index: place for place, index in enumerate(highest_first, 1)}
    for groups in frames:
        content = groups.FrameContentSequence[0]
        content.DimensionIndexValues = [content.DimensionIndexValues[0], places[_plane_index(groups)]]
    # Frames follow each other bit by bit, so a part need not end on a byte.
    bits = [
        np.unpackbits(
            np.frombuffer(part.PixelData, np.uint8),
            count=part.NumberOfFrames * part.Rows * part.Columns,
            bitorder="little",
        )
        for part in parts
    ]
    whole.PixelData = np.packbits(np.concatenate(bits), bitorder="little").tobytes()
    whole.PerFrameFunctionalGroupsSequence, whole.NumberOfFrames, whole.SegmentsOverlap = frames, len(frames), "YES"
    return whole


def _decimals(values: np.ndarray) -> list[str]:
    return [format_number_as_ds(value) for value in values.round(10).ravel().tolist()]


def _refer_to_source(dataset: Dataset, source: SourceSeries) -> None:
    """Put the real instances in the stand-ins' place."""
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        if source.resampled:
            del groups.DerivationImageSequence
            continue
        derivation = groups.DerivationImageSequence[0]
        (stand_in,), frame = derivation.SourceImageSequence, source.frames[_plane_index(groups)]
        reference = _reference(*instance_uids(frame))
        reference.PurposeOfReferenceCodeSequence = stand_in.PurposeOfReferenceCodeSequence
        reference.SpatialLocationsPreserved = "YES"
        derivation.SourceImageSequence = [reference]
        if is_multi_frame(frame.header):
            reference.ReferencedFrameNumber = frame.index + 1
    instances = [_reference(*uids) for uids in source.instances()]
    dataset.SourceImageSequence = dataset.ReferencedSeriesSequence[0].ReferencedInstanceSequence = instances


def _reference(sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = sop_class_uid, sop_instance_uid
    return reference


def _description(segment: Segment) -> hd.seg.SegmentDescription:
    category, kind, lung = (Code(value, "SCT", meaning) for value, meaning in (*TERMS[segment.kind], LUNG))
    name, family, version = segment.algorithm
    algorithm = hd.AlgorithmIdentificationSequence(name, getattr(codes.cid7162, family), fitted(version))
    return hd.seg.SegmentDescription(
        segment.number,
        fitted(segment.name),
        category,
        kind,
        segment.made,
        None if segment.made == "MANUAL" else algorithm,
        tracking_uid=generate_uid(None),
        tracking_id=fitted(segment.name, SHORT_TEXT_BYTES),
        anatomic_regions=[lung],
        display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
    )
