"""Finding nodules: proposals, the slab for the reader's own search, and the tools for a mass."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import qt

from lungcad import Scan
from lungcad.nodule.search import Candidate
from lungcad.phantom import small_phantom, without
from LungCADCoreLib.coordinates import flip
from LungNoduleCADLib.display import slices
from LungNoduleCADLib.display.palette import PROPOSED
from LungNoduleCADLib.logic import search
from Testing.modules.nodule_reader import CHEST_WALL, PART_SOLID, SOLID, SPICULATED, Reader, phantom


@pytest.fixture
def reader(host):
    reader = Reader(host, host.add_scan(phantom().scan))
    reader.press("screening")
    return reader


def finds(monkeypatch, *points):
    """Have the search give these, best first. The library's tests cover what it finds."""
    candidates = [Candidate(point, 0.99 - n / 100) for n, point in enumerate(points)]
    monkeypatch.setattr(search, "find_nodules", lambda *_, **__: candidates)


def report(reader):
    reader.press("copyButton")
    return qt.QApplication.clipboard().text()


def test_the_search_proposes_the_phantoms_nodules_and_categorises_none(reader):
    reader.press("findButton")
    centres = np.array([proposal.center for proposal in reader.logic.case.proposals])
    assert all(np.linalg.norm(centres - point, axis=1).min() < 4 for point in (SOLID, SPICULATED))
    assert set(reader.column("Category")) == {"Proposed"} and reader.panel.assessment.verdict.category is None


def test_one_key_accepts_or_rejects_a_proposal_and_moves_on(host, reader, monkeypatch):
    finds(monkeypatch, SPICULATED, SOLID, PART_SOLID)
    reader.press("findButton")
    assert host.view_node().GetSliceOffset() == pytest.approx(SPICULATED[2], abs=3) and "P1" in reader.captions()
    assert reader.drawing.outlines.node.GetSegmentation().GetSegment("P1").GetColor() == pytest.approx(
        PROPOSED, abs=0.01
    )
    assert "Nodule 1" not in report(reader)

    host.key("X")
    assert reader.finding.id == "P2" and host.view_node().GetSliceOffset() == pytest.approx(SOLID[2], abs=3)
    host.key("A")
    assert (reader.column("#"), reader.finding.id) == (["1", "P3"], "P3")
    assert reader.panel.assessment.verdict.label == "4A (provisional)"
    host.key("X")
    host.key("X")
    assert (reader.column("#"), reader.panel.assessment.verdict.label) == (["1"], "4A")
    reader.press("findButton")
    assert reader.column("#") == ["1"], "what was judged is not proposed again"


def test_proposals_are_saved_with_the_scene(host, reader, monkeypatch, tmp_path):
    finds(monkeypatch, SOLID, SPICULATED)
    reader.press("findButton")
    rows = reader.rows()
    host.save_scene(tmp_path / "scene.mrb")
    host.close_scene()
    host.load_scene(tmp_path / "scene.mrb")
    assert reader.rows() == rows
    host.key("A")
    assert reader.column("#") == ["1", "P2"]


def test_none_found_is_category_1_only_once_the_reader_says_so(host, reader, monkeypatch):
    finds(monkeypatch)
    reader.press("findButton")
    assert "does not rule" in host.message and reader.panel.assessment.verdict.category is None
    reader.press("no_nodules")
    assert reader.panel.assessment.verdict.label == "1"


def test_the_search_shows_its_progress_lets_the_reader_click_and_can_be_cancelled(host, reader, monkeypatch):
    def endless(_scan, *, progress, **_):
        while True:
            progress(1, 4)
            threading.Event().wait(0.01)

    monkeypatch.setattr(search, "find_nodules", endless)
    host.press("findButton", wait=False)
    while host.find("progressBar").value != 1:
        qt.QApplication.processEvents()
    reader.panel.action(reader.logic.add_nodule)(SOLID)
    host.press("cancelButton")
    assert reader.column("#") == ["1"] and not reader.logic.case.searched
    assert host.find("findButton").enabled and not host.find("progressBar").visible


def test_thick_slices_are_not_searched(host):
    reader = Reader(host, host.add_scan(phantom().scan.crop(np.s_[::6, ::2, ::2])))
    reader.press("findButton")
    assert host.refused and "Search it by eye" in host.message


def test_with_a_prior_a_new_proposal_comes_first(host, monkeypatch):
    reader = Reader(host, host.add_scan(phantom().scan))
    earlier = small_phantom(nodules=without("solid")).scan
    reader.choose("priorSelector", host.add_scan(Scan.from_array(earlier.array, replace(earlier.grid))))
    finds(monkeypatch, SPICULATED, SOLID)
    reader.press("findButton")
    assert (reader.column("#"), reader.finding.id) == (["P2", "P1"], "P2")
    assert reader.column("Change")[0] == "not seen"


def test_a_key_shows_a_slab_and_a_click_in_it_reaches_the_nodule_behind(host, reader):
    axial, above = host.view_node(), np.add(SOLID, (0, 0, 9))
    assert max(host.colour_at(flip(above))) < 120
    host.key("M")
    assert axial.GetSlabReconstructionEnabled() and max(host.colour_at(flip(above))) > 150
    assert max(host.colour_at(flip(np.add(SOLID, (0, 0, 13))))) < 120, "it reaches 5 mm either way"
    reader.click(above)
    assert reader.finding.center == pytest.approx(SOLID, abs=1.5)
    host.open("SegmentEditor")
    assert not axial.GetSlabReconstructionEnabled()


@pytest.mark.parametrize(("tool", "half_mm"), [("offeredLineButton", (10, 0, 0)), ("offeredBoxButton", (10, 8, 0))])
def test_a_refused_click_offers_a_line_and_a_box_which_give_an_outline_in_one_stroke(host, reader, tool, half_mm):
    reader.find("reportPage")
    reader.click(CHEST_WALL)
    assert slices.field_mm(host.view_node("Green")) > 150, "the largest mass would be in view"
    host.press(tool)
    assert host.message.startswith("Drag from")
    reader.drag(np.subtract(CHEST_WALL, half_mm), np.add(CHEST_WALL, half_mm))
    assert reader.column("#") == ["1"] and reader.column("mm")[0].endswith("!")
    assert host.refused and "Check it" in host.message
    assert reader.finding.nodule.center == pytest.approx(CHEST_WALL, abs=5)
    assert not reader.drawing.armed_ends and reader.drawing.corners.node is None


def test_a_line_of_two_clicks_adds_a_nodule_and_leaves_its_neighbour(reader):
    reader.click(SOLID)
    first = reader.finding
    reader.click(np.subtract(SPICULATED, (8, 0, 0)), np.add(SPICULATED, (8, 0, 0)), tool="lineButton")
    assert reader.logic.case.findings[0] is first and reader.finding.center == pytest.approx(SPICULATED, abs=2)
