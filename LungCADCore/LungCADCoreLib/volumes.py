"""Volume nodes as scans, and scans as volume nodes."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from lungcad.errors import InputError
from lungcad.scan import Grid, Scan, ScanInfo
from lungcad.scan.checks import check_hounsfield
from lungcad.scan.grid import is_rectangular
from lungcad.scan.image_files import is_image_file
from lungcad.scan.projections import check_no_projection
from lungcad.scan.reading import read_scan
from LungCADCoreLib import application, copies
from LungCADCoreLib.coordinates import grid_from_matrix, matrix_from_grid
from LungCADCoreLib.copies import check_intact
from LungCADCoreLib.geometry_check import check_geometry

LUNG_WINDOW_HU = 1500.0
LUNG_LEVEL_HU = -600.0
"""The width and centre of the lung window that radiologists commonly use."""
_OFF_GRID_VOXELS = 0.25
"""More than a header's rounding moves a slice, and too little to take it for its neighbour."""
_REFUSAL = "LungCAD.Refusal"
_no_projections: set[int] = set()
"""Images by their time of change. VTK never gives the same time twice."""


def voxels_of(image: Any) -> np.ndarray:
    """A view (slice, row, column) of a `vtkImageData`. It keeps the memory alive if the image goes."""
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def grid_of(volume: Any) -> Grid:
    """The geometry of a volume node in its own frame."""
    image = volume.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None or image.GetNumberOfPoints() == 0:
        raise InputError(_("The volume {name} is empty.").format(name=volume.GetName()))
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    grid = grid_from_matrix(image.GetDimensions()[::-1], slicer.util.arrayFromVTKMatrix(matrix))
    return replace(grid, origin=grid.to_lps(image.GetExtent()[4::-2]))


def scan_of(volume: Any) -> Scan:
    """The volume as a scan in its own frame, sharing its voxels. Call it on the main thread; use it on any."""
    if volume is None:
        raise InputError(_("Choose a CT first."))
    check_intact(volume)
    grid = grid_of(volume)
    if volume.GetImageData().GetNumberOfScalarComponents() != 1:
        raise InputError(_("{name} is a colour or vector image, not a CT.").format(name=volume.GetName()))
    # Slicer mends gantry tilt and uneven slices by such a transform, so the voxels beneath it may be stretched.
    transform = volume.GetParentTransformNode()
    if transform and not transform.IsTransformToWorldLinear():
        raise InputError(
            _(
                "The CT is under a non-linear transform, such as Slicer's correction for gantry tilt or uneven "
                "slices. Harden the transform in the Data module first."
            )
        )
    if not is_rectangular(grid.steps):
        raise InputError(_("The CT's axes are sheared, as by gantry tilt. Resample it in Crop Volume first."))
    check_geometry(volume, grid)
    voxels = voxels_of(volume.GetImageData())
    voxels.flags.writeable = False
    return Scan.from_array(voxels, grid, _placed(_info_of(volume), voxels, grid))


def loaded_cts() -> list[Any]:
    """The scene's volumes whose values and headers can be those of a CT."""
    found = []
    for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if volume.GetClassName() == "vtkMRMLScalarVolumeNode" and not volume.GetHideFromEditors():
            with suppress(InputError):
                grid_of(volume)
                check_hounsfield(voxels_of(volume.GetImageData()))
                _info_of(volume)
                found.append(volume)
    return found


def _info_of(volume: Any) -> ScanInfo:
    """What the DICOM headers say, if any. A refusal, as of a MIP, stays with the volume for when its files are gone."""
    uids, storage = volume.GetAttribute("DICOM.instanceUIDs") or "", volume.GetStorageNode()
    listed = [storage.GetNthFileName(n) for n in range(storage.GetNumberOfFileNames())] if storage else []
    found = _read_info(uids, () if uids or not storage else tuple(filter(None, listed or [storage.GetFileName()])))
    if found is not None:
        volume.SetAttribute(_REFUSAL, found if isinstance(found, str) else None)
    if refusal := volume.GetAttribute(_REFUSAL):
        raise InputError(refusal)
    if isinstance(found, ScanInfo):
        return found
    _check_no_projection(volume.GetImageData())
    return ScanInfo()


def _check_no_projection(image: Any) -> None:
    """Once for each state of the voxels, since every refresh asks."""
    if image.GetMTime() not in _no_projections:
        check_no_projection(voxels_of(image))
        _no_projections.add(image.GetMTime())


@lru_cache(maxsize=4)
def _read_info(instance_uids: str, file_names: tuple[str, ...]) -> ScanInfo | str | None:
    """The headers of a volume from the DICOM module or from Add Data, why it is no CT, or None without DICOM files."""
    files = [*map(application.dicom_file, dict.fromkeys(instance_uids.split())), *map(Path, file_names)]
    found: list[Path] = [path for path in files if path and path.is_file() and not is_image_file(path)]
    if not files or len(found) < len(files):
        return None
    from pydicom.misc import is_dicom  # pydicom loads only for DICOM

    from lungcad.scan.dicom import read_info

    try:
        return read_info(found) if instance_uids or is_dicom(found[0]) else None
    except InputError as error:
        return str(error)


def forget_headers() -> None:
    """Drop the remembered DICOM headers, as the database may have changed."""
    _read_info.cache_clear()


def _placed(info: ScanInfo, voxels: np.ndarray, grid: Grid) -> ScanInfo:
    """The headers, without their source images unless those are this volume's slices."""
    if not info.sources:
        return info
    indices = grid.to_index([source.position for source in info.sources])
    strays = np.abs(indices - np.round(indices) * (1, 0, 0)).max(axis=1)
    in_place = strays.max() < _OFF_GRID_VOXELS
    if in_place and sorted(np.round(indices[:, 0])) == list(range(len(voxels))):
        return info
    # A volume that was moved or resampled is sound. One that holds an image unchanged but misplaced is not.
    unmoved = (np.abs(indices) < 1e-3).all(axis=1).any()
    if unmoved and not in_place and _holds_unchanged(voxels, info.sources[strays.argmax()].path):
        raise InputError(
            _(
                "The DICOM slices are tilted or unevenly spaced, and Slicer loaded them stretched. In the DICOM "
                "settings, set the acquisition geometry regularization to harden, and load the series again."
            )
        )
    return replace(info, sources=())


def _holds_unchanged(voxels: np.ndarray, path: Path) -> bool:
    images = read_scan(path).array
    if len(images) > 1:  # a multi-frame file, which the library has read into its true geometry
        return not np.array_equal(images, voxels)
    return any(np.array_equal(images[0], plane) for plane in voxels)


def fill_volume(volume: Any, array: np.ndarray, grid: Grid) -> None:
    """Give a volume node a copy of this array, and its geometry."""
    volume.SetIJKToRASMatrix(matrix_from_grid(grid))
    slicer.util.updateVolumeFromArray(volume, array)


def add_volume(scan: Scan, name: str) -> Any:
    """A new volume node that holds a copy of the scan."""
    scene = slicer.mrmlScene
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    copies.clear(volume)
    fill_volume(volume, scan.array, scan.grid)
    volume.CreateDefaultDisplayNodes()
    return volume


def apply_lung_window(volume: Any) -> None:
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(LUNG_WINDOW_HU, LUNG_LEVEL_HU)
