"""Training the boundary networks: one for each test fold, and the shipped one.

All three continue from one base network, which has seen neither fold. That saves training each from the start.
"""

import copy
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

from lungcad.learning.lidc.accuracy.outlines import click_dice
from lungcad.learning.lidc.chests import CHEST_CREDIT
from lungcad.learning.lidc.data import CREDIT, FOLDS
from lungcad.learning.lidc.network.batches import DECOYS, Batches, on_spare_cores
from lungcad.learning.lidc.network.decoys import Decoy, Temptation
from lungcad.learning.lidc.network.fitting import Trainer
from lungcad.learning.lidc.network.mining import Mine
from lungcad.learning.lidc.network.recipe import Schedule
from lungcad.learning.lidc.network.sources import Folds, Sources
from lungcad.learning.lidc.network.unet import UNet, export_weights, probe
from lungcad.models.format import write_model
from lungcad.nodule.outline.boundary import KIND, SHIPPED_BOUNDARY, BoundaryModel
from lungcad.nodule.outline.network import prepare_weights
from lungcad.progress import Stages

_WARM_UP_STEPS = 200
"""The learning rate rises evenly to its peak over the first steps."""
_LAST_RATE = 0.4
"""The share of the peak learning rate from which the last stage starts."""
_EVERYONE = {None, *FOLDS}
"""All the folds. The patients of the fold None are never tested."""


def train_networks(
    sources: Sources,
    paths: dict[int, Path],
    stages: Stages,
    shipped: Path = SHIPPED_BOUNDARY,
    schedule: Schedule = Schedule(),  # noqa: B008 (immutable)
) -> None:
    """Write the network that has not seen each fold, and the shipped network, which has seen all."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    course, base = _Course(sources, stages), Trainer()
    course.add_decoys(None)
    course.train(base, {None}, np.minimum(1, np.arange(1, schedule.first + 1) / _WARM_UP_STEPS), "first stage")
    course.add_decoys(base.network)
    course.train(base, {None}, np.linspace(1, _LAST_RATE, schedule.second), "second stage")
    course.add_decoys(base.network)
    rates = np.linspace(_LAST_RATE, 0, schedule.last, endpoint=False)
    for fold, path in paths.items():
        network = course.train(copy.deepcopy(base), _EVERYONE - {fold}, rates, f"without fold {fold}")
        save_network(network, path, schedule)
    network = course.train(base, _EVERYONE, rates, "on all patients")
    save_network(network, shipped, schedule, click_dice(sources.lidc, paths))


class _Course:
    """The decoys that have been found so far, and the training against them."""

    def __init__(self, sources: Sources, stages: Stages) -> None:
        self._sources, self._stages = sources, stages
        self._decoys: list[tuple[Mine, Decoy]] = []
        self._rng = np.random.default_rng(0)

    def add_decoys(self, network: UNet | None) -> None:
        """Add what the network outlines after random clicks. Before there is a network, add the search's spots."""
        mines = self._sources.mines
        model = BoundaryModel(prepare_weights(export_weights(network)), "") if network else None
        found = on_spare_cores(partial(_mined, mines, model), list(enumerate(self._rng.spawn(len(mines)))))
        with self._stages("Finding decoys") as progress:
            for number, decoys in enumerate(found):
                self._decoys += [(mines[number], decoy) for decoy in decoys]
                progress(number + 1, len(mines))

    def train(self, trainer: Trainer, seen: Folds, rates: np.ndarray, title: str) -> UNet:
        """Take a step at each of these shares of the peak rate, on the patients of these folds."""
        decoys = [(mine.background, decoy) for mine, decoy in self._decoys if mine.fold in seen]
        temptation = Temptation(len(decoys))
        orders = ((rng, temptation.draw(DECOYS, rng)) for rng in self._rng.spawn(len(rates)))
        batches = on_spare_cores(Batches(self._sources.examples(seen), decoys).make, orders)
        with self._stages(f"Training the network, {title}") as progress:
            for done, (batch, rate) in enumerate(zip(batches, rates, strict=True), start=1):
                temptation.note(batch.decoys.numpy(), trainer.step(batch, float(rate)))
                progress(done, len(rates))
        return trainer.network


def _mined(mines: list[Mine], model: BoundaryModel | None, order: tuple[int, np.random.Generator]) -> list[Decoy]:
    number, rng = order
    return mines[number].clicked(model, rng) if model else mines[number].spotted()


def save_network(network: UNet, path: Path, schedule: Schedule, held_out_dice: float | None = None) -> None:
    """Write a model file, whose header holds the recipe's digest and the Dice of the test networks."""
    header = {
        "name": "Learned boundary",
        "settings": asdict(schedule),
        "recipe": schedule.digest,
        "training_data": f"{CREDIT}; {CHEST_CREDIT}; simulations",
        "held_out_dice": held_out_dice,
        "probe": probe(network),
    }
    write_model(path, KIND, header, export_weights(network))
