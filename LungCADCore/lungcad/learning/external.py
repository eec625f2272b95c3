"""How a frozen model's scores of one class fare on a new cohort: discrimination and calibration, with 95% intervals.

Every interval allows for several samples from one patient. A figure that the data cannot give is NaN.
The calibration figures are those of Van Calster et al., BMC Medicine 2019;17:230.
"""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from lungcad.learning.reports import Metrics, fill, plot
from lungcad.learning.roc import Z_95, Estimate, auc_estimate
from lungcad.tables.table import write_table

FILES = ("roc.png", "calibration.png", "calibration.csv", "scores.csv")
_RESAMPLES = 1000
"""Of the bootstrap over patients."""
_LEAST_DEFINED = 0.95
"""A figure gets an interval only if this share of the resamples can give it. More gaps could hide both of its tails."""
_MOST_LOG_ODDS = 20.0
"""Beyond this a score is 0 or 1 to nine digits, and only its sign can mean anything."""
_MOST_BINS, _LEAST_IN_BIN = 10, 20
"""Of the calibration curve: deciles, or fewer bins if each would hold under 20 samples."""
_CALIBRATION = ("brier", "calibration_intercept", "calibration_slope")


def score_figures(truth: np.ndarray, log_odds: np.ndarray, patients: np.ndarray, seed: int) -> Metrics:
    """The AUC, Brier score, and calibration intercept and slope of scores, and their calibration curve.

    The intercept is how far all log odds would have to shift for the mean score to equal the share of the class,
    and is best at 0. The slope is that of a logistic regression on the log odds: under 1, the scores are too extreme.
    Their intervals are percentiles of a bootstrap over patients.
    """
    limited = log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
    patient, random = np.unique(patients, return_inverse=True)[1], np.random.default_rng(seed)
    count = patient.max() + 1
    with config_context(assume_finite=True, skip_parameter_validation=True):
        values = _calibration(truth, limited)
        draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
        resamples = (np.repeat(np.arange(len(truth)), times[patient]) for times in draws)
        resampled = np.array([_calibration(truth[rows], limited[rows]) for rows in resamples if count > 1]).reshape(
            -1, 3
        )
    return {
        "auc": auc_estimate(truth, log_odds, patients),
        **dict(zip(_CALIBRATION, map(_percentiles, values, resampled.T), strict=True)),
        "observed_share": truth.mean(),
        "mean_score": expit(log_odds).mean(),
        "calibration_curve": _curve(truth, expit(log_odds), patients),
    }


def proportion(hits: np.ndarray, patients: np.ndarray) -> Estimate:
    """The share of true values, with Wilson's interval for as many independent samples as these are worth.

    That number comes from the variance between patients (Rao and Scott, Biometrics 1992;48:577). Where the share is 0
    or 1 there is no variance to go by, and each patient counts once.
    """
    patient, share = np.unique(patients, return_inverse=True)[1], float(hits.mean())
    count = int(patient.max()) + 1
    worth = float(count)
    if count > 1 and 0 < share < 1:
        variance = count / (count - 1) * np.sum(np.bincount(patient, hits - share) ** 2) / len(hits) ** 2
        worth = float(np.clip(share * (1 - share) / max(variance, 1e-300), count, len(hits)))
    error, pull = math.sqrt(share * (1 - share) / worth), Z_95**2 / worth
    middle, half = (share + pull / 2) / (1 + pull), Z_95 * math.sqrt(error**2 + pull / (4 * worth)) / (1 + pull)
    return Estimate(share, error, max(middle - half, 0.0), min(middle + half, 1.0))


def training_note(credit: object) -> list[str]:
    """A reminder of the data that a model learnt from, if its file names them: a cohort must not overlap them."""
    source = re.split(r"\. | \(", credit)[0].rstrip(".") if isinstance(credit, str) else ""
    return (
        [f"The figures are too high if the cohort shares patients with the training data: {source}."] if source else []
    )


def with_interval(estimate: Estimate) -> str:
    """A figure as text."""
    if math.isnan(estimate.low):
        return fill("{:.3f}", estimate.value) + ("" if math.isnan(estimate.value) else " (no interval)")
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"


def calibration_line(figures: Metrics) -> str:
    """The calibration figures of `score_figures` as text."""
    return "Brier score {}, calibration intercept {}, slope {}".format(
        *(with_interval(figures[n]) for n in _CALIBRATION)
    )


def write_curves(folder: Path, scored: dict[str, tuple[np.ndarray, np.ndarray, Metrics]]) -> None:
    """Plot the ROC and calibration curves of each class, given as its truth, its scores and their `score_figures`."""
    rows: list[dict[str, Any]] = []
    with plot(folder / "roc.png", size=(5, 5)) as (roc,), plot(folder / "calibration.png", size=(5, 5)) as (fit,):
        for name, (truth, scores, figures) in scored.items():
            roc.plot(*roc_curve(truth, scores)[:2], label=f"{name}: AUC {with_interval(figures['auc'])}")
            curve = figures["calibration_curve"]
            means, shares, lows, highs = np.array(
                [[b[k] for k in ("mean_score", "share", "low", "high")] for b in curve]
            ).T
            fit.errorbar(means, shares, np.abs([shares - lows, highs - shares]), fmt="o-", capsize=2, label=name)
            rows += [{"class": name, **each} for each in curve]
        roc.set(xlabel="False-positive fraction", ylabel="True-positive fraction")
        fit.set(xlabel="Mean score", ylabel="Observed share, with its 95% interval")
        for axes, corner in ((roc, "lower right"), (fit, "upper left")):
            axes.plot([0, 1], [0, 1], ":", color="grey")
            axes.set_aspect("equal")
            axes.legend(loc=corner)
    write_table(folder / "calibration.csv", list(rows[0]), rows)


def _calibration(truth: np.ndarray, log_odds: np.ndarray) -> tuple[float, float, float]:
    brier, intercept, slope = float(np.mean((expit(log_odds) - truth) ** 2)), math.nan, math.nan
    if truth.any() and not truth.all():
        reach = 3 * _MOST_LOG_ODDS
        intercept = optimize.brentq(lambda shift: expit(log_odds + shift).mean() - truth.mean(), -reach, reach)
        # Where the classes' scores do not overlap, the likelihood rises with the slope for ever.
        if log_odds[truth].min() < log_odds[~truth].max() and log_odds[~truth].min() < log_odds[truth].max():
            # So large a C turns the penalty off.
            slope = LogisticRegression(C=1e9, solver="newton-cholesky").fit(log_odds[:, None], truth).coef_.item()
    return brier, intercept, slope


def _percentiles(value: float, resampled: np.ndarray) -> Estimate:
    defined = resampled[np.isfinite(resampled)]
    if len(defined) < _LEAST_DEFINED * _RESAMPLES:
        return Estimate(value, math.nan, math.nan, math.nan)
    return Estimate(value, float(defined.std(ddof=1)), *np.percentile(defined, (2.5, 97.5)).tolist())


def _curve(truth: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> list[Metrics]:
    """The observed share in bins of about equal size. Equal scores share a bin."""
    count = int(np.clip(len(scores) // _LEAST_IN_BIN, 2, _MOST_BINS))
    bins = np.searchsorted(np.quantile(scores, np.arange(1, count) / count), scores)
    curve = []
    for members in (bins == number for number in np.unique(bins)):
        share = proportion(truth[members], patients[members])
        curve.append(
            {
                "count": members.sum(),
                "mean_score": scores[members].mean(),
                "share": share.value,
                "low": share.low,
                "high": share.high,
            }
        )
    return curve
