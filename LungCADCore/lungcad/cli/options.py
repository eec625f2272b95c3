"""Options that several commands share."""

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


@contextmanager
def output(out: Path | None, default_name: str, names: Collection[str], overwrite: bool) -> Iterator[Path]:
    """Yield a draft folder that becomes `--out` if the block succeeds. Enter it before any long work.

    `names` are all the files that the command can write.
    """
    folder = out or unused_name(Path(default_name))
    try:
        with results_folder(folder, names, overwrite=overwrite) as draft:
            yield draft
    except ResultsExistError as error:
        raise InputError(f"{error} Or add --overwrite to replace them.") from error
    say(f"Results are in {folder}")
