"""What labelling and densitometry share: the choice of lungs and anatomy, and a result with its numbers."""

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma import remarks
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.numbers import RegionCounter
from lungcad.parenchyma.pleural_air import PleuralAir, find_pleural_air
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.parenchyma.slices import Slicing, find_lungs
from lungcad.progress import Progress, unwatched
from lungcad.scan import Scan


def chosen_lungs(scan: Scan, own: sitk.Image | None, anatomy: Anatomy | bool) -> np.ndarray:
    """The user's lungs, else those of an automatic anatomy, else found now: 1 right, 2 left."""
    if own is None and isinstance(anatomy, Anatomy) and anatomy.source == "automatic":
        return checked(anatomy, scan).lungs
    return find_lungs(scan, own)


def without_pleural_air(
    slicing: Slicing, lungs: np.ndarray, own: sitk.Image | None
) -> tuple[NormalisedScan, PleuralAir | None]:
    """The normalised scan, whose `lungs` are these less any pneumothorax, and that pneumothorax.

    The user's `own` mask is kept whole, so that a reader can count a bulla that was taken for one.
    Raises `InputError` if no lung is left.
    """
    density = NormalisedScan(slicing, lungs)
    air = find_pleural_air(density) if density.quality.usable else None
    if air is None or own is not None:
        return density, air
    if not air.lungs.any():
        raise InputError("The scan shows only air without vessels, as in a pneumothorax or a giant bulla, and no lung.")
    return NormalisedScan(slicing, air.lungs), air


def chosen_anatomy(
    density: NormalisedScan, given: Anatomy | bool, own_lungs: sitk.Image | None, progress: Progress = unwatched
) -> Anatomy | None:
    """The anatomy to use. Single and gapped slices show too little to find one."""
    scan = density.slicing.scan
    if isinstance(given, Anatomy):
        return checked(given, scan)
    if given and density.slicing.has_volume:
        return find_anatomy(scan, labels=own_lungs, lungs=density.lungs, progress=progress)
    return None


def checked(anatomy: Anatomy, scan: Scan) -> Anatomy:
    if anatomy.grid.shape != scan.grid.shape or not np.allclose(anatomy.grid.corners(), scan.grid.corners(), atol=0.1):
        raise InputError("The anatomy does not lie on this scan's voxels. Is it of another scan?")
    return anatomy


def measured(
    density: NormalisedScan,
    pleural_air: PleuralAir | None,
    anatomy: Anatomy | None,
    own_lungs: sitk.Image | None,
    labels: np.ndarray | None = None,
    legend: tuple[TissueClass, ...] = (),
) -> ParenchymaResult:
    """A result with all its numbers, and nothing yet about a model."""
    scan = density.slicing.scan
    numbers = RegionCounter(scan, density.lungs, labels, legend, density).lungs(
        anatomy.measured_lobes if anatomy else None
    )
    empty = read_only(np.zeros(scan.grid.shape, np.uint8))
    withheld = (remarks.pleural_air(pleural_air, numbers.whole, own_lungs is not None),) if pleural_air else ()
    return ParenchymaResult(
        grid=scan.grid,
        lung_array=read_only(density.lungs),
        label_array=empty if labels is None else read_only(labels),
        confidence_array=empty,
        legend=legend,
        model=None,
        harmonisation=None,
        numbers=numbers,
        slice_thickness_mm=density.slicing.thickness_mm,
        stride=None,
        notices=withheld + remarks.about_scan(density, numbers, anatomy),
        own_lungs=own_lungs is not None,
        density_array=read_only(density.mask()) if density.quality.usable else None,
        incomparable=withheld + remarks.incomparable(density),
        anatomy=anatomy,
    )


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view
