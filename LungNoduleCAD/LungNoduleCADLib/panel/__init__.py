"""The side panel: a calm first screen, and one file for each section that folds away. It computes nothing."""

from LungNoduleCADLib.panel.panel import NodulePanel

__all__ = ["NodulePanel"]
