"""Parenchyma labels, the density mask or the response map over the CT."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage

from lungcad.nodule.result import Plane
from lungcad.parenchyma.maps import DENSITY_LEGEND, RESPONSE_LEGEND
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.pictures.canvas import Canvas, Colour
from lungcad.pictures.section import Section, whole_section
from lungcad.scan import Scan

Layer = Literal["labels", "density", "response"]

LUNG_COLOURS: tuple[Colour, Colour] = ((0, 158, 115), (86, 180, 233))
"""Right and left."""
_OUTLINE: Colour = (0, 114, 178)
"""The lungs' outline. It has the blue of normal lung, so that nobody takes it for the colour of a disease."""
_OPACITY = 0.45
"""Of the tint, which lets the CT's texture show through."""
_MARGIN_MM = 15
"""How much of the body is shown around the lungs."""


def lung_sections(
    scan: Scan, result: ParenchymaResult, plane: Plane, depths: Iterable[float], size: tuple[int, int]
) -> list[Section]:
    """Axial or coronal slices around the lungs. A depth runs from 0 at their apex or front to 1 at the other end."""
    grid, lungs = result.grid.axial(), result.grid.to_axial(result.lung_array)
    # The indices of the slices, the rows and the columns that hold any lung.
    shadow = lungs.max(axis=0)
    filled = [np.flatnonzero(line) for line in (lungs.max(axis=(1, 2)), shadow.max(axis=1), shadow.max(axis=0))]
    margins = np.rint(_MARGIN_MM / grid.spacing_mm).astype(int)
    box = tuple(slice(max(0, used[0] - m), used[-1] + m + 1) for used, m in zip(filled, margins, strict=True))
    heights, rows = filled[0][::-1], filled[1]
    indices = [(heights[round(d * (len(heights) - 1))], rows[round(d * (len(rows) - 1))], 0) for d in depths]
    return [whole_section(scan, plane, grid.to_lps(index), size, around=grid.crop(box)) for index in indices]


def overlay(
    section: Section, result: ParenchymaResult | None, *, scale: float = 1, layer: Layer = "labels"
) -> Image.Image:
    """The CT with the lungs outlined and the disease of one map tinted. Without a result, the CT alone."""
    pixels = section.grey(scale)[..., None].repeat(3, axis=2)
    if result is not None:
        array, legend = {
            "labels": (result.label_array, result.legend),
            "density": (result.density_array, DENSITY_LEGEND),
            "response": (result.response_array, RESPONSE_LEGEND),
        }[layer]
        if array is not None:
            labels = section.sample(array, result.grid, scale, smooth=False)
            for entry in filter(attrgetter("tinted"), legend):
                painted = labels == entry.label
                pixels[painted] += _OPACITY * (entry.colour - pixels[painted])
        lung = section.sample(result.lung_array, result.grid, scale, smooth=False) > 0
        pixels[ndimage.binary_dilation(lung) & ~lung] = _OUTLINE
    canvas = Canvas(*section.size, scale=scale)
    canvas.paste(Image.fromarray(pixels.astype(np.uint8)), (0, 0, *section.size))
    section.annotate(canvas)
    return canvas.finish()


def thumbnail(scan: Scan, result: ParenchymaResult, size: int = 256) -> Image.Image:
    """The labels half way down the lungs, for quality control."""
    return overlay(lung_sections(scan, result, "axial", [0.5], (size, size * 3 // 4))[0], result)
