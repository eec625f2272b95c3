"""The labels of the slice in view, before the lungs of the whole scan are found and measured."""

from typing import NamedTuple

import numpy as np

from lungcad.errors import InputError
from lungcad.parenchyma.analysis import label_parenchyma
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.model import ModelChoice
from lungcad.parenchyma.slices import Slicing
from lungcad.scan import Point, Scan


class Preview(NamedTuple):
    """One slice, labelled as if it were the whole scan."""

    box: tuple[slice, ...]
    """Where it lies in `scan.array`."""
    labels: np.ndarray
    """Shaped like `scan.array[box]`."""
    legend: tuple[TissueClass, ...]


def preview_slice(
    scan: Scan, point: Point, *, model: ModelChoice = None, allow_thick_slices: bool = False
) -> Preview | None:
    """Label the slice through an LPS point. `None` if it gets no labels, for which `Painting` gives any reason."""
    slicing = Slicing(scan)
    if not scan.grid.contains(point) or (slicing.too_thick and not allow_thick_slices):
        return None
    box = slicing.box(int(slicing.grid.nearest_voxel(point)[0]))
    try:
        result = label_parenchyma(scan.crop(box), allow_thick_slices=True, model=model)
    except InputError:
        return None
    return Preview(box, result.label_array, result.legend)
