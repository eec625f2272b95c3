"""What commands show: results on standard output, progress and complaints on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from lungcad.progress import Progress


def say(text: str) -> None:
    """Print a result, as it is."""
    typer.echo(text)


def complain(text: str) -> None:
    """Print a warning or an error, as it is."""
    typer.echo(text, err=True)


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
