"""A frozen score model on a new cohort of nodules. Nothing is fitted or tuned."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from lungcad.learning.external import (
    calibration_line,
    proportion,
    score_figures,
    training_note,
    with_interval,
    write_curves,
)
from lungcad.learning.nodule.lda import require_patients
from lungcad.learning.nodule.samples import NoduleSamples
from lungcad.learning.reports import Metrics, fill
from lungcad.learning.roc import auc_difference, auc_estimate
from lungcad.nodule.score.model import ScoreModel
from lungcad.tables.table import write_table

_BALANCED = (
    "The score takes both classes as about equally common. Where they are not, the calibration intercept shows it, "
    "and the slope and the AUC are unaffected."
)


def evaluate_score_model(folder: Path, samples: NoduleSamples, model: ScoreModel, seed: int) -> Metrics:
    """Write every nodule's score and the curves. `samples` hold the model's features, in its order."""
    truth, patients = samples.malignant, samples.patients
    require_patients(truth, patients, 1)
    log_odds = model.log_odds(samples.values)
    scores, figures = expit(log_odds), score_figures(truth, log_odds, patients, seed)
    metrics: Metrics = {
        "model": {"name": model.name, "version": model.version},
        **figures,
        "sensitivity": proportion(log_odds[truth] >= 0, patients[truth]),
        "specificity": proportion(log_odds[~truth] < 0, patients[~truth]),
        "notes": _notes(samples, model, scores),
    }
    if np.isfinite(samples.baseline_mm).all():
        metrics["diameter_auc"] = auc_estimate(truth, samples.baseline_mm, patients)
        metrics["auc_gain_over_diameter"] = auc_difference(truth, log_odds, samples.baseline_mm, patients)
    write_curves(folder, {"malignant": (truth, log_odds, figures)})
    columns = {"nodule_id": samples.nodule_ids, "patient_id": patients, "malignant": truth.astype(int), "score": scores}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    write_table(folder / "scores.csv", list(columns), rows)
    return metrics


def summary(samples: NoduleSamples, metrics: Metrics) -> list[str]:
    """The main figures as lines of text."""
    lines = [
        "{}: {nodules} nodules, {malignant} malignant, {patients} patients".format(
            metrics["model"]["name"], **samples.counts()
        ),
        f"  AUC {with_interval(metrics['auc'])}",
        "  At a score of 0.5: sensitivity {}, specificity {}".format(
            *(with_interval(metrics[name]) for name in ("sensitivity", "specificity"))
        ),
        f"  {calibration_line(metrics)}",
    ]
    if gain := metrics.get("auc_gain_over_diameter"):
        text = f"  Diameter alone: AUC {with_interval(metrics['diameter_auc'])}; the model gains {with_interval(gain)}"
        lines.append(text + fill(", p {:.2g}", gain.p_value))
    return lines


def _notes(samples: NoduleSamples, model: ScoreModel, scores: np.ndarray) -> list[str]:
    notes = [_BALANCED, *training_note(model.about.get("training_data"))]
    trained_on = model.about.get("settings", {}).get("outline")
    if trained_on and samples.outline and trained_on != samples.outline:
        notes.append(f'The model was trained on "{trained_on}" outlines, and these are "{samples.outline}" ones.')
    # A model keeps its training nodules' scores, so a score that recurs to 12 digits betrays a training nodule. That
    # holds only for scores that occur once, and that are not saturated within 0.0001 of 0 or 1.
    known, times = np.unique(np.r_[model.benign_scores, model.malignant_scores].round(12), return_counts=True)
    telling = known[(times == 1) & (np.abs(known - 0.5) < 0.4999)]
    if seen := np.isin(scores.round(12), telling).sum():
        notes.append(
            f"{seen} of {len(scores)} nodules score exactly as a training nodule did. "
            "If they are those nodules, this is no external test."
        )
    return notes
