"""Fixtures for driving HRCTParenchyma through its panel."""

import threading

import pytest

from lungcad.parenchyma.analysis import Painting
from Testing.modules.parenchyma.helpers import expected, phantom


@pytest.fixture
def logic(host):
    return host.open("HRCTParenchyma").logic


@pytest.fixture
def ct(host, logic):
    volume = host.add_scan(phantom().scan)
    host.choose("ctSelector", volume)
    return volume


@pytest.fixture
def painted(host, ct):
    host.press("paintButton")
    assert host.message == ""
    return ct


@pytest.fixture
def held(monkeypatch):
    """Holds a painting after its first slice, until it is set."""
    expected()  # the reference must be painted before the hold
    gate, paint = threading.Event(), Painting.paint

    def held_paint(self, first=None, threads=None):
        for box in paint(self, first, threads=1):
            yield box
            assert self.slice_count == 1 or gate.wait(60)  # a preview is not held

    monkeypatch.setattr(Painting, "paint", held_paint)
    yield gate
    gate.set()
