"""From a scan to its anatomy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungcad.errors import InputError
from lungcad.lungs import RIGHT, lung_labels
from lungcad.lungs.airways import trace_airways
from lungcad.lungs.anatomy import Anatomy
from lungcad.lungs.atlas import Atlas, shipped_atlas
from lungcad.lungs.dividing import divide_lung
from lungcad.lungs.fissure import Fissure, FissureName
from lungcad.lungs.imported import read_labels
from lungcad.lungs.lobes import FISSURES_OF_SIDE, SIDE_NAMES, label_lobes
from lungcad.lungs.placement import Coverage
from lungcad.lungs.side import shows_side
from lungcad.lungs.vessels import mark_vessels
from lungcad.lungs.volume import LungVolume
from lungcad.progress import Progress, unwatched
from lungcad.scan import Scan
from lungcad.scan.grid import Point
from lungcad.threads import side_by_side, threaded

_STEPS = 5
"""Of the progress: the lungs, the airways with the vessels, each lung's lobes, and packing."""


def find_anatomy(
    scan: Scan,
    *,
    labels: sitk.Image | None = None,
    lungs: np.ndarray | None = None,
    progress: Progress = unwatched,
    atlas: Atlas | None = None,
) -> Anatomy:
    """Find the lungs, airways, vessels and lobes of a chest CT.

    Parameters
    ----------
    scan
        CT in HU, in any orientation.
    labels
        The user's own lungs or lobes, on any grid: see `lungcad.lungs.imported`. They replace the automatic ones.
    lungs
        `lung_labels(scan)`, if the caller has it already.
    progress
        Told of each step. Raise from it to cancel.
    atlas
        Replaces the shipped one, to measure accuracy on subjects that it has not seen.

    Returns
    -------
    Anatomy
        What cannot be known is left empty, and its `notices` say why.

    Raises
    ------
    InputError
        If the scan shows no lung, or `labels` cannot be read as its lungs.

    References
    ----------
    docs/anatomy.md gives the method and its accuracy. Vessels are tubes in the sense of Sato et al. (1998). The
    fissures' shape model is fitted to the lobe atlas of the Chest Imaging Platform.
    """
    progress(0, _STEPS)
    own_lobes = None
    if labels is not None:
        lungs, own_lobes = read_labels(labels, scan)
    elif lungs is None:
        lungs = lung_labels(scan)
    progress(1, _STEPS)
    axial, sides = scan.axial(), scan.grid.to_axial(lungs)
    vessels = np.zeros(lungs.shape, bool)
    airways, volumes = side_by_side(
        lambda: trace_airways(axial, sides), lambda: _with_vessels(axial, sides, scan.grid.to_axial(vessels))
    )
    progress(2, _STEPS)
    carina = None if airways.tree is None else _point(airways.tree.carina)
    notices = [] if airways.terminal_branches else ["No airways are marked, as no trachea could be followed."]

    def divide(side: int) -> tuple[Sequence[Fissure], list[str]]:
        if not shows_side(scan.grid):
            return (), ["There are no lobes, as the scan shows too little to tell the right lung from the left."]
        coverage = Coverage.of(sides, side, axial.grid)
        return divide_lung(volumes.pop(side), side, coverage, airways.tree, {}, atlas or shipped_atlas())

    fissures: list[Fissure] = []
    for done, (found, said) in enumerate(threaded(divide, list(volumes) if own_lobes is None else []), 3):
        fissures += found
        notices += said
        progress(done, _STEPS)
    lumen = scan.grid.from_axial(airways.lumen)
    lobes = label_lobes(lungs, scan.grid, fissures) if own_lobes is None else own_lobes
    source: Literal["automatic", "imported lungs", "imported lobes"] = (
        "automatic" if labels is None else "imported lungs" if own_lobes is None else "imported lobes"
    )
    corner, codes = Anatomy.packed(lungs, lobes, lumen, vessels)
    progress(_STEPS, _STEPS)
    notes = tuple(dict.fromkeys(notices))
    branches = airways.terminal_branches
    return Anatomy(scan.grid, corner, codes, tuple(fissures), source, branches, notes, carina, airways.tree)


def correct_fissure(scan: Scan, anatomy: Anatomy, name: FissureName, points: ArrayLike) -> Anatomy:
    """Trace a fissure anew, through points that the reader clicked on it.

    Parameters
    ----------
    scan, anatomy
        The scan, and what `find_anatomy` found in it.
    name
        "right oblique", "right horizontal" or "left oblique". The lung's other fissure may move with it.
    points
        LPS mm, one a row. They replace this fissure's earlier clicks, so an empty list restores it.

    Returns
    -------
    Anatomy
        A new one. A lung whose lobes were not named gets them.

    Raises
    ------
    InputError
        If a point lies outside that lung, the lobes were imported, or the anatomy is another scan's.
    """
    side = next((side for side, names in FISSURES_OF_SIDE.items() if name in names), None)
    if side is None:
        raise InputError(f"There is no {name!r} fissure. Choose right oblique, right horizontal or left oblique.")
    if anatomy.source == "imported lobes":
        raise InputError("Imported lobes have no fissures to correct. Edit them, and import them again.")
    if scan.grid.shape != anatomy.grid.shape or not np.allclose(scan.grid.corners(), anatomy.grid.corners(), atol=0.1):
        raise InputError("The anatomy does not lie on this scan's voxels. Was the scan moved or replaced since?")
    clicks = {fissure.name: fissure.clicks for fissure in anatomy.fissures}
    clicks[name] = tuple(map(_point, np.reshape(points, (-1, 3))))
    lungs = anatomy.lungs
    axial, sides = scan.axial(), scan.grid.to_axial(lungs)
    if side not in _present(sides) or any(anatomy.locate(point).side != SIDE_NAMES[side] for point in clicks[name]):
        raise InputError(f"A point of the {name} fissure lies outside the {SIDE_NAMES[side]} lung.")
    lung = LungVolume.of(axial, sides == side)
    found, said = divide_lung(lung, side, Coverage.of(sides, side, axial.grid), anatomy.tree, clicks, shipped_atlas())
    others = [fissure for fissure in anatomy.fissures if fissure.name not in FISSURES_OF_SIDE[side]]
    fissures = (*found, *others) if side == RIGHT else (*others, *found)
    kept = [notice for notice in anatomy.notices if SIDE_NAMES[side] not in notice.split()]
    corner, codes = Anatomy.packed(lungs, label_lobes(lungs, scan.grid, fissures), anatomy.airways, anatomy.vessels)
    return replace(anatomy, corner=corner, codes=codes, fissures=fissures, notices=tuple(dict.fromkeys(kept + said)))


def segment_lobes(scan: Scan) -> sitk.Image:
    """Segment the five lobes of a chest CT.

    Parameters
    ----------
    scan
        CT in HU, in any orientation.

    Returns
    -------
    SimpleITK.Image
        On the scan's grid: 1 RUL, 2 RML, 3 RLL, 4 LUL, 5 LLL. A lung whose lobes cannot be known is 0.
        `find_anatomy` also tells why, and where each boundary was seen.

    Raises
    ------
    InputError
        If the scan shows no lung, or the lobes of neither lung can be known.

    References
    ----------
    As for `find_anatomy`.
    """
    anatomy = find_anatomy(scan)
    if not anatomy.fissures:
        raise InputError(" ".join(notice for notice in anatomy.notices if "lobe" in notice))
    return scan.grid.image(anatomy.lobes)


def segment_airways(scan: Scan) -> sitk.Image:
    """Segment the trachea and the bronchi of a chest CT.

    Parameters
    ----------
    scan
        CT in HU, in any orientation.

    Returns
    -------
    SimpleITK.Image
        On the scan's grid: 1 in the lumen. It is empty if the scan shows no trachea or main bronchus.

    Raises
    ------
    InputError
        If the scan shows no lung.

    References
    ----------
    The method is this project's own: see docs/anatomy.md.
    """
    airways = trace_airways(scan.axial(), scan.grid.to_axial(lung_labels(scan)))
    return scan.grid.image(scan.grid.from_axial(airways.lumen))


def _with_vessels(axial: Scan, sides: np.ndarray, vessels: np.ndarray) -> dict[int, LungVolume]:
    """Each lung in voxels of 1 mm. Its vessels are marked on the way."""
    volumes = {side: LungVolume.of(axial, sides == side) for side in _present(sides)}
    for lung in volumes.values():
        mark_vessels(axial, lung, vessels)
    return volumes


def _present(sides: np.ndarray) -> list[int]:
    return [side for side in SIDE_NAMES if any(side in layer for layer in sides)]


def _point(values: np.ndarray) -> Point:
    return float(values[0]), float(values[1]), float(values[2])
