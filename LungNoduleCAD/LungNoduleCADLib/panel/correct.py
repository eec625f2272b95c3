"""Correcting a nodule's outline, rulers and description, and bringing outlines from elsewhere."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import qt
import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.case import Assessment
from lungcad.errors import InputError
from LungCADCoreLib import application, widgets
from LungNoduleCADLib.display.outlines import allow_overlap
from LungNoduleCADLib.logic import imports
from LungNoduleCADLib.logic.places import box_around
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.section import Section

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel

_SIZE_STEPS = 5


class CorrectSection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Correct"), "correctSection")
        self._undo = panel.button(_("Undo"), "undoButton", _("Take back the last change (Ctrl+Z)."), panel.undo)
        self._redo = panel.button(_("Redo"), "redoButton", _("Make it again (Ctrl+Y)."), panel.redo)
        tip = _("Remove the selected nodule, with its seed, outline and surface (Delete, in the table).")
        self._delete = panel.button(_("Delete nodule"), "deleteButton", tip, panel.remove_selected)
        self.buttons(self._undo, self._redo, self._delete)
        self._add_outline_rows()
        self._add_description_rows()
        self._add_import_rows()

    def _add_outline_rows(self) -> None:
        panel, tools = self.panel, self.panel.tools
        size = widgets.slider(
            "sizeSlider", _("Drag left to shrink the outline, right to grow it."), -_SIZE_STEPS, _SIZE_STEPS
        )
        size.pageStep = 1
        size.tickPosition = qt.QSlider.TicksBelow
        panel.on(size, "valueChanged(int)", lambda value: self.logic.correct(self.finding.id, size=float(value)))
        self.add(
            _("Smaller, bigger"), size, lambda: size.setValue(round(self.finding.corrections.size)), self._automatic
        )
        self.buttons(
            tools.points(_("Include"), "includeButton", _("Click what the outline should take in."), "include"),
            tools.points(_("Exclude"), "excludeButton", _("Click what the outline should leave out."), "exclude"),
            label=_("Click to"),
            when=self._automatic,
        )
        self.check(
            _("Keep the outline inside a box"),
            "boxCheck",
            _("Shows a box around the nodule. Drag its handles to cut the outline off from its neighbours."),
            lambda: self.finding.box,
            lambda on: self.change(box=box_around(self.finding) if on else None),
            self._automatic,
        )
        edited = _("This outline is your own, so nothing redraws it. Reset goes back to the automatic one.")
        self.text("editedNote", lambda: edited, lambda: self.has_finding() and not self._automatic())
        self.buttons(
            panel.button(_("Edit"), "editButton", _("Paint the outline in Segment Editor."), self._edit),
            panel.button(_("Reset"), "resetButton", _("Go back to the automatic outline and rulers."), self._reset),
            label=_("Outline"),
            when=self.has_finding,
        )
        tip = _("Click both ends of the long axis, then of the short one. Rulers can also be dragged by their ends.")
        self.buttons(
            tools.rulers(_("Draw"), "rulersButton", tip, "rulers"),
            label=_("Rulers"),
            when=self.has_finding,
            asks="rulers",
        )
        self.buttons(
            tools.rulers(_("Draw"), "solidRulersButton", tip, "solid_rulers"),
            label=_("Solid part's rulers"),
            when=lambda: self.has_finding() and self.finding.nodule_type == "part-solid",
            asks="solid_rulers",
        )

    def _add_description_rows(self) -> None:
        for label, name, field, asks, options in (
            (_("Type"), "typeOverride", "type_override", "nodule_type", words.types()),
            (_("Spiculated"), "spiculatedOverride", "spiculated_override", "spiculated", words.yes_no()),
        ):
            self.choice(
                label,
                name,
                _("Your choice replaces the measured one in the rules and the report."),
                partial(self._with_measured, asks, options),
                *self.of_finding(field),
                when=self.has_finding,
                asks=asks,
            )
        tip = _("What the report calls this nodule.")
        self.line(_("Name"), "nameEdit", tip, lambda: self.finding.name, self._rename, when=self.has_finding)

    def _add_import_rows(self) -> None:
        tip = _("Measure and score the visible segments of a segmentation in the scene.")
        source = self.panel.selector(
            "vtkMRMLSegmentationNode", "importSelector", tip, _("From the scene"), lambda: None, self._import_node
        )
        tip = _("Measure and score the outlines in a label image or a .seg.nrrd file.")
        self.buttons(
            source,
            self.panel.button(_("File…"), "importButton", tip, self._import_file),
            label=_("Import outlines"),
        )

    def refresh(self, assessment: Assessment) -> None:
        super().refresh(assessment)
        store = self.logic.store
        self._undo.enabled, self._redo.enabled = bool(store and store.done), bool(store and store.undone)
        self._delete.enabled = self.has_finding()

    def _automatic(self) -> bool:
        return self.has_finding() and not (self.finding.nodule and self.finding.nodule.outline_source == "user")

    def _with_measured(self, trait: str, options: words.Options) -> words.Options:
        if self.finding.nodule is None:
            return words.not_given(options)
        measured = options[getattr(self.finding.nodule.measurements, trait)]
        return {None: _("As measured: {value}").format(value=measured), **options}

    def _reset(self) -> None:
        self.logic.reset_outline(self.finding.id)

    def _rename(self, name: str) -> None:
        if name in [finding.name for finding in self.case.findings] or not name:
            raise InputError(_("Each nodule needs a name of its own."))
        self.change(name=name)

    def _edit(self) -> None:
        self.logic.opened().overlay_hidden = False
        application.edit_segments(self.panel.drawing.outlines.node, self.logic.ct, self.finding.id)
        allow_overlap()

    def _import_node(self, node: Any) -> None:
        if node in (self.panel.drawing.outlines.node, self.panel.drawing.prior_outlines.node):
            raise InputError(_("These are the module's own outlines. Edits to them are measured as you make them."))
        self._import(imports.masks_of_node(node, self.logic.ct))

    def _import_file(self) -> None:
        if path := application.choose_file(
            _("Import outlines"), _("Segmentations (*.nrrd *.nii *.nii.gz *.mha *.mhd)")
        ):
            self._import(imports.masks_of_file(path))

    def _import(self, masks: Iterable[tuple[str, sitk.Image]]) -> None:
        count = imports.import_outlines(self.logic, masks)
        self.panel.messages.inform(_("Outlines imported: {count}.").format(count=count))
