"""A whole examination on all cores, in wall time: read, anatomy, search, outlines, painting and both reports."""

import tempfile
from pathlib import Path

import lungcad
from lungcad.case import with_unconfirmed
from lungcad.case.reading import propose, read_case
from lungcad.export import export_nodules, export_parenchyma
from lungcad.lungs import lung_labels
from Testing.benchmarks import Memory, Timing, Unavailable, peak_bytes, wall_and_cpu
from Testing.benchmarks._hessian import HESSIAN_PEER, hessian_seconds
from Testing.benchmarks.anatomy import thin_chest
from Testing.benchmarks.scans import CHEST

ALL_CORES = True


def examine():
    scan = thin_chest()
    anatomy = lungcad.find_anatomy(scan)
    candidates = lungcad.find_nodules(scan, lungs=anatomy)
    case = propose(scan, read_case(scan, [], context="screening"), candidates, anatomy=anatomy)
    with tempfile.TemporaryDirectory() as folder:
        export_nodules(Path(folder) / "nodules", scan, with_unconfirmed(case))
        export_parenchyma(Path(folder) / "parenchyma", scan, lungcad.label_parenchyma(scan, anatomy=anatomy))


def run():
    if not CHEST.is_dir():
        raise Unavailable("needs real CT in ../shared/data")
    (ours_s, cpu_s), scan = wall_and_cpu(examine), thin_chest()
    peer_s = hessian_seconds(scan, lung_labels(scan))
    yield Timing(
        f"A whole examination, {len(scan.array)} slices",
        ours_s,
        f"{HESSIAN_PEER}, CPU time",
        peer_s,
        target=1,
        cpu_s=cpu_s,
    )
    yield Memory("The same", peak_bytes(examine), 1_200_000_000)
