"""The paper's classifier: stepwise LDA whose thresholds a simplex tunes in a leave-one-case-out loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from lungcad.errors import InputError
from lungcad.learning.nodule.folds import Folds
from lungcad.learning.nodule.stepwise import Stepwise, Thresholds
from lungcad.learning.roc import auc

# The simplex moves in the logarithms of F_in, F_out / F_in and the tolerance, so that F_out stays below F_in. The paper
# gives no start, bounds or number of trials, so these are our choices.
_START = np.log([[4, 0.7, 0.01], [10, 0.7, 0.01], [6, 0.95, 0.01], [6, 0.7, 0.15]])
"""The simplex's four corners. The first lies near the textbook thresholds, which are the defaults of `Thresholds`."""
_BOUNDS = optimize.Bounds(np.log([2, 0.3, 1e-4]), np.log([100, 0.99, 0.8]))
"""The lower and the upper limits of the same three numbers."""
_EVALUATIONS = 30


@dataclass(frozen=True, eq=False)
class Discriminant:
    """A trained LDA. Its score is the log likelihood ratio of malignant to benign: log odds at equal priors."""

    selected: np.ndarray
    """Column numbers in order of entry. Empty where no feature reached F_in."""
    weights: np.ndarray
    """One for each selected column, in its own units."""
    intercept: float
    thresholds: Thresholds
    inner_scores: np.ndarray
    """The training rows' leave-one-case-out scores. They guided the search, so their AUC is optimistic."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The scores of rows that have all the columns of the training table."""
        return features[:, self.selected] @ self.weights + self.intercept


def train_stepwise_lda(
    features: ArrayLike, malignant: ArrayLike, patients: ArrayLike, thresholds: Thresholds | None = None
) -> Discriminant:
    """Select features and fit their weights. Without `thresholds`, they are searched by simplex first."""
    values, truth, cases = np.asarray(features, float), np.asarray(malignant, bool), np.asarray(patients)
    require_patients(truth, cases, 2)
    if not np.isfinite(values).all():
        raise InputError("Every nodule needs a finite value of every feature.")
    stepwise = Stepwise(Folds(values, truth, cases))
    if thresholds is None:
        thresholds = search_thresholds(lambda trial: auc(truth, stepwise.held_out_scores(trial)))
    return Discriminant(*stepwise.discriminant(thresholds), thresholds, stepwise.held_out_scores(thresholds))


def search_thresholds(merit: Callable[[Thresholds], float]) -> Thresholds:
    """The thresholds of the highest merit that a Nelder-Mead simplex finds."""
    known = cache(merit)
    # Stop early once the corners agree within 5% in every threshold, and within 0.001 in merit.
    options = {"initial_simplex": _START, "maxfev": _EVALUATIONS, "xatol": 0.05, "fatol": 1e-3}
    found = optimize.minimize(
        lambda point: -known(_thresholds(point)), _START[0], method="Nelder-Mead", bounds=_BOUNDS, options=options
    )
    return _thresholds(found.x)


def require_patients(malignant: np.ndarray, patients: np.ndarray, least: int) -> None:
    """Refuse a table in which leaving patients out would leave a class empty."""
    for name, side in (("malignant", malignant), ("benign", ~malignant)):
        if (count := len(np.unique(patients[side]))) < least:
            raise InputError(f"This needs {name} nodules from at least {least} patients, but there are {count}.")


def _thresholds(point: np.ndarray) -> Thresholds:
    f_in, share, tolerance = np.exp(point).tolist()
    return Thresholds(f_in, f_in * share, tolerance)
