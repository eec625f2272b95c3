"""Retake the pictures of HRCTParenchyma for the README and its tutorial, in desktop Slicer:

LUNGCAD_CHEST=/path/to/R01-001 python scripts/run_tests.py --slicer PROGRAM Testing/modules/parenchyma/pictures.py
"""

import os

import pytest
import slicer

from lungcad.phantom import chest_phantom
from LungCADCoreLib import application
from Testing.data import ROOT

TUTORIAL = ROOT / "docs" / "images"


@pytest.fixture(autouse=True)
def no_status_bar(host):
    slicer.util.setStatusBarVisible(False)


def scroll_to(host, name):
    host.settle()
    host.scroll_area.ensureWidgetVisible(host.find(name), 0, 10)


def picture_painting(host):
    axial = host.view_node("Red")
    width_mm, height_mm, depth_mm = axial.GetFieldOfView()
    axial.SetFieldOfView(width_mm / 1.7, height_mm / 1.7, depth_mm)
    axial.JumpSliceByOffsetting(0, 0, -113)
    host.screenshot(ROOT / "Resources" / "Screenshots" / "HRCTParenchyma.png")


def picture_lobes(host):
    host.pick("mapBox", "Density mask")
    host.press("showLobesBox")
    host.press("showAirwaysBox")
    scroll_to(host, "anatomyStatus")
    host.screenshot(TUTORIAL / "parenchyma-lobes.png")


def test_picture_a_whole_chest(host, logic):
    host.choose("ctSelector", host.load(os.environ["LUNGCAD_CHEST"]))
    host.press("paintButton")
    host.view_node("Yellow").JumpSliceByOffsetting(70, 0, 0)
    picture_painting(host)
    picture_lobes(host)


def test_picture_teaching(host, logic, tmp_path, monkeypatch):
    for seed in range(3):
        volume = host.add_scan(chest_phantom(seed, pixel_mm=1.0, s_range_mm=(48, 52)).scan, f"Phantom {seed + 1}")
        host.choose("ctSelector", volume)
        host.type("patientEdit", f"Patient {seed + 1}")
        host.press("markButton")
        for name, left_mm in (("CLE", -60), ("NL", 60)):
            host.find("className").currentText = name
            for posterior_mm in (-15, 25):
                host.click_lps(volume, (left_mm, posterior_mm, 50))
        host.press("markButton")
    monkeypatch.setattr(application, "choose_new_file", lambda *_: tmp_path / "taught.npz")
    host.press("trainButton")
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    scroll_to(host, "lessonText")
    application.zoom_out(host.view_node())
    host.screenshot(TUTORIAL / "parenchyma-teach.png")
