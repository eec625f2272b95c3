"""A simulated chest CT with the fissures of an atlas subject, so that the lobe of every voxel is known.

The fissures are thin-plate splines through the subject's points, and owe nothing to the shape model under test.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from lungcad.learning.lobes.subjects import Reference, Subject
from lungcad.lungs import LEFT, RIGHT
from lungcad.lungs.lobes import FISSURES_OF_SIDE, LLL, LUL, RLL, RML, RUL, SIDE_OF_LOBE, lobe_between
from lungcad.numeric.resampling import resample
from lungcad.phantom.canvas import Canvas
from lungcad.phantom.tissue import add_noise
from lungcad.phantom.trees import Branch, branches, draw_airways, draw_vessels
from lungcad.scan import Grid, Scan

_LATTICE_MM = 4.0
"""The lungs and fissures are smooth, so they are computed on a lattice this coarse and then interpolated."""
_MARGIN_MM = 14.0
"""The soft tissue around the lungs."""
_LUNG_HU, _BODY_HU = -860.0, 30.0
"""Typical of normal lung at full inspiration, and of soft tissue."""
_ML_PER_VESSEL = 1.2
"""One vessel ends in each such volume of lung."""
_VESSELS_CLEAR_MM = 3.0
"""How far from a fissure the vessels end."""
_BREAK_MM = 20.0
"""The scale of the holes in a fissure: the standard deviation of the blur that smooths their random field."""


@dataclass(frozen=True)
class Style:
    """How a chest is scanned, and how plain its fissures are."""

    pixel_mm: float = 1.0
    slice_mm: float = 1.25
    noise_hu: float = 40.0
    fissure_mm: float = 0.12
    """A fissure's thickness, as soft tissue. This one is about 65 HU brighter than the lung on thin slices."""
    missing: float = 0.3
    """The share of each fissure that is not drawn."""


@dataclass(frozen=True, eq=False)
class DrawnChest:
    """A scan and its truth, which lies on the scan's grid."""

    scan: Scan
    lobes: np.ndarray
    airways: np.ndarray

    @property
    def lungs(self) -> np.ndarray:
        return SIDE_OF_LOBE[self.lobes]


def draw_chest(reference: Reference, subject: Subject, style: Style, rng: np.random.Generator) -> DrawnChest:
    """The subject's lungs within soft tissue, each lobe with a bronchus, an artery and a vein of its own."""
    # Every 17th voxel is enough to find the lungs' extent.
    lung = subject.lungs.to_lps(np.argwhere(reference.lungs)[::17])
    low, high = lung.min(axis=0) - _MARGIN_MM, lung.max(axis=0) + _MARGIN_MM
    lattice, grid = (_axial(low, high, mm) for mm in ([_LATTICE_MM] * 3, [style.slice_mm, *[style.pixel_mm] * 2]))
    nodes = lattice.to_lps(np.moveaxis(np.indices(lattice.shape), 0, -1))
    in_reference = np.moveaxis(subject.lungs.to_index(nodes), -1, 0)
    shares = {
        side: ndimage.map_coordinates(reference.lungs == side, in_reference, np.float32, order=1)
        for side in (RIGHT, LEFT)
    }
    above_mm = {name: _above(points, nodes) for name, points in subject.fissures.items()}
    positions = [np.arange(size) * mm / _LATTICE_MM for size, mm in zip(grid.shape, grid.spacing_mm, strict=True)]

    canvas, lobes = Canvas(grid), np.zeros(grid.shape, np.uint8)
    values = np.full(grid.shape, _BODY_HU, np.float32)
    targets: dict[int, np.ndarray] = {}
    for side, names in FISSURES_OF_SIDE.items():
        # A blur of 0.6 lattice steps removes the lattice's corners from the pleura.
        inside = resample(ndimage.gaussian_filter(shares[side], 0.6), positions) > 0.5
        above = {name: resample(above_mm[name], positions)[inside] for name in names}
        lobes[inside] = lobe_between(side, {name: mm > 0 for name, mm in above.items()})
        sheets, clear = np.zeros(inside.sum(), np.float32), np.ones(inside.sum(), bool)
        for name in names:
            # The horizontal fissure exists only above the oblique one, which comes first.
            present = above[names[0]] > 0 if name != names[0] else True
            holes = ndimage.gaussian_filter(rng.standard_normal(lattice.shape, np.float32), _BREAK_MM / _LATTICE_MM)
            holes = resample(holes, positions)[inside]
            near = (np.abs(above[name]) < _VESSELS_CLEAR_MM) & present
            if near.any():
                # The fissure is left out where the random field is lowest.
                drawn = near & (holes > np.quantile(holes[near], style.missing))
                sheets[drawn] += _sheet_hu(above[name][drawn], subject.fissures[name], canvas, style)
            clear &= ~near
        values[inside] = _LUNG_HU + sheets
        count = round(inside.sum() * grid.voxel_mm3 / 1000 / _ML_PER_VESSEL)
        ends = rng.choice(np.flatnonzero(inside)[clear], count, replace=False)
        points = grid.to_lps(np.stack(np.unravel_index(ends, grid.shape), axis=1))
        targets |= {int(lobe): points[lobes.flat[ends] == lobe] for lobe in np.unique(lobes.flat[ends])}
    vessels, bronchi = _trees(targets, high[2])
    draw_vessels(canvas, values, vessels)
    airways = draw_airways(canvas, values, bronchi)
    lobes[airways] = 0
    add_noise(values, rng, style.noise_hu)
    return DrawnChest(Scan.from_array(values.astype(np.int16), grid), lobes, airways)


def _axial(low: np.ndarray, high: np.ndarray, spacing_mm: list[float]) -> Grid:
    """An axial grid from one LPS corner to the other, with this spacing along (S, P, L)."""
    shape = np.ceil((high - low)[::-1] / spacing_mm).astype(int) + 1
    return Grid(tuple(shape.tolist()), low, np.diag(spacing_mm)[:, ::-1])


def _axes(points: np.ndarray) -> np.ndarray:
    """Two directions along the plane through these points, and then its upward normal."""
    axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
    # "Up" leans to the front, where the upper lobe lies, so that a steep oblique fissure gets the right sign too.
    return axes * np.sign(axes[2] @ [0, -0.3, 1])


def _above(points: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """How far LPS nodes (..., 3) lie above the smooth surface through a fissure's points."""
    own, others = points @ _axes(points).T, nodes.reshape(-1, 3) @ _axes(points).T
    # With this smoothing the spline passes near the points rather than through them, and does not ripple.
    heights = RBFInterpolator(own[:, :2], own[:, 2], smoothing=100.0)(others[:, :2])
    return (others[:, 2] - heights).reshape(nodes.shape[:-1]).astype(np.float32)


def _sheet_hu(above_mm: np.ndarray, points: np.ndarray, canvas: Canvas, style: Style) -> np.ndarray:
    """The HU that a thin sheet of soft tissue adds to the lung at these distances from it, as the scanner blurs it."""
    # The blur along the sheet's normal. It spreads the sheet into a Gaussian whose area is contrast times thickness.
    blur_mm = np.linalg.norm(canvas.blur_mm * _axes(points)[2, ::-1])
    peak_hu = (_BODY_HU - _LUNG_HU) * style.fissure_mm / (np.sqrt(2 * np.pi) * blur_mm)
    return peak_hu * np.exp(-((above_mm / blur_mm) ** 2) / 2)


def _trees(targets: dict[int, np.ndarray], top_mm: float) -> tuple[list[Branch], list[Branch]]:
    """The vessels and the airways that fill each lobe, given the LPS points at which they should end.

    The places and radii are chosen to look like an adult's: a trachea of radius 8 mm, and main bronchi of 5.5 mm.
    """
    everywhere = np.vstack(list(targets.values()))
    centre, spread = everywhere.mean(axis=0), everywhere.std(axis=0)
    # In standard deviations of the lungs' points, the carina lies 0.72 above their centre, and each hilum 0.2 above it
    # and 0.45 to the side.
    carina = centre + spread * [0, 0, 0.72]
    hila = {side: centre + spread * [way * 0.45, 0, 0.2] for side, way in ((RIGHT, -1), (LEFT, 1))}
    vessels: list[Branch] = []
    airways = [Branch(np.r_[carina[:2], top_mm], carina, 8.0)]
    airways += [Branch(carina, hilum, 5.5) for hilum in hila.values()]
    for lobe in (RUL, RML, RLL, LUL, LLL):
        own, hilum = targets.get(lobe, everywhere[:0]), hila[SIDE_OF_LOBE[lobe]]
        if len(own) > 1:
            # Half the points get an artery and a bronchus, and half a vein. By the law of `branches`, this radius at
            # the root leaves 0.55 mm at the tips. The artery starts 9 mm in front of the hilum, and the vein 14 mm
            # below it. The right upper lobe's bronchus leaves the main bronchus half way.
            radius_mm = 0.55 * (len(own) / 2) ** (1 / 2.7)
            vessels += branches(np.add(hilum, (0, -9, 0)), own[::2], radius_mm, 0.5)
            vessels += branches(np.add(hilum, (0, 0, -14)), own[1::2], radius_mm, 0.5)
            airways += branches((hilum + carina) / 2 if lobe == RUL else hilum, own[::2], 0.85 * radius_mm, 1.2)
    return vessels, airways
