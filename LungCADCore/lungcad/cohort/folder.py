"""The results folder of a cohort: whose it is, and the table of all cases."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lungcad.cohort.job import FORMAT_VERSION, RECORD, THUMBNAIL, Job, Rows
from lungcad.cohort.work import CASE_FILES
from lungcad.errors import InputError
from lungcad.export.results import write_rows
from lungcad.files import DRAFT_PREFIX, ResultsExistError, written_whole

TABLE = "results.csv"
_MARKER = "batch.json"
_FIRST_COLUMNS = (
    *("id", "scan", "series", "status", "reason", "folder", "thumbnail"),
    *("kernel", "slice_thickness_mm", "slice_spacing_mm", "pixel_mm", "manufacturer", "contrast", "corrections"),
)


def claim(out: Path, cohort: Path, jobs: Sequence[Job], *, overwrite: bool = False) -> None:
    """Mark the folder as this cohort's. Raises `ResultsExistError` if running would replace other results."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, but the results need a folder.")
    if (out / TABLE).exists() and (out / TABLE).samefile(cohort):
        raise InputError(f"The table of results would replace the cohort table, {TABLE}. Choose another folder.")
    marker = {
        "format_version": FORMAT_VERSION,
        "cohort": cohort.name,
        "analysis": jobs[0].settings.analysis,
        # A path may hold the patient's name.
        "cases": [[job.entry.id, hashlib.sha256(job.entry.scan_text.encode()).hexdigest()[:16]] for job in jobs],
    }
    if not overwrite and (other := _other_results(out, marker, jobs)):
        raise ResultsExistError(f"{out} already holds {other}. Choose another folder.")
    with written_whole(out / _MARKER) as draft:
        draft.write_text(json.dumps(marker), encoding="utf-8")
    # A run that is killed must not leave the table of the run before beside newer cases.
    (out / TABLE).unlink(missing_ok=True)


def write_cohort_table(out: Path, jobs: Sequence[Job], rows: Mapping[str, Rows]) -> Rows:
    """Write and return the rows of every case, in the cohort's order. `rows` is keyed by folder name."""
    table = []
    for entry in (job.entry for job in jobs):
        for row in rows[entry.folder]:
            table.append({"id": entry.id, "scan": entry.scan_text, "series": entry.series, **row})
            if row["status"] not in ("failed", "not run"):
                table[-1].update(folder=entry.folder, thumbnail=f"{entry.folder}/{THUMBNAIL}")
    # The fullest row first, so that the order of columns does not depend on which case comes first.
    names = (name for row in sorted(table, key=len, reverse=True) for name in row)
    write_rows(out / TABLE, list(dict.fromkeys((*_FIRST_COLUMNS, *names))), table)
    return table


def remove_drafts(out: Path, jobs: Sequence[Job]) -> None:
    """Clear away what killed workers left half written."""
    for folder in (out, *(job.folder for job in jobs)):
        for draft in folder.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(draft, ignore_errors=True)


def _other_results(out: Path, marker: dict, jobs: Sequence[Job]) -> str | None:
    try:
        earlier = json.loads((out / _MARKER).read_text(encoding="utf-8"))
        if earlier["format_version"] > FORMAT_VERSION:
            return "the results of a newer LungCAD"
        if earlier["analysis"] != marker["analysis"]:
            return f"the results of the {earlier['analysis']} analysis"
        if earlier["cohort"] != marker["cohort"] and set(map(tuple, earlier["cases"])) - set(
            map(tuple, marker["cases"])
        ):
            return f"the results of another cohort, {earlier['cohort']}"
        return None
    except FileNotFoundError:
        pass
    except (ValueError, KeyError, TypeError):
        return f"a {_MARKER} that is damaged or is not LungCAD's"
    if (out / TABLE).exists():
        return f"a {TABLE} that `lungcad batch` did not write"
    for job in jobs:
        if not (job.folder / RECORD).exists() and any((job.folder / name).exists() for name in CASE_FILES):
            return f"other results in {job.folder.name}"
    return None
