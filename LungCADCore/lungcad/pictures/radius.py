"""The radius colour scale, and the nodule's surface unrolled like a world map."""

import math

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lungcad.nodule.result import Nodule
from lungcad.pictures.canvas import Canvas

# Nine stops of viridis (CC0), which reads alike with any colour vision and in grey print.
_STOPS = np.array(
    [
        (68, 1, 84),
        (71, 45, 123),
        (59, 82, 139),
        (44, 114, 142),
        (33, 145, 140),
        (40, 174, 128),
        (94, 201, 98),
        (173, 220, 48),
        (253, 231, 37),
    ]
)
_AROUND = ("Post.", "Right", "Anterior", "Left", "Post.")
"""The directions along the map's lower edge, from left to right."""
_ROOM_FOR_WORDS = 290
"""A narrower map shows only their first letters."""


def radius_colours(fractions: ArrayLike) -> np.ndarray:
    """RGB bytes (..., 3) for places from 0 to 1 along the radius scale."""
    stops = np.linspace(0, 1, len(_STOPS))
    channels = [np.interp(np.asarray(fractions), stops, channel) for channel in _STOPS.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def radius_range_mm(nodule: Nodule) -> tuple[float, float]:
    """The ends of the scale, for the 3D surface and the map alike.

    They lie at least a quarter of the radius apart, so that a smooth nodule's noise does not look like lobes.
    """
    radii = np.concatenate([nodule.surface.radii_mm, nodule.radius_map_mm.ravel()])
    middle = float(radii.min() + radii.max()) / 2
    # The scale spans at least 1 mm, and its ends are rounded outwards to half millimetres.
    half = max(float(np.ptp(radii)), middle / 4, 1.0) / 2
    return max(0, math.floor(2 * (middle - half))) / 2, math.ceil(2 * (middle + half)) / 2


def radius_map(nodule: Nodule, width: int = 380, *, dark: bool = False, scale: float = 1) -> Image.Image:
    """The radius in every direction as seen from the front, with directions and a legend, on a clear background.

    The picture is `width * scale` pixels wide: `scale` is the screen's pixel ratio.
    """
    # The map spans 360 by 180 degrees. It leaves room for S and I on its left, and for the colour bar on its right.
    left, top, right = 16, 2, width - 46
    bottom = top + (right - left) / 2
    canvas = Canvas(width, bottom + 22, scale=scale, dark=dark)
    low, high = radius_range_mm(nodule)

    size = (round((right - left) * scale), round((bottom - top) * scale))
    radii = Image.fromarray(nodule.radius_map_mm.astype(np.float32)).resize(size, Image.Resampling.BICUBIC)
    colours = radius_colours((np.asarray(radii) - low) / (high - low))
    canvas.paste(Image.fromarray(colours), (left, top, right, bottom))
    names = _AROUND if width >= _ROOM_FOR_WORDS else [name[0] for name in _AROUND]
    # The outer two labels are aligned left and right, to stay within the map's width. The others are centred.
    for quarter, (name, anchor) in enumerate(zip(names, "lmmmr", strict=True)):
        x = left + 0.5 + (right - left - 1) * quarter / 4
        canvas.line([(x, bottom), (x, bottom + 4)])
        canvas.text((x, bottom + 17), name, anchor + "s")
    canvas.text((left / 2 - 1, top + 7), "S", "mm")
    canvas.text((left / 2 - 1, bottom - 7), "I", "mm")

    bar = Image.fromarray(radius_colours(np.linspace(1, 0, 256)[:, None]))
    canvas.paste(bar, (right + 8, top, right + 17, bottom))
    for y, value in ((top + 6, high), ((top + bottom) / 2, (low + high) / 2), (bottom - 6, low)):
        canvas.text((right + 20, y), f"{value:.1f}")
    canvas.text((right + 20, bottom + 17), "mm", "ls")
    return canvas.finish()
