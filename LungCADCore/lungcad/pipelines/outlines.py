"""The nodules in another tool's segmentation."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.nodule.outline.imported import separate_outlines
from lungcad.numeric.masks import marked_by_half
from lungcad.pipelines.inputs import MaskFile
from lungcad.scan import Grid, Point, Scan
from lungcad.scan.reading import NamedMask, read_outlines, read_segmentation

_NEAR_MM = 5.0
"""How far from its outline a nodule's point may lie, as the centre of a thin-walled cavity does."""


@dataclass(frozen=True)
class Piece:
    """One nodule's outline."""

    mask: sitk.Image
    name: str
    """Its segment's, or empty."""
    number: int | None
    """Its place among the pieces of its segment, from 1; None if it is the only one."""

    @property
    def points(self) -> np.ndarray:
        """Its voxels, in LPS mm."""
        return Grid.of(self.mask).to_lps(np.argwhere(sitk.GetArrayViewFromImage(self.mask)))

    @property
    def center(self) -> Point:
        left, posterior, superior = self.points.mean(axis=0).tolist()
        return left, posterior, superior

    @property
    def title(self) -> str:
        return f"{self.name} ({self.number})" if self.name and self.number else self.name


def pieces_of(file: MaskFile, scan: Scan, point: Point | None = None) -> list[Piece]:
    """Every separate nodule of the chosen segments, or only the one at `point`."""
    if file.readers is None:
        segments = read_outlines(file.path, scan, file.segments)
    else:
        segments = [NamedMask("", consensus(read_segmentation(file.path, scan), file.readers))]
    pieces = []
    for name, mask in segments:
        parts = separate_outlines(mask)
        pieces += [Piece(part, name, n if len(parts) > 1 else None) for n, part in enumerate(parts, 1)]
    if point is None:
        return pieces
    gaps_mm = [np.linalg.norm(piece.points - point, axis=1).min() for piece in pieces]
    if min(gaps_mm) > _NEAR_MM:
        raise InputError(f"The nearest outline is {min(gaps_mm):.0f} mm from the point. Is the point in LPS mm?")
    return [pieces[int(np.argmin(gaps_mm))]]


def consensus(image: sitk.Image, readers: int) -> sitk.Image:
    """The voxels that at least half of the readers marked, where bit r of the image is reader r's outline."""
    values = sitk.GetArrayViewFromImage(image)
    if int(values.max()) >> readers:
        raise InputError(f"The mask has values beyond the bits of its n_readers, {readers}.")
    return Grid.of(image).image(marked_by_half(values, readers))
