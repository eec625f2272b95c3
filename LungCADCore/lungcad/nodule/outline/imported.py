"""From an edited outline, or another tool's, to a mask on the scan's grid."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lungcad.errors import InputError, OutlineError
from lungcad.nodule.outline.drawing import Outline
from lungcad.nodule.outline.lung_mask import AERATED_HU
from lungcad.nodule.voi import LIMITS_HU, check_surroundings
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.regions import ALL_NEIGHBOURS
from lungcad.scan import Grid, Scan
from lungcad.scan.labels import as_labels, labels_on_grid

MAX_IMPORTED_MM = 150.0
"""The largest mass that a box or a line is made for."""
_GAP_MM = 2.0
"""Pieces with a narrower gap between them are one nodule."""
_SPECK_MM3, _SPECK_VOXELS = 14.0, 2
"""A ball of 3 mm, the least that counts as a nodule; or a slip of the brush where voxels are large."""
_MAX_PIECES = 200
"""Our choice. More are a mask of vessels or of noise."""
_BESIDE_MM = 8.0
"""Our choice of how far around an outline the lung is sampled."""
_AIR_HU, _DENSEST_LUNG_HU = -920.0, -650.0
"""Our choices: a lesion is denser than the first, and needs no contrast to its surroundings above the second."""
_LEAST_CONTRAST_HU = 40.0
"""The faintest ground glass that LIDC-IDRI's readers outlined stands out by more."""


def separate_outlines(image: sitk.Image) -> list[sitk.Image]:
    """The separate nodules among the non-zero voxels of an image.

    Parameters
    ----------
    image
        One label or segment of an outline from any tool.

    Returns
    -------
    A cropped mask for each nodule, the largest first. Fragments within 2 mm of each other are one nodule.
    Specks under 3 mm across that lie apart are left out, unless there is nothing else.

    Raises
    ------
    InputError
        If the outline is empty, or falls into more pieces than a chest has nodules.
    """
    image = as_labels(image)
    marked = sitk.GetArrayViewFromImage(image) != 0
    if not marked.any():
        raise InputError("The outline is empty.")
    tight = bounding_box(marked, margin=1)
    marked, grid = marked[tight], Grid.of(image).crop(tight)
    # Each fragment grows by the whole gap towards one side, so that it meets those that lie within the gap.
    bridged = ndimage.maximum_filter(marked, (_GAP_MM / grid.spacing_mm).astype(int) + 1)
    labels, _ = ndimage.label(bridged, ALL_NEIGHBOURS)
    labels *= marked
    counts = np.bincount(labels[marked])
    by_size = np.argsort(-counts, kind="stable")
    kept = by_size[: max(np.count_nonzero(counts > max(_SPECK_MM3 / grid.voxel_mm3, _SPECK_VOXELS)), 1)]
    if len(kept) > _MAX_PIECES:
        raise InputError(f"The outline falls into {len(kept)} pieces, so it is no outline of nodules.")
    boxes = ndimage.find_objects(labels)
    padded = {label: tuple(slice(max(p.start - 1, 0), p.stop + 1) for p in boxes[label - 1]) for label in kept}
    return [grid.crop(box).image(labels[box] == label) for label, box in padded.items()]


def imported_outline(scan: Scan, image: sitk.Image) -> Outline:
    """The non-zero voxels of an image anywhere in the space of an axial scan. It refuses what is no nodule."""
    pieces = separate_outlines(image)
    if len(pieces) > 1:
        raise InputError(f"The outline has {len(pieces)} separate pieces, and a nodule is one piece.")
    box = bounding_box(sitk.GetArrayViewFromImage(pieces[0]))
    extent_mm = (Grid.of(pieces[0]).spacing_mm * [part.stop - part.start for part in box]).max()
    if extent_mm > MAX_IMPORTED_MM:
        raise InputError(
            f"The outline spans {extent_mm:.0f} mm, and the limit is {MAX_IMPORTED_MM:.0f} mm. Is it one nodule?"
        )
    outline = outline_on(scan, pieces[0])
    check_surroundings(scan, scan.grid.spacing_mm * [part.start for part in outline.region])
    _check_content(scan, outline)
    return outline


def outline_on(scan: Scan, mask: sitk.Image) -> Outline:
    """A cropped mask on the grid of an axial scan. Raises `OutlineError` if it covers no voxel there."""
    corners = scan.grid.to_index(Grid.of(mask).corners())
    low, high = np.maximum(np.floor(corners.min(axis=0)), 0), np.minimum(corners.max(axis=0) + 1, scan.grid.shape)
    region = tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))
    if all(part.stop > part.start for part in region):
        inside = labels_on_grid(mask, scan.grid.crop(region)) > 0
        if inside.any():
            return Outline(inside, region).part(inside)
    raise OutlineError("The outline covers no voxel of this scan. It may belong to another scan.")


def _check_content(scan: Scan, outline: Outline) -> None:
    """A nodule, however faint or hollow, is in good part denser than the lung beside it."""
    margins = (0, *np.ceil(_BESIDE_MM / scan.grid.spacing_mm[1:]).astype(int))
    box = tuple(slice(max(part.start - n, 0), part.stop + n) for part, n in zip(outline.region, margins, strict=True))
    hu = ndimage.uniform_filter(np.nan_to_num(scan.array[box]).clip(*LIMITS_HU).astype(np.float32), (1, 3, 3))
    inside = np.zeros(hu.shape, bool)
    own = (slice(part.start - b.start, part.stop - b.start) for part, b in zip(outline.region, box, strict=True))
    inside[tuple(own)] = outline.mask
    dense_hu, lung = np.percentile(hu[inside], 85), hu[~inside & (hu < AERATED_HU)]
    if dense_hu < _AIR_HU:
        content = "air"
    elif dense_hu < min(np.median(lung) + _LEAST_CONTRAST_HU if len(lung) else _AIR_HU, _DENSEST_LUNG_HU):
        content = "lung like that around it"
    else:
        return
    raise InputError(f"The outline holds only {content}. It may belong to another scan, or be shifted or mirrored.")
