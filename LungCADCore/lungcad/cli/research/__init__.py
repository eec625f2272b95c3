"""`lungcad features`, `train` and `evaluate`: the experiments of both papers on a researcher's own data."""

import typer

from lungcad.cli.research import nodules, parenchyma

_HELP = {
    "features": "Measure the features of the nodules or regions in a table.",
    "train": "Train a model that the modules load, from a table of cases or features.",
    "evaluate": "Run a paper's experiments on a table of cases or features.",
}


def add_research_commands(app: typer.Typer) -> None:
    """Add the three commands, each for nodules and for parenchyma."""
    for verb, text in _HELP.items():
        group = typer.Typer(help=text, no_args_is_help=True)
        group.command("nodules")(getattr(nodules, verb))
        group.command("parenchyma")(getattr(parenchyma, verb))
        app.add_typer(group, name=verb)
