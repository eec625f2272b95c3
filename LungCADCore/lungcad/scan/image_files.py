"""NRRD, NIfTI and MetaImage files, with the checks that SimpleITK's readers leave out."""

from pathlib import Path

import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.checks import check_size
from lungcad.scan.nifti import SHEARED, check_nifti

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
    """Read an image whole, having checked its header."""
    name = image_reader_name(path)
    if name is None:
        raise InputError("The file is not NRRD, NIfTI or MetaImage.")
    # SimpleITK ends the whole process on such a path.
    if any("\ud800" <= character <= "\udfff" for character in str(path)):
        raise InputError("The path holds characters that are not valid Unicode. Rename the file or its folder.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(name)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size(reader.GetSize(), reader.GetNumberOfComponents())
        if name == "NiftiImageIO":
            check_nifti(path, reader.GetMetaData)
        return reader.Execute()
    except (RuntimeError, EOFError) as error:
        if "Failed to allocate memory" in str(error):
            raise MemoryError from error
        # ITK's own text is of no use here, and quotes the path, which may hold a name.
        raise InputError(SHEARED if "orthonormal" in str(error) else _damage(path)) from error


def _damage(path: Path) -> str:
    detached = ", or the data file that it names is missing" if path.suffix.lower() in (".mhd", ".nhdr") else ""
    return f"The file cannot be read: it is cut off (truncated) or damaged{detached}."
