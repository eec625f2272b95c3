"""What DICOM headers say about a scan."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

Sex = Literal["female", "male"]
MAX_AGE_YEARS = 125
"""Nobody is known to have lived beyond 122."""


@dataclass(frozen=True)
class SourceImage:
    """One DICOM slice."""

    path: Path = field(repr=False)
    position: tuple[float, float, float]
    """ImagePositionPatient."""
    number: int | None = None
    """The image number that a viewer shows: InstanceNumber, or the frame's number in a multi-frame file."""


@dataclass(frozen=True)
class ScanInfo:
    """Facts beyond the voxels. `None` means unknown, as all are for NRRD and NIfTI."""

    slice_thickness_mm: float | None = None
    kernel: str | None = None
    manufacturer: str | None = None
    contrast: bool | None = None
    patient_id: str | None = field(default=None, repr=False)
    patient_name: str | None = field(default=None, repr=False)
    age_years: int | None = None
    sex: Sex | None = None
    study_date: date | None = None
    series_uid: str | None = None
    series_number: int | None = None
    series_description: str | None = None
    resampling: str | None = None
    """A sentence on why the voxels were interpolated on reading. The grid then differs from that of `sources`."""
    sources: tuple[SourceImage, ...] = field(default=(), repr=False)
    frame_of_reference_uid: str | None = None

    def is_other_patient(self, other: "ScanInfo") -> bool:
        """Whether both scans have a patient ID, and not the same."""
        return bool(self.patient_id and other.patient_id) and self.patient_id != other.patient_id
