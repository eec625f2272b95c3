"""Refusing a mask that cannot be a lung, whether it is the network's or a user's."""

import numpy as np
from scipy import ndimage

from lungcad.errors import InputError
from lungcad.lungs.network import AIR
from lungcad.lungs.overview import DENSE_FROM_HU, SURE_LOG_ODDS, Overview
from lungcad.numeric.morphology import IN_SLICE, IN_VOLUME, Parts, dilate, dilate_by_box

_LEAST_SECTION_MM2 = 100.0
"""About eleven of the network's pixels."""
_LARGEST_SECTION_MM2 = 100_000.0
"""A coronal slice through the largest chests shows some 650 cm2 of lung."""
_LEAST_SHARE_OF_LARGEST = 0.02
"""A part with less evidence than this share of the best part is a speck."""
_LEAST_WALL_SHARE = 0.3
"""Of a lung's border. The rest may be where the field of view cuts it."""
_BODY_FROM_HU = -500
"""Halfway from air to water."""
_DARKEST_AIR_HU = -1150
"""Darker pixels are the scanner's padding, which is neither air nor body."""


class NoLungError(InputError):
    """The scan shows no lung."""

    def __init__(self, message: str = "No lung was found in this scan. A chest CT is needed.") -> None:
        super().__init__(message)


TOO_SMALL_A_MASK = "The lung segmentation is empty, or holds only a few voxels or one thin slice."


def plausible_lung(overview: Overview) -> np.ndarray:
    """The parts of the network's lung that hold air it is sure of, and that have a body around them.

    Raises `NoLungError` if none is left, or if they are too small or too large for lungs.
    """
    lung, hu = overview.lung(), overview.hu
    sure = lung & (hu < DENSE_FROM_HU) & (overview.log_odds[..., AIR] > SURE_LOG_ODDS)
    # Pieces that nearly touch are judged together, as the thin rim of lung around the diaphragm is with its lung.
    parts = Parts(dilate_by_box(lung, 3), IN_VOLUME)
    border = dilate(lung) & ~lung & (hu > _DARKEST_AIR_HU)
    walled = parts.overlap(border & (hu > _BODY_FROM_HU)) >= _LEAST_WALL_SHARE * parts.overlap(border)
    evidence = parts.overlap(sure)
    evidence *= walled & (evidence > parts.overlap(lung & (hu < DENSE_FROM_HU)) / 2)
    lung &= parts.select(evidence > _LEAST_SHARE_OF_LARGEST * evidence.max(initial=0))
    section_mm2 = np.count_nonzero(lung & sure, axis=(1, 2)).max() * overview.spacing_mm[1:].prod()
    if section_mm2 < _LEAST_SECTION_MM2:
        raise NoLungError
    if section_mm2 > _LARGEST_SECTION_MM2:
        raise NoLungError(
            f"No lung is as large as what was found, {section_mm2 / 100:.0f} cm2 in one slice. Is the spacing right?"
        )
    return lung


def check_own_mask(mask: np.ndarray, overview: Overview) -> None:
    """Refuse a user's mask, at the overview's voxels, that lies beside the lungs that the scan shows.

    A user brings a mask where ours is wrong, so one that merely differs from ours must pass.
    """
    size = np.count_nonzero(mask)
    if not size:
        raise NoLungError(TOO_SMALL_A_MASK)
    lung = overview.lung()
    missed = np.count_nonzero(lung & ~mask)
    body = ndimage.binary_fill_holes(lung | (overview.hu > _BODY_FROM_HU), IN_SLICE)
    # Both tests ask that more of the real lungs is missed than the mask has in the wrong place.
    if size / 5 < np.count_nonzero(mask & ~body) < missed:
        raise InputError("Much of the lung segmentation lies outside the body. Is it of this scan?")
    if 0.8 * size < np.count_nonzero(mask & ~lung & (overview.hu > DENSE_FROM_HU)) < missed:
        raise InputError("The lung segmentation lies in other organs, and misses the lungs. Is it of this scan?")
