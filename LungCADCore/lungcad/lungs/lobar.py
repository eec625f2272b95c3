"""Naming the lobar bronchi, and with them every branch beyond: lung whose lobe is known without seeing a fissure.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from lungcad.lungs.branching import BronchialTree
from lungcad.lungs.fissure import Fissure
from lungcad.lungs.lobes import lobe_chances
from lungcad.lungs.volume import LungVolume

_BESIDE_LUNG_MM = 4
"""A lung mask may leave out the lumen and wall of a bronchus."""
_OUTSIDE_SCORE = -0.2
"""Keeps a lobe's tree from reaching up the main bronchus and into the other lung."""
_LEAST_SCORE = 2.0
"""That of a bronchus which runs 10 mm where the atlas has no doubt."""


def lobar_bronchi(
    tree: BronchialTree, lung: LungVolume, side: int, guesses: Sequence[Fissure]
) -> dict[int, np.ndarray]:
    """LPS points along the bronchi of each lobe of a lung. If one has none, the rest are in doubt: none is named.

    A lobe takes the one bronchus whose branches lie most where the atlas's `guesses` expect that lobe. The lobes choose
    from the top down, because the middle lobe's bronchus may leave below the lower lobe's first branch.
    """
    around = tree.points[:, None] + _BESIDE_LUNG_MM * np.vstack([np.eye(3), -np.eye(3)])
    free = lung.inside[tuple(lung.grid.nearest_voxel(around).T)].any(axis=0)
    above = {f.name: special.ndtr(f.above(tree.points) / f.at(f.doubts, tree.points)) for f in guesses}
    chances, named = lobe_chances(side, above), {}
    for lobe in list(chances):
        chance = chances.pop(lobe)
        # What an earlier lobe did not take cannot be that lobe, whatever the atlas says.
        chance = chance / (chance + sum(chances.values()) + 1e-6) if chances else chance
        totals = tree.totals(np.where(free, chance - 0.5, _OUTSIDE_SCORE))
        if totals.max() < _LEAST_SCORE:
            return {}
        own = tree.beyond(int(totals.argmax())) & free
        named[lobe], free = tree.points[own], free & ~own
    return named
