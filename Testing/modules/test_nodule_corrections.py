"""Correcting a nodule by hand."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from lungcad.export import export_nodules
from LungCADCoreLib import application
from LungCADCoreLib.segments import add_segmentation, read_segment, write_segment
from LungNoduleCADLib.logic.places import holds
from Testing.modules.nodule_reader import CHEST_WALL, PART_SOLID, SOLID, SPICULATED, Reader, ball, phantom


@pytest.fixture
def reader(host):
    reader = Reader(host, host.add_scan(phantom().scan))
    reader.click(SOLID)
    reader.unfold("correct")
    host.key("Z")
    return reader


def volume_mm3(mask):
    return sitk.GetArrayViewFromImage(mask).sum() * np.prod(mask.GetSpacing())


def test_the_slider_and_clicks_reshape_the_outline_and_can_be_undone(host, reader):
    first, beside, edge = reader.finding.nodule, np.add(SOLID, (7, 0, 0)), np.add(SOLID, (-3.5, 0, 0))
    host.find("sizeSlider").value = 3
    assert reader.finding.nodule.volume_mm3 > 1.1 * first.volume_mm3
    host.press("undoButton")
    assert (reader.finding.nodule, host.find("sizeSlider").value) == (first, 0)

    assert not holds(first, beside) and holds(first, edge)
    reader.click(beside, tool="includeButton")
    reader.click(edge, tool="excludeButton")
    assert holds(reader.finding.nodule, beside) and not holds(reader.finding.nodule, edge)
    host.key("Ctrl+Z")
    assert holds(reader.finding.nodule, edge) and reader.drawing.exclude.node is None
    host.key("Ctrl+Y")
    assert not holds(reader.finding.nodule, edge)
    host.press("resetButton")
    assert reader.finding.nodule.volume_mm3 == first.volume_mm3


def test_the_outline_stays_inside_a_box_that_is_dragged(host, reader):
    before = host.nodes()
    host.press("boxCheck")
    side = (reader.finding.box.high[0], *np.mean([reader.finding.box.low, reader.finding.box.high], axis=0)[1:])
    reader.drag(side, (SOLID[0] + 2, *side[1:]))
    assert reader.finding.box.high[0] == pytest.approx(SOLID[0] + 2, abs=0.5)
    assert holds(reader.finding.nodule, SOLID) and not holds(reader.finding.nodule, np.add(SOLID, (4, 0, 0)))
    host.press("boxCheck")
    assert host.nodes() == before


def test_the_category_follows_a_dragged_ruler(host, reader):
    reader.unfold("categorise")
    reader.pick("context", "Screening")
    assert reader.rows()[0]["Category"] == "4A"
    measured = reader.finding.diameters
    start, end = np.array([measured.long.start, measured.long.end])
    view = {"axial": "Red", "coronal": "Green", "sagittal": "Yellow"}[measured.plane]
    reader.drag(end, end + 14 * (end - start) / measured.long.length_mm, view)
    assert reader.finding.diameters.long.length_mm == pytest.approx(measured.long.length_mm + 14, abs=0.5)
    assert (reader.finding.rulers.plane, reader.rows()[0]["Category"]) == (measured.plane, "4B")


def test_rulers_can_be_drawn_where_no_outline_is_found(host, reader):
    reader.click(CHEST_WALL)
    reader.unfold("categorise")
    reader.pick("context", "Screening")
    ends = np.add(CHEST_WALL, [(-4, 0, 0), (4, 0, 0), (0, -3, 0), (0, 3, 0)])
    reader.click(*ends[:3], tool="rulersButton")
    assert reader.finding.rulers is None and reader.drawing.rulers.lines[0].node is None
    reader.click(*ends, tool="rulersButton")
    assert [reader.rows()[1][name] for name in ("mm", "Category", "Score")] == ["7.0", "Needs input", ""]
    reader.pick("typeOverride", "Solid")
    assert reader.rows()[1]["Category"] == "3"
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")) == 2


def test_an_outline_edited_in_segment_editor_is_measured_and_outlasts_every_recomputation(host, reader):
    reader.pick("spiculatedOverride", "Yes")
    host.press("editButton")
    assert slicer.util.getModuleWidget("SegmentEditor").editor.segment_id == "1"
    stroke = ball(phantom().scan.grid, SOLID, 16)
    reader.paint("1", stroke, mode="MODE_MERGE_MAX")
    host.open("LungNoduleCAD")
    edited = reader.finding.nodule
    assert (edited.outline_source, volume_mm3(edited.mask)) == ("user", pytest.approx(volume_mm3(stroke)))

    reader.drag(SOLID, np.add(SOLID, (2, 2, 0)))
    reader.unfold("methods", "categorise")
    reader.pick("method", "The paper's")
    reader.type("age_years", "70")
    assert reader.finding.seed != SOLID
    assert (reader.finding.nodule.volume_mm3, reader.finding.spiculated) == (edited.volume_mm3, True)

    reader.drawing.seeds.node.SetNthControlPointPosition(0, np.multiply(SPICULATED, (-1, -1, 1)).tolist())
    host.settle()
    kept, added = reader.logic.case.findings
    assert (kept.nodule.volume_mm3, added.spiculated_override) == (edited.volume_mm3, None)
    assert "stays where it was" in host.message


def test_an_erased_outline_keeps_no_numbers_until_it_is_painted_again(host, reader):
    slicer.vtkSlicerSegmentationsModuleLogic.ClearSegment(reader.drawing.outlines.node, "1")
    host.settle()
    assert reader.finding.nodule is None and reader.rows()[0]["mm³"] == ""
    reader.paint("1", ball(phantom().scan.grid, SOLID, 12))
    assert float(reader.rows()[0]["mm"]) == pytest.approx(12, abs=1.2)
    reader.drawing.outlines.node.RemoveSegment("1")
    host.settle()
    assert reader.finding.nodule is None
    host.press("undoButton")
    assert volume_mm3(read_segment(reader.drawing.outlines.node, "1", reader.logic.ct)) == volume_mm3(
        reader.finding.nodule.mask
    )


def test_an_edited_solid_part_sets_the_solid_diameters_for_good(host, reader):
    reader.click(PART_SOLID)
    reader.paint("2-solid", ball(phantom().scan.grid, PART_SOLID, 12))
    edited = reader.finding.solid_diameters
    assert edited.mean_mm == pytest.approx(12, abs=1.2)
    host.find("sizeSlider").value = 1
    assert reader.finding.solid_diameters == edited


def test_outlines_from_another_tool_are_measured_and_scored(host, reader, tmp_path, monkeypatch):
    theirs, grid = add_segmentation("Theirs", reader.logic.ct), phantom().scan.grid
    write_segment(theirs, "a", ball(grid, SOLID, 13), "Same one", (1, 0, 0))
    write_segment(theirs, "b", ball(grid, PART_SOLID, 16), "<b>", (1, 0, 0))
    write_segment(theirs, "c", ball(grid, PART_SOLID, 8), "Its solid part", (1, 0, 0))
    host.choose("importSelector", theirs)
    rows = reader.rows()
    assert [finding.name for finding in reader.logic.case.findings] == ["Nodule 1", "<b>"]
    assert [float(row["mm"]) for row in rows] == pytest.approx([13, 16], abs=1.2)
    assert all(row["Score"] for row in rows)

    export_nodules(tmp_path, phantom().scan, reader.logic.case)
    host.press("undoButton")
    monkeypatch.setattr(application, "choose_file", lambda *_: tmp_path / "nodules.seg.nrrd")
    host.press("importButton")
    assert reader.rows() == rows
