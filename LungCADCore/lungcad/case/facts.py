"""What a case keeps about a scan, and what can be told from it about a nodule's place."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

import numpy as np

from lungcad.lungs import LEFT
from lungcad.lungs.side import lung_at
from lungcad.nodule.measure.coverage import shows_type
from lungcad.records import NOT_SAVED
from lungcad.scan import Point, Scan

Side = Literal["right", "left"]


@dataclass(frozen=True)
class ScanFacts:
    """Enough to check a pair of scans and to cite a series. Its saved form says nothing of who the patient is."""

    slice_thickness_mm: float | None = None
    """SliceThickness where known, else the spacing."""
    kernel: str | None = None
    contrast: bool | None = None
    study_date: date | None = None
    series_uid: str | None = None
    series_number: int | None = None
    patient_key: str | None = field(default=None, repr=False, compare=False, metadata=NOT_SAVED)
    """A digest of the patient ID. IDs are so few that any digest, salted or not, gives one away: it is never saved."""
    has_patient_id: bool = False
    id: str = "1"
    """Tells a case's prior scans apart."""
    vouched_for: bool = False
    """Of a prior: its patient ID did not agree with the current scan's, and the reader says that it is one patient."""
    slice_step_mm: float | None = None

    @property
    def shows_type(self) -> bool:
        """Whether the slices are thin enough to tell solid tissue from ground glass."""
        return shows_type(max(self.slice_thickness_mm or 0.0, self.slice_step_mm or 0.0))

    @classmethod
    def of(cls, scan: Scan) -> ScanFacts:
        info, step_mm = scan.info, round(float(scan.grid.axial().spacing_mm[0]), 3)
        return cls(
            info.slice_thickness_mm or step_mm,
            info.kernel,
            info.contrast,
            info.study_date,
            info.series_uid,
            info.series_number,
            hashlib.sha256(info.patient_id.encode()).hexdigest()[:16] if info.patient_id else None,
            bool(info.patient_id),
            slice_step_mm=step_mm,
        )

    @staticmethod
    def upgrade_record(data: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 1 held the digest itself."""
        return data | {"has_patient_id": data.get("patient_key") is not None}


def image_number(scan: Scan, point: Point) -> int | None:
    """The number that a viewer shows for the DICOM slice nearest to a point."""
    sources = scan.info.sources
    if not sources:
        return None
    normal = np.cross(scan.grid.steps[1], scan.grid.steps[2])
    heights = (np.array([source.position for source in sources]) - point) @ normal
    return sources[int(np.abs(heights).argmin())].number


def side_of(scan: Scan, point: Point) -> Side | None:
    """The side of the lung at a point, or None if no lung is near or its side is unsure."""
    label = lung_at(scan, point)
    return None if label is None else "left" if label == LEFT else "right"
