"""What each label means, and its colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungcad.errors import InputError

UNCLASSIFIED, STRUCTURE = "unclassified", "structure"
_CLEAR = ("nl", "nt", "normal", STRUCTURE)
Colour = tuple[int, int, int]

# Okabe and Ito's palette, then Tol's: both stay distinct under the common colour-vision deficiencies.
_PALETTE: tuple[Colour, ...] = (
    (0, 114, 178),
    (240, 228, 66),
    (213, 94, 0),
    (86, 180, 233),
    (204, 121, 167),
    (0, 158, 115),
    (230, 159, 0),
    (51, 34, 136),
    (136, 34, 85),
    (153, 153, 51),
    (17, 119, 51),
    (221, 204, 119),
)
_USUAL_COLOUR = {"NL": 0, "NT": 0, "CLE": 1, "CL1": 1, "CL2": 6, "PLE": 2, "CL3": 2, "PL": 4, "PS": 5, "AT": 5}
UNCLASSIFIED_COLOUR: Colour = (255, 255, 255)
UNSURE_COLOUR: Colour = (128, 128, 128)
"""For voxels whose confidence is below the user's threshold."""
MAX_CLASSES = len(_PALETTE)


@dataclass(frozen=True)
class TissueClass:
    """One entry of a legend."""

    name: str
    label: int
    """Its value in the label image, from 1 on."""
    description: str
    """What legends and exports call it."""
    colour: Colour
    """Red, green and blue, 0 to 255."""

    @property
    def tinted(self) -> bool:
        """Whether to tint it by default. Normal lung and its vessels are left clear, so that they stay readable."""
        return self.name.casefold() not in _CLEAR


NL, CLE, PLE, PSE, OPACITY, NOT_PARENCHYMA = range(1, 7)
"""The labels of a model that follows lesions."""
LESION_LEGEND = (
    TissueClass("NL", NL, "normal lung", _PALETTE[0]),
    TissueClass("CLE", CLE, "mild or moderate centrilobular emphysema", _PALETTE[1]),
    TissueClass("PLE", PLE, "severe centrilobular or panlobular emphysema", _PALETTE[2]),
    TissueClass("PSE", PSE, "paraseptal emphysema or bulla", _PALETTE[5]),
    TissueClass(UNCLASSIFIED, OPACITY, "unclassified (ground glass, consolidation, mass, cyst or streak)", _PALETTE[4]),
    TissueClass(STRUCTURE, NOT_PARENCHYMA, "vessel, airway, border or small solid nodule", _PALETTE[3]),
)


def is_emphysema(labels: np.ndarray) -> np.ndarray:
    """Where the labels of `LESION_LEGEND` are CLE, PLE or PSE."""
    return (labels >= CLE) & (labels <= PSE)


def make_legend(names: Sequence[str], descriptions: Mapping[str, str]) -> tuple[TissueClass, ...]:
    """The legend of a model with these classes. "unclassified" comes last."""
    if len(names) > MAX_CLASSES:
        raise InputError(f"A model can have at most {MAX_CLASSES} classes, not {len(names)}.")
    if any(not name.strip() or name.strip().casefold() == UNCLASSIFIED for name in names):
        raise InputError(f'A class needs a name, and "{UNCLASSIFIED}" is kept for tissue unlike any class.')
    usual = {_USUAL_COLOUR[name]: name for name in reversed(names) if name in _USUAL_COLOUR}
    colours = {name: _PALETTE[index] for index, name in usual.items()}
    free = (colour for index, colour in enumerate(_PALETTE) if index not in usual)
    classes = [
        TissueClass(name, label, descriptions.get(name, name), colours.get(name) or next(free))
        for label, name in enumerate(names, 1)
    ]
    last = TissueClass(UNCLASSIFIED, len(names) + 1, "unclassified (unlike any training class)", UNCLASSIFIED_COLOUR)
    return (*classes, last)
