"""The parametric response map: each lung voxel classed by its density on inspiration and on expiration.

The method is that of Galban et al. (Nature Medicine 2012, doi:10.1038/nm.2971), with the class for dense lung that
they added for bronchiolitis obliterans.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lungcad.errors import InputError
from lungcad.followup.field import on_grid
from lungcad.followup.registration import Registration, register
from lungcad.lungs.anatomy import SIDE_NAMES, Anatomy
from lungcad.lungs.lobes import MEASURED_NAMES, SIDE_OF_LOBE
from lungcad.numeric.masks import bounding_box
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.fissure_gap import fissure_gap_mm
from lungcad.parenchyma.maps import RESPONSE_LEGEND
from lungcad.parenchyma.numbers import BOTH
from lungcad.parenchyma.quality import NOISIEST_HU, Quality
from lungcad.parenchyma.response_classes import classify, evened
from lungcad.parenchyma.result import ResponseShares
from lungcad.progress import Progress
from lungcad.scan import Grid

_SAMPLE_MM = 3.0
"""Between the points at which a region's alignment and change in volume are averaged."""
_AGREEING = 0.4
"""The correlation of vessels from which a place counts as aligned. Unrelated lungs seldom reach it."""
_LEAST_ALIGNED_PERCENT, _LEAST_ALIGNED_PART_PERCENT = 75, 50
"""Of both lungs, and of each lung and lobe. Our choice, well below what simulated breaths of real chests reach."""
_WIDEST_FISSURE_GAP_MM = 3.0
"""Our choice: a greater error would exceed the region of about 2 mm within which the breaths are compared."""
_LEAST_COVERED_PERCENT = 90
"""Our choice: it lets through an expiration that misses only the tips of the lungs."""
_LEAST_JUDGED_SHARE = 0.25
"""Our choice: with vessels to compare in less of a region than this, its alignment is not judged."""
_SWAPPED_PERCENT = -5
"""A lung that grows by more than this is beyond the error of the change in volume, which is about 1 point."""
_NOISIEST_EXPIRATION_HU = 1.5 * NOISIEST_HU
"""Fine texture counts as noise, and grows about this much as the lung gets denser. The map needs only its means."""
_SLICES_AT_ONCE = 16
LEAST_CHANGE_PERCENT = 15
"""Lung of -880 HU needs about this much to rise above -856 HU. With less, healthy lung reads as trapped air."""


class NoResponseError(InputError):
    """A pair of scans cannot give a response map. The message says why."""

    def __init__(self, reason: str, *, other_lung: bool = False) -> None:
        super().__init__(f"There is no response map, because {reason}.")
        self.other_lung = other_lung
        """Whether the expiration may be another patient's, or shows another part of the lungs."""


@dataclass(frozen=True, eq=False)
class ResponseMap:
    labels: np.ndarray
    """Those of `RESPONSE_LEGEND`, shaped like the inspiratory scan's array."""
    shares: tuple[ResponseShares, ...]
    covered_percent: float
    """The share of the lung that the expiratory scan shows too."""
    fissure_gap_mm: float | None
    registration: Registration


def map_response(
    first: NormalisedScan, second: NormalisedScan, anatomy: Anatomy | None, progress: Progress | None
) -> ResponseMap:
    """The map of an inspiratory scan, `first`, and an expiratory one. Raises `NoResponseError`."""
    _check_scan(first, first.quality, "inspiratory")
    _check_scan(second, expiratory_quality(second), "expiratory")
    inspiration, expiration, lungs = first.slicing.scan, second.slicing.scan, (first.lungs, second.lungs)
    # Air reads differently in different places. Unless both found it in the same one, a shift would part the scans.
    same_air = second.harmonisation.air_source == first.harmonisation.air_source
    offset_hu = (second if same_air else first).harmonisation.offset_hu
    try:
        registration = register(inspiration, expiration, progress, lungs=lungs, fine=True)
    except InputError as error:
        raise NoResponseError("a scan is too short to be aligned") from error
    labels, grid = np.zeros(inspiration.grid.shape, np.uint8), inspiration.grid
    box = bounding_box(grid.to_axial(lungs[0]), 1)
    sides, classes = grid.to_axial(lungs[0])[box], grid.to_axial(labels)[box]
    lobes = grid.to_axial(anatomy.measured_lobes)[box] if anatomy else np.zeros_like(sides)
    part = evened(first).axial().crop(box)
    classes[...] = classify(part, _exhaled(registration, part.grid, sides > 0) + np.float32(offset_hu), lobes)
    covered_percent = 100 * np.count_nonzero(classes) / np.count_nonzero(sides)
    if anatomy:
        labels[anatomy.airways] = 0  # a bronchus would pass for emphysema
    found = ResponseMap(
        labels,
        tuple(_shares(registration, part.grid, classes, sides, lobes)),
        covered_percent,
        fissure_gap_mm(registration, anatomy) if anatomy else None,
        registration,
    )
    _check(found)
    return found


def expiratory_quality(density: NormalisedScan) -> Quality:
    """The faults of a scan, with the limit on noise that suits an expiration."""
    return replace(density.quality, too_noisy=density.harmoniser.matched_noise_hu > _NOISIEST_EXPIRATION_HU)


def _check_scan(density: NormalisedScan, quality: Quality, name: str) -> None:
    if not density.slicing.has_volume:
        raise NoResponseError(f"the {name} scan is a single slice or has gaps, so the two cannot be aligned")
    if not quality.usable:
        raise NoResponseError(f"the {name} scan is too noisy, or its values are cut off")


def _exhaled(registration: Registration, grid: Grid, lung: np.ndarray) -> np.ndarray:
    """The expiratory HU at each lung voxel of a grid. A few slices are warped at a time, to spare memory."""
    hu = np.empty(grid.shape, np.float32)
    for first in range(0, grid.shape[0], _SLICES_AT_ONCE):
        box = np.s_[first : first + _SLICES_AT_ONCE, :, :]
        hu[box] = registration.field.warp(registration.prior, grid.crop(box), lung[box])
    return hu


def _regions(sides: np.ndarray, lobes: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The name and the mask of both lungs, and of each lung followed by its lobes."""
    yield BOTH, sides > 0
    for side, name in SIDE_NAMES.items():
        yield f"{name} lung", sides == side
        yield from ((name, lobes == lobe) for lobe, name in MEASURED_NAMES.items() if SIDE_OF_LOBE[lobe] == side)


def _shares(
    registration: Registration, grid: Grid, classes: np.ndarray, sides: np.ndarray, lobes: np.ndarray
) -> Iterator[ResponseShares]:
    field, sparse = registration.field, tuple(slice(None, None, max(1, int(_SAMPLE_MM / s))) for s in grid.spacing_mm)
    ratios = on_grid(field.volume_ratios(), field.nodes, grid.crop(sparse))
    judged, aligned = (
        on_grid(nodes, field.nodes, grid.crop(sparse))
        for nodes in (~np.isnan(registration.agreement), registration.agreement >= _AGREEING)
    )
    for name, region in _regions(sides, lobes):
        sampled = region[sparse] & (classes[sparse] > 0)
        if not sampled.any():
            continue
        within = classes[region]
        counts = {entry.name: int(np.count_nonzero(within == entry.label)) for entry in RESPONSE_LEGEND}
        can_tell = judged[sampled].mean() > _LEAST_JUDGED_SHARE
        yield ResponseShares(
            name,
            {key: 100 * count / sum(counts.values()) for key, count in counts.items()},
            {key: count * grid.voxel_mm3 / 1000 for key, count in counts.items()},
            100 * (1 - float(ratios[sampled].mean())),
            100 * float(aligned[sampled].sum() / judged[sampled].sum()) if can_tell else None,
        )


def _check(found: ResponseMap) -> None:
    advice = "Check that they show one patient, and that neither is blurred by breathing"
    if not found.shares or found.shares[0].aligned_percent is None:
        raise NoResponseError("the two scans have too few vessels in common to check their alignment")
    for region in found.shares:
        least = _LEAST_ALIGNED_PERCENT if region.name == BOTH else _LEAST_ALIGNED_PART_PERCENT
        if region.aligned_percent is not None and region.aligned_percent < least:
            where = BOTH if region.name == BOTH else f"the {region.name}"
            raise NoResponseError(
                f"the two scans do not align: their vessels agree in {region.aligned_percent:.0f}% of {where}, "
                f"and {least}% are needed. {advice}",
                other_lung=region.name == BOTH,
            )
    if found.fissure_gap_mm is not None and found.fissure_gap_mm > _WIDEST_FISSURE_GAP_MM:
        raise NoResponseError(
            f"the two scans do not align: their fissures stay {found.fissure_gap_mm:.1f} mm apart. {advice}"
        )
    change = found.shares[0].volume_change_percent
    if change < _SWAPPED_PERCENT:
        raise NoResponseError(f"the lungs are {-change:.0f}% larger on the expiratory scan. The scans may be swapped")
    if change < LEAST_CHANGE_PERCENT:
        raise NoResponseError(
            f"the lungs shrink by only {change:z.0f}%, and {LEAST_CHANGE_PERCENT}% are needed. After so shallow a "
            "breath, healthy lung reads as trapped air"
        )
    if found.covered_percent < _LEAST_COVERED_PERCENT:
        raise NoResponseError(
            f"the expiratory scan shows only {found.covered_percent:.0f}% of the lungs, and "
            f"{_LEAST_COVERED_PERCENT}% are needed",
            other_lung=True,
        )
