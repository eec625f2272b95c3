"""The commands from start to exit, in wall time: imports, reading, analysis and every file."""

import subprocess
import sys
import tempfile
import time

from Testing.benchmarks import Timing, seconds
from Testing.data import DATA

ALL_CORES = True
LIDC, SLAB = DATA.resolve() / "scans" / "LIDC-IDRI-0003", DATA.resolve() / "scans" / "R01-001_1mm_slab.nrrd"
CLICKS = ("--at=73.1,73.8,-191.5", "--at=22.2,-47.6,-171.5", "--at=-46.7,-29.5,-169", "--at=75.5,71.4,-211.5")
ON_THE_PHANTOM = {"lungcad --help": ["--help"], "lungcad demo": ["demo"]}
ON_REAL_CT = {
    "lungcad nodule, four clicks, 140 JPEG-LS slices": ["nodule", LIDC, *CLICKS],
    "lungcad parenchyma, 24 slices of NRRD": ["parenchyma", SLAB],
    "lungcad parenchyma, 140 JPEG-LS slices": ["parenchyma", LIDC],
}


def command_s(arguments) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "lungcad", *arguments]
        return seconds(
            lambda: subprocess.run(command, check=True, capture_output=True, cwd=folder), 3, time.perf_counter
        )


def run():
    for work, arguments in (ON_THE_PHANTOM | (ON_REAL_CT if DATA.is_dir() else {})).items():
        yield Timing(work, command_s(arguments))
