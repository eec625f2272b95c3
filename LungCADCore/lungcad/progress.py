"""How long jobs report their progress. A caller cancels a job by raising an exception from its `Progress`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Progress = Callable[[int, int], None]
"""A function that is called with (pieces done, pieces in all)."""
Stages = Callable[[str], AbstractContextManager[Progress]]
"""Opens a named stage of a long job, and gives the function that is told its progress."""


def unwatched(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def quietly(stage: str) -> AbstractContextManager[Progress]:
    """The `Stages` that show nothing."""
    return nullcontext(unwatched)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Yield a `progress(done, total)` callback. A terminal shows a live bar, and a log gets its final state."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
