"""A radiologist's reading of one scan, shared by the panel, the exports, the command line and cohorts.

A `Case` holds what was marked and said; `assess` derives the categories from it. The steps that compute
outlines and comparisons are in `lungcad.case.reading`.
"""

from lungcad.case.assessment import Assessment, FindingAssessment, assess, categories
from lungcad.case.case import Case
from lungcad.case.facts import ScanFacts, Side
from lungcad.case.finding import Finding, TypedPrior, coincide
from lungcad.case.prior import OtherPatientError, accept_match, with_prior
from lungcad.case.questions import QUESTIONS, Question
from lungcad.guidelines.inputs import (
    CancerHistory,
    CaseCalls,
    Context,
    Lobe,
    LungRadsCategory,
    NoduleCalls,
    Patient,
    Size,
)

__all__ = [
    "QUESTIONS",
    "Assessment",
    "CancerHistory",
    "Case",
    "CaseCalls",
    "Context",
    "Finding",
    "FindingAssessment",
    "Lobe",
    "LungRadsCategory",
    "NoduleCalls",
    "OtherPatientError",
    "Patient",
    "Question",
    "ScanFacts",
    "Side",
    "Size",
    "TypedPrior",
    "accept_match",
    "assess",
    "categories",
    "coincide",
    "with_prior",
]
