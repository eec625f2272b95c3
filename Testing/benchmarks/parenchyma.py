"""Labelling beside flash-radiomics' texture maps: each pixel's own window, and a whole scan on all cores.

The peer comes with the `benchmark` extra. The whole scan is the one that LUNGCAD_BENCHMARK_SCAN names, or else a
phantom of 304 slices.
"""

import logging
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad import Scan, label_parenchyma, read_scan
from lungcad.phantom import chest_phantom
from lungcad.scan import Grid
from Testing.benchmarks import Memory, Timing, Unavailable, peak_bytes, seconds, wall_and_cpu

ALL_CORES = True
_PEER = "flash-radiomics"
_PEER_SIDE = 60
_PEER_FEATURES = {
    "firstorder": ["Mean", "Variance", "Skewness", "Kurtosis"],
    "glrlm": ["ShortRunEmphasis", "LongRunEmphasis"],
    "glcm": ["JointEnergy", "Contrast", "Correlation", "Idm", "JointEntropy"],
}


def peer_seconds_per_pixel(scan: Scan, lung: np.ndarray, folder: Path) -> float:
    try:
        from flash_radiomics import RadiomicsFeatureExtractor
    except ImportError as error:
        raise Unavailable(f"{_PEER} cannot be imported ({error})") from error
    logging.getLogger("flash_radiomics").setLevel(logging.ERROR)
    top, left = np.median(np.argwhere(lung == 1), axis=0).astype(int)[1:] - _PEER_SIDE // 2
    region = np.zeros(lung.shape, np.uint8)
    region[:, top : top + _PEER_SIDE, left : left + _PEER_SIDE] = 1
    settings = {
        "setting": {"force2D": True, "binCount": 256},
        "voxelSetting": {"kernelRadius": 16},
        "imageType": {"Original": {}},
        "spatialFeatureClass": _PEER_FEATURES,
    }
    extractor = RadiomicsFeatureExtractor(settings, backend="cpu", num_threads=1)
    images = scan.image, scan.grid.image(region)
    return seconds(lambda: extractor.execute(*images, output_hdf5_path=str(folder / "maps.h5"))) / _PEER_SIDE**2


def read_and_label(path: Path) -> sitk.Image:
    return label_parenchyma(read_scan(path)).labels


def run() -> Iterator[Timing | Memory]:
    named = os.environ.get("LUNGCAD_BENCHMARK_SCAN")
    scan = (read_scan(named) if named else chest_phantom(slice_mm=210 / 303).scan).axial()
    count = len(scan.array)
    middle = scan.crop((slice(count // 2, count // 2 + 1), slice(None), slice(None)))
    lung = label_parenchyma(middle).lung_array
    pixels = np.count_nonzero(lung)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer_s = peer_seconds_per_pixel(middle, lung, folder)
        for model in ("default", "paper-svm"):
            ours_s = seconds(lambda model=model: label_parenchyma(middle, 1, model=model, threads=1), 3)
            yield Timing(f"{pixels:,} lung pixels at stride 1, {model}, CPU time", ours_s, _PEER, peer_s * pixels, 50)
        whole_s, cpu_s = wall_and_cpu(lambda: label_parenchyma(scan))
        yield Timing(f"{count} slices, anatomy included", whole_s, f"{_PEER}, one slice", peer_s * pixels, 4, cpu_s)
        sitk.WriteImage(scan.image, folder / "scan.nrrd")
        yield Memory("Read and label them", peak_bytes(read_and_label, folder / "scan.nrrd"), 4 * 2 * scan.array.size)
    grid = Grid((10 * count, *scan.grid.shape[1:]), scan.grid.origin, scan.grid.steps * [[0.1], [1], [1]])
    long = Scan.from_array(scan.array.repeat(10, axis=0), grid)
    long_s = seconds(lambda: label_parenchyma(long), clock=time.perf_counter)
    yield Timing(f"{10 * count:,} slices", long_s, f"ten times our {count}", 10 * whole_s, 0.9)
