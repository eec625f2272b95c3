"""The anatomy that both modules share."""

import threading
from functools import cache
from zipfile import ZipFile

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from lungcad.lungs.lobes import LOBE_NAMES, RLL, RUL
from lungcad.parenchyma import analysis
from lungcad.parenchyma.maps import SMALL_AIRWAYS
from lungcad.phantom import chest_phantom
from lungcad.phantom.expiration import Exhalation
from lungcad.pictures.anatomy import LOBE_COLOURS
from LungCADCoreLib import anatomy, anatomy_display, application, segments
from LungCADCoreLib.coordinates import to_world
from LungCADCoreLib.state import VolumeState
from Testing.modules.parenchyma.helpers import cells, shown

OBLIQUE = "right oblique"


@cache
def chest():
    return chest_phantom(nodules=(), pixel_mm=2.0, slice_mm=2.5)


@pytest.fixture
def ct(host):
    host.open("HRCTParenchyma")
    volume = host.add_scan(chest().scan)
    host.settle()
    return volume


def drawn():
    """The IDs of the segments on view, and of those among them that are outlined in the slices."""
    node = anatomy_display.shared().node
    display = node.GetDisplayNode() if node else None
    visible = [key for key in segments.segment_names(node) if display.GetSegmentVisibility(key)] if node else []
    return visible, [key for key in visible if display.GetSegmentVisibility2DOutline(key)]


def above_the_oblique(ct):
    """A point of the right upper lobe, 12 mm above where it meets the lower."""
    lobes = anatomy.anatomy_of(ct).lobes
    meeting = np.argwhere((lobes[:-1] == RLL) & (lobes[1:] == RUL))
    middle = meeting[np.linalg.norm(meeting - meeting.mean(axis=0), axis=1).argmin()]
    return chest().scan.grid.to_lps(middle) + np.array([0, 0, 12])


def test_it_is_found_once_for_both_modules_and_comes_back_with_the_scene(host, ct, tmp_path, monkeypatch):
    lobes = anatomy.anatomy_of(ct).lobes
    assert set(np.unique(lobes)) == {0, *LOBE_NAMES}
    monkeypatch.setattr(anatomy, "find_anatomy", None)
    host.open("LungNoduleCAD")
    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    assert np.array_equal(anatomy.anatomy_of(slicer.util.getNode("CT")).lobes, lobes)


def test_a_changed_ct_or_a_damaged_record_gets_a_new_anatomy(host, ct):
    before = anatomy.anatomy_of(ct)
    VolumeState(anatomy.MODULE, ct).node.SetParameter("Anatomy", "{damaged")
    ct.Modified()
    host.settle()
    assert np.array_equal(anatomy.anatomy_of(ct).lobes, before.lobes)
    ct.SetOrigin(np.add(ct.GetOrigin(), (0, 0, 30)))
    assert anatomy.anatomy_of(ct) is None


@pytest.mark.parametrize("sought", ["lung_labels", "find_anatomy"])
def test_the_slice_in_view_is_painted_while_the_lungs_or_lobes_are_still_sought(host, monkeypatch, sought):
    gate = threading.Event()
    for module, name in ((anatomy, sought), (analysis, "find_lungs")):
        find = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, find=find, **k: (gate.wait(120), find(*a, **k))[1])
    logic = host.open("HRCTParenchyma").logic
    volume = host.add_scan(chest_phantom(nodules=(), pixel_mm=1.0, s_range_mm=(72.0, 77.0)).scan)
    try:
        while not (logic.ct if sought == "lung_labels" else anatomy.with_lungs(logic.ct)):
            slicer.app.processEvents()
        host.press("paintButton", wait=False)
        while not (logic.overlay.shown and slicer.util.arrayFromVolume(logic.overlay.shown).any()):
            assert host.message == ""
            slicer.app.processEvents()
        assert anatomy.is_working(volume)
        assert logic.result is None
    finally:
        gate.set()
    host.settle()
    assert logic.result.has_labels


def test_lobes_and_airways_are_shown_on_request_and_are_neither_saved_nor_left_behind(host, ct, tmp_path):
    nodes = host.nodes()
    assert drawn() == ([], [])
    host.press("showLobesBox")
    assert set(LOBE_NAMES.values()) <= set(drawn()[1])
    assert anatomy_display.AIRWAYS not in drawn()[0]
    middle = np.argwhere(anatomy.anatomy_of(ct).lobes == RUL).mean(axis=0)
    host.view_node().JumpSliceByOffsetting(*to_world(ct, chest().scan.grid.to_lps(middle)))
    assert (np.abs(host.view().pixels().astype(int) - LOBE_COLOURS[RUL]).max(axis=-1) < 10).sum() > 50
    host.press("showAirwaysBox")
    assert anatomy_display.AIRWAYS in drawn()[1]
    assert [node for node in host.nodes() if node not in nodes] == []

    host.save_scene(tmp_path / "a.mrb")
    with ZipFile(tmp_path / "a.mrb") as saved:
        assert b"Lobes and airways" not in saved.read(next(name for name in saved.namelist() if name.endswith(".mrml")))

    host.open("SegmentEditor")
    assert host.editor.segmentation not in (None, anatomy_display.shared().node)
    slicer.mrmlScene.RemoveNode(ct)
    host.settle()
    assert drawn() == ([], [])


def test_an_expiration_gives_the_response_map_by_lobe_and_takes_it_along(host, ct, tmp_path):
    scan, lungs, logic = chest().scan, chest().lungs, host.open("HRCTParenchyma").logic
    host.press("paintButton")
    expiration, _mask = Exhalation.of(scan.grid, lungs, balls=3).apply(scan, lungs, noise_hu=15)
    host.choose("expirationSelector", host.add_scan(expiration, "Expiration"))
    assert (host.message, host.find("mapBox").currentText) == ("", "Response map")
    painted = shown(logic).copy()
    assert cells(host, "classTable")[1][1] == f"{100 * np.mean(painted[painted > 0] == SMALL_AIRWAYS):.1f}%"
    assert set(LOBE_NAMES.values()) < {row[0] for row in cells(host, "responseTable")}

    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    assert np.array_equal(shown(logic), painted)
    slicer.mrmlScene.RemoveNode(slicer.util.getNode("Expiration"))
    host.settle()
    assert (logic.result.response_array, host.find("responseTable").rowCount) == (None, 0)
    assert np.array_equal(shown(logic), logic.result.label_array)


def test_a_click_moves_a_fissure_and_undo_takes_it_back(host, ct):
    before, point = anatomy.anatomy_of(ct), above_the_oblique(ct)
    host.pick("fissureBox", "left oblique")  # the click tells the side
    host.press("correctFissureButton")
    host.click_lps(ct, point, "Yellow")
    fissure = next(each for each in anatomy.anatomy_of(ct).fissures if each.name == OBLIQUE)
    assert abs(float(fissure.above(point))) < 3

    host.click_lps(ct, chest().scan.grid.to_lps((5, 1, 1)), "Yellow")
    assert "in no lung" in host.find("anatomyStatus").text
    host.press("undoFissureButton")
    assert np.mean(anatomy.anatomy_of(ct).lobes != before.lobes) < 0.001
    host.open("SegmentEditor")
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")


def test_the_table_by_lobe_is_withdrawn_when_lobes_are_brought_and_then_counts_them(host, ct, tmp_path, monkeypatch):
    host.press("paintButton")
    volumes_ml, lobe_names = anatomy.anatomy_of(ct).volumes_ml(), list(LOBE_NAMES.values())
    assert [row[:2] for row in cells(host, "lobeTable")[1:]] == [
        [name, f"{volumes_ml[name]:.0f}"] for name in ("right lung", *lobe_names[:3], "left lung", *lobe_names[3:])
    ]
    assert drawn() == (lobe_names, [])  # see-through in 3D, around the disease

    lobes = anatomy.anatomy_of(ct).lobes
    lobes[np.isin(lobes, (2, 3)) & (np.arange(len(lobes)) > len(lobes) // 2)[:, None, None]] = RUL
    brought = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Brought")
    names = ("upper_lobe_right", "middle_lobe_right", "lower_lobe_right", "upper_lobe_left", "lower_lobe_left")
    for label, name in enumerate(names, 1):
        segments.write_segment(brought, name, chest().scan.grid.image(lobes == label), f"lung_{name}", (1, 0, 0))
    segments.write_segment(brought, "liver", chest().scan.grid.image(lobes == 0), "liver", (1, 0, 0))
    host.press("bringLobesButton")
    host.pick_from_menu("Brought")
    assert np.array_equal(anatomy.anatomy_of(ct).lobes, lobes)
    assert [row[0] for row in cells(host, "lobeTable")] == ["both lungs", "right lung", "left lung"]
    assert host.find("outdated").visible
    host.press("paintButton")
    assert float(cells(host, "lobeTable")[2][1]) == pytest.approx((lobes == RUL).sum() * 2 * 2 * 2.5 / 1000, abs=2)

    sitk.WriteImage(chest().scan.grid.image(np.zeros_like(lobes)), tmp_path / "empty.nrrd")
    monkeypatch.setattr(application, "choose_file", lambda *_: tmp_path / "empty.nrrd")
    host.press("bringLobesButton")
    host.pick_from_menu("A file...")
    assert str(anatomy.failure(ct)) in host.find("anatomyStatus").text
    assert np.array_equal(anatomy.anatomy_of(ct).lobes, lobes)
