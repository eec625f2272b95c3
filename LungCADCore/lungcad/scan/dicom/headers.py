"""The CT slices that DICOM files hold, from their headers alone."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.tag import Tag
from pydicom.uid import UID, ImplicitVRLittleEndian

from lungcad.errors import InputError
from lungcad.scan.checks import check_size
from lungcad.scan.dicom.attributes import frame_attribute, is_multi_frame, plane_steps, text_of
from lungcad.scan.dicom.kinds import why_not_ct, why_not_hounsfield
from lungcad.scan.dicom.skim import END_OF_FRAGMENTS, PREAMBLE_BYTES, UNDEFINED_LENGTH, Skimmed, skim

# What differs between the files of a series. Some anonymisers give each its own frame of reference.
_OWN = ("SOPInstanceUID", "FrameOfReferenceUID", "InstanceNumber", "ImagePositionPatient")
_OWN_TAGS = [int(Tag(keyword)) for keyword in _OWN]
_TAGS = frozenset(_OWN_TAGS).union(
    int(Tag(keyword))
    for keywords in (
        "MediaStorageSOPClassUID SpecificCharacterSet SOPClassUID Modality ImageType",
        "SeriesInstanceUID SeriesNumber SeriesDescription AcquisitionNumber Manufacturer ConvolutionKernel",
        "PatientID PatientName PatientAge PatientBirthDate PatientSex StudyDate",
        "ContrastBolusAgent ContrastBolusAgentSequence LossyImageCompression",
        "DerivationDescription DerivationCodeSequence VolumeBasedCalculationTechnique",
        "ImageOrientationPatient PixelSpacing NominalScannedPixelSpacing SliceThickness",
        "RescaleSlope RescaleIntercept RescaleType PixelPaddingValue PixelRepresentation PixelData",
        "SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns BitsAllocated BitsStored",
        "SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence",
    )
    for keyword in keywords.split()
)
_USUAL_HEADER_BYTES = 2**15
"""A scanner's header has a few thousand. A longer one is left to pydicom."""


class NotASliceError(Exception):
    """The file is sound but holds no CT slice. The message says what it holds."""


class DamagedFileError(Exception):
    """The file is DICOM but cannot be read whole."""

    def __init__(self, series_uid: str = "") -> None:
        self.series_uid = series_uid


class Instance(NamedTuple):
    """What is a file's own."""

    path: Path
    uid: str
    frame_of_reference_uid: str
    number: int | None
    pixels_start: int
    pixels_length: int


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice: a classic file, or a frame of a multi-frame one."""

    instance: Instance = field(repr=False)
    header: Dataset = field(repr=False)
    """Shared with the files that differ from this one only in `instance` and `position`."""
    index: int
    position: np.ndarray
    steps: np.ndarray
    """The LPS displacement to the next row and to the next column."""
    slope: float
    intercept: float

    def get(self, keyword: str) -> Any:
        """An attribute of this slice, wherever the file keeps it; `None` if it is absent or empty."""
        return frame_attribute(self.header, self.index, keyword)


class HeaderReader:
    """Reads many files, and decodes a header only if it says something that no earlier one did."""

    def __init__(self) -> None:
        self._seen: dict[tuple, Frame] = {}

    def frames(self, path: Path) -> list[Frame]:
        """The CT slices of a file. Raises `NotASliceError`, `DamagedFileError`, `OSError` or `InputError`."""
        with path.open("rb", buffering=0) as file:
            start = file.read(_USUAL_HEADER_BYTES)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(END_OF_FRAGMENTS), 0))
            end = file.read()
        if not looks_like_dicom(path, start):
            raise NotASliceError("files that are not DICOM")
        skimmed = skim(start, _TAGS)
        if skimmed is None or not (end == END_OF_FRAGMENTS or skimmed.pixels_start + skimmed.pixels_length <= size):
            return _decoded_frames(path)
        own = [skimmed.values.pop(tag, b"").rstrip(b"\0 ") for tag in _OWN_TAGS]
        shared = (skimmed.pixels_length, *skimmed.values.items())
        if shared in self._seen:
            with suppress(ValueError):
                return [_like(self._seen[shared], path, skimmed, own)]
        frames = _decoded_frames(path)
        if not is_multi_frame(frames[0].header) and frames[0].instance.pixels_start == skimmed.pixels_start:
            self._seen[shared] = frames[0]
        return frames


def looks_like_dicom(path: Path, start: bytes) -> bool:
    """Whether a file that starts with these bytes is meant to be DICOM."""
    if start[PREAMBLE_BYTES - 4 : PREAMBLE_BYTES] == b"DICM":
        return True
    # Old archives leave out the preamble. A name that starts with a dot is a file manager's note.
    named_so = path.suffix.lower() in (".dcm", ".ima") and not path.name.startswith(".")
    return (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\0") or named_so


def transfer_syntax(header: Dataset) -> UID:
    return header.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian


def _like(other: Frame, path: Path, skimmed: Skimmed, own: list[bytes]) -> Frame:
    uid, space, number, position = (value.decode() for value in own)
    instance = Instance(path, uid, space, _whole_number(number), skimmed.pixels_start, skimmed.pixels_length)
    return replace(other, instance=instance, position=_position(position.split("\\")))


def _decoded_frames(path: Path) -> list[Frame]:
    series_uid = ""
    try:
        # Values longer than 256 bytes, above all the pixels, are not read now.
        header = pydicom.dcmread(path, defer_size=256, force=True, specific_tags=list(_TAGS))
        if kind := why_not_ct(header):
            raise NotASliceError(kind)
        count = int(header.get("NumberOfFrames") or 1)
        shape = (count, int(header.Rows), int(header.Columns))
        check_size(shape)
        series_uid = text_of(header, "SeriesInstanceUID")
        pixels: Any = header.get_item("PixelData", keep_deferred=True)
        _check_whole(path, header, pixels, shape)
        uid, space, number = (text_of(header, keyword) for keyword in _OWN[:3])
        instance = Instance(path, uid, space, _whole_number(number), pixels.value_tell, pixels.length)
        return [_frame(instance, header, index, count) for index in range(count)]
    except (NotASliceError, InputError):
        raise
    except Exception as error:  # pydicom has no common base for what a damaged file makes it raise.
        raise DamagedFileError(series_uid) from error


def _check_whole(path: Path, header: Dataset, pixels: Any, shape: tuple[int, int, int]) -> None:
    if pixels.length == UNDEFINED_LENGTH:
        return  # pydicom has walked the compressed fragments to their end.
    held = pixels.length if transfer_syntax(header).is_deflated else path.stat().st_size - pixels.value_tell
    if min(held, pixels.length) < np.prod(shape) * header.BitsAllocated // 8:
        raise EOFError


def _frame(instance: Instance, header: Dataset, index: int, count: int) -> Frame:
    if kind := why_not_hounsfield(header, index):
        raise NotASliceError(kind)
    position, cosines, spacing, slope, intercept = (
        frame_attribute(header, index, keyword)
        for keyword in (
            "ImagePositionPatient",
            "ImageOrientationPatient",
            "PixelSpacing",
            "RescaleSlope",
            "RescaleIntercept",
        )
    )
    # SimpleITK writes a slice that has no modality as a secondary capture, and keeps its pixel size here.
    spacing = spacing or header.get("NominalScannedPixelSpacing") or None
    if position is None or cosines is None or spacing is None or (count > 1 and not is_multi_frame(header)):
        raise NotASliceError("images without a position, an orientation or a pixel spacing")
    steps = plane_steps(cosines, spacing)
    if not np.linalg.det(steps @ steps.T) > 0:
        raise ValueError("impossible orientation or pixel spacing")
    return Frame(instance, header, index, _position(position), steps, float(slope or 1), float(intercept or 0))


def _position(numbers: Any) -> np.ndarray:
    position = np.array(numbers, float).reshape(3)
    if not np.isfinite(position).all():
        raise ValueError("impossible position")
    return position


def _whole_number(text: str) -> int | None:
    try:
        return int(text)
    except ValueError:
        return None
