"""A model from a user's marked regions, cross-validated by patient."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from lungcad.errors import InputError
from lungcad.learning.parenchyma.folds import Split, class_sensitivities, confusion_counts
from lungcad.learning.parenchyma.marks import TeachingSet
from lungcad.learning.parenchyma.training import dense_centres, train_model
from lungcad.learning.parenchyma.variation import change_scanner
from lungcad.parenchyma.features import DENSE_FEATURES, ROBUST_FEATURES, patch_features
from lungcad.parenchyma.model import ParenchymaModel
from lungcad.parenchyma.robust_features import OUTSIDE_HU
from lungcad.progress import Progress, unwatched
from lungcad.threads import threaded

_FEATURES = ROBUST_FEATURES + DENSE_FEATURES
_GAMMA, _COST = 0.3 / len(_FEATURES), 3
"""Smoother than the paper's SVM, since a few patients' marks are easy to overfit and too few to tune on."""
_UNKNOWN = ""
_MOST_FOLDS = 10
_MOST_WINDOWS = 1500
"""Keeps training to seconds and painting quick. Every region keeps its share."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """A taught model, and how well it does on patients it has not seen."""

    model: ParenchymaModel
    class_names: tuple[str, ...]
    confusion: np.ndarray | None
    """Counts of windows, true class by row. `None` if nothing could be held out."""
    sensitivity: dict[str, float]
    """Only for the classes that could be held out."""
    notices: tuple[str, ...]


def teach(marks: TeachingSet, name: str = "taught", *, progress: Progress | None = None) -> Lesson:
    """Cross-validate an SVM by patient, then train it on all the marks. Nothing is tuned on the held-out patients.

    Parameters
    ----------
    marks
        A scan whose patient is unknown could be anybody's, so it is in no fold, and only the final model learns from
        it.
    name
        The model's name in the panel and in reports.
    progress
        Told (done, total) of each fold. Raise from it to cancel.

    Returns
    -------
    The model, with the share of each class that it finds in held-out patients.

    Raises
    ------
    InputError
        If fewer than two classes are marked.

    References
    ----------
    The windows and the SVM follow Kim et al., Journal of Digital Imaging 2009;22:136-148,
    doi:10.1007/s10278-008-9147-7. docs/parenchyma-method.md describes the features, which are this project's own.
    """
    names = tuple(marks.counts())
    if len(names) < 2:
        raise InputError("Teaching needs marked regions of at least two classes.")
    windows, labels, patients = _samples(marks)
    features, dense = _varied_features(windows), dense_centres(windows)

    def fit(chosen: np.ndarray) -> ParenchymaModel:
        rows = features[chosen].reshape(-1, len(_FEATURES))
        truth, solid = (values[chosen].repeat(features.shape[1]) for values in (labels, dense))
        return train_model(rows, truth, _FEATURES, gamma=_GAMMA, cost=_COST, balanced=True, name=name, dense=solid)

    splits = _splits(labels, patients)
    *fold_models, model = _fitted(fit, [*(training for training, _ in splits), np.arange(len(labels))], progress)
    held_out = [(fold_model, features[test, 0]) for fold_model, (_, test) in zip(fold_models, splits, strict=True)]
    novelty = [fold_model.novelty(rows) for fold_model, rows in held_out]
    confusion = np.zeros((len(names), len(names)), int)
    for (fold_model, rows), (_, test) in zip(held_out, splits, strict=True):
        confusion += confusion_counts(labels[test], np.array(fold_model.class_names)[fold_model.predict(rows)], names)
    sensitivity = class_sensitivities(confusion, names)
    notices = _notices(names, sensitivity, len(set(patients) - {_UNKNOWN}), len(marks.unnamed_scans()))
    # A few patients show less variety than there is, so the reach is widened to take in the held-out ones.
    widening = np.clip(np.percentile(np.concatenate(novelty), 95), 1.25, 2) if novelty else 1.5
    model = replace(
        model,
        info=replace(model.info, notices=notices, credit="Regions marked by its user."),
        arrays={**model.arrays, "reach": model.arrays["reach"] * widening},
        accuracy={"scheme": "folds by patient", "sensitivity": sensitivity, "confusion": confusion.tolist()},
    )
    return Lesson(model, names, confusion if sensitivity else None, sensitivity, notices)


def _fitted(
    fit: Callable[[np.ndarray], ParenchymaModel], trainings: list[np.ndarray], progress: Progress | None
) -> list[ParenchymaModel]:
    """A model for each choice of windows. libsvm uses one core, so they are fitted side by side."""
    models: list[ParenchymaModel] = []
    report = progress or unwatched
    report(0, len(trainings))
    # k-means limits the threads of BLAS and puts them back, which several at once would do in the wrong order.
    with threadpool_limits(1, "blas"), closing(threaded(fit, trainings)) as fitted:
        for model in fitted:
            models.append(model)
            report(len(models), len(trainings))
    return models


def _samples(marks: TeachingSet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Windows with their classes and patients. Typed names that differ only in letter case or spaces are one."""
    most = max(8, _MOST_WINDOWS // len(marks.regions))
    stacks = [region.windows[:: -(-len(region.windows) // most)] for region in marks.regions]
    sizes = [len(stack) for stack in stacks]
    return (
        np.concatenate(stacks).astype(np.float32),
        np.repeat([region.class_name for region in marks.regions], sizes),
        np.repeat(["".join(r.patient.casefold().split()) if r.has_patient else _UNKNOWN for r in marks.regions], sizes),
    )


def _splits(labels: np.ndarray, patients: np.ndarray) -> list[Split]:
    """The folds by patient that can be tested."""
    known, splits = np.flatnonzero(patients != _UNKNOWN), []
    count = min(len(set(patients[known])), _MOST_FOLDS)
    for parts in GroupKFold(count).split(known, groups=patients[known]) if count > 1 else ():
        training, test = (known[part] for part in parts)
        # A class that only the held-out patients have cannot be tested on them.
        test = test[np.isin(labels[test], labels[training])]
        if len(set(labels[training])) > 1 and len(test):
            splits.append((training, test))
    return splits


def _varied_features(windows: np.ndarray) -> np.ndarray:
    """Features (window, copy, feature) of each window and of two copies as other scanners would show it."""
    rng, outside = np.random.default_rng(0), windows >= OUTSIDE_HU
    copies = [np.where(outside, windows, change_scanner(np.where(outside, 0, windows), rng)) for _ in range(2)]
    return np.stack([patch_features(stack, _FEATURES) for stack in (windows, *copies)], axis=1)


def _notices(names: tuple[str, ...], sensitivity: dict[str, float], patients: int, unnamed: int) -> tuple[str, ...]:
    scans = f"{unnamed} scan{'s' * (unnamed > 1)} without a patient ID"
    sources = [f"{patients} patient{'s' * (patients > 1)}"] * (patients > 0) + [scans] * (unnamed > 0)
    notices = [f"This model was taught by a user, on {' and '.join(sources)}. It knows only its own classes."]
    if untested := [name for name in names if name not in sensitivity]:
        notices.append(f"Not cross-validated, for want of a second patient: {', '.join(untested)}.")
    if unnamed:
        notices.append(f"Cross-validation leaves out {scans}. Name the patient of each scan, and teach again.")
    return tuple(notices)
