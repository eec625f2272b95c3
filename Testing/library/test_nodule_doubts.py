"""What the scan leaves open about an outline or a type is asked, and no number rests on it meanwhile."""

from dataclasses import replace

import numpy as np
import pytest

import lungcad
from lungcad import records
from lungcad.case import Case, Patient, assess
from lungcad.case.reading import outline_finding, read_case
from lungcad.export.nodule_data import nodule_row
from lungcad.export.wording import report_text
from lungcad.nodule.request import Box, Corrections
from lungcad.nodule.result import Doubt
from Testing import made_cases
from Testing.data import DATA, real_ct
from Testing.shapes import ball, ellipsoid, rod, scene, spiky, wall

ORIGIN = (0.0, 0.0, 0.0)
PATIENT = Patient(62, "female", family_history=False, emphysema=False, nodule_count=1)


def kinds(nodule):
    return [doubt.kind for doubt in nodule.doubts]


def both(one, other):
    return lambda points: one(points) | other(points)


def screened(scan):
    return read_case(scan, [ORIGIN], context="screening", patient=PATIENT, anatomy=None)


def doubted(case, kind, **changes):
    nodule = replace(case.findings[0].nodule, doubts=(Doubt(kind, "Why."),), warnings=("Why.",))
    return made_cases.changed(case, nodule=nodule, **changes)


@pytest.fixture(scope="module")
def twins():
    return scene(both(ball(3), ball(3, (4.2, 4.2, 0))))[0]


def test_two_nodules_that_touch_get_no_firm_category_volume_or_risk_until_the_reader_has_looked(twins):
    case = screened(twins)
    assessed = assess(case).findings[0]
    row = nodule_row(case, assessed)
    assert (assessed.verdict.label, assessed.verdict.missing) == ("4A (provisional)", ("confirmed_outline",))
    assert [row[name] for name in ("volume_mm3", "mass_mg", "risk_probability", "risk_low")] == [None] * 4
    assert "two nodules that touch, of about 6 and 6 mm" in report_text(case) and "mm³" not in report_text(case)
    assert records.loads(Case, records.dumps(case)).findings[0].doubts == case.findings[0].doubts

    confirmed = made_cases.changed(case, confirmed_outline=True)
    assert assess(confirmed).verdict.label == "4A" and assess(confirmed).findings[0].risk.range
    assert "waist" not in report_text(confirmed) and "mm³" in report_text(confirmed)


def test_a_confirmation_lasts_as_long_as_the_outline(twins):
    finding = replace(screened(twins).findings[0], confirmed_outline=True)
    assert outline_finding(twins, finding, PATIENT).confirmed_outline
    assert not outline_finding(twins, replace(finding, corrections=Corrections(size=1)), PATIENT).confirmed_outline


@pytest.mark.parametrize("slice_mm", [1, 2.5])
@pytest.mark.parametrize("excluded", [0, 1])
def test_an_exclude_click_in_either_of_two_nodules_leaves_the_other_whole(slice_mm, excluded):
    centers, radii_mm = [ORIGIN, (7, 0, 0)], [4, 3]
    scan, _ = scene(both(*map(ball, radii_mm, centers)), spacing_mm=(slice_mm, 0.7, 0.7))
    assert lungcad.analyze_nodule(scan, ORIGIN).doubts[0].parts == pytest.approx(np.array(centers), abs=0.7)
    left = lungcad.analyze_nodule(scan, ORIGIN, corrections=Corrections(exclude=(centers[excluded],)))
    assert (left.doubts, left.center) == ((), pytest.approx(centers[1 - excluded], abs=0.7))
    assert left.measurements.diameters.mean_mm == pytest.approx(2 * radii_mm[1 - excluded], abs=0.6)


def test_a_box_around_both_says_that_they_are_one(twins):
    assert not lungcad.analyze_nodule(twins, ORIGIN, box=Box((-3, -3, -3), (7.2, 7.2, 3))).doubts


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        pytest.param(ellipsoid(9, 3, 3), {}, id="long"),
        pytest.param(both(ball(6), ball(3, (5, 0, 0))), {}, id="lobulated"),
        pytest.param(spiky(7, 5), {}, id="spiculated"),
        pytest.param(ball(5), {"others": wall(4)}, id="on the pleura"),
        pytest.param(ball(5), {"others": rod(1.5)}, id="on a vessel"),
        pytest.param(ball(11), {"others": ball(7), "other_hu": -980}, id="cavitating"),
        pytest.param(ball(4), {"blur_mm": 0.9, "spacing_mm": (4, 0.7, 0.7)}, id="thick and smooth"),
        pytest.param(ball(8), {"hu": -600, "others": ball(3)}, id="part-solid"),
    ],
)
def test_a_plain_nodule_raises_no_doubt(shape, options):
    assert lungcad.analyze_nodule(scene(shape, **options)[0], ORIGIN).doubts == ()


@pytest.mark.parametrize(("core_mm", "rim_mm", "rim_hu"), [(8, 2, -620), (12, 2, -700), (20, 4, -720), (20, 3, -500)])
def test_a_thin_or_faint_rim_never_gives_a_firm_solid_nodule(core_mm, rim_mm, rim_hu):
    case = screened(scene(ball(core_mm / 2 + rim_mm), hu=rim_hu, others=ball(core_mm / 2), width_mm=50)[0])
    assessed = assess(case).findings[0]
    assert (assessed.verdict.missing, assessed.risk.range) == (("nodule_type",), None)
    assert report_text(case).count("may be part-solid") == 1
    answered = made_cases.changed(case, type_override="solid")
    assert not assess(answered).verdict.provisional and "part-solid" not in report_text(answered)


def test_a_vessel_through_ground_glass_is_no_firm_solid_part():
    scan, truth = scene(ball(6), hu=-600, others=rod(1.6, (0, 3, 0)))
    assert kinds(lungcad.measure_nodule(scan, truth)) == ["core"]


def test_plain_lung_in_a_loose_outline_is_not_ground_glass():
    assert lungcad.measure_nodule(*scene(ball(11), hu=-850, others=ball(8))).measurements.nodule_type == "solid"


@real_ct
def test_a_vessel_that_gets_an_outline_and_one_taken_for_a_solid_part_are_asked_about():
    chest = lungcad.read_scan(DATA / "scans" / "LIDC-IDRI-0003")
    assert kinds(lungcad.analyze_nodule(chest, (75.5, 71.4, -211.5))) == ["core"]
    assert kinds(lungcad.analyze_nodule(chest, (37, 56, -286))) == ["vessel"]


def test_accepting_a_proposal_says_that_it_is_no_vessel_but_not_that_its_border_is_right():
    case = made_cases.marked(9)
    assert assess(doubted(case, "vessel")).verdict.provisional
    assert not assess(doubted(case, "vessel", confidence=0.6)).verdict.provisional
    assert assess(doubted(case, "border", confidence=0.6)).verdict.provisional


def test_the_readers_rulers_settle_the_category_but_not_the_volume():
    case = made_cases.marked(9)
    assessment = assess(doubted(case, "border", rulers=case.findings[0].diameters))
    assert not assessment.verdict.provisional and assessment.findings[0].finding.size.volume_mm3 is None
    assert "confirmed_outline" in [question.key for question in assessment.questions]


def test_an_outline_in_doubt_gives_no_change_of_volume():
    case = made_cases.followed(made_cases.marked(12), y2023=made_cases.match(12, 8))
    assert assess(case).findings[0].growth.doubling_days
    assert assess(doubted(case, "waist")).findings[0].growth.volume_change is None


def test_two_nodules_in_one_outline_on_the_prior_do_not_hide_the_growth_of_one():
    merged = made_cases.match(9.4, 9.6)
    merged = replace(merged, nodule=replace(merged.nodule, doubts=(Doubt("waist", "Why."),)))
    case = made_cases.followed(made_cases.changed(made_cases.marked(9.4), confirmed_outline=True), y2023=merged)
    assessed = assess(case).findings[0]
    assert assessed.growth is None and "confirmed_outline" in assessed.verdict.missing
    assert "On the prior scan: Why." in report_text(case) and "stable" not in made_cases.page_of(case)[1]
    confirmed = made_cases.changed(case, confirmed_outline=True).with_comparison("1", case.priors[0].id, merged)
    assert assess(confirmed).findings[0].growth.trend == "stable"


@pytest.mark.parametrize("today", ["sound", "in doubt too", "measured by rulers"])
def test_nothing_said_of_todays_outline_settles_the_priors(today):
    merged, case = made_cases.match(9.4, 9.6), made_cases.marked(9.4)
    merged = replace(merged, nodule=replace(merged.nodule, doubts=(Doubt("waist", "Why."),)))
    if today != "sound":
        case = doubted(case, "waist", rulers=case.findings[0].diameters if today == "measured by rulers" else None)
    assessed = assess(made_cases.followed(case, y2023=merged)).findings[0]
    assert assessed.growth is None and assessed.verdict.missing == ("confirmed_outline",)
    assert (assessed.finding.size.volume_mm3 is not None) == (today == "sound")


@pytest.mark.parametrize(("mean_mm", "is_asked"), [(30.4, True), (30.5, False)])
def test_a_mass_needs_no_type_from_the_size_at_which_fleischner_calls_it_one(mean_mm, is_asked):
    verdict = assess(doubted(made_cases.marked(mean_mm), "rim")).findings[0].verdict
    assert ("nodule_type" in verdict.missing) == is_asked


@pytest.mark.parametrize(("diameter_mm", "slice_mm"), [(6, 2), (6, 3), (10, 2.5), (20, 5)])
def test_in_thick_slices_the_volume_is_a_range_that_holds_the_truth(diameter_mm, slice_mm):
    case = screened(scene(ball(diameter_mm / 2), spacing_mm=(slice_mm, 0.7, 0.7))[0])
    measured = case.findings[0].measurements
    assert measured.least_volume_mm3 < np.pi / 6 * diameter_mm**3 < measured.volume_mm3
    assert f"({measured.least_volume_mm3:.0f} to {measured.volume_mm3:.0f} without" in report_text(case)
