"""Scans and segmentations from files. No message quotes a path, because paths often hold patients' names."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.checks import check_hounsfield
from lungcad.scan.grid import is_rectangular
from lungcad.scan.image_files import image_reader_name, read_image
from lungcad.scan.labels import as_labels
from lungcad.scan.nifti import SHEARED
from lungcad.scan.scan import Scan
from lungcad.scan.stacking import stack_slices

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def read_scan(path: str | PathLike[str], series: str | int | None = None) -> Scan:
    """Read CT from a DICOM folder or file, NRRD, NIfTI or MetaImage. Raises `InputError` with the cause if it cannot.

    Where a folder holds several CT series, `series` chooses one: its number, its UID, or words of its description.
    """
    with _opening(path) as source:
        if source.is_file() and source.suffix.lower() in _PICTURES:
            raise InputError(
                "The file is a picture, usually 8-bit, with no Hounsfield units (HU) and no geometry. "
                "CT is read from DICOM, NRRD, NIfTI or MetaImage."
            )
        if source.is_file() and image_reader_name(source):
            return _scan_of_image(read_image(source))
        from lungcad.scan.dicom import read_dicom  # pydicom takes longer to import than a crop takes to read.

        scan = read_dicom(source, series)
        check_hounsfield(scan.array)
        return scan


def read_segmentation(path: str | PathLike[str]) -> sitk.Image:
    """Read a label image or Slicer's `.seg.nrrd`. `lungcad.scan.labels.segment_names` gives the labels' names."""
    with _opening(path) as source:
        return as_labels(read_image(source))


@contextmanager
def _opening(path: str | PathLike[str]) -> Iterator[Path]:
    try:
        source = Path(path).expanduser()
        if not str(path) or not source.exists():
            raise InputError("The file or folder was not found: it does not exist.")
        # An unreadable file is better named as that than as a damaged one.
        if source.is_file():
            source.open("rb").close()
        yield source
    except OSError as error:
        raise InputError(f"The file or folder cannot be read: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError("The image is too large for the memory that is free.") from error


def _scan_of_image(image: sitk.Image) -> Scan:
    scan = Scan(image)
    check_hounsfield(scan.array)
    from_nrrd = image.HasMetaDataKey("ITK_InputFilterName") and "Nrrd" in image.GetMetaData("ITK_InputFilterName")
    if from_nrrd and not image.HasMetaDataKey("NRRD_space") and set(image.GetSpacing()) == {1} and image.GetDepth():
        raise InputError("The NRRD file records neither a voxel size nor an orientation. Save it with its geometry.")
    if is_rectangular(scan.grid.steps):
        return scan
    axial = scan.axial()
    if not is_rectangular(axial.grid.steps[1:]):
        raise InputError(SHEARED)
    positions = axial.grid.origin + np.arange(len(axial.array))[:, None] * axial.grid.steps[0]
    return stack_slices(axial.array, positions, axial.grid.steps[1:], scan.info)
