"""The response map on simulated expirations of real chests: `python -m Testing.response_study SCAN...`."""

import sys

import numpy as np

from lungcad import Scan, find_anatomy, read_scan
from lungcad.followup.field import cells, on_grid
from lungcad.learning.parenchyma.shipped import rescans
from lungcad.lungs import lung_labels
from lungcad.lungs.lobes import MEASURED_NAMES, RML
from lungcad.numeric.masks import bounding_box
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.maps import DENSE, EMPHYSEMA, NO_CLASS, NORMAL, RESPONSE_LEGEND, SMALL_AIRWAYS
from lungcad.parenchyma.numbers import BOTH
from lungcad.parenchyma.response import map_response
from lungcad.parenchyma.response_classes import evened
from lungcad.parenchyma.slices import Slicing
from lungcad.phantom.expiration import Exhalation, denser

_SHARP = 1.5
"""A scan sharper than this is studied again with a softer kernel, and any other with a bone kernel."""
_AIR_SHIFT_HU, _NOISE_HU = 30, 35
_TRAPPED_RATIO = 0.95
"""A trapped lobe gets only as much denser as if it kept this share of its volume."""
_VESSEL_HU = -700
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


def with_trapped_lobe(scan, lobe, breath):
    """The scan with a lobe of the right lung thinned so far that the breath leaves it almost as light as it was."""
    box = bounding_box(lobe)
    part = scan.grid.crop(box)
    coarse = cells(part, 4)
    ratios = breath.volume_ratio(coarse.to_lps(np.moveaxis(np.indices(coarse.shape), 0, -1)), 1)
    kept = np.minimum(on_grid(ratios, coarse, part) / _TRAPPED_RATIO, 1)
    hu = scan.array.copy()
    hu[box] -= np.rint(lobe[box] * (1 - kept) * (np.minimum(hu[box], _VESSEL_HU) + 1000)).astype(hu.dtype)
    return Scan.from_array(hu, scan.grid, scan.info)


def true_classes(scan, lungs, breath, voxels, offset_hu=0.0, trapped_lobe=None):
    """The classes by a plain median filter of the inspiration, and the true change in volume."""
    across = 3 if scan.grid.spacing_mm[0] <= 1.5 else 1
    neighbours = np.argwhere(np.ones((across, 3, 3))) - (across // 2, 1, 1)
    around = (voxels + neighbours[:, None]).clip(0, np.array(lungs.shape) - 1)
    inhaled = np.median([scan.array[tuple(at.T)] for at in around], axis=0)
    ratios = by_side(breath.volume_ratio, scan, lungs, voxels)
    if trapped_lobe is not None:
        ratios = np.maximum(ratios, _TRAPPED_RATIO * trapped_lobe[tuple(voxels.T)])
    exhaled = denser(inhaled, ratios)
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
    both, worst = gaps.pop(BOTH), max(gaps, key=gaps.get, default=None)
    return f"{both:.1f} points in both lungs" + (f", and at most {gaps[worst]:.1f}, in the {worst}" if worst else "")


def study(scan, anatomy):
    """Print the errors for one chest, whose middle lobe is wholly trapped. Its expiratory lungs are found as usual."""
    lungs, middle = anatomy.lungs, anatomy.measured_lobes == RML
    breath = Exhalation.of(scan.grid, lungs, depth=1.2)
    exhaled, _ = breath.apply(with_trapped_lobe(scan, middle, breath) if middle.any() else scan, lungs, noise_hu=0)
    expiration = rescans.noisier(exhaled, _NOISE_HU)
    masks = lungs, lung_labels(expiration)
    first, second = map(NormalisedScan, map(Slicing, (scan, expiration)), masks)
    found = map_response(first, second, anatomy, None)
    voxels = lung_voxels(lungs * ~anatomy.airways, 40_000)
    moved = found.registration.field.move(scan.grid.to_lps(voxels))
    errors_mm = np.linalg.norm(moved - by_side(breath.move, scan, lungs, voxels), axis=1)
    change = 100 * (1 - by_side(breath.volume_ratio, scan, lungs, voxels).mean())
    print(f"Landmark error {errors_mm.mean():.2f} mm, 95% within {np.percentile(errors_mm, 95):.1f} mm")
    print(f"Volume change {found.shares[0].volume_change_percent:.1f}% for {change:.1f}%")
    print(f"Fissure gap {found.fissure_gap_mm} mm; {found.shares[0].aligned_percent:.0f}% aligned")

    measured, lobes = first.harmonisation, anatomy.measured_lobes[tuple(voxels.T)]
    is_sharp = (measured.sharpness or 1) > _SHARP
    # The plain median of a sharp scan counts its grain as disease, so that scan is judged at a medium kernel too.
    truths = {"as scanned": (scan, measured.offset_hu)} | (
        {"at a medium kernel": (evened(first), 0)} if is_sharp else {}
    )
    for name, (inhaled, offset_hu) in truths.items():
        truth = true_classes(inhaled, lungs, breath, voxels, offset_hu, middle)
        true = {BOTH: shares(truth)} | {MEASURED_NAMES[lobe]: shares(truth[lobes == lobe]) for lobe in set(lobes) - {0}}
        print(f"Share error, {name}: {worst_gaps(found, true)}")

    kernel = rescans.smoother if is_sharp else rescans.sharper
    shift_hu = 0 if measured.air_hu is None else _AIR_SHIFT_HU  # nothing can correct a scan that shows no air
    pair = (
        Slicing(rescans.shifted(one, shift_hu)) for one in (kernel(scan), rescans.noisier(kernel(exhaled), _NOISE_HU))
    )
    before = {row.name: np.array(list(row.class_percent.values())) for row in found.shares if row.name in true}
    again = map_response(*map(NormalisedScan, pair, masks), anatomy, None)
    print(f"With a {kernel.__name__} kernel and {shift_hu:+d} HU: {worst_gaps(again, before)}", flush=True)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(path)
        scan = read_scan(path).axial()
        slices = bounding_box(lung_labels(scan), round(_MARGIN_MM / scan.grid.spacing_mm[0]))[0]
        scan = scan.crop(np.s_[slices, :, :])
        study(scan, find_anatomy(scan))
