"""A MIP or MinIP that has lost its DICOM headers."""

import numpy as np
import pytest
import SimpleITK as sitk

from lungcad import InputError, read_scan
from Testing.export_cases import phantom


def slabs(reduce, width, step, axis=0):
    windows = np.lib.stride_tricks.sliding_window_view(phantom().scan.array, width, axis)
    return reduce(windows, axis=-1).take(range(0, windows.shape[axis], step), axis)


def read(array, folder):
    sitk.WriteImage(sitk.GetImageFromArray(array), folder / "ct.nrrd")
    return read_scan(folder / "ct.nrrd")


@pytest.mark.parametrize(("width", "step", "axis"), [(3, 1, 0), (4, 2, 1), (10, 5, 2)])
@pytest.mark.parametrize(("reduce", "name"), [(np.max, "MIP"), (np.min, "MinIP")])
def test_overlapping_slabs_are_refused_along_any_axis(tmp_path, reduce, name, width, step, axis):
    with pytest.raises(InputError, match=name):
        read(slabs(reduce, width, step, axis), tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda _hu: slabs(np.mean, 4, 1).astype(np.int16),
        lambda hu: hu.repeat(2, axis=0),
        lambda hu: hu[np.arange(len(hu) * 3 // 2) * 2 // 3],
        lambda hu: hu.clip(-850, 200),
        lambda hu: hu // 20 * 20,
        lambda hu: np.where(hu > -500, 30, -850).astype(np.int16),
        lambda hu: hu[:1],
    ],
    ids=["averaged", "doubled", "nearest neighbour", "clipped", "rounded", "without noise", "one slice"],
)
def test_other_flat_stretches_are_read(tmp_path, change):
    array = change(phantom().scan.array)
    assert np.array_equal(read(array, tmp_path).array, array)
