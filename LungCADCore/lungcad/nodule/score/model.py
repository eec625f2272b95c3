"""The malignancy score: a linear model with an optional radial-basis part, and the reasons for its value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from lungcad.errors import InputError
from lungcad.models.format import SHIPPED, read_model, write_model
from lungcad.nodule.result import Reason, Score
from lungcad.nodule.score.reasons import trait_of

KIND = "nodule score"
SHIPPED_SCORES = {"default": SHIPPED / "nodule-score.npz", "lda": SHIPPED / "nodule-score-lda.npz"}
OWN_MODEL_MEANING = (
    "The score comes from a model trained on a user's own labels. It is not a probability of cancer, "
    "and it means no more than those labels do."
)
_MAX_REASONS = 4
"""Our choice of how many a reader takes in."""
_MIN_EFFECT = 0.15
"""In log odds. A smaller effect moves a score by under 0.04."""


@dataclass(frozen=True, eq=False)
class ScoreModel:
    """log odds = bias + weights . z + sum of heights * exp(-gamma |z - centre|^2), for z = (x - mean) / scale."""

    name: str
    meaning: str
    """The sentence that is shown with every score."""
    features: tuple[str, ...]
    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    bias: float
    typical: dict[str, float]
    """The training nodules' median features, against which reasons are given."""
    benign_scores: np.ndarray
    malignant_scores: np.ndarray
    centres: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    heights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    gamma: float = 0.0
    about: dict[str, Any] = field(default_factory=dict)
    """The settings, the training data and the measured accuracy."""
    version: str = ""

    @classmethod
    def linear(
        cls,
        name: str,
        weights: Mapping[str, float],
        bias: float,
        table: Mapping[str, ArrayLike],
        malignant: ArrayLike,
        about: Mapping[str, Any],
        meaning: str = OWN_MODEL_MEANING,
    ) -> ScoreModel:
        """A model whose log odds are `bias` plus the weighted raw features.

        `table` holds the training nodules' feature columns, unselected ones too, and `malignant` their labels.
        """
        labels = np.asarray(malignant, dtype=bool)
        scores = expit(sum((w * np.asarray(table[n]) for n, w in weights.items()), np.full(len(labels), bias)))
        return cls(
            name=name,
            meaning=meaning,
            features=tuple(weights),
            mean=np.zeros(len(weights)),
            scale=np.ones(len(weights)),
            weights=np.array(list(weights.values()), dtype=float),
            bias=float(bias),
            typical={column: float(np.nanmedian(np.asarray(values))) for column, values in table.items()},
            benign_scores=scores[~labels],
            malignant_scores=scores[labels],
            about=dict(about),
        )

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """The log odds of rows of `features`."""
        z = (rows - self.mean) / self.scale
        total = self.bias + z @ self.weights
        return (
            total + np.exp(-self.gamma * cdist(z, self.centres, "sqeuclidean")) @ self.heights if self.gamma else total
        )

    def score(self, features: Mapping[str, float]) -> Score:
        """A nodule's score, with how far it would move if each trait were typical."""
        _require(self.name, self.features, features)
        row = np.array([features[name] for name in self.features])
        owners = [trait_of(name) for name in self.features]
        traits = list(dict.fromkeys(owners))
        typical = [self.typical[name] for name in self.features]
        numbers = np.array([traits.index(owner) for owner in owners])
        # The nodule as it is, and then with each trait in turn made typical.
        rows = np.where(numbers == np.arange(-1, len(traits))[:, None], typical, row)
        own, *others = self.log_odds(rows).tolist()
        reasons = [
            Reason(t.wording(features, self.typical, own - other), own - other)
            for t, other in zip(traits, others, strict=True)
        ]
        reasons.sort(key=lambda reason: -abs(reason.effect))
        value = float(expit(own))
        return Score(
            value=value,
            meaning=self.meaning,
            model_name=self.name,
            model_version=self.version,
            reasons=tuple(
                r for rank, r in enumerate(reasons[:_MAX_REASONS]) if not rank or abs(r.effect) >= _MIN_EFFECT
            ),
            above_benign=float(np.mean(self.benign_scores < value)),
            above_malignant=float(np.mean(self.malignant_scores < value)),
        )

    def save(self, path: Path) -> None:
        content = {name: value for name, value in vars(self).items() if name != "version"}
        arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
        write_model(path, KIND, {name: value for name, value in content.items() if name not in arrays}, arrays)


def _require(model: str, needed: Sequence[str], features: Mapping[str, float]) -> None:
    missing = [name for name in needed if name not in features]
    if foreign := [name for name in missing if name not in ("age", "sex")]:
        raise InputError(f'The model "{model}" needs features that LungCAD does not compute: {", ".join(foreign)}.')
    if missing:
        raise InputError(f'The model "{model}" needs the patient\'s {" and ".join(missing)}.')


def load_score_model(choice: str | Path = "default") -> ScoreModel:
    """A shipped model ("default" or "lda"), or the one in a file."""
    path = SHIPPED_SCORES.get(str(choice), Path(choice))
    if not path.is_file():
        raise InputError(f'There is no model file {path}. The shipped nodule models are "default" and "lda".')
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load(path: Path, _modified: int) -> ScoreModel:
    stored = read_model(path, KIND)
    try:
        header = {name: stored.header[name] for name in ("name", "meaning", "bias", "typical", "gamma", "about")}
        model = ScoreModel(**header, **stored.arrays, features=tuple(stored.header["features"]), version=stored.digest)  # type: ignore[arg-type]
        if not np.isfinite(model.log_odds(np.array([[model.typical[name] for name in model.features]]))).all():
            raise ValueError("it gives no score")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model {path.name} is damaged ({error}).") from error
    return model
