"""Numbers as people type them: decimal points or commas, and grouped thousands."""

import math
import re
from collections.abc import Iterable

from lungcad.errors import InputError

_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": " ", "'": " "})
"""Makes a typeset minus plain, and turns the spaces and apostrophes that group thousands into ordinary spaces."""
_FORMS = {
    mark: re.compile(rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
"""The pattern of a number under each decimal mark. The other mark, or a space, may group its thousands."""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of these cells can be read with that mark only, and none with the other only."""
    marks = {marks[0] for cell in cells if len(marks := _possible_marks(cell.translate(_TYPOGRAPHY))) == 1}
    return marks.pop() if len(marks) == 1 else None


def is_number(text: str) -> bool:
    """Whether the text is a number under either decimal mark."""
    return bool(_possible_marks(text.translate(_TYPOGRAPHY)))


def parse_number(text: str, mark: str | None) -> float:
    """Read a finite number. `mark` is the decimal mark of its neighbours, which settles forms such as 1,234."""
    text = text.translate(_TYPOGRAPHY)
    marks = _possible_marks(text)
    if not marks:
        raise ValueError("is not a number")
    # 1.234 could be a fraction or a thousand. It is a fraction if its neighbours use that decimal mark. It is never
    # taken for a thousand, since among decimal commas it may be a fraction that was pasted in.
    if len(marks) == 2 and len(re.findall("[.,]", text)) == 1:
        if mark is None or mark not in text:
            raise ValueError("may be a fraction or a thousand. Write it without grouping, or add a 0 to the decimals")
    else:
        mark = marks[0]
    value = float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    if not math.isfinite(value):
        raise ValueError("is too large")
    return value


def parse_point(text: str) -> tuple[float, float, float]:
    """A point typed as L,P,S in millimetres. Brackets may surround it; with decimal commas, semicolons separate."""
    bare = text.replace("\N{MINUS SIGN}", "-").strip(" ()[]")
    parts = bare.replace(",", ".").split(";") if ";" in bare else re.split(r"\s*,\s*|\s+", bare)
    try:
        left, posterior, superior = map(float, parts)
        if math.isfinite(left + posterior + superior):
            return left, posterior, superior
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a point. Give three numbers in LPS millimetres, such as -84.2,-97.6,-138.5.")


def parse_ends(text: str) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
    """Two points with a colon between them: the ends of a line, or opposite corners of a box."""
    if text.count(":") != 1:
        raise InputError(f"{text!r} is not two points. Give them in LPS millimetres as L,P,S:L,P,S.")
    start, end = map(parse_point, text.split(":"))
    return start, end


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
