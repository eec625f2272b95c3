"""A parenchyma model: its classes, features and classifier, and its sense of what it has never seen."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lungcad.errors import InputError
from lungcad.models.format import SHIPPED, read_model, write_model
from lungcad.parenchyma.classifiers import CLASSIFIERS, squared_distances
from lungcad.parenchyma.features import FeatureSettings, check_feature_names
from lungcad.parenchyma.legend import LESION_LEGEND, TissueClass, make_legend
from lungcad.parenchyma.result import ModelInfo

KIND = "parenchyma"
SHIPPED_MODELS = {
    "default": "Emphysema in 3D: centrilobular, panlobular, paraseptal",
    "six-class": "Six classes of emphysema",
    "paper-svm": "The paper's 24 features, SVM",
    "paper-bayes": "The paper's 24 features, Bayesian",
    "air-trapping": "Four classes, with simulated air trapping",
}
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class ParenchymaModel:
    """Plain data: see `lungcad.learning.parenchyma.training` for how it is made."""

    info: ModelInfo
    class_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    settings: FeatureSettings
    classifier: str
    arrays: dict[str, np.ndarray] = field(repr=False)
    descriptions: dict[str, str] = field(default_factory=dict)
    accuracy: dict[str, Any] = field(default_factory=dict)
    knows_dense_tissue: bool = False
    """Whether a class was marked in dense tissue. If not, all dense tissue is unclassified."""
    follows_lesions: bool = False
    """Whether labels follow each lesion's extent (see `lesions`), with the classes NL, CLE and PLE as its texture."""
    recipe: str = ""
    """For a shipped model, the digest of the code and settings that trained it."""

    @cached_property
    def legend(self) -> tuple[TissueClass, ...]:
        return LESION_LEGEND if self.follows_lesions else make_legend(self.class_names, self.descriptions)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """The probability of each class (sample, class)."""
        return np.concatenate([CLASSIFIERS[self.classifier](self.arrays, part) for part in self._standard(features)])

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The index in `class_names` of each sample's most probable class."""
        return self.probabilities(features).argmax(axis=1)

    def novelty(self, features: np.ndarray) -> np.ndarray:
        """The distance to the nearest prototype of the training data. Above 1, a sample is unlike any class."""
        prototypes = self.arrays["prototypes"]
        nearest = [squared_distances(part, prototypes).min(axis=1) for part in self._standard(features)]
        return np.sqrt(np.maximum(np.concatenate(nearest), 0)) / self.arrays["reach"]

    def save(self, path: Path | str) -> None:
        """Write the model as plain arrays, which `load_model` reads.

        Parameters
        ----------
        path
            An `.npz` file. It holds no pixels and no patient IDs.

        Raises
        ------
        OSError
            If the file cannot be written. An earlier file of that name is then unchanged.
        """
        header = {
            "name": self.info.name,
            "notices": self.info.notices,
            "training_data": self.info.credit,
            "classes": self.class_names,
            "descriptions": self.descriptions,
            "features": self.feature_names,
            "settings": asdict(self.settings),
            "classifier": self.classifier,
            "accuracy": self.accuracy,
            "knows_dense_tissue": self.knows_dense_tissue,
            "follows_lesions": self.follows_lesions,
            "recipe": self.recipe,
        }
        write_model(Path(path), KIND, header, self.arrays)

    def _standard(self, features: np.ndarray) -> list[np.ndarray]:
        standard = (features - self.arrays["centre"]) / self.arrays["scale"]
        return np.split(standard, range(_ROWS_AT_ONCE, len(standard), _ROWS_AT_ONCE))


ModelChoice = ParenchymaModel | Path | str | None


def shipped_path(key: str) -> Path:
    """The file of a shipped model."""
    return SHIPPED / f"parenchyma-{key}.npz"


def load_model(choice: ModelChoice = None) -> ParenchymaModel:
    """The default model, a shipped one by its key in `SHIPPED_MODELS`, or a user's file."""
    if isinstance(choice, ParenchymaModel):
        return choice
    key = str(choice or "default")
    path = shipped_path(key) if key in SHIPPED_MODELS else Path(key)
    if not path.exists():
        raise InputError(f"There is no model file {key}. The shipped models are {', '.join(SHIPPED_MODELS)}.")
    file = read_model(path, KIND)
    try:
        header = file.header
        model = ParenchymaModel(
            ModelInfo(str(header["name"]), file.digest, tuple(header["notices"]), str(header["training_data"])),
            tuple(header["classes"]),
            tuple(header["features"]),
            FeatureSettings(**header["settings"]),
            header["classifier"],
            file.arrays,
            dict(header["descriptions"]),
            dict(header["accuracy"]),
            bool(header["knows_dense_tissue"]),
            bool(header.get("follows_lesions")),
            str(header.get("recipe", "")),
        )
        _try_out(model)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or is not a LungCAD model ({error}).") from error
    return model


def _try_out(model: ParenchymaModel) -> None:
    check_feature_names(model.feature_names)
    sample = np.zeros((1, len(model.feature_names)))
    with np.errstate(all="ignore"):
        found = np.append(model.probabilities(sample), model.novelty(sample))
    if model.follows_lesions and model.class_names != tuple(entry.name for entry in model.legend[:3]):
        raise ValueError("its classes are not NL, CLE and PLE")
    if len(found) != len(make_legend(model.class_names, {})) or not np.isfinite(found).all():
        raise ValueError("its weights do not fit its classes")
