"""The alignment of two scans of one chest, for a prior scan and for an expiratory one.

A search over all shifts comes first. A smooth field then fits the lungs' outline, and then their vessels, from coarse
to fine. Only the lungs and their edge count, and the chest wall is blank, so the lungs are free to slide along it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.errors import InputError
from lungcad.followup import fitting
from lungcad.followup.features import Features, reduced, wall
from lungcad.followup.field import Field, cells, on_grid
from lungcad.numeric.bending import ThinPlate
from lungcad.numeric.correlation import correlate, peak
from lungcad.numeric.masks import bounding_box
from lungcad.progress import Progress, unwatched
from lungcad.scan import Grid, Point, Scan
from lungcad.scan.checks import check_hounsfield


@dataclass(frozen=True)
class _Level:
    """One stage of the fit: the size of its voxels, the spacing of the field's nodes, and its number of steps."""

    voxel_mm: float
    voxels_per_node: int
    smoothing_mm: float
    """See `ThinPlate`."""
    steps: int
    reach: int = 0
    """In voxels: how far to search before the steps."""


_OUTLINE = (_Level(20, 2, 45, 10), _Level(11, 2, 28, 6))
_VESSELS = (_Level(5, 3, 18, 2, reach=4), _Level(5, 3, 11, 4, reach=2))
_FINE_VESSELS = (_Level(3.3, 3, 7, 4, reach=2), _Level(2.2, 4, 5, 3))
"""Chosen on simulated expirations of two real chests. At over 5 mm, too few vessels show for a search."""
_OVERVIEW_MM, _SHIFT_MM = 5.0, 15.0
"""The voxel size of each scan's reduced copy, the overview, and that of the first search over all shifts."""
_MARGIN_VOXELS = 2
"""Of the overview: how far beyond the lungs their edge still counts."""
_LEAST_EXTENT_MM = 10
"""Two voxels of the overview."""
_LEAST_OVERLAP = 0.3
"""A shift is tried only if it leaves at least this share of the smaller scan within the other."""
_ANCHOR_COUNT = 6
"""How many points are offered at which to verify the alignment."""
_INVERSE_STEPS = 60
"""A bound that a smooth field does not reach: the steps end once the miss is under 0.01 mm."""


@dataclass(frozen=True, eq=False)
class Registration:
    """Where the lungs of the current scan lie on the prior. Outside the lungs it only continues their movement."""

    current: Scan
    prior: Scan
    field: Field
    """From the current scan to the prior. Its lattice has the axes of `current.axial()`."""
    agreement: np.ndarray
    """The correlation of the two scans' vessels around each of the field's nodes. NaN where there are too few."""
    anchors: tuple[Point, ...]
    """Points deep in the current scan's lungs that the prior covers, at which the alignment can be verified."""

    def to_prior(self, point: Point) -> Point:
        return tuple(self.field.move(point).tolist())

    def to_current(self, point: Point) -> Point:
        """The inverse of `to_prior`. Half steps converge even where the prior's lung is much the larger."""
        guess = np.array(point, float)
        for _ in range(_INVERSE_STEPS):
            miss = point - self.field.move(guess)
            guess += miss / 2
            if np.abs(miss).max() < 0.01:
                break
        return tuple(guess.tolist())


def register(
    current: Scan,
    prior: Scan,
    progress: Progress | None = None,
    *,
    lungs: tuple[np.ndarray, np.ndarray] | None = None,
    fine: bool = False,
) -> Registration:
    """Align another scan of the same chest with the current one.

    Parameters
    ----------
    current, prior
        Their origins, voxels and breaths need have nothing in common.
    progress
        Told of each level. Raise from it to cancel.
    lungs
        The lung masks of both, shaped like their arrays, if known. They keep bowel gas and skin out of the first fit.
    fine
        Whether to go on from voxels of 5 mm to about 2 mm, which takes several times as long.

    Returns
    -------
    Registration
        Even for scans that do not match: its `agreement` tells.

    Raises
    ------
    InputError
        If a scan covers under 10 mm, or is not in HU.

    References
    ----------
    The method is this project's own: see this module's docstring. docs/density.md gives its error on simulated pairs.
    """
    report, levels = progress or unwatched, _VESSELS + (_FINE_VESSELS if fine else ())
    report(0, len(levels) + 2)
    overviews = _overview(current, "current"), _overview(prior, "prior")
    if lungs is None:
        outlines, inside = overviews, _surely_lung(overviews[0].array)
    else:
        outlines = _silhouette(current, lungs[0]), _silhouette(prior, lungs[1])
        inside = wall(outlines[0].array) < 0.5
    near = ndimage.maximum_filter(inside, 2 * _MARGIN_VOXELS + 1) if inside.any() else ~inside
    space = overviews[0].grid.crop(bounding_box(near, 1))
    report(1, len(levels) + 2)
    field = _fit_outline(*outlines)
    for done, level in enumerate(levels, 2):
        report(done, len(levels) + 2)
        field, grid, plate = _prepared(field, space, level)
        sources = (
            overviews if level.voxel_mm >= _OVERVIEW_MM else (_part(current, space.corners()), _part(prior, field))
        )
        fixed = Features.of(reduced(sources[0], grid))
        moving = Features.of(reduced(sources[1], cells(sources[1].grid, level.voxel_mm)))
        counted = on_grid(near, overviews[0].grid, grid) > 0.5
        if level.reach:
            field = fitting.search(field, fixed.vessels, moving.vessels, counted, plate, level.reach)
        field = fitting.descend(field, fixed.both, moving.both, counted, plate, level.steps)
    agreement = fitting.agreement(field, fixed.vessels, moving.vessels, counted)
    report(len(levels) + 2, len(levels) + 2)
    return Registration(current, prior, field, agreement, _anchors(*overviews, field))


def _overview(scan: Scan, name: str) -> Scan:
    scan = scan.axial()
    if (np.array(scan.grid.shape) * scan.grid.spacing_mm).min() < _LEAST_EXTENT_MM or min(scan.grid.shape) < 2:
        raise InputError(f"The {name} scan is too thin to align: it must cover at least {_LEAST_EXTENT_MM} mm.")
    check_hounsfield(scan.array)
    return reduced(scan, cells(scan.grid, _OVERVIEW_MM))


def _silhouette(scan: Scan, lungs: np.ndarray) -> Scan:
    """The overview of a scan in which the lungs are even, and all else is soft tissue."""
    mask = Scan.from_array(lungs, scan.grid).axial()
    return reduced(Scan.from_array((mask.array > 0) * np.int16(-700), mask.grid), cells(mask.grid, _OVERVIEW_MM))


def _surely_lung(hu: np.ndarray) -> np.ndarray:
    """The voxels of an overview that have the density of lung, as do all their neighbours.

    The foam in the scanner's table has that density too. So a voxel also needs soft tissue in front of it and behind
    it.
    """
    tissue = hu > -100
    enclosed = np.maximum.accumulate(tissue, axis=1) & np.maximum.accumulate(tissue[:, ::-1], axis=1)[:, ::-1]
    # Over -300 HU is the pleura or a large vessel, and under -990 HU is plain air.
    return enclosed & (ndimage.maximum_filter(hu, 3) < -300) & (ndimage.minimum_filter(hu, 3) > -990)


def _part(scan: Scan, around: Field | np.ndarray) -> Scan:
    """The part of a scan that holds some LPS points, or the places that a field's lattice goes to."""
    if isinstance(around, Field):
        around = around.move(around.nodes.to_lps(np.argwhere(np.ones(around.nodes.shape))))
    scan = scan.axial()
    voxels = scan.grid.nearest_voxel(around)
    return scan.crop(tuple(map(slice, voxels.min(axis=0), voxels.max(axis=0) + 1)))


def _prepared(field: Field, space: Grid, level: _Level) -> tuple[Field, Grid, ThinPlate]:
    """The field on a level's lattice, the grid of that level's pictures, and its smoothing."""
    node_mm = level.voxel_mm * level.voxels_per_node
    nodes = cells(space, node_mm)
    plate = ThinPlate(nodes.shape, nodes.spacing_mm, level.smoothing_mm)
    return field.on(nodes), cells(space, node_mm, level.voxels_per_node), plate


def _fit_outline(fixed: Scan, moving: Scan) -> Field:
    """The field that brings air onto air and tissue onto tissue."""
    shift_mm = _best_shift(fixed, moving)
    field = Field(fixed.grid.crop(np.s_[:1, :1, :1]), shift_mm.reshape(3, 1, 1, 1))
    for level in _OUTLINE:
        field, grid, plate = _prepared(field, fixed.grid, level)
        own, other = (
            Scan.from_array(ndimage.gaussian_filter(on_grid(wall(scan.array), scan.grid, to), 0.7, mode="nearest"), to)
            for scan, to in ((fixed, grid), (moving, cells(moving.grid, level.voxel_mm)))
        )
        field = fitting.descend(field, own, other, np.ones(grid.shape, bool), plate, level.steps)
    return field


def _best_shift(fixed: Scan, moving: Scan) -> np.ndarray:
    """The translation from the fixed scan to the moving one, among all that leave them enough in common."""
    template, target = _upright(fixed), _upright(moving)
    sizes = [np.count_nonzero(~np.isnan(scan.array)) for scan in (template, target)]
    least = _LEAST_OVERLAP * min(*sizes, np.minimum(template.grid.shape, target.grid.shape).prod())
    # Any shift that leaves that much in common keeps at least that share of the shorter scan along each axis.
    kept = np.ceil(_LEAST_OVERLAP * np.minimum(template.grid.shape, target.grid.shape)).astype(int)
    margin = template.grid.shape - kept
    scores = correlate(np.pad(target.array, margin[:, None], constant_values=np.nan), template.array, least)
    return target.grid.to_lps(peak(scores) - margin) - template.grid.origin


def _upright(scan: Scan) -> Scan:
    """The scan on a coarse grid along the LPS axes, with NaN where it ends."""
    corners = scan.grid.to_lps(np.array(list(np.ndindex(2, 2, 2))) * (np.array(scan.grid.shape) - 1))
    shape = (np.ptp(corners, axis=0)[::-1] // _SHIFT_MM).astype(int) + 1
    grid = Grid(tuple(shape.tolist()), corners.min(axis=0), np.eye(3)[::-1] * _SHIFT_MM)
    smooth = Scan.from_array(ndimage.uniform_filter(scan.array, round(_SHIFT_MM / _OVERVIEW_MM)), scan.grid)
    still = Field(grid, np.zeros((3, *grid.shape)))
    return Scan.from_array(still.warp(smooth, grid, np.ones(grid.shape, bool)), grid)


def _anchors(fixed: Scan, moving: Scan, field: Field) -> tuple[Point, ...]:
    """Random points in aerated lung of the fixed scan, whose places on the moving scan lie within it."""
    mean_hu = ndimage.uniform_filter(fixed.array, 5)
    lung = _surely_lung(fixed.array) & (mean_hu > -950) & (mean_hu < -650)
    points = fixed.grid.to_lps(np.random.default_rng(0).permutation(np.argwhere(lung[1:-1, 1:-1, 1:-1]) + 1))
    indices = moving.grid.to_index(field.move(points))
    covered = np.all((indices >= 0.5) & (indices <= np.array(moving.grid.shape) - 1.5), axis=1)
    return tuple(tuple(point) for point in points[covered][:_ANCHOR_COUNT].tolist())
