"""What both panels have: the CT selector, messages, a progress bar, keys, and a watch on the scene."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Protocol

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from lungcad.errors import InputError
from lungcad.notices import RESEARCH_USE
from LungCADCoreLib import anatomy, application, damage_check, widgets
from LungCADCoreLib.jobs import Job
from LungCADCoreLib.messages import MessageBar
from LungCADCoreLib.sample import load_phantom
from LungCADCoreLib.selectors import Selectors
from LungCADCoreLib.state import CT, SceneState
from LungCADCoreLib.volumes import apply_lung_window, forget_headers, loaded_cts, scan_of

_CT_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
)
_LOADING_MS = 300
"""Between looks at whether a dialog that loads volumes has closed."""


class Part(Protocol):
    """A piece of a panel that looks after itself."""

    def refresh(self) -> None: ...

    def stop(self) -> None:
        """End any tool: the module is left, or the CT is changed."""


class Panel(VTKObservationMixin):
    """The base of a module's panel. The scene is the only state: `refresh` shows it, and actions change it.

    A subclass adds its widgets to `layout`, with `messages.widget` and `progress_row` where they belong, and calls
    `finish`. The module's widget forwards `enter`, `exit` and `cleanup`.
    """

    _carried_ct: ClassVar[Any] = None
    """The CT of the panel that was left last, until the next one is entered."""

    def __init__(self, state: SceneState) -> None:
        super().__init__()
        self.state = state
        self.job: Job | None = None
        self.messages = MessageBar()
        self.widget = qt.QWidget()
        self.layout = qt.QVBoxLayout(self.widget)
        self.layout.setContentsMargins(0, 0, 0, 0)
        self._size_watcher = widgets.hold_size(self.widget)
        self.parts: list[Part] = []
        self._backgrounds: dict[Any, str | None] = {}
        self.entered = False
        self._ct_arrived = False
        self._shortcuts: list[Any] = []
        self._selectors = Selectors(self.cancel)
        self._watched_ct: Any = None

        tip, chosen = _("The chest CT to read."), partial(state.reference, CT)
        self.ct_selector = self.selector(
            "vtkMRMLScalarVolumeNode", "ctSelector", tip, _("Choose a CT"), chosen, self._on_ct_selected
        )
        sample = self.button(_("Sample"), "sampleButton", _("Load a generated chest phantom."), self._load_sample)
        self.layout.addWidget(widgets.row(qt.QLabel(_("CT:")), self.ct_selector, sample))

        self._progress_bar = widgets.named(qt.QProgressBar(), "progressBar", _("How much of the work is done."))
        cancel = self.button(_("Cancel"), "cancelButton", _("Stop this work."), self.cancel)
        self.progress_row = widgets.row(self._progress_bar, cancel)
        self.progress_row.visible = False

        self._refresh_timer = qt.QTimer()
        self._refresh_timer.setSingleShot(True)
        self._refresh_timer.connect("timeout()", self.update)

    def finish(self) -> None:
        """End the layout, start watching the scene, and show it."""
        self.layout.addStretch(1)
        self.layout.addWidget(widgets.label(RESEARCH_USE, "researchUse"))
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.NodeAddedEvent, self._on_node_added)
        for event in (scene.EndCloseEvent, scene.EndImportEvent, scene.EndBatchProcessEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, self.update_soon)
        for observers in (anatomy.observers, damage_check.observers):
            observers.append(self.update_soon)
        self.update()

    # For subclasses to fill in.

    def refresh(self) -> None:
        """Make the widgets show the scene. It is called after every action and whenever the scene changes."""
        raise NotImplementedError

    def set_ct(self, volume: Any) -> None:
        """Take the volume that the user chose, or None, into the state under the role `CT`."""
        self.state.set_reference(CT, volume)

    def ct_shown(self) -> None:
        """Called once a newly chosen CT is in the views."""

    def views_changed(self) -> None:
        """Called before the next refresh whenever a slice view is given another scan while the module is open."""

    # Wiring.

    def action(self, call: Callable[..., Any]) -> Callable[..., None]:
        """`call` as something the user does: the last message goes, errors are shown, and the panel is refreshed."""

        def act(*arguments: Any) -> None:
            self.messages.clear()
            with self.messages.errors():
                call(*arguments)
            self.update()

        return act

    def on(self, widget: Any, signal: str, call: Callable[..., Any]) -> None:
        """Make `call` the action of a signal such as "toggled(bool)". It gets exactly that signal's arguments."""
        widget.connect(signal, self.action(call))

    def button(self, text: str, name: str, tooltip: str, call: Callable[[], Any]) -> Any:
        widget = widgets.named(qt.QPushButton(text), name, tooltip)
        self.on(widget, "clicked()", call)
        return widget

    def selector(
        self, node_type: str, name: str, tooltip: str, none_text: str, read: Callable[[], Any], call: Callable[..., Any]
    ) -> Any:
        """A list of nodes that shows what `read` gives. `call` gets any other node that the user chooses, or None.

        If its node is deleted, it shows `none_text` and the running job is cancelled.
        """
        act = self.action(call)

        def write(node: Any) -> None:
            with self.messages.errors():
                if node is not read():
                    act(node)

        return widgets.named(self._selectors.add(node_type, none_text, read, write), name, tooltip)

    def add_shortcut(self, key: str, call: Callable[[], Any]) -> None:
        """A key that works anywhere in the window while this module is open."""
        shortcut = qt.QShortcut(application.main_window() or self.widget)
        shortcut.setKey(qt.QKeySequence(key))
        shortcut.enabled = False
        self.on(shortcut, "activated()", call)
        self._shortcuts.append(shortcut)

    def update(self) -> None:
        """Show the scene now, unless it is half loaded or half closed."""
        self._refresh_timer.stop()
        if slicer.mrmlScene.IsBatchProcessing():
            return
        with application.rendering_paused():
            with self.messages.errors():
                self._choose_only_ct()
            with self.messages.errors():
                self._follow_anatomy()
            with self.messages.errors():
                self._watch_ct()
                self.progress_row.visible = self.busy
                self.refresh()
            for show in (*(part.refresh for part in self.parts), self._selectors.show):
                with self.messages.errors():
                    show()
            application.lay_out_now()

    def update_soon(self, *_event: Any) -> None:
        """Show the scene once control is back in the event loop. It can serve as a VTK observer."""
        self._refresh_timer.start(0)

    def return_to_ct(self) -> None:
        """Show the CT if loading or another module has left another scan on view, which would pass for it."""
        volume = self.state.reference(CT)
        if volume and not application.is_on_view(volume):
            application.show_volume(volume)
            self.ct_shown()

    # Long work.

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.running

    def run(self, title: str, work: Callable[[Job], Any], on_done: Callable[[Any], Any] | None = None) -> None:
        """Run `work(job)` in the background, in place of any running job, with progress and a cancel button.

        Closing the scene, or changing or deleting the CT, cancels it.
        """
        self.cancel()
        self._progress_bar.setRange(0, 0)
        self._progress_bar.format = f"{title} %p%"
        self.job = Job(work, self.action(on_done or (lambda _result: None)), self._on_job_failed, self._show_progress)
        self.progress_row.visible = True

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
        self.update_soon()

    def _on_job_failed(self, error: Exception) -> None:
        self.update()
        self.messages.show_error(error)

    def _show_progress(self, done: int, total: int) -> None:
        self._progress_bar.setRange(0, total)
        self._progress_bar.value = done

    # The module's life.

    def enter(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = True
        self.entered = self._ct_arrived = True
        application.release_editor()
        application.restore_panel_width()
        carried, Panel._carried_ct = Panel._carried_ct, None
        with self.messages.errors():
            if carried and slicer.mrmlScene.IsNodePresent(carried) and carried is not self.state.reference(CT):
                self.messages.clear()
                self._on_ct_selected(carried)
            self.return_to_ct()
        self.removeObservers(self._on_layers_modified)
        for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            self._backgrounds[layers] = layers.GetBackgroundVolumeID()
            self.addObserver(layers, vtk.vtkCommand.ModifiedEvent, self._on_layers_modified)
        self.update()

    def exit(self) -> None:
        if self.entered:
            Panel._carried_ct = self._watched_ct
        self.entered = False
        self.removeObservers(self._on_layers_modified)
        for part in self.parts:
            part.stop()
        for shortcut in self._shortcuts:
            shortcut.enabled = False

    def cleanup(self) -> None:
        self.exit()
        self.cancel()
        self.removeObservers()
        for observers in (anatomy.observers, damage_check.observers):
            with suppress(ValueError):
                observers.remove(self.update_soon)
        self.widget.removeEventFilter(self._size_watcher)
        self._selectors.close()
        self._refresh_timer.stop()
        for shortcut in self._shortcuts:
            shortcut.setParent(None)
        self._shortcuts.clear()

    def _follow_anatomy(self) -> None:
        anatomy.tidy()
        if self.entered and (volume := self.state.reference(CT)):
            with suppress(InputError):  # choosing the CT has said why, and so does every action on it
                anatomy.find_soon(volume)

    def _on_layers_modified(self, layers: Any, _event: str) -> None:
        # Slicer's own controls change the scan in a view, and leave whatever lies above it.
        if self._backgrounds[layers] != layers.GetBackgroundVolumeID():
            self._backgrounds[layers] = layers.GetBackgroundVolumeID()
            self.views_changed()
            self.update_soon()

    def _watch_ct(self) -> None:
        volume = self.state.reference(CT)
        if volume is not self._watched_ct:
            for event in _CT_EVENTS:
                if self._watched_ct:
                    self.removeObserver(self._watched_ct, event, self.update_soon)
                if volume:
                    self.addObserver(volume, event, self.update_soon)
            self._watched_ct = volume

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, _scene: Any, _event: str, node: Any) -> None:
        if node.GetClassName() == "vtkMRMLScalarVolumeNode":
            self._ct_arrived = True
        if self._ct_arrived:  # its display node comes once it has its voxels
            self.update_soon()

    def _choose_only_ct(self) -> None:
        """Only on entering or loading: the scan that is left when the CT is deleted may be another patient's."""
        if self.entered and self._ct_arrived and application.has_dialog():
            self._refresh_timer.start(_LOADING_MS)  # the volume is half made, and others may follow it
        elif self.entered and self._ct_arrived and not damage_check.is_checking():  # choosing would wait for that
            volumes = [] if self.state.reference(CT) else loaded_cts()
            self._ct_arrived = not (volumes or self.state.reference(CT))
            if len(volumes) == 1:
                self._on_ct_selected(volumes[0])

    def _load_sample(self) -> None:
        self.ct_selector.setCurrentNode(load_phantom())

    def _on_ct_selected(self, volume: Any) -> None:
        self.cancel()
        for part in self.parts:
            part.stop()
        self.set_ct(volume)
        if volume and volume is self.state.reference(CT):
            apply_lung_window(volume)
            application.show_volume(volume)
            self.ct_shown()
            forget_headers()
            scan_of(volume)  # reads the headers before the first click, and says at once what is wrong

    def _on_scene_closing(self, *_event: Any) -> None:
        self.cancel()
        self.messages.clear()
        Panel._carried_ct = None
        anatomy.stop()
        forget_headers()
