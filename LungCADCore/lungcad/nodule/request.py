"""What a user can ask of an outline beyond the click."""

from dataclasses import dataclass
from typing import Literal

from lungcad.scan import Point

Method = Literal["learned", "paper"]
"""The contour with its learned boundary term, or with that term's weight at zero."""


@dataclass(frozen=True)
class Corrections:
    """A reader's changes to the automatic outline."""

    size: float = 0.0
    """Below zero shrinks the outline and above zero grows it. The useful range is -5 to 5."""
    include: tuple[Point, ...] = ()
    exclude: tuple[Point, ...] = ()


@dataclass(frozen=True)
class Box:
    """A box around a lesion, along the LPS axes. It always gets an outline, which does not leave it."""

    low: Point
    high: Point

    @property
    def middle(self) -> Point:
        return _middle(self.low, self.high)


@dataclass(frozen=True)
class Line:
    """A line across a lesion from edge to edge, about where it is widest. It always gets an outline."""

    start: Point
    end: Point

    @property
    def middle(self) -> Point:
        return _middle(self.start, self.end)


def _middle(one: Point, other: Point) -> Point:
    left, posterior, superior = ((a + b) / 2 for a, b in zip(one, other, strict=True))
    return left, posterior, superior


@dataclass(frozen=True)
class ContourWeights:
    """The weights of the active contour's energies."""

    continuity: float
    curvature: float
    gradient: float
    balloon: float
    mask: float
    learned: float


WEIGHTS: dict[Method, ContourWeights] = {
    "learned": ContourWeights(continuity=0.2, curvature=0.0, gradient=0.4, balloon=0.25, mask=0.0, learned=1.0),
    "paper": ContourWeights(continuity=1.2, curvature=0.62, gradient=0.81, balloon=-0.11, mask=3.23, learned=0.0),
}
"""The paper's method has the weights that `python -m lungcad.learning.lidc.contour` finds."""
