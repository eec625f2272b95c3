"""Every boundary of Lung-RADS and Fleischner, and the risk models against worked values."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungcad import InputError
from lungcad.guidelines import fleischner, lung_rads
from lungcad.guidelines.growth import measure_growth
from lungcad.guidelines.inputs import CaseCalls, NoduleCalls, Patient, Size
from lungcad.guidelines.lesion import Lesion
from lungcad.guidelines.risk import brock, mayo

ELIGIBLE = Patient(age_years=60, cancer_history="none", immunosuppressed=False, high_risk=False)


def solid(mean_mm, **more):
    return Size(mean_mm, "solid", mean_mm, **more)


def part_solid(mean_mm, solid_mm, **more):
    return Size(mean_mm, "part-solid", mean_mm, solid_mm, solid_mm, **more)


def ground_glass(mean_mm, **more):
    return Size(mean_mm, "ground glass", mean_mm, **more)


def since(size, prior, days, limits=None):
    return () if prior is None else (measure_growth(size, prior, days, limits),)


def rads(size, prior=None, days=None, before=None, new=False, limits=None, **calls):
    growths = since(size, prior, days, limits)
    return lung_rads.categorise(
        Lesion(size, calls=NoduleCalls(**calls), new=new, growths=growths, prior_category=before)
    )


def advice(size, multiple=False, patient=ELIGIBLE, prior=None, interval_days=None, limits=None, **more):
    lesion = Lesion(size, growths=since(size, prior, interval_days, limits), **more)
    return fleischner.advise(lesion, patient, multiple=multiple)


@pytest.mark.parametrize(
    ("size", "category"),
    [
        *((solid(mm), c) for mm, c in [(5.94, "2"), (5.95, "3"), (7.9, "3"), (8, "4A"), (14.9, "4A"), (15, "4B")]),
        (part_solid(5.9, 5), "2"),
        (part_solid(6, 1), "3"),
        *((part_solid(20, mm), c) for mm, c in [(5.9, "3"), (6, "4A"), (7.9, "4A"), (8, "4B")]),
        (ground_glass(29.9), "2"),
        (ground_glass(30), "3"),
    ],
)
def test_lung_rads_at_baseline(size, category):
    verdict = rads(size)
    assert (verdict.category, verdict.missing) == (category, ())
    assert "baseline" in verdict.rule


@pytest.mark.parametrize(
    ("size", "category"),
    [
        *((solid(mm), c) for mm, c in [(3.9, "2"), (4, "3"), (5.9, "3"), (6, "4A"), (7.9, "4A"), (8, "4B")]),
        (part_solid(5.9, 2), "3"),
        (part_solid(6, 3.9), "4A"),
        (part_solid(6, 4), "4B"),
        (ground_glass(29.9), "2"),
        (ground_glass(30), "3"),
    ],
)
def test_lung_rads_for_a_new_nodule(size, category):
    assert rads(size, new=True).category == category


@pytest.mark.parametrize(
    ("prior", "size", "days", "before", "category"),
    [
        # Growth is more than 1.5 mm.
        (solid(4.1), solid(5.6), 365, "2", "2"),
        (solid(4.0), solid(5.6), 365, "2", "4A"),
        (solid(6.0), solid(7.9), 180, "3", "4A"),
        (solid(6.0), solid(8.0), 180, "3", "4B"),
        (part_solid(10, 3), part_solid(11.6, 3.9), 180, "3", "3"),
        (part_solid(10, 2.4), part_solid(10, 4), 180, "3", "4B"),
        (ground_glass(12), part_solid(12, 1), 365, "2", "4A"),
        (ground_glass(12), ground_glass(20), 365, "2", "2"),
        (ground_glass(31), ground_glass(36), 365, "2", "3"),
        # Over more than 12 months, it is growth only if some 12 of them must have held as much.
        (solid(4.0), solid(5.6), 366, "2", "4A"),
        (solid(4.0), solid(5.6), 395, "2", "4A"),
        (solid(3.0), solid(5.6), 420, "2", "4A"),
        (solid(4.0), solid(5.6), 730, "2", "2"),
        (ground_glass(31), ground_glass(33), 730, "2", "2"),
        # A threshold crossed with less growth.
        (solid(7.4), solid(8.4), 182, "3", "4A"),
        (solid(7.4), solid(8.4), 182, None, "4A"),
        (solid(5.9), solid(6.0), 365, "2", "3"),
        (solid(14.9), solid(15.0), 91, "4A", "4B"),
        (ground_glass(29.5), ground_glass(30), 365, "2", "3"),
        # Stepping down, at a visit that may be three weeks early.
        (solid(10), solid(10), 84, "4A", "3"),
        (solid(7), solid(7), 176, "3", "2"),
        (solid(7), solid(7), 161, "3", "3"),
        (solid(7), solid(7), 162, "3", "2"),
        (solid(7), solid(4), 180, "3", "2"),
        (solid(10), solid(10), 69, "4A", "4A"),
        (solid(10), solid(10), 70, "4A", "3"),
        (solid(10), solid(10), 365, "4A", "3"),
        (solid(10), solid(10), 180, "3", "2"),
        (solid(10), solid(10), 365, "2", "2"),
        (solid(16), solid(16), 730, "4B", "4B"),
        (solid(9), solid(9), 365, "4B", "4B"),
        (solid(9), solid(9), 365, "4X", "4X"),
        (ground_glass(31), ground_glass(31), 180, None, "2"),
        (ground_glass(31), ground_glass(31), 60, "3", "3"),
        # What has grown, however slowly, never steps down.
        (solid(9), solid(11), 730, "4A", "4A"),
        (solid(4), solid(7), 180, "4B", "4B"),
    ],
)
def test_lung_rads_at_follow_up(prior, size, days, before, category):
    verdict = rads(size, prior, days, before)
    assert (verdict.category, verdict.missing) == (category, ())


def test_lung_rads_asks_for_what_is_missing_and_steps_nothing_down_meanwhile():
    def outcome(*arguments):
        verdict = rads(*arguments)
        return verdict.category, verdict.missing

    assert outcome(solid(7), solid(7), 200) == ("3", ("prior_category",))
    assert outcome(solid(7), solid(7), None, "3") == ("3", ("dates",))
    assert outcome(solid(7), solid(4), None, "2") == ("4A", ("dates",))
    assert outcome(Size(7)) == (None, ("nodule_type",))
    assert outcome(Size(7, "part-solid")) == (None, ("solid_rulers",))
    assert outcome(part_solid(9, 5), Size(9), 200, "3") == ("3", ("prior_solid_part",))
    assert rads(solid(7), solid(7), 200).label == "3 (provisional)"


@pytest.mark.parametrize(
    ("verdict", "category"),
    [
        (rads(solid(20), benign_pattern=True), "1"),
        (rads(solid(20), infection=True), "0"),
        (rads(solid(9.9), juxtapleural=True), "2"),
        (rads(solid(10), juxtapleural=True), "4A"),
        (rads(part_solid(9, 3), juxtapleural=True), "3"),
        (rads(solid(9), solid(6), 300, "2", juxtapleural=True), "4B"),
        (rads(solid(3), airway=True), "4A"),
        (rads(solid(3), solid(3), 91, "4A", airway=True), "4B"),
        (rads(solid(3), solid(3), 30, "4A", airway=True), "4A"),
        (rads(solid(3), solid(10), 91, "4A", airway=True), "4A"),
        (rads(solid(10.2), solid(9.5), 365, "2", juxtapleural=True), "4A"),
        (rads(solid(9.9), solid(9.5), 365, "2", juxtapleural=True), "2"),
        (rads(solid(5.9), suspicious=True), "2"),
        (rads(solid(6), suspicious=True), "4X"),
        (rads(solid(16), suspicious=True), "4X"),
        (rads(solid(5), solid(4), 365, "2", slow_growth=True), "4B"),
        (rads(ground_glass(12), ground_glass(11), 365, "2", slow_growth=True), "2"),
    ],
)
def test_lung_rads_with_the_readers_calls(verdict, category):
    assert verdict.category == category


def test_a_call_outside_its_range_says_so():
    assert "under 10 mm" in rads(solid(10), juxtapleural=True).notes[0]
    assert "only categories 3 and 4" in rads(solid(4), suspicious=True).notes[0]


@pytest.mark.parametrize("before", [None, "2", "3"])
def test_growth_of_the_ground_glass_alone_is_classed_by_size_and_stated(before):
    verdict = rads(part_solid(14, 4.5), part_solid(12, 4.5), 182, before)
    assert verdict.label == "3"
    assert verdict.notes == ("Its ground glass has grown by 2.0 mm in 6 months, but its solid part has not.",)


def test_a_solid_nodule_that_grows_into_a_part_solid_one_is_growing_until_the_reader_says_otherwise():
    verdict = rads(part_solid(9.4, 5.2), solid(5.4), 182, "2")
    assert (verdict.category, verdict.alternatives) == ("4B", ("3",))
    assert rads(part_solid(6.4, 4.5), solid(5.9), 182, "2").category == "3"


def test_pet_may_be_considered_from_8_mm_of_solid_tissue():
    assert rads(solid(8)).advice == "Low-dose CT in 3 months. PET/CT may be considered."
    assert "PET/CT" in rads(part_solid(20, 8)).advice
    assert "PET/CT" not in rads(part_solid(20, 7.9)).advice + rads(solid(7.9), new=True).advice
    assert "bronchoscopy" in rads(solid(9), solid(9), 91, "4A", airway=True).advice


def test_an_incomplete_examination_needs_more_images_and_not_a_later_ct():
    alone = lung_rads.categorise_case([], CaseCalls(incomplete=True))
    assert (alone.category, alone.advice) == ("0", "More images, or the prior scan for comparison, are needed.")
    (note,) = lung_rads.categorise_case([("N", rads(solid(16)))], CaseCalls(incomplete=True)).notes
    assert note.endswith(alone.advice)
    both = lung_rads.categorise_case([("N", rads(solid(16), infection=True))], CaseCalls(incomplete=True))
    assert (both.advice, "1-3 months" in both.notes[0]) == (alone.advice, True)


def test_each_category_has_its_follow_up():
    assert "12 months" in rads(solid(4)).advice
    assert "in 6 months" in rads(solid(6)).advice
    assert "in 3 months" in rads(solid(8)).advice
    assert "work-up" in rads(solid(15)).advice
    assert "1-3 months" in rads(solid(15), infection=True).advice


def test_the_case_takes_its_highest_category_and_a_zero_never_hides_a_four():
    def case(*sizes, **calls):
        return lung_rads.categorise_case([(f"N{mm}", rads(solid(mm))) for mm in sizes], CaseCalls(**calls))

    assert case(4, 9, 7).category == "4A"
    assert "N9" in case(4, 9, 7).rule
    assert case(7, incomplete=True).category == "0"
    assert case(16, incomplete=True).category == "4B"
    assert case(16, incomplete=True).notes
    assert case(7, significant_finding=True).category == "3S"
    assert case(no_nodules=True).category == "1"
    assert case().category is None


@given(st.floats(1, 60), st.floats(0, 20), st.booleans(), st.sampled_from([solid, ground_glass]))
def test_a_larger_nodule_never_gets_a_lower_category_or_less_urgent_advice(size_mm, more_mm, flag, kind):
    small, large = kind(size_mm), kind(size_mm + more_mm)
    assert rads(small, new=flag).category <= rads(large, new=flag).category
    urgency = list(fleischner.ADVICE).index
    assert urgency(advice(small, flag).category) <= urgency(advice(large, flag).category)


@pytest.mark.parametrize(
    ("size", "multiple", "category", "words"),
    [
        (solid(5.49), False, "No follow-up", "No routine"),
        (solid(5.49), True, "No follow-up", "No routine"),
        (solid(5.5), False, "CT 6-12 months", "optionally at 18-24"),
        (solid(8.49), False, "CT 6-12 months", "6-12 months"),
        (solid(8.5), False, "CT 3 months or work-up", "PET/CT"),
        (solid(5.5), True, "CT 3-6 months", "optionally at 18-24"),
        (solid(8.49), True, "CT 3-6 months", "3-6 months"),
        (solid(8.5), True, "CT 3 months or work-up", "18-24 months. For this nodule alone: Consider CT at 3 months"),
        (solid(30.49), False, "CT 3 months or work-up", "PET/CT"),
        (solid(30.5), False, "Work-up", "work-up"),
        (ground_glass(5.49), False, "No follow-up", "No routine"),
        (ground_glass(5.5), False, "CT 6-12 months", "every 2 years"),
        (ground_glass(30.5), False, "Work-up", "work-up"),
        (part_solid(5.49, 3), False, "No follow-up", "No routine"),
        (part_solid(5.5, 3), False, "CT 3-6 months", "yearly"),
        (part_solid(12, 5.49), False, "CT 3-6 months", "yearly"),
        (part_solid(12, 5.5), False, "CT 3-6 months", "work-up if it persists"),
        (part_solid(12, 8.49), False, "CT 3-6 months", "work-up if it persists"),
        (part_solid(12, 8.5), False, "Work-up", "PET/CT, biopsy or resection"),
        (part_solid(26, 20), True, "Work-up", "PET/CT, biopsy or resection"),
        (ground_glass(5.49), True, "CT 3-6 months", "2 and 4 years"),
        (ground_glass(5.5), True, "CT 3-6 months", "most suspicious"),
    ],
)
def test_fleischner_table(size, multiple, category, words):
    verdict = advice(size, multiple)
    assert (verdict.category, verdict.missing) == (category, ())
    assert words in verdict.advice


@pytest.mark.parametrize(
    ("size", "multiple", "months", "category", "words"),
    [
        (solid(7), False, 3, "CT 6-12 months", "6-12 months"),
        (solid(7), False, 6, "CT 18-24 months", "optionally at 18-24 months from the first scan"),
        (solid(7), True, 3, "CT 18-24 months", "from the first scan"),
        (solid(7), False, 19, "Optional CT", "last CT"),
        (solid(7), False, 24, "No follow-up", "complete"),
        (solid(7), False, 36, "No follow-up", "complete"),
        (solid(12), False, 12, "CT 3 months or work-up", "ends after 2 years"),
        (solid(12), True, 36, "No follow-up", "complete"),
        (solid(31), False, 36, "Work-up", "work-up"),
        (ground_glass(10), False, 12, "CT 2 years", "until year 5"),
        (ground_glass(10), False, 58, "CT 2 years", "until year 5"),
        (ground_glass(10), False, 72, "No follow-up", "complete"),
        (ground_glass(10), True, 72, "No follow-up", "complete"),
        (ground_glass(4), True, 4, "Optional CT", "2 and 4 years"),
        (ground_glass(4), True, 48, "No follow-up", "complete"),
        (part_solid(12, 4), False, 4, "CT 12 months", "yearly"),
        (part_solid(12, 4), False, 60, "No follow-up", "complete"),
        (part_solid(12, 7), False, 72, "Work-up", "work-up"),
    ],
)
def test_fleischner_gives_a_stable_nodule_its_next_step(size, multiple, months, category, words):
    verdict = advice(size, multiple, prior=size, interval_days=round(months * 30.44))
    assert (verdict.label, words in verdict.advice) == (category, True)


def test_fleischner_takes_the_solid_parts_longest_diameter():
    assert "6 mm or more, solid part 6 mm" in advice(Size(12, "part-solid", 12, 4.5, 6.0)).rule


def test_fleischner_risk_is_the_readers_call():
    high, unknown = replace(ELIGIBLE, high_risk=True), replace(ELIGIBLE, high_risk=None)
    assert advice(solid(4), patient=high).advice == "Optional CT at 12 months."
    assert advice(solid(7), patient=high).advice == "CT at 6-12 months, then at 18-24 months."
    assert advice(solid(4), patient=unknown).missing == ("high_risk",)
    assert "optional if low risk" in advice(solid(7), patient=unknown).advice


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"age_years": 34}, "35"),
        ({"cancer_history": "current or within 5 years"}, "cancer"),
        ({"cancer_history": "lung cancer"}, "cancer"),
        ({"immunosuppressed": True}, "immunosuppression"),
    ],
)
def test_fleischner_says_when_it_does_not_apply(change, words):
    verdict = advice(solid(7), patient=replace(ELIGIBLE, **change))
    assert (verdict.category, verdict.advice, verdict.label) == (None, "", "Not applicable")
    assert words in verdict.rule


def test_fleischner_applies_from_35_and_is_provisional_until_that_is_known():
    assert advice(solid(7), patient=replace(ELIGIBLE, age_years=35)).label == "CT 6-12 months"
    verdict = advice(solid(7), None, Patient())
    assert verdict.provisional
    assert set(verdict.missing) == {"age_years", "cancer_history", "immunosuppressed", "nodule_count"}


def test_fleischner_at_follow_up_and_with_the_readers_calls():
    assert advice(solid(7.9), prior=solid(6)).category == "CT 6-12 months"
    assert advice(solid(8), prior=solid(6)).category == "Work-up"
    assert advice(part_solid(10, 2), prior=ground_glass(10)).category == "Work-up"
    assert advice(part_solid(10, 4), prior=part_solid(10, 2)).category == "Work-up"
    assert advice(part_solid(12, 6), prior=part_solid(12, 6), interval_days=69).category == "CT 3-6 months"
    assert advice(part_solid(12, 6), prior=part_solid(12, 6), interval_days=70).category == "Work-up"
    assert advice(solid(9), calls=NoduleCalls(perifissural=True)).category == "No follow-up"
    assert advice(solid(9), calls=NoduleCalls(benign_pattern=True)).category == "No follow-up"


WOMAN = Patient(62, "female", family_history=False, emphysema=False, nodule_count=4)
PLAIN = Lesion(solid(10), spiculated=False, lobes=("left lower lobe",))
SMOKER = Patient(60, nodule_count=1, ever_smoked=True, cancer_history="none")
SPICULATED = Lesion(solid(20), spiculated=True, lobes=("right upper lobe",))


def log_odds(risk):
    return math.log(risk.probability / (1 - risk.probability))


def test_the_risk_models_give_their_worked_values():
    assert brock(PLAIN, WOMAN).probability == pytest.approx(0.0449, abs=5e-5)
    assert mayo(SPICULATED, SMOKER).text == "Mayo 66.4%"


@pytest.mark.parametrize(
    ("model", "of_lesion", "of_patient", "effect"),
    [
        (brock, {}, {"age_years": 72}, 0.287),
        (brock, {}, {"sex": "male"}, -0.6011),
        (brock, {}, {"family_history": True}, 0.2961),
        (brock, {}, {"emphysema": True}, 0.2953),
        (brock, {}, {"nodule_count": 5}, -0.0824),
        (brock, {"size": solid(2.5)}, {}, -5.3854),
        (brock, {"size": Size(8, "solid", long_mm=10)}, {}, 0),
        (brock, {"size": part_solid(10, 3)}, {}, 0.377),
        (brock, {"size": ground_glass(10)}, {}, -0.1276),
        (brock, {"lobes": ("lingula",)}, {}, 0.6581),
        (brock, {"lobes": ("right middle lobe",)}, {}, 0),
        (brock, {"spiculated": True}, {}, 0.7729),
        (mayo, {}, {"age_years": 70}, 0.391),
        (mayo, {}, {"ever_smoked": False}, -0.7917),
        (mayo, {}, {"cancer_history": "extrathoracic, over 5 years ago"}, 1.3388),
        (mayo, {"size": solid(30)}, {}, 1.274),
        (mayo, {"size": solid(4)}, {}, -16 * 0.1274),
        (mayo, {"spiculated": False}, {}, -1.0407),
        (mayo, {"lobes": ("right lower lobe",)}, {}, -0.7838),
    ],
)
def test_each_predictor_moves_the_log_odds_by_its_coefficient(model, of_lesion, of_patient, effect):
    lesion, patient = (PLAIN, WOMAN) if model is brock else (SPICULATED, SMOKER)
    changed = model(replace(lesion, **of_lesion), replace(patient, **of_patient))
    assert log_odds(changed) - log_odds(model(lesion, patient)) == pytest.approx(effect, abs=1e-9)


@pytest.mark.parametrize(
    ("risk", "words"),
    [
        (brock(replace(PLAIN, new=True), WOMAN), "baseline"),
        (brock(replace(PLAIN, growths=since(solid(10), solid(10), 90)), WOMAN), "baseline"),
        (brock(replace(PLAIN, size=solid(30.1)), WOMAN), "30 mm"),
        (mayo(replace(SPICULATED, size=solid(3.9)), SMOKER), "4 to 30"),
        (mayo(replace(SPICULATED, size=solid(30.1)), SMOKER), "4 to 30"),
        (mayo(SPICULATED, replace(SMOKER, nodule_count=2)), "solitary"),
        (mayo(SPICULATED, replace(SMOKER, cancer_history="lung cancer")), "cancer"),
        (mayo(SPICULATED, replace(SMOKER, cancer_history="current or within 5 years")), "cancer"),
    ],
)
def test_a_risk_model_outside_its_range_says_so(risk, words):
    assert (risk.probability, risk.missing) == (None, ())
    assert words in risk.text


@pytest.mark.parametrize(("model", "lesion", "patient"), [(brock, PLAIN, WOMAN), (mayo, SPICULATED, SMOKER)])
def test_a_risk_model_assumes_none_of_its_inputs(model, lesion, patient):
    risks = {
        name: model(lesion, replace(patient, **{name: None}))
        for name, value in vars(patient).items()
        if value is not None
    }
    risks |= {"lobe": model(replace(lesion, lobes=()), patient)}
    risks |= {"spiculated": model(replace(lesion, spiculated=None), patient)}
    assert {name: (risk.probability, risk.missing) for name, risk in risks.items()} == {n: (None, (n,)) for n in risks}


def test_an_open_spiculation_or_lobe_gives_the_range_of_the_answers():
    smooth, spiculated = (brock(replace(PLAIN, spiculated=call), WOMAN).probability for call in (False, True))
    risk = brock(replace(PLAIN, spiculated=None, automatic=("lobe",)), WOMAN)
    assert (risk.probability, risk.range) == (None, (smooth, spiculated))
    assert risk.text == "Brock 4.5% to 9.2%, depending on spiculation (lobe automatic)"
    either = mayo(replace(SPICULATED, lobes=("right upper lobe", "right middle lobe")), SMOKER)
    assert (either.text, either.missing) == ("Mayo 47.5% to 66.4%, depending on the lobe", ("lobe",))
    assert brock(replace(PLAIN, lobes=("right middle lobe", "right lower lobe")), WOMAN).probability == smooth


@given(st.floats(4, 25), st.floats(0, 5), st.sampled_from([(brock, PLAIN, WOMAN), (mayo, SPICULATED, SMOKER)]))
def test_a_larger_nodule_never_has_a_lower_risk(size_mm, more_mm, setting):
    model, lesion, patient = setting
    small, large = (model(replace(lesion, size=solid(mm)), patient).probability for mm in (size_mm, size_mm + more_mm))
    assert 0 < small <= large < 1


@pytest.mark.parametrize(("days", "band"), [(270, "suspicious"), (272, None), (500, None), (793, None), (795, "slow")])
def test_a_doubling_time_gets_a_band_only_if_its_whole_interval_lies_in_one(days, band):
    growth = measure_growth(solid(10, volume_mm3=500), solid(8, volume_mm3=250), days)
    assert (growth.doubling_days, growth.band) == (pytest.approx(days), band)


@pytest.mark.parametrize(
    ("volume_mm3", "doubling_days"), [(125, None), (126, pytest.approx(299.9, abs=0.1)), (50, None)]
)
def test_only_a_rise_of_a_quarter_gets_a_doubling_time(volume_mm3, doubling_days):
    growth = measure_growth(solid(7, volume_mm3=volume_mm3), solid(7, volume_mm3=100), 100)
    assert growth.doubling_days == doubling_days
    assert ("within measurement error" in growth.text) == (volume_mm3 == 125)


def test_a_subsolid_nodule_gets_its_change_in_mass_and_solid_part_and_no_band():
    now, prior = part_solid(12, 5, volume_mm3=900, mass_mg=600), part_solid(10, 2, volume_mm3=500, mass_mg=200)
    growth = measure_growth(now, prior, 100)
    assert (growth.band, growth.mass_change, growth.solid_change_mm) == (None, 2, 3)


@pytest.mark.parametrize("make", [lambda: Size(-1), lambda: Size(math.nan), lambda: Patient(age_years=200)])
def test_impossible_inputs_are_refused(make):
    with pytest.raises(InputError):
        make()
