"""From features and labels to a model that paints.

Constants that are not named as the paper's are our choice.
"""

import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.covariance import empirical_covariance
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from lungcad.errors import InputError
from lungcad.parenchyma.classifiers import CLASSIFIERS, svm_decisions, svm_scores
from lungcad.parenchyma.features import FeatureSettings, check_feature_names
from lungcad.parenchyma.labelling import surroundings
from lungcad.parenchyma.legend import make_legend
from lungcad.parenchyma.model import ParenchymaModel
from lungcad.parenchyma.result import ModelInfo

PAPER_GAMMA, PAPER_COST = 0.03, 40.0
"""The paper's choice for all 24 features in windows of 32 pixels."""
_LEAST_VARIANCE = 1e-4
"""Added to each class's variance of each standardised feature: a spread of 1% of the spread over all classes."""
_DENSE_CLASS_SHARE = 0.3
"""A model knows dense tissue if more than this share of some class's windows are centred on it."""
_PROTOTYPES = 48
"""The most cluster centres that stand for the training data, when a model asks whether a window is like them."""
_REACH_PERCENTILE, _REACH_MARGIN = 99, 1.35
"""A window is unlike the training data if it lies 1.35 times as far from every centre as 99% of those data do."""


class _SafeCovariance(BaseEstimator):
    """The sample covariance, kept invertible: a class can be constant in a feature, as when it has no clusters."""

    def fit(self, samples: np.ndarray) -> "_SafeCovariance":
        self.covariance_ = empirical_covariance(samples) + _LEAST_VARIANCE * np.eye(samples.shape[1])
        return self


def make_estimator(
    classifier: str = "svm",
    *,
    gamma: float | None = None,
    cost: float | None = None,
    balanced: bool = False,
    seed: int = 0,
) -> Pipeline:
    """A scaler and an "svm", "bayes" or "network" classifier. A network's weight decay is 1 / cost.

    The first two are the paper's. With `balanced`, the SVM gives each class the same total weight, however rare it is.
    """
    if classifier == "svm":
        last = SVC(C=cost or PAPER_COST, gamma=gamma or PAPER_GAMMA, class_weight="balanced" if balanced else None)
    elif classifier == "bayes":
        last = QuadraticDiscriminantAnalysis(solver="eigen", covariance_estimator=_SafeCovariance(), tol=0)
    elif classifier == "network":
        last = MLPClassifier(64, alpha=1 / (cost or 10), learning_rate_init=2e-3, max_iter=25, random_state=seed)
    else:
        raise InputError(f"The classifier must be one of {', '.join(CLASSIFIERS)}, not {classifier}.")
    return make_pipeline(StandardScaler(), last)


def dense_centres(windows: np.ndarray) -> np.ndarray:
    """Whether each window (window, row, column) is centred on dense tissue."""
    return surroundings(windows)[0][:, windows.shape[1] // 2, windows.shape[2] // 2] > 0.5


def train_model(
    features: np.ndarray,
    labels: Sequence[str] | np.ndarray,
    feature_names: Sequence[str],
    settings: FeatureSettings | None = None,
    *,
    classifier: str = "svm",
    gamma: float | None = None,
    cost: float | None = None,
    balanced: bool = False,
    name: str = "custom",
    credit: str = "",
    accuracy: Mapping[str, Any] | None = None,
    seed: int = 0,
    weights: np.ndarray | None = None,
    dense: np.ndarray | None = None,
) -> ParenchymaModel:
    """Fit a model. Classes keep the order in which they first appear.

    `balanced` serves the SVM alone, and `weights` the network, which without them weights all classes equally.
    `dense` is `dense_centres` of the samples' windows. Without it, the model leaves all dense tissue unclassified.
    """
    check_feature_names(feature_names)
    class_names = tuple(dict.fromkeys(map(str, labels)))
    make_legend(class_names, {})
    truth = np.array([class_names.index(str(label)) for label in labels], int)
    if len(class_names) < 2 or np.bincount(truth).min() < 2:
        raise InputError("Training needs at least two classes, with at least two samples of each.")
    if not np.isfinite(features).all():
        raise InputError("The features hold empty, NaN or infinite values.")
    scaler, estimator = make_estimator(classifier, gamma=gamma, cost=cost, balanced=balanced, seed=seed)
    standard = scaler.fit_transform(np.asarray(features, np.float64))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of passes is fixed on purpose
        if classifier == "svm":
            arrays = _fit_svm(estimator, standard, truth)
        elif classifier == "bayes":
            arrays = _fit_bayes(estimator, standard, truth)
        else:
            arrays = _fit_network(estimator, standard, truth, weights)
        arrays |= {"centre": scaler.mean_, "scale": scaler.scale_, **_prototypes(standard, seed)}
    return ParenchymaModel(
        ModelInfo(name, "unsaved", credit=credit),
        class_names,
        tuple(feature_names),
        settings or FeatureSettings(),
        classifier,
        {key: np.asarray(array, np.float32 if classifier == "network" else float) for key, array in arrays.items()},
        accuracy=dict(accuracy or {}),
        knows_dense_tissue=dense is not None
        and bool(any(np.bincount(truth, dense) > _DENSE_CLASS_SHARE * np.bincount(truth))),
    )


def _fit_bayes(estimator: Any, standard: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    estimator.fit(standard, truth)
    scalings = np.array(estimator.scalings_)
    return {
        "means": estimator.means_,
        "whitenings": np.array(estimator.rotations_) / np.sqrt(scalings)[:, None],
        "log_weights": np.log(estimator.priors_) - 0.5 * np.log(scalings).sum(axis=1),
    }


def _fit_network(estimator: Any, standard: np.ndarray, truth: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
    weights = compute_sample_weight("balanced", truth) if weights is None else weights / weights.mean()
    estimator.fit(standard.astype(np.float32), truth, sample_weight=weights)
    (hidden, output), (hidden_biases, biases) = estimator.coefs_, estimator.intercepts_
    if len(biases) == 1:  # with two classes scikit-learn keeps the second's output alone
        output, biases = np.hstack([0 * output, output]), np.append(0, biases)
    return {"hidden_weights": hidden, "hidden_biases": hidden_biases, "output_weights": output, "output_biases": biases}


def _fit_svm(estimator: Any, standard: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    counts = np.bincount(truth)
    scores = np.empty((len(truth), len(counts)))
    # A softmax turns the scores into probabilities. Its sharpness is fitted to scores from held-out folds.
    for train, test in StratifiedKFold(min(3, counts.min())).split(standard, truth):
        arrays = _svm_arrays(clone(estimator).fit(standard[train], truth[train]))
        scores[test] = svm_scores(svm_decisions(arrays, standard[test]), len(counts))
    fit = minimize_scalar(
        lambda sharpness: -log_softmax(sharpness * scores, axis=1)[np.arange(len(truth)), truth].mean(),
        bounds=(0.05, 4),
    )
    return {**_svm_arrays(estimator.fit(standard, truth)), "sharpness": fit.x, "class_count": len(counts)}


def _svm_arrays(fitted: Any) -> dict[str, Any]:
    """libsvm's packed coefficients as one column for each pair of classes."""
    count = len(fitted.classes_)
    owner = np.repeat(np.arange(count), fitted.n_support_)
    columns = [
        fitted.dual_coef_[second - 1] * (owner == first) + fitted.dual_coef_[first] * (owner == second)
        for first, second in combinations(range(count), 2)
    ]
    sign = -1 if count == 2 else 1  # scikit-learn flips the binary case
    return {
        "vectors": fitted.support_vectors_,
        "coefficients": sign * np.column_stack(columns),
        "intercepts": sign * fitted.intercept_,
        "gamma": fitted.gamma,
    }


def _prototypes(standard: np.ndarray, seed: int) -> dict[str, Any]:
    """Cluster centres of the training data, and how far from them a sample may lie."""
    # At most 5,000 samples are clustered, with at least 40 to a centre.
    sample = np.random.default_rng(seed).permutation(standard)[:5000]
    clusters = KMeans(int(np.clip(len(sample) // 40, 1, _PROTOTYPES)), n_init=1, max_iter=30, random_state=seed)
    distances = clusters.fit_transform(sample).min(axis=1)
    reach = _REACH_MARGIN * np.percentile(distances, _REACH_PERCENTILE)
    return {"prototypes": clusters.cluster_centers_, "reach": max(reach, 1e-6)}
