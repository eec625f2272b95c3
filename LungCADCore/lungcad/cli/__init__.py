"""The `lungcad` command. Commands import the analyses inside their bodies, so that `--help` is instant."""

from lungcad.cli.app import main

__all__ = ["main"]
