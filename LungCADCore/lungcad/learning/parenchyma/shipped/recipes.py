"""How each shipped model is made from the labelled patches.

The weights, the numbers of copies and their ranges are our choice. Only `tuning` is chosen by cross-validation.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lungcad.learning.parenchyma.shipped.donors import Donors
from lungcad.learning.parenchyma.shipped.patches import CREDIT, SIX_CLASSES, THREE_CLASSES, Patches
from lungcad.learning.parenchyma.training import train_model
from lungcad.learning.parenchyma.variation import change_scanner, scale_density, trap_air
from lungcad.parenchyma.features import PAPER_FEATURES, ROBUST_FEATURES, WALL_FEATURES, patch_features
from lungcad.parenchyma.model import SHIPPED_MODELS, ParenchymaModel

AIR_TRAPPING, _NEGATIVE = "AT", "structure"
DESCRIPTIONS = {
    "NL": "normal lung",
    "CLE": "mild or moderate centrilobular emphysema",
    "PLE": "severe centrilobular or panlobular emphysema",
    "NT": "normal lung",
    "CL1": "mild centrilobular emphysema",
    "CL2": "moderate centrilobular emphysema",
    "CL3": "severe centrilobular emphysema",
    "PL": "panlobular emphysema",
    "PS": "paraseptal emphysema",
    AIR_TRAPPING: "air-trapping pattern (simulated, not validated)",
}
_NO_BO = "This model cannot recognise bronchiolitis obliterans (BO): it was given no example of it."
_SIMULATED = (
    "The air-trapping pattern (simulated, not validated) was learnt from normal patches made evenly less dense, with "
    "thinner vessels. It is no finding of bronchiolitis obliterans; Teach can learn a real class."
)
_PAPER = "The paper's features follow a scan's noise, vessels and breath more than the default model's do."
_BY_WINDOW = (
    "This model gives each pixel the class of a 22 mm window, slice by slice. Its shares are of affected regions, not "
    "of lesions, and can take in bronchi and faint ground glass."
)
_DENSITY_RANGE = {"NT": (0.9, 4.0), "CL1": (0.95, 2.0), "CL2": (0.95, 1.8), "PS": (0.95, 1.5)}
"""Tissue per volume of air, over the patch's own. Destroyed lung hardly deflates, so the other classes keep theirs."""


@dataclass(frozen=True)
class TissueRecipe:
    """One shipped model."""

    classes: Mapping[str, str]
    """The class that each kind of patch teaches."""
    features: tuple[str, ...]
    classifier: str
    copies: int
    """Varied copies of each patch."""
    notices: tuple[str, ...]
    tuning: tuple[dict[str, float], ...] = ({},)
    """The settings among which cross-validation chooses."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """The total weight of each kind of patch, where it is not 1."""
    follows_lesions: bool = False
    negatives: float = 0.0
    """The total weight of the chests' airways, vessels and borders, which teach the class of normal patches."""


_COSTS = ({"cost": 2.0}, {"cost": 10.0})
_THREE_WEIGHTS = {"NT": 2.6, "CL1": 1.0, "CL2": 0.7, "CL3": 0.7, "PL": 0.45}
RECIPES = {
    "default": TissueRecipe(
        THREE_CLASSES,
        ROBUST_FEATURES,
        "network",
        16,
        (_NO_BO,),
        _COSTS,
        _THREE_WEIGHTS,
        follows_lesions=True,
        negatives=1.5,
    ),
    "six-class": TissueRecipe(
        {c: c for c in SIX_CLASSES},
        ROBUST_FEATURES + WALL_FEATURES,
        "network",
        10,
        (_NO_BO, _BY_WINDOW),
        _COSTS,
        {"NT": 1.2},
    ),
    "paper-svm": TissueRecipe(THREE_CLASSES, PAPER_FEATURES, "svm", 2, (_NO_BO, _BY_WINDOW, _PAPER)),
    "paper-bayes": TissueRecipe(THREE_CLASSES, PAPER_FEATURES, "bayes", 2, (_NO_BO, _BY_WINDOW, _PAPER)),
    "air-trapping": TissueRecipe(
        {**THREE_CLASSES, AIR_TRAPPING: AIR_TRAPPING},
        ROBUST_FEATURES,
        "network",
        12,
        (_SIMULATED, _BY_WINDOW),
        _COSTS,
        {**_THREE_WEIGHTS, AIR_TRAPPING: 0.16},
    ),
}


@dataclass(frozen=True, eq=False)
class VariedPatches:
    """The features (patch, copy, feature) of patches and their varied copies. Copy 0 is the patch itself."""

    patches: Patches
    features: np.ndarray
    negatives: np.ndarray
    """The features (window, feature) of the chests' structures. They are of other patients, and in no fold."""
    chests: tuple[str, ...]

    def __getitem__(self, chosen: np.ndarray) -> "VariedPatches":
        return replace(self, patches=self.patches[chosen], features=self.features[chosen])


def make_samples(recipe: TissueRecipe, patches: Patches, donors: Donors, seed: int = 0) -> VariedPatches:
    """Everything that this recipe trains on. A simulation keeps the group of its source, and so its fold."""
    rng = np.random.default_rng(seed)
    if AIR_TRAPPING in recipe.classes:
        normal = patches[patches.labels == "NT"]
        patches += replace(normal, images=trap_air(normal.images, rng), labels=np.full(len(normal), AIR_TRAPPING))
    patches = patches[np.concatenate([np.flatnonzero(patches.labels == kind) for kind in recipe.classes])]
    low, high = np.log([_DENSITY_RANGE.get(kind, (0.95, 1.1)) for kind in patches.labels]).T
    features = [patch_features(patches.images, recipe.features)]
    for _ in range(recipe.copies):
        images = scale_density(
            patches.images.astype(np.float32), np.exp(low + (high - low) * rng.random(len(low)) ** 2)
        )
        # Diseased patches come with vessels of their own, so fewer of them are given more.
        chosen = rng.random(len(patches)) < np.where(np.isin(patches.labels, ("NT", AIR_TRAPPING)), 0.8, 0.5)
        images[chosen] = donors.lay_over(images[chosen], np.isin(patches.labels[chosen], ("CL1", "PS")), rng)
        features.append(patch_features(change_scanner(images, rng), recipe.features))
    windows = donors.negatives.astype(np.float32) if recipe.negatives else images[:0]
    windows[::2] = change_scanner(windows[::2], rng)
    negatives = patch_features(windows, recipe.features).astype(np.float32)
    return VariedPatches(patches, np.stack(features, axis=1, dtype=np.float32), negatives, donors.names)


def fit(key: str, samples: VariedPatches, setting: Mapping[str, float]) -> ParenchymaModel:
    """The shipped model of this key, trained on these samples."""
    recipe, kinds = RECIPES[key], samples.patches.labels
    copies, negatives = samples.features.shape[1], len(samples.negatives)
    kinds = np.append(kinds.repeat(copies), np.full(negatives, _NEGATIVE))
    names, inverse, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    totals, classes = (
        {**recipe.weights, _NEGATIVE: recipe.negatives},
        {**recipe.classes, _NEGATIVE: recipe.classes["NT"]},
    )
    chests = ", ".join(samples.chests)
    model = train_model(
        np.vstack([samples.features.reshape(-1, len(recipe.features)), samples.negatives]),
        np.array([classes[name] for name in names])[inverse],
        recipe.features,
        classifier=recipe.classifier,
        gamma=setting.get("gamma"),
        cost=setting.get("cost"),
        name=SHIPPED_MODELS[key],
        credit=f"{CREDIT} Structures are from chests of The Cancer Imaging Archive: {chests}.",
        weights=([totals.get(name, 1) for name in names] / counts)[inverse],
    )
    descriptions = {name: DESCRIPTIONS[name] for name in model.class_names}
    info = replace(model.info, notices=recipe.notices)
    return replace(model, info=info, descriptions=descriptions, follows_lesions=recipe.follows_lesions)
