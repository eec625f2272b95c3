"""What the rules take. `None` always means "not given": it is asked for, and never read as "no"."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from lungcad.errors import InputError
from lungcad.nodule.result import NoduleType
from lungcad.scan.info import MAX_AGE_YEARS, Sex

Context = Literal["screening", "incidental"]
Lobe = Literal[
    "right upper lobe", "right middle lobe", "right lower lobe", "left upper lobe", "lingula", "left lower lobe"
]
LOBE_WORDS: dict[str, Lobe] = {
    **dict(zip(("rul", "rml", "rll", "lul", "lingula", "lll"), get_args(Lobe), strict=True)),
    **{lobe: lobe for lobe in get_args(Lobe)},
}
"""How users type a lobe, in lower case."""
CancerHistory = Literal["none", "extrathoracic, over 5 years ago", "lung cancer", "current or within 5 years"]
CANCER_WORDS: dict[str, CancerHistory] = dict(
    zip(("none", "remote", "lung", "recent"), get_args(CancerHistory), strict=True)
)
"""How users type a cancer history."""
LungRadsCategory = Literal["0", "1", "2", "3", "4A", "4B", "4X"]


def rounded(size_mm: float, decimals: int = 0) -> float:
    """Round halves up, as a reader does. Python's `round` would make 8.5 mm an 8."""
    return math.floor(size_mm * 10**decimals + 0.5 + 1e-9) / 10**decimals


@dataclass(frozen=True)
class Patient:
    """What the reader, or the DICOM header, says about the patient."""

    age_years: int | None = None
    sex: Sex | None = None
    family_history: bool | None = None
    """Of lung cancer."""
    emphysema: bool | None = None
    nodule_count: int | None = None
    """All nodules in the scan, marked or not."""
    ever_smoked: bool | None = None
    cancer_history: CancerHistory | None = None
    immunosuppressed: bool | None = None
    high_risk: bool | None = None
    """In Fleischner's sense."""

    def __post_init__(self) -> None:
        if self.age_years is not None and not 0 <= self.age_years <= MAX_AGE_YEARS:
            raise InputError(f"The age must be 0 to {MAX_AGE_YEARS} years, not {self.age_years}.")
        if self.nodule_count is not None and self.nodule_count < 0:
            raise InputError(f"The nodule count cannot be {self.nodule_count}.")

    @property
    def has_known_cancer(self) -> bool:
        """Lung cancer at any time, or any cancer within 5 years. It rules out Fleischner and Mayo."""
        return self.cancer_history in ("lung cancer", "current or within 5 years")


@dataclass(frozen=True)
class NoduleCalls:
    """The reader's calls on one nodule. The software may suggest one, but never sets it."""

    benign_pattern: bool = False
    """Complete, central, popcorn or ring calcification, or fat."""
    juxtapleural: bool = False
    """Smooth, solid, and oval, lentiform or triangular (Lung-RADS)."""
    perifissural: bool = False
    """A typical perifissural lymph node (Fleischner)."""
    airway: bool = False
    """In a segmental or more proximal airway (Lung-RADS)."""
    suspicious: bool = False
    """Further features that make a 3 or 4 a 4X (Lung-RADS)."""
    slow_growth: bool = False
    """A solid or part-solid nodule that has grown over several screens (Lung-RADS)."""
    infection: bool = False
    """Likely infectious or inflammatory (Lung-RADS)."""


@dataclass(frozen=True)
class CaseCalls:
    """The reader's calls on the whole scan."""

    incomplete: bool = False
    significant_finding: bool = False
    """Lung-RADS's S modifier."""
    no_nodules: bool = False


@dataclass(frozen=True)
class Size:
    """A nodule on one scan. Only the mean diameter is always known.

    Parameters
    ----------
    mean_mm, long_mm
        The mean of its long and short diameters, and the long one.
    nodule_type
        "solid", "part-solid" or "ground glass".
    solid_mean_mm, solid_long_mm
        The same diameters of a part-solid nodule's solid part.
    volume_mm3, mass_mg
        Of the whole nodule.

    Raises
    ------
    InputError
        If a diameter or the volume is negative, infinite or NaN.
    """

    mean_mm: float
    nodule_type: NoduleType | None = None
    long_mm: float | None = None
    solid_mean_mm: float | None = None
    solid_long_mm: float | None = None
    volume_mm3: float | None = None
    mass_mg: float | None = None
    covered: bool = True
    """False where the slices miss part of the nodule, which may then be larger than this."""

    def __post_init__(self) -> None:
        for value in (self.mean_mm, self.long_mm, self.solid_mean_mm, self.solid_long_mm, self.volume_mm3):
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"A nodule's size cannot be {value}.")

    @property
    def solid_part_mm(self) -> float | None:
        """The mean diameter of whatever is solid: all of a solid nodule, and none of ground glass."""
        if self.nodule_type == "solid":
            return self.mean_mm
        return 0.0 if self.nodule_type == "ground glass" else self.solid_mean_mm
