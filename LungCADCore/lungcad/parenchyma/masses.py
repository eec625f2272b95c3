"""Masses and consolidation: inside the lung mask, but left out of densitometry.

The published ranges of mean density, LAA-950 and Perc15 come from masks that hold vessels but no airless lung.

The sizes are our choice.
"""

import numpy as np
from scipy import ndimage

from lungcad.lungs.overview import DENSE_FROM_HU
from lungcad.parenchyma.slices import Slicing

_SAMPLE_MM = 2.5
_CORE_MM = 18.0
"""A mass holds a dense square of this side in a slice. No vessel within a lung does."""
_RIM_MM = 6.0
_DENSE_SHARE = 0.9
"""Noise, and air in the bronchi, take the rest."""


def find_masses(slicing: Slicing, lungs: np.ndarray) -> np.ndarray:
    """The dense voxels of the lungs that belong to a lump of about 2 cm or more, on the scan's grid."""
    masses = np.zeros(lungs.shape, bool)
    hu, lung = slicing.view(slicing.scan.array), slicing.view(lungs)
    strides = np.maximum(_SAMPLE_MM // slicing.grid.spacing_mm[1:].round(4), 1).astype(int)
    sampled = np.s_[:, :: strides[0], :: strides[1]]
    dense = (hu[sampled] >= DENSE_FROM_HU) & (lung[sampled] > 0)
    core, reach = (
        (2 * np.round(mm / 2 / (slicing.grid.spacing_mm[1:] * strides)) + 1).astype(int).clip(3)
        for mm in (_CORE_MM, _CORE_MM + 2 * _RIM_MM)
    )
    for index in np.flatnonzero(dense.sum(axis=(1, 2)) >= _DENSE_SHARE * core.prod()):
        cores = ndimage.uniform_filter(dense[index], core, np.float32, "constant") > _DENSE_SHARE
        if cores.any():
            near = ndimage.maximum_filter(cores, reach).repeat(strides[0], 0).repeat(strides[1], 1)
            near = near[: hu.shape[1], : hu.shape[2]]
            slicing.view(masses)[index] = near & (hu[index] >= DENSE_FROM_HU) & (lung[index] > 0)
    return masses
