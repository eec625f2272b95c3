"""How far the measurements of an unchanged nodule differ between two scans.

The constants are fitted to simulated rescans of LIDC-IDRI nodules. The accuracy page gives the share of pairs that
stay within these limits.
"""

import math
from dataclasses import replace

from lungcad.followup.result import Limits
from lungcad.nodule.result import Measurements

_PUBLISHED_VOLUME_ERROR = 0.25
"""Same-day rescans of patients differ by this much (Marchiano et al. 2009). Simulated ones lack breathing."""
_EDGE_MM, _EDGE_PER_SLICE = 0.3, 0.1
"""The error of a diameter that comes from the edge: a fixed part, and a share of the slices' thickness."""
_SUBSOLID_FACTOR = 2.0
"""The edge of ground glass is this many times less certain."""
_BY_HAND_MM = 1.5
"""What Lung-RADS allows. It holds where a reader shaped an outline, or the scans could not be made alike."""
_SHAPE_SHARE = 0.07
"""The error of a diameter that comes from where its chords fall, as a share of it."""
_SOLID_PART_MM = 1.2
"""The least error of a solid part's diameter."""


def limits_of(now: Measurements, prior: Measurements, slice_mm: float, alike: bool) -> Limits:
    """The 95% limits of a pair's differences.

    `slice_mm` is that of the thicker scan. `alike` is whether both outlines were drawn by the software, on scans of
    like quality.
    """
    size_mm = max((now.diameters.mean_mm + prior.diameters.mean_mm) / 2, 1.0)
    edge_mm = _EDGE_MM + _EDGE_PER_SLICE * slice_mm
    if now.nodule_type != "solid" or prior.nodule_type != "solid":
        edge_mm *= _SUBSOLID_FACTOR
    if not (alike and now.covered and prior.covered):
        edge_mm = max(edge_mm, _BY_HAND_MM)
    # Volume goes with the cube of the diameter.
    volume = max((1 + edge_mm / size_mm) ** 3 - 1, _PUBLISHED_VOLUME_ERROR)
    return Limits(math.hypot(edge_mm, _SHAPE_SHARE * size_mm), max(_SOLID_PART_MM, edge_mm), volume, volume)


def spanning_solid_part(limits: Limits, now: Measurements, prior: Measurements) -> Limits:
    """The limits, widened by the pair's difference in solid part, where that is known to be error."""
    return replace(limits, solid_mm=limits.solid_mm + abs(_solid_mm(now) - _solid_mm(prior)))


def spanning_all(limits: Limits, now: Measurements, prior: Measurements) -> Limits:
    """The same for every measurement."""
    return Limits(
        limits.diameter_mm + abs(now.diameters.mean_mm - prior.diameters.mean_mm),
        spanning_solid_part(limits, now, prior).solid_mm,
        (1 + limits.volume) * _ratio(now.volume_mm3, prior.volume_mm3) - 1,
        (1 + limits.mass) * _ratio(now.mass_mg, prior.mass_mg) - 1,
    )


def _solid_mm(measured: Measurements) -> float:
    solid = measured.diameters if measured.nodule_type == "solid" else measured.solid_diameters
    return solid.mean_mm if solid else 0.0


def _ratio(one: float | None, other: float | None) -> float:
    return max(one / other, other / one) if one and other else 1.0
