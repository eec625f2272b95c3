"""The commands from start to exit, in wall time: imports, reading, analysis and every file."""

import subprocess
import sys
import tempfile
from functools import partial

from Testing.benchmarks import Timing, wall_and_cpu
from Testing.data import DATA

ALL_CORES = True
LIDC, SLAB = DATA.resolve() / "scans" / "LIDC-IDRI-0003", DATA.resolve() / "scans" / "R01-001_1mm_slab.nrrd"
CLICKS = ("--at=73.1,73.8,-191.5", "--at=22.2,-47.6,-171.5", "--at=-46.7,-29.5,-169", "--at=75.5,71.4,-211.5")
ON_THE_PHANTOM = {"lungcad --help": ["--help"], "lungcad demo": ["demo"]}
ON_REAL_CT = {
    "lungcad nodule, four clicks, 140 JPEG-LS slices": ["nodule", LIDC, *CLICKS],
    "The same with --no-anatomy": ["nodule", LIDC, *CLICKS, "--no-anatomy"],
    "lungcad parenchyma, 24 slices of NRRD": ["parenchyma", SLAB],
    "lungcad parenchyma, 140 JPEG-LS slices": ["parenchyma", LIDC],
}


def run():
    for work, arguments in (ON_THE_PHANTOM | (ON_REAL_CT if DATA.is_dir() else {})).items():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "lungcad", *arguments]
            wall_s, cpu_s = wall_and_cpu(partial(subprocess.run, command, check=True, capture_output=True, cwd=folder))
        yield Timing(work, wall_s, cpu_s=cpu_s)
