from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.utils.class_weight import compute_sample_weight

from lungcad import InputError, label_parenchyma
from lungcad.learning.parenchyma.cutting import cut_windows
from lungcad.learning.parenchyma.folds import block_folds
from lungcad.learning.parenchyma.marks import TeachingSet, scan_key
from lungcad.learning.parenchyma.shipped.chests import Chest
from lungcad.learning.parenchyma.shipped.donors import Donors
from lungcad.learning.parenchyma.shipped.patches import SIX_CLASSES, Patches, read_patches
from lungcad.learning.parenchyma.shipped.recipes import RECIPES, make_samples
from lungcad.learning.parenchyma.shipped.validation import validated_model
from lungcad.learning.parenchyma.teach import teach
from lungcad.learning.parenchyma.training import make_estimator, train_model
from lungcad.parenchyma.classifiers import svm_decisions
from lungcad.parenchyma.features import PAPER_FEATURES, patch_features
from lungcad.parenchyma.model import SHIPPED_MODELS, load_model
from lungcad.parenchyma.sharpness import TRAINING_MTF, edge_profiles, modulation_transfer
from lungcad.phantom import chest_phantom
from lungcad.scan import Scan
from Testing.data import DATA, real_ct


def blobs(classes):
    features, truth = make_blobs(240, 5, centers=classes, cluster_std=4, random_state=classes, shuffle=False)
    return features * [1, 10, 100, 0.1, 1], truth


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_svm_decides_as_scikit_learn_does(classes):
    features, truth = blobs(classes)
    model = train_model(features, truth, PAPER_FEATURES[:5], gamma=0.2, cost=5)
    reference = make_estimator(gamma=0.2, cost=5).set_params(svc__decision_function_shape="ovo").fit(features, truth)
    expected = reference.decision_function(features).reshape(len(truth), -1) * (-1 if classes == 2 else 1)
    assert svm_decisions(model.arrays, reference[0].transform(features)) == pytest.approx(expected, abs=1e-3)
    assert np.mean(model.predict(features) == reference.predict(features)) > 0.99  # they break tied votes differently


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("classifier", ["bayes", "network"])
def test_probabilities_equal_scikit_learns(classifier, classes, tmp_path):
    features, truth = blobs(classes)
    train_model(features, truth, PAPER_FEATURES[:5], classifier=classifier).save(tmp_path / "m.npz")
    scaler, reference = make_estimator(classifier)
    standard = scaler.fit_transform(features)
    if classifier == "network":
        reference.fit(standard.astype(np.float32), truth, compute_sample_weight("balanced", truth))
    else:
        reference.fit(standard, truth)
    found = load_model(tmp_path / "m.npz").probabilities(features)
    assert found == pytest.approx(reference.predict_proba(standard), abs=1e-5)


def test_shipped_models_say_what_they_can_and_cannot_recognise():
    default, four = load_model(), load_model("air-trapping")
    assert [entry.name for entry in default.legend] == ["NL", "CLE", "PLE", "PSE", "unclassified", "structure"]
    assert [entry.name for entry in default.legend if not entry.tinted] == ["NL", "structure"]
    assert "severe centrilobular or panlobular" in default.legend[2].description
    assert "cannot recognise bronchiolitis obliterans" in default.info.notices[0]
    assert four.legend[3].description == "air-trapping pattern (simulated, not validated)"
    assert load_model("paper-svm").feature_names == load_model("paper-bayes").feature_names == PAPER_FEATURES
    for model in map(load_model, SHIPPED_MODELS):
        assert len({entry.colour for entry in model.legend}) == len(model.legend)
        assert "Brigham" in model.info.credit


@pytest.fixture(scope="module")
def toy():
    """Ten patches of each kind, which differ in density alone, and the vessels of one slice."""
    labels, frames = np.repeat(SIX_CLASSES, 10), np.tile(np.arange(10), 6)
    levels = np.repeat([-860, -925, -940, -975, -990, -960], 10)[:, None, None]
    images = np.random.default_rng(0).normal(levels, 15, (60, 31, 31)).astype(np.int16)
    scan = chest_phantom(nodules=(), emphysema=False, s_range_mm=(40, 40)).scan
    return Patches(images, labels, frames, np.arange(60)), Donors.of([Chest.of("phantom", lambda: scan, 31)]), scan


@pytest.mark.parametrize("key", SHIPPED_MODELS)
def test_each_shipped_model_is_rebuilt_at_toy_size(key, toy, tmp_path, monkeypatch):
    patches, donors, scan = toy
    monkeypatch.setitem(RECIPES, key, replace(RECIPES[key], copies=2))
    validated_model(key, make_samples(RECIPES[key], patches, donors)).save(tmp_path / "toy.npz")
    rebuilt, shipped = load_model(tmp_path / "toy.npz"), load_model(key)
    assert (rebuilt.legend, rebuilt.feature_names) == (shipped.legend, shipped.feature_names)
    assert len(rebuilt.recipe) == 12
    unseen = np.random.default_rng(1).normal(-860, 15, (20, 31, 31))
    assert np.mean(rebuilt.predict(patch_features(unseen, rebuilt.feature_names)) == 0) > 0.8
    assert label_parenchyma(scan, model=rebuilt).has_labels


@pytest.mark.parametrize("change", [{"class_names": ("a", "b")}, {"classifier": "oracle"}, {"feature_names": ("x",)}])
def test_a_model_whose_parts_do_not_fit_is_refused(change, tmp_path):
    replace(load_model(), **change).save(tmp_path / "bad.npz")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "bad.npz")


@real_ct
def test_the_shipped_models_and_constants_fit_todays_code_on_the_training_patches():
    patches = read_patches(DATA / "parenchyma")
    normal, panlobular = (patches.images[patches.labels == kind][::4] for kind in ("NT", "PL"))
    for model in map(load_model, ("default", "paper-svm")):
        assert np.mean(model.predict(patch_features(normal, model.feature_names)) == 0) > 0.85
        assert np.mean(model.predict(patch_features(panlobular, model.feature_names)) == 2) > 0.85
    walled = [patch.astype(np.float32) for patch in patches.images if np.count_nonzero(patch > -200) > 40]
    profiles = [edge_profiles(patch, np.ones(patch.shape, bool), np.full(2, 0.7)) for patch in walled]
    assert modulation_transfer(np.concatenate(profiles)) == pytest.approx(TRAINING_MTF, abs=0.01)
    folds = block_folds(patches.labels, patches.groups)
    assert all(len(set(folds[patches.groups == group])) == 1 for group in set(patches.groups))


def patient(seed):
    """One slice with emphysema in the right lung and a consolidation in the left, and its marks."""
    phantom = chest_phantom(seed, nodules=(), s_range_mm=(40, 40))
    _, rows, columns = np.indices(phantom.lungs.shape)
    _, row, column = np.argwhere(phantom.lungs == 2).mean(axis=0)
    distance = np.hypot(rows - row, columns - column)
    dense = np.random.default_rng(seed).normal(-350, 30, distance.shape)
    scan = Scan.from_array(np.where(distance < 22, dense, phantom.scan.array).astype(np.int16), phantom.scan.grid)
    return scan, {"<b>": (phantom.tissue == 1) & (distance > 40), "=1+1": phantom.tissue == 2, "glass": distance < 15}


def test_a_growing_set_of_marks_teaches_a_model_that_paints_a_new_patient(tmp_path):
    marks = TeachingSet()
    for seed in (1, 2, 2):
        marks.with_scan(*patient(seed), patient=str(seed)).save(tmp_path / "marks.npz")
        marks = TeachingSet.load(tmp_path / "marks.npz")
    assert {name: patients for name, (patients, _) in marks.counts().items()} == {"<b>": 2, "=1+1": 2, "glass": 2}
    lesson = teach(marks)
    assert lesson.confusion.sum() == sum(windows for _, windows in marks.counts().values())
    assert min(lesson.sensitivity.values()) > 0.9
    lesson.model.save(tmp_path / "taught.npz")
    scan, truth = patient(3)
    result = label_parenchyma(scan, model=tmp_path / "taught.npz")
    for name, mask in truth.items():
        assert np.mean(result.label_array[mask & (result.lung_array > 0)] == result.classes[name]) > 0.85


def test_two_scans_of_one_patient_are_not_cross_validated_against_each_other():
    marks = TeachingSet().with_scan(*patient(1), patient="007").with_scan(*patient(2), patient="007")
    lesson = teach(marks)
    assert lesson.confusion is None
    assert "Not cross-validated" in lesson.notices[1]
    assert len(marks.without_scan(scan_key(patient(1)[0])).regions) == 3


def test_marks_that_cannot_teach_are_refused():
    scan, truth = patient(1)
    with pytest.raises(InputError, match="at least two classes"):
        teach(TeachingSet().with_scan(scan, {"one": truth["glass"]}))
    with pytest.raises(InputError, match="outside the lung mask"):
        TeachingSet().with_scan(scan, {"bone": scan.array > 300})
    with pytest.raises(InputError, match="unclassified"):
        TeachingSet().with_scan(scan, {"Unclassified": truth["glass"]})


def test_a_window_is_cut_around_its_point():
    scan, truth = patient(1)
    window = cut_windows(scan, scan.grid.to_lps(np.argwhere(truth["glass"]).mean(axis=0)), 64)[0]
    assert np.argwhere(np.abs(window + 350) < 150).mean(axis=0) == pytest.approx((32, 32), abs=3)
