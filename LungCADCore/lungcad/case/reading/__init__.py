"""The steps that compute: outlining a finding, placing it, and finding it again on a prior scan."""

from lungcad.case.reading.comparing import chosen_match, compare_case, compare_finding, match_at, measure_pairs
from lungcad.case.reading.outlining import Candidate, adopt_outline, locate, outline_finding, propose, read_case

__all__ = [
    "Candidate",
    "adopt_outline",
    "chosen_match",
    "compare_case",
    "compare_finding",
    "locate",
    "match_at",
    "measure_pairs",
    "outline_finding",
    "propose",
    "read_case",
]
