"""The labelled chests, at 2 mm voxels.

`labels.npz` holds their lungs, and is model-labelled. For the chests that are never measured on, it is the threshold
method of LungCAD 1.0.0 with the diaphragm's dome taken out and a collapsed lobe put in. For the others, it is the mask
of a network trained on those, without the aorta and whatever else of the mediastinum a clinical contour leaves out.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungcad.learning.lungs.aortas import FARTHEST_MM, Aorta
from lungcad.lungs.overview import DENSE_FROM_HU, network_range
from lungcad.numeric.morphology import close
from lungcad.numeric.shrinking import centres, shrunk
from lungcad.phantom import chest_phantom
from lungcad.scan import Scan

VOXEL_MM = 2.0
LABELS_PATH = Path(__file__).with_name("labels.npz")
AIR_IS_LUNG, DENSE_IS_LUNG, ON_THE_LEFT = 1, 2, 4
"""The bits of a label."""
FULL = 100
"""The stored value of a share of 1."""
_SAMPLED = 17
"""One voxel in this many may be a view's centre. A prime does not fall into step with the rows."""
_BULGE_MM = 40
"""The radius of the largest masses that are drawn."""


@dataclass(frozen=True, eq=False)
class Chest:
    """A scan and what is known of it, on an axial grid. Shares are of each voxel, in hundredths."""

    hu: np.ndarray
    lung: np.ndarray
    """The share that is lung. It is `-FULL` in the abdomen, where bowel gas may be drawn."""
    air: np.ndarray
    """The share below `DENSE_FROM_HU`."""
    left: np.ndarray
    """`FULL` where the left lung is the nearer, and else 0."""
    aorta_mm: np.ndarray
    """The distance beyond the aorta's wall."""
    lung_voxels: np.ndarray
    """The indices of some of the lung's voxels."""
    bulge_voxels: np.ndarray
    """Likewise of other organs where they bulge into a lung as a mass would: the domes, the aorta and the hila."""

    @classmethod
    def of(cls, scan: Scan, labels: np.ndarray, aorta: Aorta | None = None) -> "Chest":
        """From an axial scan and its `labels_of`."""
        hu = shrunk(scan.array, labels.shape, network_range)
        air = shrunk(scan.array, labels.shape, lambda values: values < DENSE_FROM_HU)
        lung = air * (labels & AIR_IS_LUNG > 0) + (1 - air) * (labels & DENSE_IS_LUNG > 0)
        shares = (lung - _abdomen(hu, lung > 0.5), air, labels & ON_THE_LEFT > 0)
        lung, air, left = (np.rint(FULL * share.astype(np.float32)).astype(np.int8) for share in shares)
        inside = lung > FULL / 2
        voxels = (np.argwhere(mask)[::_SAMPLED] for mask in (inside, _bulges(inside, left > 0)))
        return cls(hu.astype(np.int16), lung, air, left, _beyond(aorta, scan, labels.shape), *voxels)


def labels_of(scan: Scan, lungs: np.ndarray) -> np.ndarray:
    """A mask (1 right, 2 left) on an axial scan, as the bits that `labels.npz` stores."""
    shape = tuple(np.rint(np.array(scan.grid.shape) * scan.grid.spacing_mm / VOXEL_MM).astype(int))
    is_air = scan.array < DENSE_FROM_HU
    air, right, left, air_in_lung = (shrunk(m, shape) for m in (is_air, lungs == 1, lungs == 2, is_air & (lungs > 0)))
    lung, labels = right + left, np.zeros(shape, np.uint8)
    # Each voxel gets two answers: whether its air is lung, and whether its dense tissue is. Where it has under 2% of
    # either, that answer follows its neighbours, which keeps the file small.
    near = ndimage.uniform_filter(lung, 3)
    labels[np.where(air > 0.02, air_in_lung > air / 2, near > 0.01)] |= AIR_IS_LUNG
    labels[np.where(air < 0.98, lung - air_in_lung > (1 - air) / 2, near > 0.9)] |= DENSE_IS_LUNG
    nearest = ndimage.distance_transform_edt(lung < 0.5, return_distances=False, return_indices=True)
    labels[(left > right)[tuple(nearest)]] |= ON_THE_LEFT
    return labels


def with_tumour(labels: np.ndarray, tumour: np.ndarray) -> np.ndarray:
    """The labels with all of a tumour as lung. Its outline is on the axial scan."""
    return np.where(shrunk(tumour > 0, labels.shape) > 0.5, labels | AIR_IS_LUNG | DENSE_IS_LUNG, labels)


def phantom_chest(seed: int) -> Chest:
    """The generated phantom, which the demo and the tests show the network."""
    phantom = chest_phantom(seed, pixel_mm=1.0, slice_mm=2.0)
    return Chest.of(phantom.scan, labels_of(phantom.scan, phantom.lungs))


def _beyond(aorta: Aorta | None, scan: Scan, shape: tuple[int, ...]) -> np.ndarray:
    """Each voxel's distance from the aorta's wall, in whole millimetres."""
    distance_mm = np.full(shape, FARTHEST_MM, np.int8)
    if aorta:
        depths, rows, columns = map(centres, shape, scan.grid.shape)
        for index, depth in enumerate(depths):
            voxels = np.stack(np.broadcast_arrays(depth, rows[:, None], columns), axis=-1)
            distance_mm[index] = aorta.beyond_wall_mm(scan.grid.to_lps(voxels)).round()
    return distance_mm


def _bulges(lung: np.ndarray, left: np.ndarray) -> np.ndarray:
    """The dents, at least 1 cm thick, that a disc of `_BULGE_MM` radius misses as it rolls around each lung."""
    radius = _BULGE_MM / VOXEL_MM
    closed = close(lung & left, (radius, radius)) | close(lung & ~left, (radius, radius))
    return ndimage.minimum_filter(closed & ~lung, (1, 5, 5))


def _abdomen(hu: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """Soft tissue at least 16 mm under the skin, and either beneath a lung or lower than nine tenths of the lungs."""
    lower = np.cumsum(lung.sum(axis=(1, 2))) < lung.sum() / 10
    beneath = (lung.any(axis=0) | lower[:, None, None]) & ~np.logical_or.accumulate(lung, axis=0)
    body = np.stack([ndimage.binary_fill_holes(plane > -500) for plane in hu])
    bone = ndimage.uniform_filter(hu, 3) > 200
    return beneath & ndimage.minimum_filter(body, (1, 17, 17)) & ~ndimage.maximum_filter(lung | bone, (3, 5, 5))
