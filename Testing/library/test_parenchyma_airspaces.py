"""Air that is no emphysema: pneumothorax, cysts and streaks. Bullae and paraseptal emphysema must stay."""

import numpy as np
import pytest
from scipy import ndimage

from lungcad import Scan, label_parenchyma
from lungcad.export.parenchyma_text import parenchyma_text
from lungcad.learning.parenchyma.shipped.lookalikes import lookalikes, with_cysts, with_metal, with_pneumothorax
from lungcad.learning.parenchyma.shipped.steadiness import emphysema_mask
from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma.analysis import measure_densitometry, with_expiration, without_expiration
from lungcad.parenchyma.dense_streaks import find_dense_streaks
from lungcad.parenchyma.lattice import Lattice
from lungcad.parenchyma.margin import measure_margin
from lungcad.parenchyma.walls import measure_walls
from lungcad.phantom import chest_phantom

PIXEL_MM = np.ones(2)


@pytest.fixture(scope="module")
def chest():
    return chest_phantom(nodules=(), emphysema=False, slice_mm=2, s_range_mm=(-4, 4))


def labelled(chest, scan, lungs=None):
    lungs = chest.lungs if lungs is None else lungs
    return label_parenchyma(scan, lungs=scan.grid.image(lungs.astype(np.uint8)), anatomy=False)


def says(result, words):
    return any(words in notice for notice in result.notices)


def depths_mm(chest):
    """Within the right lung, on the middle slice."""
    return ndimage.distance_transform_edt(
        ndimage.binary_fill_holes(chest.lungs[2] == 1), chest.scan.grid.spacing_mm[1:]
    )


def beneath_pleura(chest, depth_mm, *, medial=False):
    """The outermost or the innermost voxel of the right lung at this depth, in its front half."""
    points = np.argwhere(np.abs(depths_mm(chest) - depth_mm) < 0.5)
    points = points[np.abs(points[:, 0] - np.percentile(points[:, 0], 35)) < 2]
    return np.array([[2, *points[points[:, 1].argmax() if medial else points[:, 1].argmin()]]])


def deepest(chest):
    return np.array([[2, *np.unravel_index(depths_mm(chest).argmax(), chest.lungs.shape[1:])]])


@pytest.mark.parametrize(
    ("gap_mm", "reach_mm"), [(7, 25), (20, np.inf), (70, np.inf)], ids=["small", "moderate", "large"]
)
def test_a_pneumothorax_is_no_lung_and_the_report_says_so(chest, gap_mm, reach_mm):
    scan, air = with_pneumothorax(chest.scan, chest.lungs == 1, gap_mm, reach_mm)
    result = label_parenchyma(scan, anatomy=False)
    assert np.mean(emphysema_mask(result)[air]) < 0.02 and result.numbers.bullae == ()
    assert np.mean(result.lung_array[air & (scan.array < -950)] > 0) < 0.2
    assert np.mean(result.lung_array[(chest.lungs > 0) & ~air] > 0) > 0.9
    assert result.numbers.whole.normalised_laa950_percent < 0.2
    assert "pneumothorax on the right" in result.incomparable[0] and result.incomparable[0] in parenchyma_text(result)


def test_a_film_of_air_that_slips_between_the_cells_is_a_pneumothorax(chest):
    scan, air = with_pneumothorax(chest.scan, chest.lungs == 1, 3, 30)
    result = label_parenchyma(scan, anatomy=False)
    assert says(result, "pneumothorax on the right") and np.mean(emphysema_mask(result)[air]) < 0.02


@pytest.mark.parametrize("shape", [(1, 1), (9, 10), (11, 12)])
def test_a_cell_holds_exactly_the_pixels_that_it_spreads_over(shape):
    lattice = Lattice((1, *shape), np.array([np.inf, 0.6, 0.9]), 2)
    for pixel in np.eye(np.prod(shape), dtype=bool).reshape(-1, *shape):
        cells = lattice.any_in_slice(pixel)
        assert cells.shape == lattice.sampled_in_slice(pixel).shape and cells.sum() == 1
        assert lattice.spread_over_slice(cells[None], 0)[pixel].all()


@pytest.mark.parametrize("held", [True, False], ids=["in the lung mask", "outside it"])
def test_densitometry_leaves_out_a_pneumothorax_and_gives_its_volume(chest, held):
    scan, air = with_pneumothorax(chest.scan, chest.lungs == 2, 25)
    lungs, nothing = (chest.lungs * (held | ~air)).astype(np.uint8), np.zeros_like(air)
    result = measure_densitometry(
        scan, anatomy=Anatomy(scan.grid, *Anatomy.packed(lungs, 0 * lungs, nothing, nothing), ())
    )
    assert result.numbers.whole.normalised_laa950_percent < 0.2 and says(result, "pneumothorax on the left")
    said_ml = float(result.incomparable[0].split("about ")[1].split()[0])
    assert said_ml == pytest.approx(air.sum() * scan.grid.voxel_mm3 / 1000, rel=0.25)


def test_the_readers_own_mask_can_count_that_air_as_lung(chest):
    scan, _ = with_pneumothorax(chest.scan, chest.lungs == 1, 20)
    result = labelled(chest, scan)
    assert (
        result.numbers.whole.voxels == np.count_nonzero(chest.lungs) and "your own lung mask" in result.incomparable[0]
    )


@pytest.mark.parametrize("own_mask", [False, True])
def test_a_pneumothorax_on_the_expiration_alone_is_reported(chest, own_mask):
    exhaled, _ = with_pneumothorax(chest.scan, chest.lungs == 1, 20)
    lungs = exhaled.grid.image(chest.lungs) if own_mask else None
    result = with_expiration(measure_densitometry(chest.scan, anatomy=False), exhaled, lungs=lungs)
    assert says(result, "pneumothorax on the expiratory scan") and says(result, "as trapped air.") == own_mask
    assert not says(without_expiration(result), "pneumothorax")


def test_a_single_slice_shows_its_pneumothorax(chest):
    scan, air = with_pneumothorax(chest.scan, chest.lungs == 1, 15)
    result = label_parenchyma(scan.crop(np.s_[2:3, :, :]))
    assert np.mean(emphysema_mask(result)[air[2:3]]) < 0.02 and says(result, "of the lungs' area")


@pytest.mark.parametrize(("diameter_mm", "depth_mm"), [(12, 4), (30, 8), (100, 1), (160, 1)])
def test_a_thin_walled_space_that_bulges_from_the_pleura_stays_paraseptal(chest, diameter_mm, depth_mm):
    scan, air = with_cysts(chest.scan, beneath_pleura(chest, depth_mm), diameter_mm, 0.4, chest.lungs == 1)
    result = labelled(chest, scan)
    assert np.mean(result.label_array[air] == result.classes["PSE"]) > 0.5
    assert result.numbers.whole.voxels == np.count_nonzero(chest.lungs) and not says(result, "Possible pneumothorax")


@pytest.mark.parametrize(("wall_mm", "depth_mm"), [(0.5, None), (4, 13)], ids=["cyst", "cavity on the pleura"])
def test_a_walled_space_is_no_emphysema_and_no_bulla(chest, wall_mm, depth_mm):
    centre = beneath_pleura(chest, depth_mm) if depth_mm else deepest(chest)
    scan, air = with_cysts(chest.scan, centre, 24, wall_mm, chest.lungs == 1)
    result = labelled(chest, scan)
    assert np.mean(result.label_array[air] == result.classes["unclassified"]) > 0.8
    assert result.numbers.bullae == () and says(result, "wall of their own")
    bare, _ = with_cysts(chest.scan, centre, 24, 0, chest.lungs == 1)
    assert np.mean(emphysema_mask(labelled(chest, bare))[air]) > 0.7


def test_a_cystic_lung_has_no_emphysema_even_on_the_pleura(chest):
    rows, columns = np.nonzero(depths_mm(chest)[::22, ::22] > 3)
    centres = np.column_stack([np.full(len(rows), 2), 22 * rows, 22 * columns])
    sizes_mm = np.random.default_rng(0).uniform(8, 13, len(centres))
    scan, air = with_cysts(chest.scan, centres, sizes_mm, 0.5, chest.lungs == 1)
    assert np.mean(emphysema_mask(labelled(chest, scan))[air]) < 0.01


def test_honeycombing_is_no_paraseptal_emphysema(chest):
    some = chest.scan.crop(np.s_[2:3, :, :])
    scan, air = dict(lookalikes(some, chest.lungs[2:3], np.random.default_rng(0)))["honeycombing"]
    assert np.mean(emphysema_mask(labelled(chest, scan))[air]) < 0.03


def test_a_large_scan_finds_its_anatomy_first_and_gets_the_same_labels(chest, monkeypatch):
    overlapped = label_parenchyma(chest.scan)
    monkeypatch.setattr("lungcad.parenchyma.analysis._OVERLAP_VOXELS", 0)
    steps = []
    result = label_parenchyma(chest.scan, progress=lambda done, _: steps.append(done))
    assert np.array_equal(result.label_array, overlapped.label_array) and steps[0] == 0 and steps == sorted(steps)


def test_streaks_are_no_emphysema_if_they_point_at_metal(chest):
    rows, columns = np.nonzero(chest.lungs[2] == 2)
    scan, dark = with_metal(chest.scan, (2, rows.min() - 15, int(columns.mean())), np.random.default_rng(0))
    dark &= chest.lungs > 0
    result = labelled(chest, scan)
    assert np.mean(emphysema_mask(result)[dark]) < 0.08 and result.numbers.bullae == () and says(result, "Dark streaks")
    without_metal = Scan.from_array(np.minimum(scan.array, 1000), scan.grid)
    assert np.mean(emphysema_mask(labelled(chest, without_metal))[dark]) > 0.5


def test_holes_that_a_faint_streak_runs_through_are_no_streak():
    down, across = np.indices((1, 60, 120))[1:]
    holes = (np.hypot(down - 30, across - 60) < 4) | (np.hypot(down - 30, across - 76) < 4)
    streak = np.abs(down - 30) < 3
    own = np.where(np.hypot(down - 30, across - 5) < 4, 3000, np.where(streak, -900, -850))
    lattice, lung, corner = Lattice(own.shape, np.ones(3), 1.0), across > 15, np.zeros(2)
    assert not find_dense_streaks(holes, np.where(holes, -985, own), lung, own, corner, lattice).any()
    assert find_dense_streaks(holes, own, lung, own, corner, lattice)[holes].all()


def test_a_fading_patch_beside_the_heart_is_withheld_and_a_sharp_cyst_there_is_not(chest):
    centre, lung = beneath_pleura(chest, 3, medial=True), chest.lungs == 1
    _, rows, columns = np.indices(lung.shape)
    far_mm = np.hypot(rows - centre[0, 1], columns - centre[0, 2]) * chest.scan.grid.spacing_mm[1]
    # Motion keeps the lung's vessels, and they make a rim that passes for a wall.
    vessels = (rows % 9 < 2) & (columns % 9 < 2) & (far_mm < 25)
    array = chest.scan.array + lung * (600 * vessels - 105 * np.exp(-0.5 * (far_mm / 12) ** 2))
    result = labelled(chest, Scan.from_array(array.astype(np.int16), chest.scan.grid))
    assert not np.any(result.label_array[far_mm < 10] == result.classes["PSE"]) and says(result, "Dark streaks")
    scan, air = with_cysts(chest.scan, centre, 9, 0, lung)
    result = labelled(chest, scan)
    assert np.mean(result.label_array[air] == result.classes["PSE"]) > 0.5


@pytest.mark.parametrize("radius_mm", [20, 45])
def test_the_sign_of_a_margin_s_bulge_tells_which_side_is_round(radius_mm):
    down, across = np.ogrid[:120, :120]
    disc = (np.hypot(down - 60, across) < radius_mm)[None]
    bulla, lung = measure_margin(disc, ~disc, PIXEL_MM), measure_margin(~disc, disc, PIXEL_MM)
    assert bulla.bulge > 0.15 and lung.bulge < -0.02 and bulla.roughness_mm < 0.6
    half = np.broadcast_to(across < 60, disc.shape)
    assert measure_margin(half, ~half, PIXEL_MM) == pytest.approx((0, 0), abs=0.01)


def test_a_wall_counts_only_if_it_goes_most_of_the_way_round():
    down, across = np.ogrid[-30:31, -30:31]
    radii = np.hypot(down, across)
    walls = [(radii < 11) & (across < reach) for reach in (11, 9, 3)]
    hu = np.array([np.select([radii < 9, wall], [-1000, -600], -870) for wall in walls])
    centres = np.column_stack([np.arange(3), np.full((3, 2), 30)])
    found = measure_walls(hu, np.ones(hu.shape, bool), centres, np.full(3, 9.0), PIXEL_MM)
    assert found.crest_hu.tolist() == [-600, -600, -870] and found.drop_hu.tolist() == [270, 270, 0]
