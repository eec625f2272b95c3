"""Training of the models that call a nodule subsolid, spiculated or calcified."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lungcad.learning.lidc.scores import RatedNodules, appearance_names, fit_votes
from lungcad.nodule.measure.traits import SURE_FROM_MM, TRAITS, TraitModel

Repeats = Sequence[Sequence[Mapping[str, float]]]
"""For each of some nodules, its features on several rescans."""


class TraitRecipe(NamedTuple):
    rating: str
    says_yes: Callable[[np.ndarray], np.ndarray]
    prefixes: tuple[str, ...]
    """The features that may bear on the trait. A cavity's air must not pass for ground glass."""
    steadiness: float = 0.0
    """The penalty, for each training nodule, on the variance of the log odds between rescans."""


_DENSITY = ("density_blurred", "density_restored", "density_hazy", "density_high", "lung_median")
_SIZE = ("size_log_volume", "size_log_section", "size_log_thickness", "scan_")
RECIPES = {
    "subsolid": TraitRecipe(
        "texture", lambda ratings: ratings <= 3, (*_DENSITY, *_SIZE, "margin_contrast", "margin_edge"), steadiness=0.7
    ),
    "spiculated": TraitRecipe(
        "spiculation",
        lambda ratings: ratings >= 3,
        ("form_peak", "form_rough", "form_filled", "form_axis", "streaks_strength", "streaks_radial"),
    ),
    "calcified": TraitRecipe(
        "calcification", lambda ratings: ratings < 6, ("calcium_", "density_high", "size_log_volume", "scan_")
    ),
}
"""LIDC-IDRI rates texture from 1 (ground glass) to 5 (solid), spiculation from 1 to 5, and calcium as 6 if absent."""
_STRENGTH = 0.3
"""scikit-learn's C: the inverse of the ridge penalty."""
_SURE_AGREEMENT = 0.9
_FEWEST_SURE = 20
"""A call counts as sure only from log odds that at least this many training nodules reach."""


def readers_say(table: RatedNodules, trait: str) -> np.ndarray:
    """The share of each nodule's readers who saw the trait."""
    recipe = RECIPES[trait]
    return table.column(lambda item: recipe.says_yes(item.nodule.ratings(recipe.rating)).mean())


def train_traits(table: RatedNodules, repeats: Repeats) -> TraitModel:
    """Logistic models of the readers' votes, each cut so that it calls as many nodules as half the readers do."""
    names = appearance_names(table)
    values, trust = table.values(names), table.trust
    well_read = table.column(lambda item: item.nodule.readers >= 3)
    rescans = [np.array([[features[name] for name in names] for features in group]) for group in repeats]
    # How the features of one nodule vary between its rescans.
    wobble = np.vstack([group - group.mean(axis=0) for group in rescans])
    weights, biases = np.zeros((len(TRAITS), len(names))), np.zeros(len(TRAITS))
    for row, trait in enumerate(TRAITS):
        used = [name.startswith(RECIPES[trait].prefixes) for name in names]
        scale, votes = values[:, used].std(axis=0), readers_say(table, trait)
        # The ridge penalty and that on wobble are one quadratic form. In these coordinates it is a plain ridge.
        noise = np.cov(wobble[:, used] / scale, rowvar=False)
        penalty = np.eye(len(scale)) + 2 * _STRENGTH * RECIPES[trait].steadiness * len(values) * noise
        basis = np.linalg.inv(np.linalg.cholesky(penalty)).T / scale[:, None]
        fitted = fit_votes((values[:, used] - values[:, used].mean(axis=0)) @ basis, votes, trust, _STRENGTH)
        weights[row, used] = basis @ fitted.coef_[0]
        biases[row] = -np.quantile((values @ weights[row])[well_read], np.mean(votes[well_read] < 0.5))
    row = TRAITS.index("spiculated")
    judged = well_read & (np.exp(table.values(["size_log_long_axis"])[:, 0]) - 0.5 >= SURE_FROM_MM)
    log_odds, seen = (values @ weights[row] + biases[row])[judged], readers_say(table, "spiculated")[judged] >= 0.5
    return TraitModel(names, weights, biases, np.array([-_sure_from(-log_odds, ~seen), _sure_from(log_odds, seen)]))


def _sure_from(log_odds: np.ndarray, agreed: np.ndarray) -> float:
    """The lowest log odds from which readers agree with nine calls in ten, or a value that no nodule reaches."""
    order = np.argsort(-log_odds)
    counts = np.arange(1, len(order) + 1)
    sure = (np.cumsum(agreed[order]) >= _SURE_AGREEMENT * counts) & (counts >= _FEWEST_SURE) & (log_odds[order] > 0)
    return float(log_odds[order][sure].min(initial=1000))
