import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import lungcad
from lungcad.errors import InputError, OutlineError
from lungcad.learning.nodule.cases import read_cases
from lungcad.models.format import read_model
from lungcad.nodule.analysis import outline_nodule
from lungcad.nodule.outline.boundary import KIND, SHIPPED_BOUNDARY, load_boundary_model
from lungcad.nodule.outline.network import predict, probe_input
from lungcad.nodule.request import Box, Corrections
from lungcad.nodule.voi import check_surroundings
from lungcad.scan import Grid, Scan
from Testing.data import DATA, real_ct
from Testing.shapes import ball, dice, ellipsoid, placed, rod, scene, spiky, wall

ORIGIN = (0.0, 0.0, 0.0)


def holds(nodule, point):
    index = nodule.mask.TransformPhysicalPointToIndex(point)
    return all(0 <= i < n for i, n in zip(index, nodule.mask.GetSize(), strict=True)) and bool(nodule.mask[index])


@pytest.fixture(scope="module")
def solid():
    return scene(ellipsoid(7, 5, 6))


@pytest.fixture(scope="module")
def chest():
    return lungcad.read_scan(DATA / "scans" / "LIDC-IDRI-0003")


def test_the_network_in_numpy_gives_the_trainers_answer():
    stored = read_model(SHIPPED_BOUNDARY, KIND).header["probe"]
    log_odds, presence = predict(load_boundary_model().weights, probe_input())
    assert log_odds[16, 16] == pytest.approx(stored["log_odds"], abs=0.05)
    assert presence == pytest.approx(stored["presence"], abs=0.05)
    assert SHIPPED_BOUNDARY.stat().st_size < 2e6


@pytest.mark.parametrize(
    ("shape", "options", "least"),
    [
        pytest.param(ball(1.6), {"spacing_mm": (0.5, 0.5, 0.5), "width_mm": 30}, 0.75, id="3 mm"),
        pytest.param(ball(30), {"spacing_mm": (2, 1, 1), "width_mm": 90}, 0.95, id="60 mm"),
        pytest.param(ball(8), {"spacing_mm": (5, 0.7, 0.7)}, 0.8, id="5 mm slices"),
        pytest.param(ball(6), {"others": wall(4)}, 0.8, id="on the pleura"),
        pytest.param(ball(5), {"others": rod(1.5, (0, 4, 0))}, 0.88, id="on a vessel"),
        pytest.param(ball(7), {"hu": -600}, 0.85, id="ground glass"),
        pytest.param(ball(9), {"hu": -550, "others": ball(4)}, 0.85, id="part-solid"),
        pytest.param(ball(11), {"others": ball(7), "other_hu": -980}, 0.85, id="cavitating"),
        pytest.param(ball(5), {"hu": 900}, 0.8, id="calcified"),
        pytest.param(spiky(7, 5), {}, 0.85, id="spiculated"),
    ],
)
def test_every_kind_of_nodule_is_outlined(shape, options, least):
    scan, truth = scene(shape, **options)
    assert dice(outline_nodule(scan, ORIGIN), truth) > least


@pytest.mark.parametrize("others", [None, wall(5), rod(1.2)], ids=["alone", "on the pleura", "on a vessel"])
def test_the_papers_method_outlines_solid_nodules(others):
    scan, truth = scene(ball(6), others=others)
    nodule = lungcad.analyze_nodule(scan, ORIGIN, method="paper")
    assert dice(nodule.mask, truth) > 0.85
    assert (nodule.outline_source, nodule.outline_version) == ("paper", "")
    assert "LDA" in nodule.score.model_name


@pytest.mark.parametrize(
    ("whole_mm", "core_mm", "rim_hu"), [(13, 7.4, -600), (20, 12, -600), (16, 8, -680), (26, 18, -550)]
)
def test_a_narrow_or_faint_rim_around_a_large_core_makes_a_nodule_part_solid(whole_mm, core_mm, rim_hu):
    scan, _ = scene(ball(whole_mm / 2), hu=rim_hu, others=ball(core_mm / 2))
    measured = lungcad.analyze_nodule(scan, ORIGIN).measurements
    assert measured.nodule_type == "part-solid"
    assert measured.diameters.mean_mm == pytest.approx(whole_mm, rel=0.12)
    assert measured.solid_diameters.mean_mm == pytest.approx(core_mm, abs=1)


@pytest.mark.parametrize(
    ("options", "kind", "calcified"),
    [
        ({}, "solid", False),
        ({"hu": -600}, "ground glass", False),
        ({"hu": -550, "others": ball(4)}, "part-solid", False),
        ({"hu": 900}, "solid", True),
        ({"others": ball(5), "other_hu": -980}, "solid", False),
    ],
)
def test_the_type_is_told(options, kind, calcified):
    nodule = lungcad.analyze_nodule(scene(ball(9), **options)[0], ORIGIN)
    assert (nodule.measurements.nodule_type, nodule.measurements.calcified) == (kind, calcified)
    assert not nodule.measurements.spiculated
    assert (nodule.solid_mask is not None) == (kind == "part-solid")
    if kind == "part-solid":
        assert nodule.measurements.solid_diameters.mean_mm == pytest.approx(8, abs=0.7)


@pytest.mark.parametrize("click", [(6, 0, 0), (0, -4, 2), (9, 0, 0), (0, 0, 8)])
def test_a_click_at_the_rim_or_just_beside_gives_the_same_outline(solid, click):
    scan, truth = solid
    assert dice(outline_nodule(scan, click), placed(outline_nodule(scan, ORIGIN), truth)) > 0.97


@pytest.mark.parametrize("method", ["learned", "paper"])
@pytest.mark.parametrize("click", [(17, -17, 0), (0, 18, 0)], ids=["lung", "chest wall"])
def test_a_click_on_nothing_gets_no_outline(method, click):
    scan, _ = scene(ball(4, (-12, -5, 0)), others=wall(8))
    with pytest.raises(OutlineError, match="could not outline a nodule here"):
        lungcad.analyze_nodule(scan, click, method=method)


def test_a_nodule_cut_by_the_end_of_the_scan_is_outlined_with_a_warning(solid):
    scan, truth = solid
    nodule = lungcad.analyze_nodule(scan.crop(np.s_[:30, :, :]), ORIGIN)
    assert dice(nodule.mask, truth[:, :, :30]) > 0.9
    assert "edge of the scan" in nodule.warnings[0]
    assert lungcad.analyze_nodule(scan, ORIGIN).warnings == ()


@settings(max_examples=8)
@given(st.permutations([0, 1, 2]), st.lists(st.booleans(), min_size=3, max_size=3))
def test_the_order_and_direction_of_the_axes_change_nothing(solid, order, flips):
    scan, truth = solid
    expected = lungcad.analyze_nodule(scan, (1, 1, 1))
    stored = sitk.Cast(sitk.Flip(sitk.PermuteAxes(scan.image, order), flips), sitk.sitkFloat32)
    found = lungcad.analyze_nodule(Scan(stored), (1, 1, 1))
    assert dice(found.mask, placed(expected.mask, truth)) == 1
    assert found.mask.GetDirection() == pytest.approx(stored.GetDirection())
    assert found.malignancy == pytest.approx(expected.malignancy, abs=1e-4)


def test_a_click_reads_only_its_surroundings(solid):
    scan, _ = solid
    far = np.pad(scan.array.astype(np.float32), [(30, 30), (0, 0), (0, 0)], constant_values=np.nan)
    grid = Grid(far.shape, scan.grid.to_lps([-30, 0, 0]), scan.grid.steps)
    assert lungcad.analyze_nodule(Scan.from_array(far, grid), ORIGIN).volume_mm3 > 700
    with pytest.raises(InputError, match="NaN"):
        lungcad.analyze_nodule(Scan.from_array(far, grid), (0, 0, 20))


def test_a_column_of_bone_beside_a_click_does_not_make_a_ct_pass_for_mr():
    hu = np.full((24, 24, 24), -850, np.int16)
    hu[:, 0, 0] = 1200
    check_surroundings(Scan.from_array(hu, Grid(hu.shape, np.zeros(3), 5 * np.eye(3)[::-1])), np.full(3, 60.0))
    with pytest.raises(InputError, match="not in Hounsfield"):
        check_surroundings(Scan.from_array(hu + 1024, Grid(hu.shape, np.zeros(3), np.eye(3)[::-1])), np.full(3, 12.0))


def test_an_outline_brought_back_is_measured_and_scored_the_same(solid):
    scan, truth = solid
    own = lungcad.analyze_nodule(scan, ORIGIN)
    brought = lungcad.measure_nodule(scan, sitk.DICOMOrient(placed(own.mask, truth), "IRA"))
    assert (brought.features, brought.measurements, brought.score) == (own.features, own.measurements, own.score)
    assert brought.outline_source == "user"


def test_an_empty_or_foreign_outline_is_refused(solid):
    scan, truth = solid
    with pytest.raises(InputError, match="empty"):
        lungcad.measure_nodule(scan, truth * 0)
    elsewhere = sitk.Image(truth)
    elsewhere.SetOrigin((500, 500, 500))
    with pytest.raises(InputError, match="another scan"):
        lungcad.measure_nodule(scan, elsewhere)


def test_each_step_of_the_size_control_changes_the_volume_the_right_way(solid):
    volumes = [
        lungcad.analyze_nodule(solid[0], ORIGIN, corrections=Corrections(size=s)).volume_mm3 for s in range(-5, 6)
    ]
    assert np.all(np.diff(volumes) > 0)


def test_include_and_exclude_clicks_reshape_only_their_side():
    scan, _ = scene(ball(6), others=ball(3, (11, 0, 0)))
    plain = lungcad.analyze_nodule(scan, ORIGIN)
    joined = lungcad.analyze_nodule(scan, ORIGIN, corrections=Corrections(include=((11, 0, 0),)))
    assert (holds(plain, (12, 1, 1)), holds(joined, (12, 1, 1))) == (False, True)
    assert joined.volume_mm3 - plain.volume_mm3 == pytest.approx(4 / 3 * np.pi * 27, rel=0.4)
    trimmed = lungcad.analyze_nodule(scan, ORIGIN, corrections=Corrections(exclude=((0, 5, 0),)))
    assert (holds(trimmed, (0, 5, 0)), holds(trimmed, (0, -5, 0))) == (False, True)
    assert 0.8 < trimmed.volume_mm3 / plain.volume_mm3 < 1


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_the_outline_stays_in_the_voi_box(solid, method):
    nodule = lungcad.analyze_nodule(solid[0], ORIGIN, method=method, box=Box((-10, -10, -10), (3, 10, 10)))
    assert (holds(nodule, (-5, 0, 0)), holds(nodule, (5, 0, 0))) == (True, False)
    with pytest.raises(InputError, match="outside the VOI box"):
        lungcad.analyze_nodule(solid[0], ORIGIN, method=method, box=Box((5, 5, 5), (9, 9, 9)))


@real_ct
def test_the_four_nodules_of_a_real_chest_match_the_readers(chest):
    cases = [case for case in read_cases(DATA / "nodules" / "volumes.csv") if case.patient_id == "LIDC-IDRI-0003"]
    overlaps = [dice(lungcad.analyze_nodule(chest, case.point).mask, case.read_consensus()) for case in cases]
    assert min(overlaps[:3]) > 0.75
    assert overlaps[3] > 0.4  # faint ground glass that one reader of four marked


@real_ct
@pytest.mark.parametrize(
    "click",
    [(-95, 40, -170), (-150, 20, -170), (0, -190, -170), (10, -30, -190), (13, 16, -144)],
    ids=["lung", "wall", "air", "heart", "aortic arch"],
)
def test_a_click_beside_the_point_in_a_real_chest_gets_no_outline(chest, click):
    with pytest.raises(OutlineError):
        lungcad.analyze_nodule(chest, click)


@real_ct
def test_the_slices_beyond_a_nodule_do_not_change_its_features(chest):
    nodule = lungcad.analyze_nodule(chest, (73.075, 73.828, -191.5))
    slices = np.flatnonzero(sitk.GetArrayFromImage(placed(nodule.mask, chest.image)).any(axis=(1, 2)))
    slab = chest.crop(np.s_[slices[0] : slices[-1] + 1, :, :])
    assert lungcad.measure_nodule(slab, nodule.mask).features == pytest.approx(nodule.features)
