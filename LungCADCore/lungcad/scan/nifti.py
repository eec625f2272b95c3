"""Faults of NIfTI files that ITK passes over: it reads missing voxels and NaN as 0, and drops a shear."""

import gzip
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.grid import is_rectangular

SHEARED = "The file's axes are sheared, as by gantry tilt. Read the DICOM series instead, or resample the file."

_FLOAT_TYPES = {"16": "f4", "64": "f8"}
_HEADER_BYTES = 348
_CHUNK_BYTES = 2**22


def check_nifti(path: Path, field: Callable[[str], str]) -> None:
    """Raise `InputError` if the file with these header fields would be misread, or `EOFError` if it is cut off."""
    if int(field("sform_code")) > 0:
        if not is_rectangular(np.array([field(f"srow_{axis}").split()[:3] for axis in "xyz"], float).T):
            raise InputError(SHEARED)
    elif int(field("qform_code")) <= 0:
        raise InputError("The NIfTI file records no orientation (no qform or sform), so left and right are unknown.")
    voxels = math.prod(int(field(f"dim[{axis + 1}]")) for axis in range(int(field("dim[0]"))))
    start, length = int(float(field("vox_offset"))), voxels * int(field("bitpix")) // 8
    float_type = _FLOAT_TYPES.get(field("datatype"))
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
        size = file.seek(-4, 2) + 4
        # A whole gzip stream ends with its unpacked length, which saves unpacking integers twice.
        whole = int.from_bytes(file.read(), "little") == (start + length) % 2**32 if zipped else size >= start + length
    if float_type or not whole:
        try:
            _check_voxels(path, zipped, start, length, float_type)
        except (zlib.error, gzip.BadGzipFile) as error:
            raise EOFError from error


def _check_voxels(path: Path, zipped: bool, start: int, length: int, float_type: str | None) -> None:
    with gzip.open(path) if zipped else path.open("rb") as file:
        order = "<" if int.from_bytes(file.read(4), "little") == _HEADER_BYTES else ">"
        file.seek(start)
        for done in range(0, length, _CHUNK_BYTES):
            wanted = min(_CHUNK_BYTES, length - done)
            chunk = file.read(wanted)
            if len(chunk) < wanted:
                raise EOFError
            if float_type and not np.isfinite(np.frombuffer(chunk, order + float_type)).all():
                raise InputError("The file holds NaN or infinite values.")
