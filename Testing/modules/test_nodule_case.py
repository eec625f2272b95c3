"""A whole case: categorised, compared, reported, saved and opened again."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QLineEdit

from lungcad import Scan, records
from lungcad.case import QUESTIONS
from lungcad.phantom import resized, small_phantom, without
from LungCADCoreLib import application
from LungCADCoreLib.state import VolumeState
from LungNoduleCADLib.display.views import views_of
from Testing.host.pythonqt import unwrap
from Testing.modules.nodule_reader import PART_SOLID, SECTIONS, SOLID, SPICULATED, Reader, ball, phantom
from Testing.synthetic_dicom import write_series

SHIFT = np.array([20.0, -15.0, 300.0])
SAVED_SCENE = Path(__file__).parents[1] / "fixtures" / "nodule-scene.mrb"
SAVED_ROWS = [["Right", "10.9", "698", "4B", "0.70"], ["LLL", "17.8", "2998", "4B", "0.96"]]


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Today's scan, and one from a year before: shifted, the solid nodule smaller and the spiculated one absent."""
    folder = tmp_path_factory.mktemp("series")
    earlier = small_phantom(nodules=resized("solid", 7, without("spiculated"))).scan
    shifted = Scan.from_array(earlier.array, replace(earlier.grid, origin=earlier.grid.origin + SHIFT))
    write_series(phantom().scan, folder / "now")
    write_series(shifted, folder / "before", StudyDate="20230115")
    write_series(
        phantom().scan.crop(np.s_[25:45, :, :]), folder / "other", PatientID="2", PatientSex="M", PatientAge="050Y"
    )
    return folder


def test_a_whole_case_is_read_with_clicks_saved_and_found_as_it_was(host, series, tmp_path, monkeypatch):
    prior = host.load(series / "before")
    reader = Reader(host, host.load(series / "now"))
    reader.click(SOLID, SPICULATED, PART_SOLID)
    assert [row["Category"] for row in reader.rows()] == ["Needs input"] * 3

    reader.click_cell(0, 5)
    assert (reader.text("age_years"), host.find("sex").currentText) == ("63", "Female")
    reader.pick("context", "Screening")
    assert [row["Category"] for row in reader.rows()[:2]] == ["4A", "4B"]
    assert "family history" in reader.text("questions")
    for name, answer in (("family_history", "No"), ("emphysema", "Yes"), ("lobe", "Right lower")):
        reader.pick(name, answer)
    reader.type("nodule_count", "7")
    assert reader.text("risk") == reader.panel.assessment.findings[0].risk.text and "%" in reader.text("risk")

    reader.unfold("compare", "correct", "report")
    host.choose("priorSelector", prior)
    assert application.is_side_by_side()
    assert host.view("Yellow").node.GetSliceOffset() == pytest.approx(SOLID[2] + SHIFT[2], abs=3)
    assert "Matched" in reader.text("comparison") and "doubling time" in reader.text("comparison")
    assert (reader.rows()[0]["Change"][0], reader.rows()[0]["Category"]) == ("+", "4B")
    assert not reader.drawing.outlines.node.GetDisplayNode().IsDisplayableInView(host.view("Yellow").node.GetID())

    host.key("N")
    assert reader.rows()[1]["Change"] in ("absent, unconfirmed", "uncertain")
    host.press("confirmNew")
    reader.pick("categoryOverride", "4X")
    reader.paint("2", ball(phantom().scan.grid, SPICULATED, 19))
    assert (reader.rows()[1]["Change"], reader.rows()[1]["Category"]) == ("new", "4X (reader)")
    host.key("N")
    reader.click(PART_SOLID + SHIFT, tool="matchButton", view="Yellow", volume=prior)
    assert reader.finding.comparison.by_reader
    host.find("sizeSlider").value = 1
    reader.type("nameEdit", "=1+1")

    host.press("copyButton")
    lines = qt.QApplication.clipboard().text().splitlines()
    assert lines[0].startswith("Nodule 1: right lower lobe (series") and lines[2].startswith("=1+1:")
    monkeypatch.setattr(application, "choose_folder", lambda _title: tmp_path)
    host.press("exportButton")
    assert {"report.html", "seg.dcm", "sr.dcm"} <= {path.name for path in (tmp_path / "lungcad-nodules").iterdir()}
    written = json.loads((tmp_path / "lungcad-nodules" / "nodules.json").read_text(encoding="utf-8"))["nodules"]
    shown = [float(row["Score"].lstrip("<>")) for row in reader.rows()]
    assert [nodule["malignancy"] for nodule in written] == pytest.approx(shown, abs=0.01)

    def everything():
        shown = [reader.text(name) for name in ("noduleSizes", "noduleRule", "comparison", "nameEdit")]
        views = [round(host.view(name).node.GetSliceOffset(), 2) for name in ("Red", "Yellow")]
        return (
            records.dumps(reader.logic.case),
            reader.rows(),
            shown,
            views,
            host.find("priorSelector").currentNode().GetName(),
        )

    host.save_scene(tmp_path / "case.mrb")
    saved, nodes = everything(), host.nodes()
    host.close_scene()
    assert (reader.rows(), host.nodes()) == ([], [])
    host.load_scene(tmp_path / "case.mrb")
    assert everything() == saved
    assert host.nodes() == nodes

    for _ in range(3):
        host.press("deleteButton")
    assert [name for name in host.nodes() if "Volume" not in name] == ["vtkMRMLScriptedModuleNode LungNoduleCAD"]


def test_inputs_are_checked_and_another_patient_clears_them(host, series, monkeypatch):
    reader = Reader(host, host.load(series / "now"))
    first = reader.logic.ct
    reader.click(SOLID)
    reader.unfold("categorise", "compare")
    reader.pick("context", "Incidental")
    reader.pick("ever_smoked", "Yes")
    reader.type("age_years", "630")
    assert "630" in host.message and reader.text("age_years") == "63"

    reader.type("typedSize", "6,5")
    reader.type("typedDate", "03/04/23")
    assert "year-month-day" in host.message
    reader.type("typedDate", "2023-7-15")
    assert "from 6.5 mm in 184 days" in reader.text("comparison")

    other = host.load(series / "other")
    monkeypatch.setattr(application, "confirm", lambda _question: False)
    host.choose("priorSelector", other)
    assert "another patient" in host.message and host.find("priorSelector").currentNode() is None
    host.choose("priorSelector", first)
    assert "is the current scan" in host.message

    host.choose("ctSelector", other)
    assert (reader.logic.case.context, reader.logic.case.patient.ever_smoked) == (None, None)
    assert (reader.text("age_years"), host.find("sex").currentText) == ("50", "Male")


@pytest.mark.parametrize("upset", ["close", "delete the CT", "delete the prior", "switch modules"])
def test_an_upset_during_the_comparison_harms_nothing(host, upset):
    part = phantom().scan.crop(np.s_[15:55, ::2, ::2])
    prior = host.add_scan(part, "Prior")
    reader = Reader(host, host.add_scan(part))
    reader.click(SOLID)
    host.find("priorSelector").setCurrentNode(prior)
    assert reader.panel.busy
    {
        "close": lambda: slicer.mrmlScene.Clear(0),
        "delete the CT": lambda: slicer.mrmlScene.RemoveNode(reader.logic.ct),
        "delete the prior": lambda: slicer.mrmlScene.RemoveNode(prior),
        "switch modules": lambda: host.open("SegmentEditor"),
    }[upset]()
    host.settle()
    host.open("LungNoduleCAD")
    compared = [finding.comparison is not None for finding in reader.logic.case.findings]
    assert compared == {"delete the prior": [False], "switch modules": [True]}.get(upset, [])
    assert not reader.panel.busy and not host.refused


def test_the_prior_view_never_shows_the_wrong_scan_or_the_wrong_marks(host):
    part = phantom().scan.crop(np.s_[15:55, ::2, ::2])
    prior = host.add_scan(part, "Prior")
    reader = Reader(host, host.add_scan(part))
    reader.click(SOLID)
    host.choose("priorSelector", prior)
    host.open("SegmentEditor")
    application.show_volume(reader.logic.ct)
    host.open("LungNoduleCAD")
    assert views_of(prior) == [host.view("Yellow").node]
    host.key("Ctrl+Z")
    assert (views_of(prior), reader.rows()[0]["Change"], application.is_side_by_side()) == ([], "", False)
    application.show_volume(prior)
    host.settle()
    assert not reader.drawing.outlines.node.GetDisplayNode().GetVisibility()


def test_a_scene_in_the_first_format_opens_with_its_results(host):
    """It holds a slab of the phantom, a prior, a box and an edited outline. A later format gets a file beside it."""
    reader = Reader(host, host.add_scan(phantom().scan, "Already open"))
    reader.click(SPICULATED)
    already_open = reader.logic.ct
    host.load_scene(SAVED_SCENE)
    assert [[row[name] for name in ("Site", "mm", "mm³", "Category", "Score")] for row in reader.rows()] == SAVED_ROWS
    assert reader.logic.case.findings[0].comparison.outcome == "matched"
    assert [finding.nodule.outline_source for finding in reader.logic.case.findings] == ["learned", "user"]
    reader.unfold("correct")
    host.press("resetButton")
    assert reader.finding.nodule.outline_source == "learned"
    host.choose("ctSelector", already_open)
    assert [row["Site"] for row in reader.rows()] == ["Left"]


def test_a_scene_from_a_newer_release_is_refused_and_left_as_it_is(host):
    reader = Reader(host, host.add_scan(phantom().scan))
    ct = reader.logic.ct
    host.choose("ctSelector", None)
    state = VolumeState("LungNoduleCAD", ct)
    newer = state.get("Reading") | {"format_version": records.FORMAT_VERSION + 1}
    state.set("Reading", newer)
    host.choose("ctSelector", ct)
    assert "newer LungCAD" in host.message and not host.find("clickButton").enabled
    assert state.get("Reading") == newer


def test_every_input_that_a_rule_can_ask_for_has_a_field(host):
    sections = Reader(host).panel._sections.values()
    assert set(QUESTIONS) <= {row.asks for section in sections for row in section._rows}


def test_the_panel_fits_a_laptop_and_every_control_has_a_tooltip(host):
    reader = Reader(host, host.add_scan(phantom().scan))
    reader.click(SOLID, SPICULATED, PART_SOLID)
    panel = unwrap(reader.panel.widget)
    assert panel.heightForWidth(420) < 700
    reader.unfold(*SECTIONS)
    reader.pick("context", "Incidental")
    assert panel.minimumSizeHint().width() <= 420
    controls = [
        c for kind in (QAbstractButton, QAbstractSlider, QComboBox, QLineEdit) for c in panel.findChildren(kind)
    ]
    ours = [control for control in controls if control.objectName()[:3] not in ("", "qt_")]
    assert len(ours) > 50
    assert [control.objectName() for control in ours if not control.toolTip()] == []
