"""A table of labelled regions of lung: patches in image files, or points in whole scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.feature_tables import require_files
from lungcad.learning.parallel import run_all
from lungcad.learning.parenchyma.cutting import cut_windows
from lungcad.progress import Progress, unwatched
from lungcad.scan import Point
from lungcad.scan.checks import check_hounsfield
from lungcad.scan.image_files import is_image_file, read_voxels
from lungcad.scan.reading import read_lung_mask, read_scan
from lungcad.tables.columns import ALIASES, read_point
from lungcad.tables.table import Row, Table, read_table


@dataclass(frozen=True, eq=False)
class Labels:
    """What is known of each region, in the table's order."""

    classes: np.ndarray
    subjects: np.ndarray | None
    overlaps: np.ndarray
    """Regions that share pixels share a number."""
    grouped_by: Literal["subject", "scan"] = "subject"
    """"scan" where some of `subjects` stand for a scan whose patient is unknown."""

    @property
    def names(self) -> list[str]:
        """The classes in the order in which they first appear."""
        return list(dict.fromkeys(self.classes.tolist()))

    def __getitem__(self, chosen: np.ndarray) -> "Labels":
        subjects = None if self.subjects is None else self.subjects[chosen]
        return Labels(self.classes[chosen], subjects, self.overlaps[chosen], self.grouped_by)


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions of a table that could be cut out, and why the others could not."""

    pixels: np.ndarray
    """HU (region, row, column)."""
    labels: Labels
    failures: dict[Row, str]

    def first_failure(self) -> InputError:
        row, reason = next(iter(self.failures.items()))
        return row.error("scan", f"cannot be used. {reason.rstrip('.')}")


@dataclass(frozen=True)
class _ScanTask:
    """All the regions in one scan. Each place is a point, the number of a frame, or None for a lone patch."""

    path: Path
    series: str | None
    lungs: Path | None
    places: list[Point | int | None]


def read_region_table(path: Path) -> Table:
    """Read a table of regions or of their features."""
    return read_table(path, ["label"], {**ALIASES, "label": ("class",)})


def parse_classes(text: str) -> dict[str, str]:
    """The class of each label, from a text such as "NL=NT,PLE=CL3+PL,PS"."""
    classes: dict[str, str] = {}
    for part in text.split(","):
        name, _, members = (piece.strip() for piece in part.partition("="))
        for label in map(str.strip, (members or name).split("+")):
            if not name or not label or label in classes:
                raise InputError(f'Cannot read the classes "{text}". Name each label once, as in NL=NT,PLE=CL3+PL.')
            classes[label] = name
    return classes


def read_labels(table: Table, classes: Mapping[str, str] | None = None) -> tuple[list[Row], Labels]:
    """The rows and their labels. With `classes`, labels are renamed and rows with any other are left out."""
    spellings: dict[str, str] = {}
    for row in table.rows:
        label = row.filled("label")
        if label != (first := spellings.setdefault(label.casefold(), label)):
            raise row.error("label", f"differs only in letter case from {first!r}. Spell them alike, or rename one")
    classes = classes or {label: label for label in spellings.values()}
    if absent := [label for label in classes if label not in spellings.values()]:
        raise InputError(f"{table.path.name} has no label {absent[0]}. It has: {', '.join(spellings.values())}.")
    rows = [row for row in table.rows if row.text("label") in classes]
    has_subjects = any(row.text("patient_id") for row in rows)
    return rows, Labels(
        np.array([classes[row.text("label")] for row in rows]),
        np.array([row.filled("patient_id") for row in rows]) if has_subjects else _scans(rows),
        # A row without a group gets one of its own, under a name that no cell can have.
        np.unique([row.text("overlap_group") or f"\n{row.line}" for row in rows], return_inverse=True)[1],
        "subject" if has_subjects else "scan",
    )


def lists_regions(table: Table) -> bool:
    """Whether the table points to pixels, and so is no table of features."""
    return "scan" in table


def cut_regions(
    rows: Sequence[Row], labels: Labels, size: int, jobs: int | None, progress: Progress = unwatched
) -> Regions:
    """The central square of each region: `size` pixels wide, or as wide as all patches allow.

    A region that cannot be cut, such as a point outside the lung, is left out. If most cannot, the table is
    more likely wrong than they are, and `InputError` is raised.
    """
    require_files(rows, "scan")
    require_files([row for row in rows if not row.is_missing("lungs")], "lungs")
    by_scan = defaultdict(list)
    for row in rows:
        by_scan[row.path("scan"), row.optional_text("series"), row.optional_path("lungs")].append(row)
    tasks = [_ScanTask(*files, [_place(row) for row in part]) for files, part in by_scan.items()]
    found: dict[Row, np.ndarray | InputError] = {}
    patients: dict[Row, str | None] = {}
    for part, (patient, patches) in zip(
        by_scan.values(), run_all(partial(_cut, size), tasks, jobs, progress), strict=True
    ):
        found.update(zip(part, patches, strict=True))
        patients.update(dict.fromkeys(part, patient))
    cut = {row: patch for row in rows if isinstance(patch := found[row], np.ndarray)}
    size = min([size, *(min(patch.shape) for patch in cut.values())])
    labels = labels[np.array([row in cut for row in rows])]
    regions = Regions(
        np.array([_central(patch, size) for patch in cut.values()]),
        _by_dicom_patient(labels, [patients[row] for row in cut]),
        {row: str(found[row]) for row in rows if row not in cut},
    )
    if 2 * len(cut) < len(rows):
        raise InputError(f"{len(regions.failures)} of {len(rows)} regions cannot be used. {regions.first_failure()}")
    return regions


def _by_dicom_patient(labels: Labels, patients: Sequence[str | None]) -> Labels:
    """Where the table names no patients, scans with one DICOM patient ID are one subject's. The ID is not kept."""
    if labels.subjects is None or labels.grouped_by == "subject":
        return labels
    first_scans: dict[str, str] = {}
    subjects = [
        first_scans.setdefault(p, scan) if p else scan for p, scan in zip(patients, labels.subjects, strict=True)
    ]
    return replace(labels, subjects=np.array(subjects), grouped_by="subject" if all(patients) else "scan")


def _scans(rows: Sequence[Row]) -> np.ndarray | None:
    """Without patient IDs, the points in one scan are still one subject's."""
    if not lists_regions(rows[0].table) or not all(map(read_point, rows)):
        return None
    numbers: dict[Path, int] = {}
    return np.array([f"scan {numbers.setdefault(row.path('scan'), len(numbers) + 1)}" for row in rows])


def _place(row: Row) -> Point | int | None:
    return read_point(row) or (None if row.is_missing("frame") else row.integer("frame"))


def _cut(size: int, task: _ScanTask) -> tuple[str | None, Sequence[np.ndarray | InputError]]:
    """The scan's patient ID, and the pixels of each of its regions or why it has none."""
    points = [place for place in task.places if isinstance(place, tuple)]
    try:
        if not points:
            return None, _frames(task, size)
        if len(points) < len(task.places):
            raise InputError("Some of its rows give a point, and some do not.")
        scan = read_scan(task.path, task.series)
        lungs = read_lung_mask(task.lungs, scan) if task.lungs else None
        return scan.info.patient_id, cut_windows(scan, points, size, lungs)
    except InputError as error:
        return None, [InputError(str(error))] * len(task.places)


def _frames(task: _ScanTask, size: int) -> list[np.ndarray | InputError]:
    # Patches often record no geometry, which `read_scan` insists on.
    stack = read_voxels(task.path) if is_image_file(task.path) else read_scan(task.path, task.series).array
    check_hounsfield(stack)
    if len(stack) > 1 and None in task.places:
        raise InputError("It has several slices, so each row needs a frame, or a point in the columns L, P and S.")
    return [
        _central(stack[frame], size).copy()
        if 0 <= frame < len(stack)
        else InputError(f"It has no frame {frame}: its frames run from 0 to {len(stack) - 1}.")
        for frame in (place if isinstance(place, int) else 0 for place in task.places)
    ]


def _central(patch: np.ndarray, size: int) -> np.ndarray:
    top, left = (max(length // 2 - size // 2, 0) for length in patch.shape)
    return patch[top : top + size, left : left + size]
