"""What the columns of a cohort table mean. Each is an option of the single-scan commands, spelt with "_"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, get_args

from lungcad.case import CANCER_WORDS, CancerHistory, Context, Patient
from lungcad.cohort.settings import Settings
from lungcad.errors import InputError
from lungcad.nodule.request import Box, Line
from lungcad.pipelines.inputs import MaskFile, ScanFile
from lungcad.pipelines.nodules import ANSWER_WORDS, Answers, Mark, NoduleRequest
from lungcad.pipelines.parenchyma import ParenchymaRequest
from lungcad.scan import Point
from lungcad.tables.columns import ALIASES, read_age, read_point, read_segments, read_sex
from lungcad.tables.numerals import parse_ends, parse_point
from lungcad.tables.table import YES_NO, Row, column_key

T = TypeVar("T")

# A bare "name" is no alias of anything: in a worklist it is the patient's.
COHORT_ALIASES = {
    **ALIASES,
    "id": ("case_id", "scan_id", "patient_id", "subject_id", "case", "patient", "subject"),
    "nodule": ("nodule_name", "nodule_id", "lesion_id", "lesion"),
    "at": ("click", "point", "lps"),
    "x": ("coord_x", "click_x", "x_mm", "center_x", "centre_x"),
    "date": ("study_date", "scan_date", "exam_date"),
    "prior": ("prior_scan", "prior_path", "prior_image", "prior_ct", "previous_scan", "prior_1"),
    "prior_date": ("prior_study_date", "prior_scan_date", "previous_date", "prior_1_date"),
    "prior_series": ("prior_1_series",),
    "lobes": ("lobe_mask", "lobes_mask", "lobe_segmentation"),
    "expiratory": ("expiratory_scan", "expiration"),
}
_CANCER: dict[str, CancerHistory] = {
    "no": "none",
    **CANCER_WORDS,
    **{history: history for history in get_args(CancerHistory)},
}
_CONTEXTS = {context: context for context in get_args(Context)}
_YES_NO_INPUTS = ("family_history", "emphysema", "ever_smoked", "immunosuppressed", "high_risk")
_FILE_OPTION = re.compile(r"--(series|segment|same-patient|(?:prior|mask|lungs|lobes|regions|expiratory)[a-z-]*)")


def in_column_words(message: str) -> str:
    """A message about the options of a single-scan command, as one about columns."""
    return _FILE_OPTION.sub(lambda option: f"the column {option[1].replace('-', '_')}", message)


def parenchyma_request(rows: Sequence[Row], settings: Settings) -> ParenchymaRequest:
    """What the rows of one case ask for."""
    scan, exhaled = _scan(rows), _shared(rows, "expiratory", Row.optional_path)
    series = _shared(rows, "expiratory_series", Row.optional_text)
    return ParenchymaRequest(
        scan,
        lungs=_mask(rows, "lungs"),
        lobes=_mask(rows, "lobes"),
        regions=_mask(rows, "regions"),
        expiratory=ScanFile(exhaled or scan.path, series) if exhaled or series else None,
        model=settings.model,
        stride=settings.stride,
        allow_thick_slices=settings.allow_thick_slices,
        harmonise=settings.harmonise,
        anatomy=settings.anatomy,
    )


def nodule_request(rows: Sequence[Row], settings: Settings) -> NoduleRequest:
    """What the rows of one case ask for."""
    return NoduleRequest(
        replace(_scan(rows), study_date=_shared(rows, "date", Row.optional_date)),
        _marks(rows),
        _shared(rows, "context", lambda row, column: row.choice(column, _CONTEXTS)) or settings.context,
        _patient(rows),
        priors=_priors(rows),
        same_patient=bool(_shared(rows, "same_patient", _yes_no)),
        lobes=_mask(rows, "lobes"),
        method=settings.method,
        find=settings.find,
        model=settings.model,
        anatomy=settings.anatomy,
    )


def shows_a_nodule(row: Row) -> bool:
    """Whether the row gives a mark, and not only facts of its case."""
    return bool(_point(row) or _hint(row) or row.optional_path("mask"))


def _scan(rows: Sequence[Row]) -> ScanFile:
    return ScanFile(rows[0].path("scan"), rows[0].optional_text("series"))


def _mask(rows: Sequence[Row], column: str) -> MaskFile | None:
    path = _shared(rows, column, Row.optional_path)
    return None if path is None else MaskFile(path, _shared(rows, f"{column}_segment", read_segments) or ())


def _priors(rows: Sequence[Row]) -> tuple[ScanFile, ...]:
    """The scans in the columns prior, prior_2, prior_3 and so on."""
    keys = map(column_key, rows[0].table.headings)
    numbers = sorted({int(match[1]) for key in keys if (match := re.fullmatch(r"prior(\d+)", key))} - {1})
    priors = []
    for column in ("prior", *(f"prior_{number}" for number in numbers)):
        if column in rows[0].table:
            path, series = (
                _shared(rows, column, Row.optional_path),
                _shared(rows, f"{column}_series", Row.optional_text),
            )
            day = _shared(rows, f"{column}_date", Row.optional_date)
            if path is not None:
                priors.append(ScanFile(path, series, day))
            elif day or series:
                raise rows[0].error(column, f"needs a scan, since the case has a {column}_date or {column}_series")
    return tuple(priors)


def _point(row: Row) -> Point | None:
    if row.is_missing("at"):
        return read_point(row)
    try:
        return parse_point(row.text("at"))
    except InputError:
        raise row.error("at", "is not three numbers, L,P,S, in quotes") from None


def _outlines(row: Row) -> MaskFile | None:
    if row.is_missing("mask"):
        return None
    return MaskFile(row.path("mask"), read_segments(row, "segment") or (), _count(row, "n_readers"))


def _hint(row: Row) -> Box | Line | None:
    given = [column for column in ("box", "line_across", "mask") if not row.is_missing(column)]
    if len(given) > 1:
        raise row.error(given[1], f"stands beside a {given[0]}, and a nodule can take only one")
    if given in ([], ["mask"]):
        return None
    try:
        return (Box.between if given == ["box"] else Line)(*parse_ends(row.text(given[0])))
    except InputError:
        raise row.error(given[0], "is not two points, L,P,S:L,P,S, in quotes") from None


def _marks(rows: Sequence[Row]) -> tuple[Mark, ...]:
    lines: dict[object, int] = {}
    marks = []
    for row in rows:
        answers = Answers(*(row.choice(column, words) for column, words in ANSWER_WORDS.items()))
        mark = Mark(_point(row), _hint(row), _outlines(row), row.optional_text("nodule"), answers)
        if place := mark.point or mark.hint or mark.mask:
            if (line := lines.setdefault(place, row.line)) != row.line:
                column = next(name for name in ("at", "L", "box", "line_across", "mask") if not row.is_missing(name))
                what = "point" if mark.point else "outline"
                raise row.error(column, f"gives the same {what} as line {line}, which would count a nodule twice")
            marks.append(mark)
        elif answered := [column for column in ANSWER_WORDS if not row.is_missing(column)]:
            raise row.error(answered[0], "is about a nodule, but this row marks none")
    return tuple(marks)


def _patient(rows: Sequence[Row]) -> Patient:
    answers: dict[str, Any] = {name: _shared(rows, name, _yes_no) for name in _YES_NO_INPUTS}
    return Patient(
        age_years=_shared(rows, "age", lambda row, _: read_age(row)),
        sex=_shared(rows, "sex", lambda row, _: read_sex(row)),
        nodule_count=_shared(rows, "nodule_count", _count),
        cancer_history=_shared(rows, "cancer_history", lambda row, column: row.choice(column, _CANCER)),
        **answers,
    )


def _shared(rows: Sequence[Row], column: str, read: Callable[[Row, str], T | None]) -> T | None:
    """The value that a case's rows agree on. It need stand on only one of them."""
    given = sorted(((row, value) for row in rows if (value := read(row, column)) is not None), key=lambda g: g[0].line)
    for row, value in given[1:]:
        if value != given[0][1]:
            raise row.error(column, f"contradicts line {given[0][0].line}, which is the same case")
    return given[0][1] if given else None


def _yes_no(row: Row, column: str) -> bool | None:
    return row.choice(column, YES_NO)


def _count(row: Row, column: str) -> int | None:
    if row.is_missing(column):
        return None
    if row.integer(column) < 0:
        raise row.error(column, "is not a count")
    return row.integer(column)
