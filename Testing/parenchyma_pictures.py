"""Retake the pictures of HRCTParenchyma for the README and its tutorial: `python -m Testing.parenchyma_pictures`."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import slicer

from lungcad.phantom import chest_phantom
from Testing.data import DATA, ROOT
from Testing.host.driver import Host
from Testing.host.pythonqt import unwrap

TUTORIAL = ROOT / "docs" / "images"


def picture_real_ct(host: Host) -> None:
    host.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    host.settle()
    host.choose("ctSelector", host.load(DATA / "scans" / "R01-001_1mm_slab.nrrd"))
    host.press("paintButton")
    view = host.view().node
    view.SetFieldOfView(*np.multiply(view.GetFieldOfView(), (0.72, 0.72, 1)))
    host.hover((70, 150, -114))
    host.screenshot(ROOT / "Resources" / "Screenshots" / "HRCTParenchyma.png")


def picture_numbers(host: Host) -> None:
    host.set_theme(dark=True)
    host.press("sampleButton")
    host.press("paintButton")
    host.find("confidenceSlider").value = 70
    host.view().node.JumpSliceByOffsetting(0, 0, 45)
    host.view("Yellow").node.JumpSliceByOffsetting(-70, 0, 0)
    host.find("numbersSection").collapsed = False
    host.settle()
    host.window.panel_area.ensureWidgetVisible(unwrap(host.find("apexToBasePlot")), 0, 10)
    host.screenshot(TUTORIAL / "parenchyma-numbers.png")


def picture_teaching(host: Host, folder: Path) -> None:
    for seed in range(3):
        volume = host.add_scan(chest_phantom(seed, s_range_mm=(40, 60)).scan, f"Phantom {seed + 1}")
        host.choose("ctSelector", volume)
        host.press("markButton")
        for name, left_mm in (("CLE", -60), ("NL", 60)):
            host.find("className").currentText = name
            for posterior_mm in (-15, 25):
                host.click_lps(volume, (left_mm, posterior_mm, 50))
        host.press("markButton")
    with patch("LungCADCoreLib.application.choose_new_file", return_value=folder / "taught.npz"):
        host.press("trainButton")
    host.screenshot(TUTORIAL / "parenchyma-teach.png")


def main() -> None:
    host = Host()
    host.open("HRCTParenchyma")
    host.window.resize(1280, 760)
    with tempfile.TemporaryDirectory() as folder:
        for take in (picture_real_ct, picture_numbers, lambda host: picture_teaching(host, Path(folder))):
            take(host)
            host.reset()
    host.app.shut_down()


if __name__ == "__main__":
    main()
