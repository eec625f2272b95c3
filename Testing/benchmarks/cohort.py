"""`lungcad batch` on two cores against one, with local processes and on Dask. Start-up is included."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from Testing.benchmarks import Timing, Unavailable, seconds
from Testing.data import DATA
from Testing.local_cluster import dask_cluster

CASES = 16
SPEED_UP = 1.7


def batch_s(cohort: Path, *options: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "lungcad", "batch", cohort, "--out", out, *options]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), clock=time.perf_counter)


def on_dask_s(cohort: Path, workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder, dask_cluster(Path(folder), workers) as cluster:
        return batch_s(cohort, "--scheduler", cluster.address)


def run():
    if not DATA.is_dir():
        raise Unavailable("no real CT")
    with tempfile.TemporaryDirectory() as folder:
        cohort, scan = Path(folder, "cohort.csv"), DATA.resolve() / "scans" / "R01-001_1mm_slab.nrrd"
        cohort.write_text("id,scan\n" + "".join(f'{number},"{scan}"\n' for number in range(CASES)), encoding="utf-8")
        work = f"Cohort of {CASES} 24-slice scans, parenchyma"
        one, two = (batch_s(cohort, "--workers", workers) for workers in "12")
        yield Timing(f"{work}, two processes", two, "one process", one, SPEED_UP)
        one, two = (on_dask_s(cohort, workers) for workers in (1, 2))
        yield Timing(f"{work}, two Dask workers", two, "one Dask worker", one, SPEED_UP)
