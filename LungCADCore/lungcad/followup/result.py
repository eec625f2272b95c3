"""What the search for a nodule on a prior scan returns."""

from dataclasses import dataclass
from typing import Literal

from lungcad.nodule.result import Nodule
from lungcad.scan import Point

Outcome = Literal["matched", "uncertain", "outside coverage", "absent"]


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    """Only "matched" gives a change. "absent" is "new" only once the reader confirms it."""
    point: Point
    """Where to look on the prior scan, in its own frame."""
    reason: str
    """A sentence for the reader."""
    nodule: Nodule | None = None
    """The match, or for "uncertain" the candidate if there is one."""
    by_reader: bool = False
    """The reader chose or accepted it, so no recomputation replaces it."""
