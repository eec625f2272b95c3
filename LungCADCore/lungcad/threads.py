"""Work on several cores. numpy, SciPy and SimpleITK release the GIL in their loops, so threads are enough."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import SimpleITK as sitk

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
"""More threads would mostly wait for the GIL, and each holds its own piece of the scan in memory."""


def thread_count() -> int:
    """As many as SimpleITK may use: the cores, or ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS. A cohort's worker has one."""
    return min(sitk.ProcessObject.GetGlobalDefaultNumberOfThreads(), _MOST_THREADS)


def threaded(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result, None, None]:
    """`map(work, items)` on several threads, in the same order.

    The items are drawn on the caller's thread, and only a few ahead. So memory stays flat, and a caller that stops
    asking stops the work.
    """
    threads = threads or thread_count()
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def for_each(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do `work` for every item, on several threads. Each must write only its own part of a shared array."""
    deque(threaded(work, items), maxlen=0)


def side_by_side(one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
    """The results of two jobs that need nothing of each other. `one` runs on the caller's thread."""
    if thread_count() == 1:
        return one(), other()
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(other)
        return one(), second.result()
