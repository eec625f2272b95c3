"""Scans and segmentations from files."""

from os import PathLike
from pathlib import Path

import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.checks import check_hounsfield
from lungcad.scan.image_files import image_reader_name, read_image
from lungcad.scan.scan import Scan, as_volume


def read_scan(path: str | PathLike[str], series: str | int | None = None) -> Scan:
    """Read CT from a DICOM folder or file, NRRD, NIfTI or MetaImage."""
    path = Path(path)
    if not path.exists():
        raise InputError("There is no such file or folder.")
    if path.is_file() and image_reader_name(path):
        scan = Scan(read_image(path))
    else:
        from lungcad.scan.dicom import read_dicom

        scan = read_dicom(path, series)
    check_hounsfield(scan.array)
    return scan


def read_segmentation(path: str | PathLike[str]) -> sitk.Image:
    """Read a label image."""
    return as_volume(read_image(Path(path)))
