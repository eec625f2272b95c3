"""The phantom holds the truth that it states."""

from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from lungcad.phantom import NODULES, chest_phantom, resized, without
from Testing.data import DATA, real_ct

phantom = cache(chest_phantom)


def slab(seed=0, **settings):
    return chest_phantom(seed, pixel_mm=1, slice_mm=2, s_range_mm=(-32, -8), **settings)


def test_a_seed_gives_one_scan_and_another_seed_another():
    assert np.array_equal(slab().scan.array, slab().scan.array)
    assert np.mean(slab().scan.array == slab(1).scan.array) < 0.1


@pytest.mark.parametrize("diameter_mm", [4, 14])
def test_a_nodule_adds_the_mass_of_its_true_volume_and_changes_nothing_else(diameter_mm):
    before, after = slab(nodules=without("solid")), slab(nodules=resized("solid", diameter_mm))
    filled = (after.scan.array - before.scan.array) / np.maximum(45.0 - before.scan.array, 100)
    assert filled.sum() * after.scan.grid.voxel_mm3 == pytest.approx(np.pi * diameter_mm**3 / 6, rel=0.03)
    assert after.scan.grid.to_lps(ndimage.center_of_mass(filled)) == pytest.approx(
        after.nodule("solid").center, abs=0.1
    )


def test_each_nodule_has_its_volume_and_its_density():
    chest = phantom()
    centre_hu = {"ground glass": (-650, -450), "calcified": (500, 1000)}
    for label, nodule in enumerate(NODULES, start=1):
        assert np.sum(chest.nodule_labels == label) * chest.scan.grid.voxel_mm3 == pytest.approx(
            nodule.volume_mm3, rel=0.06
        )
        low, high = centre_hu.get(nodule.kind, (0, 90))
        assert low < chest.scan.array[tuple(np.rint(chest.scan.grid.to_index(nodule.center)).astype(int))] < high


def test_the_right_lung_is_on_the_patients_right():
    chest = phantom()
    right, left = (chest.scan.grid.to_lps(np.argwhere(chest.lungs[::8] == side).mean(axis=0))[0] for side in (1, 2))
    assert right < -50 and left > 50


@real_ct
@pytest.mark.parametrize(("tissue", "name"), [(1, "NT"), (2, "CL2"), (3, "PL")])
def test_the_tissues_are_as_dense_as_real_patches(tissue, name):
    patches = sitk.GetArrayFromImage(sitk.ReadImage(DATA / "parenchyma" / f"{name}.nrrd"))
    values = phantom().scan.array[::4][ndimage.minimum_filter(phantom().tissue[::4] == tissue, (1, 15, 15))]
    real = np.median(np.percentile(patches, (5, 25, 75), axis=(1, 2)), axis=1)
    assert np.percentile(values, (5, 25, 75)) == pytest.approx(real, abs=30)
