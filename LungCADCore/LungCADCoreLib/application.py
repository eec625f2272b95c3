"""Every use of the Slicer application and its layout. The rest of the extension needs only the MRML scene."""

import html
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

AXIAL_VIEW = "Red"
PRIOR_VIEW = "Yellow"
"""Where the prior scan appears beside `AXIAL_VIEW`."""
OWN_SEGMENTATION = "LungCAD.Own"
"""The attribute of a segmentation that Segment Editor must not pick by itself."""
_NESTED_LAYOUTS = 8
"""From a label in a row of a page, through our panel and Slicer's, to the main window."""


@dataclass
class _Session:
    """What the extension has changed in the application, beyond the scene."""

    layout_before: int | None = None
    orientations_before: dict[str, str] = field(default_factory=dict)
    aimed_at: Any = None
    """The segmentation that a button of ours opened in Segment Editor."""
    panel_px: int | None = None
    """The side panel's width before that."""
    test_settings: dict[str, str] = field(default_factory=dict)


session = _Session()


def start() -> None:
    """Begin to watch the application. A scene needs this even if neither panel is ever opened."""
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, lambda *_event: _on_scene_closing())
    slicer.app.connect("aboutToQuit()", _on_quit)
    if layers := slicer.mrmlScene.GetSingletonNode(AXIAL_VIEW, "vtkMRMLSliceCompositeNode"):
        layers.AddObserver("ModifiedEvent", lambda *_event: _update_legends())
    if main_window():
        main_window().moduleSelector().connect("moduleSelected(QString)", _on_module_selected)


def _update_legends() -> None:
    """A legend does not notice by itself that its labels have entered or left a view, as in Segment Editor."""
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()


def _on_scene_closing() -> None:
    _restore_layout()
    release_editor()


def _on_quit() -> None:
    if is_side_by_side() and session.layout_before is not None:  # the window has just saved it for the next start
        qt.QSettings().setValue("MainWindow/layout", session.layout_before)


def remembered(key: str) -> str | None:
    """A text from the user's settings. Tests have settings of their own, in memory."""
    if slicer.app.testingEnabled():
        return session.test_settings.get(key)
    return qt.QSettings().value(f"LungCAD/{key}") or None


def remember(key: str, text: str) -> None:
    if slicer.app.testingEnabled():
        session.test_settings[key] = text
    else:
        qt.QSettings().setValue(f"LungCAD/{key}", text)


def process_events() -> None:
    slicer.app.processEvents()


def main_window() -> Any:
    """The main window, or None where Slicer runs without one."""
    return slicer.util.mainWindow()


def has_dialog() -> bool:
    """Whether a modal dialog is open, such as the progress of loading."""
    return qt.QApplication.activeModalWidget() is not None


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
        # A slice that has moved also asks by a queued call to be drawn, which would draw it a second time.
        layouts = slicer.app.layoutManager()
        for view in layouts.sliceViewNames() if layouts else ():
            qt.QApplication.sendPostedEvents(_slice_widget(view).sliceView(), qt.QEvent.MetaCall)
        slicer.app.resumeRender()


def lay_out_now() -> None:
    """Give every widget its final place. Qt would take a turn of the event loop, and paint, for each nested layout."""
    for _level in range(_NESTED_LAYOUTS):
        qt.QApplication.sendPostedEvents(None, qt.QEvent.LayoutRequest)


def slice_node(view: str) -> Any:
    """The node of the slice view "Red", "Yellow" or "Green", or None where there is no such view."""
    return slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLSliceNode")


def slice_renderer(view: str) -> Any:
    """The `vtkRenderer` of a slice view, or None where there is no such view."""
    widget = _slice_widget(view)
    return widget.sliceView().renderWindow().GetRenderers().GetFirstRenderer() if widget else None


def render_soon(view: str) -> None:
    """Draw a slice view again, after a change to its renderer."""
    if widget := _slice_widget(view):
        widget.sliceView().scheduleRender()


def _slice_widget(view: str) -> Any:
    layouts = slicer.app.layoutManager()
    return layouts.sliceWidget(view) if layouts else None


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


def views_of(volume: Any) -> list[Any]:
    """The nodes of the 3D views, and of the slice views that show this volume."""
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    slices = [slice_node(each.GetLayoutName()) for each in layers if each.GetBackgroundVolumeID() == volume.GetID()]
    return [*slicer.util.getNodesByClass("vtkMRMLViewNode"), *filter(None, slices)]


def jump_to(ras: Sequence[float]) -> None:
    """Scroll every slice view to a world position."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        node.JumpSliceByOffsetting(*ras)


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


def show_directions() -> None:
    """Give the 3D views a cube that names the sides, in place of Slicer's box, which cannot be fitted to the lungs."""
    for view in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        if view.GetBoxVisible():
            view.SetBoxVisible(False)
            view.SetAxisLabelsVisible(False)
            view.SetOrientationMarkerType(view.GetOrientationMarkerType() or view.OrientationMarkerTypeCube)


def is_side_by_side() -> bool:
    layouts = slicer.app.layoutManager()
    return bool(layouts) and layouts.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView


def show_side_by_side(current: Any, prior: Any) -> None:
    """Show two volumes in two axial views, `AXIAL_VIEW` and `PRIOR_VIEW`."""
    if layouts := slicer.app.layoutManager():
        if not is_side_by_side():
            session.layout_before = layouts.layout
            views = [view for view in (AXIAL_VIEW, PRIOR_VIEW) if slice_node(view)]
            session.orientations_before = {view: slice_node(view).GetOrientation() for view in views}
        layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
        process_events()  # the views take their new size, which fitting depends on
        for view, volume in ((AXIAL_VIEW, current), (PRIOR_VIEW, prior)):
            if slice_node(view).GetOrientation() != "Axial":
                slice_node(view).SetOrientation("Axial")
            _show_in(view, volume)


def leave_side_by_side(current: Any) -> None:
    """Go back to the layout that was there before, with one volume in it."""
    if is_side_by_side():
        if session.layout_before is None:  # the scene was saved side by side
            session.layout_before = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
            session.orientations_before = {PRIOR_VIEW: "Sagittal"}
        _restore_layout()
        process_events()
        show_volume(current)


def _restore_layout() -> None:
    layout, session.layout_before = session.layout_before, None
    if layout is not None and is_side_by_side():
        slicer.app.layoutManager().setLayout(layout)
        for view, orientation in session.orientations_before.items():
            if orientation != "Reformat":
                slice_node(view).SetOrientation(orientation)


def _show_in(view: str, volume: Any) -> None:
    logic = _slice_widget(view).sliceLogic()
    layers, volume_id = logic.GetSliceCompositeNode(), volume.GetID() if volume else None
    if layers.GetBackgroundVolumeID() != volume_id:
        layers.SetBackgroundVolumeID(volume_id)
        layers.SetLabelVolumeID(None)  # the labels of the last volume would pass for this one's
        logic.FitSliceToBackground()


def edit_segments(segmentation: Any, volume: Any, segment_id: str | None = None) -> None:
    """Open Segment Editor on a segmentation. It stays there until `release_editor`."""
    session.aimed_at = segmentation
    if session.panel_px is None and (dock := _side_panel()):
        session.panel_px = dock.width
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(volume)
    if segment_id:
        editor.setCurrentSegmentID(segment_id)
    editor.setUndoEnabled(True)  # this clears the history, whose states are older than our own changes


def release_editor() -> None:
    """The edit is over: from now on the toolbar's Segment Editor opens none of our segmentations."""
    session.aimed_at = None


def restore_panel_width() -> None:
    """Segment Editor's tools widen the side panel, and Slicer never narrows it again."""
    width_px, session.panel_px = session.panel_px, None
    if width_px and (dock := _side_panel()):
        # The editor's width holds until the event loop has laid out the next module.
        qt.QTimer.singleShot(0, lambda: main_window().resizeDocks([dock], [width_px], qt.Qt.Horizontal))


def _side_panel() -> Any:
    children = main_window().children() if main_window() else ()
    return next((child for child in children if child.objectName == "PanelDockWidget"), None)


def users_segmentations() -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if not (node.GetAttribute(OWN_SEGMENTATION) or node.GetHideFromEditors())]


def _on_module_selected(name: str) -> None:
    """Segment Editor opens the scene's first segmentation by itself, and there a new segment overwrites the rest."""
    if name != "SegmentEditor" or session.aimed_at is not None:
        return
    editor = slicer.util.getModuleWidget(name).editor
    opened = editor.mrmlSegmentEditorNode().GetSegmentationNode()  # its own list passes over a hidden one
    if opened and opened.GetAttribute(OWN_SEGMENTATION):
        volume = editor.sourceVolumeNode()
        users = users_segmentations()
        editor.setSegmentationNode(users[0] if users else slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
        if editor.sourceVolumeNode() is None:
            editor.setSourceVolumeNode(volume)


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
    """Ask where to save a file, and before replacing one. It gets the suffix of the proposed `name`."""
    path, suffix = _chosen(_ask_save_name(title, name, name_filter)), Path(name).suffix
    if path is None or path.suffix.lower() == suffix:
        return path
    path = path.with_name(path.name + suffix)  # the dialog has not asked about this name
    return None if path.exists() and not confirm(_("Replace {name}?").format(name=path.name)) else path


def _ask_save_name(title: str, name: str, name_filter: str) -> str:
    return qt.QFileDialog.getSaveFileName(main_window(), title, name, name_filter)


def _chosen(path: str) -> Path | None:
    return Path(path) if path else None


def ask_name(title: str, question: str, offered: Sequence[str]) -> str:
    """Ask for one of these names or a new one. It is empty if the user gives none, and under test."""
    if slicer.app.testingEnabled():
        return ""
    dialog = qt.QInputDialog(main_window())
    dialog.setWindowTitle(title)
    dialog.setLabelText(f"<qt>{html.escape(question).replace('? ', '?<br>')}</qt>")
    dialog.setComboBoxItems(["", *offered])
    dialog.setComboBoxEditable(True)
    name = dialog.textValue().strip() if dialog.exec_() else ""
    dialog.deleteLater()
    return name


def confirm(question: str) -> bool:
    """Ask for OK or Cancel. Under test the answer is OK."""
    return slicer.app.testingEnabled() or slicer.util.confirmOkCancelDisplay(question)
