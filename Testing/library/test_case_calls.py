"""What a category rests on, and when it is provisional: slices, type, lobe and spiculation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from lungcad import Scan
from lungcad.case import (
    Case,
    Finding,
    Patient,
    assess,
)
from lungcad.case.reading import adopt_outline, locate, outline_finding, read_case
from lungcad.export import report_text
from lungcad.export.nodule_data import nodule_row
from lungcad.lungs.anatomy import Location
from lungcad.nodule.request import Corrections
from lungcad.phantom import chest_phantom, resized, small_phantom
from lungcad.scan import ScanInfo
from Testing import export_cases
from Testing.made_cases import changed, followed, marked, match, nodule, page_of, scan_on, unmatched
from Testing.shapes import ball, scene


def test_an_outline_says_who_drew_it():
    scan, imported = scan_on(), export_cases.case().findings[0]
    automatic = outline_finding(scan, Finding("1", "N", imported.seed), Patient())
    findings = [
        automatic,
        replace(automatic, corrections=Corrections(1)),
        outline_finding(scan, imported, Patient()),
        adopt_outline(scan, imported, imported.nodule.mask, Patient()),
    ]
    assert [finding.outline_status for finding in findings] == ["automatic", "edited", "imported", "edited"]


def test_slices_that_do_not_cover_a_nodule_give_no_volume_firm_category_or_risk():
    cut = nodule(5.8, volume_mm3=None, mass_mg=None, solid_volume_mm3=None)
    case = changed(marked(6, patient=Patient(62, "female", False, False, 4)), nodule=cut)
    assessment = assess(case)
    assert (assessment.verdict.label, assessment.findings[0].risk.range) == ("2 (provisional)", None)
    for text in (report_text(case), page_of(case)[1]):
        assert "do not cover it" in text
        assert "mm³" not in text


def test_classic_hrct_gives_a_9_mm_nodule_no_volume_and_no_firm_category():
    thin = chest_phantom(nodules=resized("solid", 9), pixel_mm=1, slice_mm=1.25, s_range_mm=(-46, 6))
    sampled = thin.scan.crop(np.s_[2::8, :, :])
    scan = Scan.from_array(sampled.array, sampled.grid, ScanInfo(1.25))
    case = read_case(scan, [thin.nodule("solid").center], context="screening", anatomy=None)
    assert (case.findings[0].size.volume_mm3, assess(case).verdict.provisional) == (None, True)
    assert "lie 10 mm apart" in report_text(case)


def test_only_a_sure_call_of_spiculation_feeds_a_risk_model():
    case = changed(marked(10, patient=Patient(62, "female", False, False, 4)), lobe="left lower lobe")
    unsure = changed(case, nodule=nodule(10, spiculated=True))
    assert [question.key for question in assess(unsure).questions] == ["spiculated"]
    assert "solid, 10.0" in report_text(unsure)
    assert "Brock 4.5% to 9.2%" in report_text(unsure)
    sure = changed(case, nodule=nodule(10, spiculated=True, spiculation_sure=True))
    assert assess(sure).findings[0].risk.text == "Brock 9.2% (spiculation automatic)"


def test_an_automatic_lobe_is_marked_everywhere_and_the_readers_wins():
    def placed(case, *lobes):
        return locate(case, SimpleNamespace(locate=lambda point, radius_mm: Location("right", lobes)))

    case = changed(marked(10, patient=Patient(62, "female", False, False, 4)), spiculated_override=False)
    sure = placed(case, "right lower lobe")
    assessment = assess(sure)
    assert (assessment.findings[0].risk.text, assessment.questions) == ("Brock 4.5% (lobe automatic)", ())
    assert nodule_row(sure, assessment.findings[0])["lobe_source"] == "automatic"
    assert all("right lower lobe [automatic]" in text for text in (report_text(sure), page_of(sure)[1]))
    either = placed(case, "right lower lobe", "right middle lobe")
    assert either.findings[0].location == "right lower or middle lobe"
    assert [question.key for question in assess(either).questions] == ["lobe"]
    own = placed(changed(case, lobe="right upper lobe"), "right lower lobe")
    assert "right upper lobe (" in report_text(own)
    assert "automatic" not in report_text(own)


def test_a_case_read_from_clicks_finds_the_anatomy_by_itself():
    phantom = small_phantom()
    (finding,) = read_case(phantom.scan, [phantom.nodule("spiculated").center]).findings
    assert (finding.side, finding.lobe_is_automatic) == ("left", True)


def test_a_high_score_beside_category_2_is_reconciled_in_one_sentence():
    (note,) = assess(changed(marked(5), nodule=nodule(5, score=0.9))).findings[0].notes
    assert ("high score" in note, note.count(".")) == (True, 1)
    assert assess(changed(marked(9), nodule=nodule(9, score=0.9))).findings[0].notes == ()


def test_a_doubt_makes_the_case_provisional_only_if_it_could_change_its_category():
    def label(other_mm):
        return assess(
            changed(followed(marked(5.8, other_mm), y2023=match(5.8, 4.5)), prior_category="2").with_comparison(
                "2", "1", unmatched("outside coverage")
            )
        ).verdict.label

    assert (label(7), label(9)) == ("3 (provisional)", "4A")


def in_thick_slices(inside, slice_mm, **options):
    scan, mask = scene(inside, spacing_mm=(slice_mm, 0.7, 0.7), **options)
    scan = Scan.from_array(scan.array, scan.grid, ScanInfo(slice_mm))
    case = replace(Case.for_scan(scan), context="screening", patient=Patient(62, "female", False, False, 1))
    finding = replace(case.new_finding((0, 0, 0)), lobe="left lower lobe", spiculated_override=False)
    return case.with_finding(adopt_outline(scan, finding, mask, case.patient))


@pytest.mark.parametrize("core_mm", [5, 10, 16])
def test_the_type_is_asked_for_in_slices_too_thick_to_show_it(core_mm):
    case = in_thick_slices(ball(10), 6, hu=-600, others=ball(core_mm / 2))
    assessment = assess(case)
    assert case.findings[0].size.covered and assessment.verdict.provisional
    assert [question.key for question in assessment.questions] == ["nodule_type"]
    assert assessment.findings[0].risk.probability is None
    assert "its type is a guess" in report_text(case)
    answered = assess(changed(case, type_override="solid"))
    assert (answered.verdict.label, answered.questions) == ("4B", ())


@pytest.mark.parametrize(("radius_mm", "slice_mm"), [(10, 5), (18, 6)])
def test_the_type_stands_in_slices_of_5_mm_and_for_a_solid_mass(radius_mm, slice_mm):
    assert assess(in_thick_slices(ball(radius_mm), slice_mm)).verdict.label == "4B"
