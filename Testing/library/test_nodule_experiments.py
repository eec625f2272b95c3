from collections import Counter

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVC

import lungcad
from lungcad.learning.nodule.cases import read_cases
from lungcad.learning.nodule.contour_trials import prepare_trial
from lungcad.learning.nodule.lda import train_stepwise_lda
from lungcad.learning.nodule.pca_svm import CAPACITIES, KERNELS, svm_scores
from lungcad.learning.nodule.two_loop import two_loop
from lungcad.nodule.request import WEIGHTS, ContourWeights
from lungcad.nodule.score.model import load_score_model
from lungcad.scan import Grid
from lungcad.tables.table import read_table, write_table
from Testing.data import DATA, real_ct
from Testing.reference_lda import simulated_table
from Testing.research import refusal, research


def save(path, rows):
    write_table(path, list(rows[0]), rows)
    return path


@pytest.fixture
def rows():
    """Features of 20 patients, of which only one in group G tells much."""
    random = np.random.default_rng(0)
    return [
        {
            "patient_id": f"{n // 4:03}",
            "lesion_id": n,
            "malignant": n % 2,
            "subset": ("primary" if n % 4 == 1 else "metastatic") if n % 2 else "",
            "shape_volume_mm3": random.normal(0.3 * (n % 2)),
            "T_own": random.normal(),
            "ra3": random.normal(2.5 * (n % 2)),
            "age": random.integers(40, 80) if n > 3 else None,
            "sex": "FM"[n // 4 % 2],
            "site": "north",
        }
        for n in range(80)
    ]


def test_table_1_covers_the_papers_spaces_and_subsets(rows, tmp_path):
    metrics = research("evaluate", "nodules", save(tmp_path / "t.csv", rows), tmp_path / "out")
    assert {name: each["nodules"] for name, each in metrics["subsets"].items()} == {
        "all": 80,
        "primary": 60,
        "metastatic": 60,
    }
    whole = metrics["subsets"]["all"]
    assert {name: each["features_offered"] for name, each in whole["spaces"].items()} == {"MT": 2, "MTG": 3, "MTGD": 5}
    assert metrics["test_az"] == whole["spaces"]["MTGD"]["test_az"] > 0.9
    assert whole["spaces"]["MTG"]["times_selected"]["RA3"] == 20
    assert whole["comparisons"]["MTG - MT"]["p_value"] < 0.001
    assert (
        "lesion_id (an identifier), site (text)" in metrics["notes"][0]
        and "age is unknown for 4" in metrics["notes"][1]
    )
    scores = [r for r in read_table(tmp_path / "out" / "scores.csv", ["subset"]).rows if r.text("subset") == "all"]
    truth, values = ([row.number(name) for row in scores] for name in ("malignant", "score_MTGD"))
    assert metrics["test_auc"] == pytest.approx(roc_auc_score(truth, values))
    written = {file.name for file in (tmp_path / "out").iterdir()}
    assert {"table1.csv", "table2.csv", "roc.png", "selections.png", "ra3.png"} <= written
    ra3, primary = metrics["ra3_by_group"], [row["ra3"] for row in rows if row["subset"] == "primary"]
    assert [each["nodules"] for each in ra3.values()] == [20, 20, 40, 40]
    assert ra3["primary"] == pytest.approx(
        {"nodules": 20, "mean_mm2": np.mean(primary), "median_mm2": np.median(primary)}
    )


def test_a_saved_model_scores_as_the_trained_lda_does(tmp_path):
    features, malignant, patients = simulated_table(0, 80, 20, 6)
    features[:, 2] = 50 + 10 * features[:, 2] + 30 * malignant
    named = [dict(zip("abcdef", row, strict=True)) for row in features]
    rows = [{"patient_id": p, "malignant": m, **row} for p, m, row in zip(patients, malignant, named, strict=True)]
    metrics = research("train", "nodules", save(tmp_path / "t.csv", rows), tmp_path / "out")
    model = load_score_model(tmp_path / "out" / "model.npz")
    expected = expit(train_stepwise_lda(features, malignant, patients).scores(features))
    assert [model.score(row).value for row in named] == pytest.approx(expected)
    assert model.about["accuracy"]["test_az"] == metrics["test_az"]


def test_two_processes_give_the_scores_of_one():
    table = simulated_table(0, 30, 10, 5)
    assert two_loop(*table, jobs=2).scores == pytest.approx(two_loop(*table, jobs=1).scores)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("ra3", "", "line 7, column RA3: the empty cell"),
        ("ra3", "big", "line 7, column RA3: 'big' is not a number"),
        ("malignant", 2, "line 7, column malignant: '2' is none of"),
        ("patient_id", "", "line 7, column patient_id"),
    ],
)
def test_a_slip_in_a_feature_table_is_refused_by_its_line(rows, tmp_path, column, value, message):
    rows[5][column] = value
    assert message in refusal("evaluate", "nodules", save(tmp_path / "t.csv", rows), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_svms_on_a_shared_kernel_score_as_scikit_learns_own_kernels_do():
    points, truth, patients = simulated_table(0, 60, 30, 3)
    points, splits = points / 3, list(GroupKFold(3).split(points, truth, patients))
    peers = {
        "dot": SVC(kernel="linear"),
        "polynomial z=2": SVC(kernel="poly", degree=2, gamma=1, coef0=1),
        "radial gamma=0.02": SVC(gamma=0.02),
        "neural a=0.1 b=-1": SVC(kernel="sigmoid", gamma=0.1, coef0=-1),
    }
    for name, peer in peers.items():
        scores, _ = svm_scores(pairwise_kernels(points, **KERNELS[name]), truth, splits)
        expected = cross_val_predict(peer, points, truth, cv=splits, method="decision_function")
        assert scores[CAPACITIES.index(1)] == pytest.approx(expected, abs=1e-2)


def test_lda_is_set_against_the_papers_120_svms(rows, tmp_path):
    options = ["--experiment", "pca-svm", "--space", "MG", "--folds", 3]
    metrics = research("evaluate", "nodules", save(tmp_path / "t.csv", rows), tmp_path / "out", *options)
    assert metrics["components"] == [1, 2] and metrics["lda_az"][1] > 0.9
    tried = read_table(tmp_path / "out" / "pca_svm.csv", ["classifier"]).rows
    kinds = Counter(row.text("classifier").split()[0] for row in tried if row.text("components") == "1")
    assert kinds == {"LDA": 1, "dot": 4, "polynomial": 16, "radial": 36, "neural": 64}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Twelve balls in even lung, of which the large ones are malignant."""
    folder, random, rows = tmp_path_factory.mktemp("cases"), np.random.default_rng(0), []
    grid = Grid((36, 36, 36), np.array([-10.0, 0, 0]), np.eye(3)[::-1])
    distance_mm = np.linalg.norm(np.indices(grid.shape) - 18, axis=0)
    for n in range(12):
        depth_mm = 3 + 2.5 * (n % 2) + random.uniform(0, 0.6) - distance_mm
        hu = -850 + 880 * expit(3 * depth_mm) + random.normal(0, 15, grid.shape)
        sitk.WriteImage(grid.image(hu.astype(np.int16)), folder / f"{n}.nrrd")
        sitk.WriteImage(grid.image(depth_mm > -0.7), folder / f"{n}-mask.nrrd")
        place = {"scan": folder / f"{n}.nrrd", "mask": folder / f"{n}-mask.nrrd", "L": 8, "P": 18, "S": 18}
        rows.append({"patient_id": f"{n:03}", **place, "diagnosis": ("benign", "primary")[n % 2], "age": 60})
    return rows


def test_features_are_those_of_a_click_and_failures_are_listed(cases, tmp_path):
    table = save(tmp_path / "t.csv", [cases[1], {**cases[2], "L": 500}, {**cases[3], "L": "", "P": "", "S": ""}])
    research("features", "nodules", table, tmp_path / "out", "--outline", "paper")
    clicked, from_mask = read_table(tmp_path / "out" / "features.csv", ["patient_id"]).rows
    for row, case in ((clicked, cases[1]), (from_mask, cases[3])):
        nodule = lungcad.analyze_nodule(lungcad.read_scan(case["scan"]), (8, 18, 18), method="paper", age_years=60)
        assert {name: row.number(name) for name in nodule.features} == nodule.features
    assert [clicked.text(name) for name in ("patient_id", "malignant", "subset")] == ["001", "1", "primary"]
    (failure,) = read_table(tmp_path / "out" / "failures.csv", ["reason"]).rows
    assert failure.text("patient_id") == "002" and "outside" in failure.text("reason")


def test_a_model_trained_on_cases_scores_a_click(cases, tmp_path):
    research(
        "train", "nodules", save(tmp_path / "t.csv", cases), tmp_path / "out", "--outline", "given", "--space", "M"
    )
    model = load_score_model(tmp_path / "out" / "model.npz")
    small, large = (
        lungcad.measure_nodule(c.read_scan(), c.read_consensus(), model=model)
        for c in read_cases(tmp_path / "t.csv")[:2]
    )
    assert small.malignancy < 0.5 < large.malignancy


def test_the_search_by_dice_widens_the_contour_to_wide_outlines_and_its_weights_can_be_used(cases, tmp_path):
    table = save(tmp_path / "t.csv", cases[:3])
    options = ["--experiment", "weights", "--merit", "dice", "--evaluations", 12]
    metrics = research("evaluate", "nodules", table, tmp_path / "search", *options)
    assert metrics["held_out"]["found"] > metrics["held_out"]["start"] > 0.5
    research("features", "nodules", table, tmp_path / "out", "--weights", tmp_path / "search" / "metrics.json")
    scan, weights = lungcad.read_scan(cases[0]["scan"]), ContourWeights(**metrics["weights"])
    nodule = lungcad.analyze_nodule(scan, (8, 18, 18), method="paper", weights=weights)
    assert read_table(tmp_path / "out" / "features.csv", []).rows[0].number("RA1") == nodule.features["RA1"]
    assert "is not the metrics.json" in refusal("features", "nodules", table, tmp_path / "other", "--weights", table)


@pytest.mark.parametrize("method", ["paper", "learned"])
def test_a_trial_on_its_crop_gives_the_features_of_a_click_on_the_whole_scan(cases, tmp_path, method):
    case = read_cases(save(tmp_path / "t.csv", cases))[1]
    scan = lungcad.Scan(sitk.ZeroFluxNeumannPad(case.read_scan().image, (30, 20, 25), (0, 0, 0)))
    trial = prepare_trial(method, case, scan)
    assert trial.scan.array.size < scan.array.size
    clicked = lungcad.analyze_nodule(scan, case.point, method=method, age_years=60)
    assert trial.features(WEIGHTS[method]) == pytest.approx(clicked.features, rel=1e-3, abs=1e-6, nan_ok=True)


def test_dice_leaves_out_the_end_slices_of_an_image_that_stops_at_the_nodule(cases, tmp_path):
    case = read_cases(save(tmp_path / "t.csv", cases))[1]
    scan = case.read_scan()
    slab = scan.crop((slice(15, 22), slice(None), slice(None)))
    whole, cut = (prepare_trial("paper", case, image) for image in (scan, slab))
    assert (whole.judged, cut.judged) == (slice(0, 36), slice(1, 6))


def test_the_search_by_classification_is_judged_on_other_patients(cases, tmp_path):
    options = ["--experiment", "weights", "--space", "M", "--evaluations", 7]
    metrics = research("evaluate", "nodules", save(tmp_path / "t.csv", cases), tmp_path / "out", *options)
    assert (metrics["searched"]["nodules"], metrics["held_out"]["nodules"]) == (8, 4)
    assert metrics["held_out"]["found"] == 1 and len(metrics["tried"]) >= 6


def test_a_missing_scan_is_refused_before_any_work(cases, tmp_path):
    table = save(tmp_path / "t.csv", [cases[0], {**cases[1], "scan": "gone.nrrd"}])
    assert "line 3, column scan: 'gone.nrrd' does not exist" in refusal("features", "nodules", table, tmp_path / "out")


@real_ct
@pytest.mark.parametrize("name", ["slabs.csv", "volumes.csv"])
def test_the_consensus_has_the_volume_that_the_table_states(name):
    for case in read_cases(DATA / "nodules" / name)[:12]:
        consensus = case.read_consensus()
        volume_mm3 = sitk.GetArrayViewFromImage(consensus).sum() * Grid.of(consensus).voxel_mm3
        assert volume_mm3 == pytest.approx(float(case.cells["consensus_volume_mm3"]), rel=0.01)
        assert case.malignant == {"benign": False, "malignant": True}.get(case.cells["rating_class"])
