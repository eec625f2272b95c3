"""Decoys: the vessels, organs and specks that a search proposes, or on which a network settles after a click."""

from typing import NamedTuple

import numpy as np

from lungcad.learning.lidc.network.examples import empty_view
from lungcad.learning.lidc.network.scenes import Background
from lungcad.nodule.outline.view import View, voxel_for

_LEAST_WEIGHT, _MOST_WEIGHT = 0.01, 0.4
"""The floor brings an easy decoy back now and then. The cap keeps an unmarked true nodule from ruling the training."""


class Decoy(NamedTuple):
    view: View
    extent_mm: float

    def channels(self, background: Background, rng: np.random.Generator) -> np.ndarray:
        """The network's input: the view that found it, or one fitted to its size."""
        fitted_mm = voxel_for(self.extent_mm * np.exp(rng.normal(0, 0.25)))
        voxel_mm = self.view.voxel_mm if rng.random() < 0.5 else fitted_mm
        view = View(self.view.center_pos + rng.normal(0, 0.6 * voxel_mm, 3), voxel_mm * rng.uniform(0.9, 1.1))
        return empty_view(background, view, rng)


class Temptation:
    """Draws each of some decoys as often as the network has lately believed in it."""

    def __init__(self, decoys: int) -> None:
        self._weights = np.full(decoys, _MOST_WEIGHT / 4)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of some decoys."""
        return rng.choice(len(self._weights), count, p=self._weights / self._weights.sum())

    def note(self, chosen: np.ndarray, beliefs: np.ndarray) -> None:
        self._weights[chosen] = (self._weights[chosen] + np.clip(beliefs, _LEAST_WEIGHT, _MOST_WEIGHT)) / 2
