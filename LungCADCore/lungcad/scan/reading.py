"""Scans and segmentations from files. No message quotes a path, because paths often hold patients' names."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.checks import check_hounsfield, check_mask_geometry
from lungcad.scan.grid import Grid, is_rectangular
from lungcad.scan.image_files import is_image_file, read_placed, single_layer
from lungcad.scan.labels import as_labels, check_apart, choose_segments, is_lung_name, label_image, parts_of
from lungcad.scan.parts import Part, outermost
from lungcad.scan.projections import check_no_projection
from lungcad.scan.scan import Scan
from lungcad.scan.stacking import stack_slices

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


class NamedMask(NamedTuple):
    """One outline of a segmentation."""

    name: str
    """Empty if the file gives none."""
    mask: sitk.Image
    """1 inside and 0 outside, cropped to the outline and one voxel around it."""


def read_scan(path: str | PathLike[str], series: str | int | None = None) -> Scan:
    """Read a CT scan.

    Parameters
    ----------
    path
        A DICOM folder, searched at any depth, or a DICOM, NRRD, NIfTI or MetaImage file.
    series
        Where a folder holds several CT series: the number, the UID, or words of the description or kernel of one.

    Returns
    -------
    The scan, in HU and LPS millimetres. If its voxels had to be interpolated, `scan.info.resampling` says why.

    Raises
    ------
    lungcad.scan.dicom.series.SeriesChoiceError
        If `series` fits none or several, or is needed and not given. The message lists the series.
    InputError
        If the file is missing or damaged, is not CT in HU, or has no trustworthy geometry.
    """
    with _opening(path) as source:
        if source.is_file() and source.suffix.lower() in _PICTURES:
            raise InputError(
                "The file is a picture, usually 8-bit, with no Hounsfield units (HU) and no geometry. "
                "CT is read from DICOM, NRRD, NIfTI or MetaImage."
            )
        if is_image_file(source):
            return _scan_of_image(source)
        from lungcad.scan.dicom import read_dicom  # pydicom takes longer to import than a crop takes to read.

        scan = read_dicom(source, series)
        check_hounsfield(scan.array)
        return scan


def read_segmentation(
    path: str | PathLike[str], scan: Scan | None = None, segments: Collection[str] | None = None
) -> sitk.Image:
    """Read a label image, Slicer's `.seg.nrrd`, a DICOM SEG or an RTSTRUCT as one label image.

    Parameters
    ----------
    path
        The file, or a folder that holds one DICOM SEG or RTSTRUCT.
    scan
        The scan that the segmentation belongs to. An RTSTRUCT needs it, and any other form is checked against it.
    segments
        The names or numbers of the segments to read. Case is ignored, and * stands for any text. By default all are
        read, and one wholly inside another, such as a nodule's solid part, counts as that one.

    Returns
    -------
    The labels, on a grid of their own. In `lungcad.scan.labels`, `segment_names` gives their names, and
    `labels_on_grid` puts them on the scan's voxels.

    Raises
    ------
    lungcad.scan.labels.SegmentChoiceError
        If segments overlap, the choice fits none, or an RTSTRUCT has several structures and none was chosen.
    InputError
        If the file cannot be read, or belongs to another scan.
    """
    with _opening(path) as source:
        if not segments and is_image_file(source):
            return as_labels(_read_mask(source, scan))
        grid, parts = _read_parts(source, scan, segments)
        check_apart(parts := parts if segments else outermost(parts))
        return label_image(grid, parts)


def read_lung_mask(path: str | PathLike[str], scan: Scan, segments: Collection[str] | None = None) -> sitk.Image:
    """Read a mask of the lungs or the lobes, in any form that `read_segmentation` reads.

    Parameters
    ----------
    path
        The file, or a folder that holds one DICOM SEG or RTSTRUCT.
    scan
        The scan that the mask belongs to.
    segments
        The names or numbers of the segments to read. By default those named as a lung or a lobe, or else all.

    Returns
    -------
    The labels, on a grid of their own. Where segments overlap the smaller one shows, as a lobe does within its lung.

    Raises
    ------
    InputError
        If the file cannot be read, belongs to another scan, or has no segment that fits the choice.
    """
    with _opening(path) as source:
        return label_image(*_read_parts(source, scan, segments, is_lung_name))


def read_outlines(path: str | PathLike[str], scan: Scan, segments: Collection[str] | None = None) -> list[NamedMask]:
    """Read each segment as a small mask of its own, so that segments may overlap.

    Parameters
    ----------
    path, scan, segments
        As for `read_segmentation`.

    Returns
    -------
    Each segment's name and mask. A mask is cropped to its outline, and keeps its place in LPS millimetres.

    Raises
    ------
    InputError
        If the file cannot be read, belongs to another scan or holds no outline, or if the choice fits no segment.
    """
    with _opening(path) as source:
        grid, parts = _read_parts(source, scan, segments)
    if not parts:
        raise InputError("The segmentation holds no outline.")
    masks = []
    for part in parts if segments else outermost(parts):
        # A rim of background keeps an outline's own box from passing for the edge of the scan.
        box = tuple(slice(side.start - 1, side.stop + 1) for side in part.box)
        inside = part.within(box)
        rimmed = Grid(inside.shape, grid.to_lps([side.start for side in box]), grid.steps)
        masks.append(NamedMask(part.name, rimmed.image(inside)))
    return masks


def _read_parts(
    path: Path, scan: Scan | None, segments: Collection[str] | None, is_usual: Callable[[str], bool] = lambda _: False
) -> tuple[Grid, list[Part]]:
    """The chosen segments; without a choice, those whose names are usual for the purpose; without those, all."""

    def choose(names: Mapping[int, str]) -> list[int]:
        if segments:
            return choose_segments(names, [segments] if isinstance(segments, str) else segments)
        return [label for label, name in names.items() if is_usual(name)]

    if not is_image_file(path):
        from lungcad.scan.dicom.outlines import read_dicom_outlines

        return read_dicom_outlines(path, scan, choose)
    grid, parts = parts_of(_read_mask(path, scan))
    chosen = choose({part.label: part.name for part in parts})
    return grid, [part for part in parts if part.label in chosen or not chosen]


def _read_mask(path: Path, scan: Scan | None) -> sitk.Image:
    voxels, grid, pairs = read_placed(path)
    if scan is not None:
        check_mask_geometry(grid, scan)
    image = grid.image(voxels if voxels.shape[3] > 1 else voxels[..., 0])
    for key, value in pairs.items():
        image.SetMetaData(*(text.encode(errors="replace").decode() for text in (key, value)))
    return image


@contextmanager
def _opening(path: str | PathLike[str]) -> Iterator[Path]:
    try:
        source = Path(path).expanduser()
        if not str(path):
            raise FileNotFoundError
        source.stat()
        yield source
    except FileNotFoundError as error:
        raise InputError("The file or folder was not found: it does not exist.") from error
    except OSError as error:
        raise InputError(f"The file or folder cannot be read: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError("The image is too large for the memory that is free.") from error


def _scan_of_image(path: Path) -> Scan:
    voxels, grid, _ = read_placed(path)
    scan = Scan.from_array(single_layer(voxels), grid)
    check_hounsfield(scan.array)
    check_no_projection(scan.array)
    if is_rectangular(grid.steps):
        return scan
    axial = scan.axial()
    if not is_rectangular(axial.grid.steps[1:]):
        raise InputError("The rows and columns of the file's slices are sheared: they do not stand at right angles.")
    positions = axial.grid.origin + np.arange(len(axial.array))[:, None] * axial.grid.steps[0]
    return stack_slices(axial.array, positions, axial.grid.steps[1:], scan.info)
