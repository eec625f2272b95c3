from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import lungcad
from lungcad import InputError, Scan, read_scan
from lungcad.learning.parenchyma.shipped import rescans
from lungcad.learning.parenchyma.shipped.steadiness import CHANGES, agreement_percent, emphysema_percent
from lungcad.parenchyma.analysis import Painting, measure_densitometry, with_expiration, with_segments
from lungcad.parenchyma.model import SHIPPED_MODELS
from lungcad.parenchyma.slices import ThickSlicesError
from lungcad.phantom import chest_phantom
from lungcad.scan import Grid, ScanInfo
from lungcad.scan.dicom import list_series
from Testing.data import DATA, real_ct

ALL = slice(None)
label_parenchyma = partial(lungcad.label_parenchyma, anatomy=False)


@pytest.fixture(scope="module")
def phantom():
    """Seven slices through the whole chest, declared to be contiguous and 2 mm apart."""
    made = chest_phantom(nodules=(), slice_mm=22, s_range_mm=(-66, 66))
    grid = Grid(made.scan.grid.shape, made.scan.grid.origin, made.scan.grid.steps * [[2 / 22], [1], [1]])
    return replace(made, scan=Scan.from_array(made.scan.array, grid))


@pytest.fixture(scope="module")
def result(phantom):
    return label_parenchyma(phantom.scan)


@pytest.fixture(scope="module")
def slab():
    return rescans.every(read_scan(DATA / "scans" / "R01-001_1mm_slab.nrrd").axial(), 8)


def normalised_laa950(result):
    return result.numbers.whole.normalised_laa950_percent


def like(scan, array=None, **info):
    return Scan.from_array(scan.array if array is None else array, scan.grid, ScanInfo(**info))


def test_every_lung_pixel_gets_the_class_that_was_planted(phantom, result):
    assert result.classes == {"NL": 1, "CLE": 2, "PLE": 3, "PSE": 4, "unclassified": 5, "structure": 6}
    assert np.array_equal(sitk.GetArrayViewFromImage(result.labels) > 0, result.lung_array > 0)
    assert result.labels.GetOrigin() == phantom.scan.image.GetOrigin()
    parenchyma = (result.lung_array > 0) & (result.label_array != result.classes["structure"])
    # Centrilobular holes fill a fifth of their region, and the lung between them is normal.
    for label, least in ((1, 0.95), (2, 0.1), (3, 0.8)):
        assert np.mean(result.label_array[(phantom.tissue == label) & parenchyma] == label) > least
    index = np.argwhere(result.label_array == 3)[5000]
    found, probability = result.class_at(phantom.scan.grid.to_lps(index))
    assert (found.name, round(100 * probability)) == ("PLE", result.confidence_array[tuple(index)])
    assert result.class_at((900, 0, 0)) is None


@pytest.mark.parametrize("model", SHIPPED_MODELS)
def test_normal_lung_gets_no_rim_at_the_pleura(model):
    scan = chest_phantom(nodules=(), emphysema=False, s_range_mm=(40, 40)).scan
    found = label_parenchyma(scan, model=model)
    rim = (found.lung_array > 0) & ~ndimage.minimum_filter(found.lung_array > 0, (1, 11, 11))
    assert np.mean(np.isin(found.label_array[rim], (1, found.classes.get("structure", 1)))) > 0.9


@pytest.mark.parametrize("hu", [30, -450])
def test_consolidation_and_ground_glass_are_unclassified(phantom, result, hu):
    _, row, column = np.argwhere(phantom.lungs[3:4] == 1).mean(axis=0)
    _, rows, columns = np.indices(phantom.lungs.shape)
    lesion = (np.hypot(rows - row, columns - column) < 15) & (result.lung_array > 0)
    scan = like(phantom.scan, np.where(lesion, hu, phantom.scan.array))
    found = label_parenchyma(scan, lungs=result.grid.image(result.lung_array))
    assert np.mean(found.label_array[lesion] == found.classes["unclassified"]) > 0.85
    assert not found.confidence_array[found.label_array == found.classes["unclassified"]].any()


@pytest.mark.parametrize("orientation", ["RAI", "SLP", "AIR"])
def test_labels_and_numbers_do_not_depend_on_the_order_or_direction_of_axes(phantom, result, orientation):
    found = label_parenchyma(Scan(sitk.Cast(sitk.DICOMOrient(phantom.scan.image, orientation), sitk.sitkFloat32)))
    assert np.array_equal(found.grid.to_axial(found.label_array), result.grid.to_axial(result.label_array))
    assert found.numbers.lungs[2].class_percent == result.numbers.lungs[2].class_percent


@pytest.mark.parametrize("padding", [-1024, -2000, -3024])
def test_padding_changes_neither_the_air_value_nor_the_labels(phantom, result, padding):
    array = np.pad(phantom.scan.array, ((0, 0), (90, 90), (90, 90)), constant_values=padding)
    grid = Grid(array.shape, result.grid.to_lps((0, -90, -90)), result.grid.steps)
    found = label_parenchyma(Scan.from_array(array, grid))
    assert found.harmonisation.air_hu == pytest.approx(-1000, abs=2)
    assert agreement_percent(result, found) > 99.5


def test_an_offset_is_found_in_the_airways_when_no_air_surrounds_the_body(phantom, result):
    body = ndimage.binary_fill_holes(phantom.scan.array > -500, axes=(1, 2))
    scatter_hu = 40
    found = label_parenchyma(like(phantom.scan, np.where(body, phantom.scan.array + 75 + scatter_hu, -1024)))
    assert found.harmonisation.offset_hu == pytest.approx(-75, abs=17)
    assert "airways" in found.corrections[0]


@real_ct
@pytest.mark.parametrize("last_row", [390, None], ids=["no outside air", "only the table's foam"])
def test_cropping_a_calibrated_scan_paints_no_emphysema(last_row):
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003" / "000069.dcm")
    found = label_parenchyma(scan.crop((ALL, slice(170, last_row), slice(85, 435))))
    assert found.harmonisation.offset_hu == 0
    assert emphysema_percent(found) < 5


@real_ct
@pytest.mark.parametrize("padding", [-1024, -2000, -3024])
def test_padded_corners_leave_the_labels_of_a_real_scan_alone(slab, padding):
    _, rows, columns = np.indices(slab.array.shape)
    padded = np.where(np.hypot(rows - 255.5, columns - 255.5) > 256, padding, slab.array)
    plain, found = (label_parenchyma(scan) for scan in (slab, like(slab, padded, slice_thickness_mm=1)))
    assert agreement_percent(plain, found) > 99.8


def test_a_lung_mask_that_lies_beside_the_body_is_refused(phantom, result):
    misplaced = np.roll(result.lung_array, result.lung_array.shape[1] // 2, axis=1)
    with pytest.raises(InputError, match="outside the body"):
        label_parenchyma(phantom.scan, lungs=result.grid.image(misplaced))


def test_foam_around_a_tightly_cropped_body_is_not_taken_for_air(phantom):
    body = ndimage.binary_fill_holes(phantom.scan.array > -500, axes=(1, 2))
    found = label_parenchyma(like(phantom.scan, np.where(body, phantom.scan.array, phantom.scan.array + 70)))
    assert found.harmonisation.offset_hu == pytest.approx(0, abs=17)


def test_the_tables_foam_is_not_taken_for_air_under_bedding(phantom):
    body = ndimage.binary_fill_holes(phantom.scan.array > -500, axes=(1, 2))
    behind = np.arange(body.shape[1])[:, None] > body.shape[1] / 2
    array = phantom.scan.array + np.where(body, np.where(phantom.airways, 20, 0), np.where(behind, 40, 70))
    assert label_parenchyma(like(phantom.scan, array)).harmonisation.offset_hu == 0


@pytest.mark.parametrize("floor", [-949, -925])
def test_an_offset_is_found_on_a_clipped_scan(phantom, floor):
    found = label_parenchyma(like(phantom.scan, np.maximum(phantom.scan.array + 75, floor)))
    assert found.harmonisation.offset_hu == pytest.approx(-75, abs=3)


def test_the_default_stride_gives_nearly_the_labels_of_stride_1(phantom, result):
    assert agreement_percent(label_parenchyma(phantom.scan, stride=1), result) > 97


def test_painting_starts_at_the_chosen_slice_and_can_be_stopped_and_resumed(phantom, result):
    painting = Painting(phantom.scan, anatomy=False)
    boxes = painting.paint(first=phantom.scan.grid.to_lps((5, 9, 9)), threads=1)
    first = next(boxes)
    boxes.close()
    assert first[0] == slice(5, 6)
    lung = result.lung_array[first] > 0
    assert np.mean(painting.label_array[first][lung] == result.label_array[first][lung]) > 0.9
    assert not painting.label_array[0].any()
    assert len(list(painting.paint())) == painting.slice_count - 1
    assert np.array_equal(painting.result().label_array, result.label_array)


def test_progress_counts_slices_and_cancels_by_raising(phantom):
    def cancel(done, total):
        raise KeyboardInterrupt(done, total)

    with pytest.raises(KeyboardInterrupt, match=r"\(1, 7\)"):
        label_parenchyma(phantom.scan, progress=cancel)


def test_thick_slices_get_densitometry_and_labels_only_on_request(phantom, result):
    thick = like(phantom.scan, slice_thickness_mm=5)
    with pytest.raises(ThickSlicesError, match="5 mm thick"):
        label_parenchyma(thick)
    plain = measure_densitometry(thick, anatomy=False)
    assert not plain.has_labels
    assert plain.numbers.whole.perc15_hu == result.numbers.whole.perc15_hu
    assert "5 mm thick" in plain.notices[0]
    assert np.array_equal(label_parenchyma(thick, allow_thick_slices=True).label_array, result.label_array)


def test_classic_hrct_gets_shares_but_no_volumes_and_is_thick_if_only_its_spacing_is_known(phantom):
    gapped = phantom.scan.crop((slice(1, None, 5), ALL, ALL))
    with pytest.raises(ThickSlicesError, match="spacing"):
        label_parenchyma(gapped)
    whole = label_parenchyma(like(gapped, slice_thickness_mm=1)).numbers.whole
    assert (whole.volume_ml, whole.class_ml, sum(whole.class_percent.values())) == (None, None, pytest.approx(100))


def test_a_scan_without_lung_and_a_bad_stride_are_refused(phantom):
    with pytest.raises(InputError, match="No lung"):
        label_parenchyma(like(phantom.scan, np.where(phantom.lungs | phantom.airways, 40, phantom.scan.array)))
    with pytest.raises(InputError, match="stride"):
        label_parenchyma(phantom.scan, stride=0)
    with pytest.raises(InputError, match="pixels are 700 mm"):
        grid = Grid(phantom.scan.grid.shape, np.zeros(3), phantom.scan.grid.steps * 1000)
        label_parenchyma(Scan.from_array(phantom.scan.array, grid), allow_thick_slices=True)


def test_the_numbers_equal_numpys(phantom, result):
    regions = {region.name: region for region in result.numbers.lungs}
    level = np.arange(7)[:, None, None]
    for name, mask in (
        ("both lungs", result.lung_array > 0),
        ("right upper third", (result.lung_array == 1) & (level >= 5)),
        ("left lower third", (result.lung_array == 2) & (level <= 1)),
    ):
        hu, region, voxel_ml = phantom.scan.array[mask], regions[name], 2 * 0.7 * 0.7 / 1000
        assert (region.volume_ml, region.mean_hu) == pytest.approx((len(hu) * voxel_ml, hu.mean()))
        assert region.laa950_percent == pytest.approx(100 * np.mean(hu < -950))
        assert region.laa910_percent == pytest.approx(100 * np.mean(hu < -910))
        assert region.normalised_laa950_percent == pytest.approx(100 * np.mean(result.density_array[mask] == 2))
        assert region.normalised_laa910_percent == pytest.approx(100 * np.mean(result.density_array[mask] > 0))
        assert region.perc15_hu == np.percentile(hu, 15, method="inverted_cdf")
        assert region.class_ml["CLE"] == pytest.approx(np.sum(result.label_array[mask] == 2) * voxel_ml)
    profile = result.numbers.profile
    assert profile.below_apex_mm == pytest.approx(np.arange(7) * 2)
    assert profile.class_percent["CLE"][0] > 3 > profile.class_percent["CLE"][-1]


def test_a_users_lobes_serve_as_the_lung_mask_and_get_their_own_numbers(phantom):
    lobes = (phantom.lungs > 0) * np.where(np.arange(7) > 3, 10, 20)[:, None, None]
    image = phantom.scan.grid.image(lobes.astype(np.uint8))
    found = with_segments(label_parenchyma(phantom.scan, lungs=image), phantom.scan, image, {10: "upper"})
    assert np.mean(found.lung_array == phantom.lungs) > 0.999
    assert [(s.name, s.voxels) for s in found.numbers.segments] == [
        ("upper", np.sum(lobes == 10)),
        ("segment 20", np.sum(lobes == 20)),
    ]


def test_an_expiratory_scan_adds_air_trapping(phantom, result):
    array = np.where(result.lung_array == 2, phantom.scan.array + 150, phantom.scan.array)
    found = with_expiration(result, Scan.from_array(array, result.grid), lungs=result.grid.image(result.lung_array))
    both, right, left = found.numbers.air_trapping
    assert both.laa856_percent == pytest.approx(100 * np.mean(array[result.lung_array > 0] < -856))
    assert right.mean_density_ratio == pytest.approx(1)
    assert both.volume_change_percent is None  # a slab does not show how far the lungs shrink
    assert left.mean_density_ratio < 0.85
    assert any("swapped" in text for text in with_expiration(result, phantom.scan).notices)


@real_ct
@pytest.mark.parametrize("change", CHANGES)
def test_labels_of_real_lung_hold_on_another_scanner(slab, change):
    before, after = label_parenchyma(slab), label_parenchyma(CHANGES[change](slab))
    assert agreement_percent(before, after) > 90
    assert emphysema_percent(after) == pytest.approx(emphysema_percent(before), abs=1.5)
    assert normalised_laa950(after) == pytest.approx(normalised_laa950(before), abs=0.5)


@real_ct
def test_a_single_bone_kernel_slice_with_an_offset_reports_what_was_corrected(slab):
    one = rescans.one_slice(slab, 1)
    before, after = label_parenchyma(one), label_parenchyma(rescans.shifted(rescans.sharper(one), 75))
    assert after.harmonisation.air_hu == pytest.approx(-925, abs=4)
    assert after.harmonisation.sharpness > 2 * before.harmonisation.sharpness
    assert after.numbers.whole.volume_ml is None
    assert agreement_percent(before, after) > 90


@real_ct
def test_a_real_sharp_and_smooth_kernel_get_the_same_labels():
    folder = DATA / "scans" / "two_kernels"
    first, second = (label_parenchyma(read_scan(folder, s.key), allow_thick_slices=True) for s in list_series(folder))
    assert agreement_percent(first, second) > 90
    assert emphysema_percent(first) == pytest.approx(emphysema_percent(second), abs=3)
    assert abs(first.numbers.whole.laa950_percent - second.numbers.whole.laa950_percent) > 4
    assert normalised_laa950(first) == pytest.approx(normalised_laa950(second), abs=1.5)
