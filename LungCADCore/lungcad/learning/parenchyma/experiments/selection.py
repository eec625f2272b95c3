"""The five sequential searches for a subset of features.

mlxtend has four of them, and the tests hold these equal to it. It has no plus-l-take-away-r, which needs the same
single step as the others, and it does not tell how many subsets a search had tried when it found its best.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from lungcad.errors import InputError

METHODS = ("SFS", "SBS", "PTA", "SFFS", "SFBS")
"""Sequential forward and backward selection, plus-l-take-away-r, and the floating forms of the first two."""
Subset = tuple[int, ...]
"""Column numbers, in rising order."""


@dataclass
class Search:
    """A search's record. Among subsets of equal merit the first tried wins, and then the smaller."""

    merit: Callable[[Subset], float] = field(repr=False)
    tried: dict[Subset, float] = field(default_factory=dict)
    """Every subset's merit, in the order of trying."""
    best_of_size: dict[int, Subset] = field(default_factory=dict)

    @property
    def best(self) -> Subset:
        return max(sorted(self.best_of_size.values(), key=len), key=self.tried.__getitem__)

    def best_toggle(self, subset: Subset, columns: set[int]) -> Subset:
        """The best subset that comes of adding or removing one of `columns`."""
        return max((tuple(sorted({*subset} ^ {column})) for column in sorted(columns)), key=self.score)

    def score(self, subset: Subset) -> float:
        if subset not in self.tried:
            self.tried[subset] = self.merit(subset)
        return self.tried[subset]

    def keep(self, subset: Subset) -> bool:
        """Record the subset if it is the best of its size so far, and say whether it is."""
        known = self.best_of_size.get(len(subset))
        if better := self.score(subset) > (float("-inf") if known is None else self.tried[known]):
            self.best_of_size[len(subset)] = subset
        return better


def select_features(merit: Callable[[Subset], float], count: int, method: str, plus: int = 3, minus: int = 2) -> Search:
    """Search the subsets of `count` features through all sizes. PTA adds `plus` features, then takes `minus` away."""
    if method == "PTA" and (plus == minus or min(plus, minus) < 0):
        raise InputError("Plus-l-take-away-r needs l and r to differ, and neither to be negative.")
    plus, minus = {"SFS": (1, 0), "SFFS": (1, 0), "SBS": (0, 1), "SFBS": (0, 1), "PTA": (plus, minus)}[method]
    search, everything, forward = Search(merit), set(range(count)), plus > minus
    subset: Subset = () if forward else tuple(range(count))
    if not forward:
        search.keep(subset)

    def movable(current: Subset, onward: bool) -> set[int]:
        """The columns that a step may toggle, in the search's own direction if `onward`, and otherwise against it."""
        return everything - {*current} if onward == forward else {*current}

    while True:
        for onward in [True] * max(plus, minus) + [False] * min(plus, minus):
            if len(subset) == (count if forward else 1):
                return search
            before, subset = subset, search.best_toggle(subset, movable(subset, onward))
            search.keep(subset)
        # A floating search then steps back, for as long as that beats both this subset and the best of its new size.
        # The feature that has just moved is pinned, so that the search cannot go round in circles.
        pinned = {*subset} ^ {*before}
        while method in ("SFFS", "SFBS") and len(movable(subset, False)) > 2:
            back = search.best_toggle(subset, movable(subset, False) - pinned)
            if search.score(back) <= search.score(subset) or not search.keep(back):
                break
            subset = back
