"""What HRCTParenchyma shows, and its report."""

import json

import numpy as np
import SimpleITK as sitk
import slicer

from HRCTParenchymaLib import logic as logic_file
from lungcad import label_parenchyma, read_scan
from LungCADCoreLib import anatomy_display, application
from Testing.data import DATA, real_ct
from Testing.driver import descendants
from Testing.modules.parenchyma.helpers import (
    cells,
    deep_in,
    diseased,
    expected,
    is_grey,
    label_layer,
    of_class,
    phantom,
    shares,
    shown,
    tick,
)
from Testing.modules.scenes import move
from Testing.synthetic_dicom import write_series


def test_choosing_a_ct_shows_it_in_a_lung_window(host, ct):
    assert (ct.GetDisplayNode().GetWindow(), ct.GetDisplayNode().GetLevel()) == (1500, -600)
    assert host.view().sliceLogic().GetBackgroundLayer().GetVolumeNode() is ct


def test_one_button_paints_the_librarys_labels_with_a_legend_and_shares(host, logic, painted):
    assert np.array_equal(shown(logic), expected().label_array)
    rows = cells(host, "classTable")
    assert "severe centrilobular or panlobular" in rows[2][0]
    assert [row[1] for row in rows] == shares(expected().label_array, expected().legend)
    assert "bronchiolitis obliterans" in host.find("notices").text
    red, _green, blue = host.colour_at(deep_in(painted, diseased()))
    assert red > blue + 30
    assert cells(host, "densityTable")[0][0] == "both lungs"
    assert host.find("apexToBasePlot").pixmap.width() > 300


def test_normal_lung_is_tinted_only_on_request(host, logic, painted):
    point, colours = deep_in(painted, of_class("NL")), logic.overlay.shown.GetDisplayNode().GetColorNode()
    assert is_grey(host.colour_at(point))
    assert not colours.GetColorDefined(expected().classes["NL"])  # nor is it in the view's legend
    tick(host, "NL", True)
    red, _green, blue = host.colour_at(point)
    assert blue > red + 30


def test_painting_again_keeps_the_names_of_the_label_maps(host, logic, painted):
    host.press("paintButton")
    assert logic.overlay.shown.GetName() == "Parenchyma labels"


def test_the_legend_leaves_and_enters_the_view_with_its_labels(host, logic, painted):
    def has_legend():
        host.settle()
        actors = host.renderer().GetRenderWindow().GetRenderers()
        props = (prop for renderer in actors for prop in renderer.GetViewProps())
        return any(prop.IsA("vtkScalarBarActor") and prop.GetVisibility() for prop in props)

    assert has_legend()
    slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed").SetLabelVolumeID(None)  # as Segment Editor does
    assert not has_legend()
    logic.show()
    assert has_legend()


def test_the_tinted_disease_stands_in_the_3d_view_until_another_ct_is_chosen(host, logic, painted):
    def solid():
        host.settle()
        models = anatomy_display.shared().contents.models
        return {entry.name: model for entry, model in models.items() if model.GetDisplayVisibility()}

    assert "NL" not in solid()
    assert anatomy_display.shared().node.GetSegmentation().GetNumberOfSegments()  # though a slab has no lobes
    view = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLViewNode")
    assert view.GetOrientationMarkerType() and not view.GetBoxVisible()  # the box would stand beside the lungs
    bounds = [0.0] * 6
    solid()["CLE"].GetRASBounds(bounds)
    points = phantom().scan.grid.to_lps(np.argwhere(diseased())) * (-1, -1, 1)
    assert np.allclose(np.reshape(bounds, (3, 2)).T.mean(axis=0), (points.min(0) + points.max(0)) / 2, atol=15)
    tick(host, "CLE", False)
    assert "CLE" not in solid()
    tick(host, "CLE", True)
    host.choose("ctSelector", host.add_scan(phantom(1).scan, "Other patient"))
    assert solid() == {}


def test_the_normalised_figure_comes_first_and_its_mask_is_an_overlay(host, logic, painted):
    whole, mask = expected().numbers.whole, expected().density_array
    figures = [f"{whole.normalised_laa950_percent:.1f}%", f"({whole.laa950_percent:.1f}%)"]
    assert cells(host, "lobeTable")[0][2:4] == figures
    host.pick("mapBox", "Density mask")
    assert label_layer() == logic.overlay.shown.GetID()
    assert np.array_equal(shown(logic), mask)
    assert cells(host, "classTable")[1][1] == f"{100 * (mask == 2).sum() / (expected().lung_array > 0).sum():.1f}%"
    point = deep_in(painted, mask == 2)
    red, _green, blue = host.colour_at(point)
    assert red > blue + 30
    host.hover(point)
    assert "below -950" in host.find("cursorText").text


def test_the_cursor_reads_the_class_and_its_confidence(host, painted):
    point = deep_in(painted, of_class("NL"))
    host.hover(point)
    _entry, confidence = expected().class_at(np.multiply(point, (-1, -1, 1)))
    assert host.find("cursorText").text == f"NL: normal lung, confidence {confidence:.0%}"
    host.hover(np.add(point, (400, 0, 0)))
    assert host.find("cursorText").text == ""


def test_display_controls_change_the_picture_and_compute_nothing(host, logic, painted, monkeypatch):
    monkeypatch.setattr(logic_file, "Painting", None)
    point, nodes = deep_in(painted, diseased()), host.nodes()
    tinted = host.colour_at(point)

    host.find("opacitySlider").value = 100
    assert np.allclose(host.colour_at(point), expected().legend[1].colour, atol=2)
    host.find("opacitySlider").value = 60

    for toggle in (
        lambda: host.key("O"),
        lambda: host.press("overlayBox"),
        lambda: tick(host, "CLE", not host.find("classTable").item(1, 0).checkState()),
    ):
        toggle()
        assert is_grey(host.colour_at(point))
        toggle()
        assert host.colour_at(point) == tinted

    for percent in (95, 60):
        host.find("confidenceSlider").value = percent
        unsure = (expected().confidence_array < percent) & (expected().confidence_array > 0)
        assert unsure.any()
        assert np.array_equal(shown(logic), np.where(unsure, len(expected().legend) + 1, expected().label_array))
        assert np.array_equal(logic.result.label_array, expected().label_array)
    host.find("confidenceSlider").value = 0
    assert host.nodes() == nodes


def test_a_simulated_class_says_so_in_both_legends(host, logic, ct):
    logic.set_model("air-trapping")
    host.press("paintButton")
    colours, warning = logic.overlay.shown.GetDisplayNode().GetColorNode(), "(simulated, not validated)"
    assert any(warning in row[0] for row in cells(host, "classTable"))
    assert any(warning in colours.GetColorName(index) for index in range(colours.GetNumberOfColors()))


def test_a_message_scrolls_into_sight(host, painted):
    host.find("numbersSection").collapsed = False
    host.settle()
    bar = host.scroll_area.verticalScrollBar()
    bar.setValue(bar.maximum)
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


def test_painting_neither_widens_the_panel_nor_cuts_its_text_on_return(host, ct):
    width = host.panel_width()
    host.open("SegmentEditor")
    host.open("HRCTParenchyma")
    host.press("paintButton")
    assert host.clipped() == []
    numbers = host.find("numbersSection")
    numbers.collapsed = False
    host.settle()
    assert numbers.height >= numbers.heightForWidth(numbers.width)
    for section in ("anatomySection", "inputsSection", "teachSection", "reportSection"):
        host.find(section).collapsed = False
    assert host.clipped() == []
    host.open("LungNoduleCAD")
    host.open("HRCTParenchyma")
    assert host.clipped() == []
    assert host.panel_width() == width <= 440


def test_every_control_has_a_tooltip(host, painted):
    kinds = ("QPushButton", "QCheckBox", "QSlider", "QSpinBox", "QTableWidget")
    panel = slicer.util.getModuleWidget("HRCTParenchyma").panel.widget
    assert all(control.toolTip for control in descendants(panel) if any(map(control.inherits, kinds)))
    assert "not for diagnosis" in host.find("researchUse").text


def test_the_plot_follows_the_theme(host, painted):
    light = host.find("apexToBasePlot").pixmap.toImage()
    host.set_theme(dark=True)
    host.open("SegmentEditor")
    host.open("HRCTParenchyma")
    assert host.find("apexToBasePlot").pixmap.toImage() != light


@real_ct
def test_a_real_ct_gets_the_librarys_labels(host, logic):
    path = DATA / "scans" / "R01-001_1mm_slab.nrrd"
    host.choose("ctSelector", host.load(path))
    host.press("paintButton")
    assert np.array_equal(shown(logic), label_parenchyma(read_scan(path)).label_array)
    assert logic.result.numbers.whole.class_percent["NL"] > 50
