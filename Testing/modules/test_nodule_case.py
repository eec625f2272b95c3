"""A whole case: categorised, compared, reported, saved and opened again."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from lungcad import Scan, records
from lungcad.phantom import resized, small_phantom, without
from LungCADCoreLib import application
from LungCADCoreLib.state import VolumeState
from Testing.modules.nodule_reader import PART_SOLID, SOLID, SPICULATED, Reader, ball, phantom
from Testing.synthetic_dicom import write_series

SHIFT = np.array([20.0, -15.0, 300.0])
SAVED_SCENE = Path(__file__).parents[1] / "fixtures" / "nodule-scene.mrb"
SAVED_ROWS = [["10.9\nedited", "4B", "0.70"], ["17.8\nedited", "4B", "0.96"]]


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

    reader.click_cell(0, "Category")
    assert reader.text("age_years") == "63" and reader.find("sex_female").checked
    reader.press("screening")
    assert [row["Category"] for row in reader.rows()[:2]] == ["4A", "4B"]
    assert "family history" in reader.text("question")
    for name, answer in (("family_history", "No"), ("emphysema", "Yes")):
        reader.pick(name, answer)
    reader.set_cell(0, "Lobe", "Right lower lobe")
    reader.type("nodule_count", "7")
    assert reader.text("risk") == reader.panel.assessment.findings[0].risk.text and "%" in reader.text("risk")

    reader.choose("priorSelector", prior)
    assert application.is_side_by_side()
    assert host.view("Yellow").node.GetSliceOffset() == pytest.approx(SOLID[2] + SHIFT[2], abs=3)
    assert "doubling time" in reader.text("comparison")
    assert (reader.rows()[0]["Change"][0], reader.rows()[0]["Category"]) == ("+", "4B")
    assert not reader.drawing.outlines.node.GetDisplayNode().IsDisplayableInView(host.view("Yellow").node.GetID())

    host.key("N")
    assert reader.rows()[1]["Change"] in ("not seen", "uncertain")
    reader.press("confirmNew")
    reader.pick("categoryOverride", "4X")
    reader.paint(ball(phantom().scan.grid, SPICULATED, 19))
    assert (reader.rows()[1]["Change"], reader.rows()[1]["Category"]) == ("new", "4X (reader)")
    host.key("N")
    reader.click(PART_SOLID + SHIFT, tool="matchButton", view="Yellow", volume=prior)
    assert reader.finding.comparison.by_reader
    reader.find("sizeSlider").value = 1
    reader.type("nameEdit", "=1+1")

    reader.type("impressionEdit", "Growing <b>nodule")
    reader.press("copyButton")
    text = qt.QApplication.clipboard().text()
    assert all(part in text for part in ("Nodule 1: right lower lobe (series", "=1+1:", "Growing <b>nodule"))
    monkeypatch.setattr(application, "choose_folder", lambda _title: tmp_path)
    reader.press("exportButton")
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
            reader.panel.prior.volume.GetName(),
        )

    host.save_scene(tmp_path / "case.mrb")
    saved, nodes = everything(), host.nodes()
    host.close_scene()
    assert (reader.rows(), host.nodes()) == ([], [])
    host.load_scene(tmp_path / "case.mrb")
    assert everything() == saved
    assert host.nodes() == nodes

    for _ in range(3):
        reader.press("deleteButton")
    assert {name.split()[0] for name in host.nodes() if "Volume" not in name} == {"vtkMRMLScriptedModuleNode"}


def test_inputs_are_checked_and_another_patient_clears_them(host, series, monkeypatch):
    reader = Reader(host, host.load(series / "now"))
    first = reader.logic.ct
    reader.click(SOLID)
    reader.press("incidental")
    reader.pick("ever_smoked", "Yes")
    reader.type("age_years", "630")
    assert "630" in host.message and reader.text("age_years") == "63"

    reader.type("typedSize", "6,5")
    reader.type("typedDate", "03/04/23")
    assert "year-month-day" in host.message
    reader.type("typedDate", "2023-7-15")
    assert all(part in reader.text("comparison") for part in ("6.5 to", "184 days"))

    other = host.load(series / "other")
    monkeypatch.setattr(application, "confirm", lambda _question: False)
    reader.choose("priorSelector", other)
    assert "another patient" in host.message and host.find("priorSelector").currentNode() is None
    reader.choose("priorSelector", first)
    assert "is the current scan" in host.message

    host.choose("ctSelector", other)
    assert reader.logic.case.patient.ever_smoked is None
    assert reader.text("age_years") == "50" and reader.find("sex_male").checked


def test_a_scene_in_the_first_format_opens_with_its_results(host):
    """It holds a slab of the phantom, a prior, a box and an edited outline. A later format gets a file beside it."""
    reader = Reader(host, host.add_scan(phantom().scan, "Already open"))
    reader.click(SPICULATED)
    already_open = reader.logic.ct
    host.load_scene(SAVED_SCENE)
    assert [[row[name] for name in ("mm", "Category", "Score")] for row in reader.rows()] == SAVED_ROWS
    assert [round(finding.nodule.volume_mm3) for finding in reader.logic.case.findings] == [698, 2998]
    assert [finding.location for finding in reader.logic.case.findings][1] == "left lower lobe"
    assert reader.panel.prior.volume is not None and "patient_key" not in reader.logic.store.node.GetParameter(
        "Reading"
    )
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")
    assert reader.logic.case.findings[0].comparison.outcome == "matched"
    assert [finding.nodule.outline_source for finding in reader.logic.case.findings] == ["learned", "user"]
    reader.press("resetButton")
    assert reader.finding.nodule.outline_source == "learned"
    host.choose("ctSelector", already_open)
    assert [finding.side for finding in reader.logic.case.findings] == ["left"]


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
