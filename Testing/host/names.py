"""The modules that desktop Slicer has and `slicer-core` lacks."""

import sys
import types
from collections import defaultdict
from functools import cache
from typing import Any

import slicer
from PySide6.QtWidgets import QMessageBox

from Testing.host import scripted
from Testing.host.modules import ModuleWidget
from Testing.host.pythonqt import ProxyClass, qt_module
from Testing.host.slicer_widgets import CollapsibleButton, NodeComboBox


class SampleDataLogic:
    """The register of the Sample Data module."""

    @staticmethod
    def registerCustomSampleDataSource(category: str, **source: Any) -> None:
        slicer.modules.sampleDataSources[category].append(types.SimpleNamespace(**source))


@cache
def install_names() -> None:
    """Make the extension's files importable. It starts nothing."""
    slicer.modules = types.SimpleNamespace(sampleDataSources=defaultdict(list))
    slicer.selfTests = {}
    slicer.qMRMLNodeComboBox = ProxyClass(NodeComboBox)
    slicer.qSlicerScriptedLoadableModuleWidget = ModuleWidget
    sys.modules["qt"] = qt_module()
    sys.modules["slicer.ScriptedLoadableModule"] = slicer.ScriptedLoadableModule = scripted
    _add_module("ctk", ctkCollapsibleButton=ProxyClass(CollapsibleButton), ctkMessageBox=ProxyClass(QMessageBox))
    _add_module("SampleData", SampleDataLogic=SampleDataLogic)
    slicer.i18n = _add_module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    slicer.packaging = _add_module("slicer.packaging", pip_ensure=_decline_install)


def _add_module(name: str, **members: Any) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)
    return module


def _decline_install(requirements: list[str], requester: str | None = None) -> None:
    raise RuntimeError("User declined package installation")
