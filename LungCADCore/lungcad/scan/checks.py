"""Refusals of what cannot be analysed: values that are not CT, a scan too large, a click outside it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.scan import Scan

MAX_VOXELS = 2**31
"""As many as 8,192 slices of 512 x 512, or 2,048 of 1,024 x 1,024."""

PADDING_BELOW_HU = -1500
"""Scanners fill the corners outside their field of view with values below this, such as -2000 or -3024."""

_SAMPLES_PER_AXIS = 24
"""About 14,000 voxels in all: enough to judge a share of a thousandth."""


def check_size(shape: Sequence[int]) -> None:
    """Raise `InputError` if an image of this shape is past the size limit."""
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"The scan is too large: {' x '.join(map(str, shape))} voxels. "
            f"The limit is {MAX_VOXELS:,} voxels, as many as 8,192 slices of 512 x 512."
        )


def check_hounsfield(values: np.ndarray) -> None:
    """Raise `InputError` if these values, which may be a small part of a scan, are not CT values in HU.

    Only positive evidence counts, because a part may be all air, all soft tissue or all padding.
    """
    if values.dtype.itemsize == 1:
        raise InputError("The image is an 8-bit picture, not CT in Hounsfield units (HU). Use the original CT.")
    if values.dtype.kind not in "iuf":
        raise InputError("The values are not real numbers, so they are not CT values in Hounsfield units (HU).")
    if values.size == 0:
        return
    with np.errstate(all="ignore"):
        check_finite(values)
    strides = tuple(slice(None, None, max(1, size // _SAMPLES_PER_AXIS)) for size in values.shape)
    if cause := _why_not_hounsfield(values[strides].ravel()):
        raise InputError(f"The values are not in Hounsfield units (HU): {cause}. Use the original CT.")


def check_finite(values: np.ndarray) -> None:
    """Raise `InputError` if any value is NaN or infinite."""
    # One NaN spoils the sum, which needs no array of flags.
    if values.dtype.kind == "f" and not np.isfinite(values.sum(dtype=np.promote_types(values.dtype, "f4"))):
        raise InputError("The scan holds NaN or infinite values, where CT has Hounsfield units (HU).")


def _why_not_hounsfield(sample: np.ndarray) -> str | None:
    """What the values look like instead, or None.

    The landmarks are those of the HU scale: air at -1000, lung below -200, soft tissue within 150 of water, dense bone
    over 900, and only metal over 3500. The shares are our choice, wide of any real chest or part of one that we have.
    """
    low, high = float(sample.min()), float(sample.max())
    span = f"they run from {low:.4g} to {high:.4g}"
    if -20 < low < high < 20 and (sample.dtype.kind == "f" and np.any(sample % 1)):
        return f"{span}, as in a normalised image"
    if np.count_nonzero(sample > 3500) > sample.size / 4:
        return f"{span}, and much of the image would be denser than bone"
    # Padding is one value unless noise was added to it, and then the body still reads as water does.
    _, counts = np.unique(np.rint(sample[sample < PADDING_BELOW_HU]), return_counts=True)
    varied = len(counts) > 50 and counts.sum() - np.sort(counts)[-3:].sum() > sample.size / 5
    if varied and np.count_nonzero(np.abs(sample) < 150) < sample.size / 30:
        return f"{span}, and much of the image would be lighter than air, as after rescaling twice"
    if np.count_nonzero((sample > PADDING_BELOW_HU) & (sample < -200)) > sample.size / 1000:
        return None
    if np.count_nonzero(sample > 900) > sample.size / 20 or (low >= 0 and high - low > 500):
        return f"{span} with no air near -1000, as in MR or in CT that lacks its rescale intercept"
    if (0 <= low <= 1 and high >= 200) or (low >= 0 and np.count_nonzero(sample == 255) > 1 and high == 255):
        return f"{span} with no air near -1000, as in MR or in a windowed 8-bit picture"
    if -200 <= low < min(0, high - 200) and np.count_nonzero(sample == low) > sample.size / 5:
        return f"{span} with no air near -1000, as if cut to a soft-tissue window"
    return None


def check_point(scan: Scan, point: ArrayLike) -> None:
    """Raise `InputError` unless the LPS point lies in the scan."""
    lps = np.asarray(point, dtype=float)
    if lps.shape != (3,) or not np.isfinite(lps).all():
        raise InputError("A point is three finite numbers: L, P and S in millimetres.")
    if scan.grid.contains(lps):
        return
    corners = scan.grid.corners()
    extent = ", ".join(f"{axis} {c.min():.1f} to {c.max():.1f}" for axis, c in zip("LPS", corners.T, strict=True))
    flipped = lps * (-1, -1, 1)
    hint = (
        f"It may be RAS, as Slicer shows, typed as LPS: try {_typed(flipped)}."
        if scan.grid.contains(flipped)
        else "Points are LPS millimetres; from RAS, change the sign of the first two."
    )
    raise InputError(f"The point {_typed(lps)} is outside the scan, which covers {extent} mm. {hint}")


def check_mask_geometry(mask: Grid, scan: Scan) -> None:
    """Raise `InputError` if a mask has the scan's own array but lies elsewhere, as when saved from a bare array."""
    if sorted(mask.shape) != sorted(scan.grid.shape):
        return
    apart_mm = np.linalg.norm(mask.corners()[:, None] - scan.grid.corners(), axis=2).min(axis=1).max()
    if apart_mm > max(*mask.spacing_mm, *scan.grid.spacing_mm):
        raise InputError(
            f"The mask has as many slices, rows and columns as the scan, but its corners lie up to {apart_mm:.0f} mm "
            "from the scan's. It has lost its origin, voxel size or orientation, or it belongs to another scan."
        )


def check_same_patient(scan: Scan, other: Scan) -> None:
    """Raise `InputError` if a second scan has another patient ID. The caller says which scan it is."""
    if scan.info.is_other_patient(other.info):
        raise InputError("It has another patient ID than the scan.")


def _typed(point: np.ndarray) -> str:
    return ",".join(f"{value + 0.0:g}" for value in point)
