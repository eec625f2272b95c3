"""The paper's comparisons: of feature sets with both classifiers, and of the five selection methods."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np

from lungcad import pictures
from lungcad.learning.parenchyma.experiments.samples import RegionSamples
from lungcad.learning.parenchyma.experiments.selection import METHODS
from lungcad.learning.parenchyma.experiments.study import Study, Tuned
from lungcad.learning.parenchyma.experiments.validation import (
    FOLDS,
    Classifier,
    confusions,
    figures,
    overall_sensitivity,
    seconds_to_test,
    t_tests,
)
from lungcad.learning.reports import Metrics, fill, plot
from lungcad.tables.table import write_table

FILES = ("results.csv", "sensitivity.png", "confusion.png", "selection.png")
PAPER_CLASSIFIERS = ("bayes", "svm")
_GAMMAS, _COSTS = (0.01, 0.03, 0.1, 0.3), (10.0, 100.0, 1000.0)
"""The gammas enclose all that won in the paper's Table 2, 0.03 to 0.15. The costs span the range that it searched."""
_ON_ALL, _NESTED = "selected on all regions", "selected within folds"


def svm_candidates(
    classifier: Classifier, gammas: Sequence[float] | None = None, costs: Sequence[float] | None = None
) -> list[Classifier]:
    """The SVMs among which tuning chooses, the smoothest first. A gamma or cost that `classifier` sets is kept."""
    gammas = [classifier.gamma] if classifier.gamma else gammas or _GAMMAS
    costs = [classifier.cost] if classifier.cost else costs or _COSTS
    return [replace(classifier, kind="svm", gamma=gamma, cost=cost) for gamma, cost in sorted(product(gammas, costs))]


def compare_feature_sets(
    folder: Path,
    study: Study,
    samples: RegionSamples,
    classifier: Classifier,
    svms: Sequence[Classifier],
    method: str,
    nested_repeats: int,
) -> Metrics:
    """Texture alone, texture and shape, and the selected set. The headline is `classifier` on all features.

    Each feature set gets the best of `svms`, as in the paper's Table 2, but chosen within each training fold.
    """
    kinds = {kind: replace(classifier, kind=kind) for kind in (*PAPER_CLASSIFIERS, classifier.kind)}
    sets, names = samples.feature_sets(), study.labels.names
    # The first search sees all regions, and each of the others the training rows of one fold.
    parts = [np.arange(len(samples.values)), *(training for training, _ in study.splits[: FOLDS * nested_repeats])]
    searches = study.select(
        f"Selecting by {method}",
        samples.values,
        {(kind, n): (kinds[kind], method, rows) for kind in reversed(kinds) for n, rows in enumerate(parts)},
    )
    selected = {kind: [samples.names[column] for column in searches[kind, 0].best] for kind in kinds}
    trials = {}
    for kind in kinds:
        candidates = svms if kind == "svm" else [kinds[kind]]
        for title, members in {**sets, _ON_ALL: selected[kind]}.items():
            trials[kind, title] = candidates, [samples.columns(members)] * len(study.splits)
        if nested := [samples.values[:, searches[kind, n].best] for n in range(1, len(parts))]:
            trials[kind, _NESTED] = candidates, nested
    runs = study.tune_and_validate("Tuning and cross-validating", trials)
    counts = {key: run.counts for key, run in runs.items()}
    results: Metrics = {}
    for kind in kinds:
        titles = [title for owner, title in runs if owner == kind]
        results[kind] = {
            "feature_sets": {title: _figures(study, runs[kind, title], trials[kind, title][1][0]) for title in titles},
            "selected": selected[kind],
            "t_tests": {f"{b} - {a}": t_tests(counts[kind, b], counts[kind, a]) for a, b in combinations(titles, 2)},
        }
    widest = list(sets)[-1]
    headline = results[classifier.kind]["feature_sets"][widest]
    _write_results(folder / "results.csv", results)
    _plot_sensitivities(folder / "sensitivity.png", results, names)
    write_confusion(folder, headline, names)
    return {
        "classifier": classifier.kind,
        "feature_set": widest,
        **headline,
        "selection_method": method,
        "classifiers": results,
        "svm - bayes": {title: t_tests(counts["svm", title], counts["bayes", title]) for title in sets},
        "notes": [f'"{_ON_ALL}" follows the paper and is optimistic, since the test regions helped to select.'],
    }


def feature_sets_summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    lines = []
    for kind, result in metrics["classifiers"].items():
        for title, each in result["feature_sets"].items():
            setting = ", gamma {gamma:g}, cost {cost:g}".format(**each) if "gamma" in each else ""
            lines.append(f"{kind}, {title}: {sensitivities(each)}{setting}")
        name, test = next(iter(result["t_tests"].items()))
        lines.append(fill("  {}: {gain:+.3f}, t test p {p_value:.2g}, corrected {corrected_p_value:.2g}", name, **test))
    return lines


def sensitivities(result: Metrics) -> str:
    """The figures of one validation as a phrase."""
    return "overall sensitivity {overall_sensitivity:.3f}, mean of the classes {mean_sensitivity:.3f}".format(**result)


def write_confusion(folder: Path, result: Metrics, names: Sequence[str]) -> None:
    """Draw the mean confusion matrix of a repeat."""
    pictures.confusion_matrix(np.round(result["confusion"]), names, scale=2).save(folder / "confusion.png")


def compare_selection_methods(
    folder: Path, study: Study, samples: RegionSamples, classifier: Classifier, plus_minus: tuple[int, int]
) -> Metrics:
    """Each method searches four fifths of the regions, and its best subset is tested on the other fifth."""
    split = study.splits[0]
    # PTA tries the most subsets, so it starts first and the other searches run beside it.
    trials = {method: (classifier, method, split[0]) for method in sorted(METHODS, key=lambda name: name != "PTA")}
    searches = study.select("Five selection methods", samples.values, trials, plus_minus)

    def held_out(values: np.ndarray) -> np.ndarray:
        return overall_sensitivity(confusions(classifier, values, study.labels, [split])[0])

    results: Metrics = {}
    with plot(folder / "selection.png", 2) as (by_size, by_trial):
        for method in METHODS:
            search, title = searches[method], "PTA({},{})".format(*plus_minus) if method == "PTA" else method
            curve = {size: search.tried[subset] for size, subset in sorted(search.best_of_size.items())}
            results[title] = {
                "search_sensitivity": search.tried[search.best],
                "held_out_sensitivity": held_out(samples.values[:, search.best]),
                "tried_at_best": list(search.tried).index(search.best) + 1,
                "tried": len(search.tried),
                "selected": [samples.names[column] for column in search.best],
                "sensitivity_by_size": curve,
            }
            by_size.plot(list(curve), list(curve.values()), ".-", label=title)
            by_trial.plot(np.maximum.accumulate(list(search.tried.values())))
        by_size.set(xlabel="Features", ylabel="Overall sensitivity in the search")
        by_trial.set(xlabel="Subsets tried", ylabel="Best so far", ylim=by_size.get_ylim())
        by_size.legend()
    rows = [{"method": title, **each, "selected": ",".join(each["selected"])} for title, each in results.items()]
    write_table(folder / "results.csv", list(rows[0])[:-1], rows)
    return {
        "classifier": classifier.kind,
        "validation": "one fifth held out",
        "methods": results,
        "held_out_regions": len(split[1]),
        "held_out_sensitivity_of_all_features": held_out(samples.values),
    }


def selection_summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    line = "{}: {} features, {search_sensitivity:.3f} in the search, {held_out_sensitivity:.3f} held out, {tried} tried"
    lines = [line.format(title, len(each["selected"]), **each) for title, each in metrics["methods"].items()]
    return [*lines, f"All features: {metrics['held_out_sensitivity_of_all_features']:.3f} held out"]


def _figures(study: Study, run: Tuned, first_fold_values: np.ndarray) -> Metrics:
    """A row of the paper's Tables 5, 6 and 8. An SVM's also has the gamma and cost that most folds chose."""
    usual, times = Counter(run.chosen).most_common(1)[0]
    row = figures(run.counts, study.labels.names)
    row["testing_seconds"] = seconds_to_test(usual, first_fold_values, study.labels, study.splits[0])
    if usual.kind == "svm":
        row |= {"gamma": usual.gamma, "cost": usual.cost, "share_of_folds_with_setting": times / len(run.chosen)}
    return row


def _write_results(path: Path, results: Metrics) -> None:
    rows = []
    for kind, result in results.items():
        for title, each in result["feature_sets"].items():
            row = {"classifier": kind, "feature_set": title}
            row |= {name: value for name, value in each.items() if np.isscalar(value)}
            for figure in ("sensitivity", "specificity"):
                row |= {f"{figure}_{name}": value for name, value in each[figure].items()}
            rows.append(row)
    write_table(path, list(dict.fromkeys(name for row in rows for name in row)), rows)


def _plot_sensitivities(path: Path, results: Mapping[str, Metrics], names: Sequence[str]) -> None:
    with plot(path, len(results), 2, size=(max(5, 0.9 * len(names)), 3.4)) as panels:
        for column, (kind, result) in enumerate(results.items()):
            sets = result["feature_sets"]
            width = 0.8 / len(sets)
            for axes, figure in zip(panels[column :: len(results)], ("sensitivity", "specificity"), strict=True):
                for place, (title, each) in enumerate(sets.items()):
                    centers = np.arange(len(names)) + (place + 0.5) * width - 0.4
                    axes.bar(centers, list(each[figure].values()), width, label=title)
                axes.set(title=kind, ylabel=figure.capitalize(), ylim=(0, 1))
                axes.set_xticks(range(len(names)), names)
        panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
