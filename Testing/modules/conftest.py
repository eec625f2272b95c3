"""One host for each test process. It draws off screen, so these tests need no display."""

import os
import sys

import pytest

from Testing.host.driver import MODULE_FOLDERS, Host
from Testing.host.names import install_names

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# So that test files can import the modules' own packages at their top.
install_names()
sys.path.extend(map(str, MODULE_FOLDERS))


@pytest.fixture(scope="session")
def running_host():
    host = Host()
    yield host
    host.app.shut_down()


@pytest.fixture
def host(running_host, monkeypatch):
    """The host with an empty scene. The test fails if a slot or an observer raised."""
    monkeypatch.setattr(sys, "excepthook", running_host.record_fault)
    yield running_host
    running_host.reset()
    faults, running_host.faults = running_host.faults, []
    if faults:
        raise faults[0]
