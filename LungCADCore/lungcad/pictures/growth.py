"""A nodule's volume over time."""

import math
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from PIL import Image

from lungcad.case import Case, Finding
from lungcad.case.history import history
from lungcad.pictures.canvas import Canvas, Colour, text_width

_ON_LIGHT: Colour = (20, 83, 140)
_ON_DARK: Colour = (110, 178, 240)
_MOST_TICKS = 4
"""On the axis of volume, besides zero."""


class _Mark(NamedTuple):
    day: date
    volume_mm3: float
    """0 where it was not seen."""
    error: float = 0.0
    """The 95% limit of the change since, as a share. The bar runs from volume / (1 + error) to volume * (1 + error)."""


def volume_plot(
    case: Case, finding: Finding, width: int = 380, height: int = 160, *, dark: bool = False, scale: float = 1
) -> Image.Image | None:
    """The volume on each dated scan, from zero, with the interval of each earlier one against now.

    An earlier volume is today's divided by the change since, so that a sharper scan does not look like growth.
    Returns None unless there are two dates to draw.
    """
    marks = _marks(case, finding)
    if len({mark.day for mark in marks}) < 2:
        return None
    canvas, colour = Canvas(width, height, scale=scale, dark=dark), _ON_DARK if dark else _ON_LIGHT
    ticks = _ticks(max(mark.volume_mm3 * (1 + mark.error) for mark in marks))
    left, top, right, bottom = text_width(f"{ticks[-1]:,g}") + 10, 22, width - 4, height - 20
    days = [(mark.day - marks[0].day) / timedelta(1) for mark in marks]
    # The first and the last date lie 32 units inside the plot, about half the width of their labels.
    xs = np.interp(days, (0, days[-1]), (left + 32, right - 32)).tolist()

    def y(volume_mm3: float) -> float:
        return bottom - (bottom - top) * volume_mm3 / ticks[-1]

    canvas.text((0, 7), "Volume, cubic mm", size=11)
    for tick in ticks:
        canvas.line([(left, y(tick)), (right, y(tick))], canvas.faint, 0.7)
        canvas.text((left - 5, y(tick)), f"{tick:,g}", "rm", size=11)
    canvas.line([(x, y(mark.volume_mm3)) for x, mark in zip(xs, marks, strict=True) if mark.volume_mm3], colour, 1.5)
    for x, mark in zip(xs, marks, strict=True):
        canvas.line([(x, bottom), (x, bottom + 4)])
        # A ring as thick as its radius is a dot. A nodule that was not seen gets an open ring at zero.
        canvas.ring((x, y(mark.volume_mm3)), 3.5, colour, 3.5 if mark.volume_mm3 else 1)
        if mark.error:
            low, high = y(mark.volume_mm3 / (1 + mark.error)), y(mark.volume_mm3 * (1 + mark.error))
            for ends in ([(x, low), (x, high)], [(x - 3, low), (x + 3, low)], [(x - 3, high), (x + 3, high)]):
                canvas.line(ends, colour)
    for index in _spaced(xs, text_width("2000-00-00")):
        canvas.text((xs[index], bottom + 16), marks[index].day.isoformat(), "ms", size=11)
        if not marks[index].volume_mm3:
            canvas.text((xs[index], bottom - 8), "not seen", "ms", size=11)
    return canvas.finish()


def _marks(case: Case, finding: Finding) -> list[_Mark]:
    now_mm3 = finding.measurements.volume_mm3 if finding.measurements else None
    if not now_mm3 or case.scan.study_date is None:
        return []
    marks = [_Mark(case.scan.study_date, now_mm3)]
    for visit in history(case, finding).visits:
        if visit.study_date and visit.growth and visit.growth.volume_change is not None:
            marks.append(
                _Mark(visit.study_date, now_mm3 / (1 + visit.growth.volume_change), visit.growth.limits.volume)
            )
        elif visit.study_date and visit.outcome in ("absent", "new"):
            marks.append(_Mark(visit.study_date, 0))
    return sorted(marks)


def _ticks(highest: float) -> list[float]:
    """Round values from zero to just above the highest, in steps of 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(highest / _MOST_TICKS))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor * _MOST_TICKS >= highest)
    return [step * count for count in range(math.ceil(highest / step) + 1)]


def _spaced(xs: list[float], gap: float) -> list[int]:
    """Which places get a label, so that none overprint: the last, the first, and those that fit between."""
    kept: list[int] = []
    for index in (len(xs) - 1, *range(len(xs) - 1)):
        if all(abs(xs[index] - xs[other]) >= gap for other in kept):
            kept.append(index)
    return kept
