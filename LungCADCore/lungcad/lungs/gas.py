"""Lung, apart from the other air in the body: airways, oesophagus and bowel."""

import numpy as np

from lungcad.lungs.body import GAS_LEVEL, MIN_DOTS_PER_MM2
from lungcad.lungs.coarse import PLEURA_LEVEL, Coarse
from lungcad.lungs.morphology import IN_SLICE, IN_VOLUME, Parts, dilate, dilate_across, erode
from lungcad.lungs.sides import Midline

_MIN_LUNG_SECTION_MM2 = 600
_MAX_AIRWAY_SECTION_MM2 = 1000
_TRACHEA_REACH_MM = (22, 45)
"""How far from the middle of the chest the trachea may lie: to the side, and to the front or back."""
_WALL_CONTRAST = 200
_CROSS = (1, 1)


def lung_air(coarse: Coarse, air: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split the air in the body into the lungs' and the rest. The first is empty if there is no lung."""
    # Walls thinner than a block stand only a little above the lung, and opening mends the gaps left in them.
    wall_level = min(np.median(coarse.level[air]) + _WALL_CONTRAST, PLEURA_LEVEL)
    cores = dilate(erode(air & (coarse.level < wall_level), _CROSS), _CROSS)
    sections = Parts(cores, IN_SLICE)
    areas_mm2 = sections.sizes * coarse.pixel_mm2
    sure = _surely_lung(coarse, air, sections.select(areas_mm2 > _MIN_LUNG_SECTION_MM2))
    if not sure.any():
        return sure, air
    lumen_like = (areas_mm2 < _MAX_AIRWAY_SECTION_MM2) & (sections.overlap(coarse.level < GAS_LEVEL + 40) > 0)
    airways = _airways(coarse, sections, lumen_like, Midline.of(sure, coarse.grid, coarse.level))

    pockets = Parts(cores & ~airways, coarse.connectivity)
    is_lung = pockets.overlap(sure) > 0
    is_gas = ~is_lung & (pockets.overlap(coarse.level < GAS_LEVEL) > pockets.sizes / 4)
    seeds, gas = pockets.select(is_lung), pockets.select(is_gas)
    gas &= ~_sharing_a_section(air, seeds)
    other = dilate(airways | gas, (2.3, 2.3))
    other = (dilate_across(other) if coarse.contiguous else other) & ~seeds
    regions = Parts(air & ~other, IN_VOLUME)
    lung = regions.select(regions.overlap(seeds) > 0)
    return lung, air & ~lung & other


def _surely_lung(coarse: Coarse, air: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """The wide pockets that hold vessels or, where none does, as in very thick slices, that are denser than gas."""
    pockets = Parts(wide, coarse.connectivity)
    dots = pockets.overlap(coarse.vessel_dots | dilate(coarse.vessel_dots, _CROSS)) / 4
    vascular = (dots > MIN_DOTS_PER_MM2 * pockets.sizes * coarse.pixel_mm2) & (dots >= 2)
    inner = erode(wide, (2.3, 2.3))
    dense = pockets.overlap(inner & (coarse.level > GAS_LEVEL)) > 0.6 * pockets.overlap(inner)
    chosen = pockets.select(vascular if vascular.any() else dense)
    # Stool is mottled too, but a loop of bowel is small beside a lung.
    organs = Parts(chosen, IN_VOLUME)
    return organs.select(organs.sizes > organs.sizes.max(initial=0) / 20)


def _airways(coarse: Coarse, sections: Parts, lumen_like: np.ndarray, midline: Midline) -> np.ndarray:
    """Small sections of pure air in the middle of the chest, and those that continue them from slice to slice."""
    to_left_mm, to_back_mm = (sections.mean(offset) for offset in midline.offsets_mm(coarse.grid))
    central = (np.abs(to_left_mm) < _TRACHEA_REACH_MM[0]) & (np.abs(to_back_mm) < _TRACHEA_REACH_MM[1])
    tubes = Parts(sections.select(lumen_like), IN_VOLUME)
    return tubes.select(tubes.overlap(sections.select(lumen_like & central)) > tubes.sizes / 5)


def _sharing_a_section(air: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """Air with no thick wall between it and the lung, such as a bulla."""
    sections = Parts(air, IN_SLICE)
    return sections.select(sections.overlap(lung) > 0)
