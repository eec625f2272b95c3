"""The default labels of whole scans, as they are and with planted lesions. Each function gives rows of one table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lungcad.learning.parenchyma.shipped import rescans
from lungcad.learning.parenchyma.shipped.lookalikes import lookalikes
from lungcad.learning.parenchyma.shipped.patches import Patches
from lungcad.learning.parenchyma.shipped.planting import LESIONS, plant_at_pleura, plant_lesions
from lungcad.learning.parenchyma.shipped.steadiness import EMPHYSEMA, Row, emphysema_mask, emphysema_percent
from lungcad.lungs import lung_labels
from lungcad.numeric.morphology import dilate
from lungcad.parenchyma.analysis import label_parenchyma
from lungcad.parenchyma.model import ParenchymaModel
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.scan import Scan

_AROUND_MM = 5.0
_PATCHES_PER_SLICE = 16


def one_slice_percent(result: ParenchymaResult) -> float:
    """The share of emphysema voxels that have no emphysema in the slice above or below."""
    mask = result.grid.to_axial(emphysema_mask(result))
    return 100 * int(np.sum(mask[1:-1] & ~mask[2:] & ~mask[:-2])) / max(int(np.sum(mask[1:-1])), 1)


def chest_row(name: str, result: ParenchymaResult) -> Row:
    """A chest's slice thickness, normalised LAA-950, emphysema, its share on one slice only, and unclassified."""
    whole = result.numbers.whole
    percents = (emphysema_percent(result), one_slice_percent(result), whole.class_percent["unclassified"])
    return (
        name,
        f"{result.slice_thickness_mm:.3g}",
        *(f"{p:.1f}" for p in (whole.normalised_laa950_percent, *percents)),
    )


def lesion_rows(hosts: Sequence[tuple[Scan, ParenchymaModel]], rounds: int) -> Iterator[Row]:
    """For each kind of lesion and scan: the percent of its voxels labelled rightly, and normal; and the volume ratio.

    Each round plants three of each kind, and labels the scan anew, lungs and anatomy included. The ratio is the volume
    newly given a right label, within 5 mm of the lesion, over the lesion's volume.
    """
    counts = np.zeros((len(LESIONS), len(hosts), 4))
    for column, (scan, model) in enumerate(hosts):
        before = label_parenchyma(scan, model=model)
        for seed in range(rounds):
            planted, truth = plant_lesions(scan, before.lung_array, LESIONS * 3, np.random.default_rng(seed))
            after = label_parenchyma(planted, model=model)
            for row, lesion in enumerate(LESIONS):
                inside = (truth > 0) & ((truth - 1) % len(LESIONS) == row)
                wanted = [after.classes[name] for name in lesion.classes]
                shadow = dilate(inside.any(axis=0, keepdims=True), _AROUND_MM / scan.grid.spacing_mm[1:])[0]
                old, new = (np.isin(result.label_array[:, shadow], wanted) for result in (before, after))
                normal = after.label_array[inside] == after.classes["NL"]
                counts[row, column] += inside.sum(), new[inside[:, shadow]].sum(), normal.sum(), (new & ~old).sum()
    for lesion, columns in zip(LESIONS, counts[..., 1:] / np.maximum(counts[..., :1], 1), strict=True):
        yield (
            lesion.name,
            *(f"{100 * right:.0f} / {100 * normal:.0f} / {ratio:.1f}" for right, normal, ratio in columns),
        )


def lookalike_figures(hosts: Sequence[tuple[Scan, ParenchymaModel]]) -> dict[str, str]:
    """For each kind of air that is no emphysema, the percent of it that is labelled emphysema, in each scan."""
    percents: dict[str, list[str]] = defaultdict(list)
    for scan, model in hosts:
        counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for kind, (planted, air) in lookalikes(scan, lung_labels(scan), np.random.default_rng(0)):
            counts[kind] += emphysema_mask(label_parenchyma(planted, model=model))[air].sum(), air.sum()
        for kind, (wrong, total) in counts.items():
            percents[kind].append(f"{100 * wrong / total:.0f}")
    return {kind: "/".join(values) for kind, values in percents.items()}


def paraseptal_percent(slab: Scan, patches: Patches, model: ParenchymaModel | None = None) -> float:
    """Of patches planted along the pleura of single bone-kernel slices, those whose emphysema is mostly PSE."""
    named, half, lungs = [], patches.images.shape[1] // 2, lung_labels(slab) > 0
    for count, start in enumerate(range(0, len(patches), _PATCHES_PER_SLICE)):
        index = count % len(lungs)
        one = rescans.smoother(rescans.one_slice(slab, index))
        image, centres = plant_at_pleura(one.array[0], lungs[index], patches.images[start:][:_PATCHES_PER_SLICE])
        other = rescans.shifted(rescans.sharper(Scan.from_array(image[None], one.grid)), 75)
        result = label_parenchyma(other, model=model)
        for row, column in centres[centres[:, 0] >= 0]:
            labels = result.label_array[0, row - half : row + half + 1, column - half : column + half + 1]
            *others, paraseptal = (np.count_nonzero(labels == result.classes[name]) for name in EMPHYSEMA)
            named.append(paraseptal > sum(others))
    return 100 * float(np.mean(named))
