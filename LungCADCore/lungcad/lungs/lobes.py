"""The five lobes, and which of them lies on which side of each fissure."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np

from lungcad.lungs import LEFT, RIGHT
from lungcad.lungs.fissure import Fissure, FissureName
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.resampling import resample
from lungcad.scan import Grid
from lungcad.threads import for_each

Side = Literal["right", "left"]
SIDE_NAMES: dict[int, Side] = {RIGHT: "right", LEFT: "left"}
LobeName = Literal["right upper lobe", "right middle lobe", "right lower lobe", "left upper lobe", "left lower lobe"]
RUL, RML, RLL, LUL, LLL = range(1, 6)
LOBE_NAMES: dict[int, LobeName] = dict(enumerate(get_args(LobeName), 1))
RUL_AND_RML = 6
MEASURED_NAMES: dict[int, str] = {RUL_AND_RML: "right upper and middle lobes", **LOBE_NAMES}
"""The labels of `Anatomy.measured_lobes`, in the order of a report."""
SIDE_OF_LOBE = np.array([0, RIGHT, RIGHT, RIGHT, LEFT, LEFT, RIGHT], np.uint8)
"""Indexed by a label of `Anatomy.lobes` or `Anatomy.measured_lobes`."""
FISSURES_OF_SIDE: dict[int, tuple[FissureName, ...]] = {
    RIGHT: ("right oblique", "right horizontal"),
    LEFT: ("left oblique",),
}
LOBES_BESIDE: dict[FissureName, dict[int, int]] = {
    "right oblique": {RUL: 1, RML: 1, RLL: -1},
    "right horizontal": {RUL: 1, RML: -1},
    "left oblique": {LUL: 1, LLL: -1},
}
"""The lobes above (1) and below (-1) each fissure."""

_LATTICE_MM = 3.0
"""A fissure is smooth enough to be interpolated linearly between points this far apart."""
_SLICES_AT_ONCE = 8


def lobe_between(side: int, above: Mapping[FissureName, np.ndarray]) -> np.ndarray:
    """The lobes of points in one lung, given whether each lies above each of that lung's fissures."""
    if side == LEFT:
        return np.uint8(LLL) - above["left oblique"]
    # The horizontal fissure ends at the oblique one.
    return np.uint8(RLL) - above["right oblique"] - (above["right oblique"] & above["right horizontal"])


def lobe_chances(side: int, above: Mapping[FissureName, np.ndarray]) -> dict[int, np.ndarray]:
    """The chance of each lobe of one lung, from the top down, given the chance of lying above each of its fissures."""
    return {
        lobe: np.prod(
            [0.5 + LOBES_BESIDE[name][lobe] * (above[name] - 0.5) for name in above if lobe in LOBES_BESIDE[name]],
            axis=0,
        )
        for lobe in LOBES_BESIDE[FISSURES_OF_SIDE[side][0]]
    }


def measured_labels(fissures: Sequence[Fissure]) -> np.ndarray:
    """For 0 and each lobe, the label that it is measured under, so that no figure rests on a guessed boundary.

    An unsure horizontal fissure joins the lobes beside it. An unsure oblique one leaves only the whole lung: 0.
    """
    labels, unsure = np.arange(LLL + 1, dtype=np.uint8), {fissure.name for fissure in fissures if not fissure.sure}
    if "right horizontal" in unsure:
        labels[[RUL, RML]] = RUL_AND_RML
    for oblique in unsure - {"right horizontal"}:
        labels[list(LOBES_BESIDE[oblique])] = 0
    return labels


def where_lobes_meet(lobes: np.ndarray) -> np.ndarray:
    """The voxels whose next neighbour along some axis lies in another lobe."""
    meeting = np.zeros(lobes.shape, bool)
    for axis in range(3):
        along = lobes.swapaxes(0, axis)
        meeting.swapaxes(0, axis)[:-1] |= (along[:-1] != along[1:]) & (along[:-1] > 0) & (along[1:] > 0)
    return meeting


def label_lobes(lungs: np.ndarray, grid: Grid, fissures: Sequence[Fissure]) -> np.ndarray:
    """The lobe of each voxel of `lungs` (1 right, 2 left). A lung whose fissures are not given stays 0."""
    lobes = np.zeros(lungs.shape, np.uint8)
    for side, names in FISSURES_OF_SIDE.items():
        own = [fissure for fissure in fissures if fissure.name in names]
        if own:
            box = bounding_box(lungs == side)
            _label_lung(lungs[box], side, grid.crop(box), own, lobes[box])
    return lobes


def _label_lung(lungs: np.ndarray, side: int, grid: Grid, fissures: list[Fissure], lobes: np.ndarray) -> None:
    strides = np.maximum(1, _LATTICE_MM // grid.spacing_mm)
    nodes = [np.arange(0, size + stride, stride) for size, stride in zip(grid.shape, strides, strict=True)]
    lattice = grid.to_lps(np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1))
    fields = {fissure.name: fissure.above(lattice).astype(np.float32) for fissure in fissures}
    slices, rows, columns = (np.arange(size) / stride for size, stride in zip(grid.shape, strides, strict=True))

    def label(start: int) -> None:
        part = slice(start, start + _SLICES_AT_ONCE)
        above = {name: resample(field, (slices[part], rows, columns)) > 0 for name, field in fields.items()}
        np.copyto(lobes[part], lobe_between(side, above), where=lungs[part] == side)

    for_each(label, range(0, len(slices), _SLICES_AT_ONCE))
