"""The lung mask: recognised at 3 mm voxels, checked, and then traced at the scan's own resolution."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lungcad.lungs.checks import NoLungError, check_own_mask, plausible_lung
from lungcad.lungs.network import AIR, DENSE, SIDE, Weights, shipped_weights
from lungcad.lungs.outline import RIGHT, enlarged, trace_lungs
from lungcad.lungs.overview import Overview
from lungcad.numeric.morphology import dilate_by_box
from lungcad.numeric.shrinking import shrunk
from lungcad.scan import Scan
from lungcad.scan.checks import check_hounsfield

_NARROWEST_MM = 30.0
"""Ten of the network's pixels. Sagittal slices are narrower, and it never saw those."""
_SIDE_VOTE_MM = 60.0
"""The side of the cube of lung that votes: about half a lung's width."""
_VOTE_WEIGHT = 1.5
"""Over 1, so that the lung around a voxel outvotes the voxel's own answer."""


def segment_lungs(scan: Scan) -> sitk.Image:
    """Find the lungs, with the vessels, nodules, masses and consolidation in them.

    The trachea, the main bronchi, the great vessels and the diaphragm are left out. See docs/lung-mask.md.

    Parameters
    ----------
    scan : Scan
        CT in HU, in any orientation: a whole chest, a part of one, or a single axial or coronal slice.

    Returns
    -------
    SimpleITK.Image
        On the scan's grid: 1 in the patient's right lung, 2 in the left, and 0 elsewhere. In a crop under 95 mm wide
        the side cannot be known: take both labels for "lung".

    Raises
    ------
    NoLungError
        An `InputError`, if the scan shows no lung or what was found cannot be one.
    InputError
        If the values are not in HU.

    References
    ----------
    The network is a U-Net: Ronneberger, Fischer and Brox, MICCAI 2015, doi:10.1007/978-3-319-24574-4_28.
    """
    return scan.grid.image(lung_labels(scan))


def lung_labels(scan: Scan) -> np.ndarray:
    """Find the lungs as `segment_lungs` does, and give them as an array.

    Parameters
    ----------
    scan : Scan
        CT in HU, in any orientation.

    Returns
    -------
    numpy.ndarray
        Of uint8, shaped like `scan.array`: 1 in the right lung, 2 in the left, and 0 elsewhere.

    Raises
    ------
    NoLungError, InputError
        As `segment_lungs` does.
    """
    return labels_by(shipped_weights(), scan)


def labels_by(weights: Weights, scan: Scan) -> np.ndarray:
    """As `lung_labels`, by any weights of the network."""
    check_hounsfield(scan.array)
    whole = scan.axial()
    scanned = _scanned_slices(whole.array)
    axial = whole.crop((scanned, slice(None), slice(None)))
    if (width_mm := axial.grid.shape[2] * axial.grid.spacing_mm[2]) < _NARROWEST_MM:
        raise NoLungError(
            f"No lung can be recognised, nor its side, in a scan only {width_mm:.3g} mm wide from right to left. "
            "Use axial or coronal slices, or the whole scan."
        )
    overview = Overview.of(axial, weights)
    lung = plausible_lung(overview)
    log_odds = _with_settled_sides(overview, lung)
    elsewhere = ~dilate_by_box(lung, 3)
    for answer in (AIR, DENSE):  # away from the lungs that passed the checks, both answers are "no"
        np.minimum(log_odds[..., answer], -1, out=log_odds[..., answer], where=elsewhere)
    labels = np.zeros(scan.grid.shape, np.uint8)
    pixel_mm = axial.grid.spacing_mm[[0 if overview.coronal else 1, 2]]
    trace_lungs(overview.view(axial.array), pixel_mm, log_odds, overview.view(scan.grid.to_axial(labels)[scanned]))
    return labels


def label_sides(mask: np.ndarray, scan: Scan) -> np.ndarray:
    """Tell right from left in a user's own mask.

    Parameters
    ----------
    mask
        Non-zero in the lungs or lobes, and shaped like `scan.array`.
    scan
        CT in HU, in any orientation.

    Returns
    -------
    A uint8 array of the same shape: 1 in the right lung, and 2 in the left.

    Raises
    ------
    InputError
        If the mask is empty, or lies beside the lungs that the scan shows.
    """
    overview = Overview.of(scan.axial(), shipped_weights())
    inside = overview.view(scan.grid.to_axial(mask))
    share = shrunk(inside, overview.hu.shape, lambda labels: labels != 0)
    check_own_mask(share > 0.5, overview)
    labels = np.zeros(scan.grid.shape, np.uint8)
    sides = overview.view(scan.grid.to_axial(labels))
    for box, (left,) in enlarged(_with_settled_sides(overview, share > 0.5)[..., SIDE:], share > 0, inside.shape):
        sides[box] = (left + np.uint8(RIGHT)) * (inside[box] != 0)
    return labels


def _scanned_slices(hu: np.ndarray) -> slice:
    """All but the slices of one value that pad either end."""
    start, spare = (next((i for i, plane in enumerate(way) if plane.min() < plane.max()), 0) for way in (hu, hu[::-1]))
    return slice(start, len(hu) - spare)


def _with_settled_sides(overview: Overview, lung: np.ndarray) -> np.ndarray:
    """The log odds after a vote on the side among the lung nearby, which leaves a tie only where two lungs meet."""
    log_odds = overview.log_odds.copy()
    side = log_odds[..., SIDE]
    size = 2 * np.rint(_SIDE_VOTE_MM / 2 / overview.spacing_mm).astype(int) + 1
    votes, voters = (ndimage.uniform_filter(values, size, np.float32, "constant") for values in (side * lung, lung))
    side += _VOTE_WEIGHT * votes / np.maximum(voters, 1e-3)
    return log_odds
