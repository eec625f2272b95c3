"""The extension in the running application."""

import json
import sys
import unittest
from collections import defaultdict
from dataclasses import replace

import pytest
import slicer

from Testing.data import ROOT

WITH_SELF_TESTS = ("HRCTParenchyma", "LungNoduleCAD")
MODULES = (*WITH_SELF_TESTS, "LungCADCore")


@pytest.mark.desktop  # test_build.py runs them in the stand-in
@pytest.mark.parametrize("module", WITH_SELF_TESTS)
def test_the_self_tests_pass(host, module):
    host.open(module)
    outcome = unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromModule(sys.modules[module]))
    assert outcome.wasSuccessful() and outcome.testsRun


def test_the_self_tests_module_lists_only_tests_that_exist(host):
    assert set(slicer.selfTests) & set(MODULES) == set(WITH_SELF_TESTS)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_has_the_texts_that_slicers_generic_tests_want(host, name):
    module = slicer.app.moduleManager().module(name)
    assert module.acknowledgementText and module.contributors


@pytest.mark.stand_in
def test_the_sample_is_offered_when_the_modules_are_added_to_a_running_slicer(host, monkeypatch):
    monkeypatch.setattr(slicer.modules, "sampleDataSources", defaultdict(list))
    core = slicer.app.moduleManager().module("LungCADCore")
    type(core.instance)(replace(core))
    assert len(slicer.modules.sampleDataSources["LungCAD"]) == 2


def test_the_catalogue_entry_has_what_the_index_wants(host):
    entry = json.loads((ROOT / "LungCAD.json").read_text(encoding="utf-8"))
    assert {"$schema", "category", "scm_url"} <= set(entry)
    assert all(list(slicer.app.moduleManager().module(name).categories) == [entry["category"]] for name in MODULES)
    for name in ("Icons/LungCAD.png", *(f"Screenshots/{module}.png" for module in WITH_SELF_TESTS)):
        assert (ROOT / "Resources" / name).is_file()
