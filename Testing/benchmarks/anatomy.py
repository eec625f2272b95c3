"""From a scan to its lungs, airways, vessels and lobes, beside the first step of a classical search."""

import os
from functools import partial

from lungcad.lungs import lung_labels
from lungcad.lungs.analysis import find_anatomy
from lungcad.scan.reading import read_scan
from Testing.benchmarks import Memory, Timing, Unavailable, peak_bytes, seconds
from Testing.benchmarks._hessian import HESSIAN_PEER, hessian_seconds
from Testing.benchmarks.scans import CHEST, with_slices


def thin_chest():
    """The scan that LUNGCAD_BENCHMARK_SCAN names, or else a thick one with its slices repeated."""
    path = os.environ.get("LUNGCAD_BENCHMARK_SCAN")
    return read_scan(path) if path else with_slices(read_scan(CHEST), 304)


def read_and_find():
    find_anatomy(thin_chest())


def run():
    if not (CHEST.is_dir() or "LUNGCAD_BENCHMARK_SCAN" in os.environ):
        raise Unavailable("needs real CT in ../shared/data")
    scan = thin_chest()
    ours_s, peer_s = seconds(partial(find_anatomy, scan)), hessian_seconds(scan, lung_labels(scan))
    yield Timing(f"Anatomy, {len(scan.array)} slices", ours_s, HESSIAN_PEER, peer_s, target=2)
    dense = with_slices(scan, 4 * len(scan.array))
    dense_s = seconds(partial(find_anatomy, dense))
    yield Timing(f"The same chest in {len(dense.array):,} slices", dense_s, "four times ours", 4 * ours_s, target=1)
    yield Memory("Read the scan and find its anatomy", peak_bytes(read_and_find), 5 * scan.array.nbytes)
