"""Set up LungCAD and run `lungcad demo`. Any arguments go to that command."""

import sys

from environment import PYTHON, install_lungcad, run

if __name__ == "__main__":
    install_lungcad()
    run(PYTHON, "-m", "lungcad", "demo", *sys.argv[1:])
