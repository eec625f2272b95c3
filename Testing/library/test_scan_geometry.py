"""Grids, scans and label images, against SimpleITK's own geometry."""

import gc
import pickle

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from lungcad import InputError, Scan
from lungcad.scan.checks import check_hounsfield, check_point
from lungcad.scan.labels import labels_on_grid, segment_names
from lungcad.scan.reading import read_segmentation
from Testing.data import DATA, real_ct
from Testing.synthetic_scans import noise_scan, orientations, scans


@given(scans(), st.tuples(*[st.floats(-5, 20)] * 3))
def test_positions_agree_with_simpleitk(scan, index):
    point = scan.image.TransformContinuousIndexToPhysicalPoint(index[::-1])
    assert scan.grid.to_lps(index) == pytest.approx(point, abs=1e-6)
    assert Scan(scan.image).grid.to_index(point) == pytest.approx(index, abs=1e-6)


@given(orientations())
def test_the_axial_view_is_what_simpleitk_orients_to_lps(code):
    image = sitk.DICOMOrient(noise_scan().image, code)
    axial, expected = Scan(image).axial(), Scan(sitk.DICOMOrient(image, "LPS"))
    assert np.array_equal(axial.array, expected.array)
    assert np.allclose(axial.grid.steps, expected.grid.steps) and np.allclose(axial.grid.origin, expected.grid.origin)
    assert np.array_equal(Scan(image).grid.from_axial(axial.array), sitk.GetArrayFromImage(image))


@given(scans(), st.data())
def test_a_crop_keeps_every_voxel_in_its_place(scan, data):
    box = tuple(data.draw(st.slices(size).filter(lambda part, n=size: range(n)[part])) for size in scan.grid.shape)
    crop = scan.crop(box).axial()
    indices = np.indices(crop.grid.shape).reshape(3, -1).T
    in_scan = np.rint(scan.grid.to_index(crop.grid.to_lps(indices))).astype(int)
    assert np.array_equal(scan.array[tuple(in_scan.T)], crop.array.ravel())


def test_a_scan_shares_the_images_voxels_but_not_later_writes():
    image = sitk.Image(4, 5, 6, sitk.sitkInt16) - 900
    address = sitk.GetArrayViewFromImage(image).ctypes.data
    scan = Scan(image)
    image[0, 0, 0] = 7
    assert (scan.array.ctypes.data, scan.array[0, 0, 0]) == (address, -900)


def test_a_view_outlives_its_scan_and_image():
    view = Scan(sitk.Image(200, 200, 200, sitk.sitkInt16) - 900).axial().array[5:]
    gc.collect()
    others = [sitk.Image(200, 200, 200, sitk.sitkInt16) + 1 for _ in range(2)]
    assert others and np.all(view == -900)


def test_a_scan_pickles():
    scan = Scan(noise_scan().image)
    copy = pickle.loads(pickle.dumps(scan))
    assert np.array_equal(copy.array, scan.array) and np.array_equal(copy.grid.steps, scan.grid.steps)


def test_a_2d_image_is_one_axial_slice():
    scan = Scan(noise_scan().image[:, :, 0])
    assert scan.grid.shape == (1, 20, 24)
    assert scan.grid.spacing_mm == pytest.approx([1, 0.8, 0.7])


@pytest.mark.parametrize(
    ("image", "cause"),
    [(sitk.Image([4, 4], sitk.sitkVectorUInt8, 3), "colour"), (sitk.Image([4, 4, 4, 2], sitk.sitkInt16), "volumes")],
)
def test_an_image_that_is_not_one_volume_is_refused(image, cause):
    with pytest.raises(InputError, match=cause):
        Scan(image)


def test_a_point_outside_the_scan_gets_the_ras_hint_when_that_fits():
    scan = noise_scan()
    check_point(scan, (-95, -75, 42))
    with pytest.raises(InputError, match=r"outside the scan.*RAS.*try -95,-75,42"):
        check_point(scan, (95, 75, 42))
    with pytest.raises(InputError, match=r"outside the scan, which covers L -100\.\d to -83\.\d"):
        check_point(scan, (0, 0, 999))
    with pytest.raises(InputError, match="three finite numbers"):
        check_point(scan, (0, np.nan, 0))


@pytest.mark.parametrize(("mean", "spread"), [(-1000, 0), (-850, 60), (40, 0), (40, 20), (150, 15), (-3024, 0), (0, 0)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_a_part_that_is_all_one_tissue_passes_as_hounsfield(mean, spread, dtype):
    assert check_hounsfield(np.random.default_rng(0).normal(mean, spread, (30, 30, 30)).astype(dtype)) is None


@real_ct
def test_real_crops_pass_as_hounsfield_and_their_conversions_do_not():
    for path in sorted((DATA / "nodules").glob("*/*[0-9].nrrd"))[::12]:
        values = sitk.GetArrayFromImage(sitk.ReadImage(path))
        check_hounsfield(values)
        solid = values.max() > -100  # Lung and haze without their intercept look like blood with contrast.
        for wrong in [values.clip(-1024) + 1024] * int(solid) + [(values.clip(-1000, 400) + 1000) / 1400]:
            with pytest.raises(InputError, match="not in Hounsfield units"):
                check_hounsfield(wrong)


@given(scans(), orientations())
def test_cropped_and_reoriented_labels_come_back_in_place(scan, code):
    labels = np.zeros(scan.grid.shape, np.uint8)
    labels[1:, 1:, 2:] = scan.array[1:, 1:, 2:] % 3 + 1
    part = sitk.DICOMOrient(scan.grid.image(labels.astype(np.float32))[2:, 1:, 1:], code)
    assert np.array_equal(labels_on_grid(part, scan.grid), labels)


def test_labels_of_another_place_or_that_are_not_labels_are_refused():
    scan = noise_scan()
    with pytest.raises(InputError, match="outside the scan"):
        labels_on_grid(sitk.Image(4, 4, 4, sitk.sitkUInt8) + 1, scan.grid)
    with pytest.raises(InputError, match="not a label image"):
        labels_on_grid(scan.image, scan.grid)


def layered_file(folder, **boxes):
    layers = np.zeros((4, 8, 8, len(boxes)), np.uint8)
    for layer, box in enumerate(boxes.values()):
        layers[..., layer][box] = 1
    image = sitk.GetImageFromArray(layers, isVector=True)
    for layer, name in enumerate(boxes):
        for key, value in {"Name": name, "Layer": layer, "LabelValue": 1}.items():
            image.SetMetaData(f"Segment{layer}_{key}", str(value))
    sitk.WriteImage(image, folder / "layers.seg.nrrd")
    return folder / "layers.seg.nrrd"


def test_layers_become_named_labels_and_a_part_stays_in_its_whole(tmp_path):
    image = read_segmentation(layered_file(tmp_path, core=np.s_[1, 1, 1], big=np.s_[:2], small=np.s_[3]))
    sizes = {name: np.sum(sitk.GetArrayFromImage(image) == label) for label, name in segment_names(image).items()}
    assert sizes == {"big": 128, "small": 64}


def test_segments_that_partly_overlap_are_refused(tmp_path):
    with pytest.raises(InputError, match="'upper' and 'lower' overlap"):
        read_segmentation(layered_file(tmp_path, upper=np.s_[1:], lower=np.s_[:2]))
