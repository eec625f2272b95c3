"""What a worker does with one case, on this machine or on a cluster."""

import re
from dataclasses import replace
from pathlib import Path

from PIL import Image

from lungcad import pictures
from lungcad.case import Case, assess
from lungcad.cohort.columns import in_column_words
from lungcad.cohort.job import MARKER, RECORD, THUMBNAIL, Job, Outcome, write_record
from lungcad.cohort.results import MARK
from lungcad.cohort.settings import software_digest
from lungcad.errors import InputError
from lungcad.export.folders import NODULE_FILES, PARENCHYMA_FILES, export_nodules, export_parenchyma
from lungcad.export.nodule_data import nodule_row
from lungcad.export.parenchyma_data import parenchyma_rows
from lungcad.files import results_folder
from lungcad.pipelines.nodules import NoduleRequest, run_nodules
from lungcad.pipelines.parenchyma import ParenchymaRequest, run_parenchyma
from lungcad.scan import Scan

CASE_FILES = (RECORD, *NODULE_FILES, *PARENCHYMA_FILES, THUMBNAIL)
_THUMBNAIL_PIXELS = 192
"""The side of each nodule's picture."""
_PATH = re.compile(r"""(?<![^\s'"(])(/|[A-Za-z]:[\\/]|\\\\)\S.*""", re.DOTALL)
"""An absolute path and all that follows it, since a path may hold spaces."""


def run_job(job: Job) -> Outcome:
    """Analyse a case into its folder, whole or not at all.

    The outcome is returned as well as recorded, because a network drive may show the folder to others only later.
    """
    try:
        return _analyse(job)
    except InputError as error:
        reason = in_column_words(str(error))
        return Outcome.failed(reason[:1].upper() + reason[1:])
    except MemoryError:
        return Outcome.failed("The worker has too little free memory for this scan.")
    except OSError as error:
        return Outcome.failed(f"A file could not be read or written: {error.strerror or type(error).__name__}.")
    except Exception as error:  # Whatever one scan brings about, the thousands after it must still run.
        return Outcome.failed(f"The analysis failed unexpectedly ({described(error)}).")


def described(error: BaseException) -> str:
    """A library's error in words, cut off where it starts to quote a path."""
    return f"{type(error).__name__}: {_PATH.sub('...', str(error))}"


def _analyse(job: Job) -> Outcome:
    request = job.request
    if request is None:
        raise InputError("The row names no scan.")
    if not _is_shared(job.folder.parent):
        raise InputError("The worker does not see the results folder. A cluster needs a shared file system.")
    if software_digest(request.model) != job.software:
        raise InputError("The worker has another LungCAD release or other models than the machine that sent the job.")
    with results_folder(job.folder, CASE_FILES, overwrite=True) as draft:
        scan, outcome = _nodules(request, draft) if isinstance(request, NoduleRequest) else _parenchyma(request, draft)
        quality = _quality(scan)
        outcome = replace(
            outcome, rows=[row | quality | {"corrections": _corrections(scan, row)} for row in outcome.rows]
        )
        write_record(draft, job, outcome)
    return outcome


def _is_shared(out: Path) -> bool:
    """Whether this is the folder that the run marked, and not one of the same name on the worker's own disk."""
    # NFS remembers for a minute that a name was absent, but asks the server again when the folder is listed.
    return (out / MARKER).exists() or (out.is_dir() and any(path.name == MARKER for path in out.iterdir()))


def _nodules(request: NoduleRequest, draft: Path) -> tuple[Scan, Outcome]:
    if not request.marks and not request.find:
        raise InputError("The row has no point in L, P and S, and shows its nodule in no other way.")
    run = run_nodules(request)
    scan, case = run.scan, run.case
    export_nodules(draft, scan, case, prior=run.priors)
    _close_ups(scan, case).save(draft / THUMBNAIL)
    assessment = assess(case)
    about_the_case = {
        "case_category": assessment.verdict.label,
        "missing_inputs": ", ".join(dict.fromkeys(question.key for question in assessment.questions)),
        "scan_notes": " ".join(run.notes) or None,
    }
    rows = []
    for assessed in assessment.findings:
        row = nodule_row(case, assessed) | about_the_case | {MARK: run.marks.get(assessed.finding.id)}
        problem = row.pop("problem")
        status = "unconfirmed" if not assessed.finding.confirmed else "no outline" if problem else "ok"
        rows.append(row | {"status": status, "reason": problem})
    if run.not_searched:
        rows.append(about_the_case | {"status": "not searched", "reason": run.not_searched})
    return scan, Outcome(rows or [about_the_case | {"status": "none found"}])


def _close_ups(scan: Scan, case: Case) -> Image.Image:
    strip = Image.new("RGB", (_THUMBNAIL_PIXELS * max(len(case.findings), 1), _THUMBNAIL_PIXELS))
    for place, finding in enumerate(case.findings):
        # The usual close-up of 50 mm, or twice the size of a mass.
        field_mm = max(50, 2 * finding.diameters.long.length_mm) if finding.diameters else 50
        picture = pictures.close_up(scan, finding.center, finding.nodule, field_mm=field_mm, size=_THUMBNAIL_PIXELS)
        strip.paste(picture, (place * _THUMBNAIL_PIXELS, 0))
    return strip


def _parenchyma(request: ParenchymaRequest, draft: Path) -> tuple[Scan, Outcome]:
    run = run_parenchyma(request, threads=1)
    export_parenchyma(draft, run.scan, run.result)
    pictures.thumbnail(run.scan, run.result).save(draft / THUMBNAIL)
    regions = parenchyma_rows(run.result)
    whole = {name: value for name, value in regions[0].items() if name not in ("region", "group")}
    status = {"status": "densitometry only" if run.without_labels else "ok", "reason": run.without_labels}
    return run.scan, Outcome([whole | status], regions)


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
