"""The paper's Table 1: the two-loop scheme in each feature space and subset, with paired tests between spaces."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_curve

from lungcad.errors import InputError
from lungcad.learning.binormal import fit_binormal
from lungcad.learning.nodule import radius_variance
from lungcad.learning.nodule.lda import require_patients
from lungcad.learning.nodule.samples import EVERYTHING, NoduleSamples
from lungcad.learning.nodule.two_loop import TwoLoop, two_loop
from lungcad.learning.reports import Metrics, fill, plot
from lungcad.learning.roc import auc_difference, auc_estimate
from lungcad.progress import Stages
from lungcad.tables.table import write_table

FILES = ("table1.csv", "scores.csv", "roc.png", "selections.png", *radius_variance.FILES)
_HEADLINE = ("test_az", "test_az_standard_error", "test_auc", "training_az", "mean_features")
_TABLE_ROWS = ("training_az", "training_az_standard_error", "test_az", "test_az_standard_error", "mean_features")
_BASELINE = "diameter"


def compare_feature_spaces(
    folder: Path, samples: NoduleSamples, spaces: Sequence[str], jobs: int | None, stages: Stages
) -> Metrics:
    """Write Tables 1 and 2, the test scores and plots. The headline figures are the last space's, on all nodules."""
    subsets, notes = _subsets(samples)
    results: Metrics = {}
    scores = {}
    for subset, part in subsets.items():
        figures = {}
        scores[subset] = {_BASELINE: part.baseline_mm} if np.isfinite(part.baseline_mm).all() else {}
        for space, chosen in part.spaces(spaces).items():
            with stages(f"Two loops, {subset} nodules, {space} features") as progress:
                run = two_loop(chosen.values, chosen.malignant, chosen.patients, jobs, progress)
            scores[subset][space], figures[space] = run.scores, _figures(chosen, run)
        results[subset] = {**part.counts(), "spaces": figures, "comparisons": _comparisons(part, scores[subset])}
        if _BASELINE in scores[subset]:
            results[subset]["baseline_diameter"] = _test_figures(part, part.baseline_mm)
    _write_table1(folder / "table1.csv", results)
    _write_scores(folder / "scores.csv", subsets, scores)
    _plot_curves(folder / "roc.png", subsets, scores)
    _plot_selections(folder / "selections.png", results[EVERYTHING]["spaces"])
    space, last = list(results[EVERYTHING]["spaces"].items())[-1]
    if last["binormal_a"] is None:
        notes.append("The test scores fix no binormal curve, so Az is the empirical AUC.")
    headline, ra3 = {key: last[key] for key in _HEADLINE}, radius_variance.describe_ra3(folder, samples)
    return {"space": space, **headline, "subsets": results, "ra3_by_group": ra3, "notes": notes}


def summary(metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    lines = []
    for subset, result in metrics["subsets"].items():
        lines.append("{}: {nodules} nodules, {malignant} malignant, {patients} patients".format(subset, **result))
        baseline = {_BASELINE: result["baseline_diameter"]} if "baseline_diameter" in result else {}
        for space, figures in (baseline | result["spaces"]).items():
            line = "  {:8} test Az {test_az:.3f} (standard error {test_az_standard_error:.3f}), AUC {test_auc:.3f}"
            trained = (
                ", training Az {training_az:.3f}, {mean_features:.1f} features" if "times_selected" in figures else ""
            )
            lines.append(fill(line + trained, space, **figures))
        for name, gain in result["comparisons"].items():
            lines.append(
                fill("  {}: AUC {value:+.3f} ({low:+.3f} to {high:+.3f}), p {p_value:.2g}", name, **vars(gain))
            )
    return lines


def _subsets(samples: NoduleSamples) -> tuple[dict[str, NoduleSamples], list[str]]:
    subsets, notes = {EVERYTHING: samples}, []
    for name in sorted(set(samples.subsets.tolist()) - {""}, reverse=True):
        part = samples.in_subset(name)
        try:
            require_patients(part.malignant, part.patients, 3)
            subsets[name] = part
        except InputError as error:
            notes.append(f"The {name} subset is left out. {error}")
    return subsets, notes


def _test_figures(samples: NoduleSamples, scores: np.ndarray) -> Metrics:
    fit, area = fit_binormal(samples.malignant, scores), auc_estimate(samples.malignant, scores, samples.patients)
    return {
        "test_az": fit.az,
        "test_az_standard_error": fit.standard_error,
        "binormal_a": fit.a,
        "binormal_b": fit.b,
        "test_auc": area.value,
        "test_auc_standard_error": area.standard_error,
        "test_auc_interval": [area.low, area.high],
    }


def _figures(samples: NoduleSamples, run: TwoLoop) -> Metrics:
    cycles = run.cycles
    return {
        **_test_figures(samples, run.scores),
        "training_az": np.mean([cycle.training.az for cycle in cycles]),
        "training_az_standard_error": np.mean([cycle.training.standard_error for cycle in cycles]),
        "inner_auc": np.mean([cycle.inner_auc for cycle in cycles]),
        "features_offered": len(samples.names),
        "mean_features": np.mean([len(cycle.selected) for cycle in cycles]),
        "times_selected": dict(Counter(samples.names[j] for cycle in cycles for j in cycle.selected).most_common()),
        "median_thresholds": {
            name: np.median([getattr(cycle.thresholds, name) for cycle in cycles])
            for name in ("f_in", "f_out", "tolerance")
        },
    }


def _comparisons(samples: NoduleSamples, scores: Mapping[str, np.ndarray]) -> Metrics:
    return {
        f"{second} - {first}": auc_difference(samples.malignant, scores[second], scores[first], samples.patients)
        for first, second in combinations(scores, 2)
    }


def _write_table1(path: Path, results: Metrics) -> None:
    rows = []
    for subset, result in results.items():
        spaces = result["spaces"]
        for figure in _TABLE_ROWS:
            values = {space: round(each[figure], 4) for space, each in spaces.items()}
            rows.append({"subset": subset, "figure": figure, **values})
        for name, _ in sum((Counter(each["times_selected"]) for each in spaces.values()), Counter()).most_common():
            times = {space: each["times_selected"].get(name) for space, each in spaces.items()}
            rows.append({"subset": subset, "figure": "times_selected", "feature": name, **times})
    write_table(path, ["subset", "figure", "feature", *results[EVERYTHING]["spaces"]], rows)


def _write_scores(
    path: Path, subsets: Mapping[str, NoduleSamples], scores: Mapping[str, Mapping[str, np.ndarray]]
) -> None:
    rows = []
    for subset, part in subsets.items():
        columns = {"nodule_id": part.nodule_ids, "patient_id": part.patients, "malignant": part.malignant.astype(int)}
        columns |= {f"score_{space}": values for space, values in scores[subset].items()}
        for values in zip(*columns.values(), strict=True):
            rows.append({"subset": subset, **dict(zip(columns, values, strict=True))})
    write_table(path, list(rows[0]), rows)


def _plot_curves(
    path: Path, subsets: Mapping[str, NoduleSamples], scores: Mapping[str, Mapping[str, np.ndarray]]
) -> None:
    # Even steps in normal deviates put more points near the ends, where a binormal curve bends most.
    false_positives = np.r_[0, ndtr(np.linspace(-4, 4, 200)), 1]
    with plot(path, len(subsets), size=(5, 5)) as panels:
        for axes, (subset, part) in zip(panels, subsets.items(), strict=True):
            for space, values in scores[subset].items():
                fit = fit_binormal(part.malignant, values)
                label = fill("{}: Az {:.3f}, standard error {:.3f}", space, fit.az, fit.standard_error)
                (line,) = axes.plot(*roc_curve(part.malignant, values)[:2], linewidth=0.7)
                if fit.a is not None:
                    fitted = ndtr(fit.a + fit.b * ndtri(false_positives))
                    (line,) = axes.plot(false_positives, fitted, color=line.get_color(), linewidth=2)
                line.set_label(label)
            axes.plot([0, 1], [0, 1], ":", color="grey")
            axes.set(xlabel="False-positive fraction", ylabel="True-positive fraction", aspect="equal")
            axes.set_title(f"Two-loop test scores, {subset} nodules")
            axes.legend(loc="lower right", title="Binormal (thick), empirical (thin)", title_fontsize=8.5)


def _plot_selections(path: Path, spaces: Metrics) -> None:
    with plot(path, len(spaces)) as panels:
        for axes, (space, figures) in zip(panels, spaces.items(), strict=True):
            # The 15 commonest features, from the top down, with their names cut to fit.
            most = list(figures["times_selected"].items())[:15]
            axes.barh(range(len(most)), [times for _, times in most], tick_label=[name[:40] for name, _ in most])
            axes.set(title=f"Features: {space}", xlabel="Outer cycles that selected it", ylim=(14.6, -0.6))
