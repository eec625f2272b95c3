"""The panel itself: few clicks, a small screen, and no traces in the application."""

import itertools

import numpy as np
import pytest
import qt
import slicer
from hypothesis import given
from hypothesis import strategies as st

from lungcad.case import QUESTIONS, Finding
from LungCADCoreLib import application
from LungCADCoreLib.coordinates import flip
from LungCADCoreLib.state import VolumeState
from LungNoduleCADLib.display import pointer, slices
from LungNoduleCADLib.panel.table import share_width
from Testing.driver import descendants
from Testing.manual import run_examples
from Testing.modules.nodule_reader import CHEST_WALL, PART_SOLID, SOLID, SPICULATED, Reader, phantom

SPACE_ON_A_LAPTOP_PX = 545
"""What desktop Slicer leaves a module in a window of 1366 x 768."""


@pytest.fixture
def reader(host):
    return Reader(host, host.add_scan(phantom().scan))


def cut_cells(host):
    """The texts that Qt would need more room for than their cells have."""
    table = host.find("noduleTable")
    metrics, cut = qt.QFontMetrics(table.font), []
    assert sum(table.columnWidth(n) for n in range(table.columnCount)) <= table.viewport().width
    for row, column in itertools.product(range(table.rowCount), range(table.columnCount)):
        room, text = qt.QRect(0, 0, table.columnWidth(column) - 7, table.rowHeight(row)), table.item(row, column).text()
        needed = metrics.boundingRect(room, int(qt.Qt.TextWordWrap), text)
        cut += [text] * (needed.width() > room.width() or needed.height() > room.height())
    return cut


def test_a_loaded_ct_becomes_a_copied_report_in_four_clicks_and_one_for_each_further_nodule(host):
    ct = host.add_scan(phantom().scan)
    host.open("LungNoduleCAD")
    host.press("clickButton")
    host.click_lps(ct, SOLID)
    host.press("screening")
    host.press("copyButton")
    assert "Lung-RADS v2022: 4A" in qt.QApplication.clipboard().text()
    host.click_lps(ct, SPICULATED)
    host.press("copyButton")
    assert "Lung-RADS v2022: 4B" in qt.QApplication.clipboard().text()

    host.close_scene()
    host.add_scan(phantom().scan)
    host.settle()
    assert host.find("screening").checked and not host.find("incidental").checked


def test_lobe_and_type_are_changed_in_the_row(reader):
    reader.click(SOLID, SPICULATED)
    reader.set_cell(0, "Lobe", "Right middle lobe")
    reader.set_cell(0, "Type", "Ground glass")
    assert (reader.finding.id, reader.finding.lobe, reader.finding.nodule_type) == (
        "1",
        "right middle lobe",
        "ground glass",
    )
    assert (reader.rows()[0]["Lobe"], reader.column("Type")) == ("RML", ["Ground glass", "Solid"])
    reader.set_cell(0, "Type", "Automatic")
    assert reader.column("Type") == ["Solid", "Solid"]


def test_nothing_is_cut_off_or_moves_the_images_on_any_page(host, reader):
    width, view_width = host.panel_width(), host.view().widget.width
    reader.click(SOLID, CHEST_WALL, SPICULATED, PART_SOLID)
    reader.type("typedSize", "6")
    reader.set_cell(0, "Type", "Ground glass")
    for context in ("incidental", "screening"):
        reader.press(context)
        assert cut_cells(host) == []
        host.open("SegmentEditor")
        host.open("LungNoduleCAD")
        for page in reader.panel.tabs.pages:
            reader.find(page.widget.objectName)
            assert host.clipped() == []
    assert reader.panel.widget.minimumWidth <= 440
    assert (host.panel_width(), host.view().widget.width) == (width, view_width)
    table = host.find("noduleTable")
    assert table.rowHeight(1) <= table.rowHeight(0), "the failed click's row"


def places(host, *names):
    host.settle()
    return [host.find(name).mapTo(host.panel, qt.QPoint()).y() for name in names]


def test_rows_and_tabs_hold_still_while_nodules_messages_and_progress_come_and_go(host, reader):
    before = places(host, "noduleTable", "pageTabs")
    steps = (
        lambda: reader.click(SOLID, SPICULATED),
        lambda: reader.press("screening"),
        lambda: reader.press("copyButton"),
        lambda: reader.click(CHEST_WALL),
        reader.panel.progress_row.show,
    )
    for step in steps:
        step()
        assert places(host, "noduleTable", "pageTabs") == before
    table = host.find("noduleTable")
    assert table.viewport().rect.contains(table.visualItemRect(table.item(table.currentRow(), 0)))


def test_the_questions_hold_still_while_they_are_answered(host, reader):
    reader.click(SOLID)
    reader.press("screening")
    reader.type("age_years", "63")
    before = places(host, "sex", "emphysema", "suspicious")
    for answer in ("sex_female", "countMarked", "family_history_False", "emphysema_False", "suspicious"):
        reader.press(answer)
        assert places(host, "sex", "emphysema", "suspicious") == before


def test_table_verdict_score_and_map_fit_a_laptop(host, reader):
    reader.click(SOLID, SPICULATED, PART_SOLID)
    reader.press("incidental")
    for name in ("noduleTable", "noduleRule", "scoreMeaning", "radiusMap"):
        widget = reader.find(name)
        assert widget.visible and widget.mapTo(host.panel, qt.QPoint(0, widget.height)).y() < SPACE_ON_A_LAPTOP_PX


def test_a_long_table_scrolls_and_keeps_the_selected_row_in_sight(host, reader):
    reader.click(SOLID)
    first = reader.finding
    for number in range(2, 31):
        reader.logic.put(Finding(str(number), f"Nodule {number}", (number * 4.0 - 60, -95.0, 0.0)))
    reader.logic.select("20")
    reader.logic.change(first.id, rulers=first.diameters)
    reader.panel.update()
    table = reader.find("noduleTable")
    assert table.height < slicer.util.mainWindow().height / 2 and cut_cells(host) == []
    assert table.viewport().rect.contains(table.visualItemRect(table.item(19, 0)))


@given(st.lists(st.tuples(st.integers(5, 80), st.integers(0, 80)), min_size=1, max_size=8), st.integers(0, 300))
def test_columns_get_their_least_width_and_fill_the_table(columns, spare):
    least, wanted = [low for low, _more in columns], [low + more for low, more in columns]
    widths = share_width(least, wanted, sum(least) + spare)
    assert sum(widths) == sum(least) + spare
    assert all(np.greater_equal(widths, wanted if sum(wanted) <= sum(widths) else least))


def test_a_new_nodule_is_zoomed_in_on_but_the_image_under_the_mouse_stays(host, reader):
    axial, coronal = host.view_node("Red"), host.view_node("Green")
    whole_mm, middle = slices.field_mm(axial), slices.middle(axial)
    reader.click(SOLID)
    assert slices.field_mm(axial) == whole_mm and slices.middle(axial)[:2] == pytest.approx(middle[:2], abs=2)
    assert slices.field_mm(coronal) < 80 and slices.middle(coronal) == pytest.approx(flip(SOLID), abs=3)
    reader.click_cell(0)
    assert slices.field_mm(axial) < 80
    reader.press("clickButton")
    assert slices.field_mm(axial) == pytest.approx(whole_mm), "the search goes on in the whole slice"
    host.click_lps(reader.logic.ct, CHEST_WALL)
    middle = slices.middle(axial)
    host.key("Ctrl+Z")
    assert (slices.field_mm(axial), slices.middle(axial)) == (pytest.approx(whole_mm), middle)


def test_each_slice_through_a_nodule_has_its_number_and_no_caption_lies_on_another(host, reader):
    reader.click(SOLID, PART_SOLID)
    reader.press("clickButton")
    slices.frame(host.view_node(), slices.middle(host.view_node()), 500)
    assert reader.captions() == ["1", "2"], "lengths would hide the lung in a view of the whole slice"
    reader.click_cell(1)
    axial, sizes = host.view_node(), reader.finding.diameters
    assert f"{sizes.long.length_mm:.1f} × {sizes.short.length_mm:.1f} mm" in reader.captions()  # noqa: RUF001
    places = [place for _text, place in reader.panel.display.captions.texts["Red"]]
    assert len(places) >= 3
    for one, other in itertools.combinations(places, 2):
        assert min(one[2], other[2]) <= max(one[0], other[0]) or min(one[3], other[3]) <= max(one[1], other[1])
    axial.JumpSliceByOffsetting(0, 0, SOLID[2] + 4)
    assert reader.captions() == ["1", "2"]
    axial.JumpSliceByOffsetting(0, 0, SOLID[2] + 20)
    assert reader.captions() == []


def test_placing_leaves_the_mouse_as_it_found_it(host, reader):
    mouse = pointer.interaction_node()
    reader.press("clickButton")
    host.click_lps(reader.logic.ct, SOLID)
    mouse.SetCurrentInteractionMode(mouse.ViewTransform)  # as a right click does
    host.settle()
    assert not mouse.GetPlaceModePersistence()
    assert pointer.selection_node().GetActivePlaceNodeID() != reader.drawing.seeds.node.GetID()
    reader.press("clickButton")
    host.close_scene()
    assert not mouse.GetPlaceModePersistence() and pointer.armed_node() is None


def test_another_patients_scan_on_view_hides_the_nodules_in_3d_too(host, reader):
    reader.click(SOLID)
    model, other = reader.drawing.surfaces.node("1"), host.add_scan(phantom().scan, "Other")
    displays = [model.GetNthDisplayNode(n) for n in range(model.GetNumberOfDisplayNodes())]
    application.show_volume(other)
    host.settle()
    assert not model.GetDisplayNode().GetVisibility() and reader.captions() == []
    host.choose("ctSelector", other)
    assert not any(display.GetVisibility() for display in displays)


@pytest.mark.parametrize("key", ["Reading", "Finding1", "FindingIDs", "Selected"])
@pytest.mark.parametrize("damage", ['{"format": "lungc', "7"])
def test_damaged_json_in_a_scene_is_named_or_harmless_and_left_as_it_is(host, reader, key, damage):
    reader.click(SOLID)
    ct = reader.logic.ct
    host.choose("ctSelector", None)
    node = VolumeState("LungNoduleCAD", ct).node
    node.SetParameter(key, damage)
    host.choose("ctSelector", ct)
    assert "damaged" in host.message or (key == "Selected" and len(reader.rows()) == 1)
    assert node.GetParameter(key) == damage


def test_every_input_that_a_rule_can_ask_for_has_a_field(host):
    pages = Reader(host).panel.tabs.pages
    in_the_table_or_above = {"context", "lobe", "nodule_type"}
    only_without_a_reader = {"confirmed"}
    fields = {row.asks for page in pages for row in page.rows}
    assert set(QUESTIONS) <= fields | in_the_table_or_above | only_without_a_reader


def test_every_control_has_a_tooltip(host):
    kinds = "QAbstractButton", "QAbstractSlider", "QComboBox", "QLineEdit", "QPlainTextEdit"
    controls = [each for each in descendants(Reader(host).panel.widget) if any(map(each.inherits, kinds))]
    ours = [control for control in controls if control.objectName[:1].islower() and control.objectName[:3] != "qt_"]
    assert len(ours) > 50
    assert [control.objectName for control in ours if not control.toolTip] == []


def test_the_tutorials_script_runs(host):
    host.add_scan(phantom().scan, "MyCT")
    names = run_examples("nodule-tutorial.md", slicer=slicer)
    assert names["finding"].nodule.volume_mm3 == pytest.approx(phantom().nodule("solid").volume_mm3, rel=0.3)
    assert names["panel"].assessment.verdict.label == "4A"
