"""Which readers' outlines show the same nodule. LIDC-IDRI does not say, so this follows pylidc's rule."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

MOST_READERS = 4
_SHRINKING, _LEAST_TOLERANCE = 0.9, 0.1
"""The defaults of pylidc's `Scan.cluster_annotations`."""


def group_outlines(lines: Sequence[np.ndarray], tolerance: float) -> list[list[int]]:
    """The numbers of the outlines in each nodule, given the voxel indices of each outline's drawn lines.

    Outlines belong together if their lines come within `tolerance` voxels, which pylidc sets to the slice thickness in
    millimetres. It shrinks while a group has more than four outlines. Lines that cross cannot be parted.
    """
    if not lines:
        return []
    gaps = np.array([[tree.query(line)[0].min() for line in lines] for tree in map(KDTree, lines)])
    while True:
        count, groups = connected_components(gaps <= tolerance, directed=False)
        tolerance *= _SHRINKING
        if np.bincount(groups).max() <= MOST_READERS or tolerance < _LEAST_TOLERANCE:
            return [np.flatnonzero(groups == group).tolist() for group in range(count)]
