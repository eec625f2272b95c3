"""A real chest as it might also have been scanned. None of these changes shares code with those of training."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import ndimage

from lungcad.numeric.masks import bounding_box
from lungcad.scan import Grid, Scan

Case = tuple[Scan, np.ndarray]
"""An axial scan, and its true lungs: 1 right, 2 left."""


def _part(scan: Scan, truth: np.ndarray, box: tuple[slice, ...]) -> Case:
    return scan.crop(box), truth[box]


def _revalued(scan: Scan, hu: np.ndarray) -> Scan:
    return Scan.from_array(hu.astype(np.int16), scan.grid)


def _at(truth: np.ndarray, axis: int, share: float) -> int:
    """The index this far through the lungs along an axis."""
    span = bounding_box(truth)[axis]
    return int(span.start + share * (span.stop - span.start))


def _one_plane(axis: int, share: float) -> Callable[[Scan, np.ndarray], Case]:
    def cut(scan: Scan, truth: np.ndarray) -> Case:
        index = _at(truth, axis, share)
        return _part(scan, truth, tuple(slice(index, index + 1) if a == axis else slice(None) for a in range(3)))

    return cut


def _thick(scan: Scan, truth: np.ndarray) -> Case:
    run = round(9 / scan.grid.spacing_mm[0])
    thick, truth = _part(scan, truth, np.s_[run // 2 :: run, :, :])
    return _revalued(thick, ndimage.uniform_filter1d(scan.array, run, axis=0)[run // 2 :: run]), truth


def _gown(scan: Scan, truth: np.ndarray) -> Case:
    """A round field of 280 mm, and three folds of cloth 7 mm apart in front of the chest."""
    hu, pixel_mm = scan.array.copy(), scan.grid.spacing_mm[1]
    slices, columns = np.indices((len(hu), hu.shape[2]))
    skin = (hu > -300).argmax(axis=1)
    for gap_mm in (7, 14, 21):  # each fold waves by 3 mm, and is 170 HU above air with knots of 500
        rows = (skin - (gap_mm + 3 * np.sin(columns / 9 + slices / 5 + gap_mm)) / pixel_mm).astype(int).clip(0)
        hu[slices, rows, columns] += np.where(columns % 14 < 4, 500, 170).astype(hu.dtype)
    y, x = np.indices(hu.shape[1:])
    seen = np.hypot(y - _at(truth, 1, 0.4), x - _at(truth, 2, 0.5)) * pixel_mm < 140
    return _revalued(scan, np.where(seen, hu, -1024)), truth * seen


def _face_down(scan: Scan, truth: np.ndarray) -> Case:
    """A prone patient whose file says supine, so that the sides are the header's."""
    return _revalued(scan, scan.array[:, ::-1, ::-1]), np.array([0, 2, 1], np.uint8)[truth[:, ::-1, ::-1]]


def _noisy(scan: Scan, truth: np.ndarray) -> Case:
    """With noise of 150 HU, and every value 80 HU too high."""
    noise = np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    return _revalued(scan, scan.array + 80 + 150 * noise), truth


def _bullae(scan: Scan, truth: np.ndarray) -> Case:
    """Severe emphysema, with nothing at all left in the upper half of the lungs."""
    # The lung keeps a sixth of its tissue.
    hu = np.where((truth > 0) & (scan.array < -600), (scan.array + 1000) // 6 - 1000, scan.array)
    upper = slice(_at(truth, 0, 0.5), None)
    hu[upper][truth[upper] > 0] = -995
    return _revalued(scan, hu), truth


def _child(scan: Scan, truth: np.ndarray) -> Case:
    return Scan.from_array(scan.array, Grid(scan.grid.shape, scan.grid.origin, 0.6 * scan.grid.steps)), truth


def with_pleural_nodules(scan: Scan, truth: np.ndarray) -> Case:
    """Up to 36 nodules of 7 mm, sunk a quarter into the chest wall, and the lung that they replace."""
    hu, nodules, spacing_mm = scan.array.copy(), np.zeros(truth.shape, bool), scan.grid.spacing_mm
    for height, depth in product(np.linspace(0.3, 0.85, 6), (0.35, 0.55, 0.75)):
        level, row = _at(truth, 0, height), _at(truth, 1, depth)
        columns = np.flatnonzero((truth[level, row] > 0) & (hu[level, row] < -500))
        for end, inwards in ((0, 1), (-1, -1)) if len(columns) else ():
            centre = np.array([level, row, columns[end] + inwards * (1.75 / spacing_mm[2] - 0.5)])
            box = tuple(
                slice(max(0, int(at - half)), int(at + half) + 2)
                for at, half in zip(centre, 5 / spacing_mm, strict=True)
            )
            offsets = np.moveaxis(np.indices(hu[box].shape), 0, -1) + [part.start for part in box] - centre
            # A ball of 30 HU and radius 3.5 mm, whose edge is 1 mm wide.
            cover = (4 - np.linalg.norm(offsets * spacing_mm, axis=-1)).clip(0, 1)
            nodules[box] |= (cover > 0.5) & (hu[box] < -500)
            hu[box] += (cover * (30 - hu[box]).clip(0)).astype(hu.dtype)
    return _revalued(scan, hu), nodules


TRIALS: dict[str, Callable[[Scan, np.ndarray], Case]] = {
    "cut field of view and gown": _gown,
    "150 HU of noise, 80 HU offset": _noisy,
    "emphysema and giant bullae": _bullae,
    "9 mm slices": _thick,
    "slices 18 mm apart": lambda scan, truth: _part(scan, truth, np.s_[:: round(18 / scan.grid.spacing_mm[0]), :, :]),
    "face down": _face_down,
    "0.6 times the size": _child,
    "right lung alone": lambda scan, truth: _part(scan, truth, np.s_[:, :, : _at(truth, 2, 0.42)]),
    "left apex alone": lambda scan, truth: _part(scan, truth, np.s_[_at(truth, 0, 0.85) :, :, _at(truth, 2, 0.55) :]),
    "one axial slice, base": _one_plane(0, 0.25),
    "one axial slice, apex": _one_plane(0, 0.9),
    "one coronal slice": _one_plane(1, 0.55),
}

WITHOUT_LUNG: dict[str, Callable[[Scan, np.ndarray], Scan]] = {
    "neck": lambda scan, truth: scan.crop(np.s_[_at(truth, 0, 1.04) :, :, :]),
    "abdomen": lambda scan, truth: scan.crop(np.s_[: max(1, _at(truth, 0, -0.06)), :, :]),
}
