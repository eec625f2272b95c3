"""Reads a user's table for the experiments, whether it lists nodules in scans or their features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.feature_tables import FEATURES
from lungcad.learning.nodule.cases import NoduleCase, lists_cases, read_cases, read_nodule_table
from lungcad.learning.nodule.extraction import FILES, Outlining, write_features
from lungcad.learning.nodule.lda import require_patients
from lungcad.learning.nodule.samples import FeatureChoice, NoduleSamples, computed_features, read_samples
from lungcad.progress import Stages
from lungcad.tables.table import Table


@dataclass(frozen=True)
class NoduleSource:
    """A user's table, and how to read it."""

    table: Table
    label: str | None = None
    min_readers: int = 0
    outlining: Outlining | None = None
    features: FeatureChoice = field(default_factory=FeatureChoice)

    @property
    def files(self) -> tuple[str, ...]:
        """What `samples` may write."""
        return FILES if lists_cases(self.table) else ()

    def cases(self) -> list[NoduleCase]:
        cases = [case for case in read_cases(self.table, self.label) if (case.readers or 0) >= self.min_readers]
        if not cases:
            raise InputError(f"No nodule in {self.table.path.name} has n_readers of {self.min_readers} or more.")
        return cases

    def write_features(self, folder: Path, cases: Sequence[NoduleCase], jobs: int | None, stages: Stages) -> list[str]:
        """Write the feature table of these cases. Returns notes for the user."""
        with stages("Measuring nodules, scan by scan") as progress:
            return self.table.unused_note() + write_features(
                folder, cases, self.outlining or Outlining(), jobs, progress
            )

    def samples(self, folder: Path, jobs: int | None, stages: Stages) -> NoduleSamples:
        """The labelled nodules. Cases are measured first, and their feature table is left in `folder`."""
        if not lists_cases(self.table):
            if self.outlining or self.min_readers:
                raise InputError(f"{self.table.path.name} holds features, so outlines and readers cannot be chosen.")
            return read_samples(self.table, self.label, self.features)
        listed = self.cases()
        cases = [case for case in listed if case.malignant is not None]
        if not cases:
            raise InputError(f"{self.table.path.name} has no labelled nodule. It needs a column malignant, of 0 and 1.")
        if foreign := [
            name for name in (*self.features.only, *self.features.include) if name not in computed_features()
        ]:
            raise InputError(f"LungCAD does not compute {', '.join(foreign)}, so this needs a table of features.")
        truth, patients = np.array([c.malignant for c in cases]), np.array([c.patient_id for c in cases])
        require_patients(truth, patients, 1 if self.features.only else 3)
        notes = self.write_features(folder, cases, jobs, stages)
        if len(cases) < len(listed):
            notes.append(f"{len(listed) - len(cases)} nodules without a label, or indeterminate, are left out.")
        samples = read_samples(read_nodule_table(folder / FEATURES), None, self.features)
        return replace(samples, notes=(*notes, *samples.notes))
