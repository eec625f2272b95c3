"""`lungcad batch`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lungcad.cli.console import complain, say, show_note
from lungcad.cli.options import Find, FindsAnatomy, offering_overwrite
from lungcad.errors import InputError
from lungcad.progress import progress_bar

_PROBLEMS_SHOWN = 20
"""As many as fit a terminal."""


def batch(
    cohort: Annotated[
        Path,
        typer.Argument(
            metavar="COHORT.csv", help="A table with the columns id and scan; for nodules, L, P, S or mask."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the results. By default, COHORT-results here.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another cohort's results in the --out folder.")
    ] = False,
    analysis: Annotated[
        Literal["nodule", "nodules", "parenchyma"] | None,
        typer.Option(metavar="nodule|parenchyma", help="By default nodule with --find or the columns L, P and S."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes on this machine. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster, such as tcp://127.0.0.1:8786.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="A shipped model, or your own.")] = None,
    context: Annotated[
        Literal["screening", "incidental"] | None,
        typer.Option(case_sensitive=False, help="For nodules whose row gives no context."),
    ] = None,
    method: Annotated[Literal["learned", "paper"], typer.Option(help="As in `lungcad nodule`.")] = "learned",
    stride: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="PIXELS", help="As in `lungcad parenchyma`.")
    ] = None,
    allow_thick_slices: Annotated[bool, typer.Option("--allow-thick-slices", help="Likewise.")] = False,
    harmonise: Annotated[bool, typer.Option(help="Likewise.")] = True,
    anatomy: FindsAnatomy = True,
    find: Find = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column of yours into the results. Repeat it.")
    ] = None,
) -> None:
    """Run either analysis over a table of scans, into one folder a case and one table of all.

    Run it again to go on: only what is missing or has changed is redone. A bad scan becomes a row with its reason,
    and the exit status is then 1.
    """
    if workers and scheduler:
        raise InputError("--workers is for this machine. With --scheduler, the cluster's own workers are used.")

    from lungcad.cohort import Settings, run_cohort

    chosen = "nodule" if analysis == "nodules" else analysis
    settings = Settings(
        chosen, model, context, method, stride, allow_thick_slices, harmonise, anatomy, tuple(keep or ()), find
    )
    folder = out or Path(f"{cohort.stem}-results")
    with offering_overwrite(), progress_bar("Cases") as progress:
        summary = run_cohort(
            cohort,
            folder,
            settings,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            notify=show_note,
        )
    problems = summary.problems
    for row in problems[:_PROBLEMS_SHOWN]:
        complain(", ".join(filter(None, (row["id"], row.get("name")))) + f": {row['reason']}")
    if len(problems) > _PROBLEMS_SHOWN:
        complain(f"The table has {len(problems) - _PROBLEMS_SHOWN} more.")
    say(
        f"The {summary.analysis} analysis: {summary.analysed} cases run, {summary.reused} already finished; "
        f"{len(problems)} of {len(summary.rows)} rows have no result."
    )
    say(f"The table is {folder / summary.table.name}")
    if problems:
        raise typer.Exit(1)
