"""The memory that reading takes, and the lung mask beside SimpleITK's."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import lungcad.scan.dicom  # noqa: F401  (so that the import counts as neither time nor memory)
from lungcad.lungs import lung_labels
from lungcad.phantom import chest_phantom
from lungcad.scan import Scan
from lungcad.scan.reading import read_scan
from Testing.benchmarks import Memory, Timing, Unavailable, peak_bytes, seconds
from Testing.data import DATA
from Testing.synthetic_dicom import write_series

CHEST = DATA / "scans" / "LIDC-IDRI-0003"


def with_slices(scan, count):
    """The same chest in more slices, as a stand-in for a thin reconstruction."""
    steps = scan.grid.steps * [[len(scan.array) / count], [1], [1]]
    array = scan.array[np.arange(count) * len(scan.array) // count]
    return Scan.from_array(array, replace(scan.grid, shape=array.shape, steps=steps))


def threshold_mask(image):
    """The usual recipe, which neither parts the lungs nor removes the airways."""
    air = sitk.RelabelComponent(sitk.ConnectedComponent(image < -400), minimumObjectSize=50_000)
    return sitk.BinaryMorphologicalClosing(air > 1, (5, 5, 0))


def read_and_mask(folder):
    lung_labels(read_scan(folder))


def run():
    if not CHEST.is_dir():
        raise Unavailable("needs real CT in ../shared/data")
    chest = read_scan(CHEST)
    thin = with_slices(chest, 304)
    with tempfile.TemporaryDirectory() as name:
        plain = Path(name)
        write_series(thin, plain)
        yield Memory("Read 304 slices (152 MiB)", peak_bytes(read_scan, plain))
        yield Memory("Read and mask 304 slices", peak_bytes(read_and_mask, plain), 4 * thin.array.nbytes)
    ours_s, peer_s = seconds(partial(lung_labels, thin), 3), seconds(partial(threshold_mask, thin.image))
    yield Timing("Lung mask, 304 slices", ours_s, "SimpleITK threshold and closing", peer_s, target=2)
    yield Timing("Lung mask, one slice", seconds(partial(lung_labels, chest.crop(np.s_[80:81, :, :])), 3))
    finer_s = seconds(partial(lung_labels, with_slices(chest, 3040)))
    yield Timing("Lung mask, the same chest in 3,040 slices", finer_s, "ten times our 304", 10 * ours_s, target=1)
    tall = Scan.from_array(np.tile(thin.array, (10, 1, 1)), replace(thin.grid, shape=(3040, *thin.grid.shape[1:])))
    yield Timing("Lung mask, 3,040 slices (ten chests)", seconds(partial(lung_labels, tall)))
    yield Timing("Generate the phantom", seconds(chest_phantom))
