"""One case's work order, and the record that says it is finished."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lungcad.cohort.settings import Settings
from lungcad.cohort.table import Entry
from lungcad.errors import InputError

FORMAT_VERSION = 1
RECORD = "batch-case.json"
THUMBNAIL = "thumbnail.png"

Rows = list[dict[str, Any]]

_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    entry: Entry
    settings: Settings
    folder: Path
    software: str
    """The `software_digest` that the worker must have."""
    fingerprint: str


def make_job(entry: Entry, settings: Settings, out: Path, software: str) -> Job:
    """A job whose fingerprint changes with anything that could change its results.

    Scans are known by their files' names, sizes and times: hashing them would take as long as reading the cohort.
    """
    if entry.context is None:
        entry = replace(entry, context=settings.context)
    inputs = asdict(entry) | {name: _stamps(getattr(entry, name), out) for name in ("scan", "lungs", "expiratory")}
    # A model file counts by its content, so that moving it, or the whole study, redoes nothing.
    model = None if Path(settings.model or "").is_absolute() else settings.model
    content = json.dumps([inputs, asdict(replace(settings, model=model, context=None)), software])
    return Job(entry, settings, out / entry.folder, software, hashlib.sha256(content.encode()).hexdigest())


def write_record(draft: Path, job: Job, rows: Rows) -> None:
    """Mark a draft folder as finished. Call it last, since it lists the other files."""
    files = sorted(path.name for path in draft.iterdir())
    record = {"format_version": FORMAT_VERSION, "fingerprint": job.fingerprint, "files": files, "rows": rows}
    (draft / RECORD).write_text(json.dumps(record), encoding="utf-8")


def finished_rows(job: Job) -> Rows | None:
    """The case's table rows, if its folder holds every result of this very job."""
    try:
        record = json.loads((job.folder / RECORD).read_text(encoding="utf-8"))
        newer = record["format_version"] > FORMAT_VERSION
        if not newer and record["fingerprint"] == job.fingerprint:
            return record["rows"] if all((job.folder / name).is_file() for name in record["files"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if newer:
        raise InputError(f"{job.folder} was written by a newer LungCAD. Update LungCAD, or choose another folder.")
    return None


def _stamps(path: Path | None, out: Path) -> list[tuple[str, int, int]] | None:
    if path is None:
        return None
    root = path.parent if path.name.upper() == "DICOMDIR" else path
    try:
        if root.is_dir():
            files = sorted(file for file in root.rglob("*") if file.is_file() and not file.is_relative_to(out))
        else:
            files = [root, *_detached_data(root)]
        return [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    except OSError:
        # The worker will say what is wrong with it.
        return None


def _detached_data(header: Path) -> list[Path]:
    """The file that holds the voxels of a .mhd or .nhdr header."""
    if header.suffix.lower() not in (".mhd", ".nhdr"):
        return []
    with header.open("rb") as file:
        named = [header.parent / name.decode(errors="replace") for name in _DATA_FILE.findall(file.read(2**16))]
    return [path for path in named if path.is_file()]
