"""Search LIDC-IDRI for the weights of the paper's contour, by Dice against the readers' consensus."""

import argparse
from pathlib import Path

from lungcad.learning.lidc.accuracy.outlines import tested
from lungcad.learning.lidc.data import Lidc, read_lidc
from lungcad.learning.nodule.cases import NoduleCase
from lungcad.learning.nodule.contour_weights import Judging, search_weights, summary
from lungcad.learning.reports import METRICS, write_metrics
from lungcad.nodule.request import ContourWeights
from lungcad.progress import progress_bar

FIRST_GUESS = ContourWeights(continuity=1.0, curvature=0.5, gradient=0.9, balloon=-0.2, mask=3.0, learned=0.0)
"""Where the search starts. They are our choice."""
_EVALUATIONS = 120
"""The search settles before this many."""


def searched_cases(lidc: Lidc) -> list[NoduleCase]:
    """One nodule of each patient outside the test folds: the first that three readers outlined in three slices or more.

    The paper asks for three slices too. A slab's first and last do not count in Dice, since they hide leaks along z.
    """
    first: dict[str, NoduleCase] = {}
    for nodule in lidc.slabs:
        if nodule.fold is None and nodule.readers >= 3 and nodule.consensus.any(axis=(1, 2)).sum() >= 3:
            first.setdefault(nodule.case.patient_id, nodule.case)
    return list(first.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lungcad.learning.lidc.contour", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds nodules/")
    parser.add_argument("out", type=Path, help=f"the folder for {METRICS} and a plot of the search")
    parser.add_argument("--jobs", type=int, help="the number of processes; by default, one a core")
    options = parser.parse_args()
    lidc = read_lidc(options.data)
    parts = searched_cases(lidc), [nodule.case for nodule in tested(lidc.volumes)]
    options.out.mkdir(parents=True, exist_ok=True)
    metrics = search_weights(options.out, parts, Judging("dice"), _EVALUATIONS, options.jobs, progress_bar, FIRST_GUESS)
    write_metrics(options.out / METRICS, metrics)
    print("\n".join(summary(metrics)))


if __name__ == "__main__":
    main()
