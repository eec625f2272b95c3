"""This project's own labels on public chests. A language model made and checked them, so they are model-labelled.

`marked.csv` has points marked on three sagittal views of each lung, with no result drawn on the views. `traced.npz` has
whole surfaces, fitted to the bright sheet and the gap between the vessels, from those points; those that looked
wrong on sagittal views were dropped.
"""

import csv
from collections import defaultdict
from pathlib import Path
from typing import cast

import numpy as np

from lungcad.lungs.fissure import Fissure, FissureName
from lungcad.scan import Grid

FOLDER = Path(__file__).parent
_HEIGHT_UNIT_MM = 0.1
"""`traced.npz` stores heights in tenths of a millimetre."""

Marks = dict[FissureName, np.ndarray]
Traced = dict[FissureName, Fissure]


def read_marks(folder: Path = FOLDER) -> dict[str, Marks]:
    """The LPS points on each fissure, by scan."""
    points: dict[str, dict[FissureName, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    with (folder / "marked.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            points[row["scan"]][cast(FissureName, row["fissure"])].append([float(row[axis]) for axis in "LPS"])
    return {scan: {name: np.array(own) for name, own in marks.items()} for scan, marks in points.items()}


def read_traced(folder: Path = FOLDER) -> dict[str, Traced]:
    """The surfaces, by scan. The file has "SCAN/FISSURE/heights", and "SCAN/FISSURE/plane": origin, three steps."""
    traced: dict[str, Traced] = defaultdict(dict)
    with np.load(folder / "traced.npz") as stored:
        for key in (key for key in stored.files if key.endswith("/plane")):
            scan, name = key.split("/")[0], cast(FissureName, key.split("/")[1])
            plane, heights = stored[key], stored[f"{scan}/{name}/heights"] * _HEIGHT_UNIT_MM
            frame, everywhere = Grid((*heights.shape, 1), plane[0], plane[1:]), np.ones(heights.shape)
            traced[scan][name] = Fissure(name, frame, heights, everywhere, everywhere > 0, 1.0)
    return dict(traced)
