"""What the table says of each nodule."""

from slicer.i18n import tr as _

from lungcad.case import Assessment, Case, Finding, FindingAssessment
from lungcad.case.history import history
from lungcad.case.proposals import ranked_proposals
from lungcad.export.wording import diameters_text, millimetres, sentence, verdict_text, volume_text
from LungNoduleCADLib.display.palette import PROPOSED
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.table import Cell, Row

FIELDS = {"lobe": "lobe", "type": "type_override"}
"""The field of a `Finding` that a choice in each column sets."""


def columns(case: Case) -> dict[str, tuple[str, str]]:
    """Each column's heading and meaning. Once there is a past, the change takes the place of the volume."""
    has_past = case.priors or any(finding.typed_prior or finding.is_new for finding in case.findings)
    return {
        "number": ("#", _("The nodule's number on the images.")),
        "lobe": (_("Lobe"), _("Click to change it.")),
        "type": (_("Type"), _("Click to change it.")),
        "diameter": (
            _("mm"),
            _("The mean of both axes. With an exclamation mark, check the outline."),
        ),
        **({"change": (_("Change"), _("Since the prior scan."))} if has_past else {}),
        **({} if has_past else {"volume": (_("mm³"), _("The volume of the outline."))}),
        "category": (
            _("Category"),
            _("By Lung-RADS v2022 or Fleischner 2017. With a question mark it is provisional."),
        ),
        "score": (_("Score"), _("From 0 to 1. It is not a probability of cancer.")),
    }


def rows(case: Case, assessment: Assessment, *, lobes_pending: bool) -> list[Row]:
    """The nodules in the order of their numbers, and then the proposals."""
    asked = {(question.finding_id, question.key) for question in assessment.questions}
    shown = [
        _marked(case, each, {key for owner, key in asked if owner == each.finding.id}) for each in assessment.findings
    ]
    shown += [_proposed(case, proposal) for proposal in ranked_proposals(case)]
    for row in shown:
        if lobes_pending and not case.finding(row.key).lobes:
            lobe = row.cells["lobe"]
            row.cells["lobe"] = Cell(f"{lobe.text}…", _("The lobes are still being found."), menu=lobe.menu)
    return shown


def _marked(case: Case, assessed: FindingAssessment, asked: set[str]) -> Row:
    finding, verdict = assessed.finding, assessed.verdict
    cells = _measured(case, finding)
    automatic = {None: _("Automatic")}
    cells["lobe"] = Cell(
        cells["lobe"].text, cells["lobe"].tip, "lobe" in asked or len(finding.lobes) > 1, words.lobes() | automatic
    )
    cells["type"] = Cell(
        cells["type"].text,
        " ".join(doubt.text for doubt in finding.doubts if doubt.is_of_type),
        "nodule_type" in asked,
        words.types() | automatic,
    )
    if finding.diameters is None:
        cells["category"] = Cell(_("No outline"), finding.failure or "", asked=True)
    else:
        cells["category"] = Cell(verdict.short_label, verdict_text(verdict))
    return Row(finding.id, cells)


def _proposed(case: Case, proposal: Finding) -> Row:
    category = Cell(_("Proposed"), _("It is in no report until you accept it."))
    return Row(proposal.id, _measured(case, proposal) | {"category": category}, PROPOSED)


def _measured(case: Case, finding: Finding) -> dict[str, Cell]:
    cells = {
        "number": Cell(finding.id, finding.name),
        "lobe": _lobe(finding),
        "type": Cell(words.types().get(finding.nodule_type, "?")),
    }
    warnings = finding.warnings
    if finding.diameters:
        mean = millimetres(finding.diameters.mean_mm) + "!" * bool(warnings)
        size = "\n".join(filter(None, (mean, _origin(finding))))
        cells["diameter"] = Cell(size, " ".join([sentence(diameters_text(finding.diameters)), *warnings]))
    if (nodule := finding.nodule) and (measured := finding.measurements):
        volume = "\N{EN DASH}" if measured.volume_mm3 is None else f"{measured.volume_mm3:.0f}"
        cells["volume"] = Cell(volume, volume_text(finding) or " ".join(warnings))
        cells["score"] = Cell(nodule.score.text, nodule.score.meaning)
    if visit := history(case, finding).reference:
        label = _("not seen") if visit.outcome == "absent" else visit.label
        cells["change"] = Cell(label.replace(" mm", "\N{NO-BREAK SPACE}mm").replace(", ", "\n"), visit.text)
    return cells


def _lobe(finding: Finding) -> Cell:
    names = words.short_locations()
    if len(finding.lobes) not in (1, 2):  # three candidates say no more than the side does
        return Cell(names[finding.side], finding.location)
    lobes = _(" or ").join(names[lobe] for lobe in finding.lobes)
    if finding.lobe_is_automatic and len(finding.lobes) == 1:
        return Cell(_("{lobe} auto").format(lobe=lobes), _("{lobe}, found automatically").format(lobe=finding.location))
    return Cell(lobes, finding.location)


def _origin(finding: Finding) -> str:
    """Whether the size is other than the automatic one."""
    if finding.rulers or finding.solid_rulers or finding.painted_type or finding.outline_status == "edited":
        return _("edited")
    return _("import") if finding.outline_status == "imported" else ""
