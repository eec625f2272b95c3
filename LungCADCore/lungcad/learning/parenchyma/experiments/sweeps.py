"""The paper's sweeps: of the bin counts, the window's size, and the SVM's gamma and cost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from lungcad.learning.parallel import run_all
from lungcad.learning.parenchyma.experiments.comparisons import PAPER_CLASSIFIERS, sensitivities
from lungcad.learning.parenchyma.experiments.samples import RegionSamples, measure_samples
from lungcad.learning.parenchyma.experiments.sources import RegionSource
from lungcad.learning.parenchyma.experiments.study import Study
from lungcad.learning.parenchyma.experiments.validation import Classifier, figures, t_tests
from lungcad.learning.reports import Metrics, plot
from lungcad.parenchyma.features import FeatureSettings
from lungcad.tables.table import write_table

FILES = ("sweep.csv", "sweep.png")
BINS = (16, 32, 64, 128, 160, 256, 384)
"""Those of the paper's Table 3."""
WINDOWS = (16, 32, 64)
"""The paper's, in pixels."""
GAMMAS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
COSTS = (10.0, 30.0, 100.0, 300.0, 1000.0)
"""With `GAMMAS`, a coarse grid over the ranges that the paper searched."""
_FIGURES = ("overall_sensitivity", "overall_sensitivity_sd", "mean_sensitivity")


def sweep_bins(
    folder: Path, study: Study, source: RegionSource, classifier: Classifier, bins: Sequence[int] | None
) -> Metrics:
    """Every pair of bin counts for the run-length and the co-occurrence matrix."""
    pairs, (names, usual) = list(product(sorted({*(bins or BINS)}), repeat=2)), source.measuring
    settings = [replace(usual, run_bins=runs, cooccurrence_bins=pair) for runs, pair in pairs]
    measured = _measure(study, source.regions.pixels, names, settings)
    trials = {pair: (classifier, each.values) for pair, each in zip(pairs, measured, strict=True)}
    return {"classifier": classifier.kind, **_grid(folder, study, ("run_bins", "cooccurrence_bins"), trials)}


def sweep_svm(
    folder: Path,
    study: Study,
    samples: RegionSamples,
    classifier: Classifier,
    gammas: Sequence[float] | None,
    costs: Sequence[float] | None,
) -> Metrics:
    """Every pair of the radial kernel's gamma and the cost."""
    pairs = product(costs or COSTS, gammas or GAMMAS)
    svm = replace(classifier, kind="svm")
    trials = {(cost, gamma): (replace(svm, gamma=gamma, cost=cost), samples.values) for cost, gamma in pairs}
    return {"classifier": "svm", **_grid(folder, study, ("cost", "gamma"), trials)}


def sweep_windows(
    folder: Path, study: Study, source: RegionSource, classifier: Classifier, sizes: Sequence[int] | None
) -> Metrics:
    """Each feature set and classifier in concentric windows, and at each size the gain from the wider set."""
    names, usual = source.measuring
    pixels = source.regions.pixels
    windows = sorted({*(sizes or [min(size, pixels.shape[1]) for size in WINDOWS])})
    measured = _measure(study, pixels, names, [replace(usual, window=size) for size in windows])
    sets = measured[0].feature_sets()
    trials = {
        (kind, title, size): (replace(classifier, kind=kind), each.columns(sets[title]))
        for kind, title in product(PAPER_CLASSIFIERS, sets)
        for size, each in zip(windows, measured, strict=True)
    }
    counts, rows = study.validate("Cross-validating", trials), []
    for (kind, title, size), each in counts.items():
        first = next(iter(sets))
        gain = t_tests(each, counts[kind, first, size]) if title != first else {}
        rows.append({"classifier": kind, "feature_set": title, "window": size, **_figures(study, each), **gain})
    write_table(folder / "sweep.csv", list(rows[-1]), rows)
    with plot(folder / "sweep.png") as (axes,):
        for start in range(0, len(rows), len(windows)):
            means, spreads = ([row[name] for row in rows[start : start + len(windows)]] for name in _FIGURES[:2])
            label = "{classifier}, {feature_set}".format(**rows[start])
            axes.errorbar(windows, means, spreads, fmt="o-", capsize=2, label=label)
        axes.set(xlabel="Window (pixels)", ylabel="Overall sensitivity", xticks=windows)
        axes.legend()
    return {"sweep": rows}


def summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    if "best" not in metrics:
        return [
            "{classifier}, {feature_set}, {window} pixels: ".format(**r) + sensitivities(r) for r in metrics["sweep"]
        ]
    setting = ", ".join(f"{name} {value:g}" for name, value in metrics["best"].items() if name not in _FIGURES)
    return [f"Best of {len(metrics['sweep'])}: {setting}: {sensitivities(metrics['best'])}"]


def _measure(
    study: Study, pixels: np.ndarray, names: Sequence[str], settings: list[FeatureSettings]
) -> list[RegionSamples]:
    with study.stages("Measuring features") as progress:
        return run_all(partial(measure_samples, pixels, study.labels, names), settings, study.jobs, progress)


def _figures(study: Study, counts: np.ndarray) -> Metrics:
    found = figures(counts, study.labels.names)
    return {name: found[name] for name in _FIGURES}


def _grid(
    folder: Path, study: Study, names: tuple[str, str], trials: Mapping[tuple, tuple[Classifier, np.ndarray]]
) -> Metrics:
    counts = study.validate("Cross-validating", trials)
    rows = [{**dict(zip(names, pair, strict=True)), **_figures(study, each)} for pair, each in counts.items()]
    write_table(folder / "sweep.csv", list(rows[0]), rows)
    down, across = ([f"{value:g}" for value in dict.fromkeys(row[name] for row in rows)] for name in names)
    table = np.reshape([row["overall_sensitivity"] for row in rows], (len(down), len(across)))
    with plot(folder / "sweep.png", size=(2 + 0.62 * max(len(across), 4), 1.5 + 0.45 * len(down))) as (axes,):
        image = axes.imshow(table, cmap="cividis", aspect="auto")
        for (row, column), value in np.ndenumerate(table):
            color = "black" if image.norm(value) > 0.55 else "white"
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=color, fontsize=9)
        axes.set(title="Overall sensitivity", ylabel=names[0], xlabel=names[1])
        axes.set_xticks(range(len(across)), across)
        axes.set_yticks(range(len(down)), down)
    return {
        "best": rows[int(table.argmax())],
        "sweep": rows,
        "notes": ["The best cell is picked by its test figure, as in the paper, so that figure is optimistic."],
    }
