"""NRRD, NIfTI and MetaImage files, with the checks that SimpleITK's readers leave out."""

from pathlib import Path

import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.checks import check_size

_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}


def image_reader_name(path: Path) -> str | None:
    """The ITK reader for a file of this name, or `None` if it is not NRRD, NIfTI or MetaImage."""
    return next((name for suffix, name in _READERS.items() if path.name.lower().endswith(suffix)), None)


def read_image(path: Path) -> sitk.Image:
    """Read an image whole, having checked its size from the header."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_reader_name(path) or "")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size(reader.GetSize())
        return reader.Execute()
    except RuntimeError as error:
        raise InputError("The file cannot be read: it is cut off or damaged.") from error
