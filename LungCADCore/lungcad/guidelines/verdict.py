"""What the rules return."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    """A guideline's answer for a nodule or a case."""

    guideline: str | None
    """ "Lung-RADS v2022" or "Fleischner 2017"; None until the context is given."""
    category: str | None
    """Short enough for a table cell. None where an input is missing or the guideline does not apply."""
    rule: str
    """The rule that fired, or why none could."""
    advice: str = ""
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The inputs to ask for, as keys of `lungcad.case.QUESTIONS`."""
    overridden: bool = False

    @property
    def provisional(self) -> bool:
        """Whether an answer to `missing` could still change the category."""
        return self.category is not None and bool(self.missing)

    @property
    def label(self) -> str:
        """The category as every table shows it."""
        if self.category is None:
            return "Needs input" if self.missing else "Not applicable"
        return self.category + (" (reader)" if self.overridden else " (provisional)" if self.provisional else "")

    def noted(self, note: str, *missing: str) -> "Verdict":
        """The verdict with one more note, and with these inputs asked for too."""
        return replace(self, notes=(*self.notes, note), missing=self.missing + missing)


@dataclass(frozen=True)
class Risk:
    """A published model's probability of cancer."""

    model: Literal["Brock", "Mayo"]
    probability: float | None
    """From 0 to 1. None where an input is missing or the model does not apply, and then `reason` says why."""
    reason: str = ""
    missing: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        if self.probability is None:
            return f"{self.model}: {self.reason}"
        return f"{self.model} " + ("<0.1%" if self.probability < 0.001 else f"{self.probability:.1%}")


def absent(**inputs: object) -> tuple[str, ...]:
    """The names of those inputs that are not given."""
    return tuple(name for name, value in inputs.items() if value is None)
