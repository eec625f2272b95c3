"""The nodes that show a reading in the views, and what the reader does to them there."""

from LungNoduleCADLib.display.display import Display

__all__ = ["Display"]
