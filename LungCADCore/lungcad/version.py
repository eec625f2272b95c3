"""The release number. It stands here because Slicer runs the library without installing it."""

__version__ = "2.0.0.dev0"
