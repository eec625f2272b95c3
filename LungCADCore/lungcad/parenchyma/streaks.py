"""Dark streaks beside vessels, which are no emphysema.

A vessel that moves during the scan is drawn with bright arms, and with dark ones between them whose depth grows with
its own brightness. Emphysema is no commoner beside vessels than away from them. So a lung whose holes crowd around its
vessels has moved, and shows by how much.

The constants are our choice, on twelve chests.
"""

import numpy as np

from lungcad.lungs import LEFT, RIGHT
from lungcad.numeric.morphology import erode
from lungcad.parenchyma.lattice import Lattice

_BRIGHT_HU = (-780, -80)
"""A vessel's brightness is counted between these."""
_REACH_MM = 5.0
"""The SD of the Gaussian that spreads it."""
_BESIDE_HU = 6.0
"""About 40% of a lung lies where the spread brightness is above this."""
_CROWDING, _STREAK_SHARES = (1.7, 2.4), (0.4, 4.5)
"""How many times commoner holes are beside vessels than elsewhere, in a still lung and in a moving one, and how deep
a streak then is, over the spread brightness."""
_FEW_HOLES = 0.008
"""Added to both shares of holes, so that a few lesions in a clear lung are no crowd."""


def streak_depths(holes: np.ndarray, hu: np.ndarray, sides: np.ndarray, lattice: Lattice) -> np.ndarray:
    """How many HU a streak may have taken from each cell. `sides` is 1 in the right lung and 2 in the left."""
    bright = (hu.clip(*_BRIGHT_HU) - _BRIGHT_HU[0]) * erode(sides > 0)
    depths_hu = lattice.blurred(bright.astype(np.float32), _REACH_MM)
    beside, parenchyma = depths_hu > _BESIDE_HU, bright == 0
    for side in (RIGHT, LEFT):
        lung = sides == side
        near, far = (
            int(np.count_nonzero(holes & zone)) / max(int(np.count_nonzero(zone)), 1) + _FEW_HOLES
            for zone in (lung & parenchyma & beside, lung & parenchyma & ~beside)
        )
        depths_hu[lung] *= np.interp(near / far if lattice.has_volume else 1, _CROWDING, _STREAK_SHARES)
    return depths_hu
