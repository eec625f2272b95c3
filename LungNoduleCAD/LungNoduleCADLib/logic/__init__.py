"""The reading of a CT, kept in the scene, and every change that a reader can make to it. It needs MRML only."""

from LungNoduleCADLib.logic.nodules import NoduleLogic
from LungNoduleCADLib.logic.prior import PriorLogic

__all__ = ["NoduleLogic", "PriorLogic"]
