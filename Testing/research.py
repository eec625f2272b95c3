"""Running the research commands in a test's own process."""

import json

import pytest

from lungcad import InputError
from lungcad.cli.app import app


def research(verb, analysis, table, out, *options):
    """Run a command, and return its metrics if it wrote any."""
    app([verb, analysis, str(table), "--out", str(out), "--jobs", "1", *map(str, options)], standalone_mode=False)
    metrics = out / "metrics.json"
    return json.loads(metrics.read_text()) if metrics.exists() else None


def refusal(*arguments):
    """The message with which a command refuses."""
    with pytest.raises(InputError) as refused:
        research(*arguments)
    return str(refused.value)
