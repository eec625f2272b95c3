"""Dividing one lung into lobes, as far as the scan allows.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from collections.abc import Sequence
from dataclasses import replace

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
_USUAL_RIGHT_SHARE = 0.5
"""A right lung with one fissure may have lost any lobe if it is the smaller lung. The larger has its lower lobe."""
_LEAST_SEEN_SHARE = 0.25
"""A lung that may have lost a lobe must show this much of each fissure, as it has gaps between its segments too."""
_MOST_DOUBT_MM = 30.0
"""A partly scanned lung gets no lobes if the atlas cannot be placed in it more surely than this."""
_SURE_DOUBT_MM = 10.0
"""The median standard deviation of a boundary that figures may rest on. In twelve chests, well-seen fissures have 1 to
4 mm and faint horizontal ones up to 8; the atlas alone has 12 or more."""
_ON_BOUNDARY_MM = 3.0
"""The lung's points are 3 mm apart, so those this near a surface sample all of it."""
_ANYWHERE_MM = 500.0
"""A standard deviation greater than any lung."""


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
    if placement.whole:
        # A fissure that a whole lung does not show may lie far from its usual place, or have gone with a lobe.
        any_lobe_gone = missing and coverage.share < _USUAL_RIGHT_SHARE
        fissures = [_anywhere(f) if not f.found or (any_lobe_gone and not f.clicks) else f for f in fissures]
    fissures = [replace(fissure, sure=_is_sure(fissure, points)) for fissure in fissures]
    notices = ["The slices are too far apart to show fissures, so the lobes are placed by an atlas."] if thick else []
    notices += _about_guesses(name, fissures)
    return fissures, notices + ([] if placement.whole else [f"The {name} lung runs on beyond the scan."])


def _anywhere(fissure: Fissure) -> Fissure:
    """The same best guess, with a doubt so wide that a point gets the lobes on both sides as candidates."""
    return replace(fissure, doubts=np.full_like(fissure.doubts, _ANYWHERE_MM))


def _is_sure(fissure: Fissure, points: np.ndarray) -> bool:
    """Whether it was found, and its usual doubt is small where it crosses the lung that these LPS points fill."""
    doubts_mm = fissure.at(fissure.doubts, points[np.abs(fissure.above(points)) < _ON_BOUNDARY_MM])
    return fissure.found and bool(len(doubts_mm) and np.median(doubts_mm) <= _SURE_DOUBT_MM)


def _about_guesses(side: str, fissures: Sequence[Fissure]) -> list[str]:
    """What the reader loses by the fissures that are not sure, and which of them to click on."""
    unsure = [fissure.name for fissure in fissures if not fissure.sure]
    if not unsure:
        return []
    guessed = next((fissure.name for fissure in fissures if not fissure.found), unsure[0])
    together = unsure == ["right horizontal"]
    lost = (
        "the upper and middle lobes are measured together" if together else f"the {side} lung gets no figures by lobe"
    )
    return [f"The {guessed} fissure is a guess, so {lost}. If you see it, click on it in a few places."]
