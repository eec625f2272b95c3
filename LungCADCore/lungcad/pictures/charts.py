"""The plot from apex to base, and the confusion matrix."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lungcad.parenchyma.legend import UNCLASSIFIED
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.pictures.canvas import BLACK, WHITE, Canvas, Colour, text_width

_LONGEST_NAME = 18
"""The characters of a class's name that the confusion matrix shows."""
_LOW_ATTENUATION: Colour = (112, 146, 180)
_AXIS_ENDS_PERCENT = (4, 8, 20, 40, 100)
"""Where the axis of LAA-950 may end. Each has whole quarters, for the ticks."""
_DEPTH_STEPS_MM, _MOST_DEPTH_TICKS = (5, 10, 20, 50, 100, 500, 5000), 6
_EMPTY_CELL: Colour = (238, 244, 250)
_FULL_CELL: Colour = (0, 84, 147)
_WHITE_INK_SHARE = 0.55
"""A cell with more of its row than this is too dark for black text."""
_UNCLASSIFIED_ON_PAPER: Colour = (222, 225, 229)  # its white would vanish


def apex_to_base(
    result: ParenchymaResult, width: int = 380, height: int = 220, *, dark: bool = False, scale: float = 1
) -> Image.Image:
    """Each class's share of the lung in each slice, in the legend's colours, with the apex on top.

    A result without labels shows its share below -950 HU.
    """
    profile = result.numbers.profile
    # The plot's area, with room for the depths on its left, and for the ticks and the title below.
    left, top, right, bottom = 52, 6, width - 18, height - 36
    canvas = Canvas(width, height, scale=scale, dark=dark)
    depths = np.array(profile.below_apex_mm)
    # Each slice gets a band of its own, out to half way to its neighbours. The first and the last reach as far outwards
    # as inwards, and a lone slice gets 1 mm each way.
    edges = np.concatenate([[-1.0], (depths[1:] + depths[:-1]) / 2, [depths[-1] + 1]])
    edges[[0, -1]] = 2 * depths[[0, -1]] - edges[[1, -2]] if len(depths) > 1 else edges[[0, -1]]
    # The top and the bottom of each band in turn, which makes the outline a staircase.
    ys = np.interp(edges, edges[[0, -1]], (top, bottom)).repeat(2)[1:-1]

    # Stacking normal lung last puts disease against the axis, where it can be read off.
    stack = sorted(result.legend, key=lambda entry: (not entry.tinted, entry.name == UNCLASSIFIED, -entry.label))
    bands = [
        (profile.class_percent[entry.name], _UNCLASSIFIED_ON_PAPER if entry.colour == WHITE else entry.colour)
        for entry in stack
    ] or [(profile.laa950_percent, _LOW_ATTENUATION)]
    full = 100 if stack else next(end for end in _AXIS_ENDS_PERCENT if end >= max(profile.laa950_percent))
    # Each class is drawn from the axis to its running total. The widest comes first, and the others cover it.
    reached = np.cumsum([shares for shares, _ in bands], axis=0)
    for ends, (_, colour) in zip(reached[::-1], bands[::-1], strict=True):
        xs = np.interp(ends, (0, full), (left, right)).repeat(2)
        canvas.polygon([(left, top), *zip(xs, ys, strict=True), (left, bottom)], colour)

    canvas.line([(left, top), (left, bottom), (right, bottom)], canvas.faint)
    for quarter in range(5):
        x = left + (right - left) * quarter / 4
        canvas.line([(x, bottom), (x, bottom + 4)])
        canvas.text((x, bottom + 16), f"{full * quarter // 4}%", "ms", size=11)
    title = "Share of the lung in each slice" if stack else "Share below -950 HU, on the scan's own values"
    canvas.text(((left + right) / 2, height - 4), title, "ms", size=11)
    canvas.text((left - 6, top + 5), "Top", "rm", size=11)
    step = next(mm for mm in _DEPTH_STEPS_MM if depths[-1] <= _MOST_DEPTH_TICKS * mm)
    for depth in range(step, int(depths[-1]) + 1, step):
        y = float(np.interp(depth, edges[[0, -1]], (top, bottom)))
        canvas.line([(left - 3, y), (left, y)])
        canvas.text((left - 6, y), f"{depth} mm", "rm", size=11)
    return canvas.finish()


def confusion_matrix(counts: ArrayLike, names: Sequence[str], *, dark: bool = False, scale: float = 1) -> Image.Image:
    """Counts of each true class (rows) by predicted class (columns), shaded by their share of the row."""
    table = np.asarray(counts, dtype=float)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-9)
    # The side of a cell, which is smaller with many classes so that the matrix fits a panel.
    cell = 56 if len(names) <= 4 else 40
    # Pillow's font holds ASCII alone, so other names, and long ones, go by their number in the legend.
    plain = all(name.isascii() and name.isprintable() and text_width(name) < cell - 4 for name in names)
    columns = list(names) if plain else [str(number) for number in range(1, len(names) + 1)]
    rows = columns if plain else [f"{number}  {_shortened(name)}" for number, name in enumerate(names, 1)]
    left, top = max(map(text_width, [*rows, "True"])) + 10, 38
    canvas = Canvas(left + max(cell * len(names), 90) + 2, top + cell * len(names) + 2, scale=scale, dark=dark)
    canvas.text((left + cell * len(names) / 2, 8), "Predicted", "mm")
    canvas.text((2, top - 10), "True")
    for index, (row, column) in enumerate(zip(rows, columns, strict=True)):
        canvas.text((2, top + cell * (index + 0.5)), row)
        canvas.text((left + cell * (index + 0.5), top - 10), column, "mm")
    for (down, across), share in np.ndenumerate(shares):
        x, y = left + cell * across, top + cell * down
        red, green, blue = (round(a + (b - a) * share) for a, b in zip(_EMPTY_CELL, _FULL_CELL, strict=True))
        canvas.fill((x + 1, y + 1, x + cell - 1, y + cell - 1), (red, green, blue))
        ink = WHITE if share > _WHITE_INK_SHARE else BLACK
        canvas.text((x + cell / 2, y + cell / 2 - 6), f"{table[down, across]:.0f}", "mm", colour=ink)
        canvas.text((x + cell / 2, y + cell / 2 + 8), f"{share:.0%}", "mm", colour=ink, size=10)
    return canvas.finish()


def _shortened(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().split())
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
