"""How well one click matches the readers, on the 3D volumes of patients outside training."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungcad.learning.lidc.data import Lidc, Rated
from lungcad.learning.lidc.findings import Clicker, whole
from lungcad.learning.markdown import table
from lungcad.numeric.masks import dice, marked_by_half
from lungcad.numeric.regions import object_nearest

_PAIRS = 2
"""Of random clicks in each nodule."""
_FOUND_DICE = 0.3
"""Our choice: with this overlap, an outline is of the nodule and not of a neighbour."""
_GROUPS: dict[str, Callable[[Rated], bool]] = {
    "Solid": lambda nodule: nodule.nodule_type == "solid",
    "Part-solid or ground glass": lambda nodule: nodule.nodule_type != "solid",
    "Under 8 mm": lambda nodule: _size_mm(nodule) < 8,
    "8 to 15 mm": lambda nodule: 8 <= _size_mm(nodule) < 15,
    "15 mm and over": lambda nodule: _size_mm(nodule) >= 15,
}


def _size_mm(nodule: Rated) -> float:
    return float(nodule.case.cells["diameter_mm"])


def tested(nodules: Sequence[Rated]) -> list[Rated]:
    """The nodules of held-out patients that three or more readers outlined."""
    return [nodule for nodule in nodules if nodule.fold is not None and nodule.readers >= 3]


def click_dice(lidc: Lidc, networks: dict[int, Path]) -> float:
    """The first figure of `outline_tables` alone."""
    clicker = Clicker("learned", networks)
    overlaps = [
        dice(whole(clicker.outline(n.scan, n.case.click(), n.fold), n), n.consensus) for n in tested(lidc.volumes)
    ]
    return round(float(np.mean(overlaps)), 3)


def outline_tables(lidc: Lidc, clickers: Sequence[Clicker]) -> dict[str, str]:
    """The page's tables of overlap and of refusals, with a column for each clicker."""
    volumes, slabs = tested(lidc.volumes), tested(lidc.slabs)
    overlaps = [np.array([_overlaps(clicker, nodule) for nodule in volumes]) for clicker in clickers]
    references = np.array([(_threshold_dice(nodule), _reader_dice(nodule)) for nodule in volumes])
    rows = [
        ["Table's click", len(volumes), *(_with_error(o[:, 0]) for o in overlaps), *map(_mean, references.T)],
        ["Random click in the nodule", len(volumes), *(_with_error(o[:, 1]) for o in overlaps), "", ""],
        ["Between two random clicks", len(volumes), *(_with_error(o[:, 2]) for o in overlaps), "", ""],
    ]
    for name, belongs in _GROUPS.items():
        kept = [belongs(nodule) for nodule in volumes]
        rows.append([name, sum(kept), *(_mean(o[kept, 0]) for o in overlaps), *map(_mean, references[kept].T)])
    on_slabs = [[dice(_mask(c, n, n.scan.grid.to_index(n.case.click())), n.consensus) for n in slabs] for c in clickers]
    readers = _mean([_reader_dice(nodule) for nodule in slabs])
    rows.append(["Slabs, which hide leaks along z", len(slabs), *map(_mean, on_slabs), "", readers])
    header = ["Mean Dice", "Nodules", "Default", "Paper's method", "Threshold", "One reader against the others"]
    return {"outline": table(header, rows), "refusals": _refusals(volumes, clickers)}


def _mean(values: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(values):.3f}"


def _with_error(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def _mask(clicker: Clicker, nodule: Rated, index: np.ndarray) -> np.ndarray:
    return whole(clicker.outline(nodule.scan, tuple(nodule.scan.grid.to_lps(index)), nodule.fold), nodule)


def _overlaps(clicker: Clicker, nodule: Rated) -> tuple[float, float, float]:
    rng = np.random.default_rng(np.count_nonzero(nodule.consensus))
    masks = [_mask(clicker, nodule, index) for index in rng.choice(np.argwhere(nodule.consensus), 2 * _PAIRS)]
    return (
        dice(_mask(clicker, nodule, nodule.scan.grid.to_index(nodule.case.click())), nodule.consensus),
        float(np.mean([dice(mask, nodule.consensus) for mask in masks])),
        float(np.mean([dice(a, b) for a, b in zip(masks[::2], masks[1::2], strict=True)])),
    )


def _threshold_dice(nodule: Rated) -> float:
    dense = ndimage.binary_opening(nodule.scan.array > -500, ndimage.generate_binary_structure(2, 1)[None])
    return dice(object_nearest(dense, nodule.scan.grid.to_index(nodule.case.click())), nodule.consensus)


def _reader_dice(nodule: Rated) -> float:
    others = (nodule.bits & ~np.uint8(1 << reader) for reader in range(nodule.readers))
    return float(np.mean([dice(nodule.bits != rest, marked_by_half(rest, nodule.readers - 1)) for rest in others]))


def _refusals(volumes: Sequence[Rated], clickers: Sequence[Clicker]) -> str:
    rng = np.random.default_rng(0)
    clicks: dict[str, list[tuple[Rated, np.ndarray]]] = {}
    for nodule in volumes:
        hu = nodule.scan.array
        away_mm = ndimage.distance_transform_edt(nodule.bits == 0, nodule.scan.grid.spacing_mm)
        # No click lies within five voxels of the image's sides.
        away_mm[~np.pad(np.ones(np.array(hu.shape) - 10, bool), 5)] = 0
        # Plain lung has only air-like neighbours, and the wall only soft tissue. A vessel is dense amid mostly air.
        places = {
            "1 to 3 mm beside the nodule: it is found": (away_mm >= 1) & (away_mm <= 3) & (hu < -500),
            "On plain lung: refused or asked": (away_mm > 10) & (ndimage.maximum_filter(hu, 3) < -700),
            "On the chest wall or mediastinum: likewise": (away_mm > 10) & (ndimage.minimum_filter(hu, 5) > -200),
            "On a vessel: likewise": (away_mm > 10) & (hu > -300) & (ndimage.uniform_filter(hu, 11) < -550),
        }
        for name, place in places.items():
            clicks.setdefault(name, []).extend((nodule, at) for at in rng.permutation(np.argwhere(place))[:3])

    def is_right(clicker: Clicker, name: str, nodule: Rated, index: np.ndarray) -> bool:
        outline = clicker.outline(nodule.scan, tuple(nodule.scan.grid.to_lps(index)), nodule.fold)
        if name.endswith("found"):
            return dice(whole(outline, nodule), nodule.consensus) > _FOUND_DICE
        return outline is None or bool(outline.doubts)

    def share_right(clicker: Clicker, name: str) -> str:
        return f"{np.mean([is_right(clicker, name, *click) for click in clicks[name]]):.0%}"

    rows = [[name, len(clicks[name]), *(share_right(clicker, name) for clicker in clickers)] for name in clicks]
    return table(["Click", "Clicks", "Default", "Paper's method"], rows)
