"""What a reader does to the chosen CT's case. Points are LPS millimetres in the CT's own frame."""

from dataclasses import replace
from functools import partial
from typing import Any

import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.case import Case, Finding, coincide
from lungcad.case.proposals import reject_proposal
from lungcad.case.reading import adopt_outline
from lungcad.errors import InputError
from lungcad.nodule.analysis import measure_nodule
from lungcad.nodule.request import Box, Corrections, Line, Method
from lungcad.nodule.result import Nodule, NoduleType
from lungcad.scan import Point
from LungNoduleCADLib.logic.chosen import ChosenReading, load_model, readers_match
from LungNoduleCADLib.logic.painting import Paintable, keeping_painted_solid_part, with_solid_part
from LungNoduleCADLib.logic.places import is_at, is_on
from LungNoduleCADLib.logic.store import Reading

_UNCORRECTED: dict[str, Any] = {"corrections": Corrections(), "confirmed_outline": False}


class NoduleLogic(ChosenReading):
    """Each change is one step of undo. One that raises `InputError` leaves the case as it was."""

    _typed: Reading | None = None
    """The reading after the last keystroke in the impression."""

    # Nodules.

    def add_nodule(self, seed: Point) -> Finding:
        """Outline the nodule at a click and select it. One that is marked already is only selected.

        Parameters
        ----------
        seed
            In or just beside the nodule, in LPS millimetres in the CT's own frame.

        Returns
        -------
        The finding. Where no outline could be drawn, its `nodule` is None and its `failure` says why.

        Raises
        ------
        InputError
            If no CT is chosen, or the point lies outside it.
        """
        finding = self._outlined(self.case.new_finding(seed), self.reading)
        if twin := _twin(self.case, finding):
            finding = twin
        else:
            self.put(finding)
        self.select(finding.id)
        return finding

    def outline_by(self, hint: Box | Line, finding_id: str | None = None) -> None:
        """Outline the lesion in a box or under a line: this finding, or else one marked on it, or else a new one."""

        def hinted(finding: Finding) -> Finding:
            finding = replace(finding, seed=hint.middle, box=hint, nodule=None, **_UNCORRECTED)
            return self._outlined(finding.with_comparisons(readers_match), self.reading)

        outlined = hinted(self.case.finding(finding_id) if finding_id else self.case.new_finding(hint.middle))
        if not finding_id and (marked := next((each for each in self.case.findings if is_on(each, outlined)), None)):
            outlined = hinted(marked)
        self.put(outlined)
        self.select(outlined.id)

    def move_seed(self, finding_id: str, seed: Point) -> Finding:
        """Outline a finding again from another seed.

        What the reader said about a nodule is neither dropped nor handed to another: if the seed leaves such a
        nodule, that one stays and a finding is added.
        """
        finding = self.case.finding(finding_id)
        if is_at(finding, seed):
            moved = replace(finding, seed=seed).with_comparisons(readers_match)
        elif _has_readers_work(finding):
            return self.add_nodule(seed)
        else:
            moved = Finding(finding.id, finding.name, seed)
        moved = self._outlined(moved, self.reading)
        if twin := _twin(self.case, moved):
            raise InputError(_("That is {name}, which is marked already.").format(name=twin.name))
        self.put(moved)
        self.select(finding_id)
        return moved

    def part(self, finding_id: str) -> None:
        """Part an outline at its waist. The finding keeps the larger part, and the smaller becomes a new one."""
        finding = self.case.finding(finding_id)
        parts = next((doubt.parts for doubt in finding.doubts if doubt.parts), None)
        if parts is None:
            raise InputError(_("{name} has no waist.").format(name=finding.name))
        case, larger, smaller = self.case, *parts
        kept = replace(finding.with_comparisons(lambda _match: None), rulers=None, solid_rulers=None)
        for one, seed, other in ((kept, larger, smaller), (case.new_finding(smaller), smaller, larger)):
            corrections = replace(finding.corrections, exclude=(*finding.corrections.exclude, other))
            case = case.with_finding(self._outlined(replace(one, seed=seed, corrections=corrections), self.reading))
        self.write(case)

    def remove_nodule(self, finding_id: str) -> None:
        self.write(self.case.without_finding(finding_id))

    def remove_selected(self) -> None:
        if selected := self.selected:
            self.write(
                self.case.without_finding(selected.id)
                if selected.confirmed
                else reject_proposal(self.case, selected.id)
            )

    def put(self, finding: Finding) -> None:
        """Add a finding, or replace the one with its id."""
        was = self.case.finding(finding.id) if finding.id in self.finding_ids else finding
        case = self.case.with_finding(finding)
        self.write(case if finding.nodule is was.nodule else self.paired_again(case, finding))

    def change(self, finding_id: str, **fields: Any) -> None:
        """Set fields of a `Finding`. It is outlined again if they bear on the outline."""
        finding = replace(self.case.finding(finding_id), **fields)
        self.put(self._outlined(finding, self.reading) if {"corrections", "box", "nodule"} & set(fields) else finding)

    def correct(self, finding_id: str, **fields: Any) -> None:
        """Set fields of a finding's `Corrections`."""
        self.change(finding_id, corrections=replace(self.case.finding(finding_id).corrections, **fields))

    def reset_outline(self, finding_id: str) -> None:
        """Go back to the automatic outline, solid part and rulers."""
        readers = dict.fromkeys(("nodule", "box", "rulers", "solid_rulers", "painted_type"))
        self.change(finding_id, **_UNCORRECTED, **readers)

    def paintable(self, finding_id: str) -> Paintable:
        def nodule() -> Nodule | None:
            return self.case.finding(finding_id).nodule if finding_id in self.finding_ids else None

        finding = self.case.finding(finding_id)
        set_solid_part = None if finding.nodule_type in (None, "solid") else partial(self.set_solid_part, finding_id)
        restore, set_outline = partial(self.put, finding), partial(self.set_outline, finding_id)
        return Paintable(finding.name, self.ct, nodule, restore, set_outline, set_solid_part)

    def set_outline(self, finding_id: str, mask: sitk.Image) -> None:
        """Take a painted outline."""
        finding = self.case.finding(finding_id)
        adopted = adopt_outline(self.scan, finding, mask, self.case.patient, model=self.model, imported=False)
        self.put(keeping_painted_solid_part(finding, adopted))

    def set_solid_part(self, finding_id: str, mask: sitk.Image | None) -> None:
        """Take a painted solid part. It and its diameters become the reader's, and outlast any recomputation."""
        finding = self.case.finding(finding_id)
        if finding.nodule is None:
            raise InputError(_("Paint the nodule's outline first."))
        nodule = with_solid_part(finding.nodule, mask)
        rulers = (
            None if nodule.solid_mask is None else measure_nodule(self.scan, nodule.solid_mask).measurements.diameters
        )
        kind: NoduleType = "part-solid" if rulers else "ground glass"
        self.put(replace(finding, nodule=nodule, solid_rulers=rulers, painted_type=kind, type_override=None))

    # The case.

    def write(self, case: Case) -> None:
        self.opened().write(replace(self.reading, case=case))

    def change_case(self, **fields: Any) -> None:
        """Change the case, as one step of undo.

        Parameters
        ----------
        **fields
            New values for fields of `lungcad.case.Case`, such as `context="screening"`.

        Raises
        ------
        InputError
            If no CT is chosen.
        """
        self.write(replace(self.case, **fields))

    def set_impression(self, text: str) -> None:
        """Take the impression as it is typed. All the keystrokes in a row are one step of undo."""
        store = self.opened()
        still_typing = store.reading is self._typed
        store.write(replace(store.reading, case=replace(self.case, impression=text)), undoable=not still_typing)
        self._typed = store.reading

    def change_patient(self, **fields: Any) -> None:
        """Set fields of the `Patient`. Age and sex are features, so they score the nodules again."""
        patient = replace(self.case.patient, **fields)
        reading = replace(self.reading, case=replace(self.case, patient=patient))
        self.opened().write(self._redone(reading, compare=False) if {"age_years", "sex"} & set(fields) else reading)

    def set_method(self, method: Method) -> None:
        """Outline every nodule by this method."""
        self.opened().write(self._redone(replace(self.reading, method=method)))

    def set_model(self, model: str | None) -> None:
        """Score every nodule with a shipped model, by name, or with the model in a file."""
        load_model(model)  # refuses a bad file even while there is no nodule
        self.opened().write(self._redone(replace(self.reading, model=model), compare=False))


def _twin(case: Case, finding: Finding) -> Finding | None:
    return next((other for other in case.findings if other.id != finding.id and coincide(other, finding)), None)


def _has_readers_work(finding: Finding) -> bool:
    computed: dict[str, Any] = dict.fromkeys(("nodule", "failure", "seen_side", "image_number", "confidence"))
    said = replace(finding, seen_lobes=(), **computed).with_comparisons(readers_match)
    edited = finding.nodule is not None and finding.nodule.outline_source == "user"
    return edited or said != Finding(finding.id, finding.name, finding.seed)
