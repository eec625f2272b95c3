"""The schedule of the lung network, and its model file. Neither needs PyTorch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lungcad.learning.digest import recipe_digest
from lungcad.lungs.network import KIND
from lungcad.models.format import write_model

CONTOURED = tuple(f"LCTSC-Test-S1-{number}" for number in range(101, 105))
WITH_TUMOUR = ("4D-Lung-113", "RIDER-1129164940")
"""These patients and the contoured ones are for measuring alone."""
STEPS = 4400

_CODE = [f"learning/lungs/{name}.py" for name in ("chests", "disease", "examples", "fitting", "scanner", "view")]
_CREDIT = (
    "Six chests of The Cancer Imaging Archive (doi:10.7937/ and then), resampled and model-labelled. CC BY 3.0: "
    "LIDC-IDRI, K9/TCIA.2015.LO9QL9SX; NSCLC Radiogenomics, K9/TCIA.2017.7HS46ERV; Lung-Fused-CT-Pathology, "
    "k9/tcia.2018.smt36lpn; ACRIN 6668, tcia.2019.30ilqfcl. CC BY 4.0: CPTAC-LSCC, k9/tcia.2018.6emub5l2. "
    "Also the generated phantom, and simulated disease."
)


def digest(steps: int) -> str:
    """Of this many steps, and of the code that makes the examples and the network."""
    return recipe_digest([*_CODE, "learning/muon.py", "lungs/network.py"], {"steps": steps})


def save_network(
    path: Path, weights: Mapping[str, np.ndarray], steps: int, accuracy: Mapping[str, list[float]]
) -> None:
    """Write the weights with their recipe, their credit and their accuracy."""
    header = {
        "name": "Lung mask",
        "recipe": digest(steps),
        "settings": {"steps": steps},
        "training_data": _CREDIT,
        "accuracy": accuracy,
    }
    write_model(path, KIND, header, weights)
