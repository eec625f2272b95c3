"""What may happen while HRCTParenchyma paints."""

import numpy as np
import pytest
import slicer

from LungCADCoreLib.coordinates import to_world
from Testing.modules.parenchyma.helpers import expected, label_layer, phantom, shown, start_painting, without_storage


def test_the_slice_in_view_comes_first_and_cancelling_leaves_nothing(host, logic, ct, held):
    before = without_storage(host.nodes())
    host.hover(to_world(ct, phantom().scan.grid.to_lps((3, 100, 100))))
    start_painting(host, logic)
    assert np.flatnonzero(shown(logic).any(axis=(1, 2))).tolist() == [3]
    while host.find("progressBar").value < 1:  # the preview comes before it
        assert host.message == ""
        slicer.app.processEvents()
    assert host.find("progressBar").value == 1
    assert not host.find("paintButton").enabled

    host.press("cancelButton", wait=False)
    held.set()
    host.settle()
    assert (logic.result, label_layer()) == (None, None)
    assert set(without_storage(host.nodes())) == set(before)
    assert host.find("paintButton").enabled


def test_cancelling_a_second_painting_brings_back_the_first(host, logic, painted, request):
    nodes, held = host.nodes(), request.getfixturevalue("held")
    start_painting(host, logic)
    host.press("cancelButton", wait=False)
    held.set()
    host.settle()
    assert host.nodes() == nodes
    assert label_layer() == logic.overlay.shown.GetID()
    assert np.array_equal(shown(logic), expected().label_array)


@pytest.mark.parametrize("upset", ["close the scene", "delete the volume", "choose another volume"])
def test_an_upset_during_a_run_leaves_no_labels(host, logic, ct, held, upset):
    other = host.add_scan(phantom(1).scan, "Other patient")
    start_painting(host, logic)
    if upset == "close the scene":
        slicer.mrmlScene.Clear()
    elif upset == "delete the volume":
        slicer.mrmlScene.RemoveNode(ct)
    else:
        host.find("ctSelector").setCurrentNode(other)
    held.set()
    host.settle()
    assert host.find("ctSelector").currentNode() is (other if upset == "choose another volume" else None)
    assert not slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")
    assert not [node for node in host.nodes() if "Parenchyma classes" in node or "Legend" in node]
    assert (logic.result, host.message) == (None, "")


def test_labels_of_a_ct_that_was_filtered_during_the_run_are_dropped(host, logic, ct, held):
    start_painting(host, logic)
    slicer.util.arrayFromVolume(ct)[0] += 50
    held.set()
    host.settle()
    assert logic.result is None
    assert "has changed" in host.message


def test_a_run_goes_on_in_another_module(host, logic, ct, held):
    start_painting(host, logic)
    host.open("LungNoduleCAD")
    held.set()
    host.settle()
    assert np.array_equal(shown(logic), expected().label_array)


def test_a_scene_saved_during_a_run_holds_no_half_painting(host, logic, ct, held, tmp_path):
    start_painting(host, logic)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "a.mrb"))
    held.set()
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    assert logic.result is None
    assert not slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")
