"""The selected nodule: its sizes, verdict, radius map and score, and then the reasons for that score."""

from functools import partial

import qt
from PIL import Image
from slicer.i18n import tr as _

from lungcad.case import QUESTIONS, Finding
from lungcad.export.wording import diameters_text, sentence, verdict_text, volume_text
from lungcad.nodule.result import Nodule
from lungcad.pictures import radius_map
from LungCADCoreLib import widgets
from LungCADCoreLib.anatomy import anatomy_of
from LungNoduleCADLib.logic.search import judge
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.desk import Desk
from LungNoduleCADLib.panel.page import Page
from LungNoduleCADLib.panel.picture import Picture

_MAP_WIDTH_PX = 230


class SummaryPage(Page):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, _("Nodule"), "nodulePage")
        self.text(
            "firstStep",
            lambda: _("Press Find nodules, or press Click nodules and click each one."),
            lambda: not self.logic.findings,
        )
        self.check(
            _("I see no nodules"),
            "no_nodules",
            _("Only you can say so."),
            *self.of_case_calls("no_nodules"),
            lambda: self.case.context and not self.logic.findings,
            asks="no_nodules",
        )
        self.buttons(
            self.button(
                _("Accept (A)"), "acceptProposalButton", _("It is a nodule."), partial(judge, self.logic, accept=True)
            ),
            self.button(
                _("Reject (X)"), "rejectProposalButton", _("It is none."), partial(judge, self.logic, accept=False)
            ),
            when=lambda: self.logic.selected and not self.has_finding(),
            asks="proposals",
        )
        tools = self.mass_tools("offeredLineButton", "offeredBoxButton")
        self.buttons(*tools, when=lambda: self.has_finding() and not self._nodule())
        self._add_outline_question()
        self._add_type_question()
        self.text("noduleSizes", lambda: _sizes(self.finding), lambda: self.logic.selected, bold=True)
        self.text("noduleRule", lambda: verdict_text(self.assessed.verdict), self.has_finding)

        tip = _("The distance from the nodule's centre to its surface in every direction. Spicules are bright spots.")
        self._map = Picture("radiusMap", tip, _MAP_WIDTH_PX)
        self._score = widgets.label(name="scoreMeaning")
        self._score.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        self.add("", widgets.row(self._map.widget, self._score), self._show_score, self._nodule)
        self.either(
            _("Spiculated?"),
            "askSpiculated",
            _("The software cannot tell for this nodule. Until you say, the risk is a range."),
            words.yes_no(),
            *self.of_finding("spiculated_override"),
            when=self._margin_is_the_readers,
            asks="spiculated",
        )
        self.text("risk", self._risk, self.has_finding)
        self.text("noduleNotes", self._notes, lambda: self.logic.selected)
        self.text("caseNotes", lambda: " ".join(desk.assessment.notes))
        self.text("whyHeading", lambda: _("Why this score"), self._nodule, bold=True)
        for name, describe in (("reasons", _reasons), ("rank", _rank)):
            self.text(name, lambda describe=describe: describe(self._nodule()), self._nodule)  # type: ignore[misc]
        self.text("measurements", lambda: _measurements(self.finding), self._nodule)

    def _add_outline_question(self) -> None:
        tip = _("Its volume and risk wait until you have looked. If it is wrong, change it under Correct.")
        right = self.button(_("It is right"), "confirmOutlineButton", tip, lambda: self.change(confirmed_outline=True))
        tip = _("Part it at its waist.")
        two = self.button(_("Two nodules"), "partNoduleButton", tip, lambda: self.logic.part(self.finding.id))
        none = self.button(_("No nodule"), "noNoduleButton", _("Remove it."), self.logic.remove_selected)

        def show() -> None:
            kinds = {doubt.kind for doubt in self.finding.doubts}
            two.visible, none.visible = "waist" in kinds, "vessel" in kinds

        def is_open() -> bool:
            return self.has_finding() and self.finding.outline_in_doubt

        self.add(_("Outline?"), widgets.row(right, two, none), show, is_open, asks="confirmed_outline")

    def _add_type_question(self) -> None:
        tip = _("The scan leaves it open. The table's Type cell changes your answer.")
        answers = (
            self.button(text, f"askType_{kind}", tip, partial(self.change, type_override=kind))
            for kind, text in words.types().items()
        )

        def is_open() -> bool:
            return self.has_finding() and self._nodule() is not None and "nodule_type" in self.asked()

        self.buttons(widgets.label(_("Type?")), *answers, when=is_open, asks="nodule_type")

    def _nodule(self) -> Nodule | None:
        return self.logic.selected.nodule if self.logic.selected else None

    def _risk(self) -> str:
        risk = self.assessed.risk
        if risk and risk.missing and risk.range is None and "confirmed_outline" not in risk.missing:
            return _("{model} needs the answers under Categorise.").format(model=risk.model)
        return risk.text if risk else ""

    def _margin_is_the_readers(self) -> bool:
        return self.has_finding() and ("spiculated" in self.asked() or self.finding.spiculated_override is not None)

    def _notes(self) -> str:
        if not self.has_finding():
            return " ".join(self.finding.warnings)
        questions = [QUESTIONS[key] for key in self.assessed.verdict.missing if key != "context"]
        found = None if self.finding.lobes else anatomy_of(self.logic.ct)
        no_lobe = [_("Its lobe could not be told: More says why.")] if found and self.finding.nodule else []
        return " ".join([*self.assessed.notes, *questions, *no_lobe])

    def _show_score(self) -> None:
        nodule = self._nodule()
        assert nodule is not None
        self._score.text = _("Score {value}. {meaning}").format(value=nodule.score.text, meaning=nodule.score.meaning)

        def draw(width: int, dark: bool, scale: float) -> Image.Image:
            return radius_map(nodule, width, dark=dark, scale=scale)

        self._map.show(nodule, draw)


def _sizes(finding: Finding) -> str:
    if finding.diameters is None:
        return f"{finding.name}: {sentence(finding.failure or '')}"
    size = diameters_text(finding.diameters)
    parts = [_("{size} by your rulers").format(size=size) if finding.rulers else size]
    if volume := volume_text(finding):
        parts.append(volume)
    if finding.solid_diameters:
        parts.append(_("solid part {diameters}").format(diameters=diameters_text(finding.solid_diameters)))
    if finding.nodule and finding.nodule.measurements.cavity_mm:
        parts.append(_("cavity {size:.0f} mm").format(size=finding.nodule.measurements.cavity_mm))
    return f"{finding.name}: {', '.join(parts)}"


def _reasons(nodule: Nodule) -> str:
    lines = (
        _("▲ Raised by {trait}") if each.effect > 0 else _("▼ Lowered by {trait}") for each in nodule.score.reasons
    )
    return "\n".join(line.format(trait=each.trait) for line, each in zip(lines, nodule.score.reasons, strict=True))


def _rank(nodule: Nodule) -> str:
    return _(
        "Of every 100 training nodules rated benign, {benign} score lower than this one. "
        "Of every 100 rated malignant, {malignant} do. Model: {model}."
    ).format(
        benign=round(100 * nodule.score.above_benign),
        malignant=round(100 * nodule.score.above_malignant),
        model=nodule.score.model_name,
    )


def _measurements(finding: Finding) -> str:
    found = finding.measurements
    assert found is not None
    parts = [_("Mean {hu:.0f} HU.").format(hu=found.mean_hu)]
    if found.mass_mg is not None:
        parts.append(_("Mass {mass:.0f} mg.").format(mass=found.mass_mg))
    if found.nodule_type == "part-solid" and found.solid_volume_mm3 is not None:
        parts.append(_("Solid part {volume:.0f} mm³.").format(volume=found.solid_volume_mm3))
    parts += [_("It looks spiculated.")] * (found.spiculated and found.spiculation_sure)
    parts += [_("It looks calcified.")] * found.calcified
    return " ".join(parts)
