"""The dark patches that the beating heart and aorta leave on the lung beside them.

Some are as dark as air, and lie on the pleura as paraseptal emphysema does. But a cyst there is empty and ends
sharply, while these keep the lung's texture and fade into it. The constants are our choice, on real chests and on
planted cysts.
"""

import numpy as np

from lungcad.lungs import LEFT, RIGHT
from lungcad.numeric.morphology import Parts, dilate, dilate_by_box
from lungcad.parenchyma.density import EMPHYSEMA_HU, MILD_EMPHYSEMA_HU
from lungcad.parenchyma.holes import AIR_LIKE_HU
from lungcad.parenchyma.lattice import CELL_MM, Lattice

_FRONT_SHARE = 0.7
"""The heart and great vessels lie between the lungs, within this share of their depth. The spine lies behind."""
_BESIDE_MM, _BESIDE_SHARE = 12.0, 0.3
"""A hole lies beside them if this share of it is this near."""
_EMPHYSEMA_SHARE = 0.015
"""Where holes fill more of the other lung, those beside the heart are believed too. Clear chests have under 0.01."""
_AROUND_MM = 5.0
_CYSTS = ((AIR_LIKE_HU, 0.3, 0.35), (EMPHYSEMA_HU, 0.33, 0.1))
"""A cyst fits one of these: below the level lies over the first share of it, and at most the second share of the lung
around it lies below -910 HU. The emptier it is, the less sharply it need end."""


def find_heart_streaks(
    subpleural: np.ndarray, holes: np.ndarray, hu: np.ndarray, sides: np.ndarray, lattice: Lattice
) -> np.ndarray:
    """The cells in and around those subpleural holes that may be such patches.

    All arrays lie on the lattice. `sides` is 1 in the right lung and 2 in the left.
    """
    if not subpleural.any():
        return subpleural
    lung, cell_mm = sides > 0, lattice.spacing_mm[1:]
    beside = dilate(_heart(sides), _BESIDE_MM / cell_mm)
    if np.count_nonzero(holes & ~beside) > _EMPHYSEMA_SHARE * np.count_nonzero(lung & ~beside):
        return np.zeros_like(holes)
    groups = Parts(dilate(subpleural, _AROUND_MM / cell_mm), lattice.neighbours)
    sizes, around = groups.overlap(subpleural), lung & ~dilate(subpleural, CELL_MM / cell_mm)
    fading = groups.overlap(around & (hu < MILD_EMPHYSEMA_HU)) / groups.overlap(around).clip(1)
    is_cyst = np.any(
        [
            (groups.overlap(subpleural & (hu < level)) > least * sizes) & (fading <= most)
            for level, least, most in _CYSTS
        ],
        0,
    )
    is_beside = groups.overlap(subpleural & beside) > _BESIDE_SHARE * sizes
    # The patch fades into the next slices too.
    return dilate_by_box(groups.select(is_beside & ~is_cyst), (3 if lattice.has_volume else 1, 1, 1))


def _heart(sides: np.ndarray) -> np.ndarray:
    """What lies medial to the lungs and before the spine, also in the rows that only one lung reaches."""
    lung = sides > 0
    rows, medial = np.flatnonzero(lung.any(axis=(0, 2))), ~lung & lung.any(axis=2, keepdims=True)
    for side, inwards in ((RIGHT, np.s_[..., :]), (LEFT, np.s_[..., ::-1])):
        passed = np.maximum.accumulate(sides[inwards] == side, axis=2)
        medial[inwards] &= passed | ~passed[..., -1:]
    return medial & (np.arange(lung.shape[1])[:, None] < rows[0] + _FRONT_SHARE * np.ptp(rows))
