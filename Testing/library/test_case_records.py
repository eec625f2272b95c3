"""A case's saved form: what it may hold, released records, and damage."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungcad import InputError, records
from lungcad.case import (
    Case,
    Finding,
    OtherPatientError,
    add_prior,
    assess,
)
from lungcad.export import report_text
from lungcad.nodule.request import Box, Line
from Testing.data import ROOT
from Testing.made_cases import TODAY, followed, marked, match, scan_on

RELEASED = (ROOT / "Testing" / "fixtures" / "case-with-prior-1.json").read_text()
"""Saved by release 1.0.0 from the phantom: a grown nodule, a new one, and one with a typed prior size."""


def test_a_saved_case_is_the_same_whoever_the_patient_is():
    def saved(patient_id):
        return records.dumps(add_prior(Case.for_scan(scan_on(TODAY, patient_id)), scan_on(None, patient_id))[0])

    assert saved("4711") == saved("0815")


def test_a_reopened_case_still_refuses_another_patients_prior():
    case = records.loads(Case, records.dumps(followed(marked(9), y2023=match(9, 8), y2022=match(9, 7))))
    assert (assess(case).notes, len(assess(case).findings[0].history.growths)) == ((), 2)
    for reopened in (case, case.reopened_on(scan_on())):
        with pytest.raises(OtherPatientError):
            add_prior(reopened, scan_on(None, "other"))
    assert len(add_prior(case.reopened_on(scan_on()), scan_on(None))[0].priors) == 3


@pytest.mark.parametrize("hint", [Box, Line])
def test_a_box_or_a_line_reopens_as_what_it_was(hint):
    finding = Finding("1", "Mass", (1, 1, 1), box=hint((0, 0, 0), (2, 2, 2)))
    assert records.loads(Finding, records.dumps(finding)) == finding


def test_a_released_case_opens_whole_and_its_hash_is_not_written_again():
    old, case = json.loads(RELEASED)["data"], records.loads(Case, RELEASED)
    assessment = assess(case)
    assert [one.verdict.category for one in assessment.findings] == ["4B", "2", "4B"]
    assert [one.change for one in assessment.findings] == ["+3.3 mm, +185%", "new", "+4.2 mm"]
    assert not any("patient ID" in note for note in assessment.notes)
    text = records.dumps(case)
    assert old["scan"].pop("patient_key") not in text
    del old["prior_scan"]["patient_key"]

    def holds(new, kept):
        if isinstance(kept, dict):
            return all(holds(new[key], value) for key, value in kept.items() if key != "zlib")
        return all(map(holds, new, kept)) and len(new) == len(kept) if isinstance(kept, list) else new == kept

    assert holds(json.loads(text)["data"], old)


def test_a_released_case_remembers_that_the_reader_vouched_for_its_prior():
    record = json.loads(RELEASED)
    record["data"]["prior_scan"]["patient_key"] = "0" * 16
    case = records.loads(Case, records.dumps(records.from_record(Case, record)))
    assert "different patient IDs" in " ".join(assess(case).notes)


def places(value):
    """Each (container, key) in a JSON value, but for the long list of features."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key]) if key != "features" else ()


JUNK = st.sampled_from([None, -1, 10**400, 1e308, "nan", "inf", "", "x", [], [[]], {}, {"a": 1}, True])


@settings(max_examples=100, report_multiple_bugs=False)
@given(st.data(), JUNK)
def test_damage_anywhere_in_a_record_is_an_input_error_or_harmless(data, junk):
    record = json.loads(RELEASED)
    container, key = data.draw(st.sampled_from(list(places(record))))
    container[key] = junk
    with suppress(InputError):
        assert report_text(records.from_record(Case, record))


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "", "null", '{"format": "lungcad-record"}', "\ufeff{}", None], ids=range(6)
)
def test_text_that_is_no_record_is_an_input_error(text):
    with pytest.raises(InputError, match="damaged"):
        records.loads(Case, text)
