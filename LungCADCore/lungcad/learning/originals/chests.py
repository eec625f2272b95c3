"""Where whole scans go in the data folder, and the thin-slice chest that the parenchyma models also learn from."""

from pathlib import Path

import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.scan.reading import read_scan

TRAINING_CHESTS, TEST_CHESTS = "chests", "test-chests"
_SLAB_START_MM, _SLAB_SLICES = -125.0, 24
"""The S coordinate and the length of the slab of R01-001 that the shipped parenchyma models used."""


def prepare_thin_chest(source: Path, out: Path) -> None:
    """Write R01-001 of the collection NSCLC Radiogenomics into `chests/`, and a slab of it into `scans/`."""
    scan = read_scan(source).axial()
    first = round(float(scan.grid.to_index((0, 0, _SLAB_START_MM))[0]))
    if not 0 <= first <= scan.grid.shape[0] - _SLAB_SLICES or round(scan.grid.spacing_mm[0], 2) != 1:
        raise InputError(f"{source.name} is not the 1 mm chest CT of R01-001.")
    write_image(scan.image, out / TRAINING_CHESTS / "R01-001.nrrd")
    slab = scan.crop((slice(first, first + _SLAB_SLICES), slice(None), slice(None)))
    write_image(slab.image, out / "scans" / "R01-001_1mm_slab.nrrd")


def write_image(image: sitk.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, path, useCompression=True)
