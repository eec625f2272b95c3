"""What the analysis of one nodule returns. Everything is immutable, and in LPS millimetres."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import SimpleITK as sitk

from lungcad.scan import Point

NoduleType = Literal["solid", "part-solid", "ground glass"]
OutlineSource = Literal["learned", "paper", "user"]
Plane = Literal["axial", "coronal", "sagittal"]
DoubtKind = Literal["vessel", "waist", "border", "rim", "core"]


@dataclass(frozen=True)
class Ruler:
    start: Point
    end: Point

    @property
    def length_mm(self) -> float:
        return math.dist(self.start, self.end)


@dataclass(frozen=True)
class Diameters:
    """The longest chord of a body, without its spicules, and the longest one at right angles in the same plane."""

    long: Ruler
    short: Ruler
    plane: Plane

    @property
    def mean_mm(self) -> float:
        return (self.long.length_mm + self.short.length_mm) / 2


@dataclass(frozen=True)
class Measurements:
    volume_mm3: float | None
    """None, like the mass and the solid volume, where the slices do not cover the nodule."""
    mass_mg: float | None
    mean_hu: float
    diameters: Diameters
    nodule_type: NoduleType
    solid_volume_mm3: float | None
    solid_diameters: Diameters | None
    """Those of the largest solid part, for a part-solid nodule only."""
    spiculated: bool
    calcified: bool
    spiculation_sure: bool = False
    """Whether calls like this one agree with radiologists'. Otherwise `spiculated` is only a suggestion."""
    cavity_mm: float | None = None
    """The width of the largest cavity, if there is one."""
    least_volume_mm3: float | None = None
    """In thick slices, whose blur an outline includes: the volume of tissue lies between this and `volume_mm3`."""

    @property
    def covered(self) -> bool:
        """Whether the slices show the whole nodule. If not, it may be larger than its diameters say."""
        return self.volume_mm3 is not None


@dataclass(frozen=True)
class Doubt:
    """Something about a nodule that the scan leaves open, and a reader must settle."""

    kind: DoubtKind
    """Of the outline: it may be a "vessel", two nodules that meet in a "waist", or have a guessed "border".
    Of the type: a solid nodule may have a "rim" of ground glass, or a part-solid one's "core" may be a vessel."""
    text: str
    """A sentence for the reader."""
    parts: tuple[Point, ...] = ()
    """The middles of the two parts that a waist joins, the larger first."""

    @property
    def is_of_type(self) -> bool:
        return self.kind in ("rim", "core")

    @property
    def is_of_size(self) -> bool:
        return self.kind in ("waist", "border")


@dataclass(frozen=True, eq=False)
class Surface:
    """The outline as a closed triangle mesh."""

    vertices: np.ndarray
    triangles: np.ndarray
    radii_mm: np.ndarray
    """Each vertex's distance from the nodule's weighted centroid."""


@dataclass(frozen=True)
class Reason:
    """A trait that moved the score."""

    trait: str
    """In a radiologist's words, such as "large size" or "spiculated margin"."""
    effect: float
    """In log odds, against a typical training nodule. Above zero raises the score."""


@dataclass(frozen=True)
class Score:
    value: float
    """From 0 to 1. Never show it as a percentage, and always with `meaning`."""
    meaning: str
    model_name: str
    model_version: str
    reasons: tuple[Reason, ...]
    """The strongest first."""
    above_benign: float
    """The share of the training nodules rated benign that score lower."""
    above_malignant: float
    """The share of the training nodules rated malignant that score lower."""

    @property
    def text(self) -> str:
        """The value as it is shown. It is never rounded to 0 or 1, which would read as certainty."""
        return "<0.01" if self.value < 0.005 else ">0.99" if self.value >= 0.995 else f"{self.value:.2f}"


class _ReadAsDict:
    """A field that takes any mapping, and turns it into a plain dict when it is first read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __set__(self, holder: object, mapping: Mapping[str, float]) -> None:
        vars(holder)[self._name] = mapping

    def __get__(self, holder: object, owner: type | None = None) -> dict[str, float]:
        if holder is None:  # read on the class, as `help` does
            raise AttributeError(self._name)
        if not isinstance(mapping := vars(holder)[self._name], dict):
            mapping = vars(holder)[self._name] = dict(mapping)
        return mapping


@dataclass(frozen=True, eq=False)
class Nodule:
    """An outline with its measurements, features and score. Points are LPS millimetres."""

    center: Point
    """The centroid, weighted by CT value."""
    mask: sitk.Image
    """1 inside the outline, on a crop of the scan's own grid."""
    solid_mask: sitk.Image | None
    """The solid part on the grid of `mask`, for a part-solid nodule only."""
    surface: Surface
    """The mesh of the outline, with each vertex's distance from the centre in mm."""
    radius_map_mm: np.ndarray
    """The outermost radius in each direction. Rows run from superior to inferior, and columns
    from posterior through right, anterior and left back to posterior."""
    measurements: Measurements
    features: dict[str, float]
    """Every feature by name. Those that the score did not need are computed when this is first read."""
    score: Score
    outline_source: OutlineSource
    """"learned" or "paper" for an automatic outline, and "user" for one that was edited or imported."""
    outline_version: str
    """The version of the boundary model, or "" where none was used."""
    warnings: tuple[str, ...] = ()
    """Sentences for the reader, such as that the scan's edge cuts the nodule."""
    corrected: bool = False
    """Whether a reader's corrections or box shaped an automatic outline."""
    doubts: tuple[Doubt, ...] = ()
    """Those of the warnings that keep a category provisional until the reader settles them."""

    @property
    def volume_mm3(self) -> float | None:
        """The volume of the mask, or None where the slices do not cover the nodule."""
        return self.measurements.volume_mm3

    @property
    def malignancy(self) -> float:
        """The score, from 0 to 1. It is learnt from radiologists' suspicion, and is not a probability of cancer."""
        return self.score.value


Nodule.features = _ReadAsDict("features")  # type: ignore[assignment, misc]
