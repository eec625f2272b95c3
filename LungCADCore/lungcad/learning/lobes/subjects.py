"""The Chest Imaging Platform's lobe atlas: points on the fissures of 100 subjects, and one pair of lungs."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import SimpleITK as sitk

from lungcad.lungs import LEFT, RIGHT
from lungcad.lungs.fissure import FissureName
from lungcad.scan import Grid

_STRIDE = 4
"""Only every fourth of the reference lungs' half-millimetre voxels is kept, along each axis."""


@dataclass(frozen=True, eq=False)
class Reference:
    """The lungs that every subject was fitted to."""

    lungs: np.ndarray
    grid: Grid

    def points(self, side: int) -> np.ndarray:
        """The LPS position of each voxel of one lung."""
        return self.grid.to_lps(np.argwhere(self.lungs == side))


@dataclass(frozen=True, eq=False)
class Subject:
    """One subject, in its own LPS frame. Its lungs are known only as an affine image of the reference lungs."""

    fissures: dict[FissureName, np.ndarray]
    lungs: Grid
    """Where the voxels of `Reference.lungs` lie in this subject."""
    moments: dict[int, tuple[np.ndarray, np.ndarray]]
    """For each side, the mean and the standard deviations of the lung's voxels."""


def read_subjects(folder: Path) -> tuple[Reference, list[Subject]]:
    """Read `reference_lungs.nrrd` and `points.csv`."""
    image, box = sitk.ReadImage(folder / "reference_lungs.nrrd"), (slice(None, None, _STRIDE),) * 3
    reference = Reference(sitk.GetArrayViewFromImage(image)[box].copy(), Grid.of(image).crop(box))
    # Every 29th voxel is enough for a lung's mean and spread.
    voxels = {side: np.argwhere(reference.lungs == side)[::29] for side in (RIGHT, LEFT)}
    by_subject: dict[int, list[dict[str, str]]] = {}
    with (folder / "points.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_subject.setdefault(int(row["subject"]), []).append(row)
    subjects = []
    for rows in by_subject.values():
        # Each point is listed in the subject's frame and in the reference's. Least squares recovers the affine map.
        own, fitted = (np.array([[float(row[start + a]) for a in "xyz"] for row in rows]) for start in ("", "ref_"))
        affine = np.linalg.lstsq(np.c_[np.ones(len(rows)), reference.grid.to_index(fitted)], own, rcond=None)[0]
        lungs = Grid(reference.grid.shape, affine[0], affine[1:])
        names = np.array([row["fissure"].replace("_", " ") for row in rows])
        moments = {side: (lungs.to_lps(at).mean(axis=0), lungs.to_lps(at).std(axis=0)) for side, at in voxels.items()}
        subjects.append(Subject({name: own[names == name] for name in get_args(FissureName)}, lungs, moments))
    return reference, subjects
