"""A nodule in its slice."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from lungcad.nodule.result import Diameters, Nodule, Plane
from lungcad.pictures.canvas import Canvas, Colour
from lungcad.pictures.section import Section, whole_section
from lungcad.scan import Grid, Scan

OUTLINE: Colour = (255, 194, 10)
SOLID_PART: Colour = (240, 98, 146)
RULER: Colour = (0, 160, 255)
_RULER_WIDTH, _SERIF_REACH = 1.1, 2.5
"""A ruler ends in a short stroke at right angles, which reaches this far to each side."""
_RING_WIDTH, _RING_GAP = 1.3, 6
"""The locator's ring keeps this gap from the nodule, so that it hides none of it."""


def close_up(
    scan: Scan,
    point: ArrayLike,
    nodule: Nodule | None = None,
    rulers: Diameters | None = None,
    *,
    plane: Plane = "axial",
    field_mm: float = 50,
    size: int = 200,
    aspect: float = 1,
    scale: float = 1,
) -> Image.Image:
    """The slice through `point` in a lung window, with the outline, its solid part and the rulers where given.

    The picture is `size` units high, which span `field_mm`, and `aspect` times as wide.
    """
    section = Section(scan, plane, point, (round(size * aspect), size), field_mm / size)
    canvas = Canvas(*section.size, scale=scale)
    area = (0, 0, *section.size)
    canvas.paste(Image.fromarray(section.grey(scale).astype(np.uint8)), area)
    for mask, colour in ((nodule.solid_mask, SOLID_PART), (nodule.mask, OUTLINE)) if nodule else ():
        if mask is not None:
            canvas.paste(_contour(section, mask, colour, canvas.zoom), area)
    for ruler in (rulers.long, rulers.short) if rulers else ():
        ends = np.array([section.spot(ruler.start), section.spot(ruler.end)])
        canvas.line(ends.tolist(), RULER, _RULER_WIDTH)
        along = ends[1] - ends[0]
        serif = np.array([-along[1], along[0]]) * _SERIF_REACH / max(float(np.hypot(*along)), 1e-6)
        for end in ends:
            canvas.line([tuple(end - serif), tuple(end + serif)], RULER, _RULER_WIDTH)
    section.annotate(canvas)
    return canvas.finish()


def locator(
    scan: Scan, point: ArrayLike, diameter_mm: float, *, size: int = 200, aspect: float = 1, scale: float = 1
) -> Image.Image:
    """The whole axial slice through `point`, with a ring around it."""
    section = whole_section(scan, "axial", point, (round(size * aspect), size))
    canvas = Canvas(*section.size, scale=scale)
    canvas.paste(Image.fromarray(section.grey(scale).astype(np.uint8)), (0, 0, *section.size))
    canvas.ring(section.spot(point), diameter_mm / 2 / section.unit_mm + _RING_GAP, OUTLINE, _RING_WIDTH)
    section.annotate(canvas)
    return canvas.finish()


def _contour(section: Section, mask: sitk.Image, colour: Colour, zoom: float) -> Image.Image:
    """A line just outside the mask, so that it hides none of the margin."""
    share = section.sample(sitk.GetArrayViewFromImage(mask) > 0, Grid.of(mask), zoom)
    inside = Image.fromarray(share >= 0.5).convert("L")
    # Whatever a box blur touches lies within one unit of the mask.
    near = np.asarray(inside.filter(ImageFilter.BoxBlur(round(zoom)))) > 0
    line = Image.new("RGBA", inside.size, colour)
    line.putalpha(Image.fromarray(near & (np.asarray(inside) == 0)).convert("L"))
    return line
