"""Correcting a nodule by hand."""

import numpy as np
import pytest
import SimpleITK as sitk

from lungcad.export import export_nodules
from LungCADCoreLib import application
from LungCADCoreLib.segments import add_segmentation, write_segment
from LungNoduleCADLib.logic.places import holds
from Testing import shapes
from Testing.modules.nodule_reader import CHEST_WALL, PART_SOLID, SOLID, SPICULATED, Reader, ball, phantom


@pytest.fixture
def reader(host):
    reader = Reader(host, host.add_scan(phantom().scan))
    reader.click(SOLID)
    reader.click_cell(0)
    return reader


def test_the_slider_and_clicks_reshape_the_outline_and_can_be_undone(host, reader):
    first, beside, edge = reader.finding.nodule, np.add(SOLID, (7, 0, 0)), np.add(SOLID, (-3.5, 0, 0))
    reader.find("sizeSlider").value = 3
    assert reader.finding.nodule.volume_mm3 > 1.1 * first.volume_mm3
    reader.press("undoButton")
    assert (reader.finding.nodule, reader.find("sizeSlider").value) == (first, 0)

    assert not holds(first, beside) and holds(first, edge)
    reader.click(beside, tool="includeButton")
    reader.click(edge, tool="excludeButton")
    assert holds(reader.finding.nodule, beside) and not holds(reader.finding.nodule, edge)
    host.key("Ctrl+Z")
    assert holds(reader.finding.nodule, edge) and reader.drawing.exclude.node is None
    host.key("Ctrl+Y")
    assert not holds(reader.finding.nodule, edge)
    reader.press("resetButton")
    assert reader.finding.nodule.volume_mm3 == first.volume_mm3


def test_an_outline_with_a_waist_waits_until_it_is_confirmed_or_parted(host):
    scan, _ = shapes.scene(lambda points: shapes.ball(3.4)(points) | shapes.ball(3.2, (6.4, 0, 0))(points))
    reader = Reader(host, host.add_scan(scan))
    reader.click((0, 0, 0))
    reader.press("screening")
    assert (reader.column("Category"), reader.column("mm³")) == (["4A?"], ["\N{EN DASH}"])
    reader.press("confirmOutlineButton")
    assert reader.column("Category") == ["4A"] and "!" not in reader.column("mm")[0]
    assert not reader.find("confirmOutlineButton").visible
    reader.press("undoButton")
    reader.press("partNoduleButton")
    assert reader.column("Category") == ["3", "3"]
    assert [float(size.split()[0]) for size in reader.column("mm")] == pytest.approx([6.8, 6.4], abs=0.5)
    reader.press("undoButton")
    assert reader.column("Category") == ["4A?"]


def test_a_type_in_doubt_is_asked_beside_its_reason(host):
    reader = Reader(host, host.add_scan(shapes.scene(shapes.ball(7), hu=-700, others=shapes.ball(5))[0]))
    reader.click((0, 0, 0))
    reader.press("screening")
    assert reader.column("Category") == ["4A?"] and "rim of ground glass" in reader.text("noduleRule")
    reader.press("askType_solid")
    assert reader.column("Category") == ["4A"] and not reader.find("askType_solid").visible


def test_the_outline_stays_inside_a_box_that_is_dragged(host, reader):
    before = host.nodes()
    reader.press("boxCheck")
    side = (reader.finding.box.high[0], *np.mean([reader.finding.box.low, reader.finding.box.high], axis=0)[1:])
    reader.drag(side, (SOLID[0] + 2, *side[1:]))
    assert reader.finding.box.high[0] == pytest.approx(SOLID[0] + 2, abs=0.5)
    assert holds(reader.finding.nodule, SOLID) and not holds(reader.finding.nodule, np.add(SOLID, (4, 0, 0)))
    reader.press("boxCheck")
    assert host.nodes() == before


def test_the_category_follows_a_dragged_ruler(host, reader):
    reader.press("screening")
    assert reader.rows()[0]["Category"] == "4A"
    measured = reader.finding.diameters
    start, end = np.array([measured.long.start, measured.long.end])
    view = {"axial": "Red", "coronal": "Green", "sagittal": "Yellow"}[measured.plane]
    reader.drag(end, end + 14 * (end - start) / measured.long.length_mm, view)
    assert reader.finding.diameters.long.length_mm == pytest.approx(measured.long.length_mm + 14, abs=0.5)
    assert (reader.finding.rulers.plane, reader.rows()[0]["Category"]) == (measured.plane, "4B")


def test_rulers_can_be_drawn_where_no_outline_is_found(host, reader):
    reader.click(CHEST_WALL)
    reader.press("screening")
    ends = np.add(CHEST_WALL, [(-4, 0, 0), (4, 0, 0), (0, -3, 0), (0, 3, 0)])
    reader.click(*ends[:3], tool="rulersButton")
    assert reader.finding.rulers is None and reader.drawing.rulers.lines() == []
    reader.click(*ends, tool="rulersButton")
    assert [reader.rows()[1][name] for name in ("mm", "Category", "Score")] == ["7.0\nedited", "Needs input", ""]
    reader.set_cell(1, "Type", "Solid")
    assert reader.rows()[1]["Category"] == "3"
    assert "8.0 \N{MULTIPLICATION SIGN} 6.0 mm" in reader.captions()


def test_outlines_from_another_tool_are_measured_and_scored(host, reader, tmp_path, monkeypatch):
    theirs, grid = add_segmentation("Theirs", reader.logic.ct), phantom().scan.grid
    write_segment(theirs, "a", ball(grid, SOLID, 13), "Same one", (1, 0, 0))
    write_segment(theirs, "b", ball(grid, PART_SOLID, 16), "<b>", (1, 0, 0))
    write_segment(theirs, "c", ball(grid, PART_SOLID, 8), "Its solid part", (1, 0, 0))
    reader.choose("importSelector", theirs)
    rows = reader.rows()
    assert [finding.name for finding in reader.logic.case.findings] == ["Nodule 1", "<b>"]
    assert [float(row["mm"].removesuffix("import")) for row in rows] == pytest.approx([13, 16], abs=1.2)
    assert all(row["Score"] for row in rows)

    export_nodules(tmp_path, phantom().scan, reader.logic.case)
    reader.press("undoButton")
    monkeypatch.setattr(application, "choose_file", lambda *_: tmp_path / "nodules.seg.nrrd")
    reader.press("importButton")
    assert reader.rows() == rows


def test_an_imported_outline_takes_the_box_out_of_the_views(reader):
    reader.press("boxCheck")
    assert reader.drawing.box.node is not None
    theirs = add_segmentation("Theirs", reader.logic.ct)
    write_segment(theirs, "a", ball(phantom().scan.grid, reader.finding.center, 11), "Lesion", (1, 0, 0))
    reader.choose("importSelector", theirs)
    assert reader.finding.outline_status == "imported" and reader.drawing.box.node is None


def test_two_nodules_under_one_label_are_imported_as_two(host, reader):
    theirs, grid = add_segmentation("Theirs", reader.logic.ct), phantom().scan.grid
    whole = grid.image(np.zeros(grid.shape, np.uint8))
    both = [sitk.Resample(ball(grid, *each), whole) for each in ((SPICULATED, 16), (PART_SOLID, 12))]
    write_segment(theirs, "a", both[0] | both[1], "Lesions", (1, 0, 0))
    reader.choose("importSelector", theirs)
    assert [finding.name for finding in reader.logic.case.findings] == ["Nodule 1", "Lesions (1)", "Lesions (2)"]
