"""Options that several commands share."""

import signal
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from lungcad.cli.console import say
from lungcad.errors import InputError
from lungcad.files import ResultsExistError, results_folder, unused_name

Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="The folder for the results. By default, a new one in this folder."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in the --out folder.")]
ScanPath = Annotated[
    Path, typer.Argument(metavar="SCAN", help="A DICOM folder or file, or an NRRD, NIfTI or MetaImage file.")
]
SeriesChoice = Annotated[
    str | None, typer.Option(metavar="CHOICE", help="Which CT series of a folder: its number, UID or description.")
]
Segments = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Read only this segment of that file, by name or number. Repeat it, or use *."),
]
Lobes = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Lobes from another tool, in place of the automatic ones.")
]
Find = Annotated[
    bool, typer.Option("--find", help="Search for nodules too. They are unconfirmed, and their categories provisional.")
]
FindsAnatomy = Annotated[bool, typer.Option(help="Find the lobes, which takes some seconds a scan.")]
ShowPatientName = Annotated[
    bool, typer.Option("--show-patient-name", help="Put the patient's name and ID in report.html.")
]


@contextmanager
def offering_overwrite() -> Iterator[None]:
    """Name --overwrite in a refusal to replace results."""
    try:
        yield
    except ResultsExistError as error:
        raise InputError(f"{error} Or add --overwrite to replace them.") from error


@contextmanager
def output(out: Path | None, default_name: str, names: Collection[str], overwrite: bool) -> Iterator[Path]:
    """Yield a draft folder that becomes `--out` if the block succeeds. Enter it before any long work.

    `names` are all the files that the command can write.
    """
    folder = out or unused_name(Path(default_name))
    with _unwinding_on_signals(), offering_overwrite(), results_folder(folder, names, overwrite=overwrite) as draft:
        yield draft
    say(f"Results are in {folder}")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A job scheduler or a closed terminal would end Python at once, and leave a draft that holds patient data."""
    ending = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    unhandled = [each for each in ending if signal.getsignal(each) == signal.SIG_DFL]  # nohup ignores one
    taken = unhandled if threading.current_thread() is threading.main_thread() else []
    for each in taken:
        signal.signal(each, lambda number, _frame: sys.exit(128 + number))  # the status that a shell would report
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
