"""What the search proposes. A proposal has no category, and is in no report, until the reader accepts it."""

import math
from collections.abc import Iterable
from dataclasses import replace

from lungcad.case.case import Case
from lungcad.case.finding import Finding, coincide
from lungcad.case.history import history
from lungcad.scan import Point

_SAME_PLACE_MM = 3.0
"""The least size of a nodule, so a proposal this near to a rejected one is the same."""


def proposal(number: int, point: Point, confidence: float) -> Finding:
    """A candidate of the search, not yet outlined."""
    seed = (float(point[0]), float(point[1]), float(point[2]))
    return Finding(f"P{number}", f"Proposal {number}", seed, confidence=float(confidence), confirmed=False)


def with_proposals(case: Case, proposals: Iterable[Finding]) -> Case:
    """The result of a search, best first, less what the reader has marked or rejected. It replaces the last one."""
    kept: list[Finding] = []
    for found in proposals:
        judged = any(math.dist(found.center, point) <= _SAME_PLACE_MM for point in case.rejected)
        if not judged and not any(coincide(found, other) for other in (*case.findings, *kept)):
            kept.append(found)
    return replace(case, proposals=tuple(kept), searched=True)


def ranked_proposals(case: Case) -> tuple[Finding, ...]:
    """In the order to show them: those that grow or are not seen on the prior, then the rest; each the best first."""

    def is_quiet(found: Finding) -> bool:
        past = history(case, found)
        return not (past.outcome == "absent" or (past.growth is not None and past.growth.trend == "grown"))

    return tuple(sorted(case.proposals, key=lambda found: (is_quiet(found), -(found.confidence or 0))))


def accept_proposal(case: Case, proposal_id: str, *, confirmed: bool = True) -> tuple[Case, str]:
    """Make a proposal the next nodule of the case.

    Parameters
    ----------
    case, proposal_id
        The case, and the id of one of its `proposals`.
    confirmed
        False if no reader has seen it, which makes its category provisional.

    Returns
    -------
    A copy of the case, and the nodule's id.
    """
    found = case.finding(proposal_id)
    fresh = case.new_finding(found.seed)
    finding = replace(found, id=fresh.id, name=fresh.name, confirmed=confirmed)
    return case.without_finding(proposal_id).with_finding(finding), finding.id


def reject_proposal(case: Case, proposal_id: str) -> Case:
    """Drop a proposal, and keep a later search from bringing it back.

    Parameters
    ----------
    case, proposal_id
        The case, and the id of one of its `proposals`.

    Returns
    -------
    A copy of the case.
    """
    return replace(case.without_finding(proposal_id), rejected=(*case.rejected, case.finding(proposal_id).center))


def with_unconfirmed(case: Case) -> Case:
    """For runs without a reader: each proposal becomes a finding marked unconfirmed, with a provisional category."""
    for found in ranked_proposals(case):
        if any(other.id == found.id for other in case.proposals):
            case, _ = accept_proposal(case, found.id, confirmed=False)
    return case
