"""The manual: its examples run, and its links lead somewhere."""

import re
import shlex
from contextlib import chdir

import pytest

from lungcad.cli.app import app
from Testing.data import ROOT
from Testing.manual import blocks

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])


def scripts(page):
    """Those for Slicer's console are run by the module tests."""
    return [block for block in blocks(page, "python") if "slicer" not in block]


def commands(page):
    """Those that work on the demo's files, which every reader has."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("lungcad ") and " demo/" in line]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    app(["demo", "--out", str(folder / "demo")], standalone_mode=False)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if scripts(page) or commands(page)], ids=lambda page: page.name
)
def test_the_examples_run_in_order(page, demo_folder, tmp_path):
    (tmp_path / "demo").symlink_to(demo_folder / "demo")
    names = {}
    with chdir(tmp_path):
        for script in scripts(page):
            exec(compile(script, page.name, "exec"), names)
        for words in commands(page):
            assert not app(words, standalone_mode=False)
    assert names or len(list(tmp_path.iterdir())) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}, path
