"""The simplex search for the active contour's weights, by classification as in the paper, or by Dice."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import optimize
from sklearn.model_selection import StratifiedGroupKFold

from lungcad.errors import InputError
from lungcad.learning.nodule.cases import NoduleCase
from lungcad.learning.nodule.contour_trials import Trial, prepare_trial
from lungcad.learning.nodule.extraction import Outlining, Result, for_each_case
from lungcad.learning.nodule.lda import require_patients, train_stepwise_lda
from lungcad.learning.nodule.stepwise import Thresholds
from lungcad.learning.parallel import run_all
from lungcad.learning.reports import FORMAT_VERSION, METRICS, Metrics, plot
from lungcad.learning.roc import auc
from lungcad.nodule.features import feature_group
from lungcad.nodule.request import WEIGHTS, ContourWeights, Method
from lungcad.progress import Stages

FILES = ("search.png",)
_SEARCHED = ("continuity", "curvature", "gradient", "balloon", "mask")


@dataclass(frozen=True)
class Judging:
    """How a set of weights is judged. `space` names the features that classification may use."""

    merit: Literal["classification", "dice"] = "classification"
    method: Method = "paper"
    space: str = "all"
    seed: int = 0


def split_patients(cases: Sequence[NoduleCase], judging: Judging) -> tuple[list[NoduleCase], list[NoduleCase]]:
    """The cases that the merit can use: those of two thirds of the patients to search on, and the others."""
    by_dice = judging.merit == "dice"
    cases = [case for case in cases if (case.mask if by_dice else case.malignant) is not None]
    truth = np.array([not by_dice and bool(case.malignant) for case in cases])
    patients = np.array([case.patient_id for case in cases])
    if len(set(patients)) < 3:
        raise InputError(f"This search needs {'masks' if by_dice else 'labels'} from at least 3 patients.")
    if not by_dice:
        require_patients(truth, patients, 6)
    splitter = StratifiedGroupKFold(3, shuffle=True, random_state=judging.seed)
    searched, held_out = next(splitter.split(cases, truth, patients))
    return [cases[number] for number in searched], [cases[number] for number in held_out]


def search_weights(
    folder: Path,
    parts: tuple[Sequence[NoduleCase], Sequence[NoduleCase]],
    judging: Judging,
    evaluations: int,
    jobs: int | None,
    stages: Stages,
    start: ContourWeights | None = None,
) -> Metrics:
    """Search on the first part of the cases, then judge the starting and the found weights on the second.

    The search is Nelder and Mead's. It tries at most `evaluations` sets, from `start` or the method's shipped weights.
    """
    merit, method, cases = judging.merit, judging.method, [*parts[0], *parts[1]]
    with stages("Starting contours") as progress:
        trials = for_each_case(partial(prepare_trial, method), cases, jobs, progress)
    for case, trial in zip(cases, trials, strict=True):
        if isinstance(trial, InputError):
            raise InputError(f"Nodule {case.nodule_id}: {trial}")
    started = {number: trial for number, trial in enumerate(trials) if isinstance(trial, Trial)}
    judge = _Judge(cases, started, np.arange(len(cases)) < len(parts[0]), judging, jobs)
    origin, tried = start or WEIGHTS[method], dict[ContourWeights, float]()
    with stages("Searching for weights") as progress:

        def cost(point: np.ndarray) -> float:
            # Two decimals are all that matter, and the weights that are judged are then the ones that are quoted.
            weights = replace(origin, **dict(zip(_SEARCHED, point.round(2).tolist(), strict=True)))
            if weights not in tried:
                tried[weights] = judge.searched(weights)
                progress(len(tried), evaluations)
            return -tried[weights]

        first = np.array([getattr(origin, name) for name in _SEARCHED])
        # Each further corner raises one weight by 40%, and by at least 0.3 so that a weight near 0 can move too.
        simplex = np.vstack([first, first + np.diag(np.maximum(0.4 * np.abs(first), 0.3))])
        # Only the balloon may be negative, which makes it pull inwards.
        bounds = [(None if name == "balloon" else 0, None) for name in _SEARCHED]
        # Stop early once the corners agree within 0.02 in every weight, and within 0.001 in Dice or AUC.
        options = {"initial_simplex": simplex, "maxfev": evaluations, "xatol": 0.02, "fatol": 1e-3}
        optimize.minimize(cost, first, method="Nelder-Mead", bounds=bounds, options=options)
    found = max(tried, key=tried.__getitem__)
    held_out = {"start": judge.held_out(origin), "found": judge.held_out(found)}
    figure = "mean Dice" if merit == "dice" else "AUC"
    with plot(folder / "search.png") as (axes,):
        axes.plot(range(1, len(tried) + 1), list(tried.values()), "o", label="Tried")
        axes.step(range(1, len(tried) + 1), np.maximum.accumulate(list(tried.values())), where="post", label="Best")
        axes.set(xlabel="Set of weights", ylabel=f"{figure} on the searched patients")
        axes.legend()
    return {
        "figure": figure,
        "outline": method,
        "weights": found,
        "searched": {"nodules": int(judge.is_searched.sum()), "start": tried[origin], "found": tried[found]},
        "held_out": {"nodules": int((~judge.is_searched).sum()), **held_out},
        "tried": [{**asdict(weights), "merit": value} for weights, value in tried.items()],
    }


def summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    line = "{}, {nodules} nodules: {} {start:.3f} at the start, {found:.3f} with the found weights"
    return [
        ", ".join(f"{name} {value:.3g}" for name, value in asdict(metrics["weights"]).items()),
        line.format("Searched", metrics["figure"], **metrics["searched"]),
        line.format("Held out", metrics["figure"], **metrics["held_out"]),
    ]


def read_outlining(path: Path) -> Outlining:
    """The method and the weights that a search wrote."""
    try:
        metrics = json.loads(path.read_bytes())
        newer = metrics["format_version"] > FORMAT_VERSION
        weights = {name: float(value) for name, value in metrics["weights"].items()}
        if metrics["outline"] not in WEIGHTS or not all(map(math.isfinite, weights.values())):
            raise ValueError
        outlining = Outlining(metrics["outline"], ContourWeights(**weights))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is not the {METRICS} of a search for the contour's weights.") from error
    if newer:
        raise InputError(f"{path.name} was written by a newer LungCAD. Update LungCAD.")
    return outlining


class _Judge:
    """The merit of a set of weights. A nodule that gets no outline counts, as Dice 0 or as a score of even odds."""

    def __init__(
        self,
        cases: list[NoduleCase],
        trials: dict[int, Trial],
        is_searched: np.ndarray,
        judging: Judging,
        jobs: int | None,
    ) -> None:
        self._trials, self.is_searched, self._jobs = trials, is_searched, jobs
        self._merit, self._space = judging.merit, judging.space.upper()
        self._truth = np.array([bool(case.malignant) for case in cases])
        self._patients = np.array([case.patient_id for case in cases])

    def searched(self, weights: ContourWeights) -> float:
        if self._merit == "dice":
            return self._dice(weights, self.is_searched)
        return auc(self._truth[self.is_searched], self._scores(weights, self.is_searched)[self.is_searched])

    def held_out(self, weights: ContourWeights) -> float:
        others = ~self.is_searched
        if self._merit == "dice":
            return self._dice(weights, others)
        return auc(self._truth[others], self._scores(weights, np.ones_like(others))[others])

    def _each(self, work: Callable[[Trial], Result], part: np.ndarray) -> dict[int, Result]:
        numbers = [number for number in self._trials if part[number]]
        return dict(zip(numbers, run_all(work, [self._trials[number] for number in numbers], self._jobs), strict=True))

    def _dice(self, weights: ContourWeights, part: np.ndarray) -> float:
        return float(sum(self._each(partial(Trial.dice, weights=weights), part).values()) / part.sum())

    def _scores(self, weights: ContourWeights, part: np.ndarray) -> np.ndarray:
        """Leave-one-case-out scores for the searched nodules, and their classifier's scores for the others."""
        results = self._each(partial(Trial.features, weights=weights), part)
        found = {number: features for number, features in results.items() if features}
        measured, scores = np.array(list(found), int), np.zeros(len(part))
        training = self.is_searched[measured]
        truth, patients = self._truth[measured[training]], self._patients[measured[training]]
        if min(len(set(patients[side])) for side in (truth, ~truth)) < 2:
            return scores
        shared = set.intersection(*map(set, found.values()))
        names = sorted(name for name in shared if self._space == "ALL" or feature_group(name) in self._space)
        if not names:
            raise InputError(f'The nodules have no features in the space "{self._space}".')
        values = np.array([[features[name] for name in names] for features in found.values()])
        lda = train_stepwise_lda(values[training], truth, patients, Thresholds())
        scores[measured] = lda.scores(values)
        scores[measured[training]] = lda.inner_scores
        return scores
