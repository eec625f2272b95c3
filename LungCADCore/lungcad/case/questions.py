"""The inputs that a rule may ask the reader for."""

from dataclasses import dataclass

from lungcad.guidelines.verdict import Verdict

_ABOUT_THE_CASE = {
    "context": "Is this a screening scan, or an incidental finding?",
    "age_years": "How old is the patient?",
    "sex": "What is the patient's sex?",
    "family_history": "Is there a family history of lung cancer?",
    "emphysema": "Does the scan show emphysema?",
    "nodule_count": "How many nodules does the scan show in all?",
    "ever_smoked": "Has the patient ever smoked?",
    "cancer_history": "Has the patient had cancer?",
    "immunosuppressed": "Is the patient immunosuppressed?",
    "high_risk": "Is the patient at high risk of lung cancer?",
    "proposals": "Accept or reject the proposed nodules.",
    "no_nodules": "Mark the nodules, or confirm that there are none.",
}
ABOUT_A_NODULE = {
    "confirmed": "Confirm that it is a nodule.",
    "confirmed_outline": "Correct its outline, or confirm that it is right.",
    "rulers": "Draw its long and short diameters.",
    "solid_rulers": "Draw the diameters of its solid part.",
    "nodule_type": "Is it solid, part-solid or ground glass?",
    "spiculated": "Is it spiculated?",
    "lobe": "Which lobe is it in?",
    "match": "Accept or correct its match on the prior scan, or type its prior size.",
    "confirmed_new": "Confirm that it is not seen on the prior scan, or click it there.",
    "dates": "Give the dates of both scans; the prior's must be the earlier.",
    "prior_category": "What was its category on the prior scan?",
    "prior_size": "It has a prior category: choose the prior scan, or type its prior size.",
    "prior_solid_part": "Type the prior size of its solid part.",
}
QUESTIONS = _ABOUT_THE_CASE | ABOUT_A_NODULE
"""By key, which is the name of the field that answers it wherever there is one."""


@dataclass(frozen=True)
class Question:
    """An input that a category or a risk model lacks."""

    key: str
    text: str
    """Led by the nodule's name, if it is about one."""
    finding_id: str | None = None


def question(key: str, finding_id: str | None = None, name: str = "") -> Question:
    """The question for a missing input. One about the patient is the same whichever nodule raised it."""
    if key in _ABOUT_THE_CASE:
        return Question(key, QUESTIONS[key])
    return Question(key, f"{name}: {QUESTIONS[key]}", finding_id)


def why_provisional(verdict: Verdict) -> str:
    """The doubts and open questions that keep a category from being firm, as sentences. Empty for a firm one."""
    return " ".join([*verdict.doubts, *(QUESTIONS[key] for key in verdict.missing)])
