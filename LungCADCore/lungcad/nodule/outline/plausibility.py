"""Whether what was outlined can be a lung nodule, and where its border is a guess."""

import numpy as np

from lungcad.nodule.outline.boundary import SURE, Boundary
from lungcad.nodule.outline.lung_mask import AERATED_HU
from lungcad.nodule.outline.network import WINDOW_HU
from lungcad.nodule.result import Doubt
from lungcad.nodule.voi import Voi, sample_hu
from lungcad.numeric.regions import grown
from lungcad.scan import Scan

_BURIED_MM, _LEAST_PRESENCE = (12.0, 20.0), (-1.0, SURE)
"""The log odds that an outline needs, by its extent times the share of its surroundings that is not aerated.

A doubtful lump that is large and half buried is mostly the aorta, or a piece of a mass. The reader's box settles it.
"""
_FIRM_PRESENCE = 2.0
"""99 in 100 nodules that three readers marked have higher log odds. The vessels that get an outline have -1 to 1.5."""
_MIN_LUNG_SHARE = 0.1
"""At least this much of what surrounds a lung nodule is aerated. A lump in the chest wall is none."""
_TISSUE_HU = -150.0
"""Just below fat."""
_GUESSED_MM2 = 250.0
"""The foot of a nodule 18 mm wide. A smaller one's border follows from the pleura on either side of it."""
_BURIED_SHARE = 0.5
"""Half a ball on the pleura has less of its surroundings in the wall. With this much, any size is a guess."""


def is_plausible(scan: Scan, boundary: Boundary) -> bool:
    """The network must believe in it, and it must border lung."""
    share = lung_share(scan, boundary)
    least = float(np.interp(boundary.extent_mm * (1 - share), _BURIED_MM, _LEAST_PRESENCE))
    return boundary.presence >= least and share >= _MIN_LUNG_SHARE


def lung_share(scan: Scan, boundary: Boundary) -> float:
    """How much of what surrounds the network's outline is aerated."""
    view, inside = boundary.view, np.zeros(boundary.log_odds.shape, bool)
    axes_pos = view.axes_pos()
    inside[tuple(np.round((boundary.voxels_pos - axes_pos[:, 0]) / view.voxel_mm).astype(int).T)] = True
    shell = _shell(inside, max(1, round(2 / view.voxel_mm)))
    return float(np.mean(sample_hu(scan, axes_pos, WINDOW_HU)[shell] < AERATED_HU)) if shell.any() else 0.0


def presence_doubts(boundary: Boundary) -> tuple[Doubt, ...]:
    """A doubt if the network only half believes in the nodule."""
    if boundary.presence >= _FIRM_PRESENCE:
        return ()
    return (Doubt("vessel", "It may be a vessel or other normal tissue, and no nodule."),)


def border_doubts(voi: Voi, inside: np.ndarray) -> tuple[Doubt, ...]:
    """A doubt if much of the outline runs through soft tissue, where CT shows no edge."""
    touches = voi.hu[_shell(inside, 1) & voi.in_scan] > _TISSUE_HU
    share = touches.sum() / max(len(touches), 1)
    is_wide = touches.sum() * voi.voxel_mm**2 >= _GUESSED_MM2 and share >= 0.1
    if not is_wide and share < _BURIED_SHARE:
        return ()
    text = (
        f"About {round(10 * share) * 10}% of the outline borders the mediastinum, the chest wall or other soft "
        "tissue, where it is a guess. Check it there."
    )
    return (Doubt("border", text),)


def _shell(inside: np.ndarray, voxels: int) -> np.ndarray:
    """A layer around the outline, clear of its blurred edge."""
    outer = rim = grown(inside)
    for _ in range(voxels):
        outer = grown(outer)
    return outer & ~rim
