"""The release number. It stands here because Slicer runs the library without installing it."""

__version__ = "1.0.0"
