"""HRCTParenchyma's results in the scene."""

import numpy as np
import pytest
import slicer

from HRCTParenchymaLib import logic as logic_file
from Testing.data import ROOT
from Testing.manual import run_examples
from Testing.modules.parenchyma.helpers import (
    cells,
    deep_in,
    diseased,
    expected,
    is_grey,
    label_layer,
    of_class,
    phantom,
    shares,
    shown,
    tick,
    without_storage,
)
from Testing.modules.scenes import move

SAVED_SCENE = ROOT / "Testing" / "fixtures" / "parenchyma-scene.mrb"


def test_a_saved_scene_comes_back_as_it_was_without_computing(host, logic, painted, tmp_path, monkeypatch):
    host.find("opacitySlider").value = 40
    host.find("confidenceSlider").value = 70
    tick(host, "CLE", False)
    tick(host, "NL", True)
    point = deep_in(painted, of_class("NL"))

    def seen():
        tables = [cells(host, name) for name in ("classTable", "lobeTable", "shareTable", "densityTable")]
        return tables, logic.look, logic.result.numbers, host.colour_at(point), without_storage(host.nodes())

    before, picture = seen(), shown(logic).copy()
    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    assert host.nodes() == []
    assert not host.find("classTable").visible
    monkeypatch.setattr(logic_file, "Painting", None)
    host.load_scene(tmp_path / "a.mrb")

    assert seen() == before
    assert np.array_equal(shown(logic), picture)
    assert not host.find("outdated").visible
    host.find("confidenceSlider").value = 0
    tick(host, "NL", False)
    assert np.array_equal(shown(logic), expected().label_array)
    assert is_grey(host.colour_at(point))


def test_a_scene_of_the_first_release_opens(host, logic):
    host.load_scene(SAVED_SCENE)
    assert (logic.result.label_array == 1).sum() > 1000
    assert [row[1] for row in cells(host, "classTable")] == shares(logic.result.label_array, logic.result.legend)
    assert (host.find("opacitySlider").value, host.find("confidenceSlider").value) == (50, 60)
    assert label_layer() == logic.overlay.shown.GetID()
    assert cells(host, "densityTable")[-1][0] == "left lung"
    assert host.message == ""


def test_each_ct_keeps_its_own_result_and_takes_it_along_when_deleted(host, logic, painted):
    labels = logic.overlay.shown
    other = host.add_scan(phantom(1).scan, "Other patient")
    host.choose("ctSelector", other)
    assert (logic.result, label_layer(), host.find("classTable").visible) == (None, None, False)
    host.choose("ctSelector", painted)
    assert label_layer() == labels.GetID()

    slicer.mrmlScene.RemoveNode(painted)
    host.settle()
    assert not [node for node in host.nodes() if "Parenchyma" in node or "LabelMap" in node]


@pytest.mark.parametrize("key", ["Result", "MeasuredFrom"])
def test_a_damaged_record_is_a_message_and_painting_mends_it(host, logic, painted, key):
    logic.store.node.SetParameter(key, '{"damaged')
    host.open("SegmentEditor")
    host.open("HRCTParenchyma")
    assert host.faults == []
    host.press("paintButton")
    assert (host.message, logic.result.numbers) == ("", expected().numbers)


def test_the_overlay_never_lies_on_the_other_modules_ct(host, logic, painted):
    host.open("LungNoduleCAD")
    host.choose("ctSelector", host.add_scan(phantom(1).scan, "Other patient"))
    assert label_layer() is None
    host.open("HRCTParenchyma")
    assert label_layer() is None
    host.choose("ctSelector", painted)
    assert label_layer() == logic.overlay.shown.GetID()


def test_the_overlay_leaves_a_view_that_is_given_another_scan_and_returns_with_its_ct(host, logic, painted):
    layers = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed")
    other = host.add_scan(phantom(1).scan, "Other patient")
    for volume, labels in ((other, None), (painted, logic.overlay.shown.GetID())):
        layers.SetBackgroundVolumeID(volume.GetID())  # as the view's own list and the Data module's eye do
        host.settle()
        host.hover(deep_in(painted, phantom().lungs > 0))
        assert (label_layer(), bool(host.find("cursorText").text)) == (labels, bool(labels))


def test_the_tutorials_script_paints_without_the_panel(host):
    host.add_scan(phantom().scan, "MyCT")
    assert run_examples("parenchyma-tutorial.md", slicer=slicer)["result"].numbers == expected().numbers


def test_deleting_the_labels_removes_the_rest_of_the_result(host, logic, painted):
    slicer.mrmlScene.RemoveNode(logic.overlay.shown)
    host.settle()
    assert (logic.result, host.message) == (None, "")
    assert not slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")


def test_under_a_transform_the_labels_are_the_same_and_stay_on_the_ct(host, logic, ct):
    move(ct)
    host.press("paintButton")
    assert np.array_equal(shown(logic), expected().label_array)
    for shift in ((0, 0, 0), (-20, 30, 10)):
        move(ct, turn_degrees=0, shift_mm=shift)
        host.settle()
        assert not is_grey(host.colour_at(deep_in(ct, diseased())))
    point = deep_in(ct, of_class("NL"))
    ct.HardenTransform()
    host.settle()
    assert logic.class_at(point)[0].name == "NL"
    assert logic.overlay.shown.GetOrigin() == ct.GetOrigin()


def test_labels_do_not_outlive_a_change_of_their_ct(host, logic, painted):
    painted.SetSpacing(2, 2, 2)
    host.settle()
    assert logic.result is None
    assert "has changed" in host.message
