"""The empirical ROC curve's area and its uncertainty. Higher scores mean malignant, and are never flipped."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lungcad.errors import InputError

Z_95 = special.ndtri(0.975)
"""1.96: the standard errors to each side of a 95% interval."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its standard error and 95% interval."""

    value: float
    standard_error: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """A paired difference, with its two-sided test against zero."""

    p_value: float


def auc(malignant: ArrayLike, scores: ArrayLike) -> float:
    """The area under the empirical ROC curve. A tie counts half."""
    truth, values = checked_scores(malignant, scores)
    return float(_share_below(values[truth], values[~truth]).mean())


def auc_estimate(malignant: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """The AUC with DeLong's standard error, in Obuchowski's form for several nodules a patient.

    The interval is symmetric in log odds. At an AUC of 0 or 1 nothing can be said of the error: it is NaN.
    """
    area, influence = _influence(malignant, scores, patients)
    if area in (0.0, 1.0):
        return Estimate(area, math.nan, math.nan, math.nan)
    error = float(np.linalg.norm(influence))
    low, high = special.expit(special.logit(area) + np.array([-1, 1]) * Z_95 * error / (area * (1 - area)))
    return Estimate(area, error, float(low), float(high))


def auc_difference(
    malignant: ArrayLike, scores: ArrayLike, baseline: ArrayLike, patients: ArrayLike | None = None
) -> Difference:
    """The AUC of `scores` less that of `baseline` on the same nodules, by the paired form of the same method."""
    area, influence = _influence(malignant, scores, patients)
    baseline_area, baseline_influence = _influence(malignant, baseline, patients)
    gain, error = area - baseline_area, float(np.linalg.norm(influence - baseline_influence))
    p_value = 2 * special.ndtr(-abs(gain) / error) if error > 0 else (math.nan if gain else 1.0)
    return Difference(gain, error, gain - Z_95 * error, gain + Z_95 * error, float(p_value))


def checked_scores(malignant: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Truth and scores as arrays, if they can make a ROC curve."""
    truth, values = np.asarray(malignant, bool), np.asarray(scores, float)
    if truth.all() or not truth.any():
        raise InputError("A ROC curve needs both malignant and benign nodules.")
    if not np.isfinite(values).all():
        raise InputError("A ROC curve needs a finite score for every nodule.")
    return truth, values


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` below it. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))


def _influence(malignant: ArrayLike, scores: ArrayLike, patients: ArrayLike | None) -> tuple[float, np.ndarray]:
    """The AUC, and a term for each patient. The root of the terms' summed squares is the AUC's standard error.

    Each nodule outranks some share of the other class. A patient's term sums how far those shares lie from the AUC.
    """
    truth, values = checked_scores(malignant, scores)
    area = auc(truth, values)
    patient = np.arange(len(truth)) if patients is None else np.unique(np.asarray(patients), return_inverse=True)[1]
    influence = np.zeros(patient.max() + 1)
    for side, sign in ((truth, 1), (~truth, -1)):
        deviations = _share_below(sign * values[side], sign * values[~side]) - area
        count = len(np.unique(patient[side]))
        correction = math.sqrt(count / (count - 1)) if count > 1 else math.nan
        influence += np.bincount(patient[side], deviations, len(influence)) * correction / side.sum()
    return area, influence
