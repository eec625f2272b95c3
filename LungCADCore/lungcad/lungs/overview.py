"""The scan at 3 mm voxels, and the network's answers there."""

from dataclasses import dataclass

import numpy as np

from lungcad.lungs.network import (
    AIR,
    DENSE,
    PIXEL_MM,
    SIDE,
    SIDE_MULTIPLE,
    UNSCANNED_HU,
    Weights,
    context_offsets,
    network_input,
    predict,
)
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.morphology import dilate_by_box
from lungcad.numeric.shrinking import shrunk
from lungcad.scan import Scan
from lungcad.threads import for_each

DENSE_FROM_HU = -300
"""What parts air-filled lung from chest wall. Radiotherapy contours lie near it, a little outside half way."""
SURE_LOG_ODDS = 3.0
"""A probability of 95%."""

_WIDEST_STEP_MM = 6.0
"""Slices farther apart are taken as separate pictures, and not as a volume."""
_LEAST_DEPTH_MM = 60.0
"""Slices closer and more extensive than these two make a picture across them."""
_TISSUE_FROM_HU = -800
"""Denser than room air and its noise."""
_SCOUT_STEP_MM = 21.0
"""The step between the few planes that locate the lungs."""
_MARGIN = 11
"""Voxels kept around the lungs that the scout finds: more than its step, and enough to show the ribs."""
_LEAST_PIXELS = 80
"""The network is shown at least this many rows and columns, since it never saw much less in training."""
_PIXELS_AT_ONCE = 30_000
"""Keeps the network's layers within the processor's cache."""
_MASS_CORE_MM = 15.0
_MASS_REACH_MM = 30.0
_MASS_LOG_ODDS = 1.0
"""Within reach of a cube of dense lung, which no vessel holds, doubtful tissue counts as more of that mass."""
_LOUDEST = 8.0
"""The log odds beyond which one view may not outvote the other."""


@dataclass(frozen=True, eq=False)
class Overview:
    """Arrays (slice, row, column) with the scan's extent. Slices are axial, unless the scan is a few coronal ones."""

    hu: np.ndarray
    log_odds: np.ndarray
    """Of the network's three answers, along a last axis."""
    spacing_mm: np.ndarray
    coronal: bool

    @classmethod
    def of(cls, scan: Scan, weights: Weights) -> "Overview":
        """Look at an axial scan. One that is extensive enough is seen in two planes, whose answers are averaged."""
        shape, spacing_mm = np.array(scan.grid.shape), scan.grid.spacing_mm
        extent_mm = shape * spacing_mm
        continuous = (spacing_mm <= _WIDEST_STEP_MM) & (shape > 1)
        ample = continuous & (extent_mm >= _LEAST_DEPTH_MM)
        coronal = bool(not ample[1] and extent_mm[0] * continuous[0] > 2 * extent_mm[1] * continuous[1])
        order = [1, 0, 2] if coronal else [0, 1, 2]
        counts = np.maximum(np.rint(extent_mm / PIXEL_MM), 1).astype(int)[order]
        if not continuous[order[0]]:
            counts[0] = shape[order[0]]
        hu = shrunk(scan.array.transpose(order), tuple(counts), network_range)
        spacing_mm = extent_mm[order] / counts

        log_odds = np.full((*hu.shape, 3), -_LOUDEST, np.float32)
        box = _scout(weights, hu, spacing_mm[0], coronal)
        # Where the network does not look, the side is that of the middle of the lungs, or else of the image.
        columns = np.arange(hu.shape[2])
        log_odds[..., SIDE] = np.sign(columns - columns[box[2] if box else slice(None)].mean())
        if box:
            log_odds[box] = _answers(weights, hu[box], spacing_mm[0], coronal)
            if ample[:2].all():
                rows = np.flatnonzero(_is_lung(hu[box], log_odds[box]).any(axis=(0, 2)))
                across = _answers(weights, hu[box].swapaxes(0, 1), spacing_mm[1], True, rows).swapaxes(0, 1)
                log_odds[box][:, rows] = (log_odds[box][:, rows] + across) / 2
            log_odds[box][..., DENSE] += _MASS_LOG_ODDS * _near_a_mass(hu[box], log_odds[box], spacing_mm)
            log_odds[box][..., SIDE] += _side_by_skin(hu, log_odds)
        return cls(hu, log_odds, spacing_mm, coronal)

    def lung(self) -> np.ndarray:
        """The voxels that the network takes for lung."""
        return _is_lung(self.hu, self.log_odds)

    def view(self, axial: np.ndarray) -> np.ndarray:
        """An array on the axial scan, with its axes in the overview's order."""
        return axial.swapaxes(0, int(self.coronal))


def network_range(hu: np.ndarray) -> np.ndarray:
    """The values with padding and metal cut short, so that they do not spread in an average."""
    return hu.clip(UNSCANNED_HU, 2000)


def _is_lung(hu: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    return np.where(hu < DENSE_FROM_HU, log_odds[..., AIR], log_odds[..., DENSE]) > 0


def _near_a_mass(hu: np.ndarray, log_odds: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    core, reach = (
        2 * np.rint(mm / spacing_mm).astype(int) + 1 for mm in ((_MASS_CORE_MM - PIXEL_MM) / 2, _MASS_REACH_MM)
    )
    dense_lung = (hu >= DENSE_FROM_HU) & (log_odds[..., DENSE] > 0)
    return dilate_by_box(~dilate_by_box(~dense_lung, core), reach)


def _side_by_skin(hu: np.ndarray, log_odds: np.ndarray) -> float:
    """Log odds for the left, where the network is unsure of the side, as it can be of one apex.

    If the scan cuts through the body on one side of the lung and reaches air on the other, the air is lateral.
    """
    lung = _is_lung(hu, log_odds)
    if not lung.any() or np.median(np.abs(log_odds[..., SIDE][lung])) > SURE_LOG_ODDS:
        return 0
    ends = np.s_[:, :, [0, -1]]
    cut_on_right, cut_on_left = ((hu[ends] > DENSE_FROM_HU) | lung[ends])[lung.any(axis=2)].mean(axis=0) > 0.5
    return 2 * SURE_LOG_ODDS * (int(cut_on_right) - int(cut_on_left))


def _scout(weights: Weights, hu: np.ndarray, step_mm: float, coronal: bool) -> tuple[slice, ...] | None:
    """The box around the lungs and ribs, judged from a few planes, or `None` if they show no lung."""
    if not (tissue := hu > _TISSUE_FROM_HU).any():
        return None
    body = bounding_box(tissue, (len(hu), _MARGIN, _MARGIN))
    count = min(len(hu), 1 + int(np.ceil((len(hu) - 1) * step_mm / _SCOUT_STEP_MM)))
    planes = np.rint(np.linspace(0, len(hu) - 1, count)).astype(int)
    lung = np.zeros(hu.shape, bool)
    lung[body][planes] = _is_lung(hu[body][planes], _answers(weights, hu[body], step_mm, coronal, planes))
    return bounding_box(lung, _MARGIN) if lung.any() else None


def _answers(
    weights: Weights, hu: np.ndarray, step_mm: float, coronal: bool, planes: np.ndarray | None = None
) -> np.ndarray:
    """The log odds in these planes of a volume, or in all."""
    count, rows, columns = hu.shape
    planes = np.arange(count) if planes is None else planes
    # In training, what was not scanned was padded likewise.
    spare = [max(-size % SIDE_MULTIPLE, _LEAST_PIXELS - size) for size in (rows, columns)]
    top, left = (size // 2 for size in spare)
    padded = np.pad(hu, ((0, 0), (top, spare[0] - top), (left, spare[1] - left)), constant_values=UNSCANNED_HU)
    seen = (planes[:, None] + context_offsets(step_mm)).clip(0, count - 1)
    answers, at_once = np.empty((len(planes), rows, columns, 3), np.float32), max(1, _PIXELS_AT_ONCE // padded[0].size)

    def answer(start: int) -> None:
        found = predict(weights, network_input(padded[seen[start : start + at_once]], coronal))
        answers[start : start + at_once] = found[:, top : top + rows, left : left + columns].clip(-_LOUDEST, _LOUDEST)

    for_each(answer, range(0, len(planes), at_once))
    return answers
