"""The two-loop scheme at the nodule paper's size, against refitting scikit-learn's LDA at each step.

The peer would take days, so a sample of its inner folds is timed, checked to select the same features, and scaled.
"""

import time

import numpy as np
from joblib.externals.loky import get_reusable_executor

from lungcad.learning.nodule.folds import Folds
from lungcad.learning.nodule.lda import search_thresholds
from lungcad.learning.nodule.stepwise import Stepwise
from lungcad.learning.nodule.two_loop import two_loop
from lungcad.learning.roc import auc
from Testing import reference_lda
from Testing.benchmarks import Timing, seconds

ALL_CORES = True
SAMPLES = 8


def run():
    table = features, malignant, patients = reference_lda.simulated_table(0, nodules=256, patients=152, features=100)
    ours_s = seconds(lambda: two_loop(*table, jobs=1))
    random, peer_s = np.random.default_rng(0), []
    for left_out in random.choice(152, SAMPLES, replace=False):
        kept = patients != left_out
        peer_s.append(_peer_cycle_s(features[kept], malignant[kept], patients[kept], random))
    work = "Two loops: 256 nodules, 152 patients, 100 features"
    yield Timing(f"{work}, CPU time", ours_s, "scikit-learn refits, scaled", 152 * float(np.mean(peer_s)), target=100)
    yield Timing(f"{work}, all cores", seconds(lambda: two_loop(*table), clock=time.perf_counter))
    large = reference_lda.simulated_table(0, nodules=1957, patients=653, features=100)
    yield Timing(
        "Two loops: 1,957 nodules, 653 patients, all cores", seconds(lambda: two_loop(*large), clock=time.perf_counter)
    )
    get_reusable_executor(reuse=True).shutdown()  # else this process waits minutes for its idle workers


def _peer_cycle_s(features, malignant, patients, random):
    """One inner fold at one of the thresholds that the simplex tries, scaled to all folds and all of them."""
    stepwise, tried = Stepwise(Folds(features, malignant, patients)), []

    def merit(thresholds):
        tried.append(thresholds)
        return auc(malignant, stepwise.held_out_scores(thresholds))

    search_thresholds(merit)
    cases = np.unique(patients)
    fold, thresholds = random.integers(len(cases)), tried[random.integers(len(tried))]
    start = time.process_time()
    chosen, _ = reference_lda.select_and_score(features, malignant, patients == cases[fold], thresholds)
    elapsed = time.process_time() - start
    if chosen != stepwise.discriminant(thresholds, fold)[0].tolist():
        raise AssertionError(f"scikit-learn selects other features at {thresholds}")
    return elapsed * len(cases) * len(tried)
