"""Users' tables: read as spreadsheets really save them, and written so that text stays text."""

import csv
import io
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from lungcad.errors import InputError
from lungcad.files import written_whole
from lungcad.tables.dates import Order, date_order, parse_date
from lungcad.tables.numerals import decimal_mark, is_number, parse_number

MAX_BYTES = 256 * 2**20
YES_NO = {
    **dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false"), False),
}
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
"""Titles and notes may come before the header, which is sought among this many rows."""
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NEGATIVE = re.compile(r"-\d+([.,]\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet may run a cell that starts so. Such text is written with an apostrophe in front."""

T = TypeVar("T")


@lru_cache(maxsize=2**14)
def column_key(heading: str) -> str:
    """A heading without its letter case and spacing: "Patient ID" and "PatientID" both match "patient_id"."""
    return re.sub(r"[\s_-]+", "", heading).casefold()


@dataclass(eq=False)
class Table:
    """A table's rows. `"age" in table` tells whether it has that column, however the heading is spelt."""

    path: Path
    separator: str
    headings: tuple[str, ...]
    """As the user wrote them, without the columns that have none."""
    positions: dict[str, int]
    rows: list["Row"] = field(default_factory=list)
    _read: set[int] = field(default_factory=set)
    _marks: dict[int | None, str | None] = field(default_factory=dict)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.positions

    def position(self, column: str) -> int | None:
        """The place of a column, by any of its names."""
        return self.positions.get(column_key(column))

    def heading(self, column: str) -> str:
        """A column's heading as the user wrote it."""
        return next(heading for heading in self.headings if self.position(heading) == self.position(column))

    def unused_note(self, besides: Iterable[str] = ()) -> list[str]:
        """A note that names the columns, `besides` these, of which no cell has been read. Empty if there are none."""
        used = self._read | set(map(self.position, besides))
        unused = [heading[:60] for heading in self.headings if self.position(heading) not in used]
        return [f"These columns of {self.path.name} are not used: {', '.join(unused)}."] if unused else []

    def is_numeric(self, column: str) -> bool:
        """Whether at least half of a column's values are numbers, so that any others are slips."""
        values = [row.text(column) for row in self.rows if not row.is_missing(column)]
        return bool(values) and 2 * sum(map(is_number, values)) >= len(values)

    @cached_property
    def _date_order(self) -> Order | None:
        return date_order(cell for row in self.rows for cell in row.cells)

    def _decimal_mark(self, position: int | None) -> str | None:
        """The decimal mark that a column shows beyond doubt, or else that the whole table (None) shows."""
        if position not in self._marks:
            part = slice(None) if position is None else slice(position, position + 1)
            mark = decimal_mark(cell for row in self.rows for cell in row.cells[part])
            if mark is None and position is not None:
                mark = self._decimal_mark(None)
            self._marks[position] = mark
        return self._marks[position]


@dataclass(frozen=True, eq=False)
class Row:
    """One row. A column that the table lacks reads as empty."""

    table: Table = field(repr=False)
    line: int
    cells: tuple[str, ...]

    def error(self, column: str, problem: str) -> InputError:
        """An error that names the file, the line, the column and its value. `problem` follows the value."""
        text = self.text(column)
        value = repr(text[:200]) if text else "the empty cell"
        return InputError(f"{self.table.path.name}, line {self.line}, column {column}: {value} {problem}.")

    def text(self, column: str) -> str:
        """The cell as typed, so an ID such as 007 is kept."""
        position = self.table.position(column)
        if position is None:
            return ""
        self.table._read.add(position)
        return self.cells[position]

    def by_heading(self) -> dict[str, str]:
        """Every cell as typed. This counts as the use of no column."""
        return {heading: self.cells[self.table.positions[column_key(heading)]] for heading in self.table.headings}

    def optional_text(self, column: str) -> str | None:
        """The cell as typed, or None where it is missing."""
        return None if self.is_missing(column) else self.text(column)

    def filled(self, column: str) -> str:
        """The cell's text, which must not be empty."""
        if text := self.text(column):
            return text
        raise self.error(column, "needs a value")

    def is_missing(self, column: str) -> bool:
        """Whether the cell is empty or says so, as NA does."""
        return self.text(column).casefold() in _MISSING

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or comma."""
        text = self.filled(column)
        mark = self.table._decimal_mark(self.table.position(column))
        # Spreadsheets that write decimal commas separate by semicolons, so elsewhere 1.234 is what it seems.
        if mark is None and self.table.separator != ";" and "," not in text:
            mark = "."
        try:
            return parse_number(text, mark)
        except ValueError as error:
            raise self.error(column, str(error)) from None

    def optional_number(self, column: str) -> float | None:
        """The cell as a number, or None where it is missing."""
        return None if self.is_missing(column) else self.number(column)

    def integer(self, column: str) -> int:
        """The cell as a whole number."""
        value = self.number(column)
        if not value.is_integer():
            raise self.error(column, "is not a whole number")
        return int(value)

    def optional_date(self, column: str) -> date | None:
        """The cell as a date, or None where it is missing."""
        try:
            return None if self.is_missing(column) else parse_date(self.text(column), self.table._date_order)
        except ValueError as error:
            raise self.error(column, str(error)) from None

    def choice(self, column: str, meanings: Mapping[str, T]) -> T | None:
        """The meaning of the cell's word, or None where it is missing. Keys are lower case, as in `YES_NO`."""
        word = " ".join(self.text(column).casefold().split())
        if word in meanings:
            return meanings[word]
        if self.is_missing(column):
            return None
        raise self.error(column, f"is none of: {'; '.join(meanings)}")

    def path(self, column: str) -> Path:
        """The cell as a path, taken from the table's folder if it is relative. It may not exist."""
        return self.table.path.absolute().parent / Path(self.filled(column).replace("\\", "/")).expanduser()

    def optional_path(self, column: str) -> Path | None:
        """The cell as a path, or None where it is missing."""
        return None if self.is_missing(column) else self.path(column)


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None) -> Table:
    """Read a CSV or tab-separated file whose header is the first row that names all `required` columns.

    `aliases` gives other headings that a column may have, such as {"scan": ["image", "path"]}.
    """
    text = _read_text(path)
    names = {column_key(name): name for name in required}
    other_keys = {column_key(name): [column_key(other) for other in others] for name, others in (aliases or {}).items()}
    separator, header_line, header = _find_header(path, text, names, other_keys)
    keys = [column_key(heading) for heading in header]
    for position, key in enumerate(keys):
        if key and key in keys[:position]:
            raise InputError(f"{path.name}, line {header_line}: two columns are headed {header[position]!r}.")
    table = Table(path, separator, tuple(filter(None, header)), _positions(header, other_keys))
    try:
        for line, cells in _records(text, separator, strict=True):
            if line <= header_line or cells == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path.name}, line {line}: the row has more cells than the header's {len(header)}. "
                    f"Put quotes around any value that holds {separator!r}."
                )
            table.rows.append(Row(table, line, (*cells, *[""] * (len(header) - len(cells)))))
    except csv.Error as error:
        last = table.rows[-1].line if table.rows else header_line
        raise InputError(f"{path.name} has a stray or unclosed quote after line {last} ({error}).") from error
    if not table.rows:
        raise InputError(f"{path.name} has no rows below its header.")
    return table


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV file, whole or not at all. None, NaN and absent keys give empty cells; other keys are left out."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_written, columns))
    writer.writerows([_written(row.get(column)) for column in columns] for row in rows)
    text = buffer.getvalue()
    with written_whole(path) as draft:
        # Excel needs the byte order mark to read anything beyond ASCII; other readers are better off without.
        draft.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig", errors="backslashreplace"))


def _written(value: object) -> str:
    if value is None or (isinstance(value, numbers.Real) and math.isnan(value)):
        return ""
    text = str(value)
    is_formula = not (isinstance(value, numbers.Real) or _NEGATIVE.fullmatch(text)) and text.lstrip(" ").startswith(
        _FORMULA_STARTS
    )
    return f"'{text}" if is_formula else text


def _cell(raw: str) -> str:
    """A cell without padding, or the marks that keep a value text in a spreadsheet."""
    text = raw.strip()
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    if text.startswith("'") and (text[1:].startswith(_FORMULA_STARTS) or text[1:].isdigit()):
        return text[1:].strip()
    return text


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is larger than the limit for a table, {MAX_BYTES >> 20} MiB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the table {path.name}: {error.strerror or error}.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f'{path.name} is not UTF-8 text. Save it from your spreadsheet as "CSV UTF-8".')
    return text


def _records(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with its line number."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    for raw in reader:
        if any(cells := [_cell(cell) for cell in raw]):
            yield reader.line_num, cells


def _positions(header: Sequence[str], other_keys: Mapping[str, Sequence[str]]) -> dict[str, int]:
    own = {column_key(heading): position for position, heading in enumerate(header) if heading}
    aliased = {key: own[other] for key, others in other_keys.items() for other in reversed(others) if other in own}
    return aliased | own


def _find_header(
    path: Path, text: str, names: Mapping[str, str], other_keys: Mapping[str, Sequence[str]]
) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the row that names the most required columns; then the widest; the first."""
    candidates = []
    for separator in _SEPARATORS:
        try:
            for line, cells in islice(_records(text, separator), _HEADER_WITHIN_ROWS):
                found = _positions(cells, other_keys)
                missing = [name for key, name in names.items() if key not in found]
                candidates.append((len(missing), -len(list(filter(None, cells))), line, separator, cells, missing))
        except csv.Error:
            continue
    if not candidates:
        raise InputError(f"{path.name} is empty or is not a table.")
    *_, line, separator, cells, missing = min(candidates, key=lambda candidate: candidate[:3])
    if missing:
        raise InputError(f"{path.name} has no column {', '.join(missing)}. Line {line} has: {', '.join(cells)[:300]}.")
    return separator, line, cells
