"""One case's work order, and the record that says it is finished."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from lungcad.cohort.table import Request
from lungcad.errors import InputError

FORMAT_VERSION = 2
RECORD = "batch-case.json"
MARKER = "batch.json"
THUMBNAIL = "thumbnail.png"

Rows = list[dict[str, Any]]

_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.MULTILINE | re.IGNORECASE)
_SAMPLE_BYTES = 2**14
"""Sixteen rows of a slice, whose noise tells any two scans apart."""


@dataclass(frozen=True)
class Job:
    """All that a worker is told. Of the table, it holds only what the analysis uses."""

    request: Request | None
    folder: Path
    software: str
    """The `software_digest` that the worker must have."""
    fingerprint: str


@dataclass(frozen=True)
class Outcome:
    """What a case adds to the cohort's tables."""

    rows: Rows
    regions: Rows = field(default_factory=list)
    """For parenchyma, the numbers of each lung, third and lobe."""

    @classmethod
    def failed(cls, reason: str) -> "Outcome":
        return cls([{"status": "failed", "reason": " ".join(reason.split())}])

    @property
    def has_files(self) -> bool:
        return self.rows[0]["status"] not in ("failed", "not run")


def fingerprint(request: Request | None, software: str, out: Path) -> str:
    """A digest that changes with anything that could change a case's results, but not when its files are moved."""
    if request and Path(request.model or "").is_absolute():
        request = replace(request, model=None)  # `software` covers its content.
    content = json.dumps(
        [request and asdict(request), software],
        default=lambda value: _stamps(value, out) if isinstance(value, Path) else str(value),
    )
    return hashlib.sha256(content.encode()).hexdigest()


def write_record(draft: Path, job: Job, outcome: Outcome) -> None:
    """Mark a draft folder as finished. Call it last, since it lists the other files."""
    files = sorted(path.name for path in draft.iterdir())
    record = {"format_version": FORMAT_VERSION, "fingerprint": job.fingerprint, "files": files, **asdict(outcome)}
    (draft / RECORD).write_text(json.dumps(record), encoding="utf-8")


def read_record(folder: Path) -> tuple[str, Outcome] | None:
    """The fingerprint and outcome of the case in a folder, if all its files are there."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if record["format_version"] <= FORMAT_VERSION:
            whole = all((folder / name).is_file() for name in record["files"])
            return (record["fingerprint"], Outcome(record["rows"], record.get("regions", []))) if whole else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    raise InputError(f"{folder} was written by a newer LungCAD. Update LungCAD, or choose another folder.")


def finished(job: Job) -> Outcome | None:
    """The case's outcome, if its folder holds every result of this very job."""
    record = read_record(job.folder)
    return record[1] if record and record[0] == job.fingerprint else None


def _stamps(path: Path, out: Path) -> list[object] | None:
    """The names, sizes and times of a scan's files. Hashing them all would take as long as reading the cohort.

    Files from one archive can agree in all three, so a sample from the middle of the scan is added.
    """
    root = path.parent if path.name.upper() == "DICOMDIR" else path
    try:
        if root.is_dir():
            files = sorted(file for file in root.rglob("*") if file.is_file() and not file.is_relative_to(out))
        else:
            files = [root, *_detached_data(root)]
        stamps = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
        middle = len(files) // 2
        with files[middle].open("rb") as file:
            file.seek(stamps[middle][1] // 2)
            return [stamps, hashlib.sha256(file.read(_SAMPLE_BYTES)).hexdigest()]
    except (OSError, IndexError):
        # The worker will say what is wrong with it.
        return None


def _detached_data(header: Path) -> list[Path]:
    """The file that holds the voxels of a .mhd or .nhdr header."""
    if header.suffix.lower() not in (".mhd", ".nhdr"):
        return []
    with header.open("rb") as file:
        named = [header.parent / name.decode(errors="replace") for name in _DATA_FILE.findall(file.read(2**16))]
    return [path for path in named if path.is_file()]
