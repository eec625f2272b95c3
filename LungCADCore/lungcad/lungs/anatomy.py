"""A scan's anatomy: computed once, kept, and asked by whatever needs it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lungcad.lungs.branching import BronchialTree
from lungcad.lungs.fissure import Fissure
from lungcad.lungs.lobes import (
    FISSURES_OF_SIDE,
    LOBE_NAMES,
    MEASURED_NAMES,
    SIDE_NAMES,
    LobeName,
    Side,
    lobe_between,
    measured_labels,
    where_lobes_meet,
)
from lungcad.lungs.side import shows_side
from lungcad.numeric.masks import bounding_box
from lungcad.scan import Grid
from lungcad.scan.grid import Point

SEEN, GUESSED = 1, 2
"""The labels of `Anatomy.boundaries`."""

_SIDE_BITS, _LOBE_BITS, _AIRWAY_BIT, _VESSEL_BIT = 0b11, 0b11100, 0b100000, 0b1000000
_LOBE_SHIFT = 2
"""The layout of a byte of `Anatomy.codes`."""
_REACH_MM = 10.0
"""How far outside the lung a point, or a nodule's surface, may lie and still belong to it."""
_DOUBTS = 2.0
"""A point within this many standard deviations of a boundary may lie on either side: the usual 95% range."""


@dataclass(frozen=True)
class Location:
    """Where a point or a nodule lies."""

    side: Side | None = None
    """`None` away from both lungs, and in a crop too narrow to tell."""
    lobes: tuple[LobeName, ...] = ()
    """One lobe; or the candidates near a boundary, likeliest first; or none if the lobe cannot be known."""

    @property
    def lobe(self) -> LobeName | None:
        """The lobe, if there is only one candidate."""
        return self.lobes[0] if len(self.lobes) == 1 else None


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The lungs, lobes, airways and vessels of one scan. `lungcad.records` stores it.

    Each of those four is unpacked on demand into a new array shaped like `scan.array`: keep the array, rather than
    ask again. `grid.image(array)` makes a SimpleITK image of it.
    """

    grid: Grid
    """The scan's."""
    corner: tuple[int, ...]
    """The voxel of `grid` at which `codes` starts."""
    codes: np.ndarray
    """All four in the bits of one byte a voxel, within the box that holds them."""
    fissures: tuple[Fissure, ...]
    """Those of each lung whose lobes LungCAD placed. Imported lobes have none."""
    source: Literal["automatic", "imported lungs", "imported lobes"] = "automatic"
    airway_branches: int = 0
    """How many terminal branches the airway tree has."""
    notices: tuple[str, ...] = ()
    """Sentences for the reader on what could not be known, and why."""
    carina: Point | None = None
    """Where the trachea parts, if the scan shows that."""
    tree: BronchialTree | None = None
    """The centre lines of the airways, if they have a carina."""

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False

    @staticmethod
    def packed(
        lungs: np.ndarray, lobes: np.ndarray, airways: np.ndarray, vessels: np.ndarray
    ) -> tuple[tuple[int, ...], np.ndarray]:
        """`corner` and `codes` for these arrays on the scan's grid."""
        box = bounding_box(lungs | airways)
        codes = lungs[box] | (lobes[box] << _LOBE_SHIFT)
        codes |= airways[box] * np.uint8(_AIRWAY_BIT)
        codes |= (vessels[box] & (lungs[box] > 0) & ~airways[box]) * np.uint8(_VESSEL_BIT)
        return tuple(part.start for part in box), np.ascontiguousarray(codes)

    @property
    def lungs(self) -> np.ndarray:
        """1 right, 2 left."""
        return self._on_grid(self.codes & _SIDE_BITS)

    @property
    def lobes(self) -> np.ndarray:
        """1 RUL, 2 RML, 3 RLL, 4 LUL, 5 LLL. It is 0 outside the lungs, and in a lung whose lobes cannot be known."""
        return self._on_grid((self.codes & _LOBE_BITS) >> _LOBE_SHIFT)

    @property
    def measured_lobes(self) -> np.ndarray:
        """The regions that get figures: `lobes`, without any boundary that is only a guess.

        It is 6 in RUL and RML if those two cannot be told apart, and 0 in a lung whose oblique fissure is a guess.
        """
        return self._on_grid(self._measured_by_code()[self.codes])

    @property
    def airways(self) -> np.ndarray:
        """True in the lumen of the trachea and bronchi."""
        return self._on_grid(self.codes & _AIRWAY_BIT > 0)

    @property
    def vessels(self) -> np.ndarray:
        """True in the vessels within the lungs."""
        return self._on_grid(self.codes & _VESSEL_BIT > 0)

    @property
    def boundaries(self) -> np.ndarray:
        """The voxels where one lobe meets another: `SEEN` or `GUESSED`. Imported lobes give none."""
        lobes, marks = (self.codes & _LOBE_BITS) >> _LOBE_SHIFT, np.zeros(self.codes.shape, np.uint8)
        for side, names in FISSURES_OF_SIDE.items():
            own = [fissure for fissure in self.fissures if fissure.name in names]
            if own:
                voxels = np.argwhere(where_lobes_meet(lobes * (self.codes & _SIDE_BITS == side)))
                points = self.grid.to_lps(voxels + self.corner)
                nearest = np.argmin([np.abs(fissure.above(points)) for fissure in own], axis=0)
                seen = np.choose(nearest, [fissure.at(fissure.seen, points) > 0.5 for fissure in own])
                marks[tuple(voxels.T)] = np.where(seen, SEEN, GUESSED)
        return self._on_grid(marks)

    def volumes_ml(self) -> dict[str, float]:
        """The volume of "right lung", "left lung", each of `measured_lobes` by its name, "airways" and "vessels"."""
        counts = np.sum([np.bincount(layer.ravel(), minlength=256) for layer in self.codes], axis=0)
        code = np.arange(256)
        parts: dict[str, np.ndarray] = {f"{name} lung": code & _SIDE_BITS == side for side, name in SIDE_NAMES.items()}
        if not shows_side(self.grid):
            parts = {"lung": code & _SIDE_BITS > 0}
        parts |= {name: self._measured_by_code() == label for label, name in MEASURED_NAMES.items()}
        parts |= {"airways": code & _AIRWAY_BIT > 0, "vessels": code & _VESSEL_BIT > 0}
        volumes = {name: float(counts[part].sum()) * self.grid.voxel_mm3 / 1000 for name, part in parts.items()}
        return {name: volume for name, volume in volumes.items() if volume}

    def locate(self, point: ArrayLike, radius_mm: float = 0.0) -> Location:
        """The side and lobe at a point, in about a millisecond.

        Parameters
        ----------
        point
            LPS mm. For a nodule, its centre.
        radius_mm
            A nodule's radius. One on the pleura, which the lung mask may leave out, gets the lobe nearest to it.

        Returns
        -------
        The side, with one lobe, or with several near a boundary. A point away from both lungs has neither.
        """
        point = np.asarray(point, float)
        code = self._nearest_lung(point, radius_mm + _REACH_MM)
        side, lobe = code & _SIDE_BITS, (code & _LOBE_BITS) >> _LOBE_SHIFT
        if not lobe:
            return Location(SIDE_NAMES.get(side) if shows_side(self.grid) else None)
        own = [fissure for fissure in self.fissures if fissure.name in FISSURES_OF_SIDE[side]]
        lobes = _candidates(side, own, point) if own else [lobe]
        return Location(SIDE_NAMES[side], tuple(LOBE_NAMES[label] for label in lobes))

    def _measured_by_code(self) -> np.ndarray:
        """The label of `measured_lobes` for each of the 256 codes."""
        return measured_labels(self.fissures).take((np.arange(256) & _LOBE_BITS) >> _LOBE_SHIFT, mode="clip")

    def _nearest_lung(self, point: np.ndarray, reach_mm: float) -> int:
        """The code of the lung voxel nearest to a point, or 0 if none is within reach."""
        index, spacing_mm = self.grid.to_index(point) - self.corner, self.grid.spacing_mm
        if not np.isfinite(index).all():
            return 0
        for within_mm in (0.0, min(reach_mm, _REACH_MM), reach_mm):
            ends = np.rint(index + np.outer([-1, 1], within_mm / spacing_mm)) + np.array([[0], [1]])
            low, high = ends.clip(0, self.codes.shape).astype(int)
            near = self.codes[tuple(map(slice, low, high))]
            voxels = np.argwhere(near & _SIDE_BITS)
            gaps_mm = np.linalg.norm((np.abs(voxels + low - index) - 0.5).clip(0) * spacing_mm, axis=1)
            if len(voxels) and gaps_mm.min() <= within_mm:
                return int(near[tuple(voxels[gaps_mm.argmin()])])
        return 0

    def _on_grid(self, values: np.ndarray) -> np.ndarray:
        whole = np.zeros(self.grid.shape, values.dtype)
        whole[tuple(map(slice, self.corner, np.add(self.corner, values.shape)))] = values
        return whole


def _candidates(side: int, fissures: list[Fissure], point: np.ndarray) -> list[int]:
    """The lobes that a point may lie in, as each fissure moves within its doubt; likeliest first."""
    scores = np.array([fissure.above(point) / fissure.at(fissure.doubts, point) for fissure in fissures])
    surprises: dict[int, float] = {}
    for above in product((np.True_, np.False_), repeat=len(fissures)):
        surprise = float(np.linalg.norm(scores[(scores > 0) != above]))
        lobe = int(lobe_between(side, {f.name: np.asarray(a) for f, a in zip(fissures, above, strict=True)}))
        surprises[lobe] = min(surprise, surprises.get(lobe, np.inf))
    return [lobe for lobe in sorted(surprises, key=surprises.__getitem__) if surprises[lobe] < _DOUBTS]
