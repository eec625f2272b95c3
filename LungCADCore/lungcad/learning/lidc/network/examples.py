"""Random training views: nodules and masses in varied surroundings, and places with no nodule.

`exp(normal(0, s))` is a random factor near 1, which for a small `s` varies a size by about that share.
"""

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
"""The share of the nodules' views that come with a hint: a reader's box or line."""
_BONE_HU = 180
"""Denser voxels are taken for bone, which a simulated mass does not invade. Muscle is about 50 HU."""
_LARGEST_CLICKED_MM = 90
"""The widest lesion that a click is meant to outline. A wider one always gets a hint."""
_LARGEST_TURNED_MM = 1.5
"""Only views with smaller voxels are rotated. Larger ones cover so much of the scan that it would take too long."""


class Example(NamedTuple):
    """One view and the answers to learn. The arrays are in the layout of `lungcad.nodule.outline.network.fold`."""

    channels: np.ndarray
    """The network's input."""
    inside: np.ndarray
    """The share of each voxel that lies within the outline."""
    scored: np.ndarray
    """0 where the view lies beyond the image, so that nothing is learnt from where an image ends."""
    present: np.float32
    """The presence to learn, from 0 to 1. It is NaN with a hint, since the reader has then said that there is one."""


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
        """A view of a nodule or a mass.

        Of all views, 11% show a mass (1% as ground glass), 4% a simulated nodule, 11% a solid nodule turned subsolid,
        14% a real volume and 5% a bare slab. The other 55% show a slab's nodule, pasted into a chest or with lung added
        above and below.
        """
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
        # The zoom of a click's first look, or that for a nodule of 2.7 to 27 mm (e^1 to e^3.3).
        voxel_mm = FIRST_VOXEL_MM if rng.random() < 0.4 else voxel_for(float(np.exp(rng.uniform(1, 3.3))))
        if rng.random() < 0.45:
            # A slab with its nodule painted out. Of 1 or 30 points about 5 mm from its middle, look at the one nearest
            # to -250 HU, which is likely to be a small vessel.
            slab = _one(self.slabs, rng).continued(rng, with_nodule=False)
            spots = rng.normal(0, 5, (rng.choice([1, 30, 30]), 3)) / slab.spacing_mm + np.array(slab.hu.shape) / 2
            spots = np.clip(spots, 0, np.array(slab.hu.shape) - 1).astype(int)
            vessel = spots[np.argmin(np.abs(slab.hu[tuple(spots.T)] + 250))]
            return empty_view(slab, View(vessel * slab.spacing_mm, voxel_mm), rng)
        # A place in a whole chest, most often on a vessel or an organ, which are the easiest to mistake.
        chest, kind = (
            _one(self.chests, rng),
            rng.choice(["lung", "vessel", "pleura", "organ"], p=[0.1, 0.35, 0.1, 0.45]),
        )
        if kind == "organ" and rng.random() < 0.7:
            # Zoomed out as for a mass, since the aorta and the heart resemble one.
            voxel_mm = voxel_for(rng.uniform(15, _LARGEST_CLICKED_MM))
        return empty_view(chest, View(chest.place(kind, rng), voxel_mm), rng)


def empty_view(case: Outlined | Background, view: View, rng: np.random.Generator) -> np.ndarray:
    """The channels of a view that holds no nodule."""
    hu, index = case.hu, view.center_pos / case.spacing_mm
    # Half the nodules' views are rotated, which blurs them. Unless empty views are too, blur would signal a nodule.
    if view.voxel_mm < _LARGEST_TURNED_MM and rng.random() < 0.5:
        # Cut out only what the view needs. From its centre, that is 0.8 of its side in the plane, where a rotated
        # corner reaches 0.71, and 0.65 of it plus 6 mm along z, for thicker slices.
        reach = np.ceil((np.array([0.65, 0.8, 0.8]) * VIEW * view.voxel_mm + [6, 0, 0]) / case.spacing_mm).astype(int)
        middle = index.round().astype(int)
        around = [
            np.clip(np.arange(m - r, m + r + 1), 0, n - 1) for m, r, n in zip(middle, reach, hu.shape, strict=True)
        ]
        box = tuple(slice(at[0], at[-1] + 1) for at in around)
        hu = windowed(hu[box])
        # Where the piece reaches beyond the image, repeat the image's edge.
        for axis, at in enumerate(around):
            hu = hu.take(at - at[0], axis)
        hu, index = turn(hu, rng.uniform(-np.pi / 4, np.pi / 4)), index - middle + reach
    # Pretending that the voxels have another size makes the anatomy about 8% larger or smaller.
    spacing_mm = case.spacing_mm * np.exp(rng.normal(0, 0.08))
    view, scanner = View(index * spacing_mm, view.voxel_mm), Scanner.random(spacing_mm[0], rng)
    hu = scanner.sample(hu, spacing_mm, view.axes_pos())
    return _example(hu, np.zeros_like(hu), np.zeros_like(hu), view, None, scanner, 0.0, rng).channels


def _one(items: list[_Item], rng: np.random.Generator) -> _Item:
    return items[rng.integers(len(items))]


def _cut_short(volume: Outlined, rng: np.random.Generator) -> Outlined:
    """The volume, which in 7% of calls is cut off at one of its nodule's slices, as by the end of a scan."""
    if rng.random() > 0.07:
        return volume
    end = rng.choice(np.nonzero(volume.inside)[0]) + 1
    return replace(volume, hu=volume.hu[:end], inside=volume.inside[:end])


def _in_place(case: Outlined, rng: np.random.Generator) -> Example:
    """A nodule in its own surroundings, about 10% larger or smaller, and half the time rotated by up to 45 degrees."""
    if rng.random() < 0.5:
        case = case.turned(rng.uniform(-np.pi / 4, np.pi / 4))
    spacing_mm = case.spacing_mm * np.exp(rng.normal(0, 0.1))
    voxels_pos = np.array(np.unravel_index(np.flatnonzero(case.inside >= 0.5), case.hu.shape)).T * spacing_mm
    view, hint = _aim(voxels_pos, spacing_mm, _HINTED, rng)
    scanner, axes_pos = Scanner.random(spacing_mm[0], rng), view.axes_pos()
    positions = axes_pos / spacing_mm[:, None]
    # Only the view's voxels that lie within the image count in the loss.
    z, y, x = ((at >= -0.5) & (at <= n - 0.5) for at, n in zip(positions, case.hu.shape, strict=True))
    scored = (z[:, None, None] & y[:, None] & x).astype(np.float32)
    hu, inside = scanner.sample(case.hu, spacing_mm, axes_pos), _outline(case.inside, spacing_mm, axes_pos, scanner)
    return _example(hu, inside, scored, view, hint, scanner, case.agreement, rng)


def _outline(inside: np.ndarray, spacing_mm: np.ndarray, axes_pos: np.ndarray, scanner: Scanner) -> np.ndarray:
    """The share of each of the view's voxels that lies within an outline.

    Up to 3 mm slices this is the readers' outline, whatever the scanner. In thicker ones a small nodule could fall
    between two slices, so its outline is blurred along z as its image is.
    """
    if scanner.slice_mm <= 3:
        return resample(inside, axes_pos / spacing_mm[:, None])
    thick = replace(scanner, smoothing=0).sample(inside, spacing_mm, axes_pos)
    # Blurring lowers the peak. Scale it to 1.2 and cut it at 1, so that the middle stays fully inside.
    return np.minimum(1.2 * thick / max(thick.max(), 0.01), 1)


def _pasted(lesion: Lesion, agreement: float, chest: Background, rng: np.random.Generator) -> Example:
    """A nodule in another patient's lung: free, on a vessel or on the pleura."""
    spacing_mm = lesion.spacing_mm * np.exp(rng.normal(0, 0.1))
    kind = rng.choice(["lung", "vessel", "pleura"], p=[0.55, 0.2, 0.25])
    # Put a random voxel of the nodule on a random place, until over 70% of the nodule lies on aerated lung.
    for _ in range(30):
        origin_pos = chest.place(kind, rng) - _one(list(lesion.voxels[:20]), rng) * spacing_mm
        voxels_pos = origin_pos + lesion.voxels * spacing_mm
        under = chest.voxels_at(voxels_pos)
        if np.mean(chest.lung[under] & (chest.hu[under] < -450)) > 0.7:
            break
    view, hint = _aim(voxels_pos, spacing_mm, _HINTED, rng)
    scanner, axes_pos = Scanner.random(max(lesion.spacing_mm[0], chest.spacing_mm[0]), rng), view.axes_pos()
    hu, own_pos = scanner.sample(chest.hu, chest.spacing_mm, axes_pos), axes_pos - origin_pos[:, None]
    # The outline stops at the chest wall. It may cover the lung mask, and aerated voxels that the mask misses.
    room = np.maximum(resample(chest.lung, axes_pos / chest.spacing_mm[:, None]), hu < -300)
    if rng.random() < 0.06:  # featureless lung, as in emphysema or a phantom
        hu[:], room[:] = rng.uniform(-950, -750), 1
    # The nodule fills its share of each voxel's air with tissue. Vessels and the wall, which hold no air, stay.
    hu += scanner.sample(lesion.opacity, spacing_mm, own_pos) * np.maximum(TISSUE_HU - hu, 0)
    inside = _outline(lesion.inside, spacing_mm, own_pos, scanner) * room
    return _example(hu, inside, np.ones_like(hu), view, hint, scanner, agreement, rng)


def _mass(shape: Lesion, chest: Background, on_pleura: bool, rng: np.random.Generator) -> Example:
    """A mass of 25 to 140 mm, which stops at the pleura or grows into the soft tissue beyond it."""
    # Stretch each axis by a factor of its own, and then scale the longest side to a log-uniform 25 to 140 mm.
    spacing_mm = shape.spacing_mm * np.exp(rng.normal(0, 0.2 if on_pleura else 0.12, 3))
    spacing_mm *= np.exp(rng.uniform(np.log(25), np.log(140))) / (np.ptp(shape.voxels, axis=0) * spacing_mm).max()
    # Try places until half of the mass lies in the lung, or 40% of one on the pleura.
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
    # A mass gets a box or a line in 55% of views, in 80% on the pleura, and always if it is too wide for a click.
    view, hint = _aim(voxels_pos, np.full(3, 2.0), 0.55 + 0.25 * on_pleura if clickable else 1, rng)
    scanner, axes_pos = Scanner.random(chest.spacing_mm[0], rng), view.axes_pos()
    hu, own_pos = scanner.sample(chest.hu, chest.spacing_mm, axes_pos), axes_pos - origin_pos[:, None]
    # `room` is where the mass may lie: the lung with its blurred edge or, if it invades, everything but bone.
    lung = np.maximum(resample(chest.lung, axes_pos / chest.spacing_mm[:, None]), hu < -250)
    room = np.maximum(lung, hu < _BONE_HU) if invades else lung
    inside, opacity = (resample(values, own_pos / spacing_mm[:, None]) for values in (shape.inside, shape.opacity))
    # A tumour has about the density of muscle, and a fine mottle so that it is not perfectly even.
    tumour_hu = rng.normal(35, 18) + replace(scanner, noise_hu=40).noise(view.voxel_mm / 2, rng, VIEW)
    # Blend it in. A negative opacity makes a cavity, and the cut at 1 removes calcium. Voxels under -150 HU are filled
    # even outside `room`, so that no dark seam is left along the pleura.
    hu += np.clip(opacity, -0.15, 1) * np.maximum(room, hu < -150) * (tumour_hu - hu)
    return _example(hu, inside * room, np.ones_like(hu), view, hint, scanner, 1.0, rng)


def _aim(
    voxels_pos: np.ndarray, voxel_mm: np.ndarray, hinted: float, rng: np.random.Generator
) -> tuple[View, Hint | None]:
    """Aim a view at a lesion, as imperfectly as a reader or the software would.

    `voxels_pos` are the lesion's voxels, of size `voxel_mm`. With the chance `hinted`, the view comes with a box (60%)
    or a line (40%). Otherwise it is that of a click (20%), of a spot of the search (18%), or of a later look that is
    roughly centred and zoomed on the lesion (62%).
    """
    low_pos, high_pos = voxels_pos.min(axis=0) - voxel_mm / 2, voxels_pos.max(axis=0) + voxel_mm / 2
    extent_mm, middle_pos = (high_pos - low_pos).max(), voxels_pos.mean(axis=0)
    if rng.random() < hinted:
        if rng.random() < 0.6:
            # Half the boxes are tight, and half have up to 4 mm and a tenth of the size to spare. Each face is then off
            # by about 2% of the size, but never cuts off more than a fifth of the lesion's width.
            slack_mm = rng.choice([0, rng.uniform(0, 0.1 * extent_mm + 4)]) + rng.normal(0, 0.02 * extent_mm, (2, 3))
            slack_mm = np.maximum(slack_mm, -0.2 * (high_pos - low_pos))
            hint = Hint.of_box(low_pos - slack_mm[0], high_pos + slack_mm[1])
        else:
            hint = Hint.of_line(*_line_across(voxels_pos, extent_mm, rng))
        # The view starts on the hint's centre. After a line, it may have moved on to the lesion's own.
        center_pos = hint.center_pos if hint.is_box or rng.random() < 0.5 else middle_pos
        return View(center_pos, hint.view.voxel_mm * np.exp(rng.normal(0.03, 0.08))), hint
    chance = rng.random()
    # A first look does not know the size. Most lesions over 25 mm are shown in the wider look that comes next.
    first_mm = WIDE_VOXEL_MM if extent_mm > 25 and rng.random() < 0.6 else FIRST_VOXEL_MM
    if chance < 0.2:  # a click in or just beside the nodule
        return View(
            voxels_pos[rng.integers(len(voxels_pos))] + rng.normal(0, rng.choice([0.4, 1.8]), 3), first_mm
        ), None
    if chance < 0.38:  # a candidate of the search
        return View(middle_pos + rng.normal(0, 0.06 * extent_mm + 0.4, 3), first_mm), None
    # A later look: off centre by about 3% or 10% of the size, and with the size misjudged by about 20%.
    center_pos = middle_pos + rng.normal(0, rng.choice([0.03, 0.1]) * extent_mm + 0.2, 3)
    return View(center_pos, voxel_for(extent_mm * np.exp(rng.normal(0, 0.2)))), None


def _line_across(voxels_pos: np.ndarray, extent_mm: float, rng: np.random.Generator) -> np.ndarray:
    """The ends of a line that a reader might draw: roughly the longest, in an axial slice near the lesion's middle."""
    # The section misses the middle by about 8% of the lesion's size, and takes the voxels within 6% of that level.
    off_mm = np.abs(voxels_pos[:, 0] - voxels_pos[:, 0].mean() - rng.normal(0, 0.08 * extent_mm))
    section_pos = voxels_pos[off_mm <= off_mm.min() + 0.06 * extent_mm]
    # Of four random directions, take the one along which the section is longest.
    angles = rng.uniform(0, np.pi, 4)
    along = section_pos[:, 1:] @ np.array([np.cos(angles), np.sin(angles)])
    longest = along[:, np.ptp(along, axis=0).argmax()]
    # The hand misses each end by about 0.3 mm and 3% of the size.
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
    # Miscalibrate the scanner: about 3% in the HU above air, and about 15 HU in the offset.
    hu = -1000 + (hu + 1000) * rng.normal(1, 0.03) + rng.normal(0, 15)
    if scanner.noise_hu:
        hu += scanner.noise(view.voxel_mm, rng, VIEW)
    mirror = tuple(np.flatnonzero(rng.random(3) < 0.5))
    order = (0, 2, 1) if rng.random() < 0.5 else (0, 1, 2)
    # A slab's ends along z are made up, but its sides are real. Where thin slices make the axes alike, swap z with
    # another axis, so that real margins are seen along z too.
    if scanner.slice_mm < 1.3 and rng.random() < 0.15:
        order = (order[1], 0, order[2])
    hu, inside, scored = (np.flip(values, mirror).transpose(order) for values in (hu, inside, scored))  # type: ignore[arg-type]
    hinted = np.flip(hint.channels(view), mirror).transpose(*order, 3) if hint else 0.0  # type: ignore[arg-type]
    channels = network_input(hu, view.voxel_mm, 1.0 if scanner.as_cubes else scanner.slice_mm, hinted)
    return Example(channels, fold(inside).astype(np.float32), fold(scored), np.float32(np.nan if hint else present))
