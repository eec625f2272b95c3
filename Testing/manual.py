"""The examples in the manual, for the tests that run them."""

import re

from Testing.data import ROOT


def blocks(page, language):
    """The text of each fenced block of this language in a Markdown file."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_examples(name, **names):
    """Run the Python examples of a page under `docs/` in order, with these names defined. Returns all their names."""
    for script in blocks(ROOT / "docs" / name, "python"):
        exec(compile(script, name, "exec"), names)
    return names
