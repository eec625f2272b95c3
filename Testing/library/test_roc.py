import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

from lungcad import InputError
from lungcad.learning.binormal import fit_binormal
from lungcad.learning.roc import auc, auc_difference, auc_estimate


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_the_auc_equals_scikit_learns_with_ties_and_az_is_always_an_area(pairs):
    truth, scores = zip((True, 3), (False, 2), *pairs, strict=True)
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
    assert 0 <= fit_binormal(truth, scores).az <= 1


def test_the_standard_error_is_delongs_and_copies_of_a_patients_nodule_do_not_shrink_it():
    truth = np.arange(50) < 20
    scores = np.random.default_rng(0).normal(size=50) + truth
    wins = scores[truth, None] > scores[~truth]
    delong = np.sqrt(wins.mean(axis=1).var(ddof=1) / 20 + wins.mean(axis=0).var(ddof=1) / 30)
    assert auc_estimate(truth, scores).standard_error == pytest.approx(delong)
    copies = np.repeat(np.arange(50), 5)
    assert auc_estimate(truth[copies], scores[copies], copies).standard_error == pytest.approx(delong)


def test_the_paired_test_keeps_its_level_with_alike_nodules_and_finds_a_true_gain():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    truth, p_values = patients % 2 == 1, []
    for _ in range(400):
        shared, first, second = random.normal(size=(3, 80))[:, patients] + 0.2 * random.normal(size=(3, 240))
        p_values.append(auc_difference(truth, truth + shared + first, truth + shared + second, patients).p_value)
    assert 0.025 < np.mean(np.array(p_values) < 0.05) < 0.08
    gain = auc_difference(truth, 4 * truth + shared + first, truth + shared + second, patients)
    assert gain.low > 0 and gain.p_value < 0.01
    assert auc_difference(truth, first, first).p_value == 1


def test_the_binormal_fit_recovers_its_parameters_and_error_from_any_monotonic_scale():
    random, truth = np.random.default_rng(0), np.arange(256) < 124
    fits = [fit_binormal(truth, np.exp(random.normal(1.8 * truth, 1 + 0.25 * truth))) for _ in range(150)]
    assert np.mean([(fit.a, fit.b) for fit in fits], axis=0) == pytest.approx([1.44, 0.8], abs=0.04)
    assert np.mean([fit.az for fit in fits]) == pytest.approx(ndtr(1.8 / np.hypot(1, 1.25)), abs=0.006)
    assert np.mean([fit.standard_error for fit in fits]) == pytest.approx(np.std([fit.az for fit in fits]), rel=0.15)


def test_the_binormal_fit_of_ratings_is_the_maximum_that_scipy_finds():
    counts = np.array([[33, 6, 6, 11, 2], [3, 2, 2, 11, 33]])

    def cost(p):
        cuts = np.cumsum([p[2], *np.exp(p[3:])])
        return -np.sum(counts * np.log(np.diff(ndtr([cuts, p[1] * cuts - p[0]]), prepend=0, append=1)))

    fit = fit_binormal(np.repeat([0, 1], counts.sum(axis=1)), np.repeat(np.tile(np.arange(5), 2), counts.ravel()))
    assert (fit.a, fit.b) == pytest.approx(optimize.minimize(cost, [1, 1, 0, -1, -1, -1]).x[:2], abs=1e-3)


def test_scores_that_run_the_wrong_way_are_never_flipped():
    truth = np.arange(200) < 100
    scores = np.random.default_rng(0).normal(size=200) - 2 * truth
    assert auc(truth, scores) < 0.15 and fit_binormal(truth, scores).az < 0.15


def test_scores_that_fix_no_curve_give_the_empirical_area():
    truth = np.arange(20) < 10
    assert [(fit.az, fit.a) for fit in (fit_binormal(truth, s) for s in (truth, np.ones(20)))] == [
        (1, None),
        (0.5, None),
    ]
    with pytest.raises(InputError, match="both malignant and benign"):
        auc([1, 1], [0.2, 0.3])
