"""Airways, vessels and lobes, on simulated chests whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import lungcad
from lungcad import InputError, Scan, records, threads
from lungcad.cli import main
from lungcad.learning.lobes.accuracy import atlas_alone, distances_mm, lobe_dice
from lungcad.lungs.airways import trace_airways
from lungcad.lungs.analysis import correct_fissure, find_anatomy
from lungcad.lungs.anatomy import GUESSED, SEEN, Anatomy
from lungcad.lungs.atlas import shipped_atlas
from lungcad.lungs.branching import Fronts
from lungcad.lungs.dividing import divide_lung
from lungcad.lungs.fissure import at_cells
from lungcad.lungs.lobar import lobar_bronchi
from lungcad.lungs.lobes import LLL, LOBE_NAMES, LUL, RLL, RML, RUL, label_lobes
from lungcad.lungs.placement import Coverage
from lungcad.lungs.shapes import Shapes
from lungcad.lungs.vessels import mark_vessels
from lungcad.lungs.volume import LungVolume, _middle_eigenvalue
from lungcad.parenchyma.analysis import measure_densitometry
from lungcad.phantom import chest_phantom, small_phantom
from lungcad.scan import Grid
from lungcad.scan.labels import segment_names
from lungcad.scan.reading import read_segmentation
from Testing.lobed_chest import lobed_chest, subject

THICK_MM = 7.0


@pytest.fixture(scope="module")
def anatomy():
    return find_anatomy(lobed_chest().scan, lungs=lobed_chest().lungs)


@pytest.fixture(scope="module")
def guessed():
    return find_anatomy(lobed_chest(THICK_MM).scan, lungs=lobed_chest(THICK_MM).lungs)


def points_of(mask, grid, count):
    return grid.to_lps(np.random.default_rng(0).choice(np.argwhere(mask), count))


def test_the_lobes_move_from_the_atlas_onto_broken_fissures(anatomy):
    chest = lobed_chest()
    baseline = label_lobes(chest.lungs, anatomy.grid, atlas_alone(chest.lungs, anatomy.grid, shipped_atlas()))
    assert np.mean(lobe_dice(baseline, chest.lobes)) < 0.88
    assert min(lobe_dice(anatomy.lobes, chest.lobes)) > 0.95
    assert np.array_equal(anatomy.lobes > 0, chest.lungs > 0)
    assert anatomy.notices == ()


def test_the_anatomy_does_not_depend_on_the_number_of_threads(guessed, monkeypatch):
    other_count = 3 if threads.thread_count() == 1 else 1
    monkeypatch.setattr(threads, "thread_count", lambda: other_count)
    chest = lobed_chest(THICK_MM)
    assert np.array_equal(find_anatomy(chest.scan, lungs=chest.lungs).codes, guessed.codes)


def test_leaving_out_the_cells_beyond_the_lung_changes_no_fissure(monkeypatch):
    chest = lobed_chest()
    middle = len(chest.lungs) // 2
    box = np.s_[middle - 15 : middle + 15, :, :]
    slab, left_lung = chest.scan.crop(box), chest.lungs[box] & 2
    (quick,) = find_anatomy(slab, lungs=left_lung).fissures
    monkeypatch.setattr("lungcad.lungs.tracing._SPARE_CELLS", 1000)
    (whole,) = find_anatomy(slab, lungs=left_lung).fissures
    assert quick.found and np.allclose(quick.heights, whole.heights, atol=0.05)
    assert np.array_equal(quick.seen, whole.seen)


def test_a_boundary_is_seen_only_where_the_fissure_is_drawn(anatomy):
    assert [fissure.seen_share for fissure in anatomy.fissures] == pytest.approx([0.7] * 3, abs=0.2)
    values, boundaries = lobed_chest().scan.array, anatomy.boundaries
    assert np.median(values[boundaries == SEEN]) > np.median(values[boundaries == GUESSED]) + 15


def test_the_airways_are_followed_without_a_leak(anatomy):
    truth, found = lobed_chest().airways, anatomy.airways
    assert anatomy.airway_branches >= 40
    assert found[truth].mean() > 0.75
    assert ndimage.binary_dilation(truth, iterations=2)[found].mean() > 0.98
    assert ndimage.label(found, np.ones((3, 3, 3)))[1] == 1


def test_a_bulla_that_opens_into_a_bronchus_is_not_flooded(anatomy):
    chest = lobed_chest()
    tip = anatomy.grid.to_index(anatomy.tree.points[len(anatomy.tree.points) // 2])
    offsets = np.ogrid[tuple(map(slice, chest.lobes.shape))]
    bulla = (sum((along - at) ** 2 for along, at in zip(offsets, tip, strict=True)) < 16**2) & (chest.lobes > 0)
    scan = Scan.from_array(np.where(bulla, -1000, chest.scan.array), anatomy.grid)
    airways = trace_airways(scan, chest.lungs)
    assert airways.lumen[bulla].mean() < 0.02
    assert airways.terminal_branches > 0.7 * anatomy.airway_branches


def test_a_bulla_that_erases_the_wall_of_a_main_bronchus_is_not_flooded_in_a_slab_without_a_carina():
    slab = chest_phantom(nodules=(), emphysema=False, pixel_mm=1, slice_mm=1, s_range_mm=(-4, 20))
    points = slab.scan.grid.to_lps(np.moveaxis(np.indices(slab.lungs.shape), 0, -1))
    bulla = (np.linalg.norm(points - (18, 10, 9), axis=-1) < 12) & ~slab.airways
    lungs = np.where(bulla, np.uint8(2), slab.lungs)
    lumen = trace_airways(Scan.from_array(np.where(bulla, -1000, slab.scan.array), slab.scan.grid), lungs).lumen
    assert np.count_nonzero(lumen & slab.airways) > 3000
    assert np.count_nonzero(lumen & (lungs > 0)) < 2000  # in mm³: a few twigs, where a flood takes 90,000


def test_vessels_are_marked_and_neither_lung_nor_fissures_are(anatomy):
    chest, vessels = lobed_chest(), anatomy.vessels
    deep = ndimage.minimum_filter(chest.lungs, 5) > 0
    assert vessels[deep & (chest.scan.array > -500)].mean() > 0.9
    assert vessels[deep & (chest.scan.array < -750)].mean() < 0.001
    assert vessels[anatomy.boundaries == SEEN].mean() < 0.1


def vessels_of(solid, ground_glass=False):
    """What is marked in a block of lung with this solid tissue, in voxels of 1 mm."""
    hu = ndimage.gaussian_filter(np.where(solid, 30.0, np.where(ground_glass, -620.0, -850.0)), 0.6)
    scan, vessels = Scan.from_array(hu, Grid(hu.shape, np.zeros(3), np.eye(3)[::-1])), np.zeros(hu.shape, bool)
    mark_vessels(scan, LungVolume.of(scan, np.ones(hu.shape, bool)), vessels)
    return vessels


@pytest.mark.parametrize("diameter_mm", [6, 10, 16, 25])
def test_a_nodule_is_no_vessel_but_the_vessel_that_runs_through_it_is(diameter_mm):
    z, y, x = np.indices((90, 70, 70)) - np.reshape([44.6, 35.3, 34.5], (3, 1, 1, 1))
    nodule, tube = z**2 + y**2 + x**2 < (diameter_mm / 2) ** 2, y**2 + x**2 < (diameter_mm / 8 + 0.3) ** 2
    vessels = vessels_of(nodule | tube)
    assert not vessels[nodule].any()
    assert vessels[tube & (np.abs(z) > diameter_mm + 4) & (np.abs(z) < 42)].mean() > 0.95


@pytest.mark.parametrize("diameter_mm", [7, 14])
def test_ground_glass_is_no_vessel_but_a_vessel_with_haze_along_it_is(diameter_mm):
    z, y, x = np.indices((40, 40, 40)) - 20
    glass, tube = z**2 + y**2 + x**2 < (diameter_mm / 2) ** 2, (y - 3) ** 2 + x**2 < 1.5**2
    assert not vessels_of(False, glass).any()
    assert vessels_of(tube, y**2 + x**2 < (diameter_mm / 2) ** 2)[tube].mean() > 0.95


@pytest.mark.parametrize("slices", [3, 6, 12])
def test_a_vessel_that_a_thin_slab_cuts_short_is_no_lump(slices):
    _, y, x = np.indices((slices, 40, 40)) - 20
    tube = y**2 + x**2 < 3**2
    assert vessels_of(tube)[tube].mean() > 0.95


def test_the_bronchi_are_named_by_the_tree_where_the_atlas_is_wrong(anatomy):
    chest, grid = lobed_chest(), anatomy.grid
    guesses = atlas_alone(chest.lungs, grid, shipped_atlas())[:2]
    named = lobar_bronchi(anatomy.tree, LungVolume.of(chest.scan, chest.lungs == 1), 1, guesses)
    assert list(named) == [RUL, RML, RLL]
    for lobe, points in named.items():
        assert np.mean([anatomy.locate(point).lobes[0] == LOBE_NAMES[lobe] for point in points]) > 0.8


def test_a_point_gets_one_lobe_unless_it_lies_near_a_guessed_boundary(anatomy, guessed):
    chest = lobed_chest()
    points = points_of(chest.lobes, anatomy.grid, 200)
    truth = [LOBE_NAMES[lobe] for lobe in chest.lobes[tuple(anatomy.grid.nearest_voxel(points).T)]]
    sure, unsure = ([one.locate(point).lobes for point in points] for one in (anatomy, guessed))
    assert np.mean([len(lobes) > 1 for lobes in sure]) < 0.12 < np.mean([len(lobes) > 1 for lobes in unsure])
    assert np.mean([true in lobes for true, lobes in zip(truth, sure, strict=True)]) > 0.98
    assert np.mean([true in lobes for true, lobes in zip(truth, unsure, strict=True)]) > 0.93
    assert anatomy.locate((500, 0, 0)).side is None


def test_on_thick_slices_every_boundary_is_a_guess(guessed):
    assert set(np.unique(guessed.boundaries)) == {0, GUESSED}
    assert any("atlas" in notice for notice in guessed.notices)


def test_a_few_clicks_correct_a_fissure_and_none_restore_it(guessed):
    chest, name = lobed_chest(THICK_MM), "left oblique"
    inside = [point for point in subject().fissures[name] if chest.lungs[tuple(guessed.grid.nearest_voxel(point))]]
    clicks = np.array(inside[::4])
    corrected = correct_fissure(chest.scan, records.loads(Anatomy, records.dumps(guessed)), name, clicks)
    assert distances_mm(corrected.fissures[2], clicks).max() < 0.5
    before, after = (1 - lobe_dice(one.lobes, chest.lobes)[LUL - 1] for one in (guessed, corrected))
    assert after < before / 2
    assert [name for name in corrected.volumes_ml() if "lobe" in name] == ["left upper lobe", "left lower lobe"]
    assert np.array_equal(corrected.lobes == RML, guessed.lobes == RML)
    assert np.array_equal(correct_fissure(chest.scan, corrected, name, []).codes, guessed.codes)
    with pytest.raises(InputError, match="outside the right lung"):
        correct_fissure(chest.scan, guessed, "right oblique", clicks)
    with pytest.raises(InputError, match="this scan's voxels"):
        correct_fissure(lobed_chest().scan, guessed, name, clicks)


def test_after_a_lobectomy_that_lung_gets_no_lobes():
    chest = lobed_chest()
    lungs = chest.lungs * (chest.lobes != LLL)
    found = find_anatomy(
        Scan.from_array(np.where(chest.lobes == LLL, 30, chest.scan.array), chest.scan.grid), lungs=lungs
    )
    assert set(np.unique(found.lobes)) == {0, RUL, RML, RLL}
    assert any("left lung" in notice and "lobectomy" in notice for notice in found.notices)
    place = found.locate(points_of(chest.lobes == LUL, found.grid, 1)[0])
    assert (place.side, place.lobes) == ("left", ())


def test_no_figure_and_no_nodules_lobe_rests_on_a_guessed_boundary(guessed):
    chest = lobed_chest(THICK_MM)
    assert set(np.unique(guessed.lobes)) == {0, *LOBE_NAMES}
    assert not [name for name in guessed.volumes_ml() if "lobe" in name]
    numbers = measure_densitometry(chest.scan, anatomy=guessed).numbers
    assert numbers.lobes == () and [lung.upper for lung in numbers.heterogeneity][1] == "left upper third"
    for lobe, count in ((RUL, 3), (LLL, 2)):
        assert {len(guessed.locate(at).lobes) for at in points_of(chest.lobes == lobe, guessed.grid, 20)} == {count}


def divided_without_the_horizontal_fissure(anatomy, monkeypatch, share):
    """The anatomy, had the right lung this share of both, and had its horizontal fissure not been found."""
    chest, oblique = lobed_chest(THICK_MM), anatomy.fissures[0]
    monkeypatch.setattr("lungcad.lungs.dividing.trace_fissures", lambda *given: [oblique, given[2][1].guess()])
    coverage = replace(Coverage.of(chest.lungs, 1, chest.scan.grid), slice_mm=1.0, share=share)
    found, notices = divide_lung(LungVolume.of(chest.scan, chest.lungs == 1), 1, coverage, None, {}, shipped_atlas())
    return replace(anatomy, fissures=(*found, anatomy.fissures[2]), notices=tuple(notices))


def test_lobes_that_cannot_be_told_apart_are_measured_together(anatomy, monkeypatch):
    chest, joined = lobed_chest(), divided_without_the_horizontal_fissure(anatomy, monkeypatch, share=0.55)
    both, apart = "right upper and middle lobes", anatomy.volumes_ml()
    assert joined.volumes_ml()[both] == pytest.approx(apart["right upper lobe"] + apart["right middle lobe"])
    result = measure_densitometry(chest.scan, anatomy=joined)
    assert [lobe.name for lobe in result.numbers.lobes] == [both, *list(LOBE_NAMES.values())[2:]]
    assert result.numbers.lobes[0].volume_ml == pytest.approx(joined.volumes_ml()[both])
    assert (result.numbers.heterogeneity[0].upper, result.numbers.heterogeneity[0].lower) == (both, "right lower lobe")
    assert any("measured together" in notice for notice in result.notices)
    for lobe, candidates in ((RUL, {"right upper lobe", "right middle lobe"}), (RLL, {"right lower lobe"})):
        centre = anatomy.grid.to_lps(ndimage.center_of_mass(chest.lobes == lobe))
        assert set(joined.locate(centre).lobes) == candidates


def test_a_smallish_right_lung_with_one_fissure_may_have_lost_any_lobe(anatomy, monkeypatch):
    small = divided_without_the_horizontal_fissure(anatomy, monkeypatch, share=0.48)
    assert [name for name in small.volumes_ml() if "lobe" in name] == ["left upper lobe", "left lower lobe"]
    assert len(small.locate(points_of(lobed_chest().lobes == RLL, small.grid, 1)[0]).lobes) == 3
    assert "right horizontal fissure is a guess, so the right lung gets no figures" in small.notices[0]


def test_the_top_of_the_lungs_is_not_squeezed_into_five_lobes():
    chest, top = lobed_chest(THICK_MM), np.s_[-10:, :, :]
    found = find_anatomy(chest.scan.crop(top), lungs=chest.lungs[top])
    assert np.mean(found.lobes[found.lungs == 1] == RUL) > 0.85
    assert "The right lung runs on beyond the scan." in found.notices


def test_a_field_of_view_that_cuts_a_lung_is_noticed():
    chest, narrow = lobed_chest(THICK_MM), np.s_[:, :, 35:]
    notices = find_anatomy(chest.scan.crop(narrow), lungs=chest.lungs[narrow]).notices
    assert [notice for notice in notices if "beyond" in notice] == ["The right lung runs on beyond the scan."]


@pytest.mark.parametrize("box", [np.s_[80:81, :, :], np.s_[70:110, 60:100, 30:70]], ids=["one slice", "a crop"])
def test_too_little_lung_gets_no_lobes(box):
    found = find_anatomy(lobed_chest().scan.crop(box), lungs=lobed_chest().lungs[box])
    assert not found.lobes.any()
    assert any("too little" in notice for notice in found.notices)


def test_the_public_functions_give_the_same_lobes_however_the_scan_is_stored():
    scan = lobed_chest(THICK_MM).scan
    lobes, turned = lungcad.segment_lobes(scan), lungcad.segment_lobes(Scan(sitk.DICOMOrient(scan.image, "IRA")))
    assert set(np.unique(sitk.GetArrayViewFromImage(lobes))) == {0, *LOBE_NAMES}
    assert np.mean(sitk.GetArrayFromImage(sitk.DICOMOrient(turned, "LPS")) == sitk.GetArrayViewFromImage(lobes)) > 0.999
    airways = sitk.GetArrayFromImage(lungcad.segment_airways(scan))
    assert airways[-2][lobed_chest(THICK_MM).airways[-2]].mean() > 0.8


def test_the_command_writes_segmentations_volumes_and_a_picture(tmp_path, capsys):
    chest = small_phantom()
    sitk.WriteImage(chest.scan.image, tmp_path / "ct.nrrd")
    sitk.WriteImage(chest.scan.grid.image(chest.lungs), tmp_path / "lungs.nrrd")
    with pytest.raises(SystemExit) as stopped:
        main(["anatomy", str(tmp_path / "ct.nrrd"), f"--lungs={tmp_path / 'lungs.nrrd'}", f"--out={tmp_path / 'out'}"])
    assert stopped.value.code == 0
    assert "Right middle lobe" in capsys.readouterr().out
    lobes = read_segmentation(tmp_path / "out" / "lobes.seg.nrrd")
    assert segment_names(lobes)[RML] == "Right middle lobe"
    regions = json.loads((tmp_path / "out" / "anatomy.json").read_text(encoding="utf-8"))["regions"]
    volume_ml = np.count_nonzero(sitk.GetArrayViewFromImage(lobes) == RML) * chest.scan.grid.voxel_mm3 / 1000
    assert {row["region"]: row["volume_ml"] for row in regions}["right middle lobe"] == pytest.approx(volume_ml, 1e-3)
    assert (tmp_path / "out" / "anatomy.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_anatomy_answers_as_before(anatomy):
    saved = records.loads(Anatomy, records.dumps(replace(anatomy, notices=("kept",))))
    points = points_of(lobed_chest().lobes, anatomy.grid, 20)
    assert [saved.locate(point) for point in points] == [anatomy.locate(point) for point in points]
    assert saved.notices == ("kept",)


def test_a_comb_has_as_many_terminal_branches_as_teeth():
    comb = np.zeros((70, 5, 40), bool)
    comb[2:68, 2, 2] = comb[20:60:8, 2, 2:30] = comb[10, 2, 2:5] = True
    assert Fronts.of(np.flatnonzero(comb), comb.shape).terminal_branches() == 5 + 1


@given(st.integers(0, 1000))
def test_the_middle_eigenvalue_is_numpys(seed):
    hessian = np.random.default_rng(seed).normal(0, 10, (3, 3))
    hessian += hessian.T
    offsets = np.moveaxis(np.indices((3, 3, 3)), 0, -1) - 1
    volume = np.einsum("...i,ij,...j", offsets, hessian / 2, offsets).astype(np.float32, order="C")
    assert _middle_eigenvalue(volume, np.array([13]))[0] == pytest.approx(np.linalg.eigvalsh(hessian)[1], abs=0.05)


@given(st.integers(0, 1000))
def test_shapes_through_points_are_the_conditional_gaussian(seed):
    rng = np.random.default_rng(seed)
    shapes, cells, heights = (
        Shapes(rng.normal(size=(4, 5)), rng.normal(size=(6, 4, 5))),
        rng.random((3, 2)) * 3,
        [1, 2, 3],
    )
    at = np.array([ndimage.map_coordinates(mode, cells.T, order=1) for mode in shapes.modes])
    assert at_cells(shapes.modes, cells) == pytest.approx(at)
    modes = shapes.modes.reshape(6, -1)
    gain = modes.T @ at @ np.linalg.inv(at.T @ at + 0.25 * np.eye(3))
    after = shapes.given(cells, np.array(heights), 0.5)
    assert after.mean.ravel() == pytest.approx(shapes.mean.ravel() + gain @ (heights - at_cells(shapes.mean, cells)))
    assert after.doubts.ravel() ** 2 == pytest.approx(np.diag(modes.T @ modes - gain @ at.T @ modes))
