"""Stepwise LDA the slow, plain way, refitting scikit-learn for every candidate: what our own is held against."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lungcad.learning.nodule.stepwise import MAX_FEATURES


def fit(features, malignant):
    return LinearDiscriminantAnalysis(priors=[0.5, 0.5], tol=1e-8).fit(features, malignant)


def within_classes(values, malignant):
    deviations = values.copy()
    for side in (malignant, ~malignant):
        deviations[side] -= values[side].mean(axis=0)
    return deviations


def wilks_lambda(features, malignant, columns):
    if not columns:
        return 1.0
    scores = fit(features[:, columns], malignant).decision_function(features[:, columns])
    return within_classes(scores, malignant).var() / scores.var()


def tolerance(features, malignant, columns, candidate):
    deviations = within_classes(features[:, [*columns, candidate]], malignant)
    others, own = deviations[:, :-1], deviations[:, -1]
    return (own - others @ np.linalg.lstsq(others, own)[0]).var() / own.var()


def select(features, malignant, thresholds):
    """The chosen columns in order of entry."""
    n, chosen = len(features), []
    while True:
        now = wilks_lambda(features, malignant, chosen)
        without = {j: wilks_lambda(features, malignant, [k for k in chosen if k != j]) for j in chosen}
        if without and (n - 1 - len(chosen)) * (min(without.values()) / now - 1) < thresholds.f_out:
            chosen.remove(min(without, key=without.get))
            continue
        added = {
            j: wilks_lambda(features, malignant, [*chosen, j])
            for j in range(features.shape[1] if len(chosen) < MAX_FEATURES else 0)
            if j not in chosen and tolerance(features, malignant, chosen, j) >= thresholds.tolerance
        }
        if not added or (n - 2 - len(chosen)) * (now / min(added.values()) - 1) <= thresholds.f_in:
            return chosen
        chosen.append(min(added, key=added.get))


def select_and_score(features, malignant, left_out, thresholds):
    """The columns chosen without the `left_out` rows, and those rows' scores."""
    chosen = select(features[~left_out], malignant[~left_out], thresholds)
    if not chosen:
        return chosen, np.zeros(left_out.sum())
    lda = fit(features[~left_out][:, chosen], malignant[~left_out])
    scores = lda.decision_function(features[:, chosen])
    # Versions of scikit-learn divide the scatter by n or by n - 2. With n - 2, the variance equals the gap in means.
    own, truth = scores[~left_out], malignant[~left_out]
    variance = within_classes(own, truth).var(ddof=2)
    return chosen, scores[left_out] * (own[truth].mean() - own[~truth].mean()) / variance


def simulated_table(seed, nodules=256, patients=152, features=100):
    """Correlated features, a few of which carry an Az near the paper's: features, truth and patients."""
    random = np.random.default_rng(seed)
    patient = np.r_[np.arange(patients), random.integers(patients, size=nodules - patients)]
    malignant = patient % 2 == 1
    factors = random.normal(size=(nodules, 12)) + np.outer(malignant, np.r_[1.0, 0.8, 0.6, 0.5, 0.4, np.zeros(7)])
    loadings = random.normal(size=(12, features)) * (random.random((12, features)) < 0.25)
    return (
        factors @ loadings + random.normal(size=(nodules, features)) * random.uniform(0.1, 1, features),
        malignant,
        patient,
    )
