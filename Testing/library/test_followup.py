"""Finding nodules again on a prior scan that is shifted, turned, deformed, changed or cut short."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import SimpleITK as sitk
from skimage.feature import match_template

from lungcad import InputError, Scan, analyze_nodule, read_scan
from lungcad.case import assess, with_prior
from lungcad.case.reading import compare_finding, match_at, read_case
from lungcad.followup.matching import match_nodule
from lungcad.followup.registration import register
from lungcad.followup.site import find_site
from lungcad.nodule.result import Doubt
from lungcad.numeric.correlation import correlate, peak
from lungcad.phantom import small_phantom
from lungcad.phantom.nodules import resized
from Testing.data import DATA, real_ct
from Testing.synthetic_prior import LIDC_BREATH, Breath, with_balls

MASS, REMOVED = (73.1, 73.8, -191.5), (-46.7, -29.5, -169.0)
"""Two of the scan's own nodules. The others are planted."""
GROWN, NEW, NEIGHBOUR = (-105.0, 55.0, -215.0), (-80.0, 20.0, -130.0), (-80.0, 31.0, -130.0)
ON_A_FORK = (53.0, -3.0, -189.0)


def compared(registration, click):
    case = read_case(registration.current, [click], anatomy=None)
    return compare_finding(registration, case.findings[0], case.patient)


@pytest.fixture(scope="module")
def pair():
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003").crop(np.s_[:, 100:450, 50:460])
    current = with_balls(scan, [(GROWN, 12, 20), (NEW, 8, 20), (NEIGHBOUR, 8, 20)])
    earlier = with_balls(scan, [(GROWN, 9, 20), (REMOVED, 19, -880), (NEIGHBOUR, 8, 20)])
    return register(current, LIDC_BREATH.apply(earlier))


@real_ct
@pytest.mark.parametrize("click", [MASS, GROWN, NEIGHBOUR])
def test_a_nodule_is_found_half_a_metre_away_on_another_breath(pair, click):
    finding = compared(pair, click)
    assert finding.comparison.outcome == "matched"
    assert np.linalg.norm(finding.comparison.point - LIDC_BREATH.to_prior(finding.center)) < 2.5


@real_ct
def test_a_grown_nodule_gets_its_doubling_time_and_the_category_with_growth(pair):
    case = read_case(pair.current, [GROWN], context="screening", anatomy=None)
    case = with_prior(
        replace(case, scan=replace(case.scan, study_date=date(2024, 7, 1))), pair.prior, study_date=date(2024, 1, 1)
    )
    assessed = assess(case.with_finding(compare_finding(pair, case.findings[0], case.patient))).findings[0]
    assert assessed.growth.doubling_days == pytest.approx(182 * np.log(2) / np.log((12 / 9) ** 3), rel=0.35)
    assert (assessed.verdict.category, assessed.growth.band) == ("4B", "suspicious")


@real_ct
@pytest.mark.parametrize("click", [REMOVED, NEW])
def test_a_removed_nodule_is_absent_even_with_its_twin_three_millimetres_away(pair, click):
    finding = compared(pair, click)
    assert (finding.comparison.outcome, finding.is_new, finding.prior_size) == ("absent", False, None)


@real_ct
def test_a_new_nodule_is_not_matched_to_the_vessel_that_it_lies_on(pair):
    """The vessel forks here, so it is neither long nor runs straight on."""
    fork = with_balls(pair.current, [(ON_A_FORK, 10, 20)])
    assert compared(replace(pair, current=fork), ON_A_FORK).comparison.outcome == "uncertain"


@real_ct
@pytest.mark.parametrize(
    ("kind", "place", "known", "outcome"),
    [
        ("vessel", GROWN, (), "uncertain"),
        ("vessel", NEIGHBOUR, (), "matched"),
        ("waist", NEIGHBOUR, (), "uncertain"),
        ("waist", NEIGHBOUR, ("waist",), "matched"),
    ],
)
def test_a_doubtful_outline_on_the_prior_is_a_match_only_if_nothing_has_changed(pair, kind, place, known, outcome):
    def doubted(point):
        return replace(analyze_nodule(pair.prior, point), doubts=(Doubt(kind, "Why."),))

    assert match_nodule(pair, place, 12 if place == GROWN else 8, doubted, known).outcome == outcome


@real_ct
def test_a_prior_that_stops_short_is_matched_inside_and_not_called_absent_outside(pair):
    lower = register(pair.current, pair.prior.crop(np.s_[:86, :, :]))
    assert compared(lower, GROWN).comparison.outcome == "matched"
    assert compared(lower, NEW).comparison.outcome == "outside coverage"


@real_ct
def test_other_anatomy_is_never_matched_or_called_absent(pair):
    mirrored = register(pair.current, Scan.from_array(pair.prior.array[:, :, ::-1], pair.prior.grid))
    assert {compared(mirrored, click).comparison.outcome for click in (MASS, GROWN, NEW)} == {"uncertain"}


@pytest.fixture(scope="module")
def phantom_pair():
    now, earlier = small_phantom(), small_phantom(nodules=resized("spiculated", 12))
    prior = sitk.DICOMOrient(Breath(105, -90, (0, 0, 0), rise_mm=8).apply(earlier.scan).image, "IAR")
    return now, register(now.scan, Scan(prior))


def test_a_prior_in_another_axis_order_is_matched_and_the_readers_choice_is_kept(phantom_pair):
    phantom, registration = phantom_pair
    case = read_case(phantom.scan, [phantom.nodule("spiculated").center], anatomy=None)
    finding = compare_finding(registration, case.findings[0], case.patient)
    assert finding.size.mean_mm - finding.prior_size.mean_mm == pytest.approx(4, abs=2)
    chosen = match_at(registration.prior, finding, registration.to_prior(phantom.nodule("solid").center), case.patient)
    assert np.linalg.norm(np.subtract(chosen.comparison.point, finding.comparison.point)) > 100
    assert compare_finding(registration, chosen, case.patient).comparison is chosen.comparison


def test_a_place_without_vessels_is_not_verified(phantom_pair):
    assert not find_site(phantom_pair[1], (-140.0, -100.0, 0.0), 3).verified


def test_a_single_slice_is_refused_and_a_registration_can_be_cancelled(phantom_pair):
    scan = phantom_pair[0].scan
    with pytest.raises(InputError, match="prior scan is too thin"):
        register(scan, scan.crop(np.s_[40:41, :, :]))

    def cancel(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register(scan, scan, cancel)


def test_the_correlation_equals_scikit_images_and_with_gaps_numpys():
    rng = np.random.default_rng(0)
    target = rng.normal(size=(13, 11, 12))
    template = target[3:9, 2:7, 4:9] + rng.normal(size=(6, 5, 5)) / 2
    np.testing.assert_allclose(correlate(target, template, 1), match_template(target, template), atol=1e-9)
    template[:2], target[..., 8:] = np.nan, np.nan
    scores = correlate(target, template, 50)
    assert scores[3, 2, 4] == pytest.approx(
        np.corrcoef(target[5:9, 2:7, 4:8].ravel(), template[2:, :, :4].ravel())[0, 1]
    )
    assert not scores[..., 6:].any()
    np.testing.assert_allclose(peak(scores), (3, 2, 4), atol=0.3)


@real_ct
def test_a_point_of_the_prior_maps_back_to_the_current_scan(pair):
    assert pair.to_current(pair.to_prior(MASS)) == pytest.approx(MASS, abs=0.05)
