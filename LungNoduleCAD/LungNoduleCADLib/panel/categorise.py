"""The inputs that the guideline and the risk model need. Only those of the chosen guideline are shown."""

from dataclasses import replace
from typing import Any

from slicer.i18n import tr as _

from lungcad.case import categories
from lungcad.case.census import Census
from lungcad.export.wording import sentence
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.desk import Desk
from LungNoduleCADLib.panel.page import Page, Read, Write

_SCREENING, _INCIDENTAL = ("screening",), ("incidental",)
_EITHER = _SCREENING + _INCIDENTAL


class CategorisePage(Page):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, _("Categorise"), "categorisePage")
        self.steady_text("verdict", self._verdict, 3, self._nodule_under(_EITHER))
        self._add_patient_rows()
        self._add_nodule_rows()
        self._add_case_calls()
        self.text("question", lambda: next((each.text for each in desk.assessment.questions), ""))

    def _add_nodule_rows(self) -> None:
        rules_apply = self._nodule_under(_EITHER)
        self.text("noduleHeading", lambda: self.finding.name, self.has_finding, bold=True)
        self.choice(
            _("Spiculated"),
            "spiculatedOverride",
            _("Your call replaces the measured one in the risk models and the report."),
            self._spiculation_choices,
            *self.of_finding("spiculated_override"),
            when=self.has_finding,
            asks="spiculated",
        )
        self.choice(
            _("Category"),
            "categoryOverride",
            _("Your category replaces the rule's, and the report says so."),
            lambda: {None: _("By the rules"), **{name: name for name in categories(self.case.context)}},
            *self.of_finding("category_override"),
            when=rules_apply,
        )
        for field, contexts, text, tip in (
            ("benign_pattern", _EITHER, _("Benign calcification or fat"), _("Complete, central, popcorn or ring.")),
            ("juxtapleural", _SCREENING, _("Typical juxtapleural nodule"), _("Smooth, solid, oval or triangular.")),
            ("perifissural", _INCIDENTAL, _("Typical perifissural node"), _("It needs no follow-up.")),
            ("airway", _SCREENING, _("Airway nodule"), _("Segmental or more proximal.")),
            ("suspicious", _SCREENING, _("Further suspicious features"), _("They make a category 3 or 4 a 4X.")),
            ("slow_growth", _SCREENING, _("Slow growth"), _("It has grown over several screens.")),
            ("infection", _SCREENING, _("Likely infection or inflammation"), _("This is category 0.")),
        ):
            self.check(text, field, tip, *self._of_nodule_calls(field), self._nodule_under(contexts))

    def _add_patient_rows(self) -> None:
        tip = _("From DICOM, where it says.")
        self.number(_("Age in years"), "age_years", tip, *self._of_patient("age_years"), asks="age_years")
        sexes = {"female": _("Female"), "male": _("Male")}
        self.either(_("Sex"), "sex", tip, sexes, *self._of_patient("sex"), asks="sex")
        tip, field = _("All the nodules in the scan, marked or not."), "nodule_count"
        self.number(_("Nodules in all"), field, tip, *self._of_patient(field), when=self._under(_EITHER), asks=field)
        marked = self.button(_("As marked"), "countMarked", _("You have marked them all."), self._count_the_marked)
        self.rows[-1].holder.layout().addWidget(marked)
        for field, contexts, label, tip in (
            ("family_history", _SCREENING, _("Family history"), _("Of lung cancer, for the Brock model.")),
            ("emphysema", _SCREENING, _("Emphysema"), _("As you see it in this scan, for the Brock model.")),
            ("high_risk", _INCIDENTAL, _("High risk"), _("Of lung cancer, in Fleischner's sense.")),
            ("ever_smoked", _INCIDENTAL, _("Ever smoked"), _("For the Mayo model.")),
            ("immunosuppressed", _INCIDENTAL, _("Immunosuppressed"), _("Fleischner does not apply then.")),
        ):
            answers = words.yes_no()
            self.either(label, field, tip, answers, *self._of_patient(field), when=self._under(contexts), asks=field)
        tip, field = _("Fleischner and Mayo are not for known cancer."), "cancer_history"
        histories = words.not_given(words.cancer_histories())
        self.choice(
            _("Cancer"), field, tip, histories, *self._of_patient(field), when=self._under(_INCIDENTAL), asks=field
        )

    def _count_the_marked(self) -> None:
        self.logic.change_patient(nodule_count=len(Census(self.case).nodules) or None)

    def _add_case_calls(self) -> None:
        screening = self._under(_SCREENING)
        for field, text, tip, when in (
            ("incomplete", _("The scan is incomplete"), _("This is category 0."), screening),
            ("significant_finding", _("Other significant finding"), _("This adds the S modifier."), screening),
        ):
            self.check(text, field, tip, *self.of_case_calls(field), when, asks=field)

    def _verdict(self) -> str:
        verdict, risk = self.assessed.verdict, self.assessed.risk
        return " ".join([f"{self.finding.name}: {verdict.label}.", sentence(risk.text) if risk else ""])

    def _spiculation_choices(self) -> words.Options:
        measured = replace(self.finding, spiculated_override=None).spiculated
        if measured is None:
            return words.not_given(words.yes_no())
        return {None: _("As measured: {value}").format(value=words.yes_no()[measured]), **words.yes_no()}

    def _under(self, contexts: tuple[str, ...]) -> Read:
        return lambda: self.case.context in contexts

    def _nodule_under(self, contexts: tuple[str, ...]) -> Read:
        return lambda: self.has_finding() and self.case.context in contexts

    def _of_patient(self, field: str) -> tuple[Read, Write]:
        return lambda: getattr(self.case.patient, field), lambda value: self.logic.change_patient(**{field: value})

    def _of_nodule_calls(self, field: str) -> tuple[Read, Write]:
        def write(value: Any) -> None:
            self.change(calls=replace(self.finding.calls, **{field: value}))

        return lambda: getattr(self.finding.calls, field), write
