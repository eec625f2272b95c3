"""Building the shipped model, and measuring it on patients that it has not seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from lungcad.learning.digest import recipe_digest
from lungcad.learning.lobes import accuracy
from lungcad.learning.lobes.drawn import Style, draw_chest
from lungcad.learning.lobes.fitting import fit_lungs
from lungcad.learning.lobes.labels import Marks, Traced
from lungcad.learning.lobes.subjects import Reference, Subject
from lungcad.learning.lobes.voting import examples, train_network, variants
from lungcad.lungs import lung_labels
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.atlas import KIND, Atlas, atlas_arrays
from lungcad.lungs.lobes import FISSURES_OF_SIDE
from lungcad.lungs.volume import LungVolume
from lungcad.models.format import write_model
from lungcad.progress import Progress, unwatched
from lungcad.scan import Scan

STYLES = (Style(), Style(noise_hu=60, fissure_mm=0.1, missing=0.5), Style(slice_mm=2.5, noise_hu=25)) * 3
"""One chest is drawn in each: plain; faint, half missing and at a low dose; and in thicker slices."""
_FOLDS = 2
"""The marked scans are measured in this many groups, each by a network that was trained without it."""
_THIN_MM = 1.5
"""Scans with slices closer than this are reported apart."""
_RECIPE = (
    *(f"learning/lobes/{name}.py" for name in ("fitting", "labels", "subjects", "voting")),
    "lungs/*.py",
)
"""The files that the model depends on. After a change to their code, it must be rebuilt."""
_CREDIT = (
    "Chests from The Cancer Imaging Archive: see NOTICE. Fissure points from "
    "Resources/LungLobeAtlasData of the Chest Imaging Platform (acil-bwh/ChestImagingPlatform). All or portions of "
    'this licensed product (such portions are the "Software") have been obtained under license from The Brigham and '
    "Women's Hospital, Inc. and are subject to the terms and conditions in parenchyma-LICENSE.txt."
)


def rebuild(
    out: Path,
    reference: Reference,
    subjects: Sequence[Subject],
    read: Callable[[str], Scan],
    traced: Mapping[str, Traced],
    marks: Mapping[str, Marks],
    styles: Sequence[Style] = STYLES,
    progress: Progress = unwatched,
) -> accuracy.Figures:
    """Write the model and return its accuracy. `read` gives a scan by its name in `traced` or `marks`."""
    rng, steps = np.random.default_rng(0), len(traced) + len(marks) + len(styles)
    lungs: dict[str, np.ndarray] = {}
    places: dict[str, np.ndarray] = {}
    for name, fissures in traced.items():
        progress(len(places), steps)
        scan = read(name)
        lungs[name] = lung_labels(scan)
        places[name] = np.concatenate(list(_examples(scan, lungs[name], fissures, rng)))
    models = fit_lungs(reference, subjects)
    atlas = Atlas(models, train_network(np.concatenate(list(places.values()))))

    real: dict[bool, list[accuracy.Figures]] = {True: [], False: []}
    for fold in (list(marks)[start::_FOLDS] for start in range(min(_FOLDS, len(marks)))):
        unseen = Atlas(models, train_network(np.concatenate([own for name, own in places.items() if name not in fold])))
        for name in fold:
            progress(len(traced) + sum(map(len, real.values())), steps)
            scan = read(name)
            anatomy = find_anatomy(scan, lungs=lungs.pop(name, None), atlas=unseen)
            thin = bool(scan.grid.spacing_mm.max() < _THIN_MM)
            real[thin].append(accuracy.on_marked_scan(anatomy, marks[name], unseen))

    left_out = [subjects[at] for at in np.linspace(0, len(subjects) - 1, len(styles)).astype(int)]
    unseen = Atlas(fit_lungs(reference, [one for one in subjects if one not in left_out]), atlas.network)
    drawn: list[accuracy.Figures] = []
    for subject, style in zip(left_out, styles, strict=True):
        progress(len(traced) + len(marks) + len(drawn), steps)
        drawn.append(accuracy.on_drawn_chest(draw_chest(reference, subject, style, rng), unseen))

    figures = {
        "simulated chests": accuracy.drawn_summary(drawn),
        "model-labelled points, thin slices": accuracy.marked_summary(real[True]),
        "model-labelled points, thick slices": accuracy.marked_summary(real[False]),
    }
    data = f"Fissure points of {len(subjects)} subjects, and model-labelled fissures of {len(traced)} chests"
    header = {"name": "Fissures", "training_data": data, "recipe": recipe_digest(_RECIPE), "credit": _CREDIT}
    write_model(out, KIND, header | {"accuracy": figures}, atlas_arrays(atlas))
    progress(steps, steps)
    return figures


def _examples(scan: Scan, lungs: np.ndarray, fissures: Traced, rng: np.random.Generator) -> Iterable[np.ndarray]:
    axial = scan.axial()
    for side, names in FISSURES_OF_SIDE.items():
        if names[0] in fissures:
            own = LungVolume.of(axial, scan.grid.to_axial(lungs) == side)
            for lung in variants(own, axial.grid.spacing_mm[0], rng):
                for name in filter(fissures.__contains__, names):
                    yield examples(lung, fissures[name], None if name == names[0] else fissures[names[0]], rng)
