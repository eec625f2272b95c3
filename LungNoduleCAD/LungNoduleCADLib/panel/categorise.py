"""The guideline's answer, and the inputs that it needs. Only those of the chosen guideline are shown."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from slicer.i18n import tr as _

from lungcad.case import Assessment, categories
from lungcad.export.wording import verdict_text
from LungNoduleCADLib.panel import words
from LungNoduleCADLib.panel.section import Read, Section, Write

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel

_SCREENING, _INCIDENTAL = ("screening",), ("incidental",)
_EITHER = _SCREENING + _INCIDENTAL


class CategoriseSection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Categorise"), "categoriseSection")
        self.choice(
            _("This scan is"),
            "context",
            _("Screening is read by Lung-RADS and Brock, an incidental nodule by Fleischner and Mayo."),
            words.not_given({"screening": _("Screening (Lung-RADS)"), "incidental": _("Incidental (Fleischner)")}),
            lambda: self.case.context,
            lambda context: self.logic.change_case(context=context),
            asks="context",
        )
        self.text("caseRule", lambda: verdict_text(panel.assessment.verdict), lambda: self.case.context)
        self.text("caseNotes", lambda: " ".join(panel.assessment.notes))
        self.text("questions", self._questions, lambda: self.case.context)
        self._add_nodule_rows()
        self.text("patientHeading", lambda: _("Patient"), bold=True)
        self._add_patient_rows()
        self._add_case_calls()

    def refresh(self, assessment: Assessment) -> None:
        verdict, begun = assessment.verdict, self.case.findings or assessment.verdict.category
        self.fold.text = _("Categorise: {case}").format(case=verdict.label) if begun else _("Categorise")
        super().refresh(assessment)

    def _add_nodule_rows(self) -> None:
        rules_apply = self._nodule_under(_EITHER)
        self.text("noduleHeading", lambda: self.finding.name, self.has_finding, bold=True)
        self.text("noduleRule", self._nodule_rule, rules_apply)
        self.text("risk", lambda: self.assessed.risk.text if self.assessed.risk else "", rules_apply)
        tip = _("The lobe is yours to say. It is never guessed from the height.")
        lobes = words.not_given(words.lobes())
        self.choice(_("Lobe"), "lobe", tip, lobes, *self.of_finding("lobe"), when=self.has_finding, asks="lobe")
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
        sexes = words.not_given({"female": _("Female"), "male": _("Male")})
        self.choice(_("Sex"), "sex", tip, sexes, *self._of_patient("sex"), asks="sex")
        tip, field = _("All the nodules in the scan, marked or not."), "nodule_count"
        self.number(_("Nodules in all"), field, tip, *self._of_patient(field), when=self._under(_EITHER), asks=field)
        for field, contexts, label, tip in (
            ("family_history", _SCREENING, _("Family history"), _("Of lung cancer, for the Brock model.")),
            ("emphysema", _SCREENING, _("Emphysema"), _("As you see it in this scan, for the Brock model.")),
            ("high_risk", _INCIDENTAL, _("High risk"), _("Of lung cancer, in Fleischner's sense.")),
            ("ever_smoked", _INCIDENTAL, _("Ever smoked"), _("For the Mayo model.")),
            ("cancer_history", _INCIDENTAL, _("Cancer"), _("Fleischner and Mayo are not for known cancer.")),
            ("immunosuppressed", _INCIDENTAL, _("Immunosuppressed"), _("Fleischner does not apply then.")),
        ):
            options = words.not_given(words.cancer_histories() if field == "cancer_history" else words.yes_no())
            self.choice(label, field, tip, options, *self._of_patient(field), when=self._under(contexts), asks=field)

    def _add_case_calls(self) -> None:
        screening = self._under(_SCREENING)
        for field, text, tip, when in (
            ("no_nodules", _("I see no nodules"), _("The software does not look for any."), self._nothing_marked),
            ("incomplete", _("The scan is incomplete"), _("This is category 0."), screening),
            ("significant_finding", _("Other significant finding"), _("This adds the S modifier."), screening),
        ):
            self.check(text, field, tip, *self._of_case_calls(field), when, asks=field)

    def _nodule_rule(self) -> str:
        on_first_screen = self.finding.nodule.warnings if self.finding.nodule else ()
        notes = [note for note in self.assessed.notes if note not in on_first_screen]
        return " ".join([verdict_text(self.assessed.verdict), *notes])

    def _questions(self) -> str:
        questions = self.panel.assessment.questions
        if not questions:
            return ""
        return _("{first} Every input that a rule waits for is marked in orange.").format(first=questions[0].text)

    def _nothing_marked(self) -> bool:
        return self.case.context is not None and not self.case.findings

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

    def _of_case_calls(self, field: str) -> tuple[Read, Write]:
        def write(value: Any) -> None:
            self.logic.change_case(calls=replace(self.case.calls, **{field: value}))

        return lambda: getattr(self.case.calls, field), write
