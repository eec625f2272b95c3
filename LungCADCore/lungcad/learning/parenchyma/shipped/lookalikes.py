"""Air that is no emphysema, planted in an axial scan: pneumothorax, cysts and metal's streaks.

Each `with_` function returns the new scan and the mask of what it planted. The sizes and densities are our choice.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from lungcad.lungs import LEFT, RIGHT
from lungcad.numeric.masks import bounding_box
from lungcad.parenchyma.air import AIR_HU
from lungcad.scan import Scan

_BLUR_MM = 0.5
"""The SD of a scanner's blur within the slice."""
_SPACE_HU, _TISSUE_HU, _METAL_HU = -990, 30, 3071
"""Scatter lifts the air within a chest a little. Metal reads the top of the usual scale."""
_PLEURA_MM = 0.2
_METAL_MM = 12
"""How far in front of the lung the metal lies, as a pacemaker does."""
_VESSEL_HU = -650
"""Fine detail is noise, unless it lies beside a pixel above this."""
_STREAK_HU, _STREAK_MM, _STREAKS = 200, 2.5, 7
"""The depth of metal's streaks, the SD of their width, and how many dark ones there are."""
_PNEUMOTHORACES = {"film": (4, 30), "crescent": (8, 25), "collapse": (30, np.inf)}
"""The gap and its reach, in mm."""
_WALLED = {
    "cysts": (8, (8, 20), 0.5, (6, np.inf)),
    "cystic": (200, (5, 14), 0.4, (-1, np.inf)),
    "cavities": (4, (12, 20), 4.0, (3, 8)),
    "honeycombing": (600, (5, 10), 1.5, (0, 10)),
}
"""How many are tried, and in mm: the range of diameters, the wall, and the range of distances from the pleura."""


def lookalikes(
    scan: Scan, lungs: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, tuple[Scan, np.ndarray]]]:
    """Each kind's name, with a scan that has it and its mask. `lungs` is 1 in the right lung and 2 in the left."""
    for name, sizes_mm in _PNEUMOTHORACES.items():
        for side in (RIGHT, LEFT):
            yield name, with_pneumothorax(scan, lungs == side, *sizes_mm)
    middle, pixel_mm = len(lungs) // 2, scan.grid.spacing_mm[1:]
    depths_mm = ndimage.distance_transform_edt(ndimage.binary_fill_holes(lungs[middle]), pixel_mm)
    down, across = np.indices(depths_mm.shape) * pixel_mm[:, None, None]
    for name, (count, diameters_mm, wall_mm, (nearest_mm, farthest_mm)) in _WALLED.items():
        free_mm, centres, placed_mm = np.full(depths_mm.shape, np.inf), [], []
        for radius_mm in rng.uniform(*diameters_mm, count) / 2:
            fits = (depths_mm > radius_mm + nearest_mm) & (depths_mm < radius_mm + farthest_mm)
            if len(places := np.argwhere(fits & (free_mm > radius_mm + wall_mm))):
                row, column = rng.choice(places)
                free_mm = np.minimum(free_mm, np.hypot(down - down[row, 0], across - across[0, column]) - radius_mm)
                centres.append((middle, row, column))
                placed_mm.append(2 * radius_mm)
        yield name, with_cysts(scan, np.array(centres), np.array(placed_mm), wall_mm, lungs > 0)
    rows, columns = np.nonzero(lungs[middle] == LEFT)
    streaked, dark = with_metal(scan, (middle, rows.min() - round(_METAL_MM / pixel_mm[0]), int(columns.mean())), rng)
    yield "metal", (streaked, dark & (lungs > 0))


def with_pneumothorax(
    scan: Scan, lung: np.ndarray, gap_mm: float, reach_mm: float = np.inf, towards: tuple[int, int, int] = (0, -1, 0)
) -> tuple[Scan, np.ndarray]:
    """One lung falls back by `gap_mm` from its farthest point in a direction, by default the front.

    It shrinks towards its opposite end, keeps its mass, and ends in a thin pleura. The gap fades along the wall as a
    Gaussian with the SD `reach_mm`.
    """
    spacing_mm, box = scan.grid.spacing_mm, bounding_box(lung, 4)
    hu, lung = scan.array[box].astype(np.float32), lung[box]
    points = np.argwhere(lung) * spacing_mm
    site, anchor = points[np.argmax(points @ towards)], points[points @ towards < np.percentile(points @ towards, 20)]
    places = (np.indices(lung.shape).T * spacing_mm).astype(np.float32)
    outwards = (places - anchor.mean(axis=0)) / (np.linalg.norm(site - anchor.mean(axis=0)) - gap_mm)
    fading = np.exp(-0.5 * np.sum((places - site) ** 2, axis=-1, keepdims=True) / reach_mm**2)
    sources = ((places + gap_mm * fading * outwards) / spacing_mm).T
    # The lung's blurred rim stays with the wall, so its nearest inner value stands in for it.
    inner = ndimage.binary_erosion(lung, np.ones((1, 5, 5)))
    nearest = ndimage.distance_transform_edt(~inner, spacing_mm, return_distances=False, return_indices=True)
    moved, kept = (
        ndimage.map_coordinates(image, sources, np.float32, order=1, mode="nearest")
        for image in (hu[tuple(nearest)], lung.astype(np.float32))
    )
    squeeze = np.prod([np.gradient(sources[a], axis=a) for a in range(3) if lung.shape[a] > 1], axis=0).clip(1)
    moved = np.minimum(AIR_HU + (moved - AIR_HU) * squeeze, np.maximum(moved, _TISSUE_HU))
    air = lung & (kept < 0.5)
    pleura = lung & ~air & ndimage.binary_dilation(air, np.ones((1, 3, 3)))
    moved += pleura * (_TISSUE_HU - moved) * _PLEURA_MM / spacing_mm[1]
    # On the rim, the wall's share of each pixel stays.
    wall = np.where(inner, 0, (hu - hu[tuple(nearest)]) / (_TISSUE_HU - AIR_HU)).clip(0, 1) * (hu > _VESSEL_HU)
    changed = np.where(air, _SPACE_HU + _grain(hu) + wall * (_TISSUE_HU - AIR_HU), moved)
    return _changed(scan, box, np.where(air | pleura | inner, changed, hu), air)


def with_cysts(
    scan: Scan, centres: np.ndarray, diameter_mm: float | np.ndarray, wall_mm: float, lung: np.ndarray
) -> tuple[Scan, np.ndarray]:
    """Balls of air around these voxels, each within a wall of soft tissue. Only `lung` is changed."""
    spacing_mm, box = scan.grid.spacing_mm, bounding_box(lung)
    hu = scan.array[box].astype(np.float32)
    # Walls are thinner than a voxel, so each slice is drawn at several heights.
    heights = (np.arange(5) - 2) / 5
    beyond_mm = np.full((len(heights), *hu.shape), np.inf, np.float32)
    for centre, radius_mm in zip(centres, np.broadcast_to(diameter_mm, len(centres)) / 2, strict=True):
        centre, reach = centre - [part.start for part in box], (radius_mm + wall_mm) / spacing_mm + 2
        near = tuple(
            slice(max(int(c - r), 0), min(int(c + r) + 1, n)) for c, r, n in zip(centre, reach, hu.shape, strict=True)
        )
        up, down, across = ((i - c) * mm for i, c, mm in zip(np.ogrid[near], centre, spacing_mm, strict=True))
        for layer, height in zip(beyond_mm, heights, strict=True):
            from_mm = np.sqrt((up + height * spacing_mm[0]) ** 2 + down**2 + across**2)
            layer[near] = np.minimum(layer[near], from_mm - radius_mm)
    air, whole = (((mm - beyond_mm) / spacing_mm[1] + 0.5).clip(0, 1).mean(axis=0) * lung[box] for mm in (0, wall_mm))
    space, cover = (ndimage.gaussian_filter(c, _BLUR_MM / spacing_mm[1:], axes=(1, 2)) for c in (air, whole))
    grain = _grain(hu)
    hu += space * (_SPACE_HU + grain - hu) + (cover - space) * (_TISSUE_HU + grain - hu)
    return _changed(scan, box, hu, air > 0.5)


def with_metal(scan: Scan, voxel: tuple[int, int, int], rng: np.random.Generator) -> tuple[Scan, np.ndarray]:
    """A piece of metal 10 mm wide, with dark and bright streaks through it. The mask is of the dark ones."""
    spacing_mm = scan.grid.spacing_mm
    reach = int(5 / spacing_mm[0])
    box = np.s_[max(voxel[0] - reach, 0) : voxel[0] + reach + 1, :, :]
    down, across = (np.indices(scan.grid.shape[1:]).T - voxel[1:]).T * spacing_mm[1:, None, None]
    streaks = np.zeros(down.shape)
    for number, angle in enumerate(
        (np.arange(2 * _STREAKS) + rng.uniform(0, 0.6, 2 * _STREAKS)) * np.pi / 2 / _STREAKS
    ):
        aside_mm = down * np.cos(angle) + across * np.sin(angle)
        streaks += (-1) ** number * np.exp(-0.5 * (aside_mm / _STREAK_MM) ** 2)
    hu = np.maximum(scan.array[box] + _STREAK_HU * streaks, np.minimum(scan.array[box], -1024))
    hu[:, np.hypot(down, across) < 5] = _METAL_HU
    return _changed(scan, box, hu, np.broadcast_to(streaks < -0.5, hu.shape))


def _grain(hu: np.ndarray) -> np.ndarray:
    """The scan's own noise."""
    detail = hu - ndimage.uniform_filter(hu, (1, 3, 3))
    return detail * (ndimage.maximum_filter(hu, (1, 3, 3)) < _VESSEL_HU)


def _changed(scan: Scan, box: tuple[slice, ...], hu: np.ndarray, planted: np.ndarray) -> tuple[Scan, np.ndarray]:
    array, mask = scan.array.copy(), np.zeros(scan.grid.shape, bool)
    array[box], mask[box] = np.rint(hu), planted
    return Scan.from_array(array, scan.grid, scan.info), mask
