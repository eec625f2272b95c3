"""Parenchyma labels over the CT."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from lungcad.nodule.result import Plane
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.pictures.canvas import Canvas, Colour
from lungcad.pictures.section import Section, whole_section
from lungcad.scan import Scan

LUNG_COLOURS: tuple[Colour, Colour] = ((0, 158, 115), (86, 180, 233))
"""Right and left."""
_OPACITY = 0.38
_MARGIN_MM = 15


def lung_sections(
    scan: Scan, result: ParenchymaResult, plane: Plane, depths: Iterable[float], size: tuple[int, int]
) -> list[Section]:
    """Axial or coronal slices around the lungs. A depth runs from 0 at their apex or front to 1 at the other end."""
    grid, lungs = result.grid.axial(), result.grid.to_axial(result.lung_array)
    shadow = lungs.max(axis=0)
    filled = [np.flatnonzero(line) for line in (lungs.max(axis=(1, 2)), shadow.max(axis=1), shadow.max(axis=0))]
    margins = np.rint(_MARGIN_MM / grid.spacing_mm).astype(int)
    box = tuple(slice(max(0, used[0] - m), used[-1] + m + 1) for used, m in zip(filled, margins, strict=True))
    heights, rows = filled[0][::-1], filled[1]
    indices = [(heights[round(d * (len(heights) - 1))], rows[round(d * (len(rows) - 1))], 0) for d in depths]
    return [whole_section(scan, plane, grid.to_lps(index), size, around=grid.crop(box)) for index in indices]


def overlay(section: Section, result: ParenchymaResult | None, *, scale: float = 1) -> Image.Image:
    """The CT with each class in its colour. Without labels the two lungs are tinted, and without a result nothing."""
    pixels = section.grey(scale)[..., None].repeat(3, axis=2)
    if result is not None:
        array = result.label_array if result.has_labels else result.lung_array
        colours = [entry.colour for entry in result.legend] if result.has_labels else list(LUNG_COLOURS)
        labels = section.sample(array, result.grid, scale, smooth=False).astype(int)
        painted = labels > 0
        pixels[painted] += _OPACITY * (np.array(colours)[labels[painted] - 1] - pixels[painted])
    canvas = Canvas(*section.size, scale=scale)
    canvas.paste(Image.fromarray(pixels.astype(np.uint8)), (0, 0, *section.size))
    section.annotate(canvas)
    return canvas.finish()


def thumbnail(scan: Scan, result: ParenchymaResult, size: int = 256) -> Image.Image:
    """The labels half way down the lungs, for quality control."""
    return overlay(lung_sections(scan, result, "axial", [0.5], (size, size * 3 // 4))[0], result)
