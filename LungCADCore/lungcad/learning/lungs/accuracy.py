"""A lung mask against clinical contours and tumour outlines."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lungcad.learning.lungs.aortas import Aorta
from lungcad.learning.lungs.trials import TRIALS, WITHOUT_LUNG, with_pleural_nodules
from lungcad.lungs import LEFT, RIGHT, NoLungError
from lungcad.numeric.masks import bounding_box, dice
from lungcad.scan import Scan

Method = Callable[[Scan], np.ndarray]
Figures = dict[str, list[float]]
"""One value for each patient."""
_TISSUE_FROM_HU = -200
"""Denser voxels are soft tissue, and not the blurred edge of the lung."""
_AORTA_MARGIN_MM = 2
"""The aorta counts from this far inside its marked wall, since the marks are no more exact."""
_LUMP_MM = 9


class Patient(NamedTuple):
    """An axial scan with a clinical outline on its grid, and a method that was not trained on it."""

    scan: Scan
    outline: np.ndarray
    aorta: Aorta
    method: Method


def measure(contoured: Iterable[Patient], with_tumour: Iterable[Patient]) -> Figures:
    """Measure patients whose outline is of both lungs, and others whose outline is of a tumour."""
    figures: Figures = defaultdict(list)
    for scan, contour, aorta, method in contoured:
        truth, whole = parted(contour > 0), _mask(method, scan)
        figures["Dice"].append(_sided_dice(whole, truth))
        figures["ml of aorta inside"].append(_aorta_ml(scan, whole, aorta))
        for name, trial in TRIALS.items():
            changed, expected = trial(scan, truth)
            figures[f"Dice: {name}"].append(_sided_dice(_mask(method, changed), expected))
        gapped, known = TRIALS["slices 18 mm apart"](scan, truth | whole)
        figures["% of other organs: slices 18 mm apart"].append(_lump_percent(gapped, _mask(method, gapped), known))
        for name, cut in WITHOUT_LUNG.items():
            found = np.count_nonzero(_mask(method, cut(scan, truth)))
            figures[f"ml of lung: {name}"].append(found * scan.grid.voxel_mm3 / 1000)
        with_nodules, nodules = with_pleural_nodules(scan, truth)
        figures["share of 7 mm pleural nodules inside"].append(_share_inside(nodules, _mask(method, with_nodules)))
    for scan, tumour, aorta, method in with_tumour:
        whole = _mask(method, scan)
        figures["share of the tumour inside"].append(_share_inside(tumour, whole))
        figures["ml of aorta inside"].append(_aorta_ml(scan, whole, aorta))
    return {name: [round(float(value), 3) for value in values] for name, values in figures.items()}


def parted(lungs: np.ndarray) -> np.ndarray:
    """An axial mask of both lungs as 1 right and 2 left: it is eroded until it falls in two."""
    box = bounding_box(lungs)
    cores, sizes = lungs[box][:, ::2, ::2], [0]
    # Erode until the second largest part is over a fifth of the largest. Each voxel then joins the nearer of the two.
    while cores.any() and (len(sizes) < 2 or sizes[1] <= sizes[0] / 5):
        cores = ndimage.binary_erosion(cores)
        parts, _ = ndimage.label(cores)
        order = np.argsort(-(counts := np.bincount(parts.ravel())[1:]))
        sizes = counts[order].tolist()
    right, left = sorted(order[:2] + 1, key=lambda part: np.nonzero(parts == part)[2].mean())
    nearest = ndimage.distance_transform_edt(~np.isin(parts, (right, left)), return_indices=True)[1]
    sides = np.where(parts[tuple(nearest)] == left, LEFT, RIGHT).astype(np.uint8).repeat(2, 1).repeat(2, 2)
    labels = lungs.astype(np.uint8)
    labels[box] *= sides[:, : labels[box].shape[1], : labels[box].shape[2]]
    return labels


def _mask(method: Method, scan: Scan) -> np.ndarray:
    try:
        return method(scan)
    except NoLungError:
        return np.zeros(scan.grid.shape, np.uint8)


def _share_inside(lesions: np.ndarray, mask: np.ndarray) -> float:
    return float(np.mean(mask[lesions > 0] > 0))


def _aorta_ml(scan: Scan, mask: np.ndarray, aorta: Aorta) -> float:
    tissue = scan.grid.to_lps(np.argwhere((mask > 0) & (scan.array > _TISSUE_FROM_HU)))
    return np.count_nonzero(aorta.beyond_wall_mm(tissue) < -_AORTA_MARGIN_MM) * scan.grid.voxel_mm3 / 1000


def _lump_percent(scan: Scan, mask: np.ndarray, known: np.ndarray) -> float:
    """How much of the mask is solid tissue at least `_LUMP_MM` wide, outside what is known to be lung."""
    width = (1, *np.rint(_LUMP_MM / scan.grid.spacing_mm[1:]).astype(int))
    lumps = ndimage.grey_opening((mask > 0) & (known == 0) & (scan.array > _TISSUE_FROM_HU), width)
    return 100 * int(lumps.sum()) / max(int((mask > 0).sum()), 1)


def _sided_dice(found: np.ndarray, truth: np.ndarray) -> float:
    """Dice of both lungs, where lung that is given the wrong side is a miss."""
    return dice(np.stack([found == 1, found == 2]), np.stack([truth == 1, truth == 2]))
