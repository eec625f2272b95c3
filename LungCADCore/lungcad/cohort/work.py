"""What a worker does with one case, on this machine or on a cluster."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from lungcad import pictures
from lungcad.case import Case, assess
from lungcad.case.reading import read_case
from lungcad.cohort.job import RECORD, THUMBNAIL, Job, Rows, write_record
from lungcad.cohort.settings import software_digest
from lungcad.errors import InputError
from lungcad.export.folders import NODULE_FILES, PARENCHYMA_FILES, export_nodules, export_parenchyma
from lungcad.export.nodule_data import nodule_row
from lungcad.export.parenchyma_data import parenchyma_rows
from lungcad.files import results_folder
from lungcad.parenchyma.analysis import label_parenchyma, measure_densitometry, with_expiration
from lungcad.parenchyma.slices import ThickSlicesError
from lungcad.scan import Scan
from lungcad.scan.checks import check_same_patient
from lungcad.scan.reading import read_scan, read_segmentation

CASE_FILES = (*NODULE_FILES, *PARENCHYMA_FILES, THUMBNAIL, RECORD)
_THUMBNAIL_PIXELS = 192


def run_job(job: Job) -> str | None:
    """Analyse a case into its folder, whole or not at all. Returns why it failed, or None."""
    try:
        _analyse(job)
    except InputError as error:
        return " ".join(str(error).split())
    except MemoryError:
        return "The worker has too little free memory for this scan."
    except OSError as error:
        return f"A file could not be read or written: {error.strerror or type(error).__name__}."
    except Exception as error:  # Whatever one scan brings about, the thousands after it must still run.
        return f"The analysis failed unexpectedly ({type(error).__name__}: {error})."
    return None


def _analyse(job: Job) -> None:
    entry, is_nodule = job.entry, job.settings.analysis == "nodule"
    if not job.folder.parent.is_dir():
        raise InputError("The worker does not see the results folder. A cluster needs a shared file system.")
    if software_digest(job.settings) != job.software:
        raise InputError("The worker has another LungCAD release or other models than the machine that sent the job.")
    if entry.scan is None:
        raise InputError("The row names no scan.")
    if is_nodule and not entry.clicks:
        raise InputError("The row has no point in L, P and S.")
    scan = read_scan(entry.scan, entry.series)
    with results_folder(job.folder, CASE_FILES, overwrite=True) as draft:
        rows = _nodules(job, scan, draft) if is_nodule else _parenchyma(job, scan, draft)
        quality = _quality(scan)
        write_record(draft, job, [row | quality | {"corrections": _corrections(scan, row)} for row in rows])


def _nodules(job: Job, scan: Scan, draft: Path) -> Rows:
    entry, settings = job.entry, job.settings
    points = [click.point for click in entry.clicks]
    case = read_case(
        scan, points, context=entry.context, patient=entry.patient, method=settings.method, model=settings.model
    )
    for finding, click in zip(case.findings, entry.clicks, strict=True):
        case = case.with_finding(replace(finding, name=click.name or finding.name, lobe=click.lobe))
    export_nodules(draft, scan, case)
    _close_ups(scan, case).save(draft / THUMBNAIL)
    assessment = assess(case)
    about_the_case = {
        "case_category": assessment.verdict.label,
        "missing_inputs": ", ".join(dict.fromkeys(question.key for question in assessment.questions)),
    }
    rows = [nodule_row(case, assessed) | about_the_case for assessed in assessment.findings]
    for row in rows:
        problem = row.pop("problem")
        row.update(status="no outline" if problem else "ok", reason=problem)
    return rows


def _close_ups(scan: Scan, case: Case) -> Image.Image:
    strip = Image.new("RGB", (_THUMBNAIL_PIXELS * len(case.findings), _THUMBNAIL_PIXELS))
    for place, finding in enumerate(case.findings):
        field_mm = max(50, 2 * finding.diameters.long.length_mm) if finding.diameters else 50
        picture = pictures.close_up(scan, finding.center, finding.nodule, field_mm=field_mm, size=_THUMBNAIL_PIXELS)
        strip.paste(picture, (place * _THUMBNAIL_PIXELS, 0))
    return strip


def _parenchyma(job: Job, scan: Scan, draft: Path) -> Rows:
    entry, settings = job.entry, job.settings
    lungs = read_segmentation(entry.lungs) if entry.lungs else None
    outcome: dict[str, str] = {"status": "ok"}
    try:
        result = label_parenchyma(
            scan,
            settings.stride,
            settings.allow_thick_slices,
            model=settings.model,
            lungs=lungs,
            harmonise=settings.harmonise,
            threads=1,
        )
    except ThickSlicesError as error:
        result, outcome = measure_densitometry(scan, lungs=lungs), {"status": "densitometry only", "reason": str(error)}
    if entry.expiratory:
        try:
            exhaled = read_scan(entry.expiratory)
            check_same_patient(scan, exhaled)
            result = with_expiration(result, exhaled)
        except InputError as error:
            raise InputError(f"The expiratory scan: {error}") from error
    export_parenchyma(draft, scan, result)
    pictures.thumbnail(scan, result).save(draft / THUMBNAIL)
    whole = parenchyma_rows(result)[0]
    return [{name: value for name, value in whole.items() if name not in ("region", "group")} | outcome]


def _quality(scan: Scan) -> dict[str, object]:
    info, spacing_mm = scan.info, scan.grid.axial().spacing_mm.round(4).tolist()
    return {
        "kernel": info.kernel,
        "slice_thickness_mm": info.slice_thickness_mm or spacing_mm[0],
        "slice_spacing_mm": spacing_mm[0],
        "pixel_mm": max(spacing_mm[1:]),
        "manufacturer": info.manufacturer,
        "contrast": info.contrast,
    }


def _corrections(scan: Scan, row: dict[str, object]) -> str:
    return " ".join(str(text) for text in (scan.info.resampling, row.get("corrections")) if text)
