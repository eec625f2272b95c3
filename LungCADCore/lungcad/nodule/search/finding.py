"""The search: spots, a glance of the boundary network at each, and a click on the likeliest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from scipy.special import expit

from lungcad.errors import InputError
from lungcad.lungs import lung_labels
from lungcad.lungs.imported import read_labels
from lungcad.nodule.outline.boundary import Boundary, BoundaryModel, glance, load_boundary_model, settle
from lungcad.nodule.outline.plausibility import is_plausible
from lungcad.nodule.search.spots import Spot, find_spots
from lungcad.nodule.search.suitability import search_notices
from lungcad.nodule.voi import point_at
from lungcad.progress import Progress, unwatched
from lungcad.scan import Point, Scan
from lungcad.scan.checks import check_hounsfield
from lungcad.threads import threaded

if TYPE_CHECKING:
    from lungcad.lungs.anatomy import Anatomy

SHOWN = 0.5
"""The confidence from which the module and the command line show a candidate."""
_EVEN_ODDS = 1.9
"""The network's log odds that count as a confidence of one half. Training shows it far more nodules than a scan has."""
_WORTH_A_CLICK = -1.0
"""The log odds that a glance must give."""
_MAX_FRUITLESS_CLICKS = 30
"""The clicks go from the likeliest spot down, and end when so many in a row have found nothing to show."""
_STEPS = 100
"""Progress is told in per cent."""


@dataclass(frozen=True)
class Candidate:
    """A place that may hold a nodule. It is no finding until a reader accepts it."""

    point: Point
    """LPS mm, inside the nodule. A click there outlines it."""
    confidence: float
    """From 0 to 1. It ranks the candidates, and says nothing of malignancy."""


def find_nodules(
    scan: Scan,
    *,
    lungs: "Anatomy | sitk.Image | np.ndarray | None" = None,
    least_confidence: float = SHOWN,
    progress: Progress = unwatched,
    network: BoundaryModel | None = None,
) -> list[Candidate]:
    """Propose the solid, part-solid and ground-glass nodules of 4 to 30 mm in a chest CT.

    Parameters
    ----------
    scan : Scan
        Contiguous slices of up to 3 mm. `search_notices` gives the warning for slices of up to 5 mm.
    lungs : Anatomy, SimpleITK.Image or ndarray, optional
        The scan's anatomy, a mask of its lungs or lobes, or an array shaped like `scan.array` that is non-zero in the
        lungs. Computed if left out.
    least_confidence : float
        A lower value gives more nodules, and more other marks.
    progress : callable
        Called with (done, total). Raise from it to cancel.
    network : BoundaryModel, optional
        Replaces the shipped network, as in a test on patients outside its training.

    Returns
    -------
    list of Candidate
        Best first. An empty list does not mean that the scan has no nodule.

    Raises
    ------
    UnsuitableScanError
        If the slices are over 5 mm thick or apart, leave gaps, or are too few.
    InputError
        If the values are not HU, or there is no lung.

    References
    ----------
    The method is this project's own. docs/search.md describes it, and gives the share of nodules that it finds.
    """
    search_notices(scan)
    progress(0, _STEPS)
    axial, model = scan.axial(), network or load_boundary_model()
    lung = scan.grid.to_axial(_lung(scan, lungs))
    progress(10, _STEPS)
    return judge_spots(axial, find_spots(axial, lung), model, least_confidence, progress)


def judge_spots(
    axial: Scan, spots: list[Spot], model: BoundaryModel, least_confidence: float, progress: Progress = unwatched
) -> list[Candidate]:
    """The candidates among the spots of an axial scan, best first."""
    glances: list[float] = []
    for log_odds in threaded(lambda spot: glance(axial, spot.view, model), spots):
        progress(20 + 65 * len(glances) // len(spots), _STEPS)
        glances.append(log_odds)
    likely = [(spots[i], glances[i]) for i in np.argsort(glances)[::-1] if glances[i] > _WORTH_A_CLICK]
    seen: list[Boundary] = []
    found, fruitless = [], 0
    # Threads click a few spots ahead, so a spot may turn out to be known by the time that its turn comes.
    unknown = (done for done, (spot, _) in enumerate(likely) if not _is_among(spot.pos, seen))
    for done, boundary in threaded(lambda done: (done, settle(axial, likely[done][0].view, model)), unknown):
        spot, at_a_glance = likely[done]
        progress(85 + 15 * done // len(likely), _STEPS)
        if _is_among(spot.pos, seen):
            continue
        fruitless += 1
        if boundary.reaches(spot.pos) and is_plausible(axial, boundary) and not _is_among(boundary.middle_pos, seen):
            seen.append(boundary)
            # The glance saw more of the surroundings, and the settled view more detail.
            confidence = float(expit((at_a_glance + boundary.presence) / 2 - _EVEN_ODDS))
            if confidence >= least_confidence:
                found.append(Candidate(point_at(axial, boundary.middle_pos), confidence))
                fruitless = 0
        if fruitless == _MAX_FRUITLESS_CLICKS:
            break
    progress(_STEPS, _STEPS)
    return sorted(found, key=lambda candidate: -candidate.confidence)


def _lung(scan: Scan, lungs: "Anatomy | sitk.Image | np.ndarray | None") -> np.ndarray:
    if lungs is None:
        return lung_labels(scan)
    check_hounsfield(scan.array)
    if isinstance(lungs, sitk.Image):
        return read_labels(lungs, scan).lungs
    labels = lungs if isinstance(lungs, np.ndarray) else lungs.lungs
    if labels.shape != scan.grid.shape or not labels.any():
        raise InputError("The lung mask is empty, or is not on this scan's grid.")
    return labels


def _is_among(pos: np.ndarray, seen: list[Boundary]) -> bool:
    return any(other.gap_mm(pos) < other.view.voxel_mm for other in seen)
