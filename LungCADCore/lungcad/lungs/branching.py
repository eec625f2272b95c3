"""A connected set of voxels as a tree: the fronts of a wave that runs through it from its top.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lungcad.lungs.lumen import ball_steps

FRONT_MM = 2.5
"""The thickness of a front."""
_LEAST_BRANCH_MM = 5.0
"""To count, a branch must be this much longer than half its parent's radius."""
_LEAK_RATIO, _LEAK_MM2 = 3.0, 40.0
"""Where a bronchus parts in three, the front is for a moment about three times as wide."""
_LEAST_MAIN_BRONCHUS_MM2, _LEAST_MAIN_BRONCHUS_MM = 25.0, 10.0
"""A main bronchus keeps at least this section, that of a circle 5.6 mm wide, over this length."""


@dataclass(frozen=True, eq=False)
class BronchialTree:
    """The centre lines of the airways, as points about `FRONT_MM` apart. Each comes after its parent."""

    points: np.ndarray
    """LPS mm."""
    parents: np.ndarray
    """The first point, at the top of the trachea, is its own parent."""
    fork: int
    """The point at which the trachea parts."""

    @property
    def carina(self) -> np.ndarray:
        return self.points[self.fork]

    def totals(self, scores: np.ndarray) -> np.ndarray:
        """For each point, the sum of its score and those of all points beyond it."""
        totals = scores.astype(float)
        for point in range(len(totals) - 1, 0, -1):
            totals[self.parents[point]] += totals[point]
        return totals

    def beyond(self, start: int) -> np.ndarray:
        """Which points are `start` or lie beyond it."""
        beyond = np.arange(len(self.parents)) == start
        for point in range(start + 1, len(beyond)):
            beyond[point] = beyond[self.parents[point]]
        return beyond


def voxel_graph(voxels: np.ndarray, shape: tuple[int, ...]) -> sparse.coo_array:
    """The distance from each of these sorted flat indices to those of its 26 neighbours that are among them."""
    steps = ball_steps(1.8, shape)
    lengths = np.linalg.norm(np.delete(np.argwhere(np.ones((3, 3, 3))) - 1, 13, axis=0), axis=1).astype(np.float32)
    links = []
    for step, length in zip(steps[13:], lengths[13:], strict=True):  # The other 13 are the same links, backwards.
        found = np.searchsorted(voxels, voxels + step).clip(max=len(voxels) - 1).astype(np.int32)
        own = np.flatnonzero(voxels[found] == voxels + step).astype(np.int32)
        links += [(np.full(len(own), length), *ends) for ends in ((own, found[own]), (found[own], own))]
    distances, starts, ends = map(np.concatenate, zip(*links, strict=True))
    return sparse.coo_array((distances, (starts, ends)), shape=(len(voxels),) * 2)


@dataclass(frozen=True, eq=False)
class Fronts:
    """Fronts are numbered from the top, so that each comes after its parent. The first is its own parent."""

    of_voxels: np.ndarray
    parents: np.ndarray

    @classmethod
    def of(cls, voxels: np.ndarray, shape: tuple[int, ...]) -> Fronts:
        """From the sorted flat indices of a connected object, in voxels of 1 mm whose first axis runs upwards."""
        graph = voxel_graph(voxels, shape)
        distances, previous = csgraph.dijkstra(graph.tocsr(), indices=len(voxels) - 1, return_predecessors=True)
        # A front is a connected part of a shell of equal distance from the top. Its first voxel gives its parent.
        shells = distances // FRONT_MM
        within = shells[graph.row] == shells[graph.col]
        graph = sparse.coo_array((graph.data[within], (graph.row[within], graph.col[within])), shape=graph.shape)
        parts, order = csgraph.connected_components(graph, directed=False)[1], np.argsort(distances)
        firsts = order[np.sort(np.unique(parts[order], return_index=True)[1])]
        numbers = np.argsort(parts[firsts])[parts]
        return cls(numbers, np.r_[0, numbers[previous[firsts[1:]]]])

    @cached_property
    def areas_mm2(self) -> np.ndarray:
        # A front's volume over its thickness is the airway's cross-section there.
        return np.bincount(self.of_voxels) / FRONT_MM

    def terminal_branches(self) -> int:
        """How many branches end freely, and are longer than a bump on their parent's wall."""
        lengths_mm = self._lengths_mm(np.ones(len(self.parents), bool))
        least_mm = _LEAST_BRANCH_MM + np.sqrt(self.areas_mm2[self.parents] / np.pi) / 2
        # A tree has one end, and one more for each further child at a fork.
        return 1 + int((np.bincount(self.parents[1:][(lengths_mm >= least_mm)[1:]]) - 1).clip(0).sum())

    def carina(self) -> int | None:
        """The first front that parts into two wide and long tubes."""
        main = self._lengths_mm(self.areas_mm2 >= _LEAST_MAIN_BRONCHUS_MM2) >= _LEAST_MAIN_BRONCHUS_MM
        forks = np.flatnonzero(np.bincount(self.parents[1:][main[1:]]) > 1)
        return int(forks[0]) if len(forks) else None

    def leaks(self, start: int) -> np.ndarray:
        """Which fronts beyond `start` lie in or behind a sudden widening. Bronchi only get narrower."""
        narrowest_mm2, leaking = np.full(len(self.parents), np.inf), np.zeros(len(self.parents), bool)
        narrowest_mm2[start] = self.areas_mm2[start]
        for front in range(start + 1, len(self.parents)):
            parent, area_mm2 = self.parents[front], self.areas_mm2[front]
            if np.isfinite(narrowest_mm2[parent]):
                narrowest_mm2[front] = min(narrowest_mm2[parent], area_mm2)
                leaking[front] = leaking[parent] or area_mm2 > _LEAK_RATIO * narrowest_mm2[parent] + _LEAK_MM2
        return leaking

    def _lengths_mm(self, counted: np.ndarray) -> np.ndarray:
        """From each front, the longest unbroken run of counted fronts away from the top."""
        lengths = counted * FRONT_MM
        for front in range(len(lengths) - 1, 0, -1):
            if counted[parent := self.parents[front]]:
                lengths[parent] = max(lengths[parent], lengths[front] + FRONT_MM)
        return lengths
