"""A binary DICOM Segmentation."""

from typing import Any

import highdicom as hd
import numpy as np
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from lungcad.export.dicom_source import SourceSeries
from lungcad.export.segments import LUNG, TERMS, Segment, Segmentation
from lungcad.export.wording import SOFTWARE
from lungcad.notices import RESEARCH_USE
from lungcad.version import __version__

_SERIES_NUMBER = 9001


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


def fitted(text: str, limit_bytes: int = 64) -> str:
    """Text as one DICOM value, in which a backslash would start a second."""
    plain = " ".join("".join(c if c.isprintable() else " " for c in text.replace("\\", "/")).split())
    return plain.encode()[:limit_bytes].decode(errors="ignore") or "unnamed"


def dicom_segmentation(source: SourceSeries, segmentation: Segmentation, title: str) -> Dataset:
    """The segments on the source's own slices. Frames that hold nothing are left out."""
    layers = [source.grid.from_axial(segmentation.grid.to_axial(layer)) for layer in segmentation.layers]
    used = np.flatnonzero(np.any([layer.any(axis=(1, 2)) for layer in layers], axis=0))
    if len(layers) == 1:
        pixels = layers[0][used]
    else:
        masks = np.zeros((len(segmentation.segments), len(used), *source.grid.shape[1:]), bool)
        for mask, segment in zip(masks, segmentation.segments, strict=True):
            np.equal(layers[segment.layer][used], segment.number, out=mask)
        pixels = np.moveaxis(masks, 0, -1)
    dataset = hd.seg.Segmentation(
        [_plane(source, index) for index in used.tolist()],
        pixels,
        hd.seg.SegmentationTypeValues.BINARY,
        [_description(segment) for segment in segmentation.segments],
        content_label=title.upper(),
        content_description=RESEARCH_USE,
        **new_series(_SERIES_NUMBER, title),
    )
    dataset.ImageComments = fitted(" ".join(segmentation.notices), 10240)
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


def _decimals(values: np.ndarray) -> list[str]:
    return [format_number_as_ds(value) for value in values.round(10).ravel().tolist()]


def _refer_to_source(dataset: Dataset, source: SourceSeries) -> None:
    """Put the real instances in the stand-ins' place."""
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        if source.resampled:
            del groups.DerivationImageSequence
            continue
        derivation = groups.DerivationImageSequence[0]
        (stand_in,) = derivation.SourceImageSequence
        frame = source.frames[int(stand_in.ReferencedSOPInstanceUID.removeprefix("1."))]
        reference = _reference(frame.header.SOPClassUID, frame.header.SOPInstanceUID)
        reference.PurposeOfReferenceCodeSequence = stand_in.PurposeOfReferenceCodeSequence
        reference.SpatialLocationsPreserved = "YES"
        derivation.SourceImageSequence = [reference]
        if "PerFrameFunctionalGroupsSequence" in frame.header:
            reference.ReferencedFrameNumber = frame.index + 1
    instances = [_reference(*uids) for uids in source.instances()]
    dataset.SourceImageSequence = dataset.ReferencedSeriesSequence[0].ReferencedInstanceSequence = instances


def _reference(sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = sop_class_uid, sop_instance_uid
    return reference


def _description(segment: Segment) -> hd.seg.SegmentDescription:
    category, kind, lung = (Code(value, "SCT", meaning) for value, meaning in (*TERMS[segment.kind], LUNG))
    family = {
        "nodule": codes.cid7162.DeformableModels,
        "tissue class": codes.cid7162.ArtificialIntelligence,
    }.get(segment.kind, codes.cid7162.MorphologicalOperations)
    algorithm = hd.AlgorithmIdentificationSequence(SOFTWARE, family, __version__)
    return hd.seg.SegmentDescription(
        segment.number,
        fitted(segment.name),
        category,
        kind,
        segment.made,
        None if segment.made == "MANUAL" else algorithm,
        tracking_uid=generate_uid(None),
        tracking_id=fitted(segment.name, 1024),
        anatomic_regions=[lung],
        display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
    )
