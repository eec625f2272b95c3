"""Columns that give the outcome away without measuring anything: identifiers, row numbers and copies of the outcome.

Tables are usually sorted by class, and IDs are handed out in that order, so a classifier that sees one reaches an AUC
of 1 on noise. A heading in any language can hide one, so the values are judged as well as the heading. The thresholds
are our own choice.
"""

import re

import numpy as np

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|[#№]")
"""The words of LesionID, lesion_id and "Lesion ID" are the same."""
_THING = "(patient|pat|pt|subject|subj|case|lesion|nodule|study|series|scan|exam|record|row|line|sample|serial|roi"
_THING += "|region|patch|image|slice|frame|hospital|site|reader|fold|batch|group|unnamed)"
_NUMBER = "(no|nr|num|number|index|idx|ind|code|key|id|seq|order|#|№)"
_IDENTIFIER = re.compile(
    rf"{_THING}|({_THING} ?)?{_NUMBER}|[ps]id|(?!.*glcm)(.* )?(id|uid|uuid|mrn|accession|date|dob)( .*)?|diagnostics .*"
)
"""A heading's words, in lower case. In PyRadiomics, "diagnostics" is bookkeeping, and "glcm Id" a feature."""
_OUTCOME = re.compile(
    r"y|(.* )?(label|class|outcome|target|truth|gt|cancer|benign|malignan\w*|diagnos[ie]s|dx|histo(patho)?logy"
    r"|pathology|biopsy|rating|stage|grade)( .*)?"
)
_RISK_FACTOR = re.compile(r"\b(history|hx|family|prior|previous)\b")

_IN_ORDER = 0.9
"""The share of a row number's steps that go one way. It may start again in each class, or from each source."""
_LEAST_VALUES = 8
"""Fewer distinct values are never taken for a numbering. Chance puts 8 in order once in 20,000 tables."""
_NUMBERS_PER_VALUE = 1.5
"""The widest median gap between row numbers, some of which may be deleted. Measured counts lie much further apart."""
_CODE_DIGITS = 5
"""Whole numbers this long, of about equal length and one to a row or patient, are taken for record numbers."""
_MOST_CODES = 10
"""A column with no more distinct values than this may be the outcome in another code."""
_AGREEMENT = 0.95
"""It is one, if its codes predict this share of each class on average."""
_EXPLAINED_VARIANCE = 0.98
"""A column is also a copy of the outcome if the class explains this share of its variance."""
_MOST_DISTINCT_RATINGS = 0.75
"""A column that parts the classes is taken for a rating if it has at most this many distinct values for each row."""


def giveaway(heading: str, values: np.ndarray, classes: np.ndarray, patients: np.ndarray | None) -> str | None:
    """Why a numeric column is no feature, or None if it may be one.

    `values` are in the table's order, with NaN for empty cells. `classes` and `patients` are those of the same rows.
    """
    words = " ".join(_WORD.findall(heading)).casefold()
    if _IDENTIFIER.fullmatch(words):
        return "an identifier"
    if _OUTCOME.fullmatch(words) and not _RISK_FACTOR.search(words):
        return "named like an outcome"
    known = np.isfinite(values)
    values, classes = values[known], np.unique(classes[known], return_inverse=True)[1]
    if _copies(values, classes):
        return "a copy of the outcome"
    if _numbers_rows(values, classes, None if patients is None else patients[known]):
        return "numbered like an identifier"
    return None


def _numbers_rows(values: np.ndarray, classes: np.ndarray, patients: np.ndarray | None) -> bool:
    """Whether these numbers count along the table, or are whole and give each row or patient a number of its own."""
    distinct = np.unique(values)
    if len(distinct) < _LEAST_VALUES:
        return False
    steps = np.sign(np.diff(values))
    in_order = max(np.sum(steps > 0), np.sum(steps < 0)) >= _IN_ORDER * np.count_nonzero(steps)
    if np.any(distinct % 1):
        return bool(in_order and _are_subnumbered(distinct))
    if in_order:
        return True
    one_each = len(distinct) == len(values) or (
        patients is not None and len(distinct) == len(set(patients)) == len(set(zip(patients, values, strict=True)))
    )
    # The median gap, because each class may have a range of its own: 1001, 1002 ... and 2001, 2002 ...
    fills_range = np.median(np.diff(distinct)) <= _NUMBERS_PER_VALUE
    digits = {len(f"{value:.0f}") for value in distinct}
    is_code = min(digits) >= _CODE_DIGITS and max(digits) - min(digits) <= 1
    return one_each and bool(fills_range or is_code or _parts_classes(values, classes))


def _are_subnumbered(distinct: np.ndarray) -> bool:
    """Whether these run like 1.1, 1.2, 2.1: most whole numbers start with the same fraction, as no measurement does."""
    firsts = distinct[np.unique(np.floor(distinct), return_index=True)[1]]
    fractions, counts = np.unique(np.round(firsts % 1, 6), return_counts=True)
    is_shared = fractions[counts.argmax()] > 0 and counts.max() >= _IN_ORDER * len(firsts)
    return bool(is_shared and len(firsts) >= _LEAST_VALUES / 2)


def _copies(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the values are the class in another code, or a rating from which it was cut. Classes count from 0."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) < 2 or not classes.any():
        return False
    members = [values[classes == number] for number in range(classes.max() + 1)]
    if sum(len(part) * part.var() for part in members) <= (1 - _EXPLAINED_VARIANCE) * len(values) * values.var():
        return True
    if len(levels) <= min(max(_MOST_CODES, len(members)), len(values) / 4):
        # Take each code for the class that uses it most. The share of each class that is then right is averaged.
        shares = [np.bincount(level[classes == n], minlength=len(levels)) / len(part) for n, part in enumerate(members)]
        if np.max(shares, axis=0).sum() / len(members) >= _AGREEMENT:
            return True
    # A measurement may part the classes cleanly too, but its values hardly ever repeat.
    return len(levels) <= _MOST_DISTINCT_RATINGS * len(values) and _parts_classes(values, classes)


def _parts_classes(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether there are several classes, each with a range of values of its own."""
    members = (values[classes == number] for number in range(classes.max() + 1))
    lows, highs = np.array(sorted((part.min(), part.max()) for part in members)).T
    return bool(classes.any() and np.all(highs[:-1] < lows[1:]))
