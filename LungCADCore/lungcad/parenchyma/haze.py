"""The density from which lung is hazy: judged by the scan's own lung, as far as that is a fair reference.

The constants are our choice, from the lungs of twelve chests.
"""

import numpy as np

from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.harmonise import sample_indices
from lungcad.parenchyma.labelling import DENSE_HU

_BANDS = 5
_ABOVE_HU, _FAINTEST_HU = 110, -770
"""Ground glass is this much denser than the scan's lung at the same height, and never lighter than the second."""
_INSPIRED_HU, _GRAVITY_RATIO = -860, 1.45
"""Gravity gives the lowest band 1.2 to 1.55 times the tissue of the highest. Lung that is lighter than the first level
is no guide to the rest, since it may be emphysema."""
_PRONE_HU = 50
"""Lying prone makes a band this much denser than the lung behind it. At twice that, it is judged by that lung."""
_NO_HEALTHY_LUNG_HU = (-765, -720)
"""Even in quiet breathing, the lightest band lies below the first. From the second on, all of the lung is hazy."""


def haze_levels(density: NormalisedScan) -> np.ndarray:
    """For each row of the slices, the HU from which lung is hazy."""
    masks = density.slicing.view(density.lungs)
    chosen = sample_indices(masks)
    rows = np.concatenate([np.nonzero(masks[index])[0] for index in chosen])
    values = np.concatenate([density.slice(index)[masks[index] > 0] for index in chosen])
    bands = np.array_split(np.argsort(rows, kind="stable"), min(_BANDS, len(rows)))
    # The lower quartile is still healthy lung when most of a band is diseased. It lies about 25 HU below the median.
    own_hu = np.array([np.percentile(values[band], 25) + 25 for band in bands])
    lightest_hu = max(own_hu.min(), _INSPIRED_HU)
    # A band that is denser than gravity explains is diseased throughout.
    usual_hu = np.minimum(own_hu, AIR_HU + _GRAVITY_RATIO * (lightest_hu - AIR_HU))
    behind_hu = np.minimum.accumulate(usual_hu[::-1])[::-1].clip(_INSPIRED_HU)
    usual_hu = np.minimum(usual_hu, behind_hu + (2 * _PRONE_HU - (own_hu - behind_hu)).clip(0))
    levels = (usual_hu + _ABOVE_HU).clip(_FAINTEST_HU, DENSE_HU)
    levels += np.interp(lightest_hu, _NO_HEALTHY_LUNG_HU, (0, 1)) * (_FAINTEST_HU - levels)
    return np.interp(np.arange(masks.shape[1]), [rows[band].mean() for band in bands], levels).astype(np.float32)
