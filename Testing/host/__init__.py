"""A thin stand-in for Slicer's Qt shell around the real `slicer-core`. `python -m Testing.host` opens it."""

import os
import sys

# Qt and VTK read these when they load, so they are set before any file of this package imports either.
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
    if not os.environ.get("WAYLAND_DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
