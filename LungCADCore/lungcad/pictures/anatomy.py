"""Lobes and airways over the CT, to judge them at a glance."""

import numpy as np
from PIL import Image

from lungcad.lungs import LEFT, RIGHT
from lungcad.lungs.anatomy import GUESSED, SEEN, Anatomy
from lungcad.lungs.lobes import LLL, LOBE_NAMES, LUL, RLL, RML, RUL
from lungcad.nodule.result import Plane
from lungcad.numeric.masks import bounding_box
from lungcad.pictures.canvas import BLACK, WHITE, Canvas, Colour, text_width
from lungcad.pictures.section import Section, whole_section
from lungcad.scan import Scan

LOBE_COLOURS: dict[int, Colour] = {
    RUL: (0, 158, 115),
    RML: (240, 228, 66),
    RLL: (0, 114, 178),
    LUL: (86, 180, 233),
    LLL: (204, 121, 167),
}
"""From Okabe and Ito's palette for colour-blind readers, as is the airways' orange."""
AIRWAY_COLOUR: Colour = (230, 159, 0)
VESSEL_COLOUR: Colour = (200, 60, 60)
BOUNDARY_COLOURS: dict[int, Colour] = {SEEN: WHITE, GUESSED: (255, 70, 40)}
_UNKNOWN_COLOUR: Colour = (170, 170, 170)
_OPACITY = 0.22
"""Of the lobes' tint, which is faint so that a fissure shows through it."""
_LINE_OPACITY, _SHADOW_OPACITY = 0.8, 0.9
"""Of the boundaries and airways in a slice, and of the whole airway tree seen from the front."""
_TILE = (380, 340)
"""The width and height of each of the six views."""
_AIRWAY_VIEW = 3
"""The number of the view that shows the whole airway tree."""
_LEGEND_HEIGHT = 30
_MARGIN_MM = 12
"""How much of the body is shown around the lungs."""


def anatomy_picture(scan: Scan, anatomy: Anatomy, *, scale: float = 1) -> Image.Image:
    """Six views: above, the right lung, the front and the left lung; below, the airways, the back and an axial cut."""
    grid, lungs, lobes, airways = scan.grid, anatomy.lungs, anatomy.lobes, anatomy.airways
    around = grid.crop(bounding_box(lungs | airways, np.rint(_MARGIN_MM / grid.spacing_mm).astype(int)))
    # The sagittal cuts pass through each lung's median point. The others leave 25, 50 or 70% of the lungs in front of
    # them, or half below. Every third row and column is enough to find these.
    thinned = np.s_[:, ::3, ::3]
    points, sides = grid.crop(thinned).to_lps(np.argwhere(lungs[thinned])), lungs[thinned][lungs[thinned] > 0]
    right, left = (np.median(points[sides == s] if s in sides else points, axis=0) for s in (RIGHT, LEFT))
    front, middle, back = np.percentile(points, [25, 50, 70], axis=0)
    views: list[tuple[Plane, np.ndarray]] = [("sagittal", right), ("coronal", front), ("sagittal", left)]
    views += [("coronal", middle), ("coronal", back), ("axial", middle)]

    width, height = _TILE
    canvas = Canvas(3 * width, 2 * height + _LEGEND_HEIGHT, scale=scale, dark=True)
    canvas.fill((0, 0, 3 * width, 2 * height + _LEGEND_HEIGHT), BLACK)
    layers = [((lungs > 0) & (lobes == 0), {1: _UNKNOWN_COLOUR}, _OPACITY), (lobes, LOBE_COLOURS, _OPACITY)]
    layers += [(anatomy.boundaries, BOUNDARY_COLOURS, _LINE_OPACITY), (airways, {1: AIRWAY_COLOUR}, _LINE_OPACITY)]
    whole_tree = [(_shadow(airways, scan), {1: AIRWAY_COLOUR}, _SHADOW_OPACITY)]
    for number, (plane, through) in enumerate(views):
        section = whole_section(scan, plane, through, _TILE, around)
        pixels = section.grey(scale)[..., None].repeat(3, axis=2)
        for array, colours, opacity in whole_tree if number == _AIRWAY_VIEW else layers:
            labels = section.sample(array, grid, scale, smooth=False)
            for label, colour in colours.items():
                pixels[labels == label] += opacity * (colour - pixels[labels == label])
        x, y = number % 3 * width, number // 3 * height
        canvas.paste(_annotated(section, pixels, scale), (x, y, x + width, y + height))
    _draw_legend(canvas, 2 * height + _LEGEND_HEIGHT / 2, anatomy, lobes)
    return canvas.finish()


def _shadow(mask: np.ndarray, scan: Scan) -> np.ndarray:
    """A view in which every coronal slice holds the whole mask, as seen from the front."""
    axial = scan.grid.to_axial(mask)
    return scan.grid.from_axial(np.broadcast_to(axial.any(axis=1, keepdims=True), axial.shape))


def _annotated(section: Section, pixels: np.ndarray, scale: float) -> Image.Image:
    tile = Canvas(*section.size, scale=scale)
    tile.paste(Image.fromarray(pixels.astype(np.uint8)), (0, 0, *section.size))
    section.annotate(tile)
    return tile.finish()


def _draw_legend(canvas: Canvas, y: float, anatomy: Anatomy, lobes: np.ndarray) -> None:
    entries: list[tuple[str, Colour]] = [(LOBE_NAMES[lobe], LOBE_COLOURS[lobe]) for lobe in LOBE_NAMES if lobe in lobes]
    entries += [("airways", AIRWAY_COLOUR)]
    if anatomy.fissures:
        entries += [("fissure seen", BOUNDARY_COLOURS[SEEN]), ("boundary guessed", BOUNDARY_COLOURS[GUESSED])]
    # Each entry is a square of 10 units, a gap of 5, its name, and a gap of 20.
    x = 12.0
    for name, colour in entries:
        canvas.fill((x, y - 5, x + 10, y + 5), colour)
        canvas.text((x + 15, y), name)
        x += 35 + text_width(name)
