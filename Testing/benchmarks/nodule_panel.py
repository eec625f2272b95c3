"""A click in desktop Slicer, from the mouse button to the drawn result, beside the same click in the library.

LUNGCAD_BENCHMARK_SLICER names the application. `Testing/modules/nodule_timings.py` does the clicking there.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from Testing.benchmarks import Timing, Unavailable
from Testing.data import DATA

MOST_LIBRARY_CLICKS = 3


def run():
    if not (DATA.is_dir() and (application := os.environ.get("LUNGCAD_BENCHMARK_SLICER"))):
        raise Unavailable("needs real CT in ../shared/data, and desktop Slicer in LUNGCAD_BENCHMARK_SLICER")
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "timings.json")
        command = [sys.executable, "-m", "Testing.desktop", application, "Testing/modules/nodule_timings.py"]
        subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | {"LUNGCAD_TIMINGS": str(results)})
        for work, (ours_s, library_s) in json.loads(results.read_text(encoding="utf-8")).items():
            yield Timing(work, ours_s, "the same click in the library", library_s, 1 / MOST_LIBRARY_CLICKS)
