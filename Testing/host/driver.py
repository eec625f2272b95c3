"""Using the host as a person would: opening files, pressing buttons, clicking in the views."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from Testing.host.app import Application
from Testing.host.pythonqt import unwrap, wrap
from Testing.host.slicer_widgets import CollapsibleButton
from Testing.host.views import View
from Testing.host.window import set_theme

ROOT = Path(__file__).resolve().parents[2]
MODULE_FOLDERS = [ROOT / name for name in ("HRCTParenchyma", "LungCADCore", "LungNoduleCAD")]
_VOLUME_SUFFIXES = {".nrrd", ".nhdr", ".nii", ".gz", ".mha", ".mhd"}
_LEFT, _NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


class Host:
    """The running host. Widgets come and go as PythonQt objects. Points are world RAS unless a name says LPS."""

    def __init__(self, module_folders: Iterable[Path] = MODULE_FOLDERS, *, testing: bool = True) -> None:
        self.faults: list[BaseException] = []
        """Exceptions that escaped a slot or an observer. Slicer would only have logged them."""
        self._excepthook, sys.excepthook = sys.excepthook, self.record_fault
        self.app = Application(module_folders, testing)
        self.window = self.app.window
        self.app.processEvents()

    def record_fault(self, kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        self.faults.append(error)
        self._excepthook(kind, error, traceback)

    def settle(self) -> None:
        """Let background jobs finish and queued events run."""
        from LungCADCoreLib.jobs import Job

        for _ in range(3):  # a timer may start another
            self.app.processEvents()
            while Job.alive:
                self.app.processEvents()

    def reset(self) -> None:
        """Close the scene, and go back to folded sections, the four views and the light theme."""
        self.close_scene()
        for widget in QApplication.allWidgets():
            if isinstance(widget, CollapsibleButton):
                widget.collapsed = True
        self.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.set_theme(dark=False)

    # Data.

    def load(self, path: Path | str, series: str | None = None) -> Any:
        """Load a volume file with Slicer's own reader, or DICOM as its DICOM module would leave it."""
        from lungcad import InputError
        from LungCADCoreLib.application import show_volume

        path = Path(path)
        if path.suffix.lower() in _VOLUME_SUFFIXES:
            logic = self.app.applicationLogic().GetModuleLogic("Volumes")
            volume = logic.AddArchetypeScalarVolume(str(path), path.name.split(".")[0], 0, None)
            if volume is None:
                raise InputError(f"Slicer cannot read {path}.")
        else:
            volume = self._load_dicom(path, series)
        show_volume(volume)
        return volume

    def _load_dicom(self, path: Path, series: str | None) -> Any:
        import pydicom

        from lungcad import read_scan
        from LungCADCoreLib.volumes import add_volume

        scan = read_scan(path, series)
        files = {
            pydicom.dcmread(source.path, specific_tags=["SOPInstanceUID"]).SOPInstanceUID: str(source.path.resolve())
            for source in scan.info.sources
        }
        slicer.dicomDatabase.files.update(files)
        volume = add_volume(scan, path.stem)
        volume.SetAttribute("DICOM.instanceUIDs", " ".join(files))
        return volume

    def add_scan(self, scan: Any, name: str = "CT") -> Any:
        """Put a `lungcad.Scan` into the scene, and return its volume node."""
        from LungCADCoreLib.volumes import add_volume

        return add_volume(scan, name)

    def save_scene(self, path: Path | str) -> None:
        self.settle()
        if not slicer.mrmlScene.WriteToMRB(str(Path(path).resolve())):
            raise OSError(f"Slicer could not write {path}.")

    def load_scene(self, path: Path | str) -> None:
        """Add a saved scene to the present one, as Slicer does."""
        if not slicer.mrmlScene.ReadFromMRB(str(Path(path).resolve()), False):
            raise OSError(f"Slicer could not read {path}.")
        self.settle()

    def close_scene(self) -> None:
        slicer.mrmlScene.Clear(0)
        self.settle()

    def nodes(self) -> list[str]:
        """The class and name of every node but the application's own, sorted. For finding strays."""
        own = (node for node in slicer.mrmlScene.GetNodes() if node.GetSaveWithScene() and not node.GetSingletonTag())
        return sorted(f"{n.GetClassName()} {n.GetName()}" for n in own if not n.IsA("vtkMRMLSubjectHierarchyNode"))

    # The panel.

    def open(self, module: str) -> Any:
        """Switch to a module, and return its Python widget."""
        slicer.util.selectModule(module)
        self.app.processEvents()
        return slicer.util.getModuleWidget(module)

    def find(self, name: str) -> Any:
        """The open module's widget with this object name."""
        widget = self.window.panel_area.widget().findChild(QWidget, name)
        if widget is None:
            raise LookupError(f"The open panel has no widget named {name}.")
        return wrap(widget)

    def press(self, name: str, *, wait: bool = True) -> None:
        """Click a button or check box of the open module with the mouse, unfolding its section first."""
        button = unwrap(self.find(name))
        for section in self.window.panel_area.findChildren(CollapsibleButton):
            if section.isAncestorOf(button):
                section.collapsed = False
        self.app.processEvents()
        if not (button.isEnabled() and button.isVisibleTo(self.window)):
            raise AssertionError(f"{name} cannot be pressed now. The panel says: {self.message!r}")
        QTest.mouseClick(button, _LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.settle()

    def choose(self, name: str, node: Any) -> None:
        """Choose a node, or None, in a node selector."""
        self.find(name).setCurrentNode(node)
        self.settle()

    def key(self, sequence: str) -> None:
        """Type a key such as "N" or "Shift+N" with the focus in the red view."""
        self.window.activateWindow()
        self.view().setFocus()
        self.app.processEvents()
        QTest.keySequence(self.view(), QKeySequence(sequence))
        self.settle()

    @property
    def message(self) -> str:
        """What the open panel's message bar says."""
        return self.find("message").text

    @property
    def refused(self) -> bool:
        """Whether that message is a warning or an error."""
        return self.find("message").accessibleName == "warning"

    # The views.

    def view(self, name: str = "Red") -> View:
        """The slice view "Red", "Yellow" or "Green", or the 3D view "1"."""
        return self.app.layoutManager().views[name]

    def hover(self, ras: Sequence[float], view: str = "Red") -> QPoint:
        """Scroll a slice view to a position and move the mouse onto it. Returns where the mouse is."""
        node = self.view(view).node
        node.JumpSliceByOffsetting(*ras)
        if not self.view(view).rect().contains(self._pixel(ras, view)):
            node.JumpSliceByCentering(*ras)
        # Pan by under a pixel, so that the mouse is exactly on the position whatever the zoom.
        to_ras = slicer.util.arrayFromVTKMatrix(node.GetXYToRAS())
        xy = np.linalg.solve(to_ras, (*ras, 1))[:2]
        shift = (xy - np.round(xy)) * np.divide(node.GetFieldOfView(), node.GetDimensions())[:2]
        node.SetSliceOrigin(*np.add(node.GetXYZOrigin(), (*shift, 0)))
        pixel = self._pixel(ras, view)
        self._mouse(view, QEvent.Type.MouseMove, pixel, _NO_BUTTON, _NO_BUTTON)
        return pixel

    def click(self, ras: Sequence[float], view: str = "Red", *, wait: bool = True) -> None:
        """Click on a position in a slice view, and move the mouse out of it."""
        pixel = self.hover(ras, view)
        self._mouse(view, QEvent.Type.MouseButtonPress, pixel, _LEFT, _LEFT)
        self._mouse(view, QEvent.Type.MouseButtonRelease, pixel, _LEFT, _NO_BUTTON)
        QApplication.sendEvent(self.view(view), QEvent(QEvent.Type.Leave))
        if wait:
            self.settle()

    def click_lps(self, volume: Any, lps: Sequence[float], view: str = "Red", *, wait: bool = True) -> None:
        """Click on an LPS point of the volume's own frame."""
        from LungCADCoreLib.coordinates import to_world

        self.click(to_world(volume, lps), view, wait=wait)

    def drag(self, start: Sequence[float], end: Sequence[float], view: str = "Red") -> None:
        """Drag within the slice through `start`."""
        first = self.hover(start, view)
        last = self._pixel(end, view)
        self._mouse(view, QEvent.Type.MouseButtonPress, first, _LEFT, _LEFT)
        for pixel in ((first + last) / 2, last):
            self._mouse(view, QEvent.Type.MouseMove, pixel, _NO_BUTTON, _LEFT)
            self.app.processEvents()
        self._mouse(view, QEvent.Type.MouseButtonRelease, last, _LEFT, _NO_BUTTON)
        QApplication.sendEvent(self.view(view), QEvent(QEvent.Type.Leave))
        self.settle()

    def colour_at(self, ras: Sequence[float], view: str = "Red") -> tuple[int, ...]:
        """The RGB colour that a slice view draws at a position."""
        self.view(view).node.JumpSliceByOffsetting(*ras)
        pixel = self._pixel(ras, view)
        return tuple(self.view(view).pixels()[pixel.y(), pixel.x()].tolist())

    def _pixel(self, ras: Sequence[float], view: str) -> QPoint:
        to_xy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.view(view).node.GetXYToRAS(), to_xy)
        x, y, *_ = to_xy.MultiplyDoublePoint((*ras, 1))
        return QPoint(round(x), self.view(view).height() - 1 - round(y))

    def _mouse(self, view: str, kind: QEvent.Type, pixel: QPoint, button: Any, held: Any) -> None:
        widget = self.view(view)
        at = QPointF(pixel)
        event = QMouseEvent(kind, at, widget.mapToGlobal(at), button, held, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(widget, event)

    # Pictures.

    def set_theme(self, *, dark: bool) -> None:
        set_theme(dark)
        self.app.processEvents()

    def screenshot(self, path: Path | str, widget: Any = None) -> None:
        """Save a picture of the window, or of one widget."""
        self.settle()
        if not (unwrap(widget) or self.window).grab().save(str(path)):
            raise OSError(f"Cannot write {path}.")
