"""The LIDC-IDRI nodules with their readers' outlines and ratings, and which patients each network may see."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungcad.learning.nodule.cases import NoduleCase, read_cases
from lungcad.scan import Scan
from lungcad.scan.labels import labels_on_grid
from lungcad.scan.reading import read_segmentation

CREDIT = "LIDC-IDRI (Armato et al. 2015, The Cancer Imaging Archive, doi:10.7937/K9/TCIA.2015.LO9QL9SX, CC BY 3.0)"
WHOLE_CHEST = "LIDC-IDRI-0003"
"""This patient's whole scan is a background in every network's training, so it is never tested on."""
FOLDS = (0, 1)
"""Only two, since each needs a network of its own."""
CHEST_FOLDS: dict[str, int | None] = {
    WHOLE_CHEST: None,
    "R01-001": None,
    "LungFCP-01-0001": None,
    "ACRIN-NSCLC-FDG-PET-042": None,
    "LCTSC-Test-S1-101": None,
    "LCTSC-Test-S1-102": None,
    "RIDER-1129164940": 0,
    "C3N-00247": 0,
    "LCTSC-Test-S1-103": 0,
    "LIDC-IDRI-0314": 1,
    "4D-Lung-113": 1,
    "LCTSC-Test-S1-104": 1,
}
"""The whole chests, each with the fold whose network never sees it."""


@dataclass(frozen=True, eq=False)
class Rated:
    """One nodule, on its axial scan."""

    case: NoduleCase
    scan: Scan
    bits: np.ndarray
    """Bit r is reader r's outline."""
    readers: int
    consensus: np.ndarray
    fold: int | None
    """The network of this fold never saw the patient. None where every network did."""

    def ratings(self, name: str) -> np.ndarray:
        return np.array(self.case.cells[name].split(";"), dtype=int)

    def median(self, name: str) -> float:
        return float(np.median(self.ratings(name)))

    @property
    def scored(self) -> bool:
        """Whether it counts for the AUC: three or more readers, and a median rating other than 3."""
        return self.readers >= 3 and self.case.malignant is not None

    @property
    def nodule_type(self) -> str:
        """By the median texture rating, from 1 (ground glass) through 3 (mixed) to 5 (solid)."""
        texture = self.median("texture")
        return "solid" if texture >= 4 else "part-solid" if texture > 2 else "ground glass"


@dataclass(frozen=True)
class Lidc:
    folder: Path
    slabs: list[Rated]
    volumes: list[Rated]


def read_lidc(folder: Path) -> Lidc:
    """Read both nodule tables. Every patient with a 3D volume is held out, and a fifth of the others."""
    slabs, volumes = (read_cases(folder / "nodules" / f"{name}.csv") for name in ("slabs", "volumes"))
    with_volume = {case.patient_id for case in volumes}

    def rated(case: NoduleCase) -> Rated:
        assert case.mask and case.readers
        scan, lot = case.read_scan().axial(), zlib.crc32(case.patient_id.encode())
        held_out = case.patient_id in with_volume or in_test_share(case.patient_id)
        # A checksum of the patient's ID draws the lots, so the folds do not depend on which patients are at hand.
        fold = CHEST_FOLDS.get(case.patient_id, lot // 7 % 2 if held_out else None)
        bits = labels_on_grid(read_segmentation(case.mask), scan.grid)
        consensus = labels_on_grid(case.read_consensus(), scan.grid) > 0
        return Rated(case, scan, bits, case.readers, consensus, fold)

    return Lidc(folder, [rated(case) for case in slabs], [rated(case) for case in volumes])


def in_test_share(patient_id: str) -> bool:
    """Whether a patient is among the fifth that is held out by lot."""
    return zlib.crc32(patient_id.encode()) % 5 == 0
