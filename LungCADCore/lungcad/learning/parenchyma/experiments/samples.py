"""Labelled regions with their features, computed from pixels or read from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.feature_tables import feature_columns, only_value, usual_spellings
from lungcad.learning.parenchyma.experiments.regions import Labels
from lungcad.learning.parenchyma.training import dense_centres
from lungcad.parenchyma.features import (
    ALL_FEATURES,
    PAPER_FEATURES,
    SHAPE_FEATURES,
    TEXTURE_FEATURES,
    FeatureSettings,
    patch_features,
)
from lungcad.tables.table import YES_NO, Row, write_table

FEATURE_SETS = {"texture": TEXTURE_FEATURES, "shape": SHAPE_FEATURES, "paper": PAPER_FEATURES, "all": ALL_FEATURES}
_SETTINGS = [field.name for field in fields(FeatureSettings)]
_DENSE = "in_dense_tissue"
_DESCRIPTIONS = (_DENSE, "label", "patient_id", "overlap_group", "frame", "duplicate_of", "L", "P", "S", *_SETTINGS)


@dataclass(frozen=True, eq=False)
class RegionSamples:
    """Regions (rows of `values`) and their features."""

    names: tuple[str, ...]
    values: np.ndarray
    labels: Labels
    settings: FeatureSettings
    dense: np.ndarray
    """Whether each region lies in dense tissue, which a model labels only if it has learnt from such regions."""
    notes: tuple[str, ...] = ()

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """The values of these features."""
        return self.values[:, [self.names.index(name) for name in names]]

    def feature_sets(self) -> dict[str, tuple[str, ...]]:
        """Texture alone, texture and shape, and all features, as far as the table has them and they differ."""
        texture = tuple(name for name in self.names if name in TEXTURE_FEATURES)
        paper = tuple(name for name in self.names if name in PAPER_FEATURES)
        sets = {"texture": texture, "texture and shape" if texture else "shape": paper, "all": self.names}
        # Where two sets hold the same features, only the first is kept.
        first_names = {names: title for title, names in reversed(sets.items()) if names}
        return {title: names for title, names in sets.items() if title in first_names.values()}

    def write(self, path: Path) -> None:
        """Write a table that `read_samples` reads, with the settings that a model trained on it needs."""
        labels, settings = self.labels, asdict(self.settings)
        known = {"label": labels.classes, "patient_id": labels.subjects, "overlap_group": labels.overlaps}
        columns = {name: values for name, values in known.items() if values is not None}
        columns[_DENSE] = self.dense.astype(int)
        columns |= dict(zip(self.names, self.values.T, strict=True))
        rows = ({**dict(zip(columns, row, strict=True)), **settings} for row in zip(*columns.values(), strict=True))
        write_table(path, [*columns, *settings], rows)


def feature_names(text: str) -> tuple[str, ...]:
    """The features in a comma-separated list of sets and names."""
    parts = [part.strip() for part in text.split(",")]
    return tuple(dict.fromkeys(name for part in parts for name in FEATURE_SETS.get(part, (part,))))


def measure_samples(
    pixels: np.ndarray, labels: Labels, names: Sequence[str], settings: FeatureSettings
) -> RegionSamples:
    """The features of the central window of each region."""
    return RegionSamples(tuple(names), patch_features(pixels, names, settings), labels, settings, dense_centres(pixels))


def read_samples(
    rows: Sequence[Row], labels: Labels, names: Sequence[str] | None, asked: Mapping[str, int]
) -> RegionSamples:
    """The rows of a feature table: the features `names`, or all. `asked` settings must not contradict its own."""
    table = rows[0].table
    notes: list[str] = []
    if names is None:
        headings, notes = feature_columns(
            rows, labels.classes, labels.subjects, reserved=_DESCRIPTIONS, trusted=ALL_FEATURES, option="--features"
        )
        names = usual_spellings(table, headings, ALL_FEATURES)
    elif absent := [name for name in names if name not in table]:
        raise InputError(f"{table.path.name} has no column {', '.join(absent)}.")
    stated = {name: rows[0].integer(name) for name in _SETTINGS if only_value(rows, name)}
    for name, value in stated.items():
        if asked.get(name, value) != value:
            raise InputError(f"The features in {table.path.name} were made with {name} {value}, not {asked[name]}.")
    values = np.array([[row.number(name) for name in names] for row in rows])
    dense = np.array([bool(row.choice(_DENSE, YES_NO)) for row in rows])
    return RegionSamples(tuple(names), values, labels, FeatureSettings(**{**asked, **stated}), dense, tuple(notes))
