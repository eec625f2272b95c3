"""How long work reports. A caller cancels it by raising from its `Progress`."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Told how many of how many pieces are done."""


def unwatched(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
