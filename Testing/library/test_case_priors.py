"""A case through time: several priors, and which of them the rules use."""

from dataclasses import replace
from datetime import date

import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from lungcad import InputError, Scan
from lungcad.case import (
    Patient,
    add_prior,
    assess,
    date_prior,
    remove_prior,
    why_provisional,
    with_match,
)
from lungcad.case.reading import adopt_outline, chosen_match, measure_pairs, outline_finding
from lungcad.export.wording import as_compared
from lungcad.scan import ScanInfo
from Testing import export_cases
from Testing.made_cases import changed, followed, marked, match, nodule, scan_on, unmatched


@given(st.permutations([2021, 2022, 2023]))
def test_priors_may_come_in_any_order_and_each_keeps_its_comparison(years):
    case = followed(marked(9), **{f"y{year}": match(9, year - 2015) for year in years})
    visits = assess(case).findings[0].history.visits
    assert [(visit.study_date.year, round(visit.growth.prior.mean_mm)) for visit in visits] == [
        (2023, 8),
        (2022, 7),
        (2021, 6),
    ]
    assert case.prior_scan.study_date.year == 2023
    assert assess(remove_prior(case, case.prior_scan.id)).findings[0].growth.interval_days == 731
    redated = date_prior(case, case.priors[-1].id, date(2024, 1, 1))
    assert assess(redated).findings[0].growth.prior.mean_mm == pytest.approx(6)


def test_the_call_new_outlasts_an_earlier_prior_but_not_a_later_one():
    case = changed(followed(marked(5), y2022=unmatched("absent")), confirmed_new=True)
    assert assess(followed(case, y2020=unmatched("absent"))).verdict.label == "3"
    assert assess(followed(case, y2023=None)).verdict.label == "2 (provisional)"


def test_the_rules_use_the_most_recent_prior_that_covers_the_nodule():
    case = changed(followed(marked(9), y2023=unmatched("outside coverage"), y2022=match(9, 5)), prior_category="2")
    assessed = assess(case).findings[0]
    assert (assessed.history.reference.study_date.year, assessed.verdict.label) == (2022, "4B")
    unsettled = assess(followed(marked(9), y2023=unmatched("uncertain"), y2022=match(9, 9))).findings[0]
    assert (unsettled.growth, unsettled.verdict.label, unsettled.verdict.missing) == (
        None,
        "4A (provisional)",
        ("match",),
    )


def test_a_prior_is_refused_twice_or_when_dated_later():
    scan = Scan(sitk.Image(4, 4, 4, sitk.sitkInt16), ScanInfo(series_uid="1.2"))
    case, prior_id = add_prior(marked(), scan)
    with pytest.raises(InputError, match="among the priors"):
        add_prior(case, scan)
    with pytest.raises(InputError, match="later than"):
        date_prior(case, prior_id, date(2025, 1, 1))


def test_change_comes_from_the_pair_and_size_from_the_nodule_itself():
    assessed = assess(changed(followed(marked(8.2), y2023=match(6.5, 6.5)), prior_category="4B")).findings[0]
    assert (assessed.growth.trend, assessed.finding.size.mean_mm) == ("stable", pytest.approx(8.2))
    assert as_compared(assessed.finding, assessed.growth) == "with both scans measured again alike"


def test_an_unpaired_match_in_another_plane_is_not_called_growing():
    coronal = replace(nodule(6.2, "coronal"), measurements=nodule(6.2, "coronal", volume_mm3=45).measurements)
    case = followed(changed(marked(6), nodule=coronal, prior_category="2"), y2023=replace(match(0, 4.4), pair=None))
    assessed = assess(case).findings[0]
    assert assessed.verdict.label == "3 (provisional)"
    assert "disagree" in why_provisional(assessed.verdict)
    assert "different planes" in " ".join(assessed.notes)


def test_a_corrected_outline_is_measured_against_its_match_again():
    scan, prior = scan_on(), scan_on(date(2023, 6, 1))
    case, prior_id = add_prior(export_cases.case_on(scan), prior)
    first = case.findings[0]
    case = with_match(case, "1", prior_id, chosen_match(scan, first, prior, first.nodule.mask, case.patient))
    assert assess(case).findings[0].growth.volume_change == 0
    assert outline_finding(scan, case.findings[0], Patient(70)).comparison.pair is not None
    wider = sitk.BinaryDilate(sitk.ConstantPad(first.nodule.mask, [3] * 3, [3] * 3), [2, 2, 1])
    case = case.with_finding(adopt_outline(scan, case.findings[0], wider, case.patient))
    assert case.findings[0].comparison.pair is None
    growth = assess(measure_pairs(case, scan, {prior_id: prior}, "1")).findings[0].growth
    assert growth.paired and growth.volume_change > 1
    assert growth.trend == "unsure"  # the scan is the same, so only the outline has grown


def test_a_thick_prior_cannot_show_that_a_solid_part_is_stable():
    part_solid = nodule(14, nodule_type="part-solid", solid_diameters=nodule(7).measurements.diameters)
    case = followed(changed(marked(14), nodule=part_solid, prior_category="3"), y2023=match(14, 14))
    case = replace(case, prior_scan=replace(case.prior_scan, slice_thickness_mm=7))
    verdict = assess(case).findings[0].verdict
    assert (verdict.label, verdict.missing) == ("4A (provisional)", ("prior_solid_part",))
