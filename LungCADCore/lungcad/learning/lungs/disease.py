"""Disease drawn into a view.

The sizes, densities and shares are our choice, and wider than what is usual in patients. `view.noise(rng, 12)` is a
random pattern of unit variance with features about 12 mm wide, so `ramp(pattern + offset)` is a patchy region that
covers more of the view as the offset rises.
"""

import numpy as np

from lungcad.learning.lungs.view import EVERYWHERE, View, ramp
from lungcad.lungs.network import OWN_PLANE, PIXEL_MM
from lungcad.numeric.morphology import close, dilate, erode

Generator = np.random.Generator

_AIR_HU = -1000
_TUMOUR_HU, _TUMOUR_SD_HU = 38, 15
"""Between patients. Most tumours are as dense as unenhanced blood, so only their shape tells them from the aorta."""
_MEDIAL_MM = 105
"""Lung this close to the other lung, from right to left, counts as lying on the mediastinum."""
_HILUM_MM = 24
"""The radius of a disc that does not fit into a hilum."""
_NOWHERE = np.s_[:, :0, :0]


def emphysema(view: View, rng: Generator) -> None:
    """Lung emptied in patches or throughout, at worst into bullae that hold no vessel."""
    if not (inner := view.lung > 0.98).any():
        return
    patches = ramp(3 * (view.noise(rng, rng.choice([4, 12, 40])) + rng.uniform(-0.8, 2.5)))
    emptied = patches * min(rng.uniform(0.5, 1.4), 1)  # the share of the tissue that is lost
    # At the pleura only the lung's part of a pixel is emptied.
    tissue = np.where(inner, view.hu - _AIR_HU, (np.median(view.hu[inner][::7]) - _AIR_HU) * view.lung)
    view.hu -= emptied * tissue.clip(0)
    view.air += emptied[OWN_PLANE] * (view.lung[OWN_PLANE] - view.air).clip(0)


def hazy_lung(view: View, rng: Generator) -> None:
    """Up to three quarters of the lung's air replaced by fluid, evenly or mottled."""
    if rng.random() < 0.5:  # a breath out, which fills the lowest lung most
        share = np.linspace(rng.uniform(0, 0.3), rng.uniform(0, 0.7), view.hu.shape[1], dtype=np.float32)[:, None]
        share = share[::-1] if view.coronal else share
    else:  # patches of ground glass or fibrosis
        share = ramp(view.noise(rng, rng.choice([12, 40])) + rng.uniform(-1, 1)) * rng.uniform(0.2, 0.75)
    mottled = (share * (1 + rng.uniform(0, 0.35) * view.noise(rng, 2))).clip(0, 1)
    view.fill(EVERYWHERE, mottled * ramp(3 * view.lung - 0.5), 20)


def effusion(view: View, rng: Generator) -> None:
    """Fluid in a crescent 1 to 4 cm deep behind one lung. It is not lung."""
    if view.coronal:
        return
    # Mark all that lies in front of the lung's back wall, and move that forwards by 3 to 13 pixels. What it uncovers is
    # the crescent.
    before_back_wall = np.maximum.accumulate(view.lung[:, ::-1], axis=1)[:, ::-1]
    lifted = np.roll(before_back_wall, -rng.integers(3, 14), axis=1)
    behind = np.arange(view.hu.shape[1])[:, None] > view.hu.shape[1] / 3  # what the roll wraps around is in front
    _replace_lung(view, rng, (1 - lifted) * behind)


def pneumonectomy(view: View, rng: Generator) -> None:
    """Fluid in place of one lung."""
    _replace_lung(view, rng, np.ones_like(view.lung))


def consolidation(view: View, rng: Generator) -> None:
    """Up to a lobe without air."""
    _lesion(view, rng, radius_mm=rng.uniform(35, 75), emphasis=1)


def mass(view: View, rng: Generator) -> None:
    """A tumour of 2 to 9 cm."""
    _lesion(view, rng, radius_mm=rng.uniform(10, 45), emphasis=2)


def central_mass(view: View, rng: Generator) -> None:
    """A tumour of 3 to 8 cm on the mediastinum, a hilum or the aorta, where it is hardest to tell from the vessels."""
    if not view.coronal and view.abdomen[OWN_PLANE].mean() > 0.05:  # so low, the abdomen lies between the lungs
        return
    lung, left, reach = view.lung > 0.5, view.left > 0.5, (1, _MEDIAL_MM / PIXEL_MM)
    medial = (dilate(lung[[OWN_PLANE]] & left, reach) & dilate(lung[[OWN_PLANE]] & ~left, reach))[0]
    beside_aorta = view.aorta_mm[OWN_PLANE] < 15
    within = beside_aorta if beside_aorta.any() and rng.random() < 0.4 else medial
    box, cover = _lesion(view, rng, radius_mm=rng.uniform(15, 40), emphasis=4, within=within)
    # It swallows the hilar vessels, which lie in a dent of the lung. The aorta, the bones and the main bronchi stay.
    dent = (_HILUM_MM / PIXEL_MM,) * 2
    hilum = (close(lung & left, dent) | close(lung & ~left, dent))[box] & (view.aorta_mm[box] > 2)
    swallowed = cover * hilum * (view.hu[box] > -500) * (view.hu[box] < 150)
    view.hu[box] += swallowed * (view.hu[box].clip(20, 60) - view.hu[box])
    view.emphasis[box[1:]] += 3 * (swallowed * (1 - view.lung[box]))[OWN_PLANE]
    view.lung[box] = np.maximum(view.lung[box], swallowed)


def nodules(view: View, rng: Generator) -> None:
    """One to three nodules of 5 to 20 mm."""
    for _ in range(rng.integers(1, 4)):
        _lesion(view, rng, radius_mm=rng.uniform(2.5, 10), emphasis=5)


def _lesion(
    view: View, rng: Generator, radius_mm: float, emphasis: float, within: np.ndarray | bool = True
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Draw a solid lesion, three times in four on the lung's border. A mistake on it counts `emphasis` times.

    Returns its box, and what it would cover there if nothing stopped it at the pleura.
    """
    lung = view.lung[OWN_PLANE] > 0.5
    places = np.argwhere(within & (lung & ~erode(lung[None])[0] if rng.random() < 0.75 else lung))
    if not len(places):
        return _NOWHERE, view.lung[_NOWHERE]
    place = places[rng.integers(len(places))]
    # Its centre is a pixel of lung within 0.8 radii of that place, so the lesion reaches the place.
    nearby = np.argwhere(lung)
    nearby = nearby[np.abs(nearby - place).max(axis=1) <= radius_mm / PIXEL_MM * rng.uniform(0, 0.8)]
    box, cover = _lumpy_ellipsoid(view, rng, nearby[rng.integers(len(nearby))] + rng.uniform(-0.5, 0.5, 2), radius_mm)
    cover *= (view.left[box[1:]] > 0.5) == (view.left[tuple(place)] > 0.5)  # it stays on its side
    if radius_mm > 15 and rng.random() < 0.3:  # cavities and air in the bronchi
        cover *= 1 - ramp(view.noise(rng, rng.choice([2, 4]), box) - rng.uniform(1, 2.2))
    if (kind := rng.random()) < 0.25:  # it spares the fat along the pleura
        filled = cover * ramp(4 * view.lung[box] - 0.5)
    else:  # it hides that fat, and may invade what lies beyond
        filled = cover * view.lung_with_edge(box) if kind < 0.85 else cover
    grain_hu = rng.uniform(2, 12) * view.noise(rng, rng.choice([1, 2, 4]), box)
    view.fill(box, filled, rng.normal(_TUMOUR_HU, _TUMOUR_SD_HU) + grain_hu)
    view.emphasis[box[1:]] += (emphasis - 1) * filled[OWN_PLANE] * view.lung[box][OWN_PLANE]
    return box, cover


def _lumpy_ellipsoid(
    view: View, rng: Generator, centre: np.ndarray, radius_mm: float
) -> tuple[tuple[slice, ...], np.ndarray]:
    """The box around a lesion that is centred on this pixel, and the share of each voxel there that it covers."""
    reach = 1.6 * radius_mm / PIXEL_MM + 2
    box = (slice(None), *(slice(max(0, int(at - reach)), int(at + reach) + 1) for at in centre))
    rows, columns = (
        (np.arange(size, dtype=np.float32)[part] - np.float32(at)) * PIXEL_MM
        for size, part, at in zip(view.air.shape, box[1:], centre, strict=True)
    )
    depths = view.depths_mm + rng.uniform(-0.7, 0.7) * radius_mm  # the view seldom cuts it in the middle
    # Each axis is stretched by about 22%, and the lumps below change the radius by up to about 20%.
    stretch, shear = np.exp(rng.normal(0, 0.22, 3)).tolist(), rng.normal(0, 0.3)
    distance_mm = np.sqrt(
        (depths[:, None, None] * stretch[0]) ** 2
        + (rows[:, None] * stretch[1]) ** 2
        + ((columns + shear * rows[:, None]) * stretch[2]) ** 2
    )
    lumps = rng.uniform(0, 0.2) * view.noise(rng, 12, box) + rng.uniform(0, 0.1) * view.noise(rng, 4, box)
    edge_mm = PIXEL_MM + rng.random() ** 3 * (1 + radius_mm / 5)  # mostly as sharp as the pixels allow
    return box, ramp((radius_mm * (1 + lumps) - distance_mm) / edge_mm)


def _replace_lung(view: View, rng: Generator, share: np.ndarray) -> None:
    """Put fluid of -5 to 20 HU in this share of one lung, which is then no lung."""
    share = share * (view.left if rng.random() < 0.5 else 1 - view.left) * view.lung_with_edge()
    view.fill(EVERYWHERE, share, rng.uniform(-5, 20) + rng.uniform(2, 10) * view.noise(rng, 1))
    view.lung *= 1 - share
