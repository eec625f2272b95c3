"""Aligning a prior scan, and finding a nodule on it."""

import numpy as np
import SimpleITK as sitk

from lungcad import Scan, read_scan
from lungcad.case.reading import compare_finding, read_case
from lungcad.followup.registration import register
from lungcad.scan import Grid
from Testing.benchmarks import Timing, Unavailable, seconds
from Testing.data import DATA
from Testing.synthetic_prior import LIDC_BREATH

NODULE = (-46.7, -29.5, -169.0)


def thinner(scan: Scan, times: int) -> Scan:
    array = np.repeat(scan.array, times, axis=0)
    return Scan.from_array(array, Grid(array.shape, scan.grid.origin, scan.grid.steps / [[times], [1], [1]]))


def usual_recipe(current: Scan, prior: Scan) -> None:
    """SimpleITK alone, at the same final 5 mm: an affine fit from the centres of mass, then demons."""
    shrink = np.rint(5 / current.grid.spacing_mm[::-1]).astype(int).tolist()
    fixed, moving = (
        sitk.BinShrink(sitk.Clamp(s.image, sitk.sitkFloat32, -1000, 200), shrink) for s in (current, prior)
    )
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.1, seed=1)
    method.SetOptimizerAsGradientDescent(1.0, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([5, 0])
    method.SetInitialTransform(sitk.CenteredTransformInitializer(fixed + 1000, moving + 1000, sitk.AffineTransform(3)))
    moved = sitk.Resample(moving, fixed, method.Execute(fixed, moving), sitk.sitkLinear, -1000)
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(50)
    demons.SetStandardDeviations(1.5)
    demons.Execute(fixed, moved)


def run():
    if not DATA.is_dir():
        raise Unavailable("no real CT")
    current = read_scan(DATA / "scans" / "LIDC-IDRI-0003")
    prior = LIDC_BREATH.apply(current)
    yield Timing(
        "Align two 140-slice scans",
        seconds(lambda: register(current, prior)),
        "SimpleITK affine and demons",
        seconds(lambda: usual_recipe(current, prior)),
        target=2,
    )
    large = thinner(current, 7), thinner(prior, 7)
    yield Timing("Align two 980-slice scans", seconds(lambda: register(*large)))
    registration, case = register(current, prior), read_case(current, [NODULE], anatomy=None)
    yield Timing(
        "Find, outline and score a nodule on the prior",
        seconds(lambda: compare_finding(registration, case.findings[0], case.patient), repeat=5),
    )
