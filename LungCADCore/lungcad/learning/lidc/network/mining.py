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
"""A decoy's centre lies at least this far, plus 0.4 of its own extent, from any lesion. So it is no part of one."""


@dataclass(frozen=True, eq=False)
class Mine:
    """A chest or a small volume in which decoys are sought."""

    scan: Scan
    background: Background
    fold: int | None
    clicks: int
    """How many random clicks one round tries."""

    def spotted(self) -> list[Decoy]:
        """All the spots of the search's first step, including the less round ones that a normal search skips."""
        spots = find_spots(self.scan, self.background.lung, 1)
        return self._clear([Decoy(spot.view, spot.extent_mm) for spot in spots])

    def clicked(self, model: BoundaryModel, rng: np.random.Generator) -> list[Decoy]:
        """Whatever a network outlines after random clicks on plain lung, vessels and organs."""
        kinds = rng.choice(["lung", "vessel", "organ"], self.clicks, p=[0.15, 0.35, 0.5])
        found = (find_boundary(self.scan, self.background.place(kind, rng), model) for kind in kinds)
        return self._clear([Decoy(boundary.view, boundary.extent_mm) for boundary in found if len(boundary.voxels_pos)])

    @cached_property
    def _lesions(self) -> KDTree:
        """A search tree of the marked voxels' positions. Every third voxel is enough to measure distances."""
        return KDTree(np.argwhere(self.background.marked)[::3] * self.background.spacing_mm)

    def _clear(self, decoys: list[Decoy]) -> list[Decoy]:
        return [d for d in decoys if self._lesions.query(d.view.center_pos)[0] > _CLEARANCE_MM + 0.4 * d.extent_mm]
