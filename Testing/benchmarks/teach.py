"""Teach: marking a scan, teaching a model from few and from many patients, and painting with it."""

from functools import partial

import numpy as np

from lungcad import label_parenchyma, read_scan
from lungcad.learning.parenchyma.marks import TeachingSet
from lungcad.learning.parenchyma.teach import teach
from lungcad.lungs import LEFT, RIGHT, lung_labels
from Testing.benchmarks import Timing, Unavailable, seconds, wall_and_cpu
from Testing.benchmarks.scans import CHEST

ALL_CORES = True
SLICES_EACH = 3


def marked(scan, lungs, patients):
    """A few slices stand for each patient, and the lungs for two classes. Alike classes are slowest to learn."""
    marks = TeachingSet()
    for number in range(patients):
        box = np.s_[40 + SLICES_EACH * number : 40 + SLICES_EACH * (number + 1), :, :]
        masks = {"right": lungs[box] == RIGHT, "left": lungs[box] == LEFT}
        marks = marks.with_scan(scan.crop(box), masks, patient=str(number))
    return marks


def run():
    if not CHEST.is_dir():
        raise Unavailable("needs real CT in ../shared/data")
    scan = read_scan(CHEST)
    lungs = lung_labels(scan)
    masks = {"right": lungs == RIGHT, "left": lungs == LEFT}
    yield Timing("Add the marks of a scan of 140 slices", seconds(partial(TeachingSet().with_scan, scan, masks)))
    lessons = []
    for patients in (2, 20):
        marks = marked(scan, lungs, patients)
        wall_s, cpu_s = wall_and_cpu(lambda marks=marks: lessons.append(teach(marks)))
        yield Timing(f"Teach from {patients} patients, cross-validation included", wall_s, cpu_s=cpu_s)
    paint = partial(label_parenchyma, scan, model=lessons[-1].model, anatomy=False)
    yield Timing("Paint 140 slices with that model, lung mask included", seconds(paint))
