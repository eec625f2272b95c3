"""One nodule measured alike on two scans that differ in slices, sharpness or size."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from scipy import ndimage

import lungcad
from lungcad.case import assess, with_prior
from lungcad.case.reading import match_at, read_case
from lungcad.followup.likeness import Patch, with_sharpness_of, with_slices_of
from lungcad.followup.pairing import measure_pair
from lungcad.scan import Grid, Scan
from Testing.data import DATA, real_ct
from Testing.shapes import ball, ellipsoid, rod, scene, wall

ORIGIN = (0, 0, 0)


def paired(now, prior):
    return measure_pair(now, lungcad.analyze_nodule(now, ORIGIN), prior, lungcad.analyze_nodule(prior, ORIGIN))


def test_thin_slices_become_those_that_a_thick_scan_shows():
    thin, _ = scene(ball(4))
    hu = thin.array[2:53].reshape(17, 3, *thin.grid.shape[1:]).mean(axis=1)
    thick = Scan.from_array(hu, Grid(hu.shape, thin.grid.to_lps([3, 0, 0]), thin.grid.steps * [[3], [1], [1]]))
    made = with_slices_of(Patch.around(thin, ORIGIN, 4), Patch.around(thick, ORIGIN, 4)).scan
    first = round(made.grid.to_index(thick.grid.origin)[0])
    assert np.abs(made.array[first : first + 17] - hu).max() < 1


@pytest.mark.parametrize("blur_mm", [0.6, 1.0])
def test_a_sharp_scan_gets_the_blur_that_the_other_has(blur_mm):
    sharp, _ = scene(ball(5), others=rod(1, (0, 13, 0)))
    hu = ndimage.gaussian_filter(sharp.array.astype(np.float32), (0, blur_mm / 0.7, blur_mm / 0.7))
    one, soft = Patch.around(sharp, ORIGIN, 5), Patch.around(Scan.from_array(hu, sharp.grid), ORIGIN, 5)
    assert np.abs(with_sharpness_of(one, soft).scan.array - hu).max() < 0.15 * np.abs(sharp.array - hu).max()
    assert with_sharpness_of(soft, one) is soft


def test_noise_in_even_lung_is_not_taken_for_a_difference_in_sharpness():
    scans = scene(ball(4))[0], scene(ball(3), spacing_mm=(2.5, 0.7, 0.7))[0]
    one, other = (Patch.around(scan, ORIGIN, 4) for scan in scans)
    assert with_sharpness_of(one, other) is one and with_sharpness_of(other, one) is other


@pytest.mark.parametrize("radius_mm", [2.2, 3, 5])
def test_an_unchanged_nodule_stays_within_its_limits_on_unlike_scans(radius_mm):
    thin, _ = scene(ball(radius_mm), others=wall(14), blur_mm=0.3)
    pair = paired(thin, scene(ball(radius_mm), others=wall(14), spacing_mm=(3, 0.7, 0.7), blur_mm=0.8)[0])
    assert abs(pair.now.diameters.mean_mm - pair.prior.diameters.mean_mm) < pair.limits.diameter_mm < 1.5
    assert abs(np.log(pair.now.volume_mm3 / pair.prior.volume_mm3)) < np.log1p(pair.limits.volume)
    assert pair.limits.volume >= 0.25
    assert "current scan was brought to the other's slice thickness and sharpness" in pair.note


def test_true_growth_passes_the_limits_on_unlike_scans():
    pair = paired(scene(ball(4))[0], scene(ball(3), spacing_mm=(2.5, 0.7, 0.7))[0])
    assert pair.now.diameters.mean_mm - pair.prior.diameters.mean_mm == pytest.approx(2, abs=0.5)
    assert pair.now.volume_mm3 / pair.prior.volume_mm3 > 1 + pair.limits.volume


def test_both_scans_are_measured_in_the_plane_that_one_of_them_needs():
    pair = paired(scene(ellipsoid(4, 4, 9))[0], scene(ball(4))[0])
    assert pair.now.diameters.plane == pair.prior.diameters.plane != "axial"


def test_a_readers_outline_is_kept_and_gets_wider_limits():
    scan, mask = scene(ball(4))
    own, clicked = lungcad.measure_nodule(scan, mask), lungcad.analyze_nodule(scan, ORIGIN)
    pair = measure_pair(scan, own, scan, clicked)
    assert pair.now.volume_mm3 == pytest.approx(own.volume_mm3)
    assert pair.limits.diameter_mm > paired(scan, scan).limits.diameter_mm


@pytest.mark.parametrize("has_grown", [False, True])
def test_a_neighbour_that_only_one_outline_takes_in_is_not_growth(has_grown):
    def both(points):
        return ball(4)(points) | ball(4, (6, 0, 0))(points)

    (scan, wide), (earlier, narrow) = scene(both), scene(ball(4), others=None if has_grown else both)
    pair = measure_pair(scan, lungcad.measure_nodule(scan, wide), earlier, lungcad.measure_nodule(earlier, narrow))
    assert (pair.now.volume_mm3 / pair.prior.volume_mm3 > 1 + pair.limits.volume) == has_grown
    assert ("Check both outlines" in pair.note) != has_grown


@pytest.mark.parametrize(("prior_hu", "is_new"), [(-310, False), (-600, True)])
def test_a_solid_part_is_new_only_if_the_core_has_become_denser(prior_hu, is_new):
    now, prior = (scene(ball(8), hu=-600, others=ball(3), other_hu=hu) for hu in (-220, prior_hu))
    pair = measure_pair(now[0], lungcad.measure_nodule(*now), prior[0], lungcad.measure_nodule(*prior))
    assert (pair.now.nodule_type, pair.prior.nodule_type) == ("part-solid", "ground glass")
    assert (pair.now.solid_diameters.mean_mm > pair.limits.solid_mm) == is_new


@real_ct
def test_one_acquisition_in_two_kernels_shows_no_change():
    scans = [lungcad.read_scan(DATA / "scans" / "two_kernels", kernel) for kernel in ("B70f", "B40f")]
    sharp, smooth = (lungcad.analyze_nodule(scan, (-80, -109, 208)) for scan in scans)
    pair = measure_pair(scans[0], sharp, scans[1], smooth)
    assert "current scan was brought to the other's sharpness" in pair.note
    assert pair.now.nodule_type == pair.prior.nodule_type == "solid"
    assert pair.now.diameters.mean_mm == pytest.approx(pair.prior.diameters.mean_mm, abs=pair.limits.diameter_mm)


def screened(now, prior, **said):
    """The verdict on the nodule at the origin, a year after the prior."""
    case = read_case(now, [ORIGIN], context="screening", anatomy=None)
    case = replace(case, scan=replace(case.scan, study_date=date(2024, 6, 1)))
    case = with_prior(case, prior, study_date=date(2023, 6, 1))
    finding = match_at(prior, case.findings[0], ORIGIN, case.patient, scan=now)
    return assess(case.with_finding(replace(finding, **said))).findings[0].verdict


def test_a_new_core_is_not_blurred_away_by_a_thick_prior():
    now, _ = scene(ball(7), hu=-600, others=ball(2.1))
    prior, _ = scene(ball(7), hu=-600, spacing_mm=(5, 0.7, 0.7))
    assert screened(now, prior, prior_category="2").category in ("4A", "4B")


def test_the_readers_type_does_not_erase_the_growth_of_a_core():
    now, prior = (scene(ball(8), hu=-600, others=ball(radius_mm))[0] for radius_mm in (4, 2.2))
    verdict = screened(now, prior, prior_category="3", type_override="solid")
    assert verdict.category in ("4A", "4B") and "4B" in (verdict.category, *verdict.alternatives)
