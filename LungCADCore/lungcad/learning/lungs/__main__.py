"""Rebuild the shipped lung network, and print the accuracy of its recipe on patients outside training."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lungcad.learning.lungs.accuracy import Patient, measure
from lungcad.learning.lungs.aortas import marked_aortas
from lungcad.learning.lungs.chests import LABELS_PATH, Chest, phantom_chest, with_tumour
from lungcad.learning.lungs.recipe import CONTOURED, FOLDS, WITH_TUMOUR, Schedule, save_network
from lungcad.learning.markdown import table
from lungcad.lungs.mask import labels_by
from lungcad.lungs.network import MODEL_PATH
from lungcad.progress import progress_bar
from lungcad.scan import Scan
from lungcad.scan.labels import labels_on_grid
from lungcad.scan.reading import read_scan, read_segmentation


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lungcad.learning.lungs", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="those with NAME.nrrd or NAME/, and NAME_mask.nrrd")
    parser.add_argument("--out", type=Path, default=MODEL_PATH)
    options = parser.parse_args()

    def find(name: str) -> Path:
        candidates = (folder / f"{name}{suffix}" for folder in options.folders for suffix in (".nrrd", ""))
        return next(filter(Path.exists, candidates), None) or parser.error(f"None of the folders holds {name}.")

    with np.load(LABELS_PATH) as stored:
        labels = dict(stored)
    aortas = marked_aortas()
    paths = {name: find(name) for name in [*labels, *(f"{name}_mask" for name in CONTOURED + WITH_TUMOUR)]}

    def outline(name: str, scan: Scan) -> np.ndarray:
        return labels_on_grid(read_segmentation(paths[f"{name}_mask"]), scan.grid)

    def chest(name: str) -> Chest:
        scan = read_scan(paths[name]).axial()
        bits = with_tumour(labels[name], outline(name, scan)) if name in WITH_TUMOUR else labels[name]
        return Chest.of(scan, bits, aortas[name])

    from lungcad.learning.lungs.training import train  # only this needs PyTorch

    shipped, unseen = train(
        {name: chest(name) for name in labels} | {"phantom": phantom_chest(1)}, FOLDS, Schedule(), progress_bar
    )
    weights = {name: found for fold, found in zip(FOLDS, unseen, strict=True) for name in fold}

    def patients(names: tuple[str, ...]) -> Iterator[Patient]:
        for name in names:
            scan = read_scan(paths[name]).axial()
            method = partial(labels_by, {layer: array.astype(np.float32) for layer, array in weights[name].items()})
            yield Patient(scan, outline(name, scan), aortas[name], method)

    figures = measure(patients(CONTOURED), patients(WITH_TUMOUR))
    save_network(options.out, shipped, Schedule(), figures)
    print(table(["Measure", "For each patient"], figures.items()))


if __name__ == "__main__":
    main()
