"""The binormal ROC curve, TPF = Phi(a + b * Phi^-1(FPF)), by maximum likelihood on the order of the scores.

Phi is the normal distribution function, and TPF and FPF are the true- and false-positive fractions. The area under the
curve is Az = Phi(a / sqrt(1 + b^2)).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from lungcad.learning.roc import auc_estimate, checked_scores

_MAX_CATEGORIES = 200
"""More categories are merged, which bounds the number of thresholds to fit."""
_MAX_LOG_SLOPE = 3.0
"""A slope b beyond 1/20 to 20 means that the fit is running away."""


@dataclass(frozen=True)
class Binormal:
    """Az with its standard error, which takes the nodules as independent.

    Where the scores fix no curve, as when the classes do not overlap, `a` and `b` are None and the empirical
    AUC and its standard error stand in.
    """

    az: float
    standard_error: float
    a: float | None = None
    b: float | None = None


def fit_binormal(malignant: ArrayLike, scores: ArrayLike) -> Binormal:
    """Fit the curve by the method of scoring, with runs of one class in the sorted scores as the categories."""
    truth, values = checked_scores(malignant, scores)
    counts = _categories(truth, values)
    fit = _maximum_likelihood(counts) if counts.shape[1] > 2 else None
    if fit is None:
        empirical = auc_estimate(truth, values)
        return Binormal(empirical.value, empirical.standard_error)
    (a, log_b), covariance = fit
    b = math.exp(log_b)
    norm = math.hypot(1, b)
    # Az's standard error follows from its gradient in (a, log b), by the delta method.
    gradient = _density(a / norm) * np.array([1 / norm, -a * b**2 / norm**3])
    return Binormal(float(ndtr(a / norm)), math.sqrt(gradient @ covariance @ gradient), float(a), b)


def _categories(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The benign (row 0) and malignant (row 1) counts of each category, from low scores to high."""
    level = np.unique(values, return_inverse=True)[1]
    counts = np.array([np.bincount(level[side], minlength=level.max() + 1) for side in (~truth, truth)])
    joins_previous = ((counts[:, 1:] == 0) & (counts[:, :-1] == 0)).any(axis=0)
    starts = np.flatnonzero(np.r_[True, ~joins_previous])
    # An odd stride keeps the staircase's upper and lower corners in turn, so that thinning adds no bias.
    stride = math.ceil(len(starts) / _MAX_CATEGORIES) | 1
    return np.add.reduceat(counts, starts[::stride], axis=1)


def _density(z: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi)


def _probabilities(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's category probabilities, and their derivatives by the parameters: a, log b and the cuts."""
    a, b, cuts = parameters[0], math.exp(parameters[1]), parameters[2:]
    z = np.array([cuts, b * cuts - a])
    slopes = np.zeros((2, len(cuts), len(parameters)))
    slopes[:, :, 2:] = np.multiply.outer([1, b], np.eye(len(cuts)))
    slopes[1, :, 0], slopes[1, :, 1] = -1, b * cuts
    below = np.diff(ndtr(z), prepend=0, append=1)
    above = -np.diff(ndtr(-z), prepend=1, append=0)  # The same, without rounding to zero in the upper tail.
    probabilities = np.where(np.pad(z, ((0, 0), (1, 0))) > 0, above, below)
    return probabilities, np.diff(_density(z)[..., None] * slopes, axis=1, prepend=0, append=0)


def _log_likelihood(counts: np.ndarray, parameters: np.ndarray) -> float:
    if abs(parameters[1]) > _MAX_LOG_SLOPE or np.any(np.diff(parameters[2:]) <= 0):
        return -math.inf
    probabilities = _probabilities(parameters)[0]
    return float(np.sum(counts * np.log(probabilities))) if np.all(probabilities > 0) else -math.inf


def _maximum_likelihood(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """(a, log b) and their covariance, or None where the likelihood has no maximum."""
    totals = counts.sum(axis=1, keepdims=True)
    # Start from b = 1 and the normal deviates of the cumulative shares. The added half keeps those finite.
    benign_z, malignant_z = ndtri((counts.cumsum(axis=1)[:, :-1] + 0.5) / (totals + 1))
    a = np.mean(benign_z - malignant_z)
    parameters = np.r_[a, 0.0, (benign_z + malignant_z + a) / 2]
    likelihood = _log_likelihood(counts, parameters)
    # Fisher scoring: Newton's method with the expected information. Each step is halved until the likelihood rises.
    for _ in range(100):
        probabilities, derivatives = _probabilities(parameters)
        derivatives = derivatives.reshape(-1, len(parameters))
        information = (derivatives.T * (totals / probabilities).ravel()) @ derivatives
        try:
            step = np.linalg.solve(information, (counts / probabilities).ravel() @ derivatives)
        except np.linalg.LinAlgError:
            return None
        if np.abs(step[:2]).max() < 1e-4 and np.abs(step).max() < 1e-2:
            covariance = np.linalg.inv(information)[:2, :2]
            return (parameters[:2], covariance) if 0 < covariance[1, 1] < _MAX_LOG_SLOPE**2 else None
        for size in 0.5 ** np.arange(12):
            if (better := _log_likelihood(counts, parameters + size * step)) > likelihood:
                parameters, likelihood = parameters + size * step, better
                break
        else:
            return None
    return None
