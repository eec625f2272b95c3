"""The phantom, put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungcad.phantom.anatomy import BLOOD_HU, draw_body, fissure_distance, lung_depth
from lungcad.phantom.canvas import Canvas, blend
from lungcad.phantom.nodules import NODULES, Kind, PlantedNodule, draw_nodule
from lungcad.phantom.tissue import Tissue, add_noise
from lungcad.phantom.trees import draw_airways, draw_vessels, grow_trees
from lungcad.scan import Grid, Scan, ScanInfo

_FIELD_OF_VIEW_MM = np.array([[-104.0, 112.0], [-148.0, 148.0]])
"""From front to back, and from right to left."""
_FISSURE_MM = 0.15
"""A fissure's thickness. Blurred, it is about 70 HU denser than the lung on thin slices, as real ones are."""


@dataclass(frozen=True, eq=False)
class Phantom:
    """A generated scan and its truth. The arrays lie on the scan's grid."""

    scan: Scan
    nodules: tuple[PlantedNodule, ...]
    lungs: np.ndarray
    """1 right, 2 left, with their vessels and nodules and without the airways."""
    tissue: np.ndarray
    """1 normal, 2 centrilobular emphysema, 3 panlobular emphysema, 0 outside the lungs."""
    airways: np.ndarray
    """True in the lumen of the trachea and bronchi."""
    nodule_labels: np.ndarray
    """`i + 1` in `nodules[i]`."""

    def nodule(self, kind: Kind) -> PlantedNodule:
        """Look up a planted nodule.

        Parameters
        ----------
        kind
            Such as "solid" or "part-solid".

        Returns
        -------
        The first nodule of that kind, with its true LPS centre, diameter and volume.

        Raises
        ------
        StopIteration
            If none was planted.
        """
        return next(nodule for nodule in self.nodules if nodule.kind == kind)


def chest_phantom(
    seed: int = 0,
    *,
    nodules: Sequence[PlantedNodule] = NODULES,
    emphysema: bool = True,
    pixel_mm: float = 0.7,
    slice_mm: float = 1.25,
    s_range_mm: tuple[float, float] = (-105.0, 105.0),
    noise_hu: float = 12.0,
) -> Phantom:
    """Generate a chest CT with known truth.

    Parameters
    ----------
    seed
        Sets the vessels, texture and noise, whichever nodules are planted.
    nodules
        Those to plant. `resized` and `without` vary the usual seven.
    emphysema
        Whether the right lung has centrilobular emphysema above S = 18 mm, and the left panlobular below S = -40 mm.
    pixel_mm, slice_mm
        The pixels' width, and the slices' thickness and spacing.
    s_range_mm
        The lowest and the highest S. A narrow range gives a slab, and equal ends one slice.
    noise_hu
        The standard deviation of the noise.

    Returns
    -------
    The scan, with its true lungs, tissue classes, airways and nodules.
    """
    spacing_mm = np.array([slice_mm, pixel_mm, pixel_mm])
    extent_mm = np.vstack([s_range_mm, _FIELD_OF_VIEW_MM])
    # The 1e-6 keeps rounding from losing the last voxel where the extent is a whole number of steps.
    shape = tuple(int(size) + 1 for size in np.ptp(extent_mm, axis=1) / spacing_mm + 1e-6)
    canvas = Canvas(Grid(shape, extent_mm[::-1, 0], np.diag(spacing_mm)[:, ::-1]))
    tree_rng, tissue_rng, noise_rng = np.random.default_rng(seed).spawn(3)

    values = draw_body(canvas)
    lungs, classes = _draw_lungs(canvas, values, Tissue(canvas, tissue_rng, emphysema))
    vessels, bronchi = grow_trees(tree_rng)
    draw_vessels(canvas, values, vessels)
    airways = draw_airways(canvas, values, bronchi)
    lungs[airways] = classes[airways] = 0
    labels = np.zeros(shape, np.uint8)
    for label, nodule in enumerate(nodules, start=1):
        draw_nodule(canvas, values, labels, nodule, label)
    add_noise(values, noise_rng, noise_hu)

    info = ScanInfo(slice_thickness_mm=slice_mm, series_description="LungCAD chest phantom")
    scan = Scan.from_array(np.rint(values, out=values).astype(np.int16), canvas.grid, info)
    return Phantom(scan, tuple(nodules), lungs, classes, airways, labels)


def small_phantom(seed: int = 0, *, nodules: Sequence[PlantedNodule] = NODULES) -> Phantom:
    """Generate the whole chest in a quarter of the voxels: 1 mm pixels and 2.5 mm slices.

    Parameters
    ----------
    seed, nodules
        As for `chest_phantom`.

    Returns
    -------
    The scan, with its true lungs, tissue classes, airways and nodules.
    """
    return chest_phantom(seed, nodules=nodules, pixel_mm=1.0, slice_mm=2.5)


def _draw_lungs(canvas: Canvas, values: np.ndarray, tissue: Tissue) -> tuple[np.ndarray, np.ndarray]:
    """Blend lung tissue into `values`. Returns each voxel's side and tissue class, both 0 outside the lungs."""
    lungs, classes = np.zeros((2, *values.shape), np.uint8)
    x, y, heights = canvas.coordinates()
    x, y = x[0], y[0]
    sides = np.where(x < 0, 1, 2).astype(np.uint8)
    for index, z in enumerate(heights):
        depth = lung_depth(x, y, z)
        hu, labels = tissue.slice(x, y, z)
        blend(hu, BLOOD_HU, canvas.sheet_cover(fissure_distance(x, y, z), _FISSURE_MM))
        blend(values[index], hu, canvas.cover(depth))
        lungs[index], classes[index] = sides * (depth > 0), labels * (depth > 0)
    return lungs, classes
