"""A table of nodule features, and the paper's feature spaces and subsets in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.feature_tables import feature_columns, only_value, usual_spellings
from lungcad.learning.nodule.cases import LABEL_COLUMNS, label_column, nodule_name, read_truth
from lungcad.learning.nodule.extraction import BASELINE, DESCRIPTIONS
from lungcad.nodule.analysis import measure_nodule
from lungcad.nodule.features import feature_group
from lungcad.scan import Grid, Scan
from lungcad.tables.columns import read_sex
from lungcad.tables.table import Row, Table

MAX_FEATURES = 2000
EVERYTHING = "all"
_PAPER_SPACES = ("MT", "MTG", "MTGD")
_DEMOGRAPHICS = ("age", "sex")


@dataclass(frozen=True, eq=False)
class NoduleSamples:
    """Labelled nodules and their features."""

    names: tuple[str, ...]
    groups: tuple[str, ...]
    """Each feature's: M, T, G, D, or X for any other."""
    values: np.ndarray
    malignant: np.ndarray
    patients: np.ndarray
    nodule_ids: np.ndarray
    subsets: np.ndarray
    baseline_mm: np.ndarray
    """NaN where the table gives no diameter."""
    outline: str
    notes: tuple[str, ...]

    def spaces(self, asked: Sequence[str] = ()) -> dict[str, "NoduleSamples"]:
        """The asked feature spaces, or else those of the paper that the table has and then all its features."""
        if asked:
            return {name: self.in_space(name) for name in asked}
        names = [name for name in _PAPER_SPACES if set(name) <= set(self.groups)]
        if not names or set(names[-1]) != set(self.groups):
            names.append(EVERYTHING)
        return {name: self.in_space(name) for name in names}

    def in_space(self, space: str) -> "NoduleSamples":
        """Only the features of the groups that `space` spells, such as "MTG"."""
        if space.casefold() == EVERYTHING:
            return self
        if not space or not set(space.upper()) <= set(self.groups):
            groups = ", ".join(dict.fromkeys(self.groups))
            raise InputError(f'The table has no feature space "{space}". Spell one from its groups {groups}, or "all".')
        kept = [column for column, group in enumerate(self.groups) if group in space.upper()]
        names, groups_kept = (tuple(each[column] for column in kept) for each in (self.names, self.groups))
        return replace(self, names=names, groups=groups_kept, values=self.values[:, kept])

    def in_subset(self, subset: str) -> "NoduleSamples":
        """The benign nodules and the cancers of one kind."""
        kept = ~self.malignant | (self.subsets == subset)
        per_row = ("values", "malignant", "patients", "nodule_ids", "subsets", "baseline_mm")
        return replace(self, **{name: getattr(self, name)[kept] for name in per_row})

    def counts(self) -> dict[str, int]:
        patients, malignant = len(set(self.patients)), int(self.malignant.sum())
        return {"nodules": len(self.malignant), "malignant": malignant, "patients": patients}

    def facts(self) -> dict[str, object]:
        """What an experiment ran on."""
        return {**self.counts(), "outline": self.outline or None, "notes": self.notes}


@dataclass(frozen=True)
class FeatureChoice:
    """The user's own choice of which columns are features."""

    include: Sequence[str] = ()
    """Columns to use although they look like identifiers or outcomes."""
    exclude: Sequence[str] = ()
    only: Sequence[str] = ()
    """A frozen model's features. If given, just these are read, in this order."""


def read_samples(table: Table, label: str | None = None, choice: FeatureChoice | None = None) -> NoduleSamples:
    """The labelled rows of a feature table."""
    choice = choice or FeatureChoice()
    if absent := [name for name in (*choice.include, *choice.exclude, *choice.only) if name not in table]:
        raise InputError(f"{table.path.name} has no column {', '.join(absent)}.")
    column = label_column(table, label)
    truths = {row: read_truth(row, column) for row in table.rows}
    rows = [row for row in table.rows if truths[row][0] is not None]
    if not rows:
        raise InputError(f"{table.path.name} has no labelled nodule. It needs a column {column}, of 0 and 1.")
    malignant = np.array([truths[row][0] for row in rows])
    patients = np.array([row.filled("patient_id") for row in rows])
    names, notes = list(choice.only), list[str]()
    if not names:
        reserved, trusted = (
            [*DESCRIPTIONS, *LABEL_COLUMNS, column, *choice.exclude],
            [*computed_features(), *choice.include],
        )
        names, notes = feature_columns(
            rows, malignant, patients, reserved=reserved, trusted=trusted, option="--include"
        )
    if len(names) > MAX_FEATURES:
        raise InputError(f"{table.path.name} has {len(names)} features. The limit is {MAX_FEATURES}.")
    if len(rows) < len(table.rows):
        notes.append(f"{len(table.rows) - len(rows)} nodules without a label, or indeterminate, are left out.")
    names = usual_spellings(table, names, computed_features())
    groups = tuple(map(_group, names))
    columns = [
        _demographic(rows, name, notes) if name in _DEMOGRAPHICS else [row.number(name) for row in rows]
        for name in names
    ]
    return NoduleSamples(
        tuple(names),
        groups,
        np.array(columns).T,
        malignant,
        patients,
        np.array([nodule_name(row) for row in rows]),
        np.array([truths[row][1] or "" for row in rows]),
        np.array([row.optional_number(BASELINE) for row in rows], float),
        only_value(rows, "outline"),
        tuple(notes),
    )


@cache
def computed_features() -> tuple[str, ...]:
    """The names of the features that a click gives, found by measuring a ball."""
    grid = Grid((24, 24, 24), np.zeros(3), np.eye(3)[::-1])
    ball = np.linalg.norm(np.indices(grid.shape) - 12, axis=0) < 4
    scan = Scan.from_array(np.where(ball, 0, -850).astype(np.int16), grid)
    return tuple(measure_nodule(scan, grid.image(ball), age_years=60, sex="female").features)


def _group(name: str) -> str:
    if name in computed_features():
        return feature_group(name)
    prefix = re.match("([MTGD])[_: ]", name.upper())
    return prefix[1] if prefix else "X"


def _demographic(rows: Sequence[Row], name: str, notes: list[str]) -> np.ndarray:
    """Age and sex are often known for only some patients. The others get the median, which ignores the labels."""
    if name == "sex" and not rows[0].table.is_numeric(name):
        values = np.array([sex and sex == "male" for sex in map(read_sex, rows)], float)
    else:
        values = np.array([row.optional_number(name) for row in rows], float)
    if (unknown := np.isnan(values)).all():
        raise InputError(f"{rows[0].table.path.name} gives no nodule's {name}.")
    if unknown.any():
        notes.append(f"{name} is unknown for {unknown.sum()} nodules, which get the median of the others.")
        values[unknown] = np.nanmedian(values)
    return values
