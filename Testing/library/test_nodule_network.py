"""The training of the boundary network, at toy size, and the study of the search."""

import numpy as np
import pytest
import SimpleITK as sitk

from lungcad.learning.lidc import data
from lungcad.learning.lidc.accuracy.outlines import click_dice
from lungcad.learning.lidc.accuracy.search import search_table
from lungcad.learning.lidc.chests import Chest
from lungcad.learning.lidc.data import Lidc, Rated
from lungcad.learning.lidc.network.recipe import Schedule, fold_networks
from lungcad.learning.lidc.unmarked import Unmarked
from lungcad.learning.nodule.cases import NoduleCase, read_cases
from lungcad.models.format import read_model
from lungcad.nodule.outline.boundary import KIND, SHIPPED_BOUNDARY, load_boundary_model
from lungcad.nodule.outline.network import predict, probe_input
from lungcad.nodule.voi import position_of
from lungcad.progress import quietly
from Testing.data import DATA, ROOT, real_ct
from Testing.shapes import ball, scene, wall


def rated(radius_mm, fold, readers=4):
    scan, truth = scene(ball(radius_mm), spacing_mm=(1.5, 1, 1), width_mm=36)
    inside = sitk.GetArrayFromImage(truth) > 0
    unknown = dict.fromkeys(("scan", "series", "mask", "malignant", "subset", "age_years", "sex"))
    ratings = {"texture": "5", "calcification": "6"}
    known = {"point": (0, 0, 0), "readers": readers, "diameter_mm": 2 * radius_mm, "cells": ratings}
    case = NoduleCase("nodule", f"patient {fold}", **known, **unknown)
    return Rated(case, scan, inside.astype(np.uint8), readers, inside, fold)


@pytest.fixture
def sources(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    from lungcad.learning.lidc.network import batches, sources

    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)  # it would change every later test's floats
    monkeypatch.setattr(sources, "lung_labels", lambda scan: scan.array < -400)
    monkeypatch.setattr(sources, "_CHEST_CLICKS", 1)
    monkeypatch.setattr(batches, "cpu_count", lambda: 2)
    for name in ("R01-001", "C3N-00247"):
        sitk.WriteImage(scene(ball(2), others=wall(8), spacing_mm=(2, 2, 2))[0].image, tmp_path / f"{name}.nrrd")
    lidc = Lidc(tmp_path, [rated(4, None), rated(5, 0), rated(6, 1)], [rated(5, 0)])
    return sources.Sources(lidc, tmp_path, simulated=3)


def test_a_folds_network_sees_neither_its_nodules_nor_its_chests(sources):
    examples = sources.examples({None, 1})
    assert {id(case) for case in examples.slabs} == {id(c) for n, c in sources.cases.items() if n.fold != 0}
    assert {id(chest) for chest in examples.chests} == {id(sources.chests["R01-001"].background)}


def test_a_lesion_that_nobody_outlined_is_never_taught_as_no_nodule(sources, tmp_path, monkeypatch):
    from lungcad.learning.lidc.network.sources import UNMARKED, Sources

    def nearest_mm(mine):
        places_pos = [decoy.view.center_pos for decoy in mine.spotted()] + [*mine.background.places_pos["vessel"]]
        return np.linalg.norm(places_pos - position_of(mine.scan, (0, 0, 0)), axis=1).min()

    assert nearest_mm(sources.chests["R01-001"]) < 3
    monkeypatch.setitem(UNMARKED, "R01-001", [Unmarked((0, 0, 0), 4)])
    assert nearest_mm(Sources(sources.lidc, tmp_path, simulated=3).chests["R01-001"]) > 6


def test_simulated_ground_glass_has_solid_parts_from_none_to_most_of_its_width():
    pytest.importorskip("torch")
    from lungcad.learning.lidc.network.simulation import as_subsolid, simulate_nodule

    rng = np.random.default_rng(0)
    solid = simulate_nodule(3, rng)
    lesions = [as_subsolid(solid, rng) for _ in range(60)]
    widths = np.cbrt([np.mean(lesion.opacity[lesion.inside > 0.5] > 0.7) for lesion in lesions])
    assert np.mean(widths == 0) > 0.2 and np.mean(widths > 0.55) > 0.05 and widths.max() < 0.9


def test_the_networks_are_rebuilt_with_their_recipe_and_numpy_gives_their_answers(sources, tmp_path):
    from lungcad.learning.lidc.network.schedule import train_networks

    schedule, paths = Schedule(1, 1, 1), fold_networks(tmp_path)
    train_networks(sources, paths, quietly, tmp_path / "shipped.npz", schedule)
    for path in (*paths.values(), tmp_path / "shipped.npz"):
        header = read_model(path, KIND).header
        log_odds, presence = predict(load_boundary_model(path).weights, probe_input())
        assert [*log_odds[16, 16], presence] == pytest.approx(
            [*header["probe"]["log_odds"], header["probe"]["presence"]], abs=0.02
        )
        assert header["recipe"] == schedule.digest
    assert 0 <= header["held_out_dice"] <= 1


@real_ct
def test_the_test_networks_reach_the_dice_that_the_shipped_header_and_the_page_state(monkeypatch):
    monkeypatch.setattr(data, "read_cases", lambda path: read_cases(path) if path.stem == "volumes" else [])
    measured = click_dice(data.read_lidc(DATA), fold_networks())
    assert measured > 0.837
    stated = read_model(SHIPPED_BOUNDARY, KIND).header["held_out_dice"]
    assert stated == pytest.approx(measured, abs=0.002)
    assert f"| Table's click | 74 | {stated:.3f} " in (ROOT / "docs" / "nodule-accuracy.md").read_text(encoding="utf-8")


def test_the_study_counts_a_found_nodule_and_only_the_unmarked_one_as_another_mark(monkeypatch):
    monkeypatch.setattr("lungcad.learning.lidc.accuracy.search.lung_labels", lambda scan: scan.array < -400)
    nodule = rated(4, 0)
    chests = [Chest("chest", nodule.scan, marked, 0) for marked in (nodule.consensus, np.zeros_like(nodule.consensus))]
    lines = search_table([nodule], chests, {0: load_boundary_model()}).splitlines()
    assert "0.5 other marks" in lines[0]
    assert lines[2].startswith("| Three or four readers | 1 | 1 |")
    assert lines[-1].startswith("| Two readers | 0 | 0 |")
