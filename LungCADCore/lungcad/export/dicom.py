"""The DICOM objects of an analysis. Importing this takes a second, so only DICOM input does."""

import warnings
from pathlib import Path

from pydicom import config

from lungcad.case import Assessment, Case, assess
from lungcad.export.dicom_seg import dicom_segmentation
from lungcad.export.dicom_source import NoDicomError, read_source
from lungcad.export.dicom_sr import measurement_report
from lungcad.export.segments import Segmentation
from lungcad.scan import Scan


def write_dicom(
    folder: Path,
    scan: Scan,
    segmentation: Segmentation,
    title: str,
    case: Case | None = None,
    assessment: Assessment | None = None,
) -> tuple[str, ...]:
    """Write `seg.dcm`, and `sr.dcm` given a case, where there is anything to put in them.

    Returns what the user should know about them, such as why there are none.
    """
    # Slicer's importer passes over empty segments, and gives their names to the next ones.
    segmentation = segmentation.without_empty()
    # pydicom's complaints about a source's faults quote the value, which may be a name.
    with warnings.catch_warnings(action="ignore"), config.disable_value_validation():
        try:
            source = read_source(scan)
        except NoDicomError as reason:
            return (f"No DICOM files were written: {reason}.",)
        seg = dicom_segmentation(source, segmentation, title) if segmentation.segments else None
        if seg is not None:
            seg.save_as(folder / "seg.dcm", enforce_file_format=True)
        if case is not None and any(finding.size for finding in case.findings):
            report = measurement_report(source, case, assessment or assess(case), segmentation, seg)
            report.save_as(folder / "sr.dcm", enforce_file_format=True)
    if seg is not None and source.resampled:
        return (
            "The scan was resampled on reading, so seg.dcm has slices of its own in the source's frame of reference. "
            "A viewer must resample it to show it on the source images.",
        )
    return ()
