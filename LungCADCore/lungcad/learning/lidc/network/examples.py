"""Random training views: nodules and masses in varied surroundings, and places with no nodule."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from lungcad.learning.lidc.network.scanner import Scanner
from lungcad.learning.lidc.network.scenes import Background, Lesion, Outlined, turn, windowed
from lungcad.learning.lidc.network.simulation import as_subsolid
from lungcad.learning.lidc.network.surroundings import TISSUE_HU
from lungcad.nodule.outline.hint import Hint
from lungcad.nodule.outline.network import VIEW, fold, network_input
from lungcad.nodule.outline.view import FIRST_VOXEL_MM, WIDE_VOXEL_MM, View, voxel_for
from lungcad.numeric.resampling import resample

_Item = TypeVar("_Item")
_HINTED = 0.1
"""The share of the nodules' views that come with a box or a line."""
_BONE_HU = 180
_LARGEST_CLICKED_MM = 90
_LARGEST_TURNED_MM = 1.5
"""Turning the surroundings of a view with larger voxels would take too long."""


class Example(NamedTuple):
    channels: np.ndarray
    inside: np.ndarray
    scored: np.ndarray
    """0 where the view lies beyond the image, so that nothing is learnt from where an image ends."""
    present: np.float32
    """NaN with a hint, which leaves no doubt to learn."""


@dataclass(frozen=True)
class Examples:
    """The sources of training views. An item that is listed twice is drawn twice as often."""

    slabs: list[Outlined]
    volumes: list[Outlined]
    simulated: list[Lesion]
    solid: list[Lesion]
    """Real and simulated nodules to turn into ground glass."""
    masses: list[Lesion]
    """Shapes to enlarge."""
    chests: list[Background]

    def nodule(self, rng: np.random.Generator) -> Example:
        """A view of a nodule or a mass."""
        chance, slab, chest = rng.random(), _one(self.slabs, rng), _one(self.chests, rng)
        if chance < 0.11:
            mass = _one(self.masses, rng)
            return _mass(as_subsolid(mass, rng) if chance < 0.01 else mass, chest, rng.random() < 0.55, rng)
        if chance < 0.15:
            return _pasted(_one(self.simulated, rng), 1.0, chest, rng)
        if chance < 0.26:
            return _pasted(as_subsolid(_one(self.solid, rng), rng), 1.0, chest, rng)
        if chance < 0.4 and self.volumes:
            return _in_place(_cut_short(_one(self.volumes, rng), rng), rng)
        if chance > 0.95:
            return _in_place(slab, rng)
        if slab.is_free and rng.random() < 0.45:
            return _pasted(slab.lesion, slab.agreement, chest, rng)
        return _in_place(slab.continued(rng), rng)

    def no_nodule(self, rng: np.random.Generator) -> np.ndarray:
        """The channels of a view of a random place without a nodule."""
        voxel_mm = FIRST_VOXEL_MM if rng.random() < 0.4 else voxel_for(float(np.exp(rng.uniform(1, 3.3))))
        if rng.random() < 0.45:
            slab = _one(self.slabs, rng).continued(rng, with_nodule=False)
            spots = rng.normal(0, 5, (rng.choice([1, 30, 30]), 3)) / slab.spacing_mm + np.array(slab.hu.shape) / 2
            spots = np.clip(spots, 0, np.array(slab.hu.shape) - 1).astype(int)
            vessel = spots[np.argmin(np.abs(slab.hu[tuple(spots.T)] + 250))]
            return empty_view(slab, View(vessel * slab.spacing_mm, voxel_mm), rng)
        chest, kind = (
            _one(self.chests, rng),
            rng.choice(["lung", "vessel", "pleura", "organ"], p=[0.1, 0.35, 0.1, 0.45]),
        )
        if kind == "organ" and rng.random() < 0.7:
            voxel_mm = voxel_for(rng.uniform(15, _LARGEST_CLICKED_MM))
        return empty_view(chest, View(chest.place(kind, rng), voxel_mm), rng)


def empty_view(case: Outlined | Background, view: View, rng: np.random.Generator) -> np.ndarray:
    """The channels of a view that holds no nodule."""
    hu, index = case.hu, view.center_pos / case.spacing_mm
    if view.voxel_mm < _LARGEST_TURNED_MM and rng.random() < 0.5:  # as nodules are, lest the blur tell them apart
        reach = np.ceil((np.array([0.65, 0.8, 0.8]) * VIEW * view.voxel_mm + [6, 0, 0]) / case.spacing_mm).astype(int)
        middle = index.round().astype(int)
        around = [
            np.clip(np.arange(m - r, m + r + 1), 0, n - 1) for m, r, n in zip(middle, reach, hu.shape, strict=True)
        ]
        box = tuple(slice(at[0], at[-1] + 1) for at in around)
        hu = windowed(hu[box])
        for axis, at in enumerate(around):
            hu = hu.take(at - at[0], axis)
        hu, index = turn(hu, rng.uniform(-np.pi / 4, np.pi / 4)), index - middle + reach
    spacing_mm = case.spacing_mm * np.exp(rng.normal(0, 0.08))
    view, scanner = View(index * spacing_mm, view.voxel_mm), Scanner.random(spacing_mm[0], rng)
    hu = scanner.sample(hu, spacing_mm, view.axes_pos())
    return _example(hu, np.zeros_like(hu), np.zeros_like(hu), view, None, scanner, 0.0, rng).channels


def _one(items: list[_Item], rng: np.random.Generator) -> _Item:
    return items[rng.integers(len(items))]


def _cut_short(volume: Outlined, rng: np.random.Generator) -> Outlined:
    """Now and then, the scan ends at or inside the nodule."""
    if rng.random() > 0.07:
        return volume
    end = rng.choice(np.nonzero(volume.inside)[0]) + 1
    return replace(volume, hu=volume.hu[:end], inside=volume.inside[:end])


def _in_place(case: Outlined, rng: np.random.Generator) -> Example:
    """A nodule in its own surroundings, a little larger or smaller."""
    if rng.random() < 0.5:
        case = case.turned(rng.uniform(-np.pi / 4, np.pi / 4))
    spacing_mm = case.spacing_mm * np.exp(rng.normal(0, 0.1))
    voxels_pos = np.array(np.unravel_index(np.flatnonzero(case.inside >= 0.5), case.hu.shape)).T * spacing_mm
    view, hint = _aim(voxels_pos, spacing_mm, _HINTED, rng)
    scanner, axes_pos = Scanner.random(spacing_mm[0], rng), view.axes_pos()
    positions = axes_pos / spacing_mm[:, None]
    z, y, x = ((at >= -0.5) & (at <= n - 0.5) for at, n in zip(positions, case.hu.shape, strict=True))
    scored = (z[:, None, None] & y[:, None] & x).astype(np.float32)
    hu, inside = scanner.sample(case.hu, spacing_mm, axes_pos), _outline(case.inside, spacing_mm, axes_pos, scanner)
    return _example(hu, inside, scored, view, hint, scanner, case.agreement, rng)


def _outline(inside: np.ndarray, spacing_mm: np.ndarray, axes_pos: np.ndarray, scanner: Scanner) -> np.ndarray:
    """The outline is the same on every rescan, unless the slices are so thick that it could fall between two."""
    if scanner.slice_mm <= 3:
        return resample(inside, axes_pos / spacing_mm[:, None])
    thick = replace(scanner, smoothing=0).sample(inside, spacing_mm, axes_pos)
    return np.minimum(1.2 * thick / max(thick.max(), 0.01), 1)


def _pasted(lesion: Lesion, agreement: float, chest: Background, rng: np.random.Generator) -> Example:
    """A nodule in another patient's lung: free, on a vessel or on the pleura."""
    spacing_mm = lesion.spacing_mm * np.exp(rng.normal(0, 0.1))
    kind = rng.choice(["lung", "vessel", "pleura"], p=[0.55, 0.2, 0.25])
    for _ in range(30):
        origin_pos = chest.place(kind, rng) - _one(list(lesion.voxels[:20]), rng) * spacing_mm
        voxels_pos = origin_pos + lesion.voxels * spacing_mm
        under = chest.voxels_at(voxels_pos)
        if np.mean(chest.lung[under] & (chest.hu[under] < -450)) > 0.7:
            break
    view, hint = _aim(voxels_pos, spacing_mm, _HINTED, rng)
    scanner, axes_pos = Scanner.random(max(lesion.spacing_mm[0], chest.spacing_mm[0]), rng), view.axes_pos()
    hu, own_pos = scanner.sample(chest.hu, chest.spacing_mm, axes_pos), axes_pos - origin_pos[:, None]
    room = np.maximum(resample(chest.lung, axes_pos / chest.spacing_mm[:, None]), hu < -300)
    if rng.random() < 0.06:  # featureless lung, as in emphysema or a phantom
        hu[:], room[:] = rng.uniform(-950, -750), 1
    hu += scanner.sample(lesion.opacity, spacing_mm, own_pos) * np.maximum(TISSUE_HU - hu, 0)
    inside = _outline(lesion.inside, spacing_mm, own_pos, scanner) * room
    return _example(hu, inside, np.ones_like(hu), view, hint, scanner, agreement, rng)


def _mass(shape: Lesion, chest: Background, on_pleura: bool, rng: np.random.Generator) -> Example:
    """A mass of 25 to 140 mm, which stops at the pleura or grows into the soft tissue beyond it."""
    spacing_mm = shape.spacing_mm * np.exp(rng.normal(0, 0.2 if on_pleura else 0.12, 3))
    spacing_mm *= np.exp(rng.uniform(np.log(25), np.log(140))) / (np.ptp(shape.voxels, axis=0) * spacing_mm).max()
    for _ in range(30):
        kind = "pleura" if on_pleura else rng.choice(["lung", "vessel"])
        origin_pos = chest.place(kind, rng) - shape.voxels.mean(axis=0) * spacing_mm
        voxels_pos = origin_pos + shape.voxels * spacing_mm
        under = chest.voxels_at(voxels_pos)
        if chest.lung[under].mean() > (0.4 if on_pleura else 0.5):
            break
    invades = rng.random() < (0.22 if on_pleura else 0.4) or not chest.lung[under].any()
    voxels_pos = voxels_pos if invades else voxels_pos[chest.lung[under]]
    clickable = np.ptp(voxels_pos, axis=0).max() < _LARGEST_CLICKED_MM
    view, hint = _aim(voxels_pos, np.full(3, 2.0), 0.55 + 0.25 * on_pleura if clickable else 1, rng)
    scanner, axes_pos = Scanner.random(chest.spacing_mm[0], rng), view.axes_pos()
    hu, own_pos = scanner.sample(chest.hu, chest.spacing_mm, axes_pos), axes_pos - origin_pos[:, None]
    lung = np.maximum(resample(chest.lung, axes_pos / chest.spacing_mm[:, None]), hu < -250)
    room = np.maximum(lung, hu < _BONE_HU) if invades else lung
    inside, opacity = (resample(values, own_pos / spacing_mm[:, None]) for values in (shape.inside, shape.opacity))
    tumour_hu = rng.normal(35, 18) + replace(scanner, noise_hu=40).noise(view.voxel_mm / 2, rng, VIEW)
    hu += np.clip(opacity, -0.15, 1) * np.maximum(room, hu < -150) * (tumour_hu - hu)
    return _example(hu, inside * room, np.ones_like(hu), view, hint, scanner, 1.0, rng)


def _aim(
    voxels_pos: np.ndarray, voxel_mm: np.ndarray, hinted: float, rng: np.random.Generator
) -> tuple[View, Hint | None]:
    """A view as a click, a search or a later look would take it. With the chance `hinted`, that of a box or a line."""
    low_pos, high_pos = voxels_pos.min(axis=0) - voxel_mm / 2, voxels_pos.max(axis=0) + voxel_mm / 2
    extent_mm, middle_pos = (high_pos - low_pos).max(), voxels_pos.mean(axis=0)
    if rng.random() < hinted:
        if rng.random() < 0.6:
            slack_mm = rng.choice([0, rng.uniform(0, 0.1 * extent_mm + 4)]) + rng.normal(0, 0.02 * extent_mm, (2, 3))
            slack_mm = np.maximum(slack_mm, -0.2 * (high_pos - low_pos))
            hint = Hint.of_box(low_pos - slack_mm[0], high_pos + slack_mm[1])
        else:
            hint = Hint.of_line(*_line_across(voxels_pos, extent_mm, rng))
        center_pos = hint.center_pos if hint.is_box or rng.random() < 0.5 else middle_pos
        return View(center_pos, hint.view.voxel_mm * np.exp(rng.normal(0.03, 0.08))), hint
    chance = rng.random()
    first_mm = WIDE_VOXEL_MM if extent_mm > 25 and rng.random() < 0.6 else FIRST_VOXEL_MM
    if chance < 0.2:  # a click in or just beside the nodule
        return View(
            voxels_pos[rng.integers(len(voxels_pos))] + rng.normal(0, rng.choice([0.4, 1.8]), 3), first_mm
        ), None
    if chance < 0.38:  # a candidate of the search
        return View(middle_pos + rng.normal(0, 0.06 * extent_mm + 0.4, 3), first_mm), None
    center_pos = middle_pos + rng.normal(0, rng.choice([0.03, 0.1]) * extent_mm + 0.2, 3)
    return View(center_pos, voxel_for(extent_mm * np.exp(rng.normal(0, 0.2)))), None


def _line_across(voxels_pos: np.ndarray, extent_mm: float, rng: np.random.Generator) -> np.ndarray:
    """The ends of a roughly longest line in a slice near the middle."""
    off_mm = np.abs(voxels_pos[:, 0] - voxels_pos[:, 0].mean() - rng.normal(0, 0.08 * extent_mm))
    section_pos = voxels_pos[off_mm <= off_mm.min() + 0.06 * extent_mm]
    angles = rng.uniform(0, np.pi, 4)
    along = section_pos[:, 1:] @ np.array([np.cos(angles), np.sin(angles)])
    longest = along[:, np.ptp(along, axis=0).argmax()]
    ends_pos = section_pos[[longest.argmin(), longest.argmax()]] + rng.normal(0, 0.03 * extent_mm + 0.3, (2, 3))
    ends_pos[:, 0] = section_pos[:, 0].mean()
    return ends_pos


def _example(
    hu: np.ndarray,
    inside: np.ndarray,
    scored: np.ndarray,
    view: View,
    hint: Hint | None,
    scanner: Scanner,
    present: float,
    rng: np.random.Generator,
) -> Example:
    """A sampled view with its noise and calibration changed, mirrored and transposed at random."""
    hu = -1000 + (hu + 1000) * rng.normal(1, 0.03) + rng.normal(0, 15)
    if scanner.noise_hu:
        hu += scanner.noise(view.voxel_mm, rng, VIEW)
    mirror = tuple(np.flatnonzero(rng.random(3) < 0.5))
    order = (0, 2, 1) if rng.random() < 0.5 else (0, 1, 2)
    if scanner.slice_mm < 1.3 and rng.random() < 0.15:  # real side walls teach where a nodule ends along z
        order = (order[1], 0, order[2])
    hu, inside, scored = (np.flip(values, mirror).transpose(order) for values in (hu, inside, scored))  # type: ignore[arg-type]
    hinted = np.flip(hint.channels(view), mirror).transpose(*order, 3) if hint else 0.0  # type: ignore[arg-type]
    channels = network_input(hu, view.voxel_mm, 1.0 if scanner.as_cubes else scanner.slice_mm, hinted)
    return Example(channels, fold(inside).astype(np.float32), fold(scored), np.float32(np.nan if hint else present))
