"""NRRD, NIfTI and MetaImage files.

SimpleITK is not used for these, because it passes over checksums, fills in missing voxels and geometry, ignores
units, mirrors one NRRD space, and on Windows opens no path that is not ASCII. The tests compare the two on sound files.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.metaimage import MetaImageFile
from lungcad.scan.nifti import NiftiFile
from lungcad.scan.nrrd import NrrdFile

ImageFile = NrrdFile | NiftiFile | MetaImageFile

_FORMATS: dict[tuple[str, str], type[ImageFile]] = {
    (".nrrd", ".nhdr"): NrrdFile,
    (".nii", ".nii.gz"): NiftiFile,
    (".mha", ".mhd"): MetaImageFile,
}


def is_image_file(path: Path) -> bool:
    """Whether the path is that of a NRRD, NIfTI or MetaImage file."""
    return _format(path) is not None and not path.is_dir()


def read_voxels(path: Path) -> np.ndarray:
    """The values (slice, row, column) of a file that need not record its geometry, such as a stack of patches."""
    with _opened(path) as file:
        return single_layer(file.voxels())


def read_placed(path: Path) -> tuple[np.ndarray, Grid, dict[str, str]]:
    """The values (slice, row, column, layer) of a file, where they lie, and the free fields of its header."""
    with _opened(path) as file:
        return file.voxels(), _grid(file.shape, *file.placement()), file.pairs


def check_header(path: Path) -> Grid:
    """Where a file's voxels lie, without reading them. Raises `InputError` if that is missing or contradictory."""
    with _opened(path) as file:
        return _grid(file.shape, *file.placement())


def check_voxels(path: Path) -> None:
    """Raise `InputError` if a file's voxels are cut off or fail their checksum. They are not held in memory."""
    with _opened(path) as file:
        file.data.check()


def single_layer(voxels: np.ndarray) -> np.ndarray:
    """The values without their axis of layers. Raises `InputError` if there are several."""
    if voxels.shape[3] > 1:
        raise InputError(
            "The image has several values a voxel: colours, or several volumes such as time points. "
            "Save one CT volume in HU as a 3D image."
        )
    return voxels[..., 0]


def _format(path: Path) -> type[ImageFile] | None:
    return next((kind for suffixes, kind in _FORMATS.items() if path.name.lower().endswith(suffixes)), None)


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile]:
    kind = _format(path)
    if kind is None:
        raise InputError("The file is not NRRD, NIfTI or MetaImage.")
    try:
        with np.errstate(all="ignore"):
            yield kind(path)
    except InputError:
        raise
    except (EOFError, LookupError, ValueError, TypeError, OverflowError) as error:
        raise InputError("The file cannot be read: it is cut off (truncated) or damaged.") from error


def _grid(shape: tuple[int, ...], origin: np.ndarray, steps: np.ndarray) -> Grid:
    """A 2D image becomes one slice of 1 mm, axial unless its file places it in space."""
    origin, steps = np.pad(origin, (0, 3 - len(origin))), np.pad(steps, [(0, 0), (0, 3 - steps.shape[1])])
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps = np.vstack([steps, normal / np.linalg.norm(normal)])
    if not (np.isfinite(origin).all() and np.isfinite(steps).all() and abs(np.linalg.det(steps)) > 1e-9):
        raise InputError("The file's voxel size or orientation is impossible: it is zero or not a number.")
    return Grid(shape, origin + 0.0, steps[::-1] + 0.0)  # Adding 0 turns -0 into 0.
