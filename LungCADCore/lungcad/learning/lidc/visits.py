"""Each 3D nodule as simulated visits show it, clicked at random. The trait models and the rescan study use them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungcad.learning.lidc.data import Rated
from lungcad.learning.lidc.findings import Clicker, seeded
from lungcad.learning.lidc.rescans import Protocol, rescan
from lungcad.nodule.result import Nodule
from lungcad.scan import Scan

THINNEST_MM, THICKEST_MM = 1.25, 2.5
"""Common slices in screening, which allows up to 2.5 mm."""
SHARP_MM, SMOOTH_MM = -0.8, 0.7
"""The `Protocol.blur_mm` that imitates a sharp kernel, and a smooth one."""
_SURROUNDINGS_MM = 26
"""Beyond the nodule: half of the cubes of 51 mm in which most of the volumes come."""


@dataclass(frozen=True, eq=False)
class Visit:
    scan: Scan
    nodule: Nodule


def surroundings(rated: Rated) -> Scan:
    """The part of the nodule's scan that a click looks at."""
    grid = rated.scan.grid
    middle, reach = grid.to_index(rated.case.click()), (size_mm(rated) / 2 + _SURROUNDINGS_MM) / grid.spacing_mm
    return rated.scan.crop(tuple(slice(max(int(m - r), 0), int(m + r) + 1) for m, r in zip(middle, reach, strict=True)))


def size_mm(rated: Rated) -> float:
    """The readers' longest diameter."""
    return rated.case.diameter_mm or 0.0


def visit(
    clicker: Clicker, rated: Rated, protocol: Protocol, rng: np.random.Generator, source: Scan | None = None
) -> Visit | None:
    """A rescan of the nodule, or of an altered `source`, clicked anywhere in the consensus. None if refused."""
    scan = rescan(source or surroundings(rated), protocol, rng)
    click = tuple(rated.scan.grid.to_lps(rng.choice(np.argwhere(rated.consensus))))
    nodule = clicker.analyze(scan, click, rated.fold)
    return Visit(scan, nodule) if nodule else None


def any_slices(count: int, rng: np.random.Generator) -> Sequence[Protocol]:
    return [Protocol(slice_mm) for slice_mm in rng.uniform(THINNEST_MM, THICKEST_MM, count)]


def repeated_features(clicker: Clicker, rated: Rated) -> list[dict[str, float]]:
    """The nodule's features in thin and thick slices, and in a sharp and a smooth kernel."""
    rng = seeded(rated, 1)
    protocols = [Protocol(THINNEST_MM), Protocol(THICKEST_MM), *any_slices(2, rng)]
    protocols += [Protocol(THINNEST_MM, blur_mm) for blur_mm in (SHARP_MM, SMOOTH_MM)]
    return [seen.nodule.features for protocol in protocols if (seen := visit(clicker, rated, protocol, rng))]
