"""Turning what the reader did in the views into changes of the case."""

from collections.abc import Iterator

from slicer.i18n import tr as _

from LungNoduleCADLib.display.drawing import SOLID_PART_ID, Drawing
from LungNoduleCADLib.display.marks import Mark
from LungNoduleCADLib.logic import NoduleLogic, PriorLogic


def take_edits(drawing: Drawing, logic: NoduleLogic, prior: PriorLogic) -> list[str] | None:
    """Apply every edit since the drawing was shown. Returns what to tell the reader, or None if there was no edit."""
    before, notes = logic.reading, []
    ids = [finding.id for finding in logic.case.findings]
    edits, prior_edits = drawing.outlines.edited(), drawing.prior_outlines.edited() if prior.volume else {}
    for finding_id in ids:
        if finding_id in edits:
            logic.set_outline(finding_id, edits[finding_id])
        elif finding_id + SOLID_PART_ID in edits:
            logic.set_solid_part(finding_id, edits[finding_id + SOLID_PART_ID])
        if finding_id in prior_edits:
            prior.set_outline(finding_id, prior_edits[finding_id])
    if drawing.owner_id in ids:
        _take_corrections(drawing, logic, prior)
    if (seeds := drawing.seeds.changed()) is not None:
        notes = list(_take_seeds(seeds, drawing.seeds.shown, logic))
    return notes if notes or logic.reading is not before else None


def _take_corrections(drawing: Drawing, logic: NoduleLogic, prior: PriorLogic) -> None:
    owner = drawing.owner_id
    for field, rulers in (("rulers", drawing.rulers), ("solid_rulers", drawing.solid_rulers)):
        if diameters := rulers.changed():
            logic.change(owner, **{field: diameters})
    for field, clicks in (("include", drawing.include), ("exclude", drawing.exclude)):
        if (marks := clicks.changed()) is not None:
            logic.correct(owner, **{field: tuple(mark.point for mark in marks)})
    if box := drawing.box.changed():
        logic.change(owner, box=box)
    if marks := drawing.match.changed():
        prior.match_at(owner, marks[-1].point)


def _take_seeds(seeds: list[Mark], shown: list[Mark], logic: NoduleLogic) -> Iterator[str]:
    known = {mark.key: mark for mark in shown}
    for finding_id in set(known) - {mark.key for mark in seeds}:
        logic.remove_nodule(finding_id)
    for mark in seeds:
        was, count = known.pop(mark.key, None), len(logic.case.findings)
        if was is None:
            finding = logic.add_nodule(mark.point)
            if len(logic.case.findings) == count:
                yield _("{name} is marked already.").format(name=finding.name)
        elif not mark.is_at(was) and logic.move_seed(mark.key, mark.point).id != mark.key:
            yield _("{name} stays where it was, because you have worked on it.").format(
                name=logic.case.finding(mark.key).name
            )
