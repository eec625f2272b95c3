"""Training of the shipped malignancy scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from lungcad.learning.lidc.findings import Found
from lungcad.learning.nodule.lda import train_stepwise_lda
from lungcad.nodule.features import feature_group
from lungcad.nodule.score.model import ScoreModel
from lungcad.notices import SCORE_MEANING

_FORM = tuple(f"shape_{name}" for name in ("circularity", "sphericity", "solidity", "elongation", "flatness"))
_TRUST = np.array([0, 0.3, 0.6, 1.0, 1.2])
"""A nodule's weight by its number of readers."""
_VOTE = np.array([0, 0, 0, 0.5, 1, 1])
"""The vote for malignancy of each rating from 1 to 5, which is the index. Rating 3 counts half."""
_STRENGTH = 0.05
"""scikit-learn's C: the inverse of the ridge penalty."""


@dataclass(frozen=True, eq=False)
class RatedNodules:
    """Features and ratings, a row for each outlined nodule."""

    found: Sequence[Found]

    def __getitem__(self, rows: np.ndarray) -> "RatedNodules":
        return RatedNodules([self.found[row] for row in np.arange(len(self.found))[rows]])

    def values(self, names: Sequence[str]) -> np.ndarray:
        return np.array([[item.features[name] for name in names] for item in self.found])

    def column(self, read: Callable[[Found], object]) -> np.ndarray:
        return np.array([read(item) for item in self.found])

    @property
    def patients(self) -> np.ndarray:
        return self.column(lambda item: item.nodule.case.patient_id)

    @property
    def malignant(self) -> np.ndarray:
        return self.column(lambda item: bool(item.nodule.case.malignant))

    @property
    def scored(self) -> np.ndarray:
        return self.column(lambda item: item.nodule.scored)

    @property
    def trust(self) -> np.ndarray:
        return self.column(lambda item: _TRUST[item.nodule.readers])

    def folds(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return GroupKFold(count, shuffle=True, random_state=0).split(self.patients, groups=self.patients)

    def log_odds(self, model: ScoreModel) -> np.ndarray:
        return model.log_odds(self.values(model.features))


def appearance_names(table: RatedNodules) -> tuple[str, ...]:
    return tuple(name for name in table.found[0].features if feature_group(name) == "X" or name in _FORM)


def _standardised(table: RatedNodules) -> tuple[ScoreModel, np.ndarray]:
    """A model with no weights yet, and its standardised training rows."""
    # Slice thickness helps to read the other features, but is no trait of the nodule.
    names = [name for name in appearance_names(table) if not name.startswith("scan_")]
    values = table.values(names)
    blank = _linear(table, "", dict.fromkeys(names, 0.0), 0.0)
    mean, scale = values.mean(axis=0), values.std(axis=0)
    return replace(blank, mean=mean, scale=scale), (values - mean) / scale


def _linear(table: RatedNodules, name: str, weights: dict[str, float], bias: float) -> ScoreModel:
    scored = table[table.scored]
    names = list(table.found[0].features)
    columns = dict(zip(names, scored.values(names).T, strict=True))
    return ScoreModel.linear(name, weights, bias, columns, scored.malignant, {}, SCORE_MEANING)


def fit_votes(z: np.ndarray, votes: np.ndarray, trust: np.ndarray, strength: float) -> LogisticRegression:
    """Logistic regression on the share of readers who said yes: each row stands on both sides, weighted by it."""
    sides, weights = np.repeat([1, 0], len(z)), np.concatenate([trust * votes, trust * (1 - votes)])
    return LogisticRegression(C=strength, max_iter=500).fit(np.vstack([z, z]), sides, weights)


def _logistic(table: RatedNodules) -> ScoreModel:
    """Logistic regression on the readers' votes. Kernel methods did no better under folds by patient."""
    model, z = _standardised(table)
    votes = table.column(lambda item: _VOTE[item.nodule.ratings("malignancy")].mean())
    fitted = fit_votes(z, votes, table.trust, _STRENGTH)
    return replace(model, weights=fitted.coef_[0], bias=float(fitted.intercept_[0]))


def train_default(table: RatedNodules) -> ScoreModel:
    """The logistic model, calibrated on the scores that it gives patients outside its training."""
    held_out = np.zeros(len(table.found))
    for seen, unseen in table.folds(5):
        held_out[unseen] = table[unseen].log_odds(_logistic(table[seen]))
    truth, held_out = table.malignant[table.scored], held_out[table.scored]
    # Platt scaling: a slope and an offset for the log odds, fitted with almost no penalty.
    platt = LogisticRegression(C=100).fit(held_out[:, None], truth)
    slope, offset = float(platt.coef_[0, 0]), float(platt.intercept_[0])
    model, scores = _logistic(table), expit(slope * held_out + offset)
    return replace(
        model,
        name="LIDC suspicion score",
        weights=slope * model.weights,
        bias=slope * model.bias + offset,
        benign_scores=scores[~truth],
        malignant_scores=scores[truth],
        about={"classifier": "Logistic regression on the readers' votes"},
    )


def train_paper(table: RatedNodules) -> ScoreModel:
    """The paper's stepwise LDA on its feature groups M, T and G."""
    scored = table[table.scored]
    names = [name for name in table.found[0].features if feature_group(name) in "MTG"]
    fitted = train_stepwise_lda(scored.values(names), scored.malignant, scored.patients)
    weights = {names[column]: float(w) for column, w in zip(fitted.selected, fitted.weights, strict=True)}
    model = _linear(table, "Stepwise LDA (the paper's method)", weights, fitted.intercept)
    return replace(model, about={"classifier": "stepwise LDA", "thresholds": repr(fitted.thresholds)})
