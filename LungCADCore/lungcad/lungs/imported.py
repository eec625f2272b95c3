"""Lungs and lobes that a user brings: from TotalSegmentator, lungmask, the Chest Imaging Platform or by hand.

Segments are read by their names. Without names, a tool's numbering is accepted only if the scan bears it out.
"""

import re
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.lungs import LEFT, RIGHT, NoLungError, label_sides
from lungcad.lungs.checks import TOO_SMALL_A_MASK
from lungcad.lungs.lobes import LLL, LUL, RLL, RML, RUL, SIDE_OF_LOBE
from lungcad.scan import Scan
from lungcad.scan.checks import check_hounsfield
from lungcad.scan.labels import is_lung_name, labels_on_grid, segment_names

_NUMBERINGS = (
    {1: RUL, 2: RML, 3: RLL, 4: LUL, 5: LLL},  # LungCAD
    {1: LUL, 2: LLL, 3: RUL, 4: RML, 5: RLL},  # lungmask
    {4: RUL, 5: RML, 6: RLL, 7: LUL, 8: LLL},  # The Chest Imaging Platform
    {10: LUL, 11: LLL, 12: RUL, 13: RML, 14: RLL},  # TotalSegmentator 2
    {13: LUL, 14: LLL, 15: RUL, 16: RML, 17: RLL},  # TotalSegmentator 1
)
_CIP_TYPE = 256
"""The Chest Imaging Platform adds this, times a type such as airway or vessel, to the number of a region."""
_CIP_LAST_LUNG_REGION = 14
"""The Chest Imaging Platform's region codes for lungs, lobes and thirds run from 1 to this."""
_LOBES_BY_WORDS = {
    frozenset(words.split()): lobe
    for lobe, spellings in {
        RUL: ("rul", "right upper"),
        RML: ("rml", "right middle", "middle"),
        RLL: ("rll", "right lower"),
        LUL: ("lul", "left upper", "lingula", "left lingula"),
        LLL: ("lll", "left lower"),
    }.items()
    for words in spellings
}
_SYNONYMS = {"superior": "upper", "inferior": "lower", "r": "right", "rt": "right", "l": "left", "lt": "left"}
_SYNONYMS |= {"lungs": "lung"}
_FILLERS = frozenset({"lung", "lobe", "of", "the", "whole", "both", "total"})
_AIR_BELOW_HU = -300
"""A segment holds air if most of it reads below this. Fat, the lightest solid tissue, reads about -100 HU."""
_SAMPLE_MM = 3.0
"""Between the voxels by which a segment is judged. More would only take longer."""
_SIDES_APART_MM = 50.0
"""The least distance from right to left between the centres of two lungs."""


class Labels(NamedTuple):
    """Arrays shaped like `scan.array`."""

    lungs: np.ndarray
    """1 right, 2 left."""
    lobes: np.ndarray | None
    """1 RUL, 2 RML, 3 RLL, 4 LUL, 5 LLL, or `None` if the image does not tell the lobes apart."""


class _Region(NamedTuple):
    centre: np.ndarray
    samples: int
    aerated: bool


def read_labels(image: sitk.Image, scan: Scan) -> Labels:
    """The lungs, and the lobes if it has them, in a label image on any grid.

    Raises
    ------
    InputError
        If it is no label image of this scan, or holds other organs and does not say which labels are lung.
    """
    check_hounsfield(scan.array)
    values, names = labels_on_grid(image, scan.grid), segment_names(image)
    if not names:
        values = _without_cip_types(values)
    regions = _regions(values, scan)
    if not regions:
        raise NoLungError(TOO_SMALL_A_MASK)
    words = {label: _words(name, regions[label]) for label, name in names.items() if label in regions}
    lobes = {label: _LOBES_BY_WORDS[own - _FILLERS] for label, own in words.items() if _is_lobe(own)}
    lungs = [label for label, own in words.items() if "lung" in own and own - _FILLERS <= {"right", "left"}]
    if lobes and not _in_place(lobes, regions):
        raise InputError("The segmentation's lobes do not lie where their names say. Is it mirrored, or of this scan?")
    if not lobes and not lungs:
        lobes = _numbered_lobes(regions)
        lungs = [] if lobes else _unnamed_lungs(regions, names)
    if not lungs:
        labelled = _translated(values, lobes)
        return Labels(_translated(labelled, dict(enumerate(SIDE_OF_LOBE.tolist()))), labelled)
    sides = _sides(values, [*lungs, *lobes], regions, scan)
    return Labels(sides, _translated(values, lobes) if lobes else None)


def _words(name: str, region: _Region) -> frozenset[str]:
    """The words of "lung_upper_lobe_left", "RightSuperiorLobe", "Lung_L" or "superior lobe of left lung".

    Other words, as in "Lung_L_edited", are dropped only if the segment holds air: "RUL mass" is no lobe.
    """
    found = (word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))
    words = frozenset(_SYNONYMS.get(word, word) for word in found)
    return words & _FILLERS.union(*_LOBES_BY_WORDS) if region.aerated and is_lung_name(name) else words


def _is_lobe(words: frozenset[str]) -> bool:
    return words - _FILLERS in _LOBES_BY_WORDS


def _without_cip_types(values: np.ndarray) -> np.ndarray:
    if values.max() < _CIP_TYPE:
        return values
    regions = values.astype(np.uint8)
    return regions if 0 < regions.max() <= _CIP_LAST_LUNG_REGION and (regions == values)[regions > 0].any() else values


def _regions(values: np.ndarray, scan: Scan) -> dict[int, _Region]:
    box = tuple(slice(None, None, max(1, int(_SAMPLE_MM / step))) for step in scan.grid.spacing_mm)
    inside = values[box] > 0
    labels, points = values[box][inside], scan.grid.crop(box).to_lps(np.argwhere(inside))
    air = scan.array[box][inside] < _AIR_BELOW_HU
    parts = ((int(label), labels == label) for label in np.unique(labels))
    return {label: _Region(points[at].mean(axis=0), int(at.sum()), air[at].mean() > 0.5) for label, at in parts}


def _in_place(lobes: dict[int, int], regions: dict[int, _Region]) -> bool:
    """Whether each right lobe lies to the right of each left one, and each upper lobe above the others of its lung."""
    centres = [(lobe, regions[label].centre) for label, lobe in lobes.items()]
    return all(
        (one[0] < other[0] if (SIDE_OF_LOBE[a], SIDE_OF_LOBE[b]) == (RIGHT, LEFT) else True)
        # From back to front counts as upwards, as across the oblique fissure, which keeps this true in a slab.
        and (one[2] - one[1] > other[2] - other[1] if (a, b) in ((RUL, RLL), (RML, RLL), (LUL, LLL)) else True)
        and (one[2] > other[2] if (a, b) == (RUL, RML) else True)
        for a, one in centres
        for b, other in centres
    )


def _numbered_lobes(regions: dict[int, _Region]) -> dict[int, int]:
    """The lobe of each label by the one numbering that fits, or nothing. One lobe may be missing, or airless."""
    air = sum(region.samples for region in regions.values() if region.aerated)
    fitting = []
    for numbering in _NUMBERINGS:
        lobes = {label: lobe for label, lobe in numbering.items() if label in regions}
        aerated = [regions[label].samples for label in lobes if regions[label].aerated]
        # The rest of the air is that of a trachea or a bowel.
        if len(aerated) >= len(numbering) - 1 and sum(aerated) > 0.8 * air and _in_place(lobes, regions):
            fitting.append(lobes)
    most = [lobes for lobes in fitting if len(lobes) == max(map(len, fitting))]
    return most[0] if len(most) == 1 else {}


def _unnamed_lungs(regions: dict[int, _Region], names: dict[int, str]) -> list[int]:
    """All labels, if all can be lung. A lone label, or one lung beside the other, may be airless from disease."""
    solid = [label for label, region in regions.items() if not region.aerated]
    if solid and len(regions) > 1 and (len(solid) > 1 or not _side_by_side(list(regions), regions)):
        listed = ", ".join(f"'{names[label]}'" if label in names else str(label) for label in solid[:5])
        raise InputError(
            f"The segmentation holds more than lung (no air in {listed}), and does not name the lungs or lobes. "
            "Save only the lungs or lobes, or save it as .seg.nrrd with names such as 'right upper lobe'."
        )
    return list(regions)


def _side_by_side(labels: list[int], regions: dict[int, _Region]) -> bool:
    if len(labels) != 2:
        return False
    across, *others = np.abs(regions[labels[0]].centre - regions[labels[1]].centre)
    return bool(across > max(_SIDES_APART_MM, *others))


def _sides(values: np.ndarray, lungs: list[int], regions: dict[int, _Region], scan: Scan) -> np.ndarray:
    """Two labels that follow the two lungs keep the user's line between them."""
    sides = label_sides(_translated(values, dict.fromkeys(lungs, 1)), scan)
    if _side_by_side(lungs, regions):
        ordered = sorted(lungs, key=lambda label: regions[label].centre[0])
        own = _translated(values, dict(zip(ordered, (RIGHT, LEFT), strict=True)))
        agreeing = sum(np.count_nonzero(one & other) for one, other in zip(own, sides, strict=True))
        if agreeing > 0.9 * np.count_nonzero(own):
            return own
    return sides


def _translated(values: np.ndarray, meanings: dict[int, int]) -> np.ndarray:
    table = np.zeros(np.iinfo(values.dtype).max + 1, np.uint8)
    table[list(meanings)] = list(meanings.values())
    return table[values]
