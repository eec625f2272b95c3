"""Every shipped model was trained by today's code. If one of these fails, rebuild that model."""

import json
import re

import numpy as np
import pytest

from lungcad.learning.digest import recipe_digest
from lungcad.learning.lidc import shipping
from lungcad.learning.lidc.network.recipe import Schedule, fold_networks
from lungcad.learning.lobes import recipe as lobes
from lungcad.learning.lungs import recipe as lungs
from lungcad.learning.parenchyma.shipped import validation
from lungcad.lungs.atlas import ATLAS_FILE
from lungcad.models.format import SHIPPED


def digest_for(path, header):
    if path.stem in ("nodule-outline", "fold-0", "fold-1"):
        return Schedule().digest
    if path.stem.startswith("nodule"):
        return recipe_digest(shipping._RECIPE)
    if path == ATLAS_FILE:
        return recipe_digest(lobes._RECIPE)
    if path.stem == "lung-mask":
        return lungs.Schedule().digest
    chests = re.search(r"Cancer Imaging Archive: (.*?)\.", header["training_data"])[1].split(", ")
    return recipe_digest(validation._CODE, (path.stem.removeprefix("parenchyma-"), tuple(chests)))


@pytest.mark.parametrize(
    "path", [*sorted(SHIPPED.glob("*.npz")), *fold_networks().values()], ids=lambda path: path.stem
)
def test_a_models_header_has_the_digest_of_the_code_that_trains_it(path):
    with np.load(path) as model:
        header = json.loads(model["header"].tobytes())
    assert header.get("about", header)["recipe"] == digest_for(path, header)
