"""The DICOM series that a SEG or SR refers to: its slices, and whose they are."""

from dataclasses import dataclass, field

import numpy as np
import pydicom
from pydicom import config
from pydicom.datadict import dictionary_VR
from pydicom.dataset import Dataset
from pydicom.uid import (
    HTJ2K,
    JPEG2000,
    UID,
    CTImageStorage,
    EnhancedCTImageStorage,
    JPEGBaseline8Bit,
    JPEGExtended12Bit,
    JPEGLSNearLossless,
    generate_uid,
)
from pydicom.valuerep import validate_value

from lungcad.errors import InputError
from lungcad.export.placement import same_voxels
from lungcad.scan import Grid, Scan
from lungcad.scan.dicom.attributes import is_multi_frame, text_of
from lungcad.scan.dicom.headers import DamagedFileError, Frame, HeaderReader, NotASliceError, transfer_syntax

# The standard wants these present, though they may be empty.
_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName"),
)
_OPTIONAL = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
# An archive files the objects by these, so they are copied even where they break the standard.
_VERBATIM = ("PatientName", "PatientID")
_LOSSY = (JPEGBaseline8Bit, JPEGExtended12Bit, JPEGLSNearLossless)
_TOLERANCE_VOXELS = 0.25
"""As far as reading lets a slice with a rounded position lie from its place."""


class NoDicomError(InputError):
    """DICOM objects cannot be made for this scan. The message says why."""


@dataclass(frozen=True, eq=False)
class SourceSeries:
    grid: Grid
    """The scan's voxels in the order of the source's rows and columns, or the scan's own grid if it was resampled."""
    frames: tuple[Frame, ...]
    """One for each slice of `grid`, unless `resampled`."""
    resampled: bool
    study_uid: str
    series_uid: str
    frame_of_reference_uid: str
    identity: Dataset = field(repr=False)
    """The patient and study attributes, for `Dataset.update`."""

    @property
    def lossy(self) -> bool:
        """Whether any slice has been through lossy compression, which all that is derived from it must say."""
        return any(_is_lossy(frame.header) for frame in self.frames)

    def instances(self) -> list[tuple[str, str]]:
        """The SOP class and instance UID of each source file."""
        return list(dict.fromkeys(instance_uids(frame) for frame in self.frames))

    def stand_in(self, sop_class_uid: str, sop_instance_uid: str) -> Dataset:
        """A header for highdicom, which would copy a real one's faults, and quote its patient's name in warnings."""
        header = Dataset()
        for keyword in _REQUIRED:
            setattr(header, keyword, None)
        header.SOPClassUID, header.SOPInstanceUID, header.Modality = sop_class_uid, sop_instance_uid, "CT"
        header.StudyInstanceUID, header.SeriesInstanceUID = self.study_uid, self.series_uid
        header.FrameOfReferenceUID = self.frame_of_reference_uid
        return header


def instance_uids(frame: Frame) -> tuple[str, str]:
    """The SOP class and instance UID of a frame's file. A class that an anonymiser made up or removed is put right."""
    kind = text_of(frame.header, "SOPClassUID")
    if not UID(kind).keyword:
        kind = EnhancedCTImageStorage if is_multi_frame(frame.header) else CTImageStorage
    return kind, frame.instance.uid


def read_source(scan: Scan) -> SourceSeries:
    """Read the headers of the scan's files again. Raises `NoDicomError` if they cannot be referred to."""
    paths = list(dict.fromkeys(source.path for source in scan.info.sources))
    try:
        reader = HeaderReader()
        frames = [frame for path in paths for frame in reader.frames(path)]
        header = pydicom.dcmread(paths[0], stop_before_pixels=True, force=True)
    except (OSError, DamagedFileError, NotASliceError) as error:
        raise NoDicomError("the source DICOM files can no longer be read") from error
    if not header.get("StudyInstanceUID") or not all(f.instance.uid and f.get("SeriesInstanceUID") for f in frames):
        raise NoDicomError("the source files lack the UIDs that a reference needs")
    if scan.info.series_uid not in (None, *{frame.get("SeriesInstanceUID") for frame in frames}):
        raise NoDicomError("the source DICOM files were replaced by another series")
    resampled = scan.info.resampling is not None
    grid, frames = (scan.grid, frames) if resampled else _matched(scan.grid, frames)
    return SourceSeries(
        grid,
        tuple(frames),
        resampled,
        header.StudyInstanceUID,
        header.SeriesInstanceUID,
        header.get("FrameOfReferenceUID") or generate_uid(None),
        _identity(header),
    )


def _is_lossy(header: Dataset) -> bool:
    stated, syntax = text_of(header, "LossyImageCompression"), transfer_syntax(header)
    # JPEG 2000's syntax for any quality is believed to be lossless only where the header says so.
    return stated == "01" or syntax in _LOSSY or (syntax in (JPEG2000, HTJ2K) and stated != "00")


def _matched(grid: Grid, frames: list[Frame]) -> tuple[Grid, list[Frame]]:
    """The grid with the source's own axes, and the frame at each of its slices."""
    steps, header = frames[0].steps, frames[0].header
    normal = np.cross(steps[1], steps[0])
    axis = int(np.abs(grid.steps @ normal / grid.spacing_mm).argmax())
    positions = np.array([frame.position for frame in frames])
    stack = Grid(
        (grid.shape[axis], header.Rows, header.Columns),
        positions[(positions @ normal).argmin()],
        np.vstack([grid.steps[axis] * np.sign(grid.steps[axis] @ normal), steps]),
    )
    indices = stack.to_index(positions)
    places = np.rint(indices) * (1, 0, 0)
    at_place = dict(zip(places[::-1, 0].astype(int).tolist(), frames[::-1], strict=True))
    if (
        not same_voxels(stack, grid, _TOLERANCE_VOXELS)
        or np.abs(indices - places).max() > _TOLERANCE_VOXELS
        or sorted(at_place) != list(range(stack.shape[0]))
    ):
        raise NoDicomError("the volume was moved, cropped or resampled after it was read from DICOM")
    return stack, [at_place[place] for place in sorted(at_place)]


def _identity(header: Dataset) -> Dataset:
    identity = Dataset()
    for keyword in (*_REQUIRED, *_OPTIONAL):
        value = header.get(keyword)
        if keyword in _VERBATIM or _is_valid(keyword, value):
            setattr(identity, keyword, None if value is None else str(value))
        elif keyword in _REQUIRED:
            setattr(identity, keyword, None)
    if header.get("PatientIdentityRemoved") == "YES":
        identity.PatientIdentityRemoved = "YES"
        identity.DeidentificationMethod = "As in the source images"
    identity.SpecificCharacterSet = "ISO_IR 192"
    return identity


def _is_valid(keyword: str, value: object) -> bool:
    if not value or isinstance(value, pydicom.multival.MultiValue):
        return False
    if keyword == "PatientSex":
        return value in ("F", "M", "O")
    try:
        validate_value(dictionary_VR(keyword), str(value), config.RAISE)
    except ValueError:
        return False
    return True
