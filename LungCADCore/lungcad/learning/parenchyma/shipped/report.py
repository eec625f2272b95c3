"""The text of docs/parenchyma-accuracy.md, with every figure measured."""

from collections.abc import Sequence
from pathlib import Path
from string import Template

import numpy as np

from lungcad.learning.markdown import table
from lungcad.learning.parenchyma.folds import block_folds
from lungcad.learning.parenchyma.shipped import rescans, steadiness, whole_scans
from lungcad.learning.parenchyma.shipped.chests import SLAB, SLAB_PATIENT, THICK_CHEST, Chest
from lungcad.learning.parenchyma.shipped.donors import Donors
from lungcad.learning.parenchyma.shipped.patches import Patches
from lungcad.learning.parenchyma.shipped.recipes import RECIPES, fit, make_samples
from lungcad.learning.parenchyma.shipped.validation import baselines
from lungcad.parenchyma.analysis import label_parenchyma
from lungcad.parenchyma.harmonise import MODEL_PIXEL_MM
from lungcad.parenchyma.model import ParenchymaModel, load_model
from lungcad.scan import Scan
from lungcad.scan.dicom import list_series
from lungcad.scan.reading import read_scan

_FOLDS, _PLANTING_ROUNDS = 3, 10


def accuracy_page(patches: Patches, chests: Sequence[Chest], scans: Path) -> str:
    """Measure the shipped models. Their cross-validated figures are read from their files.

    Scans are labelled by models made like the default, but without their patient.
    """
    accuracy = {key: load_model(key).accuracy for key in RECIPES}
    three, six = (baselines(patches, RECIPES[key].classes) for key in ("default", "six-class"))

    def trained(some: Patches, without: Sequence[str]) -> ParenchymaModel:
        others = [chest for chest in chests if chest.name not in without]
        return fit("default", make_samples(RECIPES["default"], some, Donors.of(others)), accuracy["default"]["setting"])

    folds = [[chest.name for chest in chests[start::_FOLDS]] for start in range(min(_FOLDS, len(chests)))]
    unseen_by = {name: model for fold in folds for model in [trained(patches, fold)] for name in fold}
    rows = [
        whole_scans.chest_row(
            c.name, label_parenchyma(c.read(), None, True, model=unseen_by[c.name], anatomy=c.anatomy)
        )
        for c in chests
    ]
    held_out = block_folds(patches.labels, patches.groups) % 2 == 1
    model = trained(patches[~held_out], [SLAB_PATIENT])
    slab, chest = (read_scan(scans / name).axial() for name in (SLAB, THICK_CHEST))
    middle = len(chest.array) // 2
    hosts = ((slab, unseen_by[SLAB_PATIENT]), (chest.crop(np.s_[middle : middle + 14, :, :]), unseen_by[THICK_CHEST]))
    page = Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8"))
    return page.substitute(
        chests=table(["Scan", "Slices, mm", "Normalised LAA-950", "Emphysema", "On one slice", "Unclassified"], rows),
        lesions=table(["Lesion", "1 mm slices", "2.5 mm slices"], whole_scans.lesion_rows(hosts, _PLANTING_ROUNDS)),
        models=table(
            ["Model", "Mean sensitivity", "By class", "Varied"], (_model_row(key, accuracy[key]) for key in RECIPES)
        ),
        baselines=table(
            ["Baseline", "Three classes", "Six classes"], ((n, f"{three[n]:.3f}", f"{six[n]:.3f}") for n in three)
        ),
        trapping_claimed=f"{accuracy['air-trapping']['real_patches_claimed']:.1%}",
        **whole_scans.lookalike_figures(hosts),
        **_on_other_scanners(patches, held_out, model, slab, scans / "two_kernels"),
    )


def _on_other_scanners(
    patches: Patches, held_out: np.ndarray, model: ParenchymaModel, slab: Scan, two_kernels: Path
) -> dict[str, str]:
    """The figures of a model that has not seen the held-out patches, which are planted in the slab."""
    tiles = patches[held_out & (patches.labels != "PS")]
    # Half of the mild tiles, and about as many normal ones, fill four layers of six slices.
    mild = tiles[np.flatnonzero(tiles.labels == "CL1")[::2]] + tiles[np.flatnonzero(tiles.labels == "NT")[::3]]
    tiled, centres, kinds = rescans.planted(rescans.smoother(slab), mild, MODEL_PIXEL_MM, depth=6)
    few = rescans.every(slab, 4)
    severe = rescans.planted(rescans.smoother(few), tiles[np.arange(0, len(tiles), 3)], MODEL_PIXEL_MM)[0]
    smooth, sharp = (
        read_scan(two_kernels, s.key) for s in sorted(list_series(two_kernels), key=lambda s: str(s.info.kernel))
    )
    pairs = [
        steadiness.kernel_pair("Real B40f and B70f, 8 mm", smooth, sharp),
        steadiness.kernel_pair("Slab, simulated", rescans.smoother(few), rescans.sharper(few)),
        steadiness.kernel_pair("Tiled slab, simulated", rescans.smoother(severe), rescans.sharper(severe), model),
    ]
    at_pleura = (patches[patches.labels == "PS"], tiles[np.isin(tiles.labels, ("CL1", "CL2"))])
    paraseptal, centrilobular = (whole_scans.paraseptal_percent(slab, some, model) for some in at_pleura)
    return {
        "pairs": table(["Pair", "Own LAA-950", "Normalised", "Emphysema", "Same label"], pairs),
        "normal_tiles": str(np.count_nonzero(kinds == "NT")),
        "mild_tiles": str(np.count_nonzero(kinds == "CL1")),
        "changes": table(
            ["Change", "Slab", "Tiled slab", "NT", "CL1"],
            steadiness.under_changes(slab.crop(np.s_[8:16, :, :]), tiled, centres, kinds, model),
        ),
        "paraseptal": f"{paraseptal:.0f}",
        "false_paraseptal": f"{centrilobular:.0f}",
        **steadiness.graded_slices(slab, tiles, model),
    }


def _model_row(key: str, accuracy: dict) -> tuple[str, ...]:
    by_class = ", ".join(f"{name} {value:.2f}" for name, value in accuracy["sensitivity"].items())
    varied = accuracy["mean_sensitivity_on_varied_copies"]
    return f"`{key}`", f"{accuracy['mean_sensitivity']:.3f}", by_class, f"{varied:.3f}"
