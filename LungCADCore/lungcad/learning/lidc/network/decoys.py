"""Decoys: vessels, organs and specks that the search proposes, or that a network outlines after a stray click."""

from typing import NamedTuple

import numpy as np

from lungcad.learning.lidc.network.examples import empty_view
from lungcad.learning.lidc.network.scenes import Background
from lungcad.nodule.outline.view import View, voxel_for

_LEAST_WEIGHT, _MOST_WEIGHT = 0.01, 0.4
"""The limits of a decoy's weight in the draw.

The lower one brings an easy decoy back now and then. The upper one keeps a true nodule that nobody marked from being
drawn all the time.
"""


class Decoy(NamedTuple):
    """The view in which a decoy was found, and the longest side of what was taken for a nodule."""

    view: View
    extent_mm: float

    def channels(self, background: Background, rng: np.random.Generator) -> np.ndarray:
        """The network's input for this decoy, seen a little differently each time."""
        # Half the views have the voxel size that found the decoy. The others are zoomed to its size, give or take 25%.
        fitted_mm = voxel_for(self.extent_mm * np.exp(rng.normal(0, 0.25)))
        voxel_mm = self.view.voxel_mm if rng.random() < 0.5 else fitted_mm
        # The centre moves by about 0.6 voxels and the zoom by up to 10%, so that no view can be learnt by heart.
        view = View(self.view.center_pos + rng.normal(0, 0.6 * voxel_mm, 3), voxel_mm * rng.uniform(0.9, 1.1))
        return empty_view(background, view, rng)


class Temptation:
    """Chooses the decoys to train on. The more the network has lately taken one for a nodule, the oftener it comes."""

    def __init__(self, decoys: int) -> None:
        self._weights = np.full(decoys, _MOST_WEIGHT / 4)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of `count` decoys, drawn in proportion to their weights."""
        return rng.choice(len(self._weights), count, p=self._weights / self._weights.sum())

    def note(self, chosen: np.ndarray, beliefs: np.ndarray) -> None:
        """Move each chosen decoy's weight half way to the presence, from 0 to 1, that the network just gave it."""
        self._weights[chosen] = (self._weights[chosen] + np.clip(beliefs, _LEAST_WEIGHT, _MOST_WEIGHT)) / 2
