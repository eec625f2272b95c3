"""Painting and measuring the CT that is chosen in the scene. It needs no panel."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from HRCTParenchymaLib import masks
from HRCTParenchymaLib.display import Look, Overlay, Patch
from HRCTParenchymaLib.store import (
    LABEL_MAPS,
    LABELS,
    LOBES_FROM,
    MEASURED_FROM,
    MODULE,
    PAINTED_FROM,
    RESPONSE,
    ResultStore,
    remove_orphans,
    stores,
)
from lungcad.errors import InputError
from lungcad.export import export_parenchyma
from lungcad.files import unused_name
from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma.analysis import (
    Painting,
    measure_densitometry,
    with_expiration,
    with_segments,
    without_expiration,
)
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.preview import preview_slice
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.parenchyma.slices import NoLabelsError
from LungCADCoreLib import anatomy
from LungCADCoreLib.application import OWN_SEGMENTATION, rendering_paused
from LungCADCoreLib.coordinates import to_scan
from LungCADCoreLib.copies import check_intact
from LungCADCoreLib.jobs import Foreground, Task, Worker
from LungCADCoreLib.segments import lung_segments, named_labels, read_lungs, read_masks, visible_segments
from LungCADCoreLib.stamp import fingerprint
from LungCADCoreLib.state import CT, SceneState
from LungCADCoreLib.volumes import scan_of, voxels_of

LUNG_MASK, REGIONS, EXPIRATION = "LungMask", "Regions", "Expiration"
"""The roles of what the user can bring for a CT."""
MARKS = "Marks"
"""The role of a CT's teaching marks: a segmentation with one segment for each class, named as the class."""
DEFAULT_MODEL = "default"
_MODEL = "Model"
_REDRAW_S = 0.5
"""Between showings of the slices painted so far. Each showing holds up the window."""


class ParenchymaLogic:
    """Paints and measures the chosen CT, and keeps the results in the scene. It needs no panel.

    The methods named `..._task` read the scene at once, and return work that can run on any thread.
    """

    def __init__(self) -> None:
        self.state = SceneState(MODULE)
        self._store: ResultStore | None = None

    # What is chosen.

    @property
    def ct(self) -> Any:
        return self.state.reference(CT)

    def set_ct(self, volume: Any) -> None:
        """Choose the CT to analyse.

        Parameters
        ----------
        volume
            A `vtkMRMLScalarVolumeNode` in HU, or None.
        """
        self.state.set_reference(CT, volume)

    @property
    def store(self) -> ResultStore:
        if self.ct is None:
            raise InputError(_("Choose a CT first."))
        if self._store is None or self._store.volume is not self.ct:
            self._store = ResultStore(self.ct)
        return self._store

    @property
    def model(self) -> str:
        """The key of a shipped model, or the path of a model file."""
        return self.state.get(_MODEL, DEFAULT_MODEL)

    def set_model(self, model: str) -> None:
        self.state.set(_MODEL, model)

    def chosen(self, role: str) -> Any:
        """The CT's `LUNG_MASK`, `REGIONS` or `EXPIRATION`, or None."""
        return self.store.reference(role) if self.ct else None

    def choose(self, role: str, node: Any) -> None:
        if role == EXPIRATION and node is self.store.volume:
            raise InputError(_("The expiratory scan must be another volume than the CT itself."))
        self.store.set_reference(role, node)

    # The result and its display.

    @property
    def result(self) -> ParenchymaResult | None:
        """The CT's result. Numbers from lobes, regions or an expiratory scan that have since changed are left out."""
        result = self.store.result if self.ct else None
        if result is None:
            return None
        changed = self._changed_extras()
        result = without_expiration(result) if EXPIRATION in changed else result
        numbers = replace(result.numbers, segments=()) if REGIONS in changed else result.numbers
        if self._lobes_changed():
            response = tuple(row for row in numbers.response if "lobe" not in row.name)
            numbers = replace(numbers, lobes=(), heterogeneity=(), bullae=(), response=response)
        return replace(result, numbers=numbers)

    @property
    def needs_painting_again(self) -> bool:
        """Whether the model, the lung mask or the lobes have changed since the result was painted."""
        if self.result is None:
            return False
        return self.store.get(PAINTED_FROM) != self._painting_inputs() or self._lobes_changed()

    @property
    def needs_measuring(self) -> bool:
        return self.result is not None and any(map(self.chosen, self._changed_extras()))

    @property
    def overlay(self) -> Overlay:
        return Overlay(self.store, self.look)

    @property
    def look(self) -> Look:
        return Look.of(self.state)

    def set_look(self, **changes: Any) -> None:
        """Change how the overlay is shown. No number changes.

        Parameters
        ----------
        **changes
            New values for fields of `Look`, such as `opacity_percent=40` or `tinted=("NL",)`.

        Raises
        ------
        TypeError
            If `Look` has no such field.
        """
        replace(self.look, **changes).store(self.state)
        self.show()

    def switch_class(self, entry: TissueClass, on: bool) -> None:
        self.look.switched(entry, on).store(self.state)
        self.show()

    def show(self) -> None:
        if self.ct:
            self.overlay.show()

    def show_only_this_ct(self) -> None:
        """Show the CT's overlay, marks and lung mask, and hide those that would pass for its own."""
        for store in sorted(stores(), key=lambda store: store.volume is self.ct):  # two CTs may share a mask
            for node in filter(None, map(store.reference, (MARKS, LUNG_MASK))):
                node.SetDisplayVisibility(store.volume is self.ct)
        self.outline_masks()
        self.show()

    def outline_masks(self) -> None:
        """Draw the lung mask and the regions as outlines. Filled, their colours would pass for tissue classes."""
        for node in filter(None, map(self.chosen, (LUNG_MASK, REGIONS))):
            if node.GetDisplayNode():
                node.GetDisplayNode().SetVisibility2DFill(False)

    def class_at(self, world_ras: Sequence[float]) -> tuple[TissueClass, float] | None:
        """The class that the overlay's map has at a world position, and its confidence if it has one, or else 0."""
        result, shown = (self.store.result, self.overlay.map) if self.ct else (None, None)
        if result is None or shown is None:
            return None
        point = to_scan(self.ct, world_ras)
        if shown.role == LABELS or not result.grid.contains(point):
            return result.class_at(point)
        label = voxels_of(self.store.reference(shown.role).GetImageData())[tuple(result.grid.nearest_voxel(point))]
        return (shown.legend[label - 1], 0.0) if label else None

    def tidy(self, *, painting: bool) -> None:
        """Bring the module's nodes in line with whatever has happened to their CTs and to the last painting."""
        remove_orphans()
        outdated = False
        for store in stores():
            mask = store.reference(LUNG_MASK)
            for node in filter(None, (store.reference(MARKS), mask if mask and masks.is_our_lung_mask(mask) else None)):
                node.SetAttribute(OWN_SEGMENTATION, "true")  # older scenes lack it
            if not painting and Overlay(store, self.look).end_draft():
                Overlay(store, self.look).show()
            outdated |= not store.follow_ct()
        if self.chosen(RESPONSE) and EXPIRATION in self._changed_extras():
            self.store.keep_measured(without_expiration(self._required_result()))
            self.store.set(MEASURED_FROM, {**self.store.get(MEASURED_FROM, {}), EXPIRATION: None})
            self.show()
        if outdated:
            raise InputError(_("The CT has changed since it was painted, so its labels were removed. Paint it again."))

    # The work.

    def paint(self, *, allow_thick_slices: bool = False) -> ParenchymaResult:
        """Paint and measure the CT, and return when that is done. For scripts.

        Parameters
        ----------
        allow_thick_slices
            Whether to label slices over 3 mm thick.

        Returns
        -------
        The result, which the scene also keeps.

        Raises
        ------
        InputError
            If no CT is chosen, and as `lungcad.label_parenchyma` does.
        """
        self.painting_task(allow_thick_slices=allow_thick_slices)(Foreground())
        self.measuring_task()(Foreground())
        return self._required_result()

    def painting_task(self, first_ras: Sequence[float] | None = None, *, allow_thick_slices: bool = False) -> Task:
        """Label the CT, starting at a world position. A scan that can have no labels gets densitometry alone."""
        scan, store, model = scan_of(self.ct), self.store, self.model
        inputs, first = self._painting_inputs(), to_scan(self.ct, first_ras) if first_ras else None
        own, ct_then = self.chosen(LUNG_MASK), fingerprint(self.ct)
        parts = read_lungs(own, self.ct) if own else None
        known, shared_anatomy = anatomy.with_lungs(self.ct), self._anatomy_task(has_own_lungs=bool(own))
        replace(self.look, visible=True, map_role=LABELS).store(self.state)
        overlay = self.overlay
        overlay.end_draft()

        def draw(legend: tuple[TissueClass, ...], patches: list[Patch]) -> None:
            Overlay(store, self.look).extend_draft(legend, patches)

        @rendering_paused()
        def keep(result: ParenchymaResult, lobes_stamp: int | None) -> None:
            overlay.end_draft()
            store.keep(result, ct_then)
            store.set(PAINTED_FROM, inputs)
            store.set(MEASURED_FROM, None)
            store.set(LOBES_FROM, lobes_stamp)
            Overlay(store, self.look).show()

        def work(worker: Worker) -> None:
            lungs = named_labels(parts, scan.grid) if parts else None
            preview = None
            if first is not None and not own:  # finding and measuring the whole lung first would take too long
                preview = preview_slice(scan, first, model=model, allow_thick_slices=allow_thick_slices)
            if preview:
                worker.post(partial(draw, preview.legend, [(preview.box, preview.labels)]))
            try:
                # The slices need no lobes, so the one in view does not wait for them.
                ready = known if known and not own else True
                painting = Painting(scan, None, allow_thick_slices, model=model, lungs=lungs, anatomy=ready)
            except NoLabelsError:
                found, stamp = shared_anatomy(worker)
                worker.post(partial(keep, measure_densitometry(scan, lungs=lungs, anatomy=found or True), stamp))
                return
            _paint_slices(painting, first, partial(draw, painting.legend), worker)
            found, stamp = shared_anatomy(worker)
            worker.post(partial(keep, painting.result(found, worker.progress), stamp))

        return work

    def _anatomy_task(self, *, has_own_lungs: bool) -> Callable[[Worker], tuple[Anatomy | None, int | None]]:
        """The scene's anatomy if painting is to use it, and the stamp of its lobes.

        Painting finds the lobes of the user's own lung mask, unless the reader has brought or corrected the scene's.
        """
        find = anatomy.anatomy_task(self.ct)

        def work(worker: Worker) -> tuple[Anatomy | None, int | None]:
            try:
                found = find(worker)
            except InputError:  # the automatic mask has failed, and the user's own may still serve
                return None, None
            return found if anatomy.is_readers(found) or not has_own_lungs else None, anatomy.stamps(found)["lobes"]

        return work

    def measuring_task(self) -> Task:
        """Add the numbers by the user's regions, and air trapping and the response map from the expiratory scan."""
        scan, store, before = scan_of(self.ct), self.store, self._required_result()
        inputs, changed = self._extra_inputs(), self._changed_extras()
        regions, expiration = (self.chosen(role) if role in changed else None for role in (REGIONS, EXPIRATION))
        parts = read_masks(regions, self.ct, visible_segments(regions)) if regions else []
        if regions and not parts:
            raise InputError(_("The regions have no visible segment with anything in it."))
        expiratory = scan_of(expiration) if expiration else None
        if expiratory and scan.info.is_other_patient(expiratory.info):
            raise InputError(_("The expiratory scan is of another patient: the two patient IDs differ."))

        shared_anatomy = self._anatomy_task(has_own_lungs=before.own_lungs)

        @rendering_paused()
        def keep(result: ParenchymaResult) -> None:
            store.keep_measured(result)
            store.set(MEASURED_FROM, inputs)
            if expiratory and result.response_array is not None:
                replace(self.look, visible=True, map_role=RESPONSE).store(self.state)
            self.show()

        def work(worker: Worker) -> None:
            rows = list(before.numbers.segments)
            for image, names in masks.layers(parts, scan.grid):
                rows += with_segments(before, scan, image, names).numbers.segments
            result = replace(before, numbers=replace(before.numbers, segments=tuple(rows)))
            if expiratory:
                found, _stamp = shared_anatomy(worker)
                result = with_expiration(result, expiratory, scan=scan, anatomy=found, progress=worker.progress)
            worker.post(partial(keep, result))

        return work

    def lung_mask_task(self) -> Task:
        """Make the automatic lung mask a segmentation that can be edited, and choose it as `LUNG_MASK`."""
        scan, store, result = scan_of(self.ct), self.store, self.result
        was_current = not self.needs_painting_again

        def keep(lungs: Any) -> None:
            store.set_reference(LUNG_MASK, masks.add_lung_segmentation(store.volume, lungs, scan.grid))
            if was_current:
                store.set(PAINTED_FROM, self._painting_inputs())

        if result and was_current:
            return lambda worker: worker.post(partial(keep, result.lung_array))
        find = anatomy.anatomy_task(self.ct)
        return lambda worker: worker.post(partial(keep, find(worker).lungs))

    def export_task(self, parent: Path, *, show_patient_name: bool = False) -> Task:
        """Write the report and all other files into a new folder under `parent`. The work returns an `Exported`."""
        scan, result = scan_of(self.ct), self._required_result()
        for node in filter(None, map(self.store.reference, LABEL_MAPS)):  # a saved scene's files may be damaged too
            check_intact(node)
        folder = unused_name(parent / "lungcad-parenchyma")
        return lambda _worker: export_parenchyma(folder, scan, result, show_patient_name=show_patient_name)

    def _required_result(self) -> ParenchymaResult:
        result = self.result
        if result is None:
            raise InputError(_("Paint the CT first."))
        return result

    def _painting_inputs(self) -> dict[str, Any]:
        own = self.chosen(LUNG_MASK)
        return {_MODEL: self.model, LUNG_MASK: own and masks.signature(own, lung_segments(own))}

    def _lobes_changed(self) -> bool:
        now = anatomy.stamp(self.ct, "lobes")
        return now is not None and self.store.get(LOBES_FROM, now) != now

    def _extra_inputs(self) -> dict[str, Any]:
        regions, expiration = self.chosen(REGIONS), self.chosen(EXPIRATION)
        return {
            REGIONS: regions and masks.signature(regions, visible_segments(regions)),
            EXPIRATION: expiration and fingerprint(expiration),
        }

    def _changed_extras(self) -> list[str]:
        measured = self.store.get(MEASURED_FROM, {})
        return [role for role, now in self._extra_inputs().items() if measured.get(role) != now]


def _paint_slices(painting: Painting, first: Any, draw: Callable[[list[Patch]], None], worker: Worker) -> None:
    patches: list[Patch] = []
    drawn_s = -_REDRAW_S
    for done, box in enumerate(painting.paint(first), 1):
        worker.progress(done, painting.slice_count)
        patches.append((box, painting.label_array[box]))
        # Drawing every slice would slow the painting.
        if time.monotonic() - drawn_s >= _REDRAW_S or done == painting.slice_count:
            worker.post(partial(draw, patches))
            patches, drawn_s = [], time.monotonic()
