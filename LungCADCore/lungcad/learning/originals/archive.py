"""LIDC-IDRI's scans, from the archive's DICOM files."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom

from lungcad.errors import InputError
from lungcad.scan import Scan
from lungcad.scan.reading import read_scan

_TAGS = ["SeriesInstanceUID", "ImagePositionPatient", "InstanceNumber", "Rows", "Columns"]


@dataclass(frozen=True, eq=False)
class Archived:
    """One series, as the readers saw it."""

    scan: Scan
    files: list[Path]
    heights_mm: np.ndarray
    """The S coordinate of each file, ascending. The scan's slices differ from them if uneven ones were interpolated."""

    def file_at(self, superior_mm: float) -> int:
        """The number of the file nearest to an S coordinate."""
        return int(np.abs(self.heights_mm - superior_mm).argmin())

    def slice_files(self) -> np.ndarray:
        """For each slice of the scan, the number of the nearest file."""
        grid = self.scan.grid
        return np.array([self.file_at(grid.origin[2] + index * grid.steps[0, 2]) for index in range(grid.shape[0])])


def read_series(patient: Path, uid: str) -> Archived:
    """Read a series from a patient's folder, which may also hold radiographs.

    A few series have two images at one height. As in pylidc, the one with the lower instance number counts.
    """
    headers = {path: pydicom.dcmread(path, specific_tags=_TAGS) for path in patient.rglob("*.dcm")}
    own = [path for path, header in headers.items() if header.get("SeriesInstanceUID") == uid]
    if not own:
        raise InputError("The annotated series is missing.")
    by_height: dict[float, Path] = {}
    for path in sorted(own, key=lambda path: headers[path].get("InstanceNumber") or 0):
        by_height.setdefault(float(headers[path].ImagePositionPatient[2]), path)
    heights_mm = sorted(by_height)
    files = [by_height[height] for height in heights_mm]
    with tempfile.TemporaryDirectory() as folder:
        scan = read_scan(patient if len(files) == len(own) else copy_files(files, Path(folder)), uid)
    if scan.grid.shape[1:] != (headers[files[0]].Rows, headers[files[0]].Columns):  # reading made room for a tilt
        raise InputError("Its slices are shifted against each other, so the outlines' pixels cannot be placed.")
    return Archived(scan, files, np.array(heights_mm))


def copy_files(files: list[Path], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(files):
        shutil.copyfile(path, folder / f"{number:04}.dcm")
    return folder
