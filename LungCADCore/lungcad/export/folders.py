"""Which files each analysis writes."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element

from lungcad.case import Assessment, Case, assess
from lungcad.errors import InputError
from lungcad.export.nodule_data import NODULE_COLUMNS, nodule_content, nodule_row
from lungcad.export.nodule_page import nodule_page
from lungcad.export.nrrd import write_seg_nrrd
from lungcad.export.page import write_page
from lungcad.export.parenchyma_data import parenchyma_content, parenchyma_rows
from lungcad.export.parenchyma_page import parenchyma_page
from lungcad.export.placement import same_voxels
from lungcad.export.results import write_results, write_rows
from lungcad.export.segments import Segmentation, class_segments, lung_segments, nodule_segments, threshold_segments
from lungcad.export.wording import report_text
from lungcad.files import results_folder
from lungcad.parenchyma.maps import DENSITY_LEGEND, RESPONSE_LEGEND
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.scan import Scan
from lungcad.threads import side_by_side

NODULE_FILES = ("report.html", "report.txt", "nodules.json", "nodules.csv", "nodules.seg.nrrd", "seg.dcm", "sr.dcm")
PARENCHYMA_FILES = (
    *("report.html", "parenchyma.json", "parenchyma.csv"),
    *("labels.nrrd", "parenchyma.seg.nrrd", "lungs.seg.nrrd", "density.seg.nrrd", "response.seg.nrrd", "seg.dcm"),
)


@dataclass(frozen=True)
class Exported:
    """What an export wrote."""

    report: Path
    """The page to open."""
    notes: tuple[str, ...]
    """To show the user, such as why there are no DICOM files."""
    sheet: Element = field(repr=False, compare=False)
    """What the report shows, as an HTML element."""


def export_nodules(
    folder: str | PathLike[str],
    scan: Scan,
    case: Case,
    *,
    prior: Scan | Mapping[str, Scan] | None = None,
    show_patient_name: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write the report, tables and segmentations of a case.

    Parameters
    ----------
    folder
        Made if need be. Its files appear together or not at all, and files of other names are left alone.
    scan, case
        The scan, and the nodules marked on it.
    prior
        The most recent prior scan, or several by their ids in `case.priors`, for the report's pictures.
    show_patient_name
        Whether the report shows the patient's name and ID.
    overwrite
        Whether earlier results may be replaced.

    Returns
    -------
    The report's path, and notes to show.

    Raises
    ------
    lungcad.files.ResultsExistError
        If the folder holds earlier results, and `overwrite` is not set.
    InputError
        If the folder cannot be written to, or the outlines are not of this scan.
    """
    with results_folder(Path(folder), NODULE_FILES, overwrite=overwrite) as draft:
        assessment, segmentation = assess(case), nodule_segments(scan.grid, case)
        notes, page = side_by_side(
            lambda: _write_outlines(draft, scan, segmentation, case, assessment),
            lambda: nodule_page(scan, case, assessment, prior, show_patient_name),
        )
        content = nodule_content(case, assessment) | {"export_notes": notes}
        write_results(draft / "nodules.json", "nodules", scan, content)
        write_rows(draft / "nodules.csv", NODULE_COLUMNS, [nodule_row(case, one) for one in assessment.findings])
        (draft / "report.txt").write_text(report_text(case, assessment) + "\n", encoding="utf-8", errors="replace")
        write_page(draft / "report.html", page)
    return Exported(Path(folder, "report.html"), notes, page)


def export_parenchyma(
    folder: str | PathLike[str],
    scan: Scan,
    result: ParenchymaResult,
    *,
    show_patient_name: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write the report, tables and label images of a parenchyma result.

    Parameters
    ----------
    folder, show_patient_name, overwrite
        As for `export_nodules`.
    scan, result
        The scan, and its labels or its densitometry alone. A result without labels gets no image of classes.

    Returns
    -------
    The report's path, and notes to show.

    Raises
    ------
    lungcad.files.ResultsExistError
        If the folder holds earlier results, and `overwrite` is not set.
    InputError
        If the folder cannot be written to, or the result does not lie on this scan's voxels.
    """
    if not same_voxels(result.grid, scan.grid):
        raise InputError("The labels do not lie on this scan's voxels. Was the scan moved or replaced since?")
    with results_folder(Path(folder), PARENCHYMA_FILES, overwrite=overwrite) as draft:
        notes, page = side_by_side(
            lambda: _write_labels(draft, scan, result), lambda: parenchyma_page(scan, result, show_patient_name)
        )
        content, rows = parenchyma_content(result) | {"export_notes": notes}, parenchyma_rows(result)
        write_results(draft / "parenchyma.json", "parenchyma", scan, content)
        write_rows(draft / "parenchyma.csv", list(rows[0]), rows)
        write_page(draft / "report.html", page)
    return Exported(Path(folder, "report.html"), notes, page)


def _write_outlines(
    draft: Path, scan: Scan, segmentation: Segmentation, case: Case, assessment: Assessment
) -> tuple[str, ...]:
    if segmentation.segments:
        write_seg_nrrd(draft / "nodules.seg.nrrd", segmentation)
    return write_dicom_objects(draft, scan, segmentation, "nodules", case, assessment)


def _write_labels(draft: Path, scan: Scan, result: ParenchymaResult) -> tuple[str, ...]:
    write_seg_nrrd(draft / "lungs.seg.nrrd", lung_segments(result))
    for name, array, legend in (
        ("density.seg.nrrd", result.density_array, DENSITY_LEGEND),
        ("response.seg.nrrd", result.response_array, RESPONSE_LEGEND),
    ):
        if array is not None:
            write_seg_nrrd(draft / name, threshold_segments(result, array, legend))
    if not result.has_labels:
        return write_dicom_objects(draft, scan, lung_segments(result), "lungs")
    classes = class_segments(result)
    write_seg_nrrd(draft / "parenchyma.seg.nrrd", classes)
    # With a single layer, the two formats differ in name alone.
    shutil.copyfile(draft / "parenchyma.seg.nrrd", draft / "labels.nrrd")
    return write_dicom_objects(draft, scan, classes, "parenchyma")


def write_dicom_objects(
    folder: Path,
    scan: Scan,
    segmentation: Segmentation,
    title: str,
    case: Case | None = None,
    assessment: Assessment | None = None,
) -> tuple[str, ...]:
    """Write `seg.dcm`, and `sr.dcm` given a case, if the scan came from DICOM. Returns notes for the user."""
    if not scan.info.sources:
        return ()
    from lungcad.export.dicom import write_dicom

    return write_dicom(folder, scan, segmentation, title, case, assessment)
