"""Training examples: a plane of a chest and its neighbours, as another patient and another scanner might give them."""

from collections.abc import Sequence

import numpy as np

from lungcad.learning.lungs import disease, organs, scanner
from lungcad.learning.lungs.chests import Chest
from lungcad.learning.lungs.cutting import cut_view
from lungcad.learning.lungs.view import View
from lungcad.lungs.network import OWN_PLANE, fold, network_input

_CHANGES = (
    (organs.without_contrast, 0.35),
    (organs.lean, 0.25),
    (organs.other_aorta, 0.5),
    (disease.emphysema, 0.3),
    (disease.hazy_lung, 0.25),
    (disease.effusion, 0.05),
    (disease.pneumonectomy, 0.03),
    (disease.consolidation, 0.08),
    (disease.mass, 0.35),
    (disease.central_mass, 0.4),
    (disease.nodules, 0.5),
    (organs.bowel_gas, 0.45),
    (scanner.clothing, 0.35),
    (scanner.foam, 0.2),
    (scanner.reconstruction, 1.0),
    (scanner.field_of_view, 0.35),
)
"""In order, each with the share of examples that get it. The shares are our choice, and far above those in patients."""
_IDLE_WEIGHT = 0.05
"""Each answer weighs as much as the share of the pixel that it decides, plus this.

So the network must also answer sensibly where a pixel has no air, or no dense tissue. In plain lung, for example, a
finer scan may show a vessel that is too thin for this resolution.
"""


def draw_view(chests: Sequence[Chest], rng: np.random.Generator) -> View:
    """A random plane of a random chest, with random changes."""
    view = cut_view(chests[int(rng.integers(len(chests)))], rng)
    for change, share in _CHANGES:
        if rng.random() < share:
            change(view, rng)
    return view


def draw_example(chests: Sequence[Chest], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The network's input, and the true answers and their weights, folded as its output is."""
    view = draw_view(chests, rng)
    lung, air = view.lung[OWN_PLANE], view.air
    air_in_lung = np.minimum(lung, air)
    air_weight, dense_weight = air + _IDLE_WEIGHT, 1 - air + _IDLE_WEIGHT
    air_is_lung = (air_in_lung + _IDLE_WEIGHT * lung) / air_weight
    # The cube makes the idle answer "yes" only well inside the lung, and not along the pleura.
    dense_is_lung = (lung - air_in_lung + _IDLE_WEIGHT * lung**3) / dense_weight
    answers = np.stack([air_is_lung, dense_is_lung, view.left], axis=-1)
    weights = np.stack([air_weight, dense_weight * view.emphasis, 0.5 * lung + 0.01], axis=-1)  # sides matter in lung
    return network_input(view.hu, view.coronal), fold(answers.clip(0, 1)), fold(weights)
