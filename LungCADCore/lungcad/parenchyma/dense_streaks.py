"""The dark streaks that metal and undiluted contrast medium cast across a slice.

They are straight, point at their source, and are darker than the lung on both sides, or than air itself.

The constants are our choice, on real streaks from contrast medium and simulated ones from metal.
"""

import numpy as np
from scipy import ndimage

from lungcad.numeric.morphology import Parts
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.lattice import Lattice

_SOURCE_HU = 1300
"""A source's mean over 3 by 3 cells. Bone seldom reaches it."""
_SOURCES = 8
"""At most this many of a slice's source cells are tried, so that a wide source has several."""
_ALONG_MM = np.linspace(-20, 20, 11)
"""A line of this length is longer than any single hole."""
_ASIDE_MM = (6.0, 12.0)
"""Where the flanks of a narrow streak and of a wide one are read."""
_DEPTH_HU, _FEWEST_DARK, _DARK_SHARE = 30, 6, 0.75
"""This many of the line's points within the lung, and this share of them, lie this far below both flanks."""
_EVEN_HU = 35
"""A streak's darkest point lies within this of its middle value. A darker one is a hole that the line runs through."""
_BELOW_AIR_HU = -1012
"""No lung reads this over 3 by 3 cells, whose noise is about 4 HU."""
_WIDE_MM, _CROSSED_SHARE = 4.0, 0.4
"""Air that holds balls of this radius is a real space that a streak only crosses, if less than this share is streak."""
_RIM_MM = 4.0
"""A streak's edge lies this near its trough."""


def find_dense_streaks(
    holes: np.ndarray, hu: np.ndarray, lung: np.ndarray, own: np.ndarray, corner: np.ndarray, lattice: Lattice
) -> np.ndarray:
    """The cells in and around those holes that lie in such streaks.

    `holes`, the normalised `hu` and `lung` lie on the lattice. `own` holds the same layers whole, in the scan's own
    HU, since a source may lie far from the lungs. The lattice starts at the row and column `corner` of it.
    """
    streaks, cell_mm = np.zeros_like(holes), lattice.spacing_mm[1:]
    for index in np.flatnonzero(holes.any(axis=(1, 2))):
        cells = own[index]
        if cells.max() < _SOURCE_HU:
            continue
        sources = np.argwhere(ndimage.uniform_filter(cells, 3, np.float32) > _SOURCE_HU) - corner
        if not len(sources):
            continue
        values, points = np.where(lung[index], hu[index], np.float32(np.nan)), np.argwhere(holes[index])
        found = ndimage.uniform_filter(hu[index], 3, np.float32) < _BELOW_AIR_HU
        for source in sources[:: -(-len(sources) // _SOURCES)]:
            found[_dark_lines(values, points, source, cell_mm)] = True
        streaks[index] = found & holes[index]
    if not streaks.any():
        return streaks
    wide = Parts(lattice.opened(holes & (hu < EMPHYSEMA_HU), _WIDE_MM), lattice.neighbours)
    real = wide.select((wide.overlap(streaks) < _CROSSED_SHARE * wide.sizes) & (wide.mean(hu) > _BELOW_AIR_HU))
    return lattice.grown(streaks, _RIM_MM) & ~lattice.grown(real, _RIM_MM)


def _dark_lines(hu: np.ndarray, points: np.ndarray, source: np.ndarray, cell_mm: np.ndarray) -> tuple[np.ndarray, ...]:
    """The cells of those lines through the points that aim at the source and run along a trough.

    `hu` is NaN outside the lung. A line also covers its streak's end at the pleura, where that has no flanks.
    """
    away = (points - source) * cell_mm
    away /= np.linalg.norm(away, axis=1, keepdims=True).clip(1e-6)
    line = points[:, None] + _ALONG_MM[:, None] * away[:, None] / cell_mm
    across = (away[:, ::-1] * (1, -1) / cell_mm)[:, None]

    def beside(aside_mm: float) -> np.ndarray:
        return ndimage.map_coordinates(hu, (line + aside_mm * across).T, order=0, cval=np.nan)

    found, middle = np.zeros(len(points), bool), beside(0)
    for aside_mm in _ASIDE_MM:
        depths_hu = np.minimum(beside(-aside_mm), beside(aside_mm)) - middle
        dark, seen = np.sum(depths_hu > _DEPTH_HU, axis=0), np.isfinite(depths_hu).sum(axis=0)
        found |= (dark >= _FEWEST_DARK) & (dark >= _DARK_SHARE * seen)
    troughs = middle[:, found]
    found[found] = np.nanmedian(troughs, axis=0) - np.nanmin(troughs, axis=0) < _EVEN_HU
    return tuple(np.rint(line[found]).astype(int).clip(0, np.subtract(hu.shape, 1)).T)
