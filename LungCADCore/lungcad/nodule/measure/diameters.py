"""Long and short diameters, as a radiologist draws them.

They are axial unless the slices resolve a longer extent in another plane. An outline is blurred and stepped across
the slices, so a plane that is only a little longer says nothing, and choosing it would change from scan to scan.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from lungcad.nodule.result import Diameters, Plane, Ruler
from lungcad.numeric.crossings import edge_crossings, last_crossing
from lungcad.numeric.interpolation import interpolate
from lungcad.numeric.regions import indices_of
from lungcad.scan import Grid

_PLANES: tuple[Plane, ...] = ("axial", "coronal", "sagittal")
_SECTIONS_TRIED = 5
"""Of each plane's widest. Sections of nearly one area differ in shape, so the very widest alone would not repeat."""
_FEET, _STEPS = np.linspace(0.1, 0.9, 17), 24
"""Where lines cross the long chord in search of the short one, and their samples in its length to either side."""
_RESOLVED_MM = (2.0, 5.0)
"""Over this range of excess length, beyond one slice's thickness, another plane takes over from the axial one.
On rescans of LIDC-IDRI nodules, blur and the slices' phase alone give up to 2 mm."""


class Sections(dict[Plane, Diameters]):
    """The diameters in each plane of the body in which a field on an isotropic axial grid is above zero.

    A plane is measured when it is first asked for, since most nodules need only the axial one.
    """

    def __init__(self, field: np.ndarray, grid: Grid) -> None:
        self._field, self._grid = field, grid
        voxels = indices_of(field > 0)
        reach = np.linalg.norm(voxels - (voxels.min(axis=0) + voxels.max(axis=0)) / 2, axis=1).max() + 1
        self.longest_mm = float(2 * reach * grid.spacing_mm[0])
        """No chord is longer than this."""

    def __missing__(self, plane: Plane) -> Diameters:
        return self.setdefault(plane, _largest_section(self._field, self._grid, _PLANES.index(plane)))


class PlaneChoice(NamedTuple):
    plane: Plane = "axial"
    weight: float = 0.0
    """How far the lengths have gone from the axial ones (0) to this plane's (1), so that they never jump."""


def choose_plane(sections: Sections, slice_mm: float) -> PlaneChoice:
    """The plane that gives the largest mean diameter, as far as slices of this thickness resolve it."""
    unresolved_mm = sections["axial"].long.length_mm + slice_mm
    planes = _PLANES if sections.longest_mm > unresolved_mm + _RESOLVED_MM[0] else _PLANES[:1]
    choices = [
        PlaneChoice(plane, float(np.interp(sections[plane].long.length_mm - unresolved_mm, _RESOLVED_MM, [0, 1])))
        for plane in planes
    ]
    return max(choices, key=lambda choice: diameters_in(sections, choice).mean_mm)


def diameters_in(sections: Sections, choice: PlaneChoice) -> Diameters:
    """The rulers in the chosen plane, with lengths between the axial ones and that plane's."""
    axial, other = sections["axial"], sections[choice.plane]
    if not choice.weight:
        return axial
    long, short = (_blended(a, b, choice.weight) for a, b in ((axial.long, other.long), (axial.short, other.short)))
    return Diameters(long, short, choice.plane)


def _blended(axial: Ruler, other: Ruler, weight: float) -> Ruler:
    """The other ruler, stretched about its middle."""
    ends, length_mm = np.array([other.start, other.end]), (1 - weight) * axial.length_mm + weight * other.length_mm
    middle = ends.mean(axis=0)
    return _ruler(middle + (ends - middle) * length_mm / max(other.length_mm, 1e-6))


def _ruler(ends: np.ndarray) -> Ruler:
    return Ruler(*map(tuple, ends.tolist()))


def _largest_section(field: np.ndarray, grid: Grid, axis: int) -> Diameters:
    others = [a for a in range(3) if a != axis]
    planes = field.transpose(axis, *others)
    areas = np.count_nonzero(planes > 0, axis=(1, 2))
    tried = np.argsort(-areas, kind="stable")[:_SECTIONS_TRIED]
    tried = tried[areas[tried] >= 0.8 * areas.max()]
    long = _longest_chords(planes[tried])
    chords = np.stack([long, _widest_across(planes[tried], long)], axis=1)  # section, chord, end, axis in the plane
    best = np.linalg.norm(chords[:, :, 1] - chords[:, :, 0], axis=2).sum(axis=1).argmax()
    ends = np.full((2, 2, 3), float(tried[best]))
    ends[..., others] = chords[best]
    long_ends, short_ends = grid.to_lps(ends)
    return Diameters(_ruler(long_ends), _ruler(short_ends), _PLANES[axis])


def _longest_chords(planes: np.ndarray) -> np.ndarray:
    """The two ends of each plane's longest chord."""
    crossings = np.concatenate([edge_crossings(planes, axis)[1] for axis in (1, 2)])
    chords = []
    for number in range(len(planes)):
        points = crossings[crossings[:, 0] == number, 1:]
        chords.append(points[list(divmod(cdist(points, points, "sqeuclidean").argmax(), len(points)))])
    return np.array(chords)


def _widest_across(planes: np.ndarray, long: np.ndarray) -> np.ndarray:
    """The two ends of each plane's longest chord at right angles to its `long` one."""
    numbers, along = np.arange(len(planes)), long[:, 1] - long[:, 0]
    across = along[:, ::-1] * [1, -1] / _STEPS
    feet = long[:, 0] + _FEET[:, None, None] * along
    steps = np.arange(-_STEPS, _STEPS + 1)[:, None, None]
    profiles = interpolate(planes, [numbers, *(feet[..., axis] + steps * across[:, axis] for axis in (0, 1))])
    ends = np.stack([_STEPS - last_crossing(profiles[::-1], _STEPS), last_crossing(profiles, _STEPS) - _STEPS], axis=-1)
    widest = (ends[..., 1] - ends[..., 0]).argmax(axis=0), numbers
    return feet[widest][:, None] + ends[widest][..., None] * across[:, None]
