"""No identifier, row number or copy of the outcome becomes a feature unasked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungcad.learning.giveaways import giveaway
from lungcad.tables.table import write_table
from Testing.research import refusal, research

ROWS = 40
CLASSES = np.arange(ROWS) * 2 // ROWS
PATIENTS = np.arange(ROWS) // 2
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS)
HIDDEN = {
    "row numbers": np.arange(ROWS),
    "row numbers, falling": 900 - 7 * np.arange(ROWS),
    "row numbers that start again in each class": np.arange(ROWS) % 20,
    "row numbers from before a shuffle": RANDOM.permutation(ROWS),
    "a range of numbers for each class": 1000 * (1 + CLASSES) + RANDOM.permutation(ROWS),
    "record numbers": RANDOM.integers(10**6, 10**7, ROWS),
    "record numbers of patients": RANDOM.integers(10**6, 10**7, ROWS)[PATIENTS],
    "short record numbers, a range for each class": 3000 * (1 + CLASSES) + RANDOM.permutation(2000)[:ROWS],
    "lesions numbered within patients": 1 + PATIENTS + (1 + np.arange(ROWS) % 2) / 10,
    "the outcome": CLASSES,
    "the outcome in another code": 2 - CLASSES,
    "the outcome with one slip": np.where(np.arange(ROWS) == 3, 1, CLASSES),
    "the outcome with jitter": CLASSES + 0.02 * NOISE,
    "histological types": np.where(CLASSES, RANDOM.choice([1, 3, 5], ROWS), RANDOM.choice([2, 4], ROWS)),
    "the mean rating that was cut at 3": 1 + 2.25 * CLASSES + RANDOM.integers(0, 8, ROWS) / 4,
}


@pytest.mark.parametrize(
    "heading",
    [
        *("LesionID", "lesionid", "MRN", "No.", "Nr", "#", "Case", "Case No", "Patient_Number", "Unnamed: 0", "idx"),
        *("SeriesInstanceUID", "AccessionNumber", "StudyDate", "row", "PID", "fold", "diagnostics_Mask_VoxelNum"),
        *("label", "is_cancer", "Malignancy", "mean_malignancy", "T_stage", "Outcome", "y", "class_code"),
    ],
)
def test_a_heading_gives_it_away(heading):
    assert giveaway(heading, NOISE, CLASSES, PATIENTS)


@pytest.mark.parametrize(
    "heading",
    [
        *("solid", "centroid", "sphericity_index", "number_of_holes", "cluster_count", "original_glcm_Id"),
        *("original_glcm_Idm", "family_history_of_cancer", "pack_years", "f1", "17", "Größe", "直径"),
    ],
)
def test_the_heading_of_a_measurement_does_not(heading):
    assert giveaway(heading, NOISE, CLASSES, PATIENTS) is None


@pytest.mark.parametrize("kind", HIDDEN)
def test_the_values_give_it_away_under_any_heading(kind):
    assert giveaway("番号", HIDDEN[kind].astype(float), CLASSES, PATIENTS)


@given(st.integers(0, 2**32 - 1), st.floats(0, 2))
def test_measurements_are_kept(seed, effect):
    random = np.random.default_rng(seed)
    signal = random.normal(size=ROWS) + effect * CLASSES
    voxels, hu, call = np.rint(np.exp(6 + signal)), np.rint(-300 + 60 * signal), (signal > 1).astype(float)
    for values in (
        signal,
        np.sort(12 + 4 * signal).round(1),
        signal + 3 * CLASSES,
        voxels,
        hu,
        np.where(np.arange(ROWS) % 7, call, 1 - call),
    ):
        assert giveaway("size", values, CLASSES, PATIENTS) is None


def sorted_by_class(path, **outcome):
    columns = {"patient_id": [f"p{n}" for n in PATIENTS], **outcome, "noise": NOISE, "other": NOISE[::-1] ** 2}
    columns |= {"LesionID": 100 + np.arange(ROWS), "MRN": 7**7 + 13 * PATIENTS, "No.": np.arange(ROWS)}
    columns |= {"Lfd": np.arange(ROWS), "Krebs": 1 + CLASSES}
    write_table(
        path, list(columns), [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )
    return path


def test_noise_beside_ids_sorted_by_class_teaches_no_nodule_model(tmp_path):
    table = sorted_by_class(tmp_path / "t.csv", malignant=CLASSES)
    metrics = research("evaluate", "nodules", table, tmp_path / "out")
    assert metrics["test_auc"] < 0.7
    assert metrics["subsets"]["all"]["spaces"]["all"]["features_offered"] == 2
    assert all(name in metrics["notes"][0] for name in ("LesionID", "MRN", "No.", "Lfd", "Krebs", "--include"))
    asked = research("evaluate", "nodules", table, tmp_path / "asked", "--include", "lfd", "--exclude", "noise")
    assert asked["test_auc"] > 0.95
    assert "Krebs (a copy" in refusal("train", "nodules", table, tmp_path / "no", "--exclude=noise", "--exclude=other")


def test_noise_beside_ids_sorted_by_class_teaches_no_parenchyma_model(tmp_path):
    table = sorted_by_class(tmp_path / "t.csv", label=np.array(["NL", "CLE"])[CLASSES])
    options = ("--repeats", 1, "--experiment", "svm", "--try-cost", 10, "--try-gamma", 0.1)
    metrics = research("evaluate", "parenchyma", table, tmp_path / "out", *options)
    assert metrics["features"] == ["noise", "other"] and metrics["best"]["overall_sensitivity"] < 0.75
    asked = research("evaluate", "parenchyma", table, tmp_path / "asked", *options, "--features", "noise,Krebs")
    assert asked["best"]["overall_sensitivity"] == 1
