"""The overlay. Changing how it looks never computes a label."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from HRCTParenchymaLib.maps import Map, maps_of
from HRCTParenchymaLib.store import COLOURS, DRAFT, DRAFT_COLOURS, GREYED, LABEL_MAPS, LABELS, ResultStore
from lungcad.errors import InputError
from lungcad.parenchyma.legend import UNSURE_COLOUR, Colour, TissueClass
from lungcad.parenchyma.result import ParenchymaResult
from LungCADCoreLib import application
from LungCADCoreLib.contents_display import Contents
from LungCADCoreLib.state import SceneState, add_colour_table, set_colours
from LungCADCoreLib.volumes import grid_of, voxels_of

_LOOK, _GREYED_BELOW = "Look", "GreyedBelow"
Patch = tuple[tuple[slice, ...], np.ndarray]
"""A box of the CT, and its labels."""


@dataclass(frozen=True)
class Look:
    """How the user wants every overlay shown."""

    visible: bool = True
    opacity_percent: int = 60
    confidence_percent: int = 0
    """A voxel of lower confidence than this is grey."""
    hidden: tuple[str, ...] = ()
    """The names of the diseases that are switched off."""
    tinted: tuple[str, ...] = ()
    """The names of the normal classes that are switched on."""
    map_role: str = LABELS
    """Which of the result's maps to show."""
    in_3d: bool = True

    def tints(self, entry: TissueClass) -> bool:
        return entry.name not in self.hidden if entry.tinted else entry.name in self.tinted

    def switched(self, entry: TissueClass, on: bool) -> "Look":
        """This look with a class switched on or off."""
        field = "hidden" if entry.tinted else "tinted"
        others = tuple(name for name in getattr(self, field) if name != entry.name)
        changes: dict[str, Any] = {field: others if on == entry.tinted else (*others, entry.name)}
        return replace(self, **changes)

    @classmethod
    def of(cls, state: SceneState) -> "Look":
        try:
            stored = state.get(_LOOK, {})
            return cls(**{**stored, **{key: tuple(stored.get(key, ())) for key in ("hidden", "tinted")}})
        except (InputError, TypeError, AttributeError):  # a damaged scene loses only its look
            return cls()

    def store(self, state: SceneState) -> None:
        state.set(_LOOK, asdict(self))


class Overlay:
    """One CT's labels in the label layer of the slice views that show that CT."""

    def __init__(self, store: ResultStore, look: Look) -> None:
        self._store, self._look = store, look

    @property
    def map(self) -> Map | None:
        """The map that the look asks for, or else the result's first."""
        maps = maps_of(self._store.result)
        return next((each for each in maps if each.role == self._look.map_role), maps[0] if maps else None)

    @property
    def shown(self) -> Any:
        """The label map on view: the one being painted, else a copy with grey in it, else the map itself."""
        role = shown.role if (shown := self.map) else LABELS
        roles = (DRAFT, GREYED, LABELS) if role == LABELS else (DRAFT, role)
        return next(filter(None, map(self._store.reference, roles)), None)

    @property
    def contents(self) -> Contents | None:
        """The tinted diseases, for the 3D view. A single slice, or slices with gaps, have no shape there."""
        shown, result = self.map, self._store.result
        if not (shown and result and self._look.in_3d) or result.numbers.whole.volume_ml is None:
            return None
        classes = tuple(entry for entry in shown.legend if entry.tinted and self._look.tints(entry))
        return Contents(self._store.reference(shown.role), classes)

    def show(self) -> None:
        look, result, shown = self._look, self._store.result, self.map
        if self._store.reference(DRAFT) is None and result and shown:
            with_unsure = shown.role == LABELS and look.confidence_percent > 0
            self._grey_out(result, look.confidence_percent if with_unsure else 0)
            self._colour(self.shown, COLOURS, _entries(shown.legend, look, with_unsure=with_unsure))
        own = {node.GetID(): node for node in map(self._store.reference, LABEL_MAPS) if node}
        node = self.shown if self.shown and self.shown.GetDisplayNode() and look.visible else None
        for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if layers.GetBackgroundVolumeID() == self._store.volume.GetID() and own:
                layers.SetLabelVolumeID(node.GetID() if node else None)
                layers.SetLabelOpacity(look.opacity_percent / 100)
            elif layers.GetLabelVolumeID() in own:
                layers.SetLabelVolumeID(None)  # they would pass for the labels of the scan beneath

    def extend_draft(self, legend: tuple[TissueClass, ...], patches: list[Patch]) -> None:
        """Show more of a painting. The last result stays, in case it is cancelled."""
        with application.rendering_paused():  # or each new node would redraw the 3D view
            draft = self._store.reference(DRAFT) or self._start_draft(legend)
            voxels = voxels_of(draft.GetImageData())
            for box, labels in patches:
                voxels[box] = labels
            slicer.util.arrayFromVolumeModified(draft)

    def _start_draft(self, legend: tuple[TissueClass, ...]) -> Any:
        draft = self._store.add_label_map(DRAFT, np.zeros(grid_of(self._store.volume).shape, np.uint8))
        self._colour(draft, DRAFT_COLOURS, _entries(legend, self._look, with_unsure=False))
        # Half a painting must not come back from a saved scene as if it were a result.
        for node in (draft, self._store.reference(DRAFT_COLOURS), *_display_nodes(draft)):
            node.SaveWithSceneOff()
        self.show()
        return draft

    def end_draft(self) -> bool:
        """Remove the draft. Returns whether there was one."""
        had_draft = self._store.reference(DRAFT) is not None
        self._store.remove(DRAFT)
        self._store.remove(DRAFT_COLOURS)
        return had_draft

    def _grey_out(self, result: ParenchymaResult, below_percent: int) -> None:
        greyed = self._store.reference(GREYED)
        if below_percent == 0:
            self._store.remove(GREYED)
        elif greyed is None or self._store.get(_GREYED_BELOW) != below_percent:
            greyed = greyed or self._store.add_label_map(GREYED, result.label_array)
            unsure = np.uint8(len(result.legend) + 1)
            planes = zip(voxels_of(greyed.GetImageData()), result.label_array, result.confidence_array, strict=True)
            for shown, labels, confidence in planes:
                # Less one wraps a confidence of 0, outside the lung or unclassified, round to the top.
                np.maximum(labels, (confidence - np.uint8(1) < below_percent - 1) * unsure, out=shown)
            slicer.util.arrayFromVolumeModified(greyed)
            self._store.set(_GREYED_BELOW, below_percent)

    def _colour(self, node: Any, role: str, entries: list[tuple[str, tuple[float, ...]]]) -> None:
        table = self._store.reference(role)
        if table is None:
            table = add_colour_table("Parenchyma classes", entries)
            self._store.set_reference(role, table)
        else:
            set_colours(table, entries)
        if node.GetDisplayNode() is None:
            node.CreateDefaultDisplayNodes()
            node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
            _add_legend(node)
        node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
        names = [name for name, _colour in entries if name]
        for legend in _display_nodes(node)[1:]:
            legend.SetVisibility(bool(names))
            # Shares of the view, found by eye: a margin, and room for each letter and each line.
            legend.SetSize(min(0.06 + 0.016 * max(map(len, names), default=0), 0.7), 0.06 + 0.065 * len(names))


def _entries(legend: tuple[TissueClass, ...], look: Look, *, with_unsure: bool) -> list[tuple[str, tuple[float, ...]]]:
    """The colour table. A class that is not tinted has no name, which keeps it out of the legend in the view."""

    def rgba(colour: Colour, shown: bool) -> tuple[float, ...]:
        return (*(value / 255 for value in colour), float(shown))

    def title(entry: TissueClass) -> str:
        # Short names keep the lung in sight, but a class learnt from no patient must say so wherever it is shown.
        return entry.description if "simulated" in entry.description else entry.name

    classes = [(title(entry) if look.tints(entry) else "", rgba(entry.colour, True)) for entry in legend]
    return [("", rgba((0, 0, 0), False)), *classes, *[(_("unsure"), rgba(UNSURE_COLOUR, True))] * with_unsure]


def _display_nodes(node: Any) -> list[Any]:
    return [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]


def _add_legend(node: Any) -> None:
    legend = application.module_logic("Colors").AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText("")
    legend.SetUseColorNamesForLabels(True)
    legend.SetLabelFormat("%s")
    legend.SetPosition(0.99, 0.02)
    text = legend.GetLabelTextProperty()
    text.SetFontFamilyToArial()
    text.SetFontSize(14)
    text.SetBackgroundColor(0, 0, 0)  # white letters alone vanish on the chest wall
    text.SetBackgroundOpacity(0.6)
    if axial := application.slice_node(application.AXIAL_VIEW):
        legend.SetDisplayableOnlyInView(axial.GetID())
