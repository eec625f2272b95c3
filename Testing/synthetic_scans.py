"""Tiny scans of any geometry, for tests."""

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lungcad.scan import Grid, Scan


def noise_scan(shape=(8, 20, 24), slice_mm=1.5, seed=0):
    """An axial scan of random values between air and soft tissue."""
    grid = Grid(shape, np.array([-100.0, -80.0, 40.0]), np.array([[0, 0, slice_mm], [0, 0.8, 0], [0.7, 0, 0]]))
    return Scan.from_array(np.random.default_rng(seed).integers(-1000, 100, shape, np.int16), grid)


@st.composite
def orientations(draw):
    """One of the 48 codes that `SimpleITK.DICOMOrient` takes."""
    return "".join(draw(st.sampled_from(pair)) for pair in draw(st.permutations(["LR", "PA", "SI"])))


@st.composite
def scans(draw):
    """A scan of any shape, spacing, position, rotation and handedness."""

    def three(values):
        return draw(st.tuples(values, values, values))

    shape = three(st.integers(3, 9))
    axes = Rotation.from_euler("xyz", three(st.floats(-np.pi, np.pi))).as_matrix() * draw(st.sampled_from([1, -1]))
    grid = Grid(shape, np.array(three(st.floats(-500, 500))), axes * np.array(three(st.floats(0.4, 5)))[:, None])
    return Scan.from_array(noise_scan(shape, seed=draw(st.integers(0, 9))).array, grid)


def assert_same_anatomy(read, scan):
    """Every voxel of `scan` is in `read`, at its place and with its value, and there are no others."""
    indices = read.grid.to_index(scan.grid.to_lps(np.indices(scan.grid.shape).reshape(3, -1).T))
    assert read.array.size == scan.array.size
    assert np.abs(indices - np.rint(indices)).max() < 0.01
    assert np.array_equal(read.array[tuple(np.rint(indices).astype(int).T)], scan.array.ravel())
