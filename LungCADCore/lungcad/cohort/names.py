"""Each case's ID and folder. Neither is ever made from a path, which may hold the patient's name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from lungcad.cohort.job import read_record

_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def folder_names(ids: Sequence[str], fingerprints: Sequence[str], out: Path) -> list[str]:
    """A name for each case that is safe on every system, and unique in the cohort whatever its letter case.

    Cases without an ID are numbered. One that is finished keeps its number, though rows were added or removed.
    """
    taken: set[str] = set()

    def take(names: Iterable[str]) -> str:
        name = next((name for name in names if name.casefold() not in taken), "")
        taken.add(name.casefold())
        return name

    names = []
    for safe in map(_safe, ids):
        names.append(safe and take(chain([safe], (f"{safe[:50]}_{number}" for number in count(2)))))
    earlier = defaultdict(list)
    for folder in sorted(out.glob("case-[0-9]*")):
        if record := read_record(folder):
            earlier[record[0]].append(folder.name)
    names = [name or take(earlier[fingerprint]) for name, fingerprint in zip(names, fingerprints, strict=True)]
    numbers = (f"case-{number:04}" for number in count(1))
    return [name or take(numbers) for name in names]


def _safe(case_id: str) -> str:
    # Sixty characters leave most of the 260 that a path may have on Windows.
    name = re.sub(r"[^\w-]+", "_", case_id).strip("_-")[:60] or (case_id and "case")
    return f"case-{name}" if _RESERVED_ON_WINDOWS.fullmatch(name) else name
