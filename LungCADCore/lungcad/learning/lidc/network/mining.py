"""Where the decoys come from: the search's spots, and clicks, in real anatomy clear of every known lesion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from lungcad.learning.lidc.network.decoys import Decoy
from lungcad.learning.lidc.network.scenes import Background
from lungcad.nodule.outline.boundary import BoundaryModel, find_boundary
from lungcad.nodule.search.spots import find_spots
from lungcad.scan import Scan

_CLEARANCE_MM = 4.0


@dataclass(frozen=True, eq=False)
class Mine:
    """A chest or a small volume in which decoys are sought."""

    scan: Scan
    background: Background
    fold: int | None
    clicks: int
    """How many random clicks one round tries."""

    def spotted(self) -> list[Decoy]:
        """The search's spots, with those that it passes over to save time."""
        spots = find_spots(self.scan, self.background.lung, 1)
        return self._clear([Decoy(spot.view, spot.extent_mm) for spot in spots])

    def clicked(self, model: BoundaryModel, rng: np.random.Generator) -> list[Decoy]:
        """What a network outlines after random clicks."""
        kinds = rng.choice(["lung", "vessel", "organ"], self.clicks, p=[0.15, 0.35, 0.5])
        found = (find_boundary(self.scan, self.background.place(kind, rng), model) for kind in kinds)
        return self._clear([Decoy(boundary.view, boundary.extent_mm) for boundary in found if len(boundary.voxels_pos)])

    @cached_property
    def _lesions(self) -> KDTree:
        return KDTree(np.argwhere(self.background.marked)[::3] * self.background.spacing_mm)

    def _clear(self, decoys: list[Decoy]) -> list[Decoy]:
        return [d for d in decoys if self._lesions.query(d.view.center_pos)[0] > _CLEARANCE_MM + 0.4 * d.extent_mm]
