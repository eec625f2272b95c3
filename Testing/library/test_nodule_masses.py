"""A box or a line always gets an outline."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lungcad
from lungcad.errors import InputError
from lungcad.learning.lidc.accuracy.masses import box_around, line_across
from lungcad.nodule.outline.boundary import load_boundary_model
from lungcad.nodule.outline.drawing import draw_outline
from lungcad.nodule.request import WEIGHTS, Box, Corrections, Line
from Testing.shapes import ball, dice, ellipsoid, scene, wall

ORIGIN = (0.0, 0.0, 0.0)


def cube(half_mm):
    return Box((-half_mm,) * 3, (half_mm,) * 3)


def outline(scan, drawn, method="learned"):
    return draw_outline(scan, drawn.middle, WEIGHTS[method], load_boundary_model(), Corrections(), drawn)


def volume_mm3(scan, drawn, method="learned"):
    return outline(scan, drawn, method).mask.sum() * scan.grid.voxel_mm3


@pytest.fixture(scope="module")
def giant():
    return scene(ellipsoid(75, 55, 60), spacing_mm=(3, 3, 3), width_mm=190)


@pytest.fixture(scope="module")
def on_the_wall():
    return scene(ellipsoid(30, 24, 26), others=wall(12), spacing_mm=(2, 2, 2), width_mm=100)


@pytest.mark.parametrize("drawn", [Box((-78, -58, -63), (78, 58, 63)), Line((-75, 0, 0), (75, 0, 0))])
def test_a_mass_of_150_mm_is_outlined_and_measured(giant, drawn):
    nodule = lungcad.analyze_nodule(giant[0], ORIGIN, box=drawn)
    assert dice(nodule.mask, giant[1]) > 0.93
    assert nodule.measurements.diameters.long.length_mm == pytest.approx(150, rel=0.05)
    assert (nodule.measurements.nodule_type, nodule.warnings) == ("solid", ())


def test_the_papers_method_does_not_cut_a_mass_down_to_its_voi(giant):
    volume = volume_mm3(giant[0], Box((-75, -55, -60), (75, 55, 60)), "paper")
    assert volume == pytest.approx(4 / 3 * np.pi * 75 * 55 * 60, rel=0.1)


def test_a_box_decides_how_far_a_mass_reaches_into_the_chest_wall_and_that_border_is_called_a_guess(on_the_wall):
    scan, truth = on_the_wall
    nodule = lungcad.analyze_nodule(scan, ORIGIN, box=Box((-30, -24, -26), (30, 24, 26)))
    assert dice(nodule.mask, truth) > 0.87
    assert "a guess" in nodule.warnings[0]


def test_a_click_on_a_mass_that_lies_on_the_chest_wall_says_that_the_border_is_a_guess(on_the_wall):
    assert "a guess" in lungcad.analyze_nodule(on_the_wall[0], (0, -5, 0)).warnings[0]


def test_the_border_of_a_small_outline_is_a_guess_inside_the_wall_but_not_on_it():
    scan, _ = scene(ball(3, (0, -1, 0)), others=wall(0))
    assert not lungcad.analyze_nodule(scan, (0, -2, 0)).warnings
    buried = lungcad.analyze_nodule(scan, (0, 10, 0), box=Box((-3, 7, -3), (3, 13, 3)))
    assert any("100% of the outline" in warning for warning in buried.warnings)


@pytest.mark.parametrize("half_depth_mm", [0, 2.5])
def test_a_rectangle_drawn_in_a_slice_or_two_outlines_the_whole_mass(on_the_wall, half_depth_mm):
    scan, truth = on_the_wall
    box = Box((-30, -24, 0.2 - half_depth_mm), (30, 24, 0.2 + half_depth_mm))
    assert dice(lungcad.analyze_nodule(scan, box.middle, box=box).mask, truth) > 0.85


def test_a_box_that_cuts_through_a_mass_says_that_the_border_is_a_guess():
    scan, _ = scene(ball(18), spacing_mm=(2, 1, 1), width_mm=60)
    assert "a guess" in lungcad.analyze_nodule(scan, ORIGIN, box=Box((-20, -20, -5), (20, 20, 5))).warnings[0]


def test_a_loose_box_around_a_clear_nodule_does_not_change_its_outline():
    scan, _ = scene(ball(4))
    assert volume_mm3(scan, cube(18)) == pytest.approx(lungcad.analyze_nodule(scan, ORIGIN).volume_mm3)


@settings(max_examples=10)
@given(
    st.tuples(*[st.floats(-45, 45)] * 3),
    st.tuples(*[st.floats(2, 60)] * 3),
    st.sampled_from([Box, Line]),
    st.sampled_from(list(WEIGHTS)),
)
def test_any_box_or_line_gets_an_outline_in_lung_mass_or_wall(on_the_wall, middle, half_mm, kind, method):
    drawn = kind(tuple(np.subtract(middle, half_mm)), tuple(np.add(middle, half_mm)))
    if kind is Box or np.linalg.norm(half_mm) < 100:
        assert volume_mm3(on_the_wall[0], drawn, method) > 0


def test_an_outline_that_only_follows_the_box_says_so():
    scan, _ = scene(ball(0))
    assert "follows the box" in outline(scan, cube(8), "paper").doubts[0].text


@pytest.mark.parametrize(
    ("drawn", "cause"),
    [(Line((-150, 0, 0), (150, 0, 0)), "more than 200 mm"), (Line(ORIGIN, (np.nan, 0, 0)), "finite")],
)
def test_a_hint_that_cannot_be_meant_is_refused(giant, drawn, cause):
    with pytest.raises(InputError, match=cause):
        lungcad.analyze_nodule(giant[0], ORIGIN, box=drawn)


def test_the_study_draws_the_box_and_the_line_of_a_known_ellipsoid(giant):
    grid, truth = giant[0].grid, lungcad.Scan(giant[1]).array > 0
    assert box_around(grid, truth, 5).high == pytest.approx((80, 60, 65), abs=2)
    line = line_across(grid, truth)
    assert np.linalg.norm(np.subtract(line.end, line.start)) == pytest.approx(150, abs=4)
