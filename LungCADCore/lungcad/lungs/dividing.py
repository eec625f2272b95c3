"""Dividing one lung into lobes, as far as the scan allows."""

from collections.abc import Sequence

import numpy as np

from lungcad.lungs import LEFT, RIGHT
from lungcad.lungs.atlas import Atlas
from lungcad.lungs.branching import BronchialTree
from lungcad.lungs.fissure import Fissure
from lungcad.lungs.lobar import lobar_bronchi
from lungcad.lungs.lobes import SIDE_NAMES
from lungcad.lungs.placement import Coverage, place
from lungcad.lungs.prior import Clicks, priors_of
from lungcad.lungs.tracing import trace_fissures
from lungcad.lungs.volume import LungVolume

_LEAST_EXTENT_MM = (50.0, 80.0, 15.0)
"""Along L, P and S. A crop around a nodule is smaller."""
_THICKEST_TRACED_MM = 6.0
"""In thicker slices a fissure is not looked for."""
_LEAST_SHARES = {RIGHT: 0.47, LEFT: 0.40}
"""Of both lungs' volume. The right usually has 0.50 to 0.57, and a lobe is up to half of its lung."""
_LEAST_SEEN_SHARE = 0.25
"""A lung that may have lost a lobe must show this much of each fissure, as it has gaps between its segments too."""
_MOST_DOUBT_MM = 30.0
"""A partly scanned lung gets no lobes if the atlas cannot be placed in it more surely than this."""


def divide_lung(
    lung: LungVolume, side: int, coverage: Coverage, tree: BronchialTree | None, clicks: Clicks, atlas: Atlas
) -> tuple[Sequence[Fissure], list[str]]:
    """The fissures of one lung, or none if its lobes cannot be known; and what to tell the reader."""
    name, points = SIDE_NAMES[side], lung.grid.to_lps(3 * np.argwhere(lung.inside[::3, ::3, ::3]))
    too_little = f"The scan shows too little of the {name} lung to tell its lobes."
    if not len(points) or np.any(np.ptp(points, axis=0) < _LEAST_EXTENT_MM):
        return [], [too_little]
    placement = place(atlas.lungs[side], points, coverage, None if tree is None else tree.carina)
    priors = priors_of(atlas.lungs[side], placement, clicks)
    if tree is not None and placement.whole:
        bronchi = lobar_bronchi(tree, lung, side, [prior.guess() for prior in priors])
        priors = [prior.between(bronchi) for prior in priors]
    thick = coverage.slice_mm > _THICKEST_TRACED_MM
    fissures = [prior.guess() for prior in priors] if thick else trace_fissures(lung, points, priors, atlas.network)
    missing = [fissure for fissure in fissures if not fissure.found]
    if not any(fissure.clicks for fissure in fissures):
        if missing and placement.doubt_mm > _MOST_DOUBT_MM:
            return [], [too_little]
        unseen = [fissure.name.split()[1] for fissure in fissures if fissure.seen_share < _LEAST_SEEN_SHARE]
        if unseen and placement.whole and coverage.share < _LEAST_SHARES[side]:
            return [], [
                f"The {name} lung is small and shows no {unseen[0]} fissure, as after a lobectomy or collapse, "
                "so its lobes are not named. If it has all its lobes, click on the fissure."
            ]
    shown = [fissure.name for fissure in missing if 0 < np.mean(fissure.above(points) > 0) < 1]
    notices = [f"The {one} fissure was not found, so that boundary is a guess." for one in shown]
    if shown and placement.whole:
        notices.append(f"If a lobe was removed from the {name} lung, the names of its lobes do not hold.")
    if thick:
        notices = ["The slices are too far apart to show fissures, so the lobes are placed by an atlas."]
    return fissures, notices + ([] if placement.whole else [f"The {name} lung runs on beyond the scan."])
