"""Slicer guesses where a file's header is silent or contradicts itself. The library does not, so it has the say."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import vtk
from slicer.i18n import tr as _
from slicer.util import arrayFromVTKMatrix

from lungcad.errors import InputError
from lungcad.scan import Grid
from lungcad.scan.image_files import check_header, is_image_file
from LungCADCoreLib.coordinates import grid_from_matrix

_REFUSAL, _REFUSED_STEPS = "LungCAD.GeometryRefusal", "LungCAD.RefusedSteps"


def check_geometry(volume: Any, grid: Grid) -> None:
    """Refuse a volume whose voxel size or orientation Slicer has guessed or misread, until the user changes it.

    The refusal stays with the volume, since saving the scene writes the wrong geometry into a sound file.
    """
    storage = volume.GetStorageNode()
    if storage and storage.GetFileName() and not volume.GetModifiedSinceRead():
        path = Path(storage.GetFullNameFromFileName())
        with suppress(OSError):  # the file may be gone
            header = _header(path, path.stat().st_mtime_ns) if is_image_file(path) else grid
            if refusal := header if isinstance(header, str) else _disagreement(header, grid):
                volume.SetAttribute(_REFUSAL, refusal)
                volume.SetAttribute(_REFUSED_STEPS, _steps(volume))
    if is_refused(volume):
        raise InputError(volume.GetAttribute(_REFUSAL))


def is_refused(node: Any) -> bool:
    """Whether it is a volume that still has the geometry for which `check_geometry` refused it."""
    refused = node.GetAttribute(_REFUSED_STEPS)
    return bool(refused) and refused == _steps(node)


def _steps(volume: Any) -> str:
    """To a micrometre, which survives saving. Adding zero turns -0.0 into 0.0."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return str((np.round(grid_from_matrix((1, 1, 1), arrayFromVTKMatrix(matrix)).steps, 3) + 0.0).tolist())


@lru_cache(maxsize=8)
def _header(path: Path, _modified: int) -> Grid | str:
    try:
        return check_header(path)
    except InputError as error:
        return str(error)


def _disagreement(header: Grid, loaded: Grid) -> str | None:
    # Slicer may reverse the order of the slices, and centre the volume.
    if any(np.allclose(header.steps * [[sign], [1], [1]], loaded.steps, atol=0.01) for sign in (1, -1)):
        return None
    return _(
        "Slicer has read this file with another voxel size or orientation than its header gives. "
        "Correct them under Volume Information in the Volumes module."
    )
