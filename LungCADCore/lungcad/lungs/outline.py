"""The outline of the lungs at the scan's own resolution."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from lungcad.lungs.junction import follow_junction
from lungcad.lungs.network import AIR, DENSE
from lungcad.lungs.overview import DENSE_FROM_HU
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.morphology import close
from lungcad.numeric.shrinking import centres
from lungcad.scan.checks import PADDING_BELOW_HU
from lungcad.threads import for_each

RIGHT, LEFT = 1, 2

_CLOSING_MM = 8.0
"""The radius of the disc that bridges the dent of a pleural nodule too small for the network's pixels."""


def trace_lungs(hu: np.ndarray, pixel_mm: np.ndarray, log_odds: np.ndarray, labels: np.ndarray) -> None:
    """Fill `labels`, which is shaped like `hu`, from an overview's log odds."""
    scanned, radii = ~_air_like_padding(hu), (_CLOSING_MM / pixel_mm).clip(1).tolist()
    wanted = (log_odds[..., AIR] > 0) | (log_odds[..., DENSE] > 0)

    def trace(answered: tuple[tuple[int, slice, slice], np.ndarray]) -> None:
        box, (air, dense, left) = answered
        values = hu[box]
        found = (left + np.uint8(RIGHT)) * _majority(dense | (air & (values < DENSE_FROM_HU)))
        follow_junction(found, values, pixel_mm)
        # Each side is one bit, so one closing closes each lung by itself.
        dents = close(found[None], radii)[0] * (air & (found == 0))
        dents -= dents == RIGHT | LEFT  # what both lungs claim goes to the left
        labels[box] = (found | dents) * ((values > PADDING_BELOW_HU) & scanned[box[1:]])

    for_each(trace, enlarged(log_odds, wanted, hu.shape))


def enlarged(
    log_odds: np.ndarray, wanted: np.ndarray, shape: tuple[int, ...]
) -> Iterator[tuple[tuple[int, slice, slice], np.ndarray]]:
    """For each slice of a scan of this shape, the box around what is wanted, and where each answer is yes in it."""
    if not wanted.any():
        return
    depths, *positions = (
        centres(size, among).clip(0, among - 1) for size, among in zip(shape, wanted.shape, strict=True)
    )
    spans = bounding_box(wanted, 1)[1:]
    rows, columns = (
        slice(*np.searchsorted(at, (span.start, span.stop))) for at, span in zip(positions, spans, strict=True)
    )
    filled = np.asarray(wanted.any(axis=(1, 2)))

    @lru_cache(2)
    def plane(index: int) -> np.ndarray:
        answers = np.moveaxis(log_odds[index], -1, 0)
        return _stretched(_stretched(answers, positions[1][columns], 2), positions[0][rows], 1)

    for index, depth in enumerate(depths):
        below, above, share = int(depth), int(np.ceil(depth)), np.float32(depth % 1)
        if filled[below] or filled[above]:
            yield (index, rows, columns), plane(below) * (share - 1) < plane(above) * share


def _stretched(values: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    below = positions.astype(int)
    share = (positions - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    steps = np.diff(values, axis=axis, append=0.0 * values.take([0], axis)).take(below, axis)
    steps *= share
    steps += values.take(below, axis)
    return steps


def _majority(mask: np.ndarray) -> np.ndarray:
    """What most of each 3 x 3 square says, which takes out the specks of noise."""
    votes = np.pad(mask.view(np.uint8), 1, "edge")
    votes = votes[:-2] + votes[1:-1] + votes[2:]
    return votes[:, :-2] + votes[:, 1:-1] + votes[:, 2:] > 4


def _air_like_padding(hu: np.ndarray) -> np.ndarray:
    """The pixels outside a round field of view, where they hold one value such as -1024 in every slice."""
    some = hu[:: -(-len(hu) // 16)]
    value = np.median(some[:, [0, 0, -1, -1], [0, -1, 0, -1]])
    constant = (some == value).all(axis=0) & (value < DENSE_FROM_HU)
    return np.logical_and.accumulate(constant, axis=1) | np.logical_and.accumulate(constant[:, ::-1], axis=1)[:, ::-1]
