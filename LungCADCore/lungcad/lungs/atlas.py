"""Where fissures usually lie, and how they vary: a statistical shape model of each, learnt from 100 subjects.

Atlas space is a lung's own, centred, and scaled along L, P and S until its voxels have the standard deviations of the
reference lung's. There a fissure is a height above a plane: a B-spline, whose weights are jointly Gaussian.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from lungcad.lungs.fissure import FissureName
from lungcad.lungs.lobes import FISSURES_OF_SIDE
from lungcad.models.format import SHIPPED, read_model
from lungcad.scan import Grid

KIND = "lobe atlas"
ATLAS_FILE = SHIPPED / "lobe-atlas.npz"
CELL_MM = 4
"""A fissure has one height for each square this wide. It is smooth enough for that."""
LEVEL_MM = 2.0
"""Between the levels at which the reference lung's cross-section is stored."""
KNOT_CELLS = 4
"""Cells from one knot of the B-spline to the next."""
_LUNG_ARRAYS = ("spread_mm", "levels")


def spline_basis(positions: np.ndarray, cells: int) -> np.ndarray:
    """The cubic B-splines along one axis of a plane (columns), at positions counted in cells (rows)."""
    gaps = np.abs(positions[:, None] / KNOT_CELLS - np.arange(-1, (cells - 1) // KNOT_CELLS + 3))
    return ((2 - gaps).clip(0) ** 3 - 4 * (1 - gaps).clip(0) ** 3) / 6


@dataclass(frozen=True, eq=False)
class FissureModel:
    """One fissure in atlas space."""

    plane: np.ndarray
    """Four rows: the centre of the first cell, then the steps along the two axes of the cells and along the height."""
    cells: np.ndarray
    """How many there are along each axis."""
    mean_weights: np.ndarray
    """The B-spline's weights for the mean shape."""
    mode_weights: np.ndarray
    """The same for each independent way in which the shape varies, by one standard deviation; largest first."""

    @cached_property
    def mean(self) -> np.ndarray:
        """The mean height of each cell."""
        return self._heights(self.mean_weights)

    @cached_property
    def modes(self) -> np.ndarray:
        """(mode, cell, cell). The mean plus these, each times a standard normal number, is a plausible fissure."""
        return self._heights(self.mode_weights)

    def frame(self, centre: np.ndarray, scales: np.ndarray) -> Grid:
        """The plane in a lung with this centre, and this size along L, P and S in units of the reference lung's."""
        plane = self.plane * scales
        return Grid((*self.cells.tolist(), 1), centre + plane[0], plane[1:])

    def _heights(self, weights: np.ndarray) -> np.ndarray:
        rows, columns = (spline_basis(np.arange(count), count) for count in self.cells)
        return rows @ weights @ columns.T


@dataclass(frozen=True, eq=False)
class LungModel:
    """One lung in atlas space."""

    spread_mm: np.ndarray
    """The standard deviations of the reference lung's voxels along L, P and S."""
    levels: np.ndarray
    """A row for each `LEVEL_MM` upwards: the area of its cross-section, then the means and variances along L and P."""
    fissures: dict[FissureName, FissureModel]
    """The oblique one comes first."""


@dataclass(frozen=True, eq=False)
class Atlas:
    """Where fissures lie, and what they look like."""

    lungs: dict[int, LungModel]
    """By side."""
    network: tuple[np.ndarray, ...]
    """See `lungcad.lungs.votes`."""


def atlas_arrays(atlas: Atlas) -> dict[str, np.ndarray]:
    """What the model file holds."""
    arrays = {f"lung {side}/{key}": getattr(lung, key) for side, lung in atlas.lungs.items() for key in _LUNG_ARRAYS}
    arrays |= {f"network/{number}": weights for number, weights in enumerate(atlas.network)}
    models = {name: model for lung in atlas.lungs.values() for name, model in lung.fissures.items()}
    return arrays | {f"{name}/{key}": array for name, model in models.items() for key, array in asdict(model).items()}


@cache
def shipped_atlas() -> Atlas:
    """The atlas that `python -m lungcad.learning.lobes` builds."""
    return read_atlas(ATLAS_FILE)


def read_atlas(path: Path) -> Atlas:
    """The inverse of `atlas_arrays`, from a model file."""
    arrays = read_model(path, KIND).arrays

    def part(name: str) -> dict[str, np.ndarray]:
        return {key.partition("/")[2]: array for key, array in arrays.items() if key.partition("/")[0] == name}

    lungs = {
        side: LungModel(**part(f"lung {side}"), fissures={name: FissureModel(**part(name)) for name in names})
        for side, names in FISSURES_OF_SIDE.items()
    }
    return Atlas(lungs, tuple(part("network").values()))
