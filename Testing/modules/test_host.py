"""The host is only worth something if it refuses what PythonQt refuses."""

import subprocess
import sys
import zipfile

import pytest
import qt
import SimpleITK as sitk
import slicer
from PIL import Image

from lungcad.phantom import NODULES, chest_phantom
from LungCADCoreLib import application
from Testing.data import ROOT

pytestmark = pytest.mark.usefixtures("host")


def test_qt_properties_are_values_and_not_methods():
    label = qt.QLabel("a")
    label.text = "b"
    assert label.text == "b"
    assert qt.QComboBox().count == 0
    with pytest.raises(TypeError):
        label.text()


def test_a_value_type_keeps_its_methods():
    assert qt.QTableWidgetItem("a").text() == "a"
    assert qt.QColor(1, 2, 3).green() == 2


@pytest.mark.parametrize("name", ["myAttribute", "width"])
def test_only_writable_properties_can_be_set(name):
    with pytest.raises(AttributeError):
        setattr(qt.QPushButton(), name, 1)


def test_a_slot_gets_as_many_arguments_as_it_has_parameters():
    button, got = qt.QPushButton(), []
    button.clicked.connect(lambda *arguments: got.append(arguments))
    button.clicked.connect(lambda kept="default": got.append(kept))
    button.clicked.connect(lambda: got.append("nothing"))
    button.connect("clicked()", lambda *arguments: got.append(arguments))
    button.click()
    assert sorted(map(repr, got)) == ["'nothing'", "()", "(False,)", "False"]


def test_a_disconnected_slot_hears_no_more():
    slider, got = qt.QSlider(), []
    slider.connect("valueChanged(int)", got.append)
    slider.value = 3
    slider.disconnect("valueChanged(int)", got.append)
    slider.value = 4
    assert got == [3]


def test_what_only_pyside_has_is_refused():
    with pytest.raises(ValueError, match="no signal"):
        qt.QSlider().connect("valueChanged(double)", print)
    with pytest.raises(AttributeError):
        qt.Qt.AlignmentFlag.AlignLeft  # noqa: B018
    with pytest.raises(AttributeError):
        qt.Signal  # noqa: B018
    with pytest.raises(TypeError):
        qt.QLabel(text="a")


def test_enums_are_integers():
    assert qt.Qt.UserRole + 1 == 257
    assert qt.Qt.AlignRight | qt.Qt.AlignVCenter == 0x82


def test_a_node_selector_moves_to_a_neighbour_when_its_node_goes():
    first, second = (slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode") for _ in range(2))
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    selector.setMRMLScene(slicer.mrmlScene)
    assert selector.currentNode() is first
    slicer.mrmlScene.RemoveNode(first)
    assert selector.currentNode() is second


def test_an_exception_in_a_slot_is_recorded(host):
    button = qt.QPushButton()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    assert isinstance(host.faults.pop(), ZeroDivisionError)


def run_host(*arguments):
    command = [sys.executable, "-m", "Testing.host", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_the_command_clicks_paints_and_saves(host, tmp_path):
    nodule = min(NODULES, key=lambda each: each.center[0])
    height = nodule.center[2]
    sitk.WriteImage(chest_phantom(slice_mm=2.5, s_range_mm=(height - 15, height + 15)).scan.image, tmp_path / "ct.nrrd")
    at = ",".join(map(str, nodule.center))
    assert at.startswith("-")

    done = run_host(
        tmp_path / "ct.nrrd", "--click", at, "--paint", "--screenshot", tmp_path / "a.png", "--save", tmp_path / "a.mrb"
    )

    assert done.returncode == 0, done.stderr
    assert len(Image.open(tmp_path / "a.png").getcolors(2**24)) > 500
    assert zipfile.is_zipfile(tmp_path / "a.mrb")
    host.load_scene(tmp_path / "a.mrb")
    assert host.open("HRCTParenchyma").logic.result.has_labels
    host.open("LungNoduleCAD")
    assert host.find("noduleTable").rowCount == 1


def test_the_command_names_a_missing_scan_without_a_traceback(tmp_path):
    done = run_host(tmp_path / "nothing.nrrd", "--paint")
    assert done.returncode == 1
    assert "nothing.nrrd does not exist" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_question_opens_a_dialog_and_returns_the_answer(host, monkeypatch):
    monkeypatch.setattr(host.app, "testingEnabled", lambda: False)
    loop, answers = qt.QEventLoop(), []

    def ask():
        for button in (qt.QMessageBox.Ok, qt.QMessageBox.Cancel):
            qt.QTimer.singleShot(0, lambda button=button: qt.QApplication.activeModalWidget().button(button).click())
            answers.append(application.confirm("Go on?"))
        loop.quit()

    qt.QTimer.singleShot(0, ask)
    loop.exec_()
    assert answers == [True, False]
