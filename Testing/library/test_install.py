"""`lungcad demo` runs from an installed copy, away from the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys

import pytest

from lungcad.export import read_results
from lungcad.phantom import NODULES
from Testing.data import ROOT

OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("lungcad-*.whl"))


def git_url(folder):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_from(source, tmp_path):
    site, elsewhere = tmp_path / "site", tmp_path / "a földer"
    elsewhere.mkdir()
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", site, source(tmp_path))
    installed = {"cwd": elsewhere, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import lungcad; print(lungcad.__file__)", **installed).startswith(str(site))

    (program,) = site.glob("*/lungcad") if os.name != "nt" else site.glob("*/lungcad.exe")
    assert "Results are in demo" in run(program, "demo", **installed)
    nodules = read_results(elsewhere / "demo" / "nodules" / "nodules.json")["nodules"]
    assert [nodule["mean_diameter_mm"] for nodule in nodules] == pytest.approx(
        [planted.diameter_mm for planted in NODULES], rel=0.3
    )
    shares = read_results(elsewhere / "demo" / "parenchyma" / "parenchyma.json")["regions"][0]["class_percent"]
    assert shares["NL"] > shares["CLE"] > 1
    page = (elsewhere / "demo" / "report.html").read_text(encoding="utf-8")
    assert "Radius map" in page
    assert "From apex to base" in page
    assert "LIDC-IDRI" in next(site.glob("*.dist-info/licenses/NOTICE")).read_text(encoding="utf-8")
    assert (site / "lungcad" / "models" / "parenchyma-LICENSE.txt").exists()
