"""The Brock (full, with spiculation) and Mayo probabilities of cancer."""

import math

from lungcad.guidelines.inputs import Lesion, Patient, rounded
from lungcad.guidelines.verdict import Risk, absent

NOT_AT_BASELINE = Risk("Brock", None, "for baseline screening only.")
_UPPER_LOBES = ("right upper lobe", "left upper lobe", "lingula")
_BROCK_TYPE = {"solid": 0.0, "part-solid": 0.377, "ground glass": -0.1276}
_NEEDS_INPUT = "needs more inputs."


def brock(lesion: Lesion, patient: Patient) -> Risk:
    """The probability for a nodule at baseline screening."""
    long_mm, kind, age, count = lesion.size.long_mm, lesion.size.nodule_type, patient.age_years, patient.nodule_count
    if lesion.new or lesion.prior is not None:
        return NOT_AT_BASELINE
    if long_mm is not None and not 0 < rounded(long_mm, 1) <= 30:
        return Risk("Brock", None, "for nodules of up to 30 mm only.")
    missing = absent(
        age_years=age,
        sex=patient.sex,
        family_history=patient.family_history,
        emphysema=patient.emphysema,
        nodule_count=count,
        rulers=long_mm,
        nodule_type=kind,
        lobe=lesion.lobe,
        spiculated=lesion.spiculated,
    )
    if missing or long_mm is None or kind is None or age is None or count is None:
        return Risk("Brock", None, _NEEDS_INPUT, missing)
    log_odds = (
        -6.7892
        + 0.0287 * (age - 62)
        + 0.6011 * (patient.sex == "female")
        + 0.2961 * bool(patient.family_history)
        + 0.2953 * bool(patient.emphysema)
        - 5.3854 * ((rounded(long_mm, 1) / 10) ** -0.5 - 1.58113883)
        + _BROCK_TYPE[kind]
        + 0.6581 * (lesion.lobe in _UPPER_LOBES)
        - 0.0824 * (count - 4)
        + 0.7729 * bool(lesion.spiculated)
    )
    return Risk("Brock", _probability(log_odds))


def mayo(lesion: Lesion, patient: Patient, *, several_marked: bool = False) -> Risk:
    """The probability for a solitary incidental nodule."""
    long_mm, age = lesion.size.long_mm, patient.age_years
    if several_marked or (patient.nodule_count or 0) > 1:
        return Risk("Mayo", None, "for a solitary nodule only.")
    if patient.has_known_cancer:
        return Risk("Mayo", None, "not for patients with lung cancer, or any cancer in the last 5 years.")
    if long_mm is not None and not 4 <= rounded(long_mm, 1) <= 30:
        return Risk("Mayo", None, "for nodules of 4 to 30 mm only.")
    missing = absent(
        age_years=age,
        ever_smoked=patient.ever_smoked,
        cancer_history=patient.cancer_history,
        nodule_count=patient.nodule_count,
        rulers=long_mm,
        lobe=lesion.lobe,
        spiculated=lesion.spiculated,
    )
    if missing or long_mm is None or age is None:
        return Risk("Mayo", None, _NEEDS_INPUT, missing)
    log_odds = (
        -6.8272
        + 0.0391 * age
        + 0.7917 * bool(patient.ever_smoked)
        + 1.3388 * (patient.cancer_history == "extrathoracic, over 5 years ago")
        + 0.1274 * rounded(long_mm, 1)
        + 1.0407 * bool(lesion.spiculated)
        + 0.7838 * (lesion.lobe in _UPPER_LOBES)
    )
    return Risk("Mayo", _probability(log_odds))


def _probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
