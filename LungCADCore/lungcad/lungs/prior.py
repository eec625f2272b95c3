"""What is known of a fissure before looking for it: from the atlas, the bronchi and the reader's clicks.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lungcad.lungs.atlas import CELL_MM, LungModel
from lungcad.lungs.fissure import Fissure, FissureName, at_cells
from lungcad.lungs.lobes import LOBES_BESIDE
from lungcad.lungs.placement import Placement
from lungcad.lungs.shapes import Shapes
from lungcad.scan.grid import Grid, Point

Clicks = Mapping[FissureName, tuple[Point, ...]]

_CLICK_ERROR_MM, _CLICK_REACH_MM = 0.7, 10.0
"""The standard error of a reader's click, and the width of the Gaussian by which it bends the surface."""
_LEAST_DOUBT_MM = 0.8
"""The standard deviation of a fissure's height is never less, however plainly it is seen."""
_BRONCHUS_CLEARANCE_MM, _BRONCHUS_ERROR_MM = 6.0, 8.0
"""A fissure is expected to pass this far from a bronchus, with this standard error."""
_CROSSED_MM = 3.0
"""A bronchus counts as cut off if it lies further than this on the wrong side of a surface."""


@dataclass(frozen=True, eq=False)
class Prior:
    """One fissure of one lung."""

    name: FissureName
    frame: Grid
    shapes: Shapes
    clicks: tuple[Point, ...]
    bronchi: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    """Points along the bronchi beside it: cell, cell, height, and 1 if they belong above it or -1 if below."""

    def between(self, bronchi: Mapping[int, np.ndarray]) -> Prior:
        """Moved to pass between the bronchi of the lobes above and below it, given as LPS points by lobe."""
        ways = LOBES_BESIDE[self.name]
        parts = [np.insert(self.frame.to_index(bronchi[lobe]), 3, ways[lobe], 1) for lobe in ways if lobe in bronchi]
        rows = np.vstack([self.bronchi, *parts])
        limits = rows[:, 2] - rows[:, 3] * _BRONCHUS_CLEARANCE_MM
        shapes = self.shapes.bounded(rows[:, :2], limits, rows[:, 3], _BRONCHUS_ERROR_MM)
        return replace(self, shapes=shapes, bronchi=rows)

    def crossings(self, heights: np.ndarray) -> int:
        """How many points of the bronchi a surface leaves well on the wrong side."""
        above_mm = self.bronchi[:, 2] - at_cells(heights, self.bronchi[:, :2])
        return int(np.count_nonzero(above_mm * self.bronchi[:, 3] < -_CROSSED_MM))

    def guess(self, heights: np.ndarray | None = None) -> Fissure:
        """A fissure that was not found: at these heights, or else at the likeliest."""
        nowhere = np.zeros(self.shapes.mean.shape, bool)
        heights = self.shapes.mean if heights is None else heights
        return self.fissure(heights, self.shapes.doubts, nowhere, ~nowhere, found=False)

    def fissure(
        self, heights: np.ndarray, doubts: np.ndarray, seen: np.ndarray, in_lung: np.ndarray, *, found: bool
    ) -> Fissure:
        """The reader's clicks have the last word: the surface is bent through them, and counts as seen around them."""
        if self.clicks:
            at = self.frame.to_index(self.clicks)
            cells = np.moveaxis(np.indices(heights.shape), 0, -1)
            gaps = [np.linalg.norm(to[..., None, :] - at[:, :2], axis=-1) * CELL_MM for to in (at[:, :2], cells)]
            among, spread = (np.exp(-((gap_mm / _CLICK_REACH_MM) ** 2) / 2) for gap_mm in gaps)
            misses = at[:, 2] - at_cells(heights, at[:, :2])
            # Add a Gaussian bump at each click, with the heights that make the surface meet them all. The 0.02 keeps
            # that solvable where two clicks nearly coincide.
            heights = heights + spread @ np.linalg.solve(among + 0.02 * np.eye(len(at)), misses)
            seen = seen | (gaps[1].min(axis=-1) < _CLICK_REACH_MM)
        heights, doubts = (cells.astype(np.float32) for cells in (heights, np.hypot(doubts, _LEAST_DOUBT_MM)))
        share = float(seen[in_lung].mean()) if in_lung.any() else 0.0
        return Fissure(self.name, self.frame, heights, doubts, seen, share, found or bool(self.clicks), self.clicks)


def priors_of(model: LungModel, placement: Placement, clicks: Clicks) -> list[Prior]:
    """The atlas's fissures in a lung, through the reader's clicks. The oblique one comes first."""
    priors = []
    for name, fissure in model.fissures.items():
        frame = fissure.frame(placement.centre, placement.spread_mm / model.spread_mm)
        shift = np.full((1, *fissure.mean.shape), placement.doubt_mm)
        own = clicks.get(name, ())
        at = frame.to_index(np.reshape(own, (-1, 3)))
        shapes = Shapes(fissure.mean, np.concatenate([shift, fissure.modes]))
        priors.append(Prior(name, frame, shapes.given(at[:, :2], at[:, 2], _CLICK_ERROR_MM), own))
    return priors
