"""Surroundings for nodules whose image stops at their first and last slice.

A network that saw only such slabs would never learn where a nodule ends. So the nodule is painted out, the
remaining lung is continued above and below, and the nodule fades into it as partial volume would make it.
"""

import numpy as np
from scipy import ndimage

TISSUE_HU = 40.0
"""About the density of soft tissue without contrast medium."""
_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]


def paint_out(hu: np.ndarray, nodule: np.ndarray) -> np.ndarray:
    """The image with the nodule and its halo replaced by the mirror image of what borders them."""
    # The blurred halo is taken to be three pixels wide.
    hole = ndimage.binary_dilation(nodule, _IN_PLANE, iterations=3)
    plain = hu.copy()
    for plane, gap in zip(plain, hole, strict=True):
        if gap.any() and not gap.all():
            # Reflect each pixel of the gap through the nearest pixel outside it. If that lands in the gap again, take
            # the nearest pixel itself.
            rim = ndimage.distance_transform_edt(gap, return_distances=False, return_indices=True)
            limits = np.array(gap.shape)[:, None, None] - 1
            mirrored = np.clip(2 * rim - np.indices(gap.shape), 0, limits)
            plane[:] = plane[tuple(np.where(gap[tuple(mirrored)], rim, mirrored))]
    return plain


def opacity(hu: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """How much of each voxel's air the nodule has replaced with tissue: 0 in plain lung, and 1 in solid tissue.

    Dividing by at least 500 HU keeps noise from being magnified over vessels and walls, which hold little air. The
    limits leave room for a cavity (-0.1) and for calcium (2).
    """
    return np.clip((hu - plain) / np.maximum(TISSUE_HU - plain, 500), -0.1, 2.0)


def continue_lung(plain: np.ndarray, slices: int, drift: np.ndarray) -> np.ndarray:
    """Add so many slices at both ends by mirroring.

    Each is shifted by `drift` (rows, columns) from the last, so that vessels and walls run obliquely as real ones do.
    """
    longer = np.pad(plain, ((slices, slices), (0, 0), (0, 0)), mode="reflect")
    reach = int(np.abs(drift).max() * slices) + 1
    wide = np.pad(longer, ((0, 0), (reach, reach), (reach, reach)), mode="symmetric")
    rows, columns = plain.shape[1:]
    for step in range(1, slices + 1):
        for index, sign in ((slices - step, -1), (step - slices - 1, 1)):
            y, x = reach + np.round(sign * step * drift).astype(int)
            longer[index] = wide[index, y : y + rows, x : x + columns]
    return longer


def fade_out(alpha: np.ndarray, slices: int, step_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Add slices at both ends in which the nodule's opacity dies away."""
    longer = np.pad(alpha, ((slices, slices), (0, 0), (0, 0)))
    for end, index, sign in ((alpha[0], slices, -1), (alpha[-1], -slices - 1, 1)):
        # The end slice, blurred by about a pixel, decays as exp(-(distance / length)^1.3) over up to four slices. The
        # length is about a millimetre, and grows with the slices' thickness as partial volume does.
        length_mm = rng.uniform(0.3, 1.3) + 0.25 * step_mm
        cap = ndimage.gaussian_filter(end, rng.uniform(0.5, 1.2))
        for step in range(1, min(slices, 4) + 1):
            longer[index + sign * step] = cap * np.exp(-((step * step_mm / length_mm) ** 1.3))
    return longer
