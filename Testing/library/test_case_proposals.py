"""The search's proposals, from found to accepted or rejected."""

from dataclasses import replace
from datetime import date
from functools import cache
from types import SimpleNamespace

import pytest

from lungcad import records
from lungcad.case import (
    Case,
    CaseCalls,
    accept_proposal,
    add_prior,
    assess,
    ranked_proposals,
    reject_proposal,
    with_unconfirmed,
)
from lungcad.case.reading import outline_finding, propose
from lungcad.export import report_text
from Testing import export_cases
from Testing.made_cases import marked, match, page_of, scan_on, unmatched


def searched(case):
    kinds = zip(export_cases.KINDS, (0.9, 0.6), strict=True)
    found = [SimpleNamespace(point=export_cases.phantom().nodule(kind).center, confidence=c) for kind, c in kinds]
    return propose(scan_on(), case, found)


@cache
def proposed():
    return searched(marked())


def test_a_proposal_is_neither_categorised_nor_reported_until_it_is_accepted():
    assessment = assess(proposed())
    assert (assessment.findings, assessment.verdict.category) == ((), None)
    assert [question.key for question in assessment.questions] == ["proposals"]
    assert "Proposal" not in report_text(proposed())
    case, finding_id = accept_proposal(proposed(), "P1")
    assert (case.finding(finding_id).name, assess(case).verdict.label) == ("Nodule 1", "4A (provisional)")
    case = reject_proposal(case, "P2")
    assert assess(case).verdict.label == "4A"
    assert searched(records.loads(Case, records.dumps(case))).proposals == ()


def test_a_click_on_a_proposal_takes_its_place():
    case = proposed()
    clicked = outline_finding(scan_on(), case.new_finding(case.proposals[0].seed), case.patient)
    assert [found.id for found in case.with_finding(clicked).proposals] == ["P2"]


def test_without_a_reader_proposals_are_unconfirmed_and_provisional():
    case = with_unconfirmed(proposed())
    assessment = assess(case)
    assert [one.verdict.provisional for one in (assessment, *assessment.findings)] == [True] * 3
    assert report_text(case).count("(unconfirmed)") == 2
    assert "identified by the reader" not in page_of(case)[1]


def test_a_search_that_finds_nothing_is_no_category_1():
    case = propose(scan_on(), marked(), [])
    assert assess(case).verdict.category is None
    assert "only the reader can say" in report_text(case)
    assert assess(replace(case, calls=CaseCalls(no_nodules=True))).verdict.label == "1"


@pytest.mark.parametrize("comparison", [unmatched("absent"), match(12, 9)])
def test_proposals_that_are_new_or_growing_come_first(comparison):
    case, prior_id = add_prior(proposed(), scan_on(date(2023, 6, 1)))
    case = case.with_comparison("P1", prior_id, match(10, 10))
    assert [found.id for found in ranked_proposals(case)] == ["P1", "P2"]
    assert [found.id for found in ranked_proposals(case.with_comparison("P2", prior_id, comparison))] == ["P2", "P1"]
