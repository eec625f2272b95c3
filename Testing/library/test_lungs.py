"""The lung mask, against the phantom's truth and under changes that must not move it on real CT."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from lungcad import InputError, Scan, read_scan, segment_lungs
from lungcad.learning.lungs.trials import TRIALS, with_pleural_nodules
from lungcad.lungs import LEFT, RIGHT, NoLungError, label_sides, lung_labels
from lungcad.lungs.junction import follow_junction
from lungcad.lungs.mask import labels_by
from lungcad.lungs.network import SIDE, shipped_weights
from lungcad.lungs.side import lung_at
from lungcad.numeric.morphology import close, dilate
from lungcad.parenchyma.analysis import measure_densitometry
from lungcad.phantom import NODULES, PlantedNodule, chest_phantom, small_phantom
from lungcad.phantom.canvas import Canvas
from lungcad.scan.dicom import list_series
from Testing.data import DATA, real_ct
from Testing.synthetic_scans import noise_scan, orientations

phantom = cache(small_phantom)
EVERYTHING = np.s_[:, :, :]
MIDDLE = np.s_[36:56, :, :]


def dice(found, truth):
    """The lower of the two lungs' Dice, a one-pixel border aside."""
    scores = []
    if truth.shape[1] == 1:
        found, truth = found.swapaxes(0, 1), truth.swapaxes(0, 1)
    for side in set(np.unique(truth)) - {0}:
        true = truth == side
        cross = ndimage.generate_binary_structure(2, 1)[None]
        counted = ndimage.binary_erosion(true, cross) | ~ndimage.binary_dilation(true, cross)
        ours, true = (found == side) & counted, true & counted
        scores.append(2 * np.sum(ours & true) / (ours.sum() + true.sum()))
    return min(scores)


def labels_of(values, box=EVERYTHING):
    return lung_labels(Scan.from_array(values, phantom().scan.grid).crop(box))


def coordinates():
    """L, P and S of the phantom's voxels, shaped to broadcast."""
    return Canvas(phantom().scan.grid).coordinates()


@given(arrays(bool, (2, 9, 12)), st.floats(1, 11), st.floats(1, 6))
def test_morphology_equals_scipys(mask, rows, columns):
    y, x = np.ogrid[-11:12, -11:12]
    ellipse = ((np.abs(y) <= rows) & (np.abs(x) <= columns * np.sqrt(np.maximum(1 - (y / rows) ** 2, 0))))[None]
    assert np.array_equal(dilate(mask, (rows, columns)), ndimage.binary_dilation(mask, ellipse))
    closed = ndimage.binary_closing(np.pad(mask, ((0, 0), (23, 23), (23, 23))), ellipse)[:, 23:-23, 23:-23]
    assert np.array_equal(close(mask, (rows, columns)), closed)


def test_the_mask_has_the_lungs_and_their_nodules_but_no_trachea_stomach_or_table():
    image = segment_lungs(phantom().scan)
    labels, (x, _, _) = sitk.GetArrayFromImage(image), coordinates()
    assert image.GetOrigin() == phantom().scan.image.GetOrigin()
    assert dice(labels, phantom().lungs) > 0.995
    assert not labels[phantom().airways & (np.abs(x) < 15)].any()  # the lungs begin at 18 mm
    assert not labels[ndimage.maximum_filter(phantom().lungs, (3, 15, 15)) == 0].any()
    assert min(np.mean(labels[phantom().nodule_labels == i + 1] > 0) for i in range(len(NODULES))) > 0.85


@settings(max_examples=6)
@given(orientations())
def test_any_orientation_gives_the_same_mask(code):
    scan = phantom().scan.crop(np.s_[44:50, :, :])
    turned = segment_lungs(Scan(sitk.DICOMOrient(scan.image, code)))
    assert np.array_equal(sitk.GetArrayFromImage(sitk.DICOMOrient(turned, "LPS")), lung_labels(scan))


def test_an_oblique_grid_keeps_left_and_right():
    scan, turn = phantom().scan.crop(MIDDLE), sitk.Euler3DTransform((0, 0, 0), 0, 0, np.radians(35))
    geometry = (turn.TransformPoint((-160, -160, -15)), (1, 1, 2.5), turn.GetMatrix())
    values, truth = (
        sitk.Resample(image, (320, 320, 20), sitk.Transform(), sitk.sitkNearestNeighbor, *geometry, outside)
        for image, outside in ((scan.image, -1000), (scan.grid.image(phantom().lungs[MIDDLE]), 0))
    )
    assert dice(lung_labels(Scan(values)), sitk.GetArrayFromImage(truth)) > 0.99


@pytest.mark.parametrize(
    "box",
    [
        np.s_[30:31, :, :],
        np.s_[54:55, :, :],
        np.s_[76:77, :, :],
        np.s_[::4, :, :],
        np.s_[::8, :, :],
        np.s_[36:56, 50:160, 55:240],
        np.s_[:, 120:121, :],
    ],
    ids=["base", "carina", "apex", "10 mm gaps", "20 mm gaps", "cropped", "coronal"],
)
def test_part_of_a_chest_is_enough(box):
    assert dice(labels_of(phantom().scan.array, box), phantom().lungs[box]) > 0.98


@pytest.mark.parametrize(("columns", "side"), [(slice(0, 145), RIGHT), (slice(152, None), LEFT)])
def test_one_lung_alone_gets_its_side(columns, side):
    assert np.unique(labels_of(phantom().scan.array, np.s_[20:40, :, columns])).tolist() == [0, side]


@pytest.mark.parametrize("padding_hu", [-1024, -2000, -3024])
def test_lung_that_a_round_field_of_view_cuts_is_kept_and_the_padding_is_not(padding_hu):
    x, y, _ = coordinates()
    outside = np.hypot(x, y) > 100
    labels = labels_of(np.where(outside, padding_hu, phantom().scan.array), MIDDLE)
    assert dice(labels, phantom().lungs[MIDDLE] * ~outside) > 0.98


def test_lungs_with_no_line_between_them_are_parted():
    values, (x, y, z) = phantom().scan.array.copy(), coordinates()
    values[np.broadcast_to((np.abs(x) < 6) & (np.abs(y + 57) < 9) & (z > 10) & (z < 50), values.shape)] = -900
    labels = labels_of(values, MIDDLE)
    sides = np.broadcast_to(x, labels.shape)
    assert sides[labels == RIGHT].max() <= 7 and sides[labels == LEFT].min() >= -7


@given(st.integers(-8, 8), st.floats(-0.1, 0.1), st.integers(0, 9))
def test_the_line_between_the_lungs_moves_onto_a_faint_junction(offset, slope, seed):
    rows, columns = np.indices((30, 80))
    beyond = columns - (40 + offset + slope * (rows - 15))
    hu = np.where(np.abs(beyond) < 1, -550, -880) + np.random.default_rng(seed).normal(0, 30, beyond.shape)
    labels = np.where(columns < 40, RIGHT, LEFT).astype(np.uint8)
    follow_junction(labels, hu, np.ones(2))
    assert (labels[beyond < -3] == RIGHT).all() and (labels[beyond > 3] == LEFT).all()


def test_bowel_just_under_the_diaphragm_stays_out():
    values, (x, y, _) = phantom().scan.array.copy(), coordinates()
    depth_mm = ndimage.distance_transform_edt(phantom().lungs[:24, 60:140, 170:240] == 0, (2.5, 1, 1))
    gas = np.zeros(values.shape, bool)
    gas[:24, 60:140, 170:240] = depth_mm > 3
    gas &= np.hypot(x - 58, y + 8) < 28
    values[gas] = -1000
    assert gas.sum() * 2.5 > 50_000
    assert not labels_of(values)[gas].any()


def test_a_mass_and_a_large_nodule_on_the_pleura_are_in():
    nodules = [PlantedNodule("solid", (75, 20, 0), 50), PlantedNodule("pleural", (-114, 0, 0), 24)]
    chest = chest_phantom(nodules=nodules, pixel_mm=1, slice_mm=2.5, s_range_mm=(-35, 35))
    labels = lung_labels(chest.scan)
    for label in (1, 2):
        assert np.mean(labels[(chest.nodule_labels == label) & (chest.lungs > 0)] > 0) > 0.8


@pytest.mark.parametrize("hu", [-1000, 40, -3024])
def test_a_scan_of_one_value_has_no_lung(hu):
    with pytest.raises(InputError, match="No lung"):
        lung_labels(Scan.from_array(np.full((4, 40, 40), hu, np.int16), noise_scan((4, 40, 40)).grid))


def test_foam_in_a_thick_shelled_table_is_not_lung():
    values = np.pad(phantom().scan.array[50:51], ((0, 0), (0, 60), (0, 0)), constant_values=-1000)
    values[:, 200:260, 20:280] = 100
    values[:, 206:254, 26:274] = -880
    labels = lung_labels(Scan.from_array(values, replace(phantom().scan.grid, shape=values.shape)))
    assert labels.any() and not labels[:, 200:].any()


def test_lung_that_is_dense_at_the_back_after_a_breath_out_is_kept():
    values, (_, y, _) = phantom().scan.array, coordinates()
    gain_hu = (90 + 400 * ((y + 76) / 152) ** 2) * (-values / 900).clip(0, 1) * (phantom().lungs > 0)
    assert dice(labels_of(values + gain_hu, MIDDLE), phantom().lungs[MIDDLE]) > 0.99


def test_lungs_that_are_all_bulla_are_still_lungs():
    values = np.where(phantom().lungs > 0, -995, phantom().scan.array)
    assert dice(labels_of(values, np.s_[60:70, :, :]), phantom().lungs[60:70]) > 0.99


def test_an_abdomen_with_gas_has_no_lung():
    values = np.where(ndimage.maximum_filter(phantom().lungs, (3, 7, 7)) > 0, 40, phantom().scan.array)
    with pytest.raises(InputError, match="No lung"):
        labels_of(values, np.s_[:20, :, :])


@given(st.tuples(st.integers(1, 4), st.integers(1, 30), st.integers(1, 30)), st.floats(0.3, 30))
def test_any_small_image_gives_a_mask_or_a_refusal(shape, spacing_mm):
    scan = noise_scan(shape)
    try:
        labels = lung_labels(Scan.from_array(scan.array, replace(scan.grid, steps=scan.grid.steps * spacing_mm)))
    except InputError as error:
        assert "No lung" in str(error)
    else:
        assert labels.shape == shape and set(np.unique(labels)) <= {0, RIGHT, LEFT}


def test_a_point_in_a_small_crop_gets_no_side():
    scan, point = phantom().scan, phantom().nodule("solid").center
    column = int(scan.grid.nearest_voxel(point)[2])
    assert [lung_at(scan.crop(np.s_[:, :, column - half : column + half]), point) for half in (25, 55)] == [None, RIGHT]


def test_no_figure_of_a_small_crop_names_a_side():
    scan, point = phantom().scan, phantom().nodule("solid").center
    column = int(scan.grid.nearest_voxel(point)[2])
    result = measure_densitometry(scan.crop(np.s_[20:50, :, column - 45 : column + 45]))
    assert [region.name for region in result.numbers.by_lobe] == ["both lungs"] and not result.numbers.heterogeneity
    assert result.anatomy.locate(point).side is None
    assert result.anatomy.volumes_ml()["lung"] == pytest.approx(result.numbers.whole.volume_ml)


@pytest.mark.parametrize(("columns", "side"), [(slice(0, 130), RIGHT), (slice(170, None), LEFT)])
def test_a_lung_whose_side_the_network_cannot_tell_gets_it_from_the_skin(columns, side):
    weights = {name: array.copy() for name, array in shipped_weights().items()}
    for name in ("answers", "answers_bias"):
        weights[name][..., SIDE::3] = 0
    assert np.unique(labels_by(weights, phantom().scan.crop(np.s_[60:70, :, columns]))).tolist() == [0, side]


def test_a_users_lobes_get_their_sides():
    lobes = (phantom().tissue + 10 * phantom().lungs)[MIDDLE]
    assert np.mean(label_sides(lobes, phantom().scan.crop(MIDDLE)) == phantom().lungs[MIDDLE]) > 0.9995


def test_a_users_mask_of_other_organs_is_refused():
    scan = phantom().scan.crop(MIDDLE)
    with pytest.raises(InputError, match="other organs"):
        label_sides((np.abs(scan.array - 40) < 60) & (np.abs(coordinates()[0]) < 20), scan)


def test_a_wrong_spacing_that_makes_lungs_of_no_human_size_is_refused():
    scan = phantom().scan.crop(np.s_[50:51, :, :])
    with pytest.raises(NoLungError):
        lung_labels(Scan.from_array(scan.array, replace(scan.grid, steps=scan.grid.steps / 20)))


def test_a_mass_counts_in_the_volume_but_not_in_the_densities():
    found = []
    for nodules in ([], [PlantedNodule("solid", (75, 20, 0), 50)]):
        chest = chest_phantom(nodules=nodules, emphysema=False, pixel_mm=1, slice_mm=2.5, s_range_mm=(-10, 10))
        found.append(measure_densitometry(chest.scan, anatomy=False).numbers.whole)
    without, with_mass = found
    share = np.mean(chest.nodule_labels[chest.lungs > 0] > 0)
    assert (without.airless_percent, with_mass.airless_percent) == pytest.approx((0, 100 * share), abs=1)
    assert with_mass.volume_ml == pytest.approx(without.volume_ml, rel=0.01)
    assert with_mass.mean_hu == pytest.approx(without.mean_hu, abs=8)


@cache
def chest():
    """A real chest and its mask."""
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003").axial()
    return scan, lung_labels(scan)


@real_ct
@pytest.mark.parametrize(
    "trial", ["one coronal slice", "one axial slice, apex", "left apex alone", "slices 18 mm apart"]
)
def test_part_of_a_real_chest_gets_the_mask_of_the_whole(trial):
    scan, expected = TRIALS[trial](*chest())
    assert dice(lung_labels(scan), expected) > 0.97


@real_ct
def test_a_real_neck_and_a_real_abdomen_are_refused():
    scan, labels = chest()
    levels = np.flatnonzero(labels.any(axis=(1, 2)))
    for beyond in (slice(levels[-1] + 3, None), slice(levels[0] - 3)):
        with pytest.raises(NoLungError):
            lung_labels(scan.crop(np.s_[beyond, :, :]))


@real_ct
def test_the_top_of_the_diaphragms_dome_is_not_lung():
    scan, labels = chest()
    dense = ndimage.minimum_filter(scan.array[:60], (1, 15, 15)) > -100
    from_below = np.logical_and.accumulate(scan.array[:60] > -300)
    assert np.count_nonzero(labels[:60][dense & from_below]) * scan.grid.voxel_mm3 < 1000


@real_ct
@pytest.mark.parametrize("side", [RIGHT, LEFT])
def test_a_point_in_the_tip_of_an_apex_gets_its_side(side):
    scan, labels = chest()
    level = np.flatnonzero((labels == side).any(axis=(1, 2)))[-3]
    assert lung_at(scan, scan.grid.to_lps([level, *ndimage.center_of_mass(labels[level] == side)])) == side


@cache
def slab():
    scan = read_scan(DATA / "scans" / "R01-001_1mm_slab.nrrd").crop(np.s_[4:12, :, :])
    return scan, lung_labels(scan)


CHANGES = {
    "80 HU higher": lambda values, lung: values + 80,
    "80 HU lower": lambda values, lung: np.maximum(values - 80, -1024),
    "noisy": lambda values, lung: values + np.random.default_rng(0).normal(0, 150, values.shape),
    "severe emphysema": lambda values, lung: np.where(lung & (values < -600), (values + 1000) * 0.15 - 1000, values),
}


@real_ct
@pytest.mark.parametrize("change", CHANGES)
def test_the_mask_of_real_ct_holds(change):
    scan, labels = slab()
    assert dice(lung_labels(Scan.from_array(CHANGES[change](scan.array, labels > 0), scan.grid)), labels) > 0.99


@real_ct
def test_small_nodules_on_the_pleura_of_a_real_chest_are_in():
    scan, labels = chest()
    scan, nodules = with_pleural_nodules(scan.crop(np.s_[60:90, :, :]), labels[60:90])
    assert np.mean(lung_labels(scan)[nodules] > 0) > 0.8


@real_ct
def test_a_real_mass_on_the_hilum_of_a_patient_outside_training_is_in():
    folder = DATA / "scans" / "two_kernels"
    for series in list_series(folder):
        scan = read_scan(folder, series.key)
        assert np.count_nonzero(scan.array[lung_labels(scan) == RIGHT] > -100) * scan.grid.voxel_mm3 > 40_000


@real_ct
def test_a_gown_in_a_field_of_view_that_cuts_the_body_is_not_lung():
    scan, expected = TRIALS["cut field of view and gown"](*slab())
    assert dice(lung_labels(scan), expected) > 0.99


@real_ct
def test_the_radiologists_nodules_lie_in_the_lungs_of_a_real_chest():
    scan, labels = chest()
    lungs = scan.grid.image(labels)
    masks = sorted((DATA / "nodules" / "volumes").glob("LIDC-IDRI-0003*_mask.nrrd"))
    assert len(masks) == 4
    for path in masks:
        outline = sitk.ReadImage(path)
        sides = sitk.GetArrayFromImage(sitk.Resample(lungs, outline, sitk.Transform(), sitk.sitkNearestNeighbor))
        assert np.mean(sides[sitk.GetArrayFromImage(outline) > 0] > 0) > 0.9


@real_ct
def test_slices_of_padding_cost_their_neighbours_no_lung():
    scan = read_scan(DATA / "scans" / "R01-001_1mm_slab.nrrd").crop(np.s_[8:14, :, :])
    padded = Scan(sitk.ConstantPad(scan.image, (0, 0, 1), (0, 0, 1), -3024))
    areas, usual = (np.count_nonzero(lung_labels(each), axis=(1, 2)) for each in (padded, scan))
    assert areas == pytest.approx([0, *usual, 0], rel=0.02)
