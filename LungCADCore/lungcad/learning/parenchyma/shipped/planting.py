"""Lesions of known extent, and labelled patches, planted in the lungs of a real scan.

The sizes and densities are our choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.parenchyma.harmonise import MODEL_PIXEL_MM
from lungcad.scan import Scan

_BLUR_MM = 0.5
"""The SD of a scanner's blur within the slice."""
_CLEARANCE_MM = 6.0
"""The least gap between two lesions, and between the pleura and one that is not meant to touch it."""
_WALL_HU, _VESSEL_HU = -300, -500


@dataclass(frozen=True)
class Lesion:
    """A ball of one density."""

    name: str
    diameter_mm: float
    hu: float
    classes: tuple[str, ...]
    """The labels that are right for it."""
    on_pleura: bool = False


LESIONS = (
    Lesion("Hole, 4 mm", 4, -985, ("CLE", "PLE")),
    Lesion("Hole, 8 mm", 8, -985, ("CLE", "PLE")),
    Lesion("Subpleural cyst, 8 mm", 8, -995, ("PSE",), on_pleura=True),
    Lesion("Bulla, 25 mm", 25, -995, ("PSE",), on_pleura=True),
    Lesion("Ground glass, 10 mm", 10, -650, ("unclassified",)),
    Lesion("Ground glass, 20 mm", 20, -650, ("unclassified",)),
    Lesion("Consolidation, 20 mm", 20, 20, ("unclassified",)),
)


def plant_lesions(
    scan: Scan, lungs: np.ndarray, lesions: Sequence[Lesion], rng: np.random.Generator
) -> tuple[Scan, np.ndarray]:
    """An axial scan with each lesion near its middle slice, and an array of each voxel's lesion, numbered from 1.

    A lesion keeps the scan's noise, and ground glass keeps its vessels. One that finds no room is left out.
    """
    spacing_mm, middle = scan.grid.spacing_mm, len(lungs) // 2
    array, truth = scan.array.astype(np.float32), np.zeros(lungs.shape, np.uint8)
    reach = int(np.ceil(max(lesion.diameter_mm for lesion in lesions) / 2 / spacing_mm[0]))
    near = lungs[max(middle - reach, 0) : middle + reach + 1] > 0
    depth_mm = ndimage.distance_transform_edt(ndimage.binary_fill_holes(lungs[middle]), spacing_mm[1:])
    room_mm = ndimage.distance_transform_edt(near.all(axis=0), spacing_mm[1:])
    free_mm = np.full(depth_mm.shape, np.inf)
    down, across = np.indices(depth_mm.shape) * spacing_mm[1:, None, None]
    for number, lesion in sorted(enumerate(lesions, 1), key=lambda pair: -pair[1].diameter_mm):
        radius_mm = lesion.diameter_mm / 2
        # A pleural lesion is centred 0.8 radii deep, so the wall cuts off its tip.
        fits = np.abs(depth_mm - 0.8 * radius_mm) < 1 if lesion.on_pleura else room_mm > radius_mm + _CLEARANCE_MM
        places = np.argwhere(fits & (free_mm > radius_mm + _CLEARANCE_MM))
        if not len(places):
            continue
        centre_pos = np.array([middle + rng.uniform(-0.5, 0.5), *rng.choice(places)]) * spacing_mm
        free_mm = np.minimum(free_mm, np.hypot(down - centre_pos[1], across - centre_pos[2]) - radius_mm)
        box, cover = _ball(centre_pos, radius_mm, spacing_mm, lungs.shape)
        cover *= lungs[box] > 0
        truth[box][cover > 0.5] = number
        cover = ndimage.gaussian_filter(cover, _BLUR_MM / spacing_mm[1:], axes=(1, 2))
        lung_hu = np.median(array[box][lungs[box] > 0])
        # The noise is what a median filter removes, cut at 80 HU to leave out small vessels.
        noise = (array[box] - ndimage.median_filter(array[box], (1, 3, 3))).clip(-80, 80)
        is_haze = lung_hu < lesion.hu < _VESSEL_HU
        filled = np.minimum(array[box] + lesion.hu - lung_hu, np.maximum(array[box], 40))
        array[box] += cover * ((filled if is_haze else lesion.hu + noise) - array[box])
    return Scan.from_array(np.rint(array).astype(np.int16), scan.grid, scan.info), truth


def _ball(
    centre_pos: np.ndarray, radius_mm: float, spacing_mm: np.ndarray, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], np.ndarray]:
    """A box, and the share of each of its voxels' thickness that lies within the ball."""
    low, high = ((centre_pos + side * (radius_mm + 3)) / spacing_mm for side in (-1, 1))
    box = tuple(slice(max(int(a), 0), min(int(b) + 2, size)) for a, b, size in zip(low, high, shape, strict=True))
    up, down, across = (i * mm - centre for i, mm, centre in zip(np.ogrid[box], spacing_mm, centre_pos, strict=True))
    half_mm = np.sqrt(np.maximum(radius_mm**2 - down**2 - across**2, 0))
    within_mm = np.minimum(up + spacing_mm[0] / 2, half_mm) - np.maximum(up - spacing_mm[0] / 2, -half_mm)
    return box, np.maximum(within_mm / spacing_mm[0], 0).astype(np.float32)


def plant_at_pleura(image: np.ndarray, lung: np.ndarray, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A slice with patches along its pleura, and the (row, column) of each. -1 marks one that found no room.

    Each goes where the slice's chest wall best covers its own. One without a wall is centred 8 mm from the pleura.
    """
    half = patches.shape[1] // 2
    image, centres = image.copy(), np.full((len(patches), 2), -1)
    depth_mm = ndimage.distance_transform_edt(ndimage.binary_fill_holes(lung)) * MODEL_PIXEL_MM
    places = np.argwhere((depth_mm > 2) & (depth_mm < 12))[::3]
    places = places[((places >= half) & (places < np.array(lung.shape) - half)).all(axis=1)]
    windows = np.lib.stride_tricks.sliding_window_view(lung, patches.shape[1:])
    for patch, centre in zip(patches, centres, strict=True):
        if not len(places):
            break
        wall = ndimage.binary_opening(patch > _WALL_HU, iterations=3, border_value=1)
        misfit = np.count_nonzero(windows[tuple((places - half).T)] == wall, axis=(1, 2))
        centre[:] = places[np.argmin(misfit if wall.mean() > 0.05 else np.abs(depth_mm[tuple(places.T)] - 8))]
        box = tuple(slice(at - half, at + half + 1) for at in centre)
        image[box] = np.where(lung[box], patch, image[box])
        places = places[np.abs(places - centre).max(axis=1) > 2 * half + 4]
    return image, centres
