"""A click in the library: outline, measurements and score, beside SimpleITK's level set, which only outlines."""

import statistics
from functools import partial

import numpy as np
import SimpleITK as sitk

from lungcad import Scan, analyze_nodule
from lungcad.learning.nodule.cases import read_cases
from lungcad.nodule.analysis import warm_up
from lungcad.scan import Grid
from Testing.benchmarks import Timing, Unavailable, seconds
from Testing.data import DATA
from Testing.shapes import ball, scene


def level_set(image, start):
    edges = sitk.Sigmoid(sitk.GradientMagnitudeRecursiveGaussian(image, 1), -30, 150, 1, 0)
    return sitk.GeodesicActiveContourLevelSet(start, edges * sitk.Sigmoid(image, 100, -500, 1, 0), 0.002, 2, 1, 1, 300)


def peer_seconds(scan, point):
    voxels = scan.grid.to_lps(np.moveaxis(np.indices(scan.grid.shape), 0, -1))
    start = scan.grid.image((np.linalg.norm(voxels - point, axis=-1) - 2).astype(np.float32))
    return seconds(partial(level_set, sitk.Cast(scan.image, sitk.sitkFloat32), start))


def in_long_scan(scan):
    """The same voxels in the middle of 1,000 slices of 512 x 512."""
    array = np.full((1000, 512, 512), -850, np.int16)
    array[500:551, 200:251, 200:251] = scan.array
    return Scan.from_array(array, Grid(array.shape, scan.grid.to_lps((-500, -200, -200)), scan.grid.steps))


def run():
    if not DATA.is_dir():
        raise Unavailable("needs the real nodules in ../shared/data")
    warm_up()
    cases = [
        (case.read_scan(), case.point) for case in read_cases(DATA / "nodules" / "volumes.csv") if case.readers >= 3
    ]
    cubes = [(scan, point) for scan, point in cases if scan.grid.shape == (51, 51, 51)]
    pairs = [(seconds(partial(analyze_nodule, *cube)), peer_seconds(*cube)) for cube in cubes]
    ours, peer = map(statistics.median, zip(*pairs, strict=True))
    yield Timing(f"Click to score, median of {len(cubes)} real nodules", ours, "SimpleITK level set", peer, 4)
    whole = statistics.median(seconds(lambda cube=cube: analyze_nodule(*cube).features) for cube in cubes)
    yield Timing("The same, with the features that the score does not use", whole, "SimpleITK level set", peer, 2)
    scan, point = cubes[np.argsort([time for time, _ in pairs])[len(pairs) // 2]]
    on_crop, on_whole = (seconds(partial(analyze_nodule, each, point), 15) for each in (scan, in_long_scan(scan)))
    yield Timing("One such click in a 1,000-slice scan", on_whole, "the same click in a crop", on_crop, 0.95)
    small, _ = scene(ball(5))
    paper = partial(analyze_nodule, small, (0, 0, 0), method="paper")
    yield Timing("Click to score by the paper's method, a simulated 10 mm nodule", seconds(paper, 3))
    mass, _ = scene(ball(30), spacing_mm=(1, 0.7, 0.7), width_mm=100)
    yield Timing("Click to score, a simulated 60 mm mass", seconds(partial(analyze_nodule, mass, (0, 0, 0)), 3))
