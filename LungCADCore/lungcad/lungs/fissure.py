"""A fissure as a surface: a height above each cell of a plane through the lung."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lungcad.scan.grid import Grid, Point

FissureName = Literal["right oblique", "right horizontal", "left oblique"]


@dataclass(frozen=True, eq=False)
class Fissure:
    """A boundary between lobes, continued beyond the lung so that every point lies above or below it."""

    name: FissureName
    frame: Grid
    """Its first two axes run over the cells. Its third runs towards the upper lobe, in steps of about 1 mm."""
    heights: np.ndarray
    """For each cell, the surface's place along the frame's third axis."""
    doubts: np.ndarray
    """For each cell, the standard deviation of its height."""
    seen: np.ndarray
    """For each cell, whether the CT shows the fissure there, or the reader marked it. Elsewhere it is guessed."""
    seen_share: float
    """The share of the boundary within the lung that is seen, from 0 to 1."""
    found: bool = False
    """Whether the CT, by the fissure itself or the gap between the vessels, or the reader's clicks placed it at all."""
    clicks: tuple[Point, ...] = ()
    """The reader's points, which the surface passes through."""
    sure: bool = True
    """Whether it is placed surely enough for figures by lobe. If not, the lobes beside it are reported together."""

    def above(self, points: ArrayLike) -> np.ndarray:
        """How far LPS points (..., 3) lie above the surface, in about mm. Below it is negative."""
        return self.frame.to_index(points)[..., 2] - self.at(self.heights, points)

    def at(self, cells: np.ndarray, points: ArrayLike) -> np.ndarray:
        """One of the fissure's arrays, interpolated beneath LPS points (..., 3)."""
        return at_cells(cells, self.frame.to_index(points)[..., :2])


def at_cells(arrays: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Arrays (..., cell, cell), interpolated linearly at continuous cells (..., 2). Their edges run on."""
    last = np.array(arrays.shape[-2:]) - 1
    cells = cells.clip(0, last)
    low = np.minimum(cells.astype(int), last - 1)
    (row, column), (down, across) = np.moveaxis(low, -1, 0), np.moveaxis(cells - low, -1, 0)
    near, far = (arrays[..., r, column] * (1 - across) + arrays[..., r, column + 1] * across for r in (row, row + 1))
    return near * (1 - down) + far * down
