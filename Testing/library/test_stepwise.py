import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from lungcad import InputError
from lungcad.learning.binormal import fit_binormal
from lungcad.learning.nodule.folds import Folds
from lungcad.learning.nodule.lda import search_thresholds, train_stepwise_lda
from lungcad.learning.nodule.stepwise import Stepwise, Thresholds
from lungcad.learning.nodule.two_loop import two_loop
from lungcad.learning.roc import auc
from Testing import reference_lda
from Testing.reference_lda import simulated_table

thresholds = st.builds(
    lambda f_in, share, tolerance: Thresholds(f_in, f_in * share, tolerance),
    st.floats(0.5, 6),
    st.floats(0.5, 0.99),
    st.floats(0.001, 0.7),
)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.lists(thresholds, min_size=3, max_size=3), st.integers(0, 29))
def test_a_fold_selects_and_scores_as_refitting_scikit_learn_does(seed, trials, fold):
    features, malignant, patients = simulated_table(seed, 60, 30, 10)
    features = features * np.logspace(-3, 4, 10) + 100
    stepwise = Stepwise(Folds(features, malignant, patients))
    for trial in trials:
        chosen, scores = reference_lda.select_and_score(features, malignant, patients == fold, trial)
        assert stepwise.discriminant(trial, fold)[0].tolist() == chosen
        assert stepwise.held_out_scores(trial)[patients == fold] == pytest.approx(scores, abs=1e-6)


def test_a_feature_leaves_once_later_ones_explain_it():
    random = np.random.default_rng(0)
    a, b, noise, other = random.normal(size=(4, 300))
    features, malignant = np.c_[a, b, a + b + 0.7 * noise], a + b + 0.5 * other > 0
    assert reference_lda.wilks_lambda(features, malignant, [2]) < reference_lda.wilks_lambda(features, malignant, [0])
    lda = train_stepwise_lda(features, malignant, np.arange(300), Thresholds())
    assert lda.selected.tolist() == reference_lda.select(features, malignant, Thresholds())
    assert sorted(lda.selected) == [0, 1]


@given(st.lists(thresholds, min_size=5, max_size=5))
def test_steps_kept_from_other_thresholds_change_no_score(trials):
    folds = Folds(*simulated_table(1, 80, 40, 30))
    used = Stepwise(folds)
    for trial in trials:
        assert used.held_out_scores(trial) == pytest.approx(Stepwise(folds).held_out_scores(trial))


def test_a_whole_outer_cycle_equals_the_search_on_scikit_learn():
    features, malignant, patients = simulated_table(3, 30, 9, 3)
    features += np.outer(malignant, [1.5, 1, 0])
    x, y, cases = features[patients != 0], malignant[patients != 0], patients[patients != 0]

    def inner_auc(trial):
        scores = np.empty(len(y))
        for case in set(cases):
            scores[cases == case] = reference_lda.select_and_score(x, y, cases == case, trial)[1]
        return auc(y, scores)

    best = search_thresholds(inner_auc)
    chosen, scores = reference_lda.select_and_score(features, malignant, patients == 0, best)
    result = two_loop(features, malignant, patients, jobs=1)
    assert chosen and (result.cycles[0].thresholds, result.cycles[0].selected.tolist()) == (best, chosen)
    assert result.scores[patients == 0] == pytest.approx(scores)


def test_noise_with_five_near_identical_nodules_a_patient_scores_no_better_than_chance():
    areas = []
    for seed in range(6):
        random, patients = np.random.default_rng(seed), np.repeat(np.arange(30), 5)
        features = random.normal(size=(30, 20))[patients] + 0.01 * random.normal(size=(150, 20))
        malignant = patients % 2 == 1
        areas.append(fit_binormal(malignant, two_loop(features, malignant, patients, jobs=1).scores).az)
    assert np.mean(areas) <= 0.55
    leaky = two_loop(features, malignant, np.arange(150) % 25, jobs=1)
    assert auc(malignant, leaky.scores) > 0.7


def test_a_planted_signal_gives_its_known_az():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(100), 8)
    malignant = random.random(800) < 0.5
    features = random.normal(size=(800, 20)) + np.outer(malignant, np.r_[1.2, 0.9, np.zeros(18)])
    result = two_loop(features, malignant, patients, jobs=1)
    assert fit_binormal(malignant, result.scores).az == pytest.approx(ndtr(1.5 / np.sqrt(2)), abs=0.025)
    assert all(cycle.selected[:2].tolist() == [0, 1] for cycle in result.cycles)


def test_a_patients_own_labels_do_not_move_their_scores():
    features, malignant, patients = simulated_table(2, 50, 20, 10)
    own = patients == 4
    before, after = (two_loop(features, truth, patients, jobs=1).scores for truth in (malignant, malignant ^ own))
    assert np.array_equal(before[own], after[own]) and not np.allclose(before[~own], after[~own])


def test_constant_and_doubled_features_stay_out_and_a_perfect_one_enters():
    features, malignant, patients = simulated_table(0, 60, 30, 3)
    strong = features[:, 0] + 8 * malignant
    lda = train_stepwise_lda(np.c_[np.full(60, 0.1), strong, 2 * strong], malignant, patients)
    assert lda.selected.tolist() in ([1], [2])
    perfect = train_stepwise_lda(np.c_[features, malignant], malignant, patients)
    assert perfect.selected[0] == 3 and auc(malignant, perfect.inner_scores) == 1


def test_too_few_patients_of_a_class_are_refused():
    with pytest.raises(InputError, match="malignant nodules from at least 3 patients, but there are 2"):
        two_loop(np.eye(10), np.arange(10) < 4, np.arange(10) // 2)
