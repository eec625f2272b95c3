"""What looks like disease and is none, and disease that looks like the scan's own lung."""

import numpy as np
import pytest
from scipy import ndimage

from lungcad import Scan, label_parenchyma
from lungcad.learning.parenchyma.shipped.chests import WITH_EMPHYSEMA, Chest
from lungcad.learning.parenchyma.shipped.planting import Lesion, plant_lesions
from lungcad.learning.parenchyma.shipped.steadiness import emphysema_mask
from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma.air import measure_air
from lungcad.parenchyma.lattice import Lattice
from lungcad.parenchyma.streaks import streak_depths
from lungcad.phantom import chest_phantom


@pytest.fixture(scope="module")
def healthy():
    return chest_phantom(nodules=(), emphysema=False, slice_mm=1, s_range_mm=(-6, 6))


def shares(phantom, array, region, *, vessels=None):
    """The share of each class within a region, when the phantom has these values."""
    scan, lungs = Scan.from_array(np.rint(array).astype(np.int16), phantom.scan.grid), phantom.lungs.astype(np.uint8)
    nothing = np.zeros(lungs.shape, bool)
    vessels = nothing if vessels is None else vessels
    anatomy = Anatomy(scan.grid, *Anatomy.packed(lungs, 0 * lungs, nothing, vessels), ())
    result = label_parenchyma(scan, anatomy=anatomy)
    labels = result.label_array[region]
    found = {name: np.mean(labels == label) for name, label in result.classes.items()}
    return {**found, "emphysema": np.mean(emphysema_mask(result)[region])}


def distances_mm(phantom):
    """From the outermost point of the right lung, within each slice."""
    points = np.argwhere(phantom.lungs[6] == 1)
    row, column = points[points[:, 1].argmin()]
    _, rows, columns = np.indices(phantom.lungs.shape)
    return np.hypot(rows - row, columns - column) * phantom.scan.grid.spacing_mm[1]


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:2], np.s_[3:]], ids=["diffuse", "in front", "behind"])
def test_ground_glass_is_found_where_no_lung_at_its_height_is_healthy(healthy, part):
    array, lung = healthy.scan.array, healthy.lungs > 0
    rows = np.concatenate(np.array_split(np.sort(np.nonzero(lung)[1]), 5)[part])
    hazy = lung & np.isin(np.arange(lung.shape[1]), rows)[:, None]
    found = shares(healthy, np.where(hazy, np.maximum(array, -670), array), hazy)
    assert found["NL"] < 0.03 and found["unclassified"] > 0.9


def test_small_and_faint_ground_glass_is_not_normal(healthy):
    lesions = [Lesion("", 7, -620, ()), Lesion("", 10, -650, ()), Lesion("", 12, -700, ())] * 4
    scan, truth = plant_lesions(healthy.scan, healthy.lungs, lesions, np.random.default_rng(0))
    found = shares(healthy, scan.array, truth > 0)
    assert found["NL"] < 0.04 and found["unclassified"] > 0.85


def test_solid_tissue_at_the_chest_wall_is_an_opacity_even_if_marked_as_a_vessel(healthy):
    lump = (healthy.lungs == 1) & (distances_mm(healthy) < 17)
    lump[:3] = lump[10:] = False
    assert shares(healthy, np.where(lump, 20, healthy.scan.array), lump, vessels=lump)["unclassified"] > 0.85


def test_a_shadow_that_fades_from_the_pleura_is_no_cyst(healthy):
    array, lung, far_mm = healthy.scan.array, healthy.lungs > 0, distances_mm(healthy)
    depth_hu = np.median(array[lung]) + 975
    shaded = array - lung * depth_hu * np.exp(-0.5 * (far_mm / 18) ** 2)
    assert shares(healthy, shaded, lung & (far_mm < 10))["emphysema"] < 0.1
    assert shares(healthy, np.where(lung & (far_mm < 12), -975, array), lung & (far_mm < 10))["PSE"] > 0.7


def test_a_giant_bulla_whose_air_reads_high_is_paraseptal(healthy):
    bulla = (healthy.lungs == 1) & (distances_mm(healthy) < 45)
    array = np.where(bulla, np.random.default_rng(0).normal(-976, 20, bulla.shape), healthy.scan.array)
    assert shares(healthy, array, bulla)["PSE"] > 0.85


def test_padding_that_an_offset_has_lifted_is_not_taken_for_air():
    down, across = np.ogrid[-1:1:400j, -1:1:400j]
    radii, lung = np.hypot(down, across), np.hypot(down, np.abs(across) - 0.4) < 0.3
    air_hu = np.random.default_rng(0).normal(-970, 10, radii.shape)
    hu = np.select([radii > 1, (down < -0.8) & (np.abs(across) < 0.3), lung], [-994, air_hu, -830], 30)
    assert measure_air([hu], [lung], 0.7)[0] == pytest.approx(-970, abs=2)


def test_streaks_are_deeper_in_a_lung_whose_holes_crowd_around_its_vessels():
    rng, sides = np.random.default_rng(0), np.ones((4, 100, 200), np.uint8)
    sides[..., 100:] = 2
    vessels = np.tile(ndimage.binary_dilation(rng.random((100, 100)) < 0.002, iterations=2), (4, 1, 2))
    near = ndimage.distance_transform_edt(~vessels) < 3
    holes = (rng.random(sides.shape) < 0.1) & ~vessels & (near | (sides == 2))
    depths_hu = streak_depths(holes, np.where(vessels, 0, -870), sides, Lattice(sides.shape, np.full(3, 2.0), 2))
    assert depths_hu[near & (sides == 1)].mean() > 4 * depths_hu[near & (sides == 2)].mean() > 0
    few = holes & near & (rng.random(sides.shape) < 0.04)
    still_hu = streak_depths(few, np.where(vessels, 0, -870), sides, Lattice(sides.shape, np.full(3, 2.0), 2))
    assert still_hu[sides == 1].mean() == pytest.approx(depths_hu[sides == 2].mean(), rel=0.1)


def test_negatives_hold_structures_but_no_bulla_and_come_from_no_chest_with_emphysema(healthy):
    bulla = (healthy.lungs == 1) & (distances_mm(healthy) < 45)
    scan = Scan.from_array(np.where(bulla, -995, healthy.scan.array), healthy.scan.grid).crop(np.s_[6:7, :, :])
    negatives = Chest.of("clear", lambda: scan, 31).negatives
    assert np.mean(negatives.max(axis=(1, 2)) > -300) > 0.9
    assert np.median(negatives, axis=(1, 2)).min() > -960
    assert not len(Chest.of(WITH_EMPHYSEMA[0], lambda: scan, 31).negatives)
