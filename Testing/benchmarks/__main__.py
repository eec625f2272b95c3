"""Run the benchmarks and print one Markdown table."""

import argparse
import multiprocessing
import os
import pkgutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from rich import box
from rich.console import Console
from rich.table import Table

from Testing import benchmarks
from Testing.benchmarks import Memory, Timing, Unavailable
from Testing.benchmarks._process import rows_of


def cells(row: Timing | Memory) -> list[str]:
    """Work, ours, peer, the peer's figure, ratio, target and verdict."""
    if isinstance(row, Memory):
        measured = [row.work, f"{row.peak_bytes / 2**20:.0f} MiB", "", "", ""]
        if row.limit_bytes is None:
            return measured
        return [*measured, f"{row.limit_bytes / 2**20:.0f} MiB", verdict(row.peak_bytes <= row.limit_bytes)]
    ours = duration(row.ours_s) + ("" if row.cpu_s is None else f" wall, {duration(row.cpu_s)} CPU")
    if row.peer_s is None:
        return [row.work, ours]
    ratio = row.peer_s / row.ours_s
    measured = [row.work, ours, row.peer, duration(row.peer_s), f"{ratio:,.2f}x"]
    return measured if row.target is None else [*measured, f"{row.target:.3g}x", verdict(ratio >= row.target)]


def duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m Testing.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    table = Table("Benchmark", "Work", "Ours", "Peer", "Peer's", "Ratio", "Target", "", box=box.MARKDOWN)
    console, status = Console(width=240, markup=False), 0
    for name in names:
        start = time.perf_counter()
        print(f"Running {name}", file=sys.stderr)
        try:
            threads = os.cpu_count() if getattr(import_module(f"Testing.benchmarks.{name}"), "ALL_CORES", False) else 1
            for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF"):
                os.environ[f"{library}_THREADS"] = str(threads)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                for row in pool.submit(rows_of, name).result():
                    table.add_row(name, *cells(row))
        except Unavailable as reason:
            table.add_row(name, f"Skipped: {reason}")
        except Exception:  # One broken benchmark should not cost the others' minutes.
            console.print_exception()
            table.add_row(name, "FAILED")
            status = 1
        print(f"It took {duration(time.perf_counter() - start)}", file=sys.stderr)
    console.print(table)
    return status


if __name__ == "__main__":
    sys.exit(main())
