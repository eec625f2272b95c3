"""Independent pieces of an experiment, spread over the cores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config

Progress = Callable[[int, int], None] | None
"""Told how many of how many pieces are done."""
Stages = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
"""Opens a named stage of an experiment, and gives the function that is told its progress."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def quietly(stage: str) -> AbstractContextManager[Callable[[int, int], None]]:
    """The `Stages` that show nothing."""
    return nullcontext(lambda done, total: None)


def run_all(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None, progress: Progress = None
) -> list[Result]:
    """`work` for each item, in order, in `jobs` processes: one a core by default, and this one alone for 1."""
    results = []
    if progress:
        progress(0, len(items))
    with parallel_config("loky", inner_max_num_threads=1):
        for result in Parallel(jobs or -1, return_as="generator", max_nbytes=None)(map(delayed(work), items)):
            results.append(result)
            if progress:
                progress(len(results), len(items))
    return results
