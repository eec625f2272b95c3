"""The schedule of the lung network, and its model file. Neither needs PyTorch."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from lungcad.learning.digest import recipe_digest
from lungcad.learning.lungs.aortas import marked_aortas
from lungcad.learning.lungs.chests import LABELS_PATH
from lungcad.lungs.network import KIND
from lungcad.models.format import write_model

CONTOURED = tuple(f"LCTSC-Test-S1-{number}" for number in range(101, 105))
WITH_TUMOUR = ("4D-Lung-113", "RIDER-1129164940")
"""These patients have a clinical outline of the tumour, and the others of the lungs."""
FOLDS = ((*CONTOURED[2:], WITH_TUMOUR[0]), (*CONTOURED[:2], WITH_TUMOUR[1]))
"""Each fold is measured with a network that never saw it."""

_FILES = ("aortas", "chests", "cutting", "disease", "examples", "fitting", "organs", "scanner", "training", "view")
_CODE = (*(f"learning/lungs/{name}.py" for name in _FILES), "learning/muon.py", "lungs/network.py")
_CREDIT = (
    "Twelve chests of The Cancer Imaging Archive (doi:10.7937/ and then), resampled and model-labelled. CC BY 3.0: "
    "LIDC-IDRI, K9/TCIA.2015.LO9QL9SX; NSCLC Radiogenomics, K9/TCIA.2017.7HS46ERV; Lung-Fused-CT-Pathology, "
    "k9/tcia.2018.smt36lpn; ACRIN 6668, tcia.2019.30ilqfcl; LCTSC, k9/tcia.2017.3r3fvz08; 4D-Lung, "
    "k9/tcia.2016.eln8ygle. CC BY 4.0: CPTAC-LSCC, k9/tcia.2018.6emub5l2; RIDER Lung CT, k9/tcia.2015.u1x8a5nr and "
    "tcia.2020.jit9grk8. Also the generated phantom, and simulated disease."
)


@dataclass(frozen=True)
class Schedule:
    """The steps of each stage."""

    first: int = 5500
    """On the chests that are in no fold."""
    last: int = 2700
    """For each fold's network and the shipped one, on all that it may see, while the learning rate falls to zero."""

    @property
    def digest(self) -> str:
        """Of this schedule, the labels, the folds, and the code that makes the examples and the network."""
        labels = hashlib.sha256(LABELS_PATH.read_bytes()).hexdigest()
        return recipe_digest(_CODE, (self, labels, marked_aortas(), FOLDS))


def save_network(
    path: Path, weights: Mapping[str, np.ndarray], schedule: Schedule, accuracy: Mapping[str, list[float]]
) -> None:
    """Write the weights with their recipe, their credit and their accuracy."""
    header = {
        "name": "Lung mask",
        "recipe": schedule.digest,
        "settings": asdict(schedule),
        "training_data": _CREDIT,
        "accuracy": accuracy,
    }
    write_model(path, KIND, header, weights)
