"""Accuracy on held-out patches: contiguous blocks as folds, with tuning nested inside them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from lungcad.learning.digest import recipe_digest
from lungcad.learning.parenchyma.folds import (
    block_folds,
    class_sensitivities,
    confusion_counts,
    cross_validate,
    splits_of,
)
from lungcad.learning.parenchyma.shipped.patches import Patches
from lungcad.learning.parenchyma.shipped.recipes import AIR_TRAPPING, RECIPES, VariedPatches, fit
from lungcad.learning.parenchyma.training import make_estimator
from lungcad.parenchyma.features import patch_features
from lungcad.parenchyma.model import ParenchymaModel

_CODE = (
    "numeric/texture/*.py",
    "lungs/*.py",
    *(f"parenchyma/{name}.py" for name in ("*features", "air", "classifiers", "harmonise", "sharpness")),
    *(f"learning/parenchyma/{name}.py" for name in ("cutting", "folds", "training", "variation")),
    *(f"learning/parenchyma/shipped/{name}.py" for name in ("chests", "donors", "patches", "recipes", "validation")),
)
"""What a model's weights and accuracy depend on."""


def validated_model(key: str, samples: VariedPatches) -> ParenchymaModel:
    """A shipped model, trained on all samples, carrying its cross-validated accuracy and its recipe's digest."""
    classes, kinds = RECIPES[key].classes, samples.patches.labels
    folds = block_folds(kinds, samples.patches.groups)

    def guess(training: np.ndarray, test: np.ndarray) -> np.ndarray:
        return _guesses(fit(key, samples[training], _tuned(key, samples[training], folds[training])), samples[test])

    guesses = cross_validate(guess, splits_of(folds))
    setting = _tuned(key, samples, folds)
    varied = _scores(classes, kinds.repeat(guesses.shape[1] - 1), guesses[:, 1:].ravel())
    accuracy = {
        "scheme": "five contiguous-block folds, tuning nested",
        "setting": setting,
        **_scores(classes, kinds, guesses[:, 0]),
        "mean_sensitivity_on_varied_copies": varied["mean_sensitivity"],
    }
    if AIR_TRAPPING in classes:
        accuracy["real_patches_claimed"] = float(np.mean(guesses[kinds != AIR_TRAPPING, 0] == AIR_TRAPPING))
    return replace(fit(key, samples, setting), accuracy=accuracy, recipe=recipe_digest(_CODE, (key, samples.chests)))


def baselines(patches: Patches, classes: Mapping[str, str]) -> dict[str, float]:
    """The mean sensitivity of simple methods in the same folds, trained on the scored patches as they are."""
    patches = patches[_scored(classes, patches.labels)]
    truth = np.array([classes[kind] for kind in patches.labels])
    folds = splits_of(block_folds(patches.labels, patches.groups))
    low = np.sqrt((patches.images < -950).mean(axis=(1, 2)))[:, None]
    count, features = len(set(truth)), patch_features(patches.images)
    grid = {"svc__gamma": (0.003, 0.01, 0.03), "svc__C": (1, 10, 40)}
    methods = {
        "Share of pixels below -950 HU": (GaussianNB(priors=np.full(count, 1 / count)), low),
        "The paper's 24 features and SVM, no varied copies": (
            GridSearchCV(make_estimator(balanced=True), grid, scoring="balanced_accuracy", cv=4),
            features,
        ),
    }
    return {
        name: _scores(classes, patches.labels, cross_val_predict(method, x, truth, cv=folds))["mean_sensitivity"]
        for name, (method, x) in methods.items()
    }


def _tuned(key: str, samples: VariedPatches, folds: np.ndarray) -> dict[str, float]:
    """The setting that does best when each half of these folds predicts the other."""
    recipe, early = RECIPES[key], folds <= np.median(np.unique(folds))

    def score(setting: dict[str, float]) -> float:
        guesses = cross_validate(
            lambda training, test: _guesses(fit(key, samples[training], setting), samples[test])[:, 0], splits_of(early)
        )
        return _scores(recipe.classes, samples.patches.labels, guesses)["mean_sensitivity"]

    return max(recipe.tuning, key=score) if len(recipe.tuning) > 1 else recipe.tuning[0]


def _guesses(model: ParenchymaModel, samples: VariedPatches) -> np.ndarray:
    count, copies, width = samples.features.shape
    return np.array(model.class_names)[model.predict(samples.features.reshape(-1, width))].reshape(count, copies)


def _scored(classes: Mapping[str, str], kinds: np.ndarray) -> np.ndarray:
    """CL2 lies between the paper's CLE and PLE, so it is scored only as a class of its own."""
    return np.isin(kinds, [kind for kind, name in classes.items() if kind != "CL2" or name == kind])


def _scores(classes: Mapping[str, str], kinds: np.ndarray, guesses: np.ndarray) -> dict[str, Any]:
    scored, names = _scored(classes, kinds), list(dict.fromkeys(classes.values()))
    confusion = confusion_counts(np.array([classes[kind] for kind in kinds[scored]]), guesses[scored], names)
    sensitivity = class_sensitivities(confusion, names)
    return {
        "mean_sensitivity": float(np.mean(list(sensitivity.values()))),
        "sensitivity": sensitivity,
        "confusion": confusion.tolist(),
    }
