"""What the experiments on one table share: its folds, and the running of many validations at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from lungcad.errors import InputError
from lungcad.learning.parallel import run_all
from lungcad.learning.parenchyma.experiments.regions import Labels
from lungcad.learning.parenchyma.experiments.selection import Search, Subset, select_features
from lungcad.learning.parenchyma.experiments.validation import (
    FOLDS,
    Classifier,
    Scheme,
    Split,
    confusions,
    overall_sensitivity,
)
from lungcad.progress import Stages, quietly

Key = TypeVar("Key")
INNER_FOLDS = 3
"""The folds within a training fold, which guide tuning and selection. It is our choice, to save time."""


class Tuned(NamedTuple):
    """A cross-validation in which each fold chose its own classifier."""

    counts: np.ndarray
    """(fold, true class, predicted class)."""
    chosen: list[Classifier]


@dataclass(frozen=True, eq=False)
class Study:
    """Labelled regions under one scheme of folds."""

    labels: Labels
    scheme: Scheme
    jobs: int | None = None
    stages: Stages = quietly

    @cached_property
    def splits(self) -> list[Split]:
        return self.scheme.splits(self.labels)

    def validate(self, stage: str, trials: Mapping[Key, tuple[Classifier, np.ndarray]]) -> dict[Key, np.ndarray]:
        """The confusion counts of each classifier on its features, all on the same folds."""
        repeats = [self.splits[start : start + FOLDS] for start in range(0, len(self.splits), FOLDS)]
        tasks = [(*trial, self.labels, repeat) for trial in trials.values() for repeat in repeats]
        with self.stages(stage) as progress:
            counts = np.concatenate(run_all(_confusions, tasks, self.jobs, progress))
        return dict(zip(trials, np.split(counts, len(trials)), strict=True))

    def tune_and_validate(
        self, stage: str, trials: Mapping[Key, tuple[Sequence[Classifier], Sequence[np.ndarray]]]
    ) -> dict[Key, Tuned]:
        """Nested cross-validation: each fold tests the candidate that does best within its training rows.

        A trial is its candidates, and the features of all regions for each fold that it covers, from the first on.
        """
        tuning = any(len(candidates) > 1 for candidates, _ in trials.values())
        inner = [self._inner_splits(rows, "Tuning gamma and cost") if tuning else [] for rows, _ in self.splits]
        tasks = [
            (candidates, values, self.labels, self.splits[fold], inner[fold])
            for candidates, by_fold in trials.values()
            for fold, values in enumerate(by_fold)
        ]
        with self.stages(stage) as progress:
            done = iter(run_all(_tune_and_test, tasks, self.jobs, progress))
        results = {}
        for key, (_, by_fold) in trials.items():
            counts, chosen = zip(*islice(done, len(by_fold)), strict=True)
            results[key] = Tuned(np.concatenate(counts), list(chosen))
        return results

    def select(
        self,
        stage: str,
        values: np.ndarray,
        trials: Mapping[Key, tuple[Classifier, str, np.ndarray]],
        plus_minus: tuple[int, int] = (3, 2),
    ) -> dict[Key, Search]:
        """The search by each classifier and method within its rows, guided by a cross-validation of those rows."""
        tasks = [
            (classifier, method, values[rows], self.labels[rows], self._inner_splits(rows, "Selecting features"))
            for classifier, method, rows in trials.values()
        ]
        with self.stages(stage) as progress:
            return dict(zip(trials, run_all(partial(_search, plus_minus), tasks, self.jobs, progress), strict=True))

    def _inner_splits(self, rows: np.ndarray, purpose: str) -> list[Split]:
        """Folds within these rows, dealt by the same rule as the outer ones. They number the rows afresh from 0."""
        try:
            return replace(self.scheme, repeats=1).splits(self.labels[rows], INNER_FOLDS)
        except InputError as error:
            raise InputError(f"{purpose} splits each training fold again, and one is too small. {error}") from error


def _confusions(task: tuple[Classifier, np.ndarray, Labels, list[Split]]) -> np.ndarray:
    return confusions(*task)


def _merit(classifier: Classifier, values: np.ndarray, labels: Labels, splits: list[Split]) -> float:
    return float(overall_sensitivity(confusions(classifier, values, labels, splits).sum(axis=0)))


def _tune_and_test(
    task: tuple[Sequence[Classifier], np.ndarray, Labels, Split, list[Split]],
) -> tuple[np.ndarray, Classifier]:
    candidates, values, labels, split, inner = task
    best, training = candidates[0], split[0]
    if len(candidates) > 1:
        best = max(candidates, key=lambda each: _merit(each, values[training], labels[training], inner))
    return confusions(best, values, labels, [split]), best


def _search(plus_minus: tuple[int, int], task: tuple[Classifier, str, np.ndarray, Labels, list[Split]]) -> Search:
    classifier, method, values, labels, splits = task

    def merit(subset: Subset) -> float:
        return _merit(classifier, values[:, subset], labels, splits)

    return select_features(merit, values.shape[1], method, *plus_minus)
