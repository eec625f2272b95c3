"""LDA against 120 SVMs on the first 1 to 15 principal components."""

import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lungcad.learning.binormal import fit_binormal
from lungcad.learning.nodule.lda import require_patients
from lungcad.learning.nodule.samples import NoduleSamples
from lungcad.learning.parallel import run_all
from lungcad.learning.reports import Metrics, plot
from lungcad.progress import Stages
from lungcad.tables.table import write_table

FILES = ("pca_svm.csv", "pca_svm.png")
Splits = list[tuple[np.ndarray, np.ndarray]]

# The paper gives the number of SVMs of each kernel (4, 16, 36 and 64), but only one setting: gamma 0.02 at capacity 1.
# The others are our choices. The capacity is the cost C of a margin error.
CAPACITIES = (0.01, 0.1, 1.0, 10.0)
KERNELS: dict[str, dict[str, str | float]] = {
    "dot": {"metric": "linear"},
    **{f"polynomial z={z}": {"metric": "poly", "degree": z, "gamma": 1, "coef0": 1} for z in (2, 3, 4, 5)},
    **{f"radial gamma={g}": {"metric": "rbf", "gamma": g} for g in (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)},
    **{
        f"neural a={a} b={b}": {"metric": "sigmoid", "gamma": a, "coef0": b}
        for a, b in product((0.003, 0.01, 0.03, 0.1), (-1, -0.5, 0, 0.5))
    },
}
"""The paper's four kinds of kernel. These 30 settings at four capacities make its 120 SVMs."""
_ITERATIONS_A_NODULE = 20
"""The solver's limit. A polynomial of high degree on few components can take millions of steps, and still do badly."""


def compare_with_svms(
    folder: Path,
    samples: NoduleSamples,
    components: int,
    folds: int | None,
    seed: int,
    jobs: int | None,
    stages: Stages,
) -> Metrics:
    """Test every classifier by leaving one case out, or in `folds` folds by patient."""
    truth = samples.malignant
    require_patients(truth, samples.patients, max(folds or 0, 3))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed) if folds else LeaveOneGroupOut()
    splits = list(splitter.split(truth, truth, samples.patients))
    # As in the paper, the components come from all nodules. No label enters them.
    standardized = StandardScaler().fit_transform(samples.values)
    pca = PCA(min(components, max(np.linalg.matrix_rank(standardized), 1)), whiten=True, svd_solver="full")
    points = pca.fit_transform(standardized)
    trials = list(product(range(1, points.shape[1] + 1), ["LDA", *KERNELS]))
    with stages("LDA and SVMs on principal components") as progress:
        rows = [row for part in run_all(partial(_trial, points, truth, splits), trials, jobs, progress) for row in part]
    write_table(folder / "pca_svm.csv", list(rows[0]), rows)

    names = list(dict.fromkeys(row["classifier"] for row in rows))
    areas = np.reshape([row["test_az"] for row in rows], (-1, len(names)))
    lda, svms, best = areas[:, 0], areas[:, 1:], areas[:, 1:].argmax(axis=1)
    steadiest = int(svms.mean(axis=0).argmax())
    metrics = {
        "resampling": f"{folds} folds by patient" if folds else "leave one case out",
        "components": np.arange(1, len(areas) + 1),
        "eigenvalues": pca.explained_variance_,
        "lda_az": lda,
        "lda_az_standard_error": [row["standard_error"] for row in rows[:: len(names)]],
        "best_svm_az": svms.max(axis=1),
        "best_svm": [names[1 + column] for column in best],
        "fixed_svm": names[1 + steadiest],
        "fixed_svm_az": svms[:, steadiest],
        "svms_always_above_lda": [names[1 + column] for column in np.flatnonzero((svms > lda[:, None]).all(axis=0))],
        "notes": ["The best and the fixed SVM are picked by their test Az, as in the paper, so both are optimistic."],
    }
    _plot(folder / "pca_svm.png", metrics)
    return metrics


def summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    rows = zip(*(metrics[key] for key in ("components", "lda_az", "best_svm_az", "best_svm")), strict=True)
    return [
        *("{:2} components: LDA Az {:.3f}, best SVM {:.3f} ({})".format(*row) for row in rows),
        f"SVMs above the LDA at every number of components: {len(metrics['svms_always_above_lda'])}",
    ]


def svm_scores(kernel: np.ndarray, truth: np.ndarray, splits: Splits) -> tuple[np.ndarray, np.ndarray]:
    """The test scores at each capacity, and the number of folds in which the solver was stopped early."""
    scores, stopped = np.empty((len(CAPACITIES), len(truth))), np.zeros(len(CAPACITIES), int)
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        for training, test in splits:
            block = kernel[training].take(training, axis=1)
            for row, capacity in enumerate(CAPACITIES):
                svm = SVC(C=capacity, kernel="precomputed", max_iter=_ITERATIONS_A_NODULE * len(truth))
                svm.fit(block, truth[training])
                scores[row, test] = kernel[test][:, training[svm.support_]] @ svm.dual_coef_[0] + svm.intercept_
                stopped[row] += svm.fit_status_
    return scores, stopped


def _trial(points: np.ndarray, truth: np.ndarray, splits: Splits, trial: tuple[int, str]) -> list[Metrics]:
    count, name = trial
    if name == "LDA":
        lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5])
        results = [(name, cross_val_predict(lda, points[:, :count], truth, cv=splits, method="decision_function"), 0)]
    else:
        found = svm_scores(pairwise_kernels(points[:, :count], **KERNELS[name]), truth, splits)
        results = list(zip([f"{name} cap={capacity:g}" for capacity in CAPACITIES], *found, strict=True))
    rows = []
    for classifier, scores, stopped in results:
        fit = fit_binormal(truth, scores)
        figures = {"test_az": fit.az, "standard_error": fit.standard_error, "folds_stopped_early": stopped}
        rows.append({"components": count, "classifier": classifier, **figures})
    return rows


def _plot(path: Path, metrics: Metrics) -> None:
    counts = metrics["components"]
    with plot(path, 2) as (areas, spectrum):
        areas.errorbar(counts, metrics["lda_az"], metrics["lda_az_standard_error"], fmt="o-", capsize=2, label="LDA")
        areas.plot(counts, metrics["best_svm_az"], "s-", label="Best SVM at each count")
        areas.plot(counts, metrics["fixed_svm_az"], "^--", label=metrics["fixed_svm"])
        areas.set(xlabel="Principal components", ylabel="Test Az", xticks=counts)
        areas.legend()
        spectrum.bar(counts, metrics["eigenvalues"])
        spectrum.set(xlabel="Principal component", ylabel="Eigenvalue", xticks=counts)
