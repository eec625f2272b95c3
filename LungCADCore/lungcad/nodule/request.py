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
    """LPS points, each of which joins the outline with the similar tissue around it."""
    exclude: tuple[Point, ...] = ()
    """LPS points, each of which leaves the outline with the lobule or vessel that it lies on."""


@dataclass(frozen=True)
class Box:
    """A box around a lesion, along the LPS axes. It always gets an outline, which does not leave it.

    A flat box is taken for a rectangle drawn in one slice, and is `deepened`.

    Parameters
    ----------
    low, high
        The corners with the least and the greatest L, P and S, in mm.
    """

    low: Point
    high: Point

    @classmethod
    def between(cls, corner: Point, opposite: Point) -> "Box":
        """The box with these two corners, whichever they are."""
        (left, right), (front, back), (bottom, top) = map(sorted, zip(corner, opposite, strict=True))
        return cls((left, front, bottom), (right, back, top))

    @property
    def middle(self) -> Point:
        return _middle(self.low, self.high)

    @property
    def is_flat(self) -> bool:
        """Whether it is under a sixth as deep as it is wide, which no nodule or mass is."""
        depth_mm, width_mm, _ = sorted(self._sides_mm)
        return 0 <= 6 * depth_mm < width_mm

    def deepened(self) -> "Box":
        """The box with its shortest side made as long as its longest."""
        sides_mm = self._sides_mm
        sides_mm[sides_mm.index(min(sides_mm))] = max(sides_mm)
        low, high = zip(
            *((at - mm / 2, at + mm / 2) for at, mm in zip(self.middle, sides_mm, strict=True)), strict=True
        )
        return Box(low, high)

    @property
    def _sides_mm(self) -> list[float]:
        return [high - low for low, high in zip(self.low, self.high, strict=True)]


@dataclass(frozen=True)
class Line:
    """A line across a lesion from edge to edge, about where it is widest. It always gets an outline.

    Parameters
    ----------
    start, end
        Its ends, in LPS millimetres.
    """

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
