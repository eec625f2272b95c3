"""Using the modules as a person would: opening files, pressing buttons, clicking in the views.

It is written in Slicer's own `qt`, so the same tests drive desktop Slicer (`Testing.desktop`) and the stand-in
(`Testing.host`).
"""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer

from Testing.events import LEFT, NO_BUTTON, Pixel, send_click, send_key, send_mouse
from Testing.segment_editor import Editor
from Testing.views import View

ROOT = Path(__file__).resolve().parents[1]
MODULE_FOLDERS = [ROOT / name for name in ("HRCTParenchyma", "LungCADCore", "LungNoduleCAD")]
_VOLUME_SUFFIXES = {".nrrd", ".nhdr", ".nii", ".gz", ".mha", ".mhd"}


def descendants(widget: Any) -> Iterator[Any]:
    for child in widget.children():
        if child.isWidgetType():
            yield child
            yield from descendants(child)


def ancestors(widget: Any) -> Iterator[Any]:
    while (widget := widget.parentWidget()) is not None:
        yield widget


def _is_fold(widget: Any) -> bool:
    return hasattr(widget, "collapsed")


def _middle(rectangle: Any) -> Pixel:
    return rectangle.center().x(), rectangle.center().y()


class Driver(ABC):
    """The running application. Widgets are PythonQt objects. Points are world RAS unless a name says LPS."""

    def __init__(self) -> None:
        self.faults: list[BaseException] = []
        """Exceptions that escaped a slot or an observer. Slicer would only have logged them."""
        self._folds: set[Any] = set()
        self._excepthook, sys.excepthook = sys.excepthook, self.record_fault

    # What differs between desktop Slicer and the stand-in.

    @abstractmethod
    def shut_down(self) -> None: ...

    @abstractmethod
    def set_theme(self, *, dark: bool) -> None: ...

    @abstractmethod
    def reload(self, module: str) -> None:
        """Press the developer's Reload button."""

    @abstractmethod
    def _module_widget(self, name: str) -> Any: ...

    @abstractmethod
    def _selected_module(self) -> str: ...

    @abstractmethod
    def _load_dicom(self, path: Path, series: str | None) -> Any: ...

    @abstractmethod
    def _index_dicom(self, folder: Path, files: dict[str, str]) -> None:
        """Put a folder, whose files are given by instance UID, into the DICOM database."""

    @abstractmethod
    def _modify_segment(self, labelmap: Any, mode: str) -> None:
        """What every effect of Segment Editor ends in. The mode is "Set", "Add" or "Remove"."""

    # The application.

    def record_fault(self, kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        self.faults.append(error)
        self._excepthook(kind, error, traceback)

    def settle(self) -> None:
        """Let background jobs finish and queued events run."""
        from LungCADCoreLib.jobs import Job

        for _ in range(3):  # a timer may start another
            slicer.app.processEvents()
            while Job.alive:
                slicer.app.processEvents()

    def reset(self) -> None:
        """Close the scene, and go back to folded sections, the four views, the light theme and no settings."""
        from LungCADCoreLib.application import session

        self.close_scene()
        for widget in self._folds:
            widget.collapsed = True
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.set_theme(dark=False)
        session.test_settings.clear()

    # Data.

    def load(self, path: Path | str, series: str | None = None) -> Any:
        """Load a volume file with Slicer's own reader, or DICOM as its DICOM module would leave it."""
        from lungcad import InputError
        from LungCADCoreLib.application import show_volume

        path = Path(path)
        if path.suffix.lower() in _VOLUME_SUFFIXES:
            logic = slicer.app.applicationLogic().GetModuleLogic("Volumes")
            volume = logic.AddArchetypeScalarVolume(str(path), path.name.split(".")[0], 0, None)
            if volume is None:
                raise InputError(f"Slicer cannot read {path}.")
        else:
            volume = self._load_dicom(path, series)
        show_volume(volume)
        return volume

    def load_unchecked_dicom(self, folder: Path, scan: Any) -> Any:
        """Load a series that the library refuses, as Slicer does. `scan` holds its voxels."""
        import pydicom

        files = {pydicom.dcmread(file).SOPInstanceUID: str(file) for file in sorted(folder.iterdir())}
        self._index_dicom(folder, files)
        volume = self.add_scan(scan, folder.name)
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
        slicer.app.processEvents()
        if module != "SegmentEditor":
            self._folds |= set(filter(_is_fold, descendants(self.panel)))
        return slicer.util.getModuleWidget(module)

    @property
    def panel(self) -> Any:
        """The open module's Qt widget."""
        return self._module_widget(self._selected_module())

    @property
    def scroll_area(self) -> Any:
        return next(widget for widget in ancestors(self.panel) if widget.inherits("QScrollArea"))

    @property
    def editor(self) -> Editor:
        return Editor(self)

    def find(self, name: str) -> Any:
        """The open module's widget with this object name."""
        found = [widget for widget in descendants(self.panel) if widget.objectName == name]
        if not found:
            raise LookupError(f"The open panel has no widget named {name}.")
        return found[-1]  # Reload leaves the old widgets behind

    def _usable(self, name: Any) -> Any:
        """The widget, or the one of this name, with its section unfolded."""
        widget = self.find(name) if isinstance(name, str) else name
        for section in filter(_is_fold, ancestors(widget)):
            section.collapsed = False
        slicer.app.processEvents()
        if not (widget.enabled and widget.visible):
            raise AssertionError(f"{name} cannot be used now. The panel says: {self.message!r}")
        return widget

    def press(self, name: str, *, wait: bool = True) -> None:
        """Click a button or check box of the open module with the mouse."""
        button = self._usable(name)
        send_click(button, (8, button.height // 2))
        if wait:
            self.settle()

    def choose(self, name: str, node: Any) -> None:
        """Choose a node, or None, in a node selector."""
        self.find(name).setCurrentNode(node)
        self.settle()

    def pick(self, name: Any, text: str) -> None:
        """Choose an entry of a combo box from its open list."""
        box = self._usable(name)
        if box.findText(text) < 0:
            raise LookupError(f"{name} offers {[box.itemText(row) for row in range(box.count)]}, and not {text!r}.")
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        send_key(box.view(), "Return")
        self.settle()

    def pick_from_menu(self, text: str) -> None:
        """Choose an entry of the open menu."""
        menu = qt.QApplication.activePopupWidget()
        actions = {action.text: action for action in menu.actions()}
        if text not in actions:
            menu.close()
            raise LookupError(f"The menu offers {list(actions)}, and not {text!r}.")
        menu.setActiveAction(actions[text])
        send_key(menu, "Return")
        self.settle()
        time.sleep(0.3)  # the window system's news of the closed menu would close the next one
        self.settle()

    def click_cell(self, name: str, row: int, column: int) -> None:
        table = self._usable(name)
        index = table.model().index(row, column)
        table.scrollTo(index)
        send_click(table.viewport(), _middle(table.visualRect(index)))
        self.settle()

    def type(self, name: str, text: str) -> None:
        """Replace the text of a field or a spin box by typing, and leave it."""
        field = self._usable(name)
        self._focus(field)
        field.selectAll()
        send_key(field, "Delete")
        for letter in text:
            key = int(qt.Qt.Key_Return) if letter == "\n" else 0
            qt.QApplication.sendEvent(field, qt.QKeyEvent(qt.QEvent.KeyPress, key, qt.Qt.NoModifier, letter))
        field.clearFocus()
        self.settle()

    def key(self, sequence: str, name: str | None = None) -> None:
        """Type a key such as "N" or "Shift+N", with the focus in the named widget or else in the red view."""
        widget = self._usable(name) if name else self.view().widget
        self._focus(widget)
        send_key(widget, sequence)
        self.settle()

    def _focus(self, widget: Any) -> None:
        slicer.util.mainWindow().activateWindow()
        widget.setFocus()
        slicer.app.processEvents()

    @property
    def message(self) -> str:
        """What the open panel's message bar says."""
        return self.find("message").text

    @property
    def refused(self) -> bool:
        """Whether that message is a warning or an error."""
        return self.find("message").accessibleName == "warning"

    def panel_width(self) -> int:
        """The width of the side panel, with its scroll bar."""
        self.settle()
        return self.scroll_area.width

    def clipped(self) -> list[str]:
        """The name, or else the text, of each label, button and check box on view that has too little room."""
        self.settle()

        def is_cut(widget: Any) -> bool:
            if widget.inherits("QLabel") and widget.wordWrap:
                return widget.height < widget.heightForWidth(widget.width)
            return widget.width < widget.minimumSizeHint.width()

        return [
            widget.objectName or widget.text
            for widget in descendants(self.panel)
            if any(map(widget.inherits, ("QLabel", "QPushButton", "QCheckBox"))) and not _is_fold(widget)
            if widget.visible and not any(each.collapsed for each in filter(_is_fold, ancestors(widget)))
            if is_cut(widget)
        ]

    # The views.

    def view(self, name: str = "Red") -> View:
        return View(name)

    def view_node(self, name: str = "Red") -> Any:
        return View(name).node

    def renderer(self, name: str = "Red") -> Any:
        return View(name).renderer

    def hover(self, ras: Sequence[float], view: str = "Red") -> Pixel:
        """Scroll a slice view to a position and move the mouse onto it. Returns where the mouse is."""
        shown = View(view)
        node = shown.node
        node.JumpSliceByOffsetting(*ras)
        if not shown.widget.rect.contains(*shown.pixel(ras)):
            node.JumpSliceByCentering(*ras)
        # Pan by under a pixel, so that the mouse is exactly on the position whatever the zoom.
        to_ras = slicer.util.arrayFromVTKMatrix(node.GetXYToRAS())
        xy = np.linalg.solve(to_ras, (*ras, 1))[:2]
        shift = (xy - np.round(xy)) * np.divide(node.GetFieldOfView(), node.GetDimensions())[:2]
        node.SetSliceOrigin(*np.add(node.GetXYZOrigin(), (*shift, 0)))
        send_mouse(shown.widget, qt.QEvent.MouseMove, shown.pixel(ras), NO_BUTTON, NO_BUTTON)
        return shown.pixel(ras)

    def click(self, ras: Sequence[float], view: str = "Red", *, wait: bool = True) -> None:
        """Click on a position in a slice view, and move the mouse out of it."""
        widget = View(view).widget
        send_click(widget, self.hover(ras, view))
        qt.QApplication.sendEvent(widget, qt.QEvent(qt.QEvent.Leave))
        if wait:
            self.settle()

    def click_lps(self, volume: Any, lps: Sequence[float], view: str = "Red", *, wait: bool = True) -> None:
        """Click on an LPS point of the volume's own frame."""
        from LungCADCoreLib.coordinates import to_world

        self.click(to_world(volume, lps), view, wait=wait)

    def drag(self, start: Sequence[float], end: Sequence[float], view: str = "Red") -> None:
        """Drag within the slice through `start`."""
        first, widget = self.hover(start, view), View(view).widget
        last = View(view).pixel(end)
        send_mouse(widget, qt.QEvent.MouseButtonPress, first, LEFT, LEFT)
        for pixel in (((first[0] + last[0]) // 2, (first[1] + last[1]) // 2), last):
            send_mouse(widget, qt.QEvent.MouseMove, pixel, NO_BUTTON, LEFT)
            slicer.app.processEvents()
        send_mouse(widget, qt.QEvent.MouseButtonRelease, last, LEFT, NO_BUTTON)
        qt.QApplication.sendEvent(widget, qt.QEvent(qt.QEvent.Leave))
        self.settle()

    def colour_at(self, ras: Sequence[float], view: str = "Red") -> tuple[int, ...]:
        """The RGB colour that a slice view draws at a position."""
        shown = View(view)
        shown.node.JumpSliceByOffsetting(*ras)
        x, y = shown.pixel(ras)
        return tuple(shown.pixels()[y, x].tolist())

    def screenshot(self, path: Path | str, widget: Any = None) -> None:
        """Save a picture of the window, or of one widget."""
        self.settle()
        if not (widget or slicer.util.mainWindow()).grab().save(str(path)):
            raise OSError(f"Cannot write {path}.")
