"""The fissure points and the reference lungs, from the Chest Imaging Platform's lobe atlas."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.lungs import LEFT, RIGHT
from lungcad.tables.table import write_table

COLUMNS = ("subject", "fissure", "x", "y", "z", "ref_x", "ref_y", "ref_z")
_POINTS = "_regionAndTypePoints.csv"
_FISSURES = {
    ("right", "obliquefissure"): "right_oblique",
    ("right", "horizontalfissure"): "right_horizontal",
    ("left", "obliquefissure"): "left_oblique",
}


def prepare_atlas(source: Path, out: Path) -> None:
    """Write `points.csv` and `reference_lungs.nrrd`."""
    reference = next(source.glob("*_leftLungRightLung.nrrd"), None)
    if reference is None:
        raise InputError("The lobe atlas is missing. Is this a checkout of the Chest Imaging Platform?")
    rows = []
    for subject, path in enumerate(sorted(source.glob(f"*{_POINTS}"))):
        transform = next(source.glob(f"{path.name.removesuffix(_POINTS)}_TO_*.tfm"), None)
        if transform is None:
            raise InputError(f"The lobe atlas has no transform for {path.name}.")
        # As usual in ITK, the stored transform takes the reference's points to the subject's.
        to_reference = sitk.ReadTransform(transform).GetInverse()
        for fissure, point in _points(path):
            cells = np.round([*point, *to_reference.TransformPoint(point)], 2).tolist()
            rows.append(dict(zip(COLUMNS, [subject, fissure, *cells], strict=True)))
    write_table(out / "points.csv", COLUMNS, rows)
    labels, shapes = sitk.Cast(sitk.ReadImage(reference), sitk.sitkUInt16), sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(labels)
    # The two largest labels are the lungs. The right one has the lower L coordinate.
    largest = sorted(shapes.GetLabels(), key=shapes.GetNumberOfPixels)[-2:]
    right, left = sorted(largest, key=shapes.GetCentroid)
    lungs = (labels == right) * RIGHT + (labels == left) * LEFT
    sitk.WriteImage(lungs, out / "reference_lungs.nrrd", useCompression=True)


def _points(path: Path) -> Iterator[tuple[str, list[float]]]:
    """The fissure points among rows of region, type, L, P and S. The Platform ignores case and empty lines."""
    lines = filter(str.strip, path.read_text(encoding="utf-8").lower().splitlines()[1:])
    for region, kind, *numbers in csv.reader(lines):
        for (side, wanted), fissure in _FISSURES.items():
            if region.startswith(side) and kind == wanted:
                yield fissure, [float(number) for number in numbers[:3]]
