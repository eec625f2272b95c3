"""The mask operations and the resampling that the whole library shares, against scipy and scikit-image."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import measure

from lungcad.numeric.masks import bounding_box, largest_object
from lungcad.numeric.morphology import dilate, dilate_by_box
from lungcad.numeric.resampling import along_axes, resample

MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=6)).filter(np.any)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(MASKS, st.data())
def test_a_bounding_box_with_a_margin_is_that_of_the_dilated_mask(mask, data):
    margins = data.draw(arrays(int, mask.ndim, elements=st.integers(0, 3)))
    (expected,) = ndimage.find_objects(ndimage.maximum_filter(mask.astype(np.uint8), 2 * margins + 1))
    found = bounding_box(mask, margins)
    assert [part.indices(n)[:2] for part, n in zip(found, mask.shape, strict=True)] == [
        (part.start, part.stop) for part in expected
    ]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(MASKS)
def test_the_largest_object_is_one_whole_part_of_the_greatest_size(mask):
    labels, found = measure.label(mask, connectivity=1), largest_object(mask)
    assert np.array_equal(found, labels == labels[found][0])
    assert found.sum() == np.bincount(labels[mask]).max()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(MASKS, st.data())
def test_dilating_by_a_box_is_a_maximum_filter(mask, data):
    sizes = 2 * data.draw(arrays(int, mask.ndim, elements=st.integers(0, 7))) + 1
    assert np.array_equal(dilate_by_box(mask, sizes), ndimage.maximum_filter(mask, sizes, mode="constant"))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=9)), st.sampled_from([1.0, 2.3, 11.1]), st.data())
def test_dilating_by_an_ellipse_never_runs_over_into_another_row_or_slice(mask, down, data):
    across = data.draw(st.sampled_from([0.6, 1.0, 3.7, 11.1]))
    rows, columns = np.ogrid[-12:13, -12:13]
    ellipse = (rows / down) ** 2 + (columns / across) ** 2 <= 1
    assert np.array_equal(dilate(mask, (down, across)), ndimage.binary_dilation(mask, ellipse[None]))


def test_resampling_a_large_volume_interpolates_linearly():
    volume = np.random.default_rng(0).random((70, 90, 110))
    positions = [np.linspace(-2, 75, 80), np.linspace(89, 3, 61), np.linspace(5, 100, 130)]
    expected = ndimage.map_coordinates(volume, np.meshgrid(*positions, indexing="ij"), order=1, mode="nearest")
    assert np.allclose(resample(volume, positions, average=False), expected, atol=1e-5)


def test_large_matrices_along_the_axes_may_be_full_or_have_empty_rows():
    rng = np.random.default_rng(0)
    stack, matrices = rng.random((2, 3, 70, 80)), [rng.random(shape) for shape in ((4, 3), (75, 70), (60, 80))]
    matrices[1][:50] = 0
    expected = np.einsum("nzyx,az,by,cx->nabc", stack, *matrices, optimize=True)
    assert np.allclose(along_axes(stack, matrices), expected)
