"""Reads a user's table for the experiments, whether it lists regions in scans or their features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.feature_tables import FAILURES
from lungcad.learning.parenchyma.experiments.regions import (
    Labels,
    Regions,
    cut_regions,
    lists_regions,
    parse_classes,
    read_labels,
    read_region_table,
)
from lungcad.learning.parenchyma.experiments.samples import RegionSamples, feature_names, measure_samples, read_samples
from lungcad.learning.reports import Metrics
from lungcad.parenchyma.features import PAPER_FEATURES, FeatureSettings, check_feature_names
from lungcad.progress import Stages
from lungcad.tables.table import write_table


class RegionSource:
    """A user's table, and how to read it. `settings` are the fields of `FeatureSettings` that the user chose.

    Regions are cut `widest` pixels wide, for experiments that try several windows; by default, as wide as the window.
    """

    def __init__(
        self,
        path: Path,
        classes: str | None,
        features: str | None,
        settings: Mapping[str, int],
        jobs: int | None,
        stages: Stages,
        widest: int | None = None,
    ) -> None:
        self._table = read_region_table(path)
        self._rows, self.listed = read_labels(self._table, parse_classes(classes) if classes else None)
        self._names = feature_names(features) if features else None
        self._settings, self._jobs, self._stages, self._widest = settings, jobs, stages, widest

    @cached_property
    def regions(self) -> Regions:
        """The pixels of the regions that have any. The scans are read once, on first need."""
        if not lists_regions(self._table):
            raise InputError(f"This needs the pixels, but {self._table.path.name} has no column scan or file.")
        names, settings = self.measuring
        check_feature_names(names)
        size = replace(settings, window=self._widest or settings.window).window
        with self._stages("Reading scans") as progress:
            return cut_regions(self._rows, self.listed, size, self._jobs, progress)

    @property
    def labels(self) -> Labels:
        """Those of the `listed` labels whose regions can be used."""
        return self.regions.labels if lists_regions(self._table) else self.listed

    @property
    def measuring(self) -> tuple[Sequence[str], FeatureSettings]:
        """The features to compute from pixels, and their settings."""
        return self._names or PAPER_FEATURES, FeatureSettings(**self._settings)

    def measure(self) -> RegionSamples:
        """The features, computed from the pixels."""
        names, settings = self.measuring
        return measure_samples(self.regions.pixels, self.labels, names, settings)

    @cached_property
    def samples(self) -> RegionSamples:
        """The features, from whichever the table holds."""
        if lists_regions(self._table):
            return self.measure()
        return read_samples(self._rows, self.labels, self._names, self._settings)

    def write_failures(self, folder: Path) -> list[str]:
        """List the regions that are left out, if any. Returns all notes on the table for the user."""
        if not lists_regions(self._table):
            return list(self.samples.notes)
        failures, notes = self.regions.failures, self._table.unused_note()
        if failures:
            rows = [{"line": row.line, "label": row.text("label"), "reason": why} for row, why in failures.items()]
            write_table(folder / FAILURES, list(rows[0]), rows)
            notes.append(
                f"{len(failures)} of {len(self._rows)} regions are left out: see {FAILURES}. "
                f"The first is on line {rows[0]['line']}. {rows[0]['reason']}"
            )
        if self.labels.subjects is not None and self.labels.grouped_by == "scan":
            notes.append(
                "Each scan without a patient ID is taken for another patient's. If a patient has several, "
                "the figures are too high: add a column patient_id."
            )
        return notes

    def facts(self) -> Metrics:
        """What an experiment ran on."""
        labels = self.labels
        names, settings = self.measuring
        if not lists_regions(self._table):
            names, settings = self.samples.names, self.samples.settings
        return {
            "regions": {name: np.sum(labels.classes == name) for name in labels.names},
            "subjects": None if labels.subjects is None else len(set(labels.subjects)),
            "features": names,
            "settings": settings,
        }
