"""What a benchmark's own process runs. A spawned process cannot import it from a package's `__main__`."""

from importlib import import_module

from Testing.benchmarks import Memory, Timing


def rows_of(name: str) -> list[Timing | Memory]:
    return list(import_module(f"Testing.benchmarks.{name}").run())
