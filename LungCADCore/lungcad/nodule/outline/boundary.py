"""The learned boundary term: look at the click, then re-centre and zoom until the view fits the nodule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungcad.models.format import SHIPPED, read_model
from lungcad.nodule.outline.hint import Hint
from lungcad.nodule.outline.network import VIEW, WINDOW_HU, network_input, predict, predict_presence, prepare_weights
from lungcad.nodule.outline.view import FIRST_VOXEL_MM, WIDE_VOXEL_MM, View, voxel_for
from lungcad.nodule.voi import sample_hu
from lungcad.numeric.masks import largest_object
from lungcad.numeric.resampling import resample
from lungcad.scan import Scan

KIND = "nodule outline"
SHIPPED_BOUNDARY = SHIPPED / "nodule-outline.npz"
MASS_MM = 30.0
"""The size from which a nodule is called a mass."""
MAX_EXTENT_MM = 90.0
"""The largest mass that a click alone outlines."""
REACH_MM = 4.0
"""How far beside a nodule a click may lie."""
SURE = 3.0
"""A presence, as log odds, that leaves no need to look further."""
_MAX_LOOKS = 7
"""Our choice. It ends a search that swings between two objects; the quickest takes three."""
_MIRRORS = ((), (0, 1), (0, 2))
"""The axes that successive looks flip, so that their errors differ and average out."""


@dataclass(frozen=True)
class BoundaryModel:
    weights: dict[str, np.ndarray]
    version: str


@cache
def load_boundary_model(path: Path = SHIPPED_BOUNDARY) -> BoundaryModel:
    stored = read_model(path, KIND)
    return BoundaryModel(prepare_weights(stored.arrays), stored.digest)


@dataclass(frozen=True, eq=False)
class Boundary:
    """The network's opinion of one view."""

    view: View
    log_odds: np.ndarray
    presence: float
    """The log odds that the view is centred on a nodule."""
    voxels_pos: np.ndarray
    """The positions of the voxels that it takes for the nodule."""

    def gap_mm(self, pos: np.ndarray) -> float:
        """How far a position lies outside the nodule. One that the nodule surrounds, as in a cavity, has no gap."""
        offsets_mm = self.voxels_pos - pos
        if not len(offsets_mm):
            return np.inf
        distances_mm = np.linalg.norm(offsets_mm, axis=1)
        surrounded = np.linalg.norm(offsets_mm.mean(axis=0)) < 0.5 * distances_mm.mean()
        return 0.0 if surrounded else float(distances_mm.min() - self.view.voxel_mm / 2)

    @property
    def extent_mm(self) -> float:
        """The longest side of the nodule's bounding box."""
        return float(np.ptp(self.voxels_pos, axis=0).max() + self.view.voxel_mm)

    @property
    def middle_pos(self) -> np.ndarray:
        """The nodule's voxel that is nearest to its centre of mass."""
        return self.voxels_pos[np.linalg.norm(self.voxels_pos - self.voxels_pos.mean(axis=0), axis=1).argmin()]

    @property
    def spills(self) -> bool:
        """Whether the object reaches the view's side, so that it may go on beyond."""
        return bool(np.abs(self.voxels_pos - self.view.center_pos).max() > (VIEW / 2 - 1) * self.view.voxel_mm)

    def reaches(self, click_pos: np.ndarray) -> bool:
        """Whether a click may have meant this nodule. The rim and spicules of a large one are less sure."""
        if self.gap_mm(click_pos) > max(REACH_MM, 4.5 * self.view.voxel_mm):
            return False
        return not self.spills and self.extent_mm < MAX_EXTENT_MM

    def at(self, axes_pos: Iterable[np.ndarray]) -> np.ndarray:
        """The log odds of being inside the nodule, at these positions along each axis."""
        closed = np.pad(self.log_odds, 1, constant_values=-10)
        return resample(closed, [self.view.to_index(at, axis) + 1 for axis, at in enumerate(axes_pos)], average=False)


def find_boundary(scan: Scan, click_pos: np.ndarray, model: BoundaryModel) -> Boundary:
    """The boundary of the nodule at or just beside a click, whatever part of it was clicked."""
    near = settle(scan, View(click_pos, FIRST_VOXEL_MM), model)
    if near.presence > SURE and near.reaches(click_pos):
        return near
    wide = settle(scan, View(click_pos, WIDE_VOXEL_MM), model)
    return max(
        near, wide, key=lambda found: (found.reaches(click_pos), found.presence - max(found.gap_mm(click_pos), 0))
    )


def follow_hint(scan: Scan, hint: Hint, model: BoundaryModel) -> Boundary:
    """The boundary of the lesion in a box or across a line, averaged over mirror images. It may hold no voxels."""
    view = hint.view
    if not hint.is_box:  # a line need not pass through the lesion's middle
        first = _look(scan, view, model, _MIRRORS[0], hint=hint)
        if len(first.voxels_pos):
            view = View(_fitted(first).center_pos, view.voxel_mm * (1.2 if first.spills else 1))
    log_odds = np.mean([_look(scan, view, model, mirror, hint=hint).log_odds for mirror in _MIRRORS], axis=0)
    return Boundary(view, log_odds, np.inf, _voxels_pos(scan, view, log_odds, largest_object))


def glance(scan: Scan, view: View, model: BoundaryModel) -> float:
    """The log odds that a view is centred on a nodule, without the cost of an outline."""
    return predict_presence(model.weights, _channels(scan, view, (), None))


def settle(scan: Scan, first: View, model: BoundaryModel) -> Boundary:
    """The boundary once the view has been centred on, and fitted to, what the first view shows."""
    boundary = _look(scan, first, model, _MIRRORS[0])
    for look in range(1, _MAX_LOOKS):
        if not len(boundary.voxels_pos):
            break
        view = _fitted(boundary)
        moved = np.abs(view.center_pos - boundary.view.center_pos).max() / view.voxel_mm
        settled = look > 1 and moved < 1.5 and abs(np.log(view.voxel_mm / boundary.view.voxel_mm)) < 0.15
        earlier = boundary if settled else None
        boundary = _look(scan, view, model, _MIRRORS[look % len(_MIRRORS)], earlier)
        if settled:
            break
    return boundary


def _look(
    scan: Scan,
    view: View,
    model: BoundaryModel,
    mirror: tuple[int, ...],
    earlier: Boundary | None = None,
    hint: Hint | None = None,
) -> Boundary:
    """The network's answer to a mirror image of a view, averaged with an earlier answer to nearly the same view."""
    log_odds, presence = predict(model.weights, _channels(scan, view, mirror, hint))
    log_odds = np.flip(log_odds, mirror)
    if earlier:
        log_odds, presence = (log_odds + earlier.at(view.axes_pos())) / 2, (presence + earlier.presence) / 2
    return Boundary(view, log_odds, presence, _voxels_pos(scan, view, log_odds, _central_object))


def _channels(scan: Scan, view: View, mirror: tuple[int, ...], hint: Hint | None) -> np.ndarray:
    hu = np.flip(sample_hu(scan, view.axes_pos(), WINDOW_HU), mirror)
    hinted = np.flip(hint.channels(view), mirror) if hint else 0.0
    return network_input(hu, view.voxel_mm, scan.grid.spacing_mm[0], hinted)


def _voxels_pos(scan: Scan, view: View, log_odds: np.ndarray, choose: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The positions of the voxels of one object, chosen among those that lie inside the scan."""
    axes_pos = view.axes_pos()
    extent_mm = np.array(scan.grid.shape) * scan.grid.spacing_mm
    z, y, x = np.abs(axes_pos + (scan.grid.spacing_mm - extent_mm)[:, None] / 2) <= extent_mm[:, None] / 2
    return axes_pos[:, 0] + np.argwhere(choose((log_odds > 0) & z[:, None, None] & y[:, None] & x)) * view.voxel_mm


def _central_object(mask: np.ndarray) -> np.ndarray:
    """The object nearest the view's centre. A speck does not win against a large object just behind it."""
    labels, count = ndimage.label(mask)
    if count < 2:
        return mask
    closeness = np.exp(-np.linalg.norm(np.argwhere(mask) - (VIEW - 1) / 2, axis=1) / 1.2)
    return labels == np.bincount(labels[mask], closeness).argmax()


def _fitted(boundary: Boundary) -> View:
    """The view that suits what was found in this one."""
    extent_mm = boundary.extent_mm * (1.4 if boundary.spills else 1)
    return View(boundary.voxels_pos.mean(axis=0), voxel_for(min(extent_mm, MAX_EXTENT_MM)))
