"""Set up LungCAD with all that its tests need, and run them. Other arguments go to pytest."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from environment import PYTHON, ROOT, install_lungcad, install_system_packages, run

RENDERING = ["libegl1", "libgl1", "libgl1-mesa-dri", "libglx-mesa0", "libopengl0"]
QT = ["libdbus-1-3", "libfontconfig1", "libglib2.0-0", "libxkbcommon-x11-0", "fonts-dejavu-core"]
XCB = ["cursor0", "icccm4", "keysyms1", "shape0", "xinerama0", "image0", "render-util0"]
TOOLS = ["dicom3tools", "git", "xvfb", "xauth"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--slicer", metavar="PROGRAM", help="run the module tests in this desktop Slicer instead")
    parser.add_argument("--training", action="store_true", help="install PyTorch too, to test the networks' training")
    options, for_pytest = parser.parse_known_args()
    if options.slicer:
        slicer = shutil.which(options.slicer) or parser.error(f"{options.slicer} is not a program")
        slicer = Path(slicer).absolute()
    install_system_packages([*RENDERING, *QT, *(f"libxcb-{name}" for name in XCB), *TOOLS])
    os.chdir(ROOT)
    if options.slicer:
        run(sys.executable, "-m", "Testing.desktop", slicer, *for_pytest)
        return
    install_lungcad("test,outline-training" if options.training else "test")
    # The test processes already fill the cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", os.defpath)])
    run(PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *for_pytest)


if __name__ == "__main__":
    main()
