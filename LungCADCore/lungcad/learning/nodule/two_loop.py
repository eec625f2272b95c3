"""The two-loop leave-one-case-out scheme: a case's scores come from a search and a classifier that never saw it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lungcad.learning.binormal import Binormal, fit_binormal
from lungcad.learning.nodule.lda import require_patients, train_stepwise_lda
from lungcad.learning.nodule.stepwise import Thresholds
from lungcad.learning.parallel import run_all
from lungcad.learning.roc import auc
from lungcad.progress import Progress, unwatched


@dataclass(frozen=True, eq=False)
class Cycle:
    """One cycle of the outer loop."""

    test_scores: np.ndarray
    selected: np.ndarray
    thresholds: Thresholds
    training: Binormal
    """The classifier on its own training nodules."""
    inner_auc: float


@dataclass(frozen=True, eq=False)
class TwoLoop:
    scores: np.ndarray
    """Every nodule's test score."""
    cycles: list[Cycle]
    """In the order of the sorted patient IDs."""


def two_loop(
    features: ArrayLike,
    malignant: ArrayLike,
    patients: ArrayLike,
    jobs: int | None = None,
    progress: Progress = unwatched,
) -> TwoLoop:
    """Leave each patient out in turn, and train the whole of `train_stepwise_lda` on the others."""
    values, truth = np.asarray(features, float), np.asarray(malignant, bool)
    cases = np.unique(np.asarray(patients), return_inverse=True)[1]
    require_patients(truth, cases, 3)
    cycles = run_all(partial(_cycle, values, truth, cases), range(cases.max() + 1), jobs, progress)
    scores = np.empty(len(truth))
    scores[np.argsort(cases, kind="stable")] = np.concatenate([cycle.test_scores for cycle in cycles])
    return TwoLoop(scores, cycles)


def _cycle(features: np.ndarray, malignant: np.ndarray, cases: np.ndarray, left_out: int) -> Cycle:
    training = cases != left_out
    truth = malignant[training]
    lda = train_stepwise_lda(features[training], truth, cases[training])
    scores = lda.scores(features)
    fit = fit_binormal(truth, scores[training])
    return Cycle(scores[~training], lda.selected, lda.thresholds, fit, auc(truth, lda.inner_scores))
