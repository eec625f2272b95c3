"""Whether radiologists would call a nodule subsolid, spiculated or calcified: three logistic models."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lungcad.models.format import SHIPPED, read_model, write_model

KIND = "nodule traits"
SHIPPED_TRAITS = SHIPPED / "nodule-traits.npz"
TRAITS = ("subsolid", "spiculated", "calcified")
SURE_FROM_MM = 10.0
"""Under this long diameter, the call of spiculation agrees with readers no better than chance."""


@dataclass(frozen=True)
class TraitModel:
    features: tuple[str, ...]
    weights: np.ndarray
    """One row for each of `TRAITS`."""
    biases: np.ndarray
    doubtful_spiculation: np.ndarray
    """The lowest and highest log odds between which readers too often disagree with the call."""

    def log_odds(self, features: Mapping[str, float]) -> dict[str, float]:
        values = self.weights @ [features[name] for name in self.features] + self.biases
        return dict(zip(TRAITS, values.tolist(), strict=True))

    def is_sure_of_spiculation(self, log_odds: float, long_mm: float) -> bool:
        low, high = self.doubtful_spiculation
        return long_mm >= SURE_FROM_MM and not low <= log_odds <= high

    def save(self, path: Path, about: Mapping[str, object]) -> None:
        arrays = {"weights": self.weights, "biases": self.biases, "doubtful_spiculation": self.doubtful_spiculation}
        write_model(path, KIND, {**about, "features": self.features}, arrays)


@cache
def load_trait_model() -> TraitModel:
    stored = read_model(SHIPPED_TRAITS, KIND)
    return TraitModel(tuple(stored.header["features"]), **stored.arrays)
