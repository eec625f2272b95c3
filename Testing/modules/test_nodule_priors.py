"""Comparing with prior scans, side by side."""

from dataclasses import replace

import numpy as np
import pytest
import slicer

from lungcad import Scan
from lungcad.phantom import PlantedNodule, resized, small_phantom
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import flip
from LungNoduleCADLib.display import slices
from Testing.modules.nodule_reader import SOLID, Reader, ball, phantom

SLAB = np.s_[15:55, :, :]
SHIFTS = {"2023-01-15": np.array([20.0, -15.0, 300.0]), "2022-01-15": np.array([-30.0, 5.0, -200.0])}


def earlier(day, diameter_mm):
    scan = small_phantom(nodules=resized("solid", diameter_mm)).scan.crop(SLAB)
    return Scan.from_array(scan.array, replace(scan.grid, origin=scan.grid.origin + SHIFTS[day]))


@pytest.fixture(scope="module")
def scans():
    return {"2023-01-15": earlier("2023-01-15", 8), "2022-01-15": earlier("2022-01-15", 6)}


@pytest.fixture
def reader(host):
    reader = Reader(host, host.add_scan(phantom().scan.crop(SLAB)))
    reader.click(SOLID)
    reader.type("scanDate", "2024-01-15")
    return reader


def add_prior(reader, scans, day):
    volume = reader.host.add_scan(scans[day], f"CT of {day}")
    reader.choose("priorSelector", volume)
    reader.type("priorDate", day)
    return volume


def test_both_scans_scroll_pan_and_zoom_together_with_rulers_on_both(host, reader, scans):
    add_prior(reader, scans, "2023-01-15")
    now, then, shift = host.view_node("Red"), host.view_node("Yellow"), flip(SHIFTS["2023-01-15"])
    pair = reader.finding.comparison.pair
    for view, sizes in (("Red", pair.now.diameters), ("Yellow", pair.prior.diameters)):
        assert reader.captions(view)[0] == "1" and f"{sizes.short.length_mm:.1f} mm" in reader.captions(view)[1]

    def apart_mm():
        return np.linalg.norm(np.subtract(slices.middle(then), slices.middle(now)) - shift)

    now.SetSliceOffset(now.GetSliceOffset() + 12)
    assert apart_mm() < 2.5
    then.SetSliceOrigin(60, -20, 0)
    assert apart_mm() < 2.5 and abs(slices.middle(now)[0] + SOLID[0]) > 50
    then.SetFieldOfView(*np.multiply(then.GetFieldOfView(), (2, 2, 1)))
    assert slices.field_mm(now) == pytest.approx(slices.field_mm(then)) == pytest.approx(140, rel=0.05)

    reader.press("sideBySide")
    before = then.GetSliceOffset()
    now.SetSliceOffset(now.GetSliceOffset() + 5)
    assert not application.is_side_by_side() and then.GetSliceOffset() == before


def test_several_priors_are_each_matched_plotted_saved_and_removed(host, reader, scans, tmp_path):
    oldest = add_prior(reader, scans, "2022-01-15")
    latest = add_prior(reader, scans, "2023-01-15")
    visits = reader.panel.assessment.findings[0].history.visits
    assert [visit.comparison.nodule.measurements.diameters.mean_mm for visit in visits] == pytest.approx(
        [8, 6], abs=1.3
    )
    assert reader.find("volumePlot").visible and reader.column("Change") == [visits[0].label.replace(", ", "\n")]

    reader.pick("shownPrior", "2022")
    assert slices.views_of(oldest) == [host.view_node("Yellow")] and not slices.views_of(latest)
    assert visits[1].text in reader.text("comparison")
    there = SOLID + SHIFTS["2022-01-15"]
    reader.edit("editPriorButton").paint(ball(scans["2022-01-15"].grid, there, 7.5))
    reader.done()
    assert [each.by_reader for each in reader.logic.case.comparisons(reader.finding).values()] == [False, True]

    shown = reader.rows(), reader.text("comparison")
    host.save_scene(tmp_path / "scene.mrb")
    host.close_scene()
    assert not application.is_side_by_side()
    assert [host.view_node(name).GetOrientation() for name in ("Red", "Yellow")] == ["Axial", "Sagittal"]
    host.load_scene(tmp_path / "scene.mrb")
    assert (reader.rows(), reader.text("comparison")) == shown
    host.view_node().SetSliceOffset(-30)
    assert host.view_node("Yellow").GetSliceOffset() == pytest.approx(-230, abs=2.5)

    reader.press("removePriorButton")
    assert (reader.panel.prior.volume.GetName(), reader.rows()) == ("CT of 2023-01-15", shown[0])
    host.key("Ctrl+Z")
    assert (reader.panel.prior.volume.GetName(), reader.text("comparison")) == ("CT of 2022-01-15", shown[1])


def test_a_corrected_outline_is_measured_alike_with_its_match_again(reader, scans):
    add_prior(reader, scans, "2023-01-15")
    reader.paint(ball(phantom().scan.grid, SOLID, 15))
    assert reader.finding.comparison.pair.now.diameters.mean_mm == pytest.approx(15, abs=1.2)


def with_solid_balls(*balls):
    """The slab with a nodule for each (centre, diameter)."""
    return small_phantom(nodules=[PlantedNodule("solid", *each) for each in balls]).scan.crop(SLAB)


def test_two_nodules_in_the_priors_outline_give_no_change_until_it_is_corrected(host):
    grown, neighbour = (-78.0, -8.0, -20.0), (-72.3, -8.0, -20.0)
    prior = with_solid_balls((grown, 6.8), (neighbour, 6.4))
    reader = Reader(host, host.add_scan(with_solid_balls((grown, 9.8))))
    reader.click(grown)
    reader.type("scanDate", "2024-01-15")
    reader.press("screening")
    add_prior(reader, {"2023-01-15": prior}, "2023-01-15")
    reader.press("acceptButton")
    assert (reader.column("Change"), reader.column("Category")) == (["matched"], ["4A?"])
    assert "On the prior scan: It has a waist" in reader.text("noduleRule")
    assert reader.find("confirmOutlineButton").visible and not reader.find("partNoduleButton").visible

    reader.edit("editPriorButton").erase(ball(prior.grid, np.add(neighbour, (0.8, 0, 0)), 8.5))
    reader.done()
    assert reader.finding.comparison.pair.prior.diameters.mean_mm == pytest.approx(6.8, abs=0.5)
    assert "larger" in reader.text("comparison") and reader.column("Category")[0].startswith("4B")
    assert not reader.find("confirmOutlineButton").visible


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
    compared = [finding.comparison is not None for finding in reader.logic.case.findings]
    assert compared == {"delete the prior": [False], "switch modules": [True]}.get(upset, [])
    host.open("LungNoduleCAD")
    assert not reader.panel.busy and not host.refused


def test_the_prior_view_never_shows_the_wrong_scan_or_the_wrong_marks(host):
    part = phantom().scan.crop(np.s_[15:55, ::2, ::2])
    prior = host.add_scan(part, "Prior")
    reader = Reader(host, host.add_scan(part))
    reader.click(SOLID)
    reader.choose("priorSelector", prior)
    host.open("SegmentEditor")
    application.show_volume(reader.logic.ct)
    host.open("LungNoduleCAD")
    assert slices.views_of(prior) == [host.view_node("Yellow")]
    host.key("Ctrl+Z")
    assert (slices.views_of(prior), "Change" in reader.rows()[0], application.is_side_by_side()) == ([], False, False)
    application.show_volume(prior)
    host.settle()
    assert not reader.drawing.outlines.node.GetDisplayNode().GetVisibility()
