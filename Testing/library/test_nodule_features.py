import json
import math
import pickle

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage, stats
from scipy.spatial.distance import pdist
from skimage import measure, morphology

import lungcad
from lungcad.nodule.features import feature_group
from lungcad.nodule.features.gradient import gradient_magnitude
from lungcad.nodule.features.rubber_band import run_length_statistics
from lungcad.nodule.measure.surface import MAP_DIRECTIONS, mesh_level
from lungcad.nodule.outline.network import fold, unfold
from lungcad.numeric.convolution import convolve, prepare_kernel
from lungcad.numeric.interpolation import interpolate
from lungcad.numeric.percentiles import percentiles
from lungcad.numeric.regions import depth, filled, grown, opened, squared_depth
from lungcad.numeric.resampling import resample
from lungcad.numeric.smoothing import gaussian
from lungcad.numeric.texture.moments import moments
from Testing.shapes import ball, ellipsoid, rod, scene, spiky


def measured(inside, **options):
    scan, mask = scene(inside, **options)
    return lungcad.measure_nodule(scan, mask)


@given(arrays.arrays(float, st.integers(3, 40), elements=st.integers(-1024, 3000)).filter(np.ptp))
def test_moments_equal_scipys(values):
    expected = (values.mean(), values.std(), stats.skew(values), stats.kurtosis(values, fisher=False))
    assert np.allclose(moments(values), expected, atol=1e-6)


@given(st.integers(0, 1000))
def test_resampling_equals_scipys_linear_interpolation(seed):
    rng = np.random.default_rng(seed)
    array = rng.normal(size=rng.integers(1, 9, 3))
    positions = [rng.uniform(-2, 3) + rng.uniform(0.2, 2.5) * np.arange(6) for _ in range(3)]
    expected = ndimage.map_coordinates(array, np.meshgrid(*positions, indexing="ij"), order=1, mode="nearest")
    assert np.allclose(resample(array, positions, average=False), expected, atol=1e-5)


@given(st.integers(0, 1000))
def test_the_networks_convolution_equals_scipys(seed):
    rng = np.random.default_rng(seed)
    x, kernel = rng.normal(size=(4, 4, 4, 2)), rng.normal(size=(3, 3, 3, 2, 3))
    expected = [sum(ndimage.correlate(x[..., i], kernel[..., i, o], mode="constant") for i in (0, 1)) for o in range(3)]
    assert np.allclose(convolve(x, prepare_kernel(kernel)), np.stack(expected, -1), atol=1e-4)
    assert np.array_equal(unfold(fold(x)), x)


@given(st.integers(0, 1000), st.integers(1, 3))
def test_the_opening_equals_scikit_images(seed, radius):
    blobs = np.pad(ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(16, 16, 16)), 2.5) > 0, 4)
    assert np.array_equal(opened(depth(blobs), radius), morphology.opening(blobs, morphology.ball(radius)))


@given(st.integers(0, 1000))
def test_interpolation_at_points_equals_scipys(seed):
    rng = np.random.default_rng(seed)
    array, points = rng.normal(size=rng.integers(1, 9, 3)), rng.uniform(-2, 10, (3, 40))
    for indices in (points, [points[0].astype(int), *points[1:]]):
        expected = ndimage.map_coordinates(array, np.array(indices), order=1, mode="nearest")
        assert np.allclose(interpolate(array, indices), expected, atol=1e-5)


@given(st.integers(0, 1000), st.sampled_from(["reflect", "constant", "nearest"]))
def test_the_blur_and_the_percentiles_equal_scipys_and_numpys(seed, mode):
    rng = np.random.default_rng(seed)
    array, sigma = rng.normal(size=rng.integers(1, 9, 3)), (0, *rng.uniform(0.3, 2, 2))
    assert np.allclose(gaussian(array, sigma, mode), ndimage.gaussian_filter(array, sigma, mode=mode), atol=1e-5)
    assert np.allclose(percentiles(array, [0, 10, 50, 100]), np.percentile(array, [0, 10, 50, 100]))


@given(st.integers(0, 1000))
def test_depths_holes_and_growth_equal_scipys(seed):
    rng = np.random.default_rng(seed)
    mask = np.pad(rng.random(rng.integers(1, 30, 3)) < rng.uniform(0.7, 1.1), 1)
    assert np.allclose(depth(mask), ndimage.distance_transform_edt(mask))
    assert np.allclose(squared_depth(mask, in_slice=True), ndimage.distance_transform_edt(mask, (1e3, 1, 1)) ** 2)
    assert np.array_equal(filled(mask), ndimage.binary_fill_holes(mask))
    assert np.array_equal(grown(~mask), ndimage.binary_dilation(~mask))


def test_the_features_are_a_plain_dict_however_late_they_are_read():
    nodule = measured(spiky(7, 7))
    copied = pickle.loads(pickle.dumps(nodule))
    assert json.loads(json.dumps(copied.features)) == nodule.features
    assert nodule.features["shape_longest_diameter_mm"] == pytest.approx(pdist(nodule.surface.vertices).max())


@given(st.tuples(*[st.floats(-50, 50)] * 3))
def test_the_gradient_of_a_ramp_is_its_slope(slope):
    ramp = np.tensordot(slope, np.indices((5, 5, 5)) * 0.7, 1)
    assert gradient_magnitude(ramp, 0.7)[2, 2, 2] == pytest.approx(math.hypot(*slope), abs=1e-6)


def test_run_length_statistics_match_a_worked_example():
    # Runs (level, length): (1, 2), (2, 3), (3, 1), (3, 2). The unknown pixels split the threes.
    found = run_length_statistics(np.array([[[1, 1, 2, 2, 2], [3, 0, 0, 3, 3]]]))
    assert found["SR"] == pytest.approx((1 / 4 + 1 / 9 + 1 + 1 / 4) / 4)
    assert found["LR"] == pytest.approx((4 + 9 + 1 + 4) / 4)
    assert found["GLN"] == found["RLN"] == pytest.approx((1 + 1 + 4) / 4)
    assert found["RP"] == pytest.approx(4 / 8)
    assert found["LRLGL"] == pytest.approx((4 + 9 / 4 + 1 / 9 + 4 / 9) / 4)
    assert found["LRHGL"] == pytest.approx((4 + 36 + 9 + 36) / 4)


@given(st.tuples(*[st.floats(4, 9)] * 3))
def test_the_mesh_is_closed_and_has_the_area_of_marching_cubes(radii):
    field = 1 - np.linalg.norm((np.indices((24, 24, 24)).T - 11.3) / radii, axis=-1)
    vertices, triangles = mesh_level(field)
    edges = {tuple(edge) for edge in triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)}
    assert edges == {edge[::-1] for edge in edges}
    expected = measure.mesh_surface_area(*measure.marching_cubes(field, 0)[:2])
    assert measure.mesh_surface_area(vertices, triangles) == pytest.approx(expected, rel=0.03)


def test_a_sphere_has_its_closed_forms():
    nodule = measured(ball(8))
    features, diameters = nodule.features, nodule.measurements.diameters
    assert nodule.volume_mm3 == pytest.approx(4 / 3 * math.pi * 8**3, rel=0.02)
    assert features["shape_surface_area_mm2"] == pytest.approx(4 * math.pi * 8**2, rel=0.03)
    assert features["shape_perimeter_mm"] == pytest.approx(2 * math.pi * 8, rel=0.05)
    assert (diameters.long.length_mm, diameters.short.length_mm) == pytest.approx((16, 16), abs=0.5)
    assert features["RA1"] == pytest.approx(8, abs=0.5)
    assert np.abs(nodule.radius_map_mm - 8).max() < 0.4
    assert nodule.center == pytest.approx((0, 0, 0), abs=0.1)
    assert nodule.measurements.mass_mg == pytest.approx(nodule.volume_mm3 * (1 + nodule.measurements.mean_hu / 1000))
    a, b, c = np.moveaxis(nodule.surface.vertices[nodule.surface.triangles], 1, 0)
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(nodule.volume_mm3, rel=0.03)  # the triangles face outward


@pytest.mark.parametrize(("radii", "plane"), [((10, 6, 5), "axial"), ((6, 4, 10), "coronal"), ((4, 6, 10), "sagittal")])
def test_diameters_lie_in_the_largest_plane(radii, plane):
    diameters = measured(ellipsoid(*radii)).measurements.diameters
    assert diameters.plane == plane
    assert (diameters.long.length_mm, diameters.short.length_mm) == pytest.approx((20, 12), abs=0.5)
    assert np.dot(*(np.subtract(r.end, r.start) for r in (diameters.long, diameters.short))) == pytest.approx(
        0, abs=1e-3
    )


def test_spicules_count_in_the_surface_features_but_not_in_the_diameters():
    smooth, spiculated = measured(ball(7)), measured(spiky(7, 7))
    assert spiculated.measurements.diameters.long.length_mm < 18
    assert spiculated.features["shape_longest_diameter_mm"] > 22
    assert spiculated.features["RA2"] > 3 * smooth.features["RA2"]
    assert spiculated.features["rls_HGL_horiz_x_90"] > smooth.features["rls_HGL_horiz_x_90"]
    assert (spiculated.measurements.spiculated, smooth.measurements.spiculated) == (True, False)
    assert spiculated.malignancy > smooth.malignancy


@pytest.mark.parametrize(
    ("direction", "row", "column"), [((1, 0, 0), 16, 48), ((0, -1, 0), 16, 32), ((-1, 0, 0), 16, 16)]
)
def test_a_bulge_shows_in_its_anatomical_direction_on_the_radius_map(direction, row, column):
    radii = measured(lambda p: ball(7)(p) | ball(3, np.multiply(direction, 7))(p)).radius_map_mm
    peak = np.unravel_index(radii.argmax(), radii.shape)
    assert peak == pytest.approx((row - 0.5, column - 0.5), abs=2)
    assert MAP_DIRECTIONS[peak] @ direction > 0.97


def test_a_vessel_does_not_blunt_the_surface_features():
    alone, attached = measured(ball(6)), measured(ball(6), others=rod(2.5))
    assert attached.features["gradient_min"] > 0.4 * alone.features["gradient_min"]
    assert attached.features["gradient_mean"] == pytest.approx(alone.features["gradient_mean"], rel=0.05)
    assert attached.features["contact_share"] > alone.features["contact_share"] == 0


def test_every_feature_group_of_the_paper_is_there():
    scan, mask = scene(ball(5))
    assert "age" not in lungcad.measure_nodule(scan, mask).features
    features = lungcad.measure_nodule(scan, mask, age_years=61, sex="male").features
    groups = [feature_group(name) for name in features]
    assert [groups.count(group) for group in "TGD"] == [88, 8 + 9 + 5, 2]
    assert (features["age"], features["sex"]) == (61, 1)


@given(arrays.arrays(bool, st.tuples(*[st.integers(1, 4)] * 3)).filter(np.any), st.sampled_from([0.3, 0.7, 5.0]))
def test_any_speck_of_an_outline_gets_finite_numbers(specks, slice_mm):
    images = [sitk.GetImageFromArray(a) for a in (np.pad(specks, 3) * 800.0 - 850, np.pad(specks, 3).astype(np.uint8))]
    for image in images:
        image.SetSpacing((0.6, 0.6, slice_mm))
    nodule = lungcad.measure_nodule(lungcad.Scan(images[0]), images[1])
    assert np.isfinite([*nodule.features.values(), nodule.malignancy, nodule.measurements.diameters.mean_mm]).all()
    assert nodule.volume_mm3 == (None if slice_mm == 5 else pytest.approx(specks.sum() * 0.36 * slice_mm))
