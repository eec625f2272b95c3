"""The response map on simulated expirations of real chests: `python -m Testing.response_study SCAN...`."""

import sys

import numpy as np

from lungcad import find_anatomy, read_scan
from lungcad.learning.parenchyma.shipped import rescans
from lungcad.lungs import lung_labels
from lungcad.lungs.lobes import LOBE_NAMES
from lungcad.numeric.masks import bounding_box
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.maps import DENSE, EMPHYSEMA, NO_CLASS, NORMAL, RESPONSE_LEGEND, SMALL_AIRWAYS
from lungcad.parenchyma.numbers import BOTH
from lungcad.parenchyma.response import map_response
from lungcad.parenchyma.slices import Slicing
from lungcad.phantom.expiration import Exhalation, denser

_SHARP = 1.5
"""A scan sharper than this is studied again with a softer kernel, and any other with a bone kernel."""
_AIR_SHIFT_HU = 30
_MARGIN_MM = 25
"""Above and below the lungs. Leaving out the other slices spares time and memory."""


def lung_voxels(lungs, count):
    """The indices of random lung voxels."""
    chosen = np.random.default_rng(0).choice(np.flatnonzero(lungs), count, replace=False)
    return np.stack(np.unravel_index(chosen, lungs.shape), axis=-1)


def by_side(function, scan, lungs, voxels):
    """`function(points, side)` at each voxel, for its own side."""
    points, sides = scan.grid.to_lps(voxels), lungs[tuple(voxels.T)]
    return np.where(sides == 1, function(points, 1).T, function(points, 2).T).T


def true_classes(scan, lungs, breath, voxels, offset_hu=0.0):
    """The classes by a plain median filter of the inspiration as it was scanned, and the true change in volume."""
    across = 3 if scan.grid.spacing_mm[0] <= 1.5 else 1
    neighbours = np.argwhere(np.ones((across, 3, 3))) - (across // 2, 1, 1)
    around = (voxels + neighbours[:, None]).clip(0, np.array(lungs.shape) - 1)
    inhaled = np.median([scan.array[tuple(at.T)] for at in around], axis=0)
    exhaled = denser(inhaled, by_side(breath.volume_ratio, scan, lungs, voxels))
    trapped, empty, dense = exhaled + offset_hu < -856, inhaled + offset_hu < -950, inhaled + offset_hu > -810
    return np.select([dense, empty & trapped, empty, trapped], [DENSE, EMPHYSEMA, NO_CLASS, SMALL_AIRWAYS], NORMAL)


def shares(classes):
    return np.array([100 * np.mean(classes == entry.label) for entry in RESPONSE_LEGEND])


def worst_gaps(found, wanted):
    """The largest difference of any class from the shares that are wanted by region: in both lungs, and in a lobe."""
    gaps = {
        row.name: np.abs(list(row.class_percent.values()) - wanted[row.name]).max()
        for row in found.shares
        if row.name in wanted
    }
    return f"{gaps.pop(BOTH):.1f} points in both lungs, {max(gaps.values(), default=np.nan):.1f} in the worst lobe"


def study(scan, anatomy, breath, expiration):
    """Print the errors for one pair. The expiratory lungs are found as for a user."""
    lungs = anatomy.lungs
    masks = lungs, lung_labels(expiration)
    found = map_response((scan, expiration), masks, anatomy, None)
    voxels = lung_voxels(lungs * ~anatomy.airways, 40_000)
    moved = found.registration.field.move(scan.grid.to_lps(voxels))
    errors_mm = np.linalg.norm(moved - by_side(breath.move, scan, lungs, voxels), axis=1)
    measured = NormalisedScan(Slicing(scan), lungs).harmonisation
    truth, lobes = true_classes(scan, lungs, breath, voxels, measured.offset_hu), anatomy.lobes[tuple(voxels.T)]
    true = {BOTH: shares(truth)} | {LOBE_NAMES[lobe]: shares(truth[lobes == lobe]) for lobe in set(lobes) - {0}}
    change = 100 * (1 - by_side(breath.volume_ratio, scan, lungs, voxels).mean())
    print(f"Landmark error {errors_mm.mean():.2f} mm, 95% within {np.percentile(errors_mm, 95):.1f} mm")
    print(f"Volume change {found.shares[0].volume_change_percent:.1f}% for {change:.1f}%")
    print(f"Fissure gap {found.fissure_gap_mm} mm")
    for (name, share), wanted in zip(found.shares[0].class_percent.items(), true[BOTH], strict=True):
        print(f"{name} {share:.1f}% for {wanted:.1f}%")
    print(f"Share error: {worst_gaps(found, true)}")

    kernel = rescans.smoother if (measured.sharpness or 1) > _SHARP else rescans.sharper
    shift_hu = 0 if measured.air_hu is None else _AIR_SHIFT_HU  # nothing can correct a scan that shows no air
    pair = tuple(rescans.shifted(kernel(one), shift_hu) for one in (scan, expiration))
    first = {row.name: np.array(list(row.class_percent.values())) for row in found.shares if row.name in true}
    again = map_response(pair, masks, anatomy, None)
    print(f"With a {kernel.__name__} kernel and {shift_hu:+d} HU: {worst_gaps(again, first)}", flush=True)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(path)
        scan = read_scan(path).axial()
        slices = bounding_box(lung_labels(scan), round(_MARGIN_MM / scan.grid.spacing_mm[0]))[0]
        scan = scan.crop(np.s_[slices, :, :])
        anatomy = find_anatomy(scan)
        breath = Exhalation.of(scan.grid, anatomy.lungs, depth=1.2)
        study(scan, anatomy, breath, breath.apply(scan, anatomy.lungs)[0])
