"""What the shipped models take from a whole chest: windows all over its lungs, and windows on its structures.

The counts and distances are our choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungcad.learning.parenchyma.cutting import WindowCutter
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.numeric.morphology import dilate, erode
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.holes import AIR_LIKE_HU
from lungcad.scan import Scan
from lungcad.scan.reading import read_scan

SLAB, THICK_CHEST = "R01-001_1mm_slab.nrrd", "LIDC-IDRI-0003"
"""In the folder of scans."""
SLAB_PATIENT = "R01-001"
WITH_EMPHYSEMA = ("LCTSC-Test-S1-101", "RIDER-1129164940")
"""These chests show emphysema (model-labelled), so none of their windows is a negative."""
_SLICES = 32
_SPREAD_WINDOWS, _WINDOWS_PER_STRUCTURE = 500, 300
_BESIDE_MM = 8.0
_DARKEST_PERCENT = 4
"""Half of the negatives are centred on this share of the lung beside a structure, which looks most like a hole."""
TISSUE_HU = 40


@dataclass(frozen=True, eq=False)
class Chest:
    """Harmonised windows (window, row, column) of one patient. What lies outside the lung is soft tissue."""

    name: str
    read: Callable[[], Scan]
    """Gives the scan again. All of them together would fill the memory."""
    anatomy: Anatomy
    spread: np.ndarray
    """Spread evenly over the lungs."""
    negatives: np.ndarray
    """On and beside the airways, the vessels and the lung's border, with the streaks that their motion leaves."""

    @classmethod
    def of(cls, name: str, read: Callable[[], Scan], size: int) -> "Chest":
        """Cut windows of `size` pixels from a few slices."""
        scan = read()
        anatomy = find_anatomy(scan)
        cutter, rng = WindowCutter(scan, scan.grid.image(anatomy.lungs)), np.random.default_rng(0)
        filled = np.flatnonzero(cutter.lungs.any(axis=(1, 2)))
        slices = filled[:: -(-len(filled) // _SLICES)]
        lung, pixel_mm = cutter.lungs[slices] > 0, cutter.slicing.pixel_mm

        def cut(mask: np.ndarray, count: int) -> np.ndarray:
            centres = rng.choice(np.argwhere(mask), count) if mask.any() else np.zeros((0, 3), int)
            centres[:, 0] = slices[centres[:, 0]]
            return np.minimum(cutter.cut(centres, size), TISSUE_HU)

        spread, parts = cut(lung, _SPREAD_WINDOWS), []
        if name in WITH_EMPHYSEMA:
            return cls(name, read, anatomy, spread, spread[:0])
        hu = ndimage.gaussian_filter(cutter.images[slices], 1 / pixel_mm, output=np.float32, axes=(1, 2))
        airways, vessels = (cutter.slicing.view(mask)[slices] for mask in (anatomy.airways, anatomy.vessels))
        for structure in (airways, erode(vessels), ~lung):
            beside = lung & dilate(structure, _BESIDE_MM / pixel_mm)
            if beside.any():
                darkest = beside & (hu <= np.percentile(hu[beside], _DARKEST_PERCENT))
                parts += [cut(mask, _WINDOWS_PER_STRUCTURE // 2) for mask in (beside, darkest)]
        negatives = np.concatenate(parts)
        return cls(name, read, anatomy, spread, negatives[~_may_be_disease(negatives)])


def read_chests(scans: Path, more: Path | None, size: int) -> list[Chest]:
    """The chests of the folder of scans, and those in `more`. The slab stands in for its patient's whole chest."""
    paths = {SLAB_PATIENT: scans / SLAB, THICK_CHEST: scans / THICK_CHEST}
    paths |= {path.stem: path for path in (more.glob("*.nrrd") if more else ()) if not path.stem.endswith("_mask")}
    return [Chest.of(name, partial(read_scan, paths[name]), size) for name in sorted(paths)]


def _may_be_disease(windows: np.ndarray) -> np.ndarray:
    """Whether a tenth of each window is plain air, or a third below -950 HU. Nobody has graded these chests."""
    hu = ndimage.gaussian_filter(windows, 1.0, output=np.float32, axes=(1, 2))
    return ((hu < AIR_LIKE_HU).mean(axis=(1, 2)) > 0.1) | ((hu < EMPHYSEMA_HU).mean(axis=(1, 2)) > 1 / 3)
