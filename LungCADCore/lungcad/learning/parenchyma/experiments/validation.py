"""Repeated five-fold cross-validation, its figures and its t tests."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from lungcad.errors import InputError
from lungcad.learning.parenchyma.experiments.regions import Labels
from lungcad.learning.parenchyma.folds import Split, block_folds, class_sensitivities, confusion_counts, cross_validate
from lungcad.learning.parenchyma.training import make_estimator
from lungcad.learning.reports import Metrics

FOLDS = 5
"""As in the paper, which also repeats them 20 times."""
_TIMED_REGIONS, _TIMED_RUNS = 256, 100
"""The paper's unit of testing time."""


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier with its settings. None stands for the kind's default."""

    kind: str = "svm"
    gamma: float | None = None
    cost: float | None = None
    seed: int = 0
    balanced: bool = False
    """Whether an SVM weights all classes equally. The paper's does not."""

    def estimator(self) -> Any:
        return make_estimator(self.kind, gamma=self.gamma, cost=self.cost, balanced=self.balanced, seed=self.seed)

    def fit(self, values: np.ndarray, truth: np.ndarray) -> Any:
        """An estimator that is fitted as `train_model` fits the saved one."""
        if self.kind != "network":
            return self.estimator().fit(values, truth)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the number of passes is fixed on purpose
            weights = compute_sample_weight("balanced", truth)
            return self.estimator().fit(values, truth, mlpclassifier__sample_weight=weights)


@dataclass(frozen=True)
class Scheme:
    """How regions are dealt into folds: by subject where known, and otherwise in contiguous blocks of each class."""

    repeats: int = 20
    seed: int = 0
    random_folds: bool = False
    """The paper's way, in which a subject can lie on both sides of a split."""

    def describe(self, labels: Labels) -> str:
        dealt = "contiguous blocks" if labels.subjects is None else f"grouped by {labels.grouped_by}"
        return f"{self.repeats} x {FOLDS} folds, {'random' if self.random_folds else dealt}"

    def splits(self, labels: Labels, folds: int = FOLDS) -> list[Split]:
        """The training and test rows of every fold of every repeat."""
        random, splits = np.random.default_rng(self.seed), []
        if len(labels.names) < 2:
            raise InputError(f"Telling classes apart needs at least two, but all regions are {labels.names[0]}.")
        groups = labels.overlaps if labels.subjects is None else labels.subjects
        for name in labels.names:
            if (count := len(set(groups[labels.classes == name]))) < (folds if labels.subjects is None else 2):
                raise _too_few(name, labels, count)
        if not self.random_folds and len(set(groups)) < folds:
            raise InputError(f"{folds} folds by subject need {folds} subjects, but there are {len(set(groups))}.")
        for _ in range(self.repeats):
            fold = self._deal(labels, folds, random)
            splits += [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(folds)]
        for training, test in splits:
            for name in labels.names:
                if np.sum(labels.classes[training] == name) < 2 or not len(test):
                    raise _too_few(name, labels, len(set(groups[labels.classes == name])))
        return splits

    def _deal(self, labels: Labels, folds: int, random: np.random.Generator) -> np.ndarray:
        """The fold of each region, in one repeat."""
        classes = labels.classes
        if labels.subjects is None and not self.random_folds:
            return block_folds(classes, labels.overlaps, folds, random)
        kind, subjects = (StratifiedKFold, None) if self.random_folds else (StratifiedGroupKFold, labels.subjects)
        splitter = kind(folds, shuffle=True, random_state=int(random.integers(2**31)))
        fold = np.empty(len(classes), int)
        for number, (_, test) in enumerate(splitter.split(classes, classes, subjects)):
            fold[test] = number
        return fold


def confusions(classifier: Classifier, values: np.ndarray, labels: Labels, splits: Sequence[Split]) -> np.ndarray:
    """The counts (split, true class, predicted class) on the test rows, each of which is in ascending order."""
    numbers = range(len(labels.names))
    truth = np.equal.outer(labels.classes, labels.names).argmax(axis=1)

    def guess(training: np.ndarray, test: np.ndarray) -> np.ndarray:
        return classifier.fit(values[training], truth[training]).predict(values[test])

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return np.array(
            [confusion_counts(truth[split[1]], cross_validate(guess, [split]), numbers) for split in splits]
        )


def seconds_to_test(classifier: Classifier, values: np.ndarray, labels: Labels, split: Split) -> float:
    """The paper's testing time: CPU seconds to classify 256 regions 100 times, after training on one split."""
    training, test = split
    fitted = classifier.fit(values[training], labels.classes[training])
    regions, start = values[np.resize(test, _TIMED_REGIONS)], time.process_time()
    for _ in range(_TIMED_RUNS):
        fitted.predict(regions)
    return time.process_time() - start


def overall_sensitivity(counts: np.ndarray) -> np.ndarray:
    """The share of all regions that get their own class, for each confusion matrix."""
    return np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1))


def figures(counts: np.ndarray, names: Sequence[str]) -> Metrics:
    """The paper's figures, as means over the repeats, from the counts of all their folds."""
    repeats, total = _by_repeat(counts), counts.sum(axis=0)
    right, true, predicted = np.diag(total), total.sum(axis=1), total.sum(axis=0)
    return {
        "overall_sensitivity": overall_sensitivity(total),
        "overall_sensitivity_sd": overall_sensitivity(repeats).std(ddof=1) if len(repeats) > 1 else math.nan,
        "mean_sensitivity": np.mean(right / true),
        "sensitivity": class_sensitivities(total, names),
        "specificity": dict(zip(names, 1 - (predicted - right) / (total.sum() - true), strict=True)),
        "confusion": total / len(repeats),
        "repeats": len(repeats),
    }


def t_tests(counts: np.ndarray, baseline: np.ndarray) -> Metrics:
    """The gain in overall sensitivity on the folds that both were tested on, with two p values.

    The paper's t test takes the repeats as independent, so it shrinks p without limit as they grow in number.
    Nadeau and Bengio's corrected test allows for the training data that the folds share.
    """
    shared = min(len(counts), len(baseline))
    ours, theirs = (overall_sensitivity(_by_repeat(each[:shared])) for each in (counts, baseline))
    gains = overall_sensitivity(counts[:shared]) - overall_sensitivity(baseline[:shared])
    # Nadeau and Bengio, Machine Learning 2003;52:239: the variance grows by the ratio of test rows to training rows.
    error = math.sqrt(gains.var(ddof=1) * (1 / shared + 1 / (FOLDS - 1)))
    # The paper's test is Student's, for two samples of the repeats' sensitivities.
    paper_error = math.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / len(ours)) if len(ours) > 1 else 0
    gain = np.mean(ours - theirs)
    return {
        "gain": gain,
        "p_value": 2 * stats.t.sf(abs(gain) / paper_error, 2 * len(ours) - 2) if paper_error > 1e-12 else math.nan,
        "corrected_p_value": 2 * stats.t.sf(abs(gains.mean()) / error, shared - 1) if error > 1e-12 else math.nan,
    }


def _by_repeat(counts: np.ndarray) -> np.ndarray:
    return counts.reshape(-1, FOLDS, *counts.shape[1:]).sum(axis=1)


def _too_few(name: str, labels: Labels, count: int) -> InputError:
    unit = "separate regions" if labels.subjects is None else "subjects"
    return InputError(
        f"The class {name} has too few regions to cross-validate ({unit}: {count}). Add more, or merge it."
    )
