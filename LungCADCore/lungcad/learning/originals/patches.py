"""The emphysema patches, from the Chest Imaging Platform's MATLAB file."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import DisjointSet
from scipy.io import loadmat

from lungcad.errors import InputError
from lungcad.tables.table import write_table

STORED_ORDER = ("NT", "PS", "PL", "CL1", "CL2", "CL3")
"""The classes in the 1 x 6 cell array `EmphyPatch`. Each cell holds HU by row, column and patch."""
_RUN_PIXELS = 6
_LEAST_SHARED_RUNS = 20
"""Because of noise, six pixels in a row almost never recur by chance. Patches that share this many such runs overlap.
"""


def prepare_patches(source: Path, out: Path) -> None:
    """Write a stack for each class, and `index.csv`, in which patches that overlap share a group."""
    if not source.is_file():
        raise InputError(f"{source.name} is missing. Is this a checkout of the Chest Imaging Platform?")
    stacks = [np.moveaxis(stack, 2, 0).astype(np.int16) for stack in loadmat(source)["EmphyPatch"][0]]
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for label, stack in zip(STORED_ORDER, stacks, strict=True):
        sitk.WriteImage(sitk.GetImageFromArray(stack), out / f"{label}.nrrd", useCompression=True)
        rows += [{"file": f"{label}.nrrd", "frame": frame, "label": label} for frame in range(len(stack))]
    groups = _overlap_groups(np.concatenate(stacks))
    rows = [{**row, "overlap_group": group} for row, group in zip(rows, groups, strict=True)]
    write_table(out / "index.csv", list(rows[0]), rows)


def _overlap_groups(patches: np.ndarray) -> list[int]:
    """For each patch, the lowest number among the patches that it overlaps, directly or through others."""
    first_seen: dict[bytes, int] = {}
    groups = DisjointSet(range(len(patches)))
    for number, patch in enumerate(patches):
        runs = sliding_window_view(patch, _RUN_PIXELS, axis=1).reshape(-1, _RUN_PIXELS)
        # Runs with equal neighbours, as in clipped air, do recur by chance and are left out.
        varied = runs[np.diff(runs).all(axis=1)]
        owners = np.bincount(np.array([first_seen.setdefault(run.tobytes(), number) for run in varied], int))
        for other in np.flatnonzero(owners >= _LEAST_SHARED_RUNS).tolist():
            groups.merge(number, other)
    return [min(groups.subset(number)) for number in range(len(patches))]
