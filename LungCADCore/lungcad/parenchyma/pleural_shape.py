"""Whether one airspace along the lung's surface has the look of pleural air, or of emphysema.

Pleural air is empty, holds no vessels or septa, and ends at a sharp, smooth line that does not bulge into the lung.
The constants are our choice, on planted pneumothoraces and bullae, the training patches and real chests.
"""

import numpy as np

from lungcad.numeric.morphology import close, dilate, erode
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.margin import measure_margin

_EMPTY_HU, _EMPTY_FILM_HU = -965, -940
"""Its darkest quarter lies below the first, to which scatter lifts the air in a chest. Blur lifts a film further."""
STRAND_MM = 2.5
"""Vessels, septa and the lung's blurred rim are narrower than a disc of this radius."""
_STRAND_SHARE, _BARE_SHARE = 0.08, 0.008
"""They fill over the first share of most emphysema. The emptiest panlobular patches have 0.014, above the second."""
_VOID_MM = 15.0
"""A bare space that holds a disc of this radius is a void: a pneumothorax or a giant bulla."""
_STEP_HU, _SHARP_SHARE = 90, 0.85
"""Along this share of its margin, the pleura or the lung rises this far above the air within two cells."""
_ROUGH_MM = 0.8
"""Planted pneumothoraces mostly stay under 0.65, and rows of blebs without visible septa reach 1."""
_CONVEX, _FLAT, _BULGE = -0.03, 0.0, 0.06
"""Of `Margin.bulge`. Below the first is a lung's own outline, however rough. Above the last is a bulla: it bulges by
about a tenth of its width."""
_BEHIND_MM, _BULLOUS_SHARE = 6.0, 0.2
"""From `_FLAT` on, a space is one bulla among others if more air lies this near to this share of its margin."""


def looks_pleural(space: np.ndarray, hu: np.ndarray, inside: np.ndarray, cell_mm: np.ndarray, medial: bool) -> bool:
    """Judge a space within its slices.

    `hu` is normalised, and `inside` marks the lungs and the air around them. A `medial` space may bulge, because the
    lung's own surface is hollow there.
    """
    air_hu, strand = np.percentile(hu[space], 25), STRAND_MM / cell_mm
    if air_hu > (_EMPTY_HU if erode(space, strand).any() else _EMPTY_FILM_HU):
        return False
    whole = close(space, strand)
    strands = np.count_nonzero(erode(whole) & ~space & (hu > EMPHYSEMA_HU)) / np.count_nonzero(space)
    if strands > _STRAND_SHARE:
        return False
    is_bare = bool(strands < _BARE_SHARE)
    is_void = is_bare and bool(erode(space, _VOID_MM / cell_mm).any())
    # The opening takes off the blurred rim between the air and the wall.
    lung = dilate(erode(inside & ~whole, strand), strand)
    line, margin = lung & dilate(whole), measure_margin(whole, lung, cell_mm)
    if margin is None:  # no lung is left beside it, so nothing tells it from a giant bulla
        return is_void
    if np.mean(dilate(lung & (hu > air_hu + _STEP_HU))[line]) < _SHARP_SHARE:
        return False
    if margin.bulge < _CONVEX or (medial and is_bare):
        return True
    is_bullous = np.mean(dilate(erode(lung & (hu < EMPHYSEMA_HU)), _BEHIND_MM / cell_mm)[line]) > _BULLOUS_SHARE
    return margin.bulge < (_FLAT if is_bullous else _BULGE) and (is_void or margin.roughness_mm < _ROUGH_MM)
