"""The text of docs/parenchyma-accuracy.md, with every figure measured."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from lungcad.learning.parenchyma import rescans, steadiness
from lungcad.learning.parenchyma.anatomy import Anatomy
from lungcad.learning.parenchyma.patches import Patches, block_folds
from lungcad.learning.parenchyma.recipes import AIR_TRAPPING, RECIPES, fit, make_samples
from lungcad.learning.parenchyma.validation import baselines
from lungcad.parenchyma.analysis import label_parenchyma
from lungcad.parenchyma.harmonise import MODEL_PIXEL_MM
from lungcad.parenchyma.model import load_model
from lungcad.scan import Scan
from lungcad.scan.dicom import list_series
from lungcad.scan.reading import read_scan

_PAGE = """# Parenchyma accuracy

The first command cross-validates and rebuilds the models. The second measures the rest and writes this page.

```
python -m lungcad.learning.parenchyma models ../shared/data
python -m lungcad.learning.parenchyma accuracy ../shared/data docs/parenchyma-accuracy.md
```

No labelled scan from a second scanner was available. Every figure about other scanners is simulated, but for one real
pair of kernels. [The method](parenchyma-method.md) has the other limits.

## Labelled patches

The data are the Chest Imaging Platform's 1,337 patches, labelled by its experts. No subject is recorded, so the five
folds are contiguous blocks of each class. The classifier's settings are tuned inside each fold. The features, the
varied copies and the class weights were designed with these same folds in view, so the figures lean optimistic.

NL is NT, CLE is CL1, and PLE is CL3 and PL. CL2 is trained as CLE and not scored. "Varied" scores the held-out patches
under added vessels, breaths, noise and blur, which is nearer to what a whole scan shows.

{models}

Baselines in the same folds, as mean sensitivity:

{baselines}

The default model's confusion matrix (true class by row):

{confusion}

The air-trapping class is simulated and not validated. It finds {trapping_found:.1%} of held-out simulations, and
claims {trapping_claimed:.1%} of held-out real patches. Neither figure says anything about bronchiolitis obliterans.

## One scan, two kernels

All figures are percent of the lung; pairs are smooth / sharp, and emphysema is CLE and PLE. The simulated sharp kernel
triples fine detail, adds 45 HU of fine noise and clips at -1024 HU. The tiled slab is the real 1 mm slab with its lungs
tiled with patches, which gives severe disease and true labels. Its rows, here and below, use a model trained without
the two folds that are planted in it.

{pairs}

## Offsets, noise and pixel size

"Same" is the percent of lung that keeps its label. The last two columns are the sensitivity at the centres of
{normal_tiles} normal and {mild_tiles} mild (CL1) tiles, through the whole pipeline: harmonising keeps mild emphysema.

{changes}

## Another scanner, simulated

Single slices of the tiled slab with a bone kernel, pixels of 0.78 mm and air at -925 HU. Normal against CL1 and CL2:

{scanner}

## The pleura and vessels

Percent of each zone, which is 3 mm wide. Neither scan has labels, both show some disease, and both lent their vessels
to training.

{places}

With the default stride, {stride:.1f}% of the slab's labels and {tiled_stride:.1f}% of the tiled slab's equal those of
`stride=1`.

The slab is R01-001 of NSCLC Radiogenomics (Bakr et al. 2017, CC BY 3.0), the chest is LIDC-IDRI-0003 (Armato et al.
2015, CC BY 3.0), and the kernel pair is from Lung-PET-CT-Dx (Li et al. 2020, CC BY 4.0), all in The Cancer Imaging
Archive.
"""


def accuracy_page(patches: Patches, anatomy: Anatomy, slab: Scan, chest: Scan, two_kernels: Path) -> str:
    """Measure the shipped models. Their cross-validated figures are read from their files."""
    accuracy = {key: load_model(key).accuracy for key in RECIPES}
    held_out = block_folds(patches) % 2 == 1
    samples = make_samples(RECIPES["default"], patches[~held_out], anatomy)
    model = fit("default", samples, accuracy["default"]["setting"])
    tiles = patches[np.flatnonzero(held_out & (patches.labels != "PS"))[::2]]
    body = rescans.smoother(rescans.every(slab, 2))
    tiled, centres, kinds = rescans.planted(body, tiles, MODEL_PIXEL_MM)
    slab, chest = rescans.every(slab, 4), rescans.every(chest, 4)
    smooth, sharp = (
        read_scan(two_kernels, s.key) for s in sorted(list_series(two_kernels), key=lambda s: str(s.info.kernel))
    )
    pairs = [
        steadiness.kernel_pair("Real B40f and B70f, 8 mm", smooth, sharp),
        steadiness.kernel_pair("Slab, simulated", rescans.smoother(slab), rescans.sharper(slab)),
        steadiness.kernel_pair("Tiled slab, simulated", rescans.smoother(tiled), rescans.sharper(tiled), model),
    ]
    three, six = (baselines(patches, RECIPES[key].classes) for key in ("default", "six-class"))
    names = list(accuracy["default"]["sensitivity"])
    strides = [steadiness.agreement_percent(label_parenchyma(s, 1), label_parenchyma(s)) for s in (slab, tiled)]
    return _PAGE.format(
        models=_table("Model|Mean sensitivity|By class|Varied", (_model_row(key, accuracy[key]) for key in RECIPES)),
        baselines=_table("Method|Three classes|Six classes", ((n, f"{three[n]:.3f}", f"{six[n]:.3f}") for n in three)),
        confusion=_table(
            "|".join(["", *names]), ((n, *row) for n, row in zip(names, accuracy["default"]["confusion"], strict=True))
        ),
        trapping_found=accuracy["air-trapping"]["sensitivity"][AIR_TRAPPING],
        trapping_claimed=accuracy["air-trapping"]["real_patches_claimed"],
        pairs=_table("Pair|LAA-950|Same label|Emphysema|Same label, not harmonised|Emphysema, not harmonised", pairs),
        normal_tiles=np.count_nonzero(kinds == "NT"),
        mild_tiles=np.count_nonzero(kinds == "CL1"),
        changes=_table(
            "Change|Slab: same|Slab: emphysema|Tiled: same|Tiled: emphysema|NT|CL1",
            steadiness.under_changes(slab, tiled, centres, kinds, model),
        ),
        scanner=_table("|Balanced accuracy", steadiness.on_another_scanner(tiled, centres, kinds, model)),
        places=_table(
            "Scan|Zone|NL|CLE|PLE|Unclassified",
            (*steadiness.by_place("Slab", slab), *steadiness.by_place("Chest", chest)),
        ),
        stride=strides[0],
        tiled_stride=strides[1],
    )


def _model_row(key: str, accuracy: dict) -> tuple[str, ...]:
    by_class = ", ".join(f"{name} {value:.2f}" for name, value in accuracy["sensitivity"].items())
    varied = accuracy["mean_sensitivity_on_varied_copies"]
    return f"`{key}`", f"{accuracy['mean_sensitivity']:.3f}", by_class, f"{varied:.3f}"


def _table(header: str, rows: Iterable[Sequence[object]]) -> str:
    titles = header.split("|")
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, ["---"] * len(titles), *rows))
