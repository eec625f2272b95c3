"""How near the lobes come to the truth, beside the atlas alone."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lungcad.learning.lobes.drawn import DrawnChest
from lungcad.learning.lobes.labels import Marks
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.lungs.atlas import Atlas
from lungcad.lungs.fissure import Fissure
from lungcad.lungs.lobes import LOBE_NAMES, label_lobes
from lungcad.lungs.placement import Coverage, place
from lungcad.lungs.prior import priors_of
from lungcad.scan import Grid

Figures = dict[str, Any]
_ASKED_POINTS = 400
"""How many random points of a simulated lung are asked for their lobe."""
_NEAR_MM = 5.0
"""A marked point within this distance of its fissure counts as a hit."""


def atlas_alone(lungs: np.ndarray, grid: Grid, atlas: Atlas) -> list[Fissure]:
    """The baseline: the mean fissures, placed by the lungs and nothing else."""
    sides, axial, thinned = grid.to_axial(lungs), grid.axial(), np.s_[:, ::3, ::3]
    fissures = []
    for side, model in atlas.lungs.items():
        points = axial.crop(thinned).to_lps(np.argwhere(sides[thinned] == side))
        placement = place(model, points, Coverage.of(sides, side, axial), None)
        fissures += [prior.guess() for prior in priors_of(model, placement, {})]
    return fissures


def lobe_dice(found: np.ndarray, truth: np.ndarray) -> list[float]:
    """The Dice coefficient of each of the five lobes."""
    # The confusion matrix of the six labels: 0 for no lobe, and 1 to 5.
    table = np.bincount((6 * found + truth).ravel(), minlength=36).reshape(6, 6)
    return (2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1)).clip(1))[1:].tolist()


def distances_mm(fissure: Fissure, points: np.ndarray) -> np.ndarray:
    """The distance from each LPS point to the fissure, taken as flat near that point."""
    # The height above the surface, over the length of its gradient (by central differences 1 mm wide).
    slopes = [fissure.above(points + step) - fissure.above(points - step) for step in np.eye(3) / 2]
    return np.abs(fissure.above(points)) / np.linalg.norm(slopes, axis=0)


def on_drawn_chest(chest: DrawnChest, atlas: Atlas) -> Figures:
    """The figures of one simulated chest, whose lung mask is given."""
    grid, lungs = chest.scan.grid, chest.lungs
    anatomy = find_anatomy(chest.scan, lungs=lungs, atlas=atlas)
    at = np.random.default_rng(0).choice(np.flatnonzero(lungs), _ASKED_POINTS)
    points = grid.to_lps(np.stack(np.unravel_index(at, grid.shape), axis=1))
    answers = [
        (anatomy.locate(p).lobes, LOBE_NAMES[lobe]) for p, lobe in zip(points, chest.lobes.flat[at], strict=True)
    ]
    return {
        "dice": lobe_dice(anatomy.lobes, chest.lobes),
        "dice_atlas_alone": lobe_dice(label_lobes(lungs, grid, atlas_alone(lungs, grid, atlas)), chest.lobes),
        "share_asked": float(np.mean([len(named) != 1 for named, _ in answers])),
        "share_wrong_unasked": float(np.mean([len(named) == 1 and true not in named for named, true in answers])),
    }


def on_marked_scan(anatomy: Anatomy, marks: Marks, atlas: Atlas) -> Figures:
    """The distance of each marked point of one real scan. Those of a lung without lobes are infinite."""

    def of(fissures: Iterable[Fissure]) -> list[float]:
        found = {one.name: distances_mm(one, marks[one.name]) for one in fissures if one.name in marks}
        return [float(mm) for name, points in marks.items() for mm in found.get(name, [np.inf] * len(points))]

    return {"traced": of(anatomy.fissures), "atlas_alone": of(atlas_alone(anatomy.lungs, anatomy.grid, atlas))}


def drawn_summary(chests: Sequence[Figures]) -> Figures:
    """The means of `on_drawn_chest`."""
    means = {key: np.mean([chest[key] for chest in chests], axis=0).round(4).tolist() for key in chests[0]}
    each = np.mean([chest["dice"] for chest in chests], axis=1).round(4)
    return {"chests": len(chests), "mean_dice": round(float(each.mean()), 4), "dice_of_each": each.tolist(), **means}


def marked_summary(scans: Sequence[Figures]) -> Figures:
    """The points of `on_marked_scan`, pooled. The distances leave out those of lungs without lobes."""
    summary: Figures = {"scans": len(scans)}
    for method in scans[0] if scans else ():
        distances = np.concatenate([scan[method] for scan in scans])
        known = distances[np.isfinite(distances)]
        summary[method] = {
            "points": len(distances),
            "points_without_lobes": len(distances) - len(known),
            "median_and_90th_percentile_mm": np.percentile(known, [50, 90]).round(1).tolist() if len(known) else None,
            "share_within_5_mm": round(float(np.mean(distances <= _NEAR_MM)), 3),
        }
    return summary
