"""The nodule report's page, pasted text and data."""

from datetime import date
from xml.etree.ElementTree import tostring

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungcad import pictures
from lungcad.case import (
    Patient,
    Size,
    TypedPrior,
    assess,
)
from lungcad.export import report_text
from lungcad.export.nodule_data import NODULE_COLUMNS, nodule_content, nodule_row
from Testing.made_cases import changed, followed, marked, match, nodule, page_of, scan_on, unmatched


def test_a_small_nodules_change_has_its_limits_in_the_table():
    page, _ = page_of(followed(marked(5), y2023=match(5, 5)))
    assert {"+0.0 ± 0.6 mm", "+0% (-20% to +25%)", "stable"} <= set(page.find(".//tbody").itertext())


def test_a_cavity_is_in_every_report_and_keeps_a_small_nodule_out_of_the_minor_ones():
    case = changed(marked(5, 16), nodule=nodule(5, cavity_mm=3.04))
    assessed = assess(case).findings[0]
    assert (assessed.minor, nodule_row(case, assessed)["cavity_mm"]) == (False, 3.04)
    assert all("solid, cavitating (cavity 3.0 mm)" in text for text in (report_text(case), page_of(case)[1]))
    assert "cavit" not in page_of(marked(5))[1]


@given(
    st.sampled_from(["screening", "incidental"]),
    st.sampled_from([4, 7, 12]),
    st.sampled_from([None, "solid", "part-solid", "ground glass"]),
    st.sampled_from([None, "2", "3", "4A"]),
    st.sampled_from([None, 0, 1, 3]),
    st.sampled_from([None, date(2023, 12, 1)]),
)
def test_the_pasted_text_says_why_a_category_is_provisional(context, size_mm, kind, before, rise_mm, day):
    patient = Patient(60, nodule_count=1, cancer_history="none", immunosuppressed=False, high_risk=False)
    typed = None if rise_mm is None else TypedPrior(Size(size_mm - rise_mm), day)
    case = marked(size_mm, context=context, patient=patient)
    case = changed(case, type_override=kind, prior_category=before, typed_prior=typed)
    verdict = assess(case).findings[0].verdict
    assert verdict.notes or not verdict.provisional
    assert all(note in report_text(case) for note in verdict.notes)


def test_the_report_puts_the_worst_first_and_small_nodules_in_the_table_alone():
    case = marked(4, 7, 5, 16, 9, impression="Lobar <b>mass</b>.")
    page, text = page_of(case)
    order = ["Nodule 4", "Nodule 5", "Nodule 2", "Nodule 3", "Nodule 1"]
    assert ["".join(row[0].itertext()) for row in page.find(".//tbody")] == order
    assert [section.findtext(".//h2") for section in page.findall("section[@id]")] == order[:3]
    assert [line.split(":")[0] for line in report_text(case).splitlines()[:7]] == [*order, "Overall", "Impression"]
    assert "Lobar <b>mass</b>." in text
    assert assess(case).questions
    assert "?" not in text
    assert b"<b>" not in tostring(page)


def test_nothing_that_a_reader_sees_calls_a_nodule_absent():
    case = followed(marked(5), y2023=unmatched("absent"))
    for one in (case, changed(case, confirmed_new=True)):
        texts = [report_text(one), page_of(one, scan_on())[1], *(question.text for question in assess(one).questions)]
        assert "absent" not in " ".join(texts)
    assert "Not seen on the prior. Lung-RADS v2022: 2 (provisional)" in report_text(case)
    assert "as a new nodule it is 3" in report_text(case)


def test_a_comparison_pictures_both_scans_in_its_plane_and_names_it():
    case = followed(marked(9), y2023=match(9, 8, "coronal"), y2022=unmatched("absent"))
    page, text = page_of(case, {prior.id: scan_on() for prior in case.priors})
    captions = [image.get("alt") for image in page.iter("img")][1:5]
    assert captions == [
        "Axial, now",
        "Coronal, now, as compared",
        "Coronal, 2023-06-01",
        "Coronal, 2022-06-01: not seen",
    ]
    assert "from 8.0 mm, coronal" in text
    assert "8.0 to 9.0 mm coronal" in report_text(case)


def test_slow_growth_is_in_the_pasted_text_and_every_prior_in_the_data():
    case = changed(followed(marked(5.9), y2023=match(5.9, 5.4), y2021=match(5.9, 4.1)), prior_category="2")
    assert "may be 4B" in report_text(case)
    assessment = assess(case)
    (entry,) = nodule_content(case, assessment)["nodules"]
    assert [(one["prior_date"], one["diameter_change_mm"]) for one in entry["priors"]] == [
        ("2023-06-01", 0.5),
        ("2021-06-01", 1.8),
    ]
    assert tuple(nodule_row(case, assessment.findings[0])) == NODULE_COLUMNS
    assert entry["volume_change_low_percent"] == pytest.approx(100 * ((5.9 / 5.4) ** 3 / 1.25 - 1))


def test_the_plot_draws_volume_in_proportion_and_needs_two_dates():
    case = followed(marked(10), y2023=match(10, 10 / 2 ** (1 / 3)))
    pixels = np.asarray(pictures.volume_plot(case, case.findings[0], 400, 300)).astype(int)
    rows, columns = np.nonzero(np.abs(pixels - (20, 83, 140, 255)).max(axis=2) < 12)
    baseline = 280
    then, now = (baseline - rows[np.abs(columns - end) <= 1].mean() for end in (columns.min(), columns.max()))
    assert now / then == pytest.approx(2, rel=0.05)
    assert pictures.volume_plot(marked(10), marked(10).findings[0]) is None


def test_diameters_that_are_not_axial_name_their_plane():
    assert "9.0 x 9.0 mm coronal (mean" in report_text(changed(marked(9), nodule=nodule(9, "coronal")))
    assert "9.0 x 9.0 mm (mean" in report_text(marked(9))
