"""Whether what lies at a nodule's place on the prior scan is that nodule.

The thresholds are this project's choices. `python -m Testing.comparison_study` measures what they give.
"""

from collections.abc import Callable, Collection

import numpy as np
import SimpleITK as sitk

from lungcad.errors import OutlineError
from lungcad.followup.registration import Registration
from lungcad.followup.result import Comparison
from lungcad.followup.site import Site, find_site, sample
from lungcad.nodule.result import DoubtKind, Nodule
from lungcad.scan import Grid, Point, Scan

_GREATEST_DIAMETER_RATIO = 2.0
"""An eightfold change of volume. Beyond it, the reader must confirm the match."""
_VESSEL_CONTRAST = 0.6
"""Tissue that runs on from a candidate counts if it has this share of the candidate's contrast to the lung."""
_VESSEL_ELONGATION = 1.6
"""The ratio of the longest axis to the middle one above which a candidate may be a vessel."""
_CHANGED_SHARE = 0.1
"""A place has changed if this share of the nodule is new tissue. Noise and misalignment alone give less."""
_SITE_ERROR_MM = 2.5
"""The least distance that is allowed between the predicted place and a match."""
_TRACE = 0.4
"""The share of a structure's contrast that counts as its being there on the other scan."""


def match_nodule(
    registration: Registration,
    center: Point,
    diameter_mm: float,
    outline: Callable[[Point], Nodule],
    known_doubts: Collection[DoubtKind] = (),
) -> Comparison:
    """Find a nodule of the current scan on the prior.

    `outline` outlines a click on the prior scan. `known_doubts` are those of the current outline: the reader is asked
    about them anyway, so the same on the prior do not make a match uncertain.
    """
    radius_mm, prior = diameter_mm / 2, registration.prior
    site = find_site(registration, center, radius_mm)
    point: Point = tuple(site.prior_center.tolist())
    if np.isnan(sample(prior, site.prior_center[None])).any():
        if site.verified or any(find_site(registration, anchor, 0).verified for anchor in registration.anchors):
            return Comparison("outside coverage", point, "The prior scan does not cover this place.")
        return Comparison("uncertain", point, "The scans could not be aligned, or show no lung in common.")
    try:
        candidate = outline(point)
    except OutlineError:
        candidate = None
    if not site.verified:
        reason = "The surroundings differ too much to be sure of the place on the prior scan."
        return Comparison("uncertain", point, reason, candidate)

    slice_mm = float(prior.grid.axial().spacing_mm[0])
    cut = np.isnan(sample(prior, site.to_prior(site.center + _shell(radius_mm)))).any()
    if candidate is not None:
        candidate_radius_mm = candidate.measurements.diameters.mean_mm / 2
        # Two nodules that do not overlap are always further apart than this.
        tolerance_mm = max(_SITE_ERROR_MM, slice_mm / 2, 0.6 * max(radius_mm, candidate_radius_mm))
        if np.linalg.norm(site.prior_center - candidate.center) <= tolerance_mm:
            if doubt := _doubt(registration, site, candidate, diameter_mm, cut) or _own_doubt(candidate, known_doubts):
                return Comparison("uncertain", candidate.center, doubt, candidate)
            return Comparison(
                "matched", candidate.center, "It lies at the same place among the same vessels.", candidate
            )
        if not _still_there(registration, site, candidate):
            return Comparison("uncertain", point, "The prior has a nodule near this place, but not at it.", candidate)

    if cut:
        return Comparison("uncertain", point, "This place is at the edge of the prior scan.")
    if slice_mm > diameter_mm:
        return Comparison("uncertain", point, "The prior's slices are too far apart to show a nodule of this size.")
    core = site.center + _ball(min(radius_mm / 2, 2.0))
    around = site.center + _shell(radius_mm + 4)
    if _contrast(prior, site.to_prior(core), site.to_prior(around)) > _TRACE * _contrast(
        registration.current, core, around
    ):
        return Comparison(
            "uncertain", point, "Something lies at this place on the prior, but it could not be outlined."
        )
    return Comparison("absent", point, "Nothing was seen at this place on the prior scan. Only you can call it new.")


def _doubt(registration: Registration, site: Site, candidate: Nodule, diameter_mm: float, cut: bool) -> str | None:
    """Why something at the right place may yet not be the nodule, or not be measurable."""
    if cut:
        return "The edge of the prior scan may cut the nodule, so its size there is unsure."
    ratio = diameter_mm / max(candidate.measurements.diameters.mean_mm, 0.1)
    if not 1 / _GREATEST_DIAMETER_RATIO <= ratio <= _GREATEST_DIAMETER_RATIO:
        return "What lies at this place on the prior is of a very different size. It may be another structure."
    # A nodule that is new on a vessel looks as if that vessel had been the nodule.
    is_doubted = any(doubt.kind == "vessel" for doubt in candidate.doubts)
    like_a_vessel = is_doubted or _is_elongated(candidate) or _runs_on(registration.prior, candidate)
    if like_a_vessel and _has_filled(registration, site, diameter_mm / 2):
        return "The place has changed, and what lies there on the prior may be a vessel."
    return None


def _own_doubt(candidate: Nodule, known: Collection[DoubtKind]) -> str | None:
    """Why the candidate's outline may have the wrong size."""
    texts = (doubt.text for doubt in candidate.doubts if doubt.is_of_size and doubt.kind not in known)
    return next((f"Its outline on the prior is in doubt. {text}" for text in texts), None)


def _has_filled(registration: Registration, site: Site, radius_mm: float) -> bool:
    """Whether a good part of the nodule lies where the prior shows lung."""
    # These radii give each shell an equal share of the volume.
    body = site.center + np.vstack([_shell(radius_mm * share ** (1 / 3)) for share in (0.1, 0.3, 0.5, 0.7, 0.9)])
    contrast = _contrast(registration.current, body, site.center + _shell(radius_mm + 4))
    rise = sample(registration.current, body) - sample(registration.prior, site.to_prior(body))
    return bool(np.mean(rise > _TRACE * contrast) > _CHANGED_SHARE)


def _is_elongated(candidate: Nodule) -> bool:
    _, middle, longest = np.linalg.eigvalsh(np.cov(candidate.surface.vertices.T))
    return bool(longest > _VESSEL_ELONGATION**2 * middle)


def _runs_on(scan: Scan, candidate: Nodule) -> bool:
    """Whether tissue nearly as dense as the candidate leaves it in two roughly opposite directions."""
    reach_mm = candidate.measurements.diameters.mean_mm / 2 + 3
    offsets = _shell(reach_mm)
    values = sample(scan, candidate.center + offsets)
    lung_hu, core_hu = np.nanpercentile(values, 25), np.nanmean(sample(scan, candidate.center + _ball(1.0)))
    dense = offsets[values - lung_hu > _VESSEL_CONTRAST * (core_hu - lung_hu)] / reach_mm
    return bool((dense @ dense.T < -0.8).any())


def _still_there(registration: Registration, site: Site, candidate: Nodule) -> bool:
    """Whether the current scan shows the candidate in its own place, which makes it a neighbour."""
    body = Grid.of(candidate.mask).to_lps(np.argwhere(sitk.GetArrayViewFromImage(candidate.mask)))
    around = candidate.center + _shell(candidate.measurements.diameters.long.length_mm / 2 + 4)
    now = _contrast(registration.current, site.to_current(body), site.to_current(around))
    return now > _TRACE * _contrast(registration.prior, body, around)


def _contrast(scan: Scan, body: np.ndarray, around: np.ndarray) -> float:
    """How far the body's points stand out from the lung around them, in HU."""
    inner, outer = sample(scan, body), sample(scan, around)
    if np.isnan(inner).all() or np.isnan(outer).all():
        return 0.0
    return float(np.nanmean(inner) - np.nanpercentile(outer, 25))


def _ball(radius_mm: float) -> np.ndarray:
    return np.vstack([np.zeros(3), _shell(radius_mm)])


def _shell(radius_mm: float) -> np.ndarray:
    """Offsets in the 98 directions of a 5 x 5 x 5 cube's surface."""
    cube = np.array(list(np.ndindex(5, 5, 5))) - 2
    directions = cube[np.abs(cube).max(axis=1) == 2]
    return radius_mm * directions / np.linalg.norm(directions, axis=1, keepdims=True)
