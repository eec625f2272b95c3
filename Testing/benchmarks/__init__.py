"""Our speed and memory beside a peer's, in one run: `python -m Testing.benchmarks [NAME...]`.

A benchmark is a file in this folder whose docstring says what it times, and whose `run()` yields `Timing` and
`Memory` rows. Each runs in a process of its own, with one thread for numerical libraries, unless the file sets
`ALL_CORES = True`. It raises `Unavailable` where its data or its peer is missing.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil


class Unavailable(Exception):
    """The benchmark cannot run here. The message says what is missing."""


@dataclass(frozen=True)
class Timing:
    """Our time for some work, alone or beside a peer's."""

    work: str
    ours_s: float
    peer: str = ""
    peer_s: float | None = None
    target: float | None = None
    """The least ratio of the peer's time to ours."""
    cpu_s: float | None = None
    """Our CPU time, where `ours_s` is wall time."""


@dataclass(frozen=True)
class Memory:
    """Our peak memory for some work."""

    work: str
    peak_bytes: int
    limit_bytes: int | None = None


def seconds(work: Callable[[], object], repeat: int = 1, clock: Callable[[], float] = time.process_time) -> float:
    """The median time of `work`: CPU time, or wall time with `clock=time.perf_counter`."""
    times = []
    for _ in range(repeat):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def wall_and_cpu(work: Callable[[], object], repeat: int = 1) -> tuple[float, float]:
    """The median wall time of `work`, and its mean CPU time, with that of the processes that it starts and awaits."""
    start = sum(os.times()[:4])
    return seconds(work, repeat, time.perf_counter), (sum(os.times()[:4]) - start) / repeat


def peak_bytes(work: Callable[..., object], *arguments: object) -> int:
    """The peak resident memory of `work(*arguments)` in a fresh process, above the imports of `work`'s file."""
    context = multiprocessing.get_context("spawn")
    baseline = context.Value("q", 0)
    child = context.Process(target=_work_above_baseline, args=(baseline, work, arguments))
    child.start()
    process, peak = psutil.Process(child.pid), 0
    while child.is_alive():
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        child.join(0.002)
    if child.exitcode:
        raise RuntimeError(f"{work.__name__} failed with exit status {child.exitcode}")
    return max(peak - baseline.value, 0)


def _work_above_baseline(baseline, work, arguments):
    baseline.value = psutil.Process().memory_info().rss
    work(*arguments)
