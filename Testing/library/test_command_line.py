"""`lungcad nodule` and `lungcad parenchyma`, as typed."""

import io
import os
import signal
import sys

import pytest
import SimpleITK as sitk

from lungcad import InputError, __version__
from lungcad.cli import main
from lungcad.export import read_results
from lungcad.phantom import chest_phantom, resized
from lungcad.tables.numerals import parse_point
from Testing.export_cases import phantom, truth
from Testing.synthetic_dicom import write_series

SOLID, PART_SOLID, OUTSIDE_THE_BODY = "-78,22,-20", "82,22,-22", "-140,-98,-20"


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "slab.nrrd"
    sitk.WriteImage(phantom().scan.image, path)
    return path


@pytest.fixture
def lungcad(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_command_that_is_ended_while_it_writes_leaves_no_draft(lungcad, scan, tmp_path, monkeypatch):
    def be_ended(path, _page):
        assert list(path.parent.iterdir()) and signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr("lungcad.export.folders.write_page", be_ended)
    assert lungcad("nodule", scan, "--at", SOLID, "--no-anatomy")[0] == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir()) and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_it_tells_its_version(lungcad):
    assert lungcad("--version")[:2] == (0, f"lungcad {__version__}\n")


@pytest.mark.parametrize(
    "text", ["-84.2,-97.6,5", "(-84.2, -97.6, 5)", "-84.2 \N{MINUS SIGN}97.6 5", "-84,2; -97,6; 5"]
)
def test_a_point_is_read_as_people_type_it(text):
    assert parse_point(text) == (-84.2, -97.6, 5)


@pytest.mark.parametrize("text", ["1,2", "-84,2,-97,6,5", "1,2,nan", "1,,2,3", "left"])
def test_anything_else_is_no_point(text):
    with pytest.raises(InputError, match="three numbers"):
        parse_point(text)


def test_a_click_with_every_input_gets_its_category_and_risk(lungcad, scan):
    inputs = "--age 62 --sex female --nodule-count 4 --no-family-history --no-emphysema --lobe RLL --spiculated no"
    status, out, _ = lungcad("nodule", scan, "--at", SOLID, "--context", "screening", *inputs.split(), "--out", "out")
    (nodule,) = read_results("out/nodules.json")["nodules"]
    assert status == 0
    assert nodule["volume_mm3"] == pytest.approx(phantom().nodule("solid").volume_mm3, rel=0.2)
    assert (nodule["category"], nodule["risk_model"]) == ("4A", "Brock")
    assert 0.03 < nodule["risk_probability"] < 0.07
    assert "\nNodule 1: right lower lobe" in out
    assert "Not yet answered" not in out
    assert out.count("Brock") == 1


def test_the_readers_type_decides_the_category(lungcad, scan):
    lungcad(
        "nodule",
        scan,
        "--at",
        SOLID,
        "--context=screening",
        "--confirmed-type=ground-glass",
        "--no-anatomy",
        "--out=out",
    )
    (nodule,) = read_results("out/nodules.json")["nodules"]
    assert (nodule["type"], nodule["category"]) == ("ground glass", "2")


@pytest.mark.parametrize(("answer", "status"), [("-", "provisional"), ("yes", "by rule")])
def test_an_outline_in_the_chest_wall_has_no_volume_until_it_is_confirmed(lungcad, scan, answer, status):
    options = "--box=-4,-99,-24:4,-91,-16 --context=screening --confirmed-type=solid --no-anatomy --out=out"
    lungcad("nodule", scan, *options.split(), f"--confirmed-outline={answer}")
    (nodule,) = read_results("out/nodules.json")["nodules"]
    assert (nodule["category_status"], nodule["volume_mm3"] is None) == (status, answer == "-")


@pytest.mark.parametrize("code_page", ["cp932", "cp1251"])
def test_redirected_output_is_utf8_whatever_the_code_page(scan, tmp_path, monkeypatch, code_page):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), code_page))
    with pytest.raises(SystemExit, match="0"):
        main(["nodule", str(scan), "--at", SOLID, "--out", str(tmp_path / "größe")])
    assert all(text in sys.stdout.buffer.getvalue().decode() for text in ("mm³", "größe"))


def test_a_click_without_an_outline_keeps_its_row_and_shows_in_the_status(lungcad, scan):
    status, out, err = lungcad("nodule", scan, "--at", OUTSIDE_THE_BODY, "--at", SOLID)
    missed, found = read_results("lungcad-nodules/nodules.json")["nodules"]
    assert status == 1
    assert "could not outline a nodule here" in err.lower()
    assert (missed["malignancy"], missed["volume_mm3"], found["problem"]) == (None, None, None)
    assert found["category"] is None
    assert "Is this a screening scan" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nodule"], "--at"),
        (["nodule", "--at", OUTSIDE_THE_BODY], "could not outline a nodule here"),
        (["nodule", "--at", SOLID, "--at", "0,0,900"], "outside"),
        (["nodule", "--at", SOLID, "--model", "missing.npz"], "missing.npz"),
        (["nodule", "--at", SOLID, "--lobe", "RUL", "--lobe", "LUL"], "once for each nodule"),
        (["nodule", "--at", SOLID, "--prior", "missing"], "--prior: "),
        (["nodule", "--at", SOLID, "--prior=a", "--prior=b", "--prior-date=2024-01-01"], "once for each prior"),
        (["nodule", "--at", SOLID, "--spiculated", "maybe"], "--spiculated maybe is none of"),
        (["nodule", "--at", SOLID, "--segment", "GTV"], "needs --mask"),
        (["nodule", "--box", SOLID], "not two points"),
        (["parenchyma", "--stride", "0"], "stride"),
        (["parenchyma", "--regions", "missing.nrrd"], "--regions: "),
    ],
)
def test_bad_input_gets_its_cause_and_writes_nothing(lungcad, scan, tmp_path, arguments, cause):
    status, _, err = lungcad(*arguments, scan, "--out", "out")
    assert status == 1
    assert cause.lower() in err.lower()
    assert not list(tmp_path.iterdir())


def test_an_outline_from_another_tool_is_measured_and_earlier_results_are_kept(lungcad, scan, tmp_path):
    sitk.WriteImage(truth("solid") + 2 * truth("part-solid"), tmp_path / "mask.nii.gz")
    assert lungcad("nodule", scan, "--mask", "mask.nii.gz", "--out", "out")[0] == 0
    status, _, err = lungcad("nodule", scan, "--at", SOLID, "--out", "out")
    assert (status, "--overwrite" in err) == (1, True)
    nodules = read_results("out/nodules.json")["nodules"]
    assert [(nodule["type"], nodule["outline"]) for nodule in nodules] == [("solid", "user"), ("part-solid", "user")]
    assert lungcad("nodule", scan, "--at", SOLID, "--method", "paper", "--out", "out", "--overwrite")[0] == 0
    assert [nodule["outline"] for nodule in read_results("out/nodules.json")["nodules"]] == ["paper"]


def test_two_nodules_under_one_label_are_two_and_an_outline_in_room_air_costs_only_its_own_row(lungcad, scan, tmp_path):
    mask = truth("solid") + truth("part-solid")
    left, posterior, superior = mask.TransformPhysicalPointToIndex((-140, -98, -20))
    mask[left : left + 5, posterior : posterior + 5, superior : superior + 3] = 2
    sitk.WriteImage(mask, tmp_path / "mask.nrrd")
    status, _, err = lungcad("nodule", scan, "--mask", "mask.nrrd", "--out", "out")
    assert [nodule["type"] for nodule in read_results("out/nodules.json")["nodules"]] == ["part-solid", "solid", None]
    assert status == 1 and "Nodule 3: " in err and "--box" not in err


def test_a_box_by_any_two_corners_and_a_line_give_outlines(lungcad, scan):
    assert (
        lungcad("nodule", scan, "--box", "-70,14,-12:-86,30,-28", "--line", "74,22,-22:90,22,-22", "--out=out")[0] == 0
    )
    boxed, crossed = read_results("out/nodules.json")["nodules"]
    assert boxed["volume_mm3"] == pytest.approx(phantom().nodule("solid").volume_mm3, rel=0.3)
    assert crossed["center_l_mm"] == pytest.approx(82, abs=2)


def test_what_the_search_finds_is_unconfirmed_and_provisional_beside_the_users_own_nodule(lungcad, scan):
    status, out, _ = lungcad("nodule", scan, "--at", PART_SOLID, "--find", "--context", "screening", "--out", "out")
    own, *found = read_results("out/nodules.json")["nodules"]
    assert status == 0 and "unconfirmed" in out.lower()
    assert own["category_status"] == "by rule" and {nodule["category_status"] for nodule in found} == {"provisional"}
    assert [abs(nodule["center_l_mm"] + 78) < 1.5 for nodule in found].count(True) == 1
    assert not [nodule for nodule in found if abs(nodule["center_l_mm"] - 82) + abs(nodule["center_p_mm"] - 22) < 5]


def test_each_nodule_gets_its_lobe_and_a_crop_without_anatomy_keeps_its_nodule(lungcad, tmp_path):
    chest = chest_phantom(pixel_mm=1.5, slice_mm=2.5).scan
    sitk.WriteImage(chest.image, tmp_path / "chest.nrrd")
    assert (
        lungcad("nodule", "chest.nrrd", "--at", SOLID, "--at", PART_SOLID, "--lobe=-", "--lobe=LUL", "--out=a")[0] == 0
    )
    automatic, chosen = (nodule["location"] for nodule in read_results("a/nodules.json")["nodules"])
    assert "right" in automatic and "lobe" in automatic and chosen == "left upper lobe"
    box = tuple(slice(index - 10, index + 10) for index in chest.grid.nearest_voxel((-78, 22, -20)))
    sitk.WriteImage(chest.crop(box).image, tmp_path / "crop.nrrd")
    assert lungcad("nodule", "crop.nrrd", "--at", SOLID, "--out", "b")[0] == 0
    (nodule,) = read_results("b/nodules.json")["nodules"]
    assert nodule["volume_mm3"] > 300 and "lobe" not in (nodule["location"] or "")


def test_a_prior_scan_gives_the_doubling_time(lungcad, tmp_path):
    for name, diameter_mm in (("now", 12), ("before", 8)):
        made = chest_phantom(nodules=resized("solid", diameter_mm), pixel_mm=1, slice_mm=2, s_range_mm=(-56, 16))
        sitk.WriteImage(made.scan.image, tmp_path / f"{name}.nrrd")
    dates = "--date 2024-12-31 --prior-date 2024-01-01 --no-anatomy"
    assert (
        lungcad("nodule", "now.nrrd", "--at", SOLID, "--prior", "before.nrrd", *dates.split(), "--out", "out")[0] == 0
    )
    (nodule,) = read_results("out/nodules.json")["nodules"]
    assert nodule["doubling_days"] == pytest.approx(208, rel=0.25)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Axial, 2024-01-01", "2024-12-31", "doubling time"))


def test_a_nodule_that_the_user_confirms_as_new_gets_the_category_of_a_new_one(lungcad, scan):
    options = "--confirmed-new yes --context screening --no-anatomy --date 2024-12-31 --prior-date 2024-01-01"
    assert lungcad("nodule", scan, "--at", SOLID, "--prior", scan, *options.split(), "--out", "out")[0] == 0
    (nodule,) = read_results("out/nodules.json")["nodules"]
    assert (nodule["change"], nodule["category"], nodule["category_status"]) == ("new", "4B", "by rule")


def test_thick_slices_get_densitometry_and_labels_only_on_request(lungcad, tmp_path):
    thick = phantom().scan.crop((slice(None, None, 4), slice(None), slice(None)))
    write_series(thick, tmp_path / "ct", SliceThickness=8, SeriesNumber=2)
    write_series(thick, tmp_path / "ct" / "more", SliceThickness=8, SeriesNumber=3)
    status, _, err = lungcad("parenchyma", "ct")
    assert (status, "--series" in err) == (1, True)

    status, out, err = lungcad("parenchyma", "ct", "--series", 2, "--out", "plain")
    assert (status, "--allow-thick-slices" in err, "8 mm thick" in out) == (0, True, True)
    assert read_results("plain/parenchyma.json")["regions"][0]["mean_hu"] < -700
    assert not (tmp_path / "plain" / "labels.nrrd").exists()

    options = "--series 2 --expiratory-series 3 --allow-thick-slices --stride 8 --out asked"
    status, out, err = lungcad("parenchyma", "ct", *options.split())
    assert status == 0
    assert {"labels.nrrd", "seg.dcm"} <= {path.name for path in (tmp_path / "asked").iterdir()}
    assert read_results("asked/parenchyma.json")["air_trapping"][0]["mean_density_ratio"] == pytest.approx(1)
    assert "Phantom" not in out + err
