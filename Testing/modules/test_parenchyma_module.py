"""HRCTParenchyma, driven through its panel."""

import json
import re
import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import qt
import SimpleITK as sitk
import slicer
from PySide6 import QtWidgets
from scipy.ndimage import distance_transform_edt

from HRCTParenchymaLib import logic as logic_file
from lungcad import Scan, label_parenchyma, read_scan
from lungcad.parenchyma.analysis import Painting
from lungcad.phantom import chest_phantom
from lungcad.scan import ScanInfo
from LungCADCoreLib import application, segments
from LungCADCoreLib.coordinates import to_world
from Testing.data import DATA, ROOT, real_ct
from Testing.host.pythonqt import unwrap
from Testing.modules.scenes import bend, move
from Testing.synthetic_dicom import write_series

SAVED_SCENE = ROOT / "Testing" / "fixtures" / "parenchyma-scene.mrb"


@cache
def phantom(seed=0):
    """A few slices through the upper lobes: centrilobular emphysema on the right, normal lung on the left."""
    return chest_phantom(seed, nodules=(), pixel_mm=1.0, s_range_mm=(72.0, 77.0))


@cache
def expected():
    return label_parenchyma(phantom().scan)


@pytest.fixture
def logic(host):
    return host.open("HRCTParenchyma").logic


@pytest.fixture
def ct(host, logic):
    volume = host.add_scan(phantom().scan)
    host.choose("ctSelector", volume)
    return volume


@pytest.fixture
def painted(host, ct):
    host.press("paintButton")
    assert host.message == ""
    return ct


@pytest.fixture
def held(monkeypatch):
    """Holds a painting after its first slice, until it is set."""
    gate, paint = threading.Event(), Painting.paint

    def held_paint(self, first=None):
        for box in paint(self, first, threads=1):
            yield box
            assert gate.wait(60)

    monkeypatch.setattr(Painting, "paint", held_paint)
    yield gate
    gate.set()


def start_painting(host, logic):
    host.press("paintButton", wait=False)
    while not (logic.overlay.shown and shown(logic).any() and "draft" in logic.overlay.shown.GetName()):
        assert host.message == ""
        host.app.processEvents()


def shown(logic):
    return slicer.util.arrayFromVolume(logic.overlay.shown)


def label_layer():
    return slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed").GetLabelVolumeID()


def deep_in(volume, mask):
    """A world position well inside a mask, on its middle slice."""
    middle = len(mask) // 2
    depth = distance_transform_edt(mask[middle])
    return to_world(volume, phantom().scan.grid.to_lps((middle, *np.unravel_index(depth.argmax(), depth.shape))))


def of_class(name):
    return expected().label_array == expected().classes[name]


def cells(host, name):
    table = host.find(name)
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def is_grey(colour):
    return np.ptp(colour) <= 2


def without_storage(nodes):
    return [node.split()[0] for node in nodes if "StorageNode" not in node]


def test_choosing_a_ct_shows_it_in_a_lung_window(host, ct):
    assert (ct.GetDisplayNode().GetWindow(), ct.GetDisplayNode().GetLevel()) == (1500, -600)
    assert host.view().sliceLogic().GetBackgroundLayer().GetVolumeNode() is ct


def test_one_button_paints_the_librarys_labels_with_a_legend_and_shares(host, logic, painted):
    assert np.array_equal(shown(logic), expected().label_array)
    rows = cells(host, "classTable")
    assert "severe centrilobular or panlobular" in rows[2][0]
    counts = np.bincount(expected().label_array.ravel(), minlength=5)[1:]
    assert [row[1] for row in rows] == [f"{share:.1f}%" for share in 100 * counts / counts.sum()]
    assert "bronchiolitis obliterans" in host.find("notices").text
    red, _green, blue = host.colour_at(deep_in(painted, of_class("NL")))
    assert blue > red + 30
    assert cells(host, "densityTable")[0][0] == "both lungs"
    assert host.find("apexToBasePlot").pixmap.width() > 300


def test_the_cursor_reads_the_class_and_its_probability(host, painted):
    point = deep_in(painted, of_class("NL"))
    host.hover(point)
    _entry, probability = expected().class_at(np.multiply(point, (-1, -1, 1)))
    assert host.find("cursorText").text == f"NL: normal lung, probability {probability:.2f}"
    host.hover(np.add(point, (400, 0, 0)))
    assert host.find("cursorText").text == ""


def test_display_controls_change_the_picture_and_compute_nothing(host, logic, painted, monkeypatch):
    monkeypatch.setattr(logic_file, "Painting", None)
    point, nodes = deep_in(painted, of_class("NL")), host.nodes()
    tinted = host.colour_at(point)

    host.find("opacitySlider").value = 100
    assert np.allclose(host.colour_at(point), expected().legend[0].colour, atol=2)
    host.find("opacitySlider").value = 35

    for toggle in (
        lambda: host.key("O"),
        lambda: host.press("overlayBox"),
        lambda: (item := host.find("classTable").item(0, 0)).setCheckState(
            qt.Qt.Unchecked if item.checkState() else qt.Qt.Checked
        ),
    ):
        toggle()
        assert is_grey(host.colour_at(point))
        toggle()
        assert host.colour_at(point) == tinted

    for percent in (95, 60):
        host.find("confidenceSlider").value = percent
        unsure = (expected().confidence_array < percent) & (expected().label_array > 0) & ~of_class("unclassified")
        assert unsure.any()
        assert np.array_equal(shown(logic), np.where(unsure, 5, expected().label_array))
        assert np.array_equal(logic.result.label_array, expected().label_array)
    host.find("confidenceSlider").value = 0
    assert host.nodes() == nodes


def test_the_slice_in_view_comes_first_and_cancelling_leaves_nothing(host, logic, ct, held):
    before = without_storage(host.nodes())
    host.hover(to_world(ct, phantom().scan.grid.to_lps((3, 100, 100))))
    start_painting(host, logic)
    assert np.flatnonzero(shown(logic).any(axis=(1, 2))).tolist() == [3]
    assert host.find("progressBar").value == 1
    assert not host.find("paintButton").enabled

    host.press("cancelButton", wait=False)
    held.set()
    host.settle()
    assert (logic.result, label_layer()) == (None, None)
    assert [node for node in without_storage(host.nodes()) if node != "vtkMRMLScriptedModuleNode"] == before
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


def test_a_saved_scene_comes_back_as_it_was_without_computing(host, logic, painted, tmp_path, monkeypatch):
    host.find("opacitySlider").value = 60
    host.find("confidenceSlider").value = 70
    host.find("classTable").item(1, 0).setCheckState(qt.Qt.Unchecked)
    point = deep_in(painted, of_class("NL"))

    def seen():
        tables = [cells(host, name) for name in ("classTable", "shareTable", "densityTable")]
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
    host.find("classTable").item(0, 0).setCheckState(qt.Qt.Unchecked)
    assert np.array_equal(shown(logic), expected().label_array)
    assert is_grey(host.colour_at(point))


def test_a_scene_of_the_first_release_opens(host, logic):
    host.load_scene(SAVED_SCENE)
    counts = np.bincount(logic.result.label_array.ravel(), minlength=5)[1:]
    assert counts[0] > 1000
    assert [row[1] for row in cells(host, "classTable")] == [f"{share:.1f}%" for share in 100 * counts / counts.sum()]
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


def test_each_module_shows_its_own_ct_and_never_the_others_overlay(host, logic, painted):
    host.open("LungNoduleCAD")
    host.choose("ctSelector", host.add_scan(phantom(1).scan, "Other patient"))
    assert label_layer() is None
    host.open("HRCTParenchyma")
    assert application.is_on_view(painted)
    assert label_layer() == logic.overlay.shown.GetID()


def test_the_overlay_leaves_a_view_that_is_given_another_scan_and_returns_with_its_ct(host, logic, painted):
    layers = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed")
    other = host.add_scan(phantom(1).scan, "Other patient")
    for volume, labels in ((other, None), (painted, logic.overlay.shown.GetID())):
        layers.SetBackgroundVolumeID(volume.GetID())  # as the view's own list and the Data module's eye do
        host.settle()
        host.hover(deep_in(painted, phantom().lungs > 0))
        assert (label_layer(), bool(host.find("cursorText").text)) == (labels, bool(labels))


def test_a_script_can_paint_without_the_panel(host):
    logic = logic_file.ParenchymaLogic()
    logic.set_ct(host.add_scan(phantom().scan))
    assert logic.paint().numbers == expected().numbers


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
        assert not is_grey(host.colour_at(deep_in(ct, of_class("NL"))))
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


def test_another_axis_order_gives_the_same_labels_and_sides(host, logic, tmp_path):
    sitk.WriteImage(sitk.DICOMOrient(phantom().scan.image, "AIR"), tmp_path / "ct.nii.gz")
    host.choose("ctSelector", host.load(tmp_path / "ct.nii.gz"))
    host.press("paintButton")
    labels = sitk.GetArrayFromImage(sitk.DICOMOrient(logic.result.labels, "LPS"))
    assert (labels == expected().label_array)[expected().lung_array > 0].mean() > 0.995
    assert [row.voxels for row in logic.result.numbers.lungs] == [row.voxels for row in expected().numbers.lungs]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (bend, "non-linear"),
        (
            lambda volume: slicer.util.arrayFromVolume(volume).clip(-150, out=slicer.util.arrayFromVolume(volume)),
            "lung|HU",
        ),
    ],
)
def test_a_scan_that_cannot_be_painted_gets_its_cause(host, logic, ct, spoil, cause):
    spoil(ct)
    host.press("paintButton")
    assert host.refused
    assert re.search(cause, host.message)
    assert not slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")


def test_thick_slices_get_densitometry_and_labels_only_on_request(host, logic):
    scan = phantom().scan
    thick = Scan.from_array(scan.array, replace(scan.grid, steps=scan.grid.steps * [[4], [1], [1]]), ScanInfo())
    host.choose("ctSelector", host.add_scan(thick))
    host.press("paintButton")
    assert "5 mm thick" in host.find("notices").text
    assert "LAA-950" in host.find("summary").text
    assert (label_layer(), host.find("classTable").visible) == (None, False)
    host.press("paintThickButton")
    assert shown(logic).any()
    assert "5 mm thick" in host.find("notices").text


def test_another_model_is_offered_and_a_damaged_one_refused(host, logic, painted, tmp_path, monkeypatch):
    box = host.find("modelBox")
    box.currentIndex = box.findData("six-class")
    assert host.find("outdated").visible
    host.press("paintButton")
    assert len(cells(host, "classTable")) == 7
    assert not host.find("outdated").visible

    (tmp_path / "bad.npz").write_text("no model")
    monkeypatch.setattr(application, "choose_file", lambda *_: tmp_path / "bad.npz")
    host.press("openModelButton")
    assert "damaged" in host.message
    assert logic.model == "six-class"


def test_an_edited_lung_mask_is_used_at_the_next_painting(host, logic, painted):
    host.press("editLungsButton")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert editor.volume is painted
    host.open("HRCTParenchyma")
    assert host.find("lungSelector").currentNode() is editor.segmentation
    assert not host.find("outdated").visible

    kept = expected().lung_array == 1
    kept[0] = False
    segments.write_segment(editor.segmentation, "right", phantom().scan.grid.image(kept), "right lung", (0, 1, 0))
    host.open("SegmentEditor")
    host.open("HRCTParenchyma")
    assert host.find("outdated").visible
    host.press("paintButton")
    assert np.array_equal(logic.result.lung_array == 1, kept)
    assert np.array_equal(shown(logic) > 0, kept | (expected().lung_array == 2))


def segmentation_of(volume, **masks):
    node = segments.add_segmentation("Brought", volume)
    for name, mask in masks.items():
        segments.write_segment(node, name, phantom().scan.grid.image(mask), name, (1, 0, 0))
    return node


def test_a_users_lungs_are_picked_out_and_get_their_sides_from_the_anatomy(host, logic, ct):
    lungs = phantom().lungs
    host.choose("lungSelector", segmentation_of(ct, lung_a=lungs == 2, lung_b=lungs == 1, aorta=lungs == 0))
    host.press("paintButton")
    assert np.array_equal(logic.result.lung_array, lungs)


def test_regions_get_their_own_numbers_even_where_they_overlap(host, logic, painted, monkeypatch):
    monkeypatch.setattr(logic_file, "Painting", None)
    front = np.zeros_like(phantom().lungs, bool)
    front[:, : front.shape[1] // 2] = True
    masks = {"<b>": front, "=1+1": phantom().lungs == 1}
    regions = segmentation_of(painted, **masks)
    host.choose("regionSelector", regions)
    for row, (name, mask) in zip(cells(host, "densityTable")[-2:], masks.items(), strict=True):
        assert (row[0], row[2]) == (name, f"{phantom().scan.array[mask & (expected().lung_array > 0)].mean():.0f}")

    host.open("SegmentEditor")
    regions.GetSegmentation().RemoveSegment("<b>")
    host.open("HRCTParenchyma")
    host.settle()
    assert [row.name for row in logic.result.numbers.segments] == ["=1+1"]
    slicer.mrmlScene.RemoveNode(regions)
    host.settle()
    assert len(cells(host, "densityTable")) == len(expected().numbers.lungs)


def test_an_expiratory_scan_adds_air_trapping_and_gets_no_labels(host, logic, painted):
    scan = phantom().scan
    denser = np.where(phantom().lungs > 0, scan.array + 70, scan.array).astype(np.int16)
    host.choose("expirationSelector", host.add_scan(Scan.from_array(denser, scan.grid), "Expiration"))
    laa856 = float(cells(host, "airTrappingTable")[0][1].rstrip("%"))
    assert laa856 == pytest.approx(100 * (denser[phantom().lungs > 0] < -856).mean(), abs=2)
    assert len(slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")) == 3

    host.choose("expirationSelector", painted)
    assert "another volume" in host.message
    host.choose("expirationSelector", None)
    assert not host.find("airTrappingTable").visible
    assert logic.result.numbers.air_trapping == ()


def test_another_patients_expiratory_scan_is_refused(host, logic, tmp_path):
    for name in ("007", "008"):
        write_series(phantom().scan, tmp_path / name, PatientID=name)
    host.choose("ctSelector", host.load(tmp_path / "007"))
    host.press("paintButton")
    host.choose("expirationSelector", host.load(tmp_path / "008"))
    assert "another patient" in host.message
    assert logic.result.numbers.air_trapping == ()


def test_a_simulated_class_says_so_in_both_legends(host, logic, ct):
    logic.set_model("air-trapping")
    host.press("paintButton")
    colours, warning = logic.overlay.shown.GetDisplayNode().GetColorNode(), "(simulated, not validated)"
    assert any(warning in row[0] for row in cells(host, "classTable"))
    assert any(warning in colours.GetColorName(index) for index in range(colours.GetNumberOfColors()))


def test_a_message_scrolls_into_sight(host, painted):
    host.find("numbersSection").collapsed = False
    host.settle()
    bar = host.window.panel_area.verticalScrollBar()
    bar.setValue(bar.maximum())
    host.choose("expirationSelector", painted)
    assert not host.find("message").visibleRegion().isEmpty()


def test_the_report_of_a_dicom_scan_replaces_nothing_and_hides_the_name(host, logic, tmp_path, monkeypatch):
    (tmp_path / "dicom").mkdir()
    write_series(phantom().scan, tmp_path / "dicom")
    volume = host.load(tmp_path / "dicom")
    move(volume)
    host.choose("ctSelector", volume)
    host.press("paintButton")
    monkeypatch.setattr(application, "choose_folder", lambda *_: tmp_path)
    host.press("exportButton")
    host.press("patientNameBox")
    host.press("exportButton")

    first, second = sorted(tmp_path.glob("lungcad-parenchyma*"))
    assert str(second) in host.message
    assert {"report.html", "labels.nrrd", "parenchyma.csv", "seg.dcm"} <= {path.name for path in first.iterdir()}
    assert json.loads((first / "parenchyma.json").read_text(encoding="utf-8"))
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(first / "labels.nrrd")), shown(logic))
    pages = [(folder / "report.html").read_text(encoding="utf-8") for folder in (first, second)]
    assert ["Phantom" in page for page in pages] == [False, True]


def test_the_panel_fits_a_laptop_and_every_control_has_a_tooltip(host, painted):
    area = host.window.panel_area
    assert not area.horizontalScrollBar().isVisible()
    assert area.widget().heightForWidth(area.width()) < 700
    kinds = (QtWidgets.QPushButton, QtWidgets.QCheckBox, QtWidgets.QSlider, QtWidgets.QSpinBox, QtWidgets.QTableWidget)
    assert all(control.toolTip() for kind in kinds for control in area.widget().findChildren(kind))
    assert "not for diagnosis" in host.find("researchUse").text


def test_the_plot_follows_the_theme(host, painted):
    light = unwrap(host.find("apexToBasePlot").pixmap).toImage()
    host.set_theme(dark=True)
    host.open("SegmentEditor")
    host.open("HRCTParenchyma")
    assert unwrap(host.find("apexToBasePlot").pixmap).toImage() != light


@real_ct
def test_a_real_ct_gets_the_librarys_labels(host, logic):
    path = DATA / "scans" / "R01-001_1mm_slab.nrrd"
    host.choose("ctSelector", host.load(path))
    host.press("paintButton")
    assert np.array_equal(shown(logic), label_parenchyma(read_scan(path)).label_array)
    assert logic.result.numbers.whole.class_percent["NL"] > 50
