"""Every use of the Slicer application and its layout. The rest of the extension needs only the MRML scene."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer

AXIAL_VIEW = "Red"
PRIOR_VIEW = "Yellow"
"""Where the prior scan appears beside `AXIAL_VIEW`."""


def process_events() -> None:
    slicer.app.processEvents()


def main_window() -> Any:
    """The main window, or None where Slicer runs without one."""
    return slicer.util.mainWindow()


def module_logic(name: str) -> Any:
    """The logic of one of Slicer's own modules, such as "Colors" or "Markups"."""
    return slicer.app.applicationLogic().GetModuleLogic(name)


def dicom_file(instance_uid: str) -> Path | None:
    """The file that Slicer's DICOM database holds for this instance."""
    database = getattr(slicer, "dicomDatabase", None)
    path = database.fileForInstance(instance_uid) if database and database.isOpen else ""
    return Path(path) if path else None


@contextmanager
def rendering_paused() -> Iterator[None]:
    """Draw the views once, after the block."""
    slicer.app.pauseRender()
    try:
        yield
    finally:
        slicer.app.resumeRender()


def slice_node(view: str) -> Any:
    """The node of the slice view "Red", "Yellow" or "Green", or None where there is no such view."""
    return slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLSliceNode")


def slice_centre_ras(view: str = AXIAL_VIEW) -> tuple[float, ...] | None:
    """The world position in the middle of a slice view."""
    node = slice_node(view)
    return tuple(node.GetSliceToRAS().GetElement(row, 3) for row in range(3)) if node else None


def show_volume(volume: Any) -> None:
    """Make this the background of the slice views. Views that show it already keep their place and zoom."""
    layouts = slicer.app.layoutManager()
    for view in layouts.sliceViewNames() if layouts else ():
        _show_in(view, volume)


def is_on_view(volume: Any) -> bool:
    """Whether the axial view shows this volume."""
    layers = slicer.mrmlScene.GetSingletonNode(AXIAL_VIEW, "vtkMRMLSliceCompositeNode")
    return layers is not None and layers.GetBackgroundVolumeID() == volume.GetID()


def zoom_out(view_node: Any) -> None:
    """Fit a slice view to its volume, staying on the same slice."""
    offset_mm = view_node.GetSliceOffset()
    slicer.app.applicationLogic().GetSliceLogic(view_node).FitSliceToBackground()
    view_node.SetSliceOffset(offset_mm)


def look_at(ras: Sequence[float], width_mm: float) -> None:
    """Centre the 3D views on a world position and frame this width, keeping their direction."""
    for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera = node.GetCamera()
        distance_mm = 2 * width_mm  # about fills Slicer's view angle of 30 degrees
        direction = camera.GetDirectionOfProjection()
        camera.SetFocalPoint(*ras)
        camera.SetPosition(*(at - distance_mm * along for at, along in zip(ras, direction, strict=True)))
        camera.SetParallelScale(width_mm / 2)
        node.ResetClippingRange()


def is_side_by_side() -> bool:
    layouts = slicer.app.layoutManager()
    return bool(layouts) and layouts.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView


def show_side_by_side(current: Any, prior: Any) -> None:
    """Show two volumes in two axial views, `AXIAL_VIEW` and `PRIOR_VIEW`."""
    if layouts := slicer.app.layoutManager():
        layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
        process_events()  # the views take their new size, which fitting depends on
        for view, volume in ((AXIAL_VIEW, current), (PRIOR_VIEW, prior)):
            if slice_node(view).GetOrientation() != "Axial":
                slice_node(view).SetOrientation("Axial")
            _show_in(view, volume)


def leave_side_by_side(current: Any) -> None:
    """Go back to the four views of one volume."""
    if is_side_by_side():
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        process_events()
        slice_node(PRIOR_VIEW).SetOrientation("Sagittal")
        show_volume(current)


def _show_in(view: str, volume: Any) -> None:
    logic = slicer.app.layoutManager().sliceWidget(view).sliceLogic()
    layers, volume_id = logic.GetSliceCompositeNode(), volume.GetID() if volume else None
    if layers.GetBackgroundVolumeID() != volume_id:
        layers.SetBackgroundVolumeID(volume_id)
        layers.SetLabelVolumeID(None)  # the labels of the last volume would pass for this one's
        logic.FitSliceToBackground()


def edit_segments(segmentation: Any, volume: Any, segment_id: str | None = None) -> None:
    """Open Segment Editor on a segmentation."""
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(volume)
    if segment_id:
        editor.setCurrentSegmentID(segment_id)


def copy_text(text: str) -> None:
    qt.QApplication.clipboard().setText(text)


def open_file(path: Path) -> None:
    """Open a local file or folder in the user's own application for it."""
    if not slicer.app.testingEnabled():
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))


def choose_folder(title: str) -> Path | None:
    return _chosen(qt.QFileDialog.getExistingDirectory(main_window(), title))


def choose_file(title: str, name_filter: str) -> Path | None:
    return _chosen(qt.QFileDialog.getOpenFileName(main_window(), title, "", name_filter))


def choose_new_file(title: str, name: str, name_filter: str) -> Path | None:
    """Ask where to save a file. The dialog asks before it names one that exists."""
    return _chosen(qt.QFileDialog.getSaveFileName(main_window(), title, name, name_filter))


def _chosen(path: str) -> Path | None:
    return Path(path) if path else None


def confirm(question: str) -> bool:
    """Ask for OK or Cancel. Under test the answer is OK."""
    return slicer.app.testingEnabled() or slicer.util.confirmOkCancelDisplay(question)
