"""The vessels within a lung: what is much brighter than the lung, and shaped like a tube or lies beside one.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

import numpy as np

from lungcad.lungs.lumps import clear_lumps
from lungcad.lungs.volume import TUBE_UNIT, LungVolume
from lungcad.numeric.morphology import dilate_by_box
from lungcad.numeric.regions import grown
from lungcad.scan import Scan

_LEAST_TUBE_HU_PER_MM2 = 12.0
"""About that of a vessel 1 mm wide. Noise in 1 mm voxels stays below it."""
_ABOVE_LUNG_HU = 180
"""A vessel is at least this much denser than the median of its lung, which changes with the breath."""
_CORE_HU = -300
"""What counts as dense, in the middle of a wide vessel."""
_TUBE_WIDTH_MM = 3
"""The side of the cube around each tubular voxel in which a vessel is marked."""
_CORE_WIDTH_MM = 7
"""The middle of a wide vessel is flat, so it counts if it is dense and this near a tube's shoulder."""
_HAZE_HU, _HAZE_MM = 120, 3
"""Ground glass lies this far above the lung in a whole cube of this side. A vessel so wide is dense in its middle."""
_BLUR_MM = 1
"""How far ground glass fades beyond those cubes. The chest wall's blur reaches twice as far into the lung."""


def mark_vessels(scan: Scan, lung: LungVolume, vessels: np.ndarray) -> None:
    """Mark the lung's vessels in a mask shaped like `scan.array`, at the scan's own resolution."""
    # On a noisy scan the threshold rises, to twice the level of the faintest vessels.
    tubes = lung.tubes > max(_LEAST_TUBE_HU_PER_MM2 / TUBE_UNIT, 2 * lung.tube_level)
    dense = lung.values > _CORE_HU
    near = dilate_by_box(tubes, _CORE_WIDTH_MM) & dense
    near |= dilate_by_box(tubes, _TUBE_WIDTH_MM)
    near &= lung.inside
    lung_hu = float(np.median(lung.values[::3, ::3, ::3][lung.inside[::3, ::3, ::3]]))
    clear_lumps(lung, lung_hu, near)
    near &= dense | ~_hazy(lung, lung_hu, dense)
    corner = np.rint(scan.grid.to_index(lung.grid.origin)).astype(int)
    sizes = np.minimum((np.array(near.shape) - 0.5) // scan.grid.spacing_mm + 1, scan.grid.shape - corner).astype(int)
    slices, rows, columns = (
        np.rint(np.arange(n) * mm).astype(int) for n, mm in zip(sizes, scan.grid.spacing_mm, strict=True)
    )
    box = tuple(map(slice, corner, corner + sizes))
    for index, values, marks in zip(slices, scan.array[box], vessels[box], strict=True):
        marks |= near.take(index, 0, mode="clip").take(rows, 0, mode="clip").take(columns, 1, mode="clip") & (
            values > lung_hu + _ABOVE_LUNG_HU
        )


def _hazy(lung: LungVolume, lung_hu: float, dense: np.ndarray) -> np.ndarray:
    """Ground glass, and the blur of the chest wall. Their edges curve like a tube's."""
    faint = (lung.values > lung_hu + _HAZE_HU) & lung.inside & ~grown(dense)
    return dilate_by_box(~dilate_by_box(~faint, _HAZE_MM) | ~lung.inside, _HAZE_MM + 2 * _BLUR_MM)
