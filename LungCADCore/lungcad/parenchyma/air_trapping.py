"""Air trapping on an expiratory scan, without the figures that this pair of scans would get wrong."""

from dataclasses import replace
from typing import Any

import numpy as np

from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.numbers import AIR_TRAPPING_HU, RegionCounter
from lungcad.parenchyma.response import LEAST_CHANGE_PERCENT, NoResponseError, ResponseMap, expiratory_quality
from lungcad.parenchyma.result import AirTrapping, ParenchymaResult
from lungcad.scan import Grid

DEFINITION = "LAA-856 is the share strictly below -856 HU, on the expiratory scan's own values."
_NO_DENSER = (
    "The expiratory lung is no denser than the inspiratory. Check that the two scans are not swapped or the same."
)
_NO_BREATH = "The lungs do not empty, so healthy lung would read as trapped air, and LAA-856 is left out."
_SHALLOW = "The lungs empty little. Severe obstruction does that, and so does a shallow breath: both raise LAA-856."
_CUT_OFF = "A scan shows only part of the lungs, so the figures of air trapping that depend on the rest are left out."
_DAMAGED = "A scan is clipped or very noisy, so the figures of air trapping that this would shift are left out."
_OTHER_LUNG = "The two scans may not show the same lung, so air trapping is left out."
_PLEURAL_AIR = "Possible pneumothorax on the expiratory scan. Check the images."
PLEURAL_AIR_LEFT_OUT = f"{_PLEURAL_AIR} It is left out of the expiratory lungs. A bulla can look the same."
PLEURAL_AIR_COUNTED = f"{_PLEURAL_AIR} What your own lung mask holds of it counts as trapped air."
REMARKS = (
    *(DEFINITION, _NO_DENSER, _NO_BREATH, _SHALLOW, _CUT_OFF, _DAMAGED, _OTHER_LUNG),
    *(PLEURAL_AIR_LEFT_OUT, PLEURAL_AIR_COUNTED),
    # Saved results of format 1 may hold this one.
    "The lung reaches the end of the expiratory scan, so the volume change may reflect what each scan covers.",
)
"""All that may be said of air trapping."""

_LEAST_BREATH_PERCENT = 5
"""Our choice: lungs that shrink less may be two inspirations."""
_CUT_SHARE = 0.2
"""A lung is cut off if an end slice holds this share of its greatest cross-section. A smaller tip is about 2% of it."""
_LAA, _MEAN, _RATIO, _VOLUME = (
    {"laa856_percent"},
    {"expiratory_mean_hu"},
    {"mean_density_ratio"},
    {"expiratory_volume_ml"},
)
_CHANGE = {"volume_change_ml", "volume_change_percent"}
_ALL = _LAA | _MEAN | _RATIO | _VOLUME | _CHANGE


def measure_air_trapping(
    inspiration: ParenchymaResult, expiration: NormalisedScan, response: ResponseMap | NoResponseError | None
) -> tuple[tuple[AirTrapping, ...], tuple[str, ...]]:
    """The air trapping of both lungs and of each, and what to tell the reader.

    `response` is the pair's response map, or its refusal, or `None` if the scans were not registered. A figure that
    would be wrong is `None`, and if all would be, there are no rows.
    """
    rows = RegionCounter(expiration.slicing.scan, expiration.lungs).air_trapping(inspiration.numbers)
    lost = {
        _CUT_OFF: _lost_to_coverage(inspiration, expiration, isinstance(response, ResponseMap)),
        _DAMAGED: _lost_to_quality(inspiration, expiration),
        _OTHER_LUNG: _ALL if isinstance(response, NoResponseError) and response.other_lung else set(),
    }
    withheld = set().union(*lost.values())
    remarks = [remark for remark, figures in lost.items() if figures]
    if withheld == _ALL:
        return (), tuple(remarks)
    before_hu, after_hu = inspiration.numbers.whole.mean_hu, rows[0].expiratory_mean_hu or 0.0
    # Tissue keeps its mass, so its density above air tells how far it shrank, even on a few slices.
    by_density = 100 * (1 - (before_hu - AIR_HU) / max(after_hu - AIR_HU, 1))
    by_volume = 0.0 if withheld >= _CHANGE else rows[0].volume_change_percent or 0.0
    if max(by_density, by_volume) < _LEAST_BREATH_PERCENT:
        withheld |= _LAA
        remarks += [_NO_BREATH, _NO_DENSER] if after_hu <= before_hu else [_NO_BREATH]
    elif max(by_density, by_volume) < LEAST_CHANGE_PERCENT:
        remarks.append(_SHALLOW)
    blanks: dict[str, Any] = dict.fromkeys(withheld)
    return tuple(replace(row, **blanks) for row in rows), (DEFINITION, *remarks)


def _lost_to_coverage(inspiration: ParenchymaResult, expiration: NormalisedScan, is_mapped: bool) -> set[str]:
    """A response map proves that the expiration shows nearly all of the inspiration's lung."""
    first = _is_cut_off(inspiration.grid, inspiration.lung_array, inspiration.numbers.whole.volume_ml is not None)
    second = _is_cut_off(expiration.slicing.scan.grid, expiration.lungs, expiration.slicing.has_volume)
    if second:
        return _VOLUME | _CHANGE if first or is_mapped else _ALL
    return _RATIO | _CHANGE if first else set()


def _is_cut_off(grid: Grid, lungs: np.ndarray, has_volume: bool) -> bool:
    """Whether a scan shows only part of the lungs. Slices with gaps are taken for a sample of the whole."""
    if not has_volume:
        return 1 in grid.shape
    areas = [np.count_nonzero(layer) for layer in grid.to_axial(lungs)]
    return bool(max(areas[0], areas[-1]) > _CUT_SHARE * max(areas))


def _lost_to_quality(inspiration: ParenchymaResult, expiration: NormalisedScan) -> set[str]:
    """Clipping raises a mean, and so does heavy noise, whose darkest part the scanner clips. Noise raises LAA-856."""
    quality, whole = expiratory_quality(expiration), inspiration.numbers.whole
    if not quality.usable:
        keeps_share = not quality.too_noisy and (quality.clipped_at_hu or 0) < AIR_TRAPPING_HU
        return _MEAN | _RATIO | (set() if keeps_share else _LAA)
    # Format 1 has neither figure, and did not judge the quality.
    return _RATIO if whole.normalised_laa950_percent is None and whole.laa910_percent is not None else set()
