"""Smooth drawing in layout units, for light and dark backgrounds."""

import io
from collections.abc import Sequence
from functools import cache

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Spot = tuple[float, float]
Area = tuple[float, float, float, float]
"""Left, top, right and bottom."""

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
TEXT_SIZE = 12.0
_OVERSAMPLING = 2
"""Pillow draws lines with jagged edges, so everything is drawn this many times as large and then reduced."""
_HALO_WIDTH = 1.2
_PNG_COMPRESSION = 3
"""zlib's level. Its default of 6 is slower, for files that are little smaller."""


class Canvas:
    """A transparent picture of `width` by `height` units, with `scale` pixels to a unit."""

    def __init__(self, width: float, height: float, *, scale: float = 1, dark: bool = False) -> None:
        # The colour of text and lines, and that of axes and grids.
        self.ink: Colour = (228, 231, 235) if dark else (36, 44, 54)
        self.faint: Colour = (96, 102, 110) if dark else (208, 214, 221)
        self.zoom = scale * _OVERSAMPLING
        size = (round(width * scale) * _OVERSAMPLING, round(height * scale) * _OVERSAMPLING)
        self._image = Image.new("RGBA", size, (*self.ink, 0))
        self._draw = ImageDraw.Draw(self._image)

    def text(
        self,
        spot: Spot,
        text: str,
        anchor: str = "lm",
        *,
        colour: Colour | None = None,
        size: float = TEXT_SIZE,
        halo: bool = False,
    ) -> None:
        """Write text at a spot. A black halo keeps it legible over CT.

        `anchor` is pillow's: the spot is the text's left, middle or right (l, m, r), then its middle or baseline (m,
        s).
        """
        place, font = (spot[0] * self.zoom, spot[1] * self.zoom), _font(size * self.zoom)
        stroke = _HALO_WIDTH * self.zoom if halo else 0
        self._draw.text(place, text, colour or self.ink, font, anchor, stroke_width=round(stroke), stroke_fill=BLACK)

    def line(self, spots: Sequence[Spot], colour: Colour | None = None, width: float = 1) -> None:
        points = [(x * self.zoom, y * self.zoom) for x, y in spots]
        self._draw.line(points, colour or self.ink, max(1, round(width * self.zoom)), joint="curve")

    def fill(self, area: Area, colour: Colour) -> None:
        self._draw.rectangle(self._pixels(area), colour)

    def polygon(self, spots: Sequence[Spot], colour: Colour) -> None:
        self._draw.polygon([(x * self.zoom, y * self.zoom) for x, y in spots], colour)

    def ring(self, center: Spot, radius: float, colour: Colour, width: float = 1) -> None:
        x, y = center
        bounds = self._pixels((x - radius, y - radius, x + radius, y + radius))
        self._draw.ellipse(bounds, outline=colour, width=round(width * self.zoom))

    def paste(self, picture: Image.Image, area: Area) -> None:
        """Stretch a picture over an area."""
        left, top, right, bottom = self._pixels(area)
        stretched = picture.resize((right - left, bottom - top), Image.Resampling.BILINEAR)
        self._image.alpha_composite(stretched.convert("RGBA"), (left, top))

    def finish(self) -> Image.Image:
        """The picture at its final size."""
        return self._image.reduce(_OVERSAMPLING)

    def _pixels(self, area: Area) -> tuple[int, int, int, int]:
        left, top, right, bottom = (round(edge * self.zoom) for edge in area)
        return left, top, right, bottom


def text_width(text: str) -> float:
    """The width in units of text at the usual size."""
    return _font(TEXT_SIZE * _OVERSAMPLING).getlength(text) / _OVERSAMPLING


def png(picture: Image.Image) -> bytes:
    """A picture as the content of a PNG file."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=_PNG_COMPRESSION)
    return buffer.getvalue()


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font, which is the same on every system."""
    return ImageFont.load_default(size)
