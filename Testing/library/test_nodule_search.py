import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import lungcad
from lungcad.errors import InputError
from lungcad.learning.nodule.cases import read_cases
from lungcad.nodule.search import UnsuitableScanError, search_notices
from lungcad.nodule.search.spots import find_spots
from lungcad.phantom import chest_phantom
from lungcad.scan import Grid, Scan
from lungcad.scan.info import ScanInfo
from Testing.data import DATA, real_ct
from Testing.shapes import ball, rod, scene, wall

AT = (3.0, -2.0, 1.0)


def search(scan, **options):
    """A piece of lung has no body around it, so its mask is given."""
    return lungcad.find_nodules(scan, lungs=scan.array < -400, **options)


def slices(step_mm, thickness_mm=None, count=40):
    grid = Grid((count, 32, 32), np.zeros(3), np.diag([step_mm, 1, 1])[:, ::-1])
    return Scan.from_array(np.full(grid.shape, -850, np.int16), grid, ScanInfo(slice_thickness_mm=thickness_mm))


@pytest.fixture(scope="module")
def solid():
    return scene(ball(4, AT))[0]


@pytest.mark.parametrize(
    ("radius_mm", "options"),
    [
        pytest.param(2, {}, id="4 mm"),
        pytest.param(15, {"width_mm": 60, "spacing_mm": (1, 1, 1)}, id="30 mm"),
        pytest.param(5, {"hu": -600}, id="ground glass"),
        pytest.param(7, {"hu": -550, "others": ball(3, AT)}, id="part-solid"),
        pytest.param(4, {"others": wall(0)}, id="on the pleura"),
        pytest.param(4, {"others": rod(1.2, (0, 1, 1))}, id="on a vessel"),
        pytest.param(3, {"spacing_mm": (3, 0.7, 0.7)}, id="3 mm slices"),
    ],
)
def test_every_kind_of_nodule_is_proposed_once_at_a_point_inside_it(radius_mm, options):
    (candidate,) = search(scene(ball(radius_mm, AT), **options)[0])
    assert np.linalg.norm(np.subtract(candidate.point, AT)) < radius_mm
    assert 0.5 < candidate.confidence <= 1


def test_the_many_spots_of_large_nodules_do_not_end_the_search_before_the_small_ones():
    phantom = chest_phantom(pixel_mm=1.0, slice_mm=2.0)
    found = lungcad.find_nodules(phantom.scan, lungs=phantom.scan.grid.image(phantom.lungs))
    labels = [phantom.nodule_labels[tuple(phantom.scan.grid.to_index(c.point).round().astype(int))] for c in found]
    assert sorted(labels[: len(phantom.nodules)]) == list(range(1, len(phantom.nodules) + 1))


def test_a_vessel_and_the_chest_wall_are_not_proposed():
    assert search(scene(rod(2), others=wall(12))[0]) == []


def test_a_click_on_a_candidate_outlines_it(solid):
    assert lungcad.analyze_nodule(solid, search(solid)[0].point).center == pytest.approx(AT, abs=0.3)


@settings(max_examples=4)
@given(st.permutations([0, 1, 2]), st.lists(st.booleans(), min_size=3, max_size=3))
def test_the_order_and_direction_of_the_axes_do_not_change_the_candidates(solid, order, flips):
    (expected,), (found,) = search(solid), search(Scan(sitk.Flip(sitk.PermuteAxes(solid.image, order), flips)))
    assert (*found.point, found.confidence) == pytest.approx((*expected.point, expected.confidence), abs=1e-4)


@settings(max_examples=6)
@given(st.floats(2, 14), st.tuples(*[st.floats(-4, 4)] * 3))
def test_a_ball_of_any_size_is_the_roundest_spot_beside_a_vessel(radius_mm, center):
    scan, _ = scene(ball(radius_mm, center), others=rod(2, (0, 24, 0)), spacing_mm=(1.5, 1.2, 1.2), width_mm=64)
    roundest = find_spots(scan, np.ones(scan.grid.shape, bool))[0]
    assert np.linalg.norm(scan.grid.to_lps(roundest.pos / scan.grid.spacing_mm) - center) < radius_mm


def test_progress_rises_to_its_total_and_raising_from_it_cancels(solid):
    told = []
    search(solid, progress=lambda done, total: told.append(done / total))
    assert told == sorted(told)
    assert (told[0], told[-1]) == (0, 1)

    def cancel(done, total):
        if done > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search(solid, progress=cancel)


@pytest.mark.parametrize(
    ("scan", "cause"), [(slices(8), "too thick"), (slices(10, 1), "gaps"), (slices(1, count=5), "only 5 mm")]
)
def test_an_unsuitable_scan_is_refused_with_the_cause(scan, cause):
    with pytest.raises(UnsuitableScanError, match=cause):
        lungcad.find_nodules(scan)


def test_slices_of_over_3_mm_get_a_notice_even_if_they_overlap():
    assert search_notices(slices(3)) == ()
    assert "unsuitable" in search_notices(slices(5))[0]
    assert "unsuitable" in search_notices(slices(2.5, 5))[0]


def test_a_foreign_lung_mask_or_values_that_are_not_hu_are_refused(solid):
    with pytest.raises(InputError, match="not on this scan's grid"):
        lungcad.find_nodules(solid, lungs=np.ones((3, 3, 3)))
    with pytest.raises(InputError, match="Hounsfield"):
        lungcad.find_nodules(Scan.from_array(solid.array + 1024, solid.grid), lungs=solid.array < -400)


@real_ct
def test_the_nodules_that_readers_marked_come_first_in_a_real_chest():
    cases = [case for case in read_cases(DATA / "nodules" / "volumes.csv") if case.patient_id == "LIDC-IDRI-0003"]
    found = lungcad.find_nodules(lungcad.read_scan(DATA / "scans" / "LIDC-IDRI-0003"))
    assert [candidate.confidence for candidate in found] == sorted((c.confidence for c in found), reverse=True)
    assert len(found) <= 10
    for case in cases:
        assert min(np.linalg.norm(np.subtract(c.point, case.point)) for c in found[:4]) < case.diameter_mm / 2
