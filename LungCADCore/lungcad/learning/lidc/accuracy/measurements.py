"""How the measurements agree with the readers', on slabs of patients outside training."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import cohen_kappa_score

from lungcad.learning.lidc.data import Rated
from lungcad.learning.lidc.findings import Clicker
from lungcad.learning.lidc.traits import RECIPES
from lungcad.learning.markdown import table
from lungcad.nodule.analysis import measure_nodule
from lungcad.nodule.result import Measurements, Nodule
from lungcad.numeric.masks import largest_object

Measured = Sequence[tuple[Rated, Nodule]]


def measurement_tables(clickers: Sequence[Clicker], slabs: Sequence[Rated]) -> tuple[dict[str, str], dict[str, str]]:
    """The page's tables on sizes and traits, and the column of the first clicker, which is the default method."""
    found = [
        [(n, ours) for n in slabs if (ours := clicker.analyze(n.scan, n.case.click(), n.fold))] for clicker in clickers
    ]
    consensus = {n: measure_nodule(n.scan, n.scan.grid.image(largest_object(n.consensus))).measurements for n in slabs}
    small = [(nodule, ours) for nodule, ours in found[0] if 4 <= (nodule.case.diameter_mm or 0) <= 10]
    columns = [_agreement(measured, consensus) for measured in (found[0], small, found[1])]
    header = ["", "Default", "Default, 4 to 10 mm", "Paper's method"]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return {"measurements": table(header, rows), "spiculation": _sure_calls(found[0])}, columns[0]


def _agreement(found: Measured, consensus: dict[Rated, Measurements]) -> dict[str, str]:
    measured = [(nodule, own.measurements) for nodule, own in found]
    ours, readers = np.array([[_numbers(own), _numbers(consensus[nodule])] for nodule, own in measured]).swapaxes(0, 1)
    differences = {
        "Long diameter less the readers' longest, mm": [
            own.diameters.long.length_mm - (nodule.case.diameter_mm or np.nan) for nodule, own in measured
        ],
        "Mean diameter less that of the consensus, mm": ours[:, 0] - readers[:, 0],
        "Volume against the consensus, %": 100 * (ours[:, 1] / readers[:, 1] - 1),
        "Mass against the consensus, %": 100 * (ours[:, 2] / readers[:, 2] - 1),
    }
    calls = {
        "Type": [(own.nodule_type, nodule.nodule_type) for nodule, own in measured],
        "Spiculation": [(own.spiculated, _readers_see(nodule, "spiculated")) for nodule, own in measured],
        "Calcification": [(own.calcified, _readers_see(nodule, "calcified")) for nodule, own in measured],
    }
    cells = {"Nodules": str(len(measured))}
    for name, values in differences.items():
        cells[name] = "{:+.1f} ({:+.1f} to {:+.1f})".format(*np.nanpercentile(values, [50, 5, 95]))
    for name, pairs in calls.items():
        automatic, theirs = np.array(pairs).T
        cells[name] = f"{np.mean(automatic == theirs):.0%}, kappa {cohen_kappa_score(automatic, theirs):.2f}"
    for name, of_type in (("outline", False), ("type", True)):
        asked = [any(doubt.is_of_type == of_type for doubt in own.doubts) for _, own in found]
        cells[f"Asked about the {name}"] = f"{np.mean(asked):.1%}"
    return cells


def _sure_calls(found: Measured) -> str:
    measured = [(nodule, own.measurements) for nodule, own in found]
    sure = [own.spiculated == _readers_see(nodule, "spiculated") for nodule, own in measured if own.spiculation_sure]
    return f"{len(sure)} of these calls were sure, and the readers agree with {sum(sure)} of them."


def _readers_see(nodule: Rated, trait: str) -> bool:
    return bool(RECIPES[trait].says_yes(nodule.ratings(RECIPES[trait].rating)).mean() >= 0.5)


def _numbers(measured: Measurements) -> tuple[float, float, float]:
    return measured.diameters.mean_mm, measured.volume_mm3 or np.nan, measured.mass_mg or np.nan
