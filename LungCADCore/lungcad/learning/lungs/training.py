"""Training the lung network, and one like it for each fold of patients to be measured with."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch

from lungcad.learning.lungs.chests import Chest
from lungcad.learning.lungs.fitting import UNet, export_weights, fit
from lungcad.learning.lungs.recipe import Schedule
from lungcad.progress import Stages, quietly

Weights = dict[str, np.ndarray]

_FIRST_RATES, _LAST_RATES = (0.004, 0.0025), (0.003, 0.00005)
"""The learning rate at the start and the end of each stage: our choice."""


def train(
    chests: Mapping[str, Chest], folds: Sequence[Collection[str]], schedule: Schedule, stages: Stages = quietly
) -> tuple[Weights, list[Weights]]:
    """The weights to ship, which learn from all chests, and for each fold weights that never saw its chests."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    outside = [chest for name, chest in chests.items() if not any(name in fold for fold in folds)]
    start = UNet()
    with stages("Training on the chests outside the folds") as progress:
        fit(start, outside, schedule.first, _FIRST_RATES, progress)

    def finished(left_out: Collection[str], title: str) -> Weights:
        network = deepcopy(start)
        new = [chests[name] for fold in folds for name in fold if name not in left_out]
        with stages(title) as progress:
            fit(network, [*outside, *new, *new], schedule.last, _LAST_RATES, progress)  # new chests come twice as often
        return export_weights(network)

    unseen = [finished(fold, f"Training without fold {number}") for number, fold in enumerate(folds, 1)]
    return finished((), "Training on all chests"), unseen
