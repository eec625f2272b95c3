"""How many nodules the search finds, at how many other marks, in patients outside training.

The nodules lie in small 3D volumes, and the other marks are counted in whole chests. A whole chest keeps only its
roundest spots, so a volume's spots must be as round as those that the median chest keeps.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from lungcad.learning.lidc.chests import Chest
from lungcad.learning.lidc.data import Rated
from lungcad.learning.lidc.unmarked import UNMARKED
from lungcad.learning.markdown import table
from lungcad.lungs import lung_labels
from lungcad.nodule.outline.boundary import BoundaryModel
from lungcad.nodule.search.finding import SHOWN, Candidate, judge_spots
from lungcad.nodule.search.spots import Level, Spot, find_spots
from lungcad.nodule.voi import point_at
from lungcad.scan import Scan

_LEAST = 0.1
"""Candidates are kept down to this confidence, which is far below those that are shown."""
_ON_OUTLINE_MM = 1.5
"""A candidate hits a lesion if it lies this near one of its voxels."""
_MARKS = (1, 2, 3, 6)
"""The numbers of other marks per scan at which the nodules found are counted."""
_GROUPS: dict[str, Callable[[Rated], bool]] = {
    "Three or four readers": lambda n: n.readers >= 3,
    "Of these, solid": lambda n: n.readers >= 3 and n.nodule_type == "solid",
    "Subsolid": lambda n: n.readers >= 3 and n.nodule_type != "solid",
    "Under 8 mm": lambda n: n.readers >= 3 and (n.case.diameter_mm or 0) < 8,
    "8 mm and over": lambda n: n.readers >= 3 and (n.case.diameter_mm or 0) >= 8,
    "Two readers": lambda n: n.readers == 2,
}


def search_table(
    volumes: Sequence[Rated], chests: Iterable[Chest], networks: Mapping[int | None, BoundaryModel]
) -> str:
    """The nodules found at several numbers of other marks a scan, beside a ranking by roundness alone."""

    def rankings(case: Chest | Rated, spots: list[Spot]) -> tuple[list[Candidate], list[Candidate]]:
        by_roundness = [Candidate(point_at(case.scan, spot.pos), spot.roundness) for spot in spots]
        return judge_spots(case.scan, spots, networks[case.fold], _LEAST), by_roundness

    in_chests, others, found = [], [], []
    for chest in chests:
        in_chests.append(find_spots(chest.scan, lung_labels(chest.scan)))
        others.append([[c.confidence for c in other_marks(chest, marks)] for marks in rankings(chest, in_chests[-1])])
    cutoffs = least_roundness(in_chests)
    for nodule in volumes:
        spots = [s for s in find_spots(nodule.scan, np.ones_like(nodule.consensus)) if s.roundness >= cutoffs[s.level]]
        found.append([confidence_in(nodule, marks) for marks in rankings(nodule, spots)])
    ours, plain = np.transpose(found)
    our_others, plain_others = (np.concatenate(marks) for marks in zip(*others, strict=True))
    columns = [ours >= SHOWN, *(_found_at(ours, our_others, marks * len(others)) for marks in _MARKS)]
    columns.append(_found_at(plain, plain_others, 3 * len(others)))
    rows = []
    for name, belongs in _GROUPS.items():
        kept = np.array([belongs(nodule) for nodule in volumes])
        rows.append([name, kept.sum(), *(column[kept].sum() for column in columns)])
    shown = f"As shown: {np.count_nonzero(our_others >= SHOWN) / len(others):.1f} other marks"
    return table(["Found", "Nodules", shown, *(f"At {marks}" for marks in _MARKS), "Roundness alone, at 3"], rows)


def least_roundness(spots_of_chests: Sequence[list[Spot]]) -> dict[Level, float]:
    """For each level, the roundness of the last spot that the median chest keeps."""
    lasts: dict[Level, list[float]] = defaultdict(list)
    for spots in spots_of_chests:
        for level, roundness in {spot.level: spot.roundness for spot in spots}.items():
            lasts[level].append(roundness)
    return defaultdict(float, {level: float(np.median(values)) for level, values in lasts.items()})


def confidence_in(nodule: Rated, candidates: list[Candidate]) -> float:
    """That of the best candidate on the readers' consensus outline."""
    return max((c.confidence for c in _on(nodule.consensus, nodule.scan, candidates)), default=0.0)


def other_marks(chest: Chest, candidates: list[Candidate]) -> list[Candidate]:
    """Those that lie on no outlined lesion and on no plain tumour or nodule. Doubtful places count as other marks."""
    clear = [lesion for lesion in UNMARKED.get(chest.name, []) if lesion.is_clear]
    outlined = _on(chest.marked, chest.scan, candidates)
    return [
        candidate
        for candidate in candidates
        if candidate not in outlined
        and all(np.linalg.norm(np.subtract(candidate.point, lesion.center)) > lesion.radius_mm for lesion in clear)
    ]


def _on(mask: np.ndarray, scan: Scan, candidates: list[Candidate]) -> list[Candidate]:
    voxels = scan.grid.to_lps(np.argwhere(mask))
    return [c for c in candidates if np.linalg.norm(voxels - c.point, axis=1).min(initial=np.inf) <= _ON_OUTLINE_MM]


def _found_at(nodules: np.ndarray, others: np.ndarray, allowed: int) -> np.ndarray:
    """Which nodules rank above all but so many other marks."""
    return nodules > (np.sort(others)[-allowed - 1] if allowed < len(others) else 0)
