"""The Brock (full, with spiculation) and Mayo probabilities of cancer.

The coefficients are those of McWilliams et al. (New England Journal of Medicine 2013;369:910-919) and of Swensen et al.
(Archives of Internal Medicine 1997;157:849-855).
"""

import math
from typing import Literal

from lungcad.guidelines.inputs import Patient, rounded
from lungcad.guidelines.lesion import Lesion
from lungcad.guidelines.verdict import Risk, absent

NOT_AT_BASELINE = Risk("Brock", None, "for baseline screening only.")
_UPPER_LOBES = ("right upper lobe", "left upper lobe", "lingula")
_BROCK_TYPE = {"solid": 0.0, "part-solid": 0.377, "ground glass": -0.1276}
_NEEDS_INPUT = "needs more inputs."
_NOT_COVERED = "needs slices that cover the nodule."


def brock(lesion: Lesion, patient: Patient) -> Risk:
    """The probability for a nodule at baseline screening."""
    long_mm, kind, age, count = lesion.size.long_mm, lesion.size.nodule_type, patient.age_years, patient.nodule_count
    if lesion.new or lesion.growths:
        return NOT_AT_BASELINE
    if not lesion.size.covered:
        return Risk("Brock", None, _NOT_COVERED)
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
    )
    if missing or long_mm is None or kind is None or age is None or count is None:
        return Risk("Brock", None, _NEEDS_INPUT, missing + _open_inputs(lesion))
    log_odds = (
        -6.7892
        + 0.0287 * (age - 62)
        + 0.6011 * (patient.sex == "female")
        + 0.2961 * bool(patient.family_history)
        + 0.2953 * bool(patient.emphysema)
        - 5.3854 * ((rounded(long_mm, 1) / 10) ** -0.5 - 1.58113883)
        + _BROCK_TYPE[kind]
        - 0.0824 * (count - 4)
    )
    return _with_lobe_and_margin("Brock", lesion, log_odds, upper_lobe=0.6581, spiculation=0.7729)


def mayo(lesion: Lesion, patient: Patient, *, several_marked: bool = False) -> Risk:
    """The probability for a solitary incidental nodule."""
    long_mm, age = lesion.size.long_mm, patient.age_years
    if several_marked or (patient.nodule_count or 0) > 1:
        return Risk("Mayo", None, "for a solitary nodule only.")
    if patient.has_known_cancer:
        return Risk("Mayo", None, "not for patients with lung cancer, or any cancer in the last 5 years.")
    if not lesion.size.covered:
        return Risk("Mayo", None, _NOT_COVERED)
    if long_mm is not None and not 4 <= rounded(long_mm, 1) <= 30:
        return Risk("Mayo", None, "for nodules of 4 to 30 mm only.")
    missing = absent(
        age_years=age,
        ever_smoked=patient.ever_smoked,
        cancer_history=patient.cancer_history,
        nodule_count=patient.nodule_count,
        rulers=long_mm,
    )
    if missing or long_mm is None or age is None:
        return Risk("Mayo", None, _NEEDS_INPUT, missing + _open_inputs(lesion))
    log_odds = (
        -6.8272
        + 0.0391 * age
        + 0.7917 * bool(patient.ever_smoked)
        + 1.3388 * (patient.cancer_history == "extrathoracic, over 5 years ago")
        + 0.1274 * rounded(long_mm, 1)
    )
    return _with_lobe_and_margin("Mayo", lesion, log_odds, upper_lobe=0.7838, spiculation=1.0407)


def _with_lobe_and_margin(
    model: Literal["Brock", "Mayo"], lesion: Lesion, log_odds: float, *, upper_lobe: float, spiculation: float
) -> Risk:
    """Add the two terms that may be in doubt. No guess goes in: an open one gives a range."""
    margins = (False, True) if lesion.spiculated is None else (lesion.spiculated,)
    values = [_probability(log_odds + upper_lobe * a + spiculation * b) for a in _is_upper(lesion) for b in margins]
    missing = _open_inputs(lesion)
    automatic = tuple(name for name in lesion.automatic if name != "lobe" or "lobe" not in missing)
    if not missing:
        return Risk(model, values[0], automatic=automatic)
    reason = f"depending on {' and '.join('spiculation' if key == 'spiculated' else 'the lobe' for key in missing)}"
    return Risk(model, None, reason, missing, (min(values), max(values)), automatic)


def _is_upper(lesion: Lesion) -> set[bool]:
    return {lobe in _UPPER_LOBES for lobe in lesion.lobes} or {False, True}


def _open_inputs(lesion: Lesion) -> tuple[str, ...]:
    return (("lobe",) if len(_is_upper(lesion)) > 1 else ()) + absent(spiculated=lesion.spiculated)


def _probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
