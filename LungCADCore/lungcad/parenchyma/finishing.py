"""What needs the whole lung: airways and vessels are taken out, holes are joined across slices, and PSE is named.

Cysts and streaks, which only look like emphysema, are left unclassified.

The constants are our choice, on twelve chests.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lungcad.lungs.anatomy import Anatomy
from lungcad.lungs.lobes import where_lobes_meet
from lungcad.numeric.masks import bounding_box
from lungcad.numeric.morphology import IN_VOLUME, Parts, dilate
from lungcad.parenchyma.bullae import largest_bullae
from lungcad.parenchyma.confirming import UNSURE_PERCENT, confirm_holes
from lungcad.parenchyma.cysts import find_cysts
from lungcad.parenchyma.dense_streaks import find_dense_streaks
from lungcad.parenchyma.density import EMPHYSEMA_HU
from lungcad.parenchyma.heart_streaks import find_heart_streaks
from lungcad.parenchyma.lattice import CELL_MM, Lattice, beside_lungs, grown
from lungcad.parenchyma.legend import NL, NOT_PARENCHYMA, OPACITY, PSE, is_emphysema
from lungcad.parenchyma.lesions import BORDER_MM, LesionLabeller
from lungcad.parenchyma.opacities import HAZE_EDGE_HU, SOLID_HU
from lungcad.parenchyma.paraseptal import find_paraseptal
from lungcad.parenchyma.result import Bulla
from lungcad.parenchyma.streaks import streak_depths

_AIRWAY_WALL_MM = 2.0
_BARE_MM = 6.0
"""This near a fissure or a large bronchus, healthy lung has no small vessels, and so looks darker than the rest."""
_OPACITY_MM3, _VESSEL_SHARES = (2000, 6000), (0.25, 0.1)
"""An opacity of this size is vascular if this much of it is solid vessel. A small one may just lie across a vessel."""
_BLUR_MM = 3.3
"""Of a vascular opacity, what counts is haze beyond this blur of its vessels, and lumps that are wider than any."""
_WIDEST_VESSEL_MM = (5.0, 8.0)
"""Radii, away from the traced bronchi and beside them."""
_PERIPHERY_MM = 18.0
"""No large vessel runs this near the chest wall."""
_RIM_MM = 4.0
"""A cyst's or a bulla's label reaches this far beyond the cells that show it: a hole's edge, and a cell."""


class Finished(NamedTuple):
    """What finishing finds, beside the labels."""

    bullae: tuple[Bulla, ...] = ()
    """The largest."""
    cyst_voxels: int = 0
    streak_voxels: int = 0


def finish(labeller: LesionLabeller, anatomy: Anatomy | None, labels: np.ndarray, confidence: np.ndarray) -> Finished:
    """Complete the draft labels and confidence in place."""
    density, slicing = labeller.density, labeller.density.slicing
    spacing_mm = slicing.reach_mm
    box = bounding_box(slicing.view(density.lungs), np.ceil(2 * CELL_MM / spacing_mm).astype(int))
    labels, confidence, sides, hu = (slicing.view(a)[box] for a in (labels, confidence, density.lungs, density.array))
    lattice = Lattice(labels.shape, spacing_mm, CELL_MM)
    sides, cell_hu = lattice.sampled(sides), lattice.sampled(hu)
    pleura, lobes = ~lattice.within_pleura(sides * (cell_hu < SOLID_HU)), np.zeros_like(sides)

    def relabel(cells: np.ndarray, which: Callable[[np.ndarray], np.ndarray], label: int, percent: int | None) -> int:
        """Give the label to the chosen voxels within some cells, and count them."""
        count, marked = 0, np.asarray(cells.any(axis=(1, 2)))
        for index, (layer, sure) in enumerate(zip(labels, confidence, strict=True)):
            if marked[lattice.layer_of(index)]:
                chosen = lattice.spread_over_slice(cells, index) & which(layer)
                layer[chosen], count = label, count + int(np.count_nonzero(chosen))
                if percent is not None:
                    sure[chosen] = percent
        return count

    def holes() -> np.ndarray:
        return is_emphysema(lattice.sampled(labels))

    if slicing.has_volume:
        _cap_opacities(
            labels, confidence, hu, labeller.haze_hu[box[1]] - HAZE_EDGE_HU, int(np.ceil(BORDER_MM / spacing_mm[0]))
        )
    if anatomy:
        lobes = lattice.sampled(slicing.view(anatomy.measured_lobes)[box])
        vessels, fissures = lattice.sampled(slicing.view(anatomy.vessels)[box]), where_lobes_meet(lobes)
        by_bronchi = lattice.grown(lattice.sampled(slicing.view(anatomy.airways)[box]), _BARE_MM)
        bundles = _bundles(lattice.sampled(labels) == OPACITY, vessels, cell_hu, by_bronchi, lattice)
        periphery = dilate(beside_lungs(sides > 0), _PERIPHERY_MM / lattice.spacing_mm[1:])
        relabel(bundles & ~periphery, lambda layer: layer == OPACITY, NOT_PARENCHYMA, 0)
        _remove_airways(slicing.view(anatomy.airways)[box], labels, confidence, spacing_mm)
        air = lattice.grown(holes() & (cell_hu < EMPHYSEMA_HU), 2 * CELL_MM)
        relabel((by_bronchi | lattice.grown(fissures, _BARE_MM)) & ~air, is_emphysema, NL, UNSURE_PERCENT)
        pleura |= fissures
    cysts = find_cysts(holes(), cell_hu, pleura, hu, labels, lattice)
    cyst_voxels = relabel(lattice.grown(cysts, _RIM_MM), is_emphysema, OPACITY, 0)
    relabel(lattice.grown(cysts, CELL_MM), lambda layer: layer == NL, OPACITY, 0)
    own, corner = lattice.sampled(slicing.view(slicing.scan.array)[box[0]]), [box[1].start, box[2].start]
    streak_voxels = relabel(
        find_dense_streaks(holes(), cell_hu, sides > 0, own, corner / lattice.strides[1:], lattice),
        is_emphysema,
        OPACITY,
        0,
    )
    confirm_holes(labels, confidence, hu, streak_depths(holes(), cell_hu, sides, lattice), lattice)
    confirmed = holes()
    found = find_paraseptal(confirmed, cell_hu, pleura, lattice)
    relabel(found.region, is_emphysema, PSE, None)
    relabel(found.shadows, is_emphysema, NL, UNSURE_PERCENT)
    by_bullae = lattice.grown(found.bullae, _RIM_MM)
    moved = find_heart_streaks(holes() & found.region & ~by_bullae, confirmed, cell_hu, sides, lattice)
    streak_voxels += relabel(moved & ~by_bullae, is_emphysema, OPACITY, 0)
    bullae = largest_bullae(found.bullae, confirmed, sides, lobes, lattice, slicing.grid.crop(box))
    return Finished(bullae, cyst_voxels, streak_voxels)


def _remove_airways(lumen: np.ndarray, labels: np.ndarray, confidence: np.ndarray, spacing_mm: np.ndarray) -> None:
    """The traced bronchi and their walls are not parenchyma. A mass keeps what lies around its bronchi."""
    if lumen.any():
        box = bounding_box(lumen, np.ceil(_AIRWAY_WALL_MM / spacing_mm).astype(int))
        lumen = lumen[box].copy()  # which frees the array of the whole scan
        walls = grown(lumen, _AIRWAY_WALL_MM, spacing_mm)
        for air, wall, layer, sure in zip(lumen, walls, labels[box], confidence[box], strict=True):
            airways = (layer > 0) & (air | (wall & (layer != OPACITY)))
            layer[airways], sure[airways] = NOT_PARENCHYMA, 0


def _cap_opacities(labels: np.ndarray, confidence: np.ndarray, hu: np.ndarray, haze_hu: np.ndarray, reach: int) -> None:
    """Extend opacities into the hazy voxels above and below, where their top and bottom are too narrow to be found."""
    opaque = {index: mask for index, layer in enumerate(labels) if (mask := layer == OPACITY).any()}
    for index, mask in opaque.items():
        box = bounding_box(mask, 1)
        near = (slice(max(index - reach, 0), index + reach + 1), *box)
        cap = dilate(mask[None][:, box[0], box[1]]) & (labels[near] > 0) & (hu[near] > haze_hu[box[0], None])
        labels[near][cap], confidence[near][cap] = OPACITY, 0


def _bundles(
    opaque: np.ndarray, vessels: np.ndarray, hu: np.ndarray, by_bronchi: np.ndarray, lattice: Lattice
) -> np.ndarray:
    """The cells around those opacities that are only large vessels and their blur."""
    parts, solid = Parts(opaque, IN_VOLUME), hu > SOLID_HU
    shares = np.interp(parts.sizes * lattice.spacing_mm.prod(), _OPACITY_MM3, _VESSEL_SHARES)
    vascular = parts.select(parts.overlap(vessels & solid) > shares * parts.sizes)
    if not vascular.any():
        return vascular
    hilar = parts.select(parts.overlap(by_bronchi) > 0)
    haze = lattice.eroded(vascular & ~lattice.grown(vessels & solid, _BLUR_MM), _BLUR_MM)
    lumps = lattice.eroded(vascular & solid & ~hilar, _WIDEST_VESSEL_MM[0])
    lumps |= lattice.eroded(vascular & solid, _WIDEST_VESSEL_MM[1])
    kept = lattice.grown(haze, 2 * _BLUR_MM + CELL_MM) | lattice.grown(lumps, 2 * _WIDEST_VESSEL_MM[0] + CELL_MM)
    return lattice.grown(vascular, CELL_MM) & ~kept
