"""Cutting a view out of a chest, with another patient's size and posture and another scan's slices.

The shares and ranges are our choice.
"""

import numpy as np
import torch
from torch.nn.functional import grid_sample

from lungcad.learning.lungs.aortas import FARTHEST_MM
from lungcad.learning.lungs.chests import FULL, VOXEL_MM, Chest
from lungcad.learning.lungs.view import View, smooth_noise
from lungcad.lungs.network import OWN_PLANE, PIXEL_MM, UNSCANNED_HU, context_offsets

SHAPE = (96, 112)
"""288 x 336 mm."""
_OFFSETS_MM = (np.indices(SHAPE, np.float32) - np.array(SHAPE, np.float32)[:, None, None] / 2) * PIXEL_MM


def cut_view(chest: Chest, rng: np.random.Generator) -> View:
    """A random axial or coronal plane with its neighbours."""
    coronal = bool(rng.random() < 0.4)
    centre = _centre(chest, rng, coronal)[[1, 0, 2] if coronal else [0, 1, 2]]
    places, mirrored = _places(rng, coronal)
    places += centre[1:, None, None].astype(np.float32)
    planes = _planes(rng, int(centre[0])).clip(0, chest.hu.shape[int(coronal)] - 1)
    own = planes[[OWN_PLANE]]
    wanted = [
        (chest.hu, planes, UNSCANNED_HU),
        (chest.lung, planes, 0),
        (chest.aorta_mm, planes, FARTHEST_MM),
        (chest.air, own, FULL),
        (chest.left, own, 0),
    ]
    wanted = [(volume.swapaxes(0, int(coronal)), which, outside) for volume, which, outside in wanted]
    hu, lung, aorta_mm, (air,), (left,) = _sampled(wanted, places)
    return View(
        hu=hu,
        lung=lung.clip(0) / FULL,
        abdomen=(-lung).clip(0) / FULL,
        aorta_mm=aorta_mm,
        air=air / FULL,
        left=1 - left / FULL if mirrored else left / FULL,
        emphasis=np.ones(SHAPE, np.float32),
        depths_mm=((planes[:, 0] - own[0, 0]) * VOXEL_MM).astype(np.float32),
        coronal=coronal,
    )


def _sampled(wanted: list[tuple[np.ndarray, np.ndarray, float]], places: np.ndarray) -> list[np.ndarray]:
    """Interpolate volumes at the places (2, rows, columns). Each comes with its `_planes` and its value outside."""
    low = places.min(axis=(1, 2)).astype(int).clip(0, np.array(wanted[0][0].shape[1:]) - 2)
    high = np.maximum(places.max(axis=(1, 2)).astype(int) + 2, low + 2)
    layers = [
        volume[planes, low[0] : high[0], low[1] : high[1]].mean(axis=1, dtype=np.float32) - outside
        for volume, planes, outside in wanted
    ]
    stack = np.concatenate(layers)
    # PyTorch wants (column, row) from -1 to 1 across the stack, and gives 0 beyond it.
    grid = ((places.transpose(1, 2, 0) - low + 0.5) / stack.shape[1:] * 2 - 1)[None, ..., ::-1].astype(np.float32)
    sampled = grid_sample(torch.from_numpy(stack[None]), torch.from_numpy(grid), align_corners=False)[0].numpy()
    parts = np.split(sampled, np.cumsum([len(layer) for layer in layers[:-1]]))
    return [part + outside for part, (*_, outside) in zip(parts, wanted, strict=True)]


def _centre(chest: Chest, rng: np.random.Generator, coronal: bool) -> np.ndarray:
    """The chest's voxel in the middle of the view. Three times in ten, the plane cuts an organ that mimics a mass."""
    voxels = chest.bulge_voxels if len(chest.bulge_voxels) and rng.random() < 0.3 else chest.lung_voxels
    centre = voxels[rng.integers(len(voxels))].astype(float)
    middle, in_plane = chest.lung_voxels[::50].mean(axis=0), [0 if coronal else 1, 2]
    if (kind := rng.random()) < 0.7:  # both lungs are in view
        centre[in_plane] = middle[in_plane] + rng.normal(0, 25 / VOXEL_MM, 2)
    if kind < 0.2:  # any plane, so also the neck, the abdomen and the back
        centre[int(coronal)] = middle[1] + rng.uniform(-50, 50) if coronal else rng.uniform(0, len(chest.hu))
    elif kind < 0.3 and not coronal:  # the lowest tenth of the lungs, where they are thin rims around the abdomen
        centre[0] = rng.uniform(chest.lung_voxels[0, 0], chest.lung_voxels[len(chest.lung_voxels) // 10, 0] + 1)
    elif kind > 0.93:  # anywhere, so also the table and the arms
        centre = rng.uniform(0.1, 0.9, 3) * chest.hu.shape
    return centre


def _planes(rng: np.random.Generator, own: int) -> np.ndarray:
    """For each plane that the network sees, a row of the chest's planes that are averaged."""
    steps_mm = [PIXEL_MM, rng.uniform(6, 10), rng.uniform(10, 25), 1000]  # a volume, thick slices, gaps, one slice
    step_mm = rng.choice(steps_mm, p=[0.66, 0.08, 0.13, 0.13])
    thickness = rng.choice([1, 2, 3, 4], p=[0.5, 0.35, 0.1, 0.05])
    offsets = context_offsets(step_mm)
    if rng.random() < 0.2:  # the scan ends nearby
        offsets = offsets.clip(-rng.integers(7), rng.integers(7))
    first = own + np.rint(offsets * step_mm * rng.uniform(0.85, 1.2) / VOXEL_MM).astype(int)
    return first[:, None] + np.arange(thickness)


def _places(rng: np.random.Generator, coronal: bool) -> tuple[np.ndarray, bool]:
    """Each pixel's offset in the chest's voxels, and whether the image's right and left are exchanged."""
    child = rng.uniform(0.55, 1) if rng.random() < 0.08 else 1
    size = np.exp(rng.normal(0, 0.1, 2) + rng.normal(0, 0.08)) * child
    angle = np.radians(rng.normal(0, 7 if coronal or rng.random() < 0.8 else 30))
    # Sides are those of the image, whatever side the heart is on, and however the patient was said to lie. The organs
    # are seldom reversed, so that the network may learn on which side the aorta descends.
    reversed_organs, face_down = rng.random() < 0.1, not coronal and rng.random() < 0.08
    mirrored = reversed_organs != face_down
    size *= (-1 if face_down else 1, -1 if mirrored else 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / size[:, None]
    offsets_mm = np.tensordot(turn.astype(np.float32), _OFFSETS_MM, 1)
    # Two unrelated planes of a broad pattern bend the rows and the columns, for another build.
    offsets_mm += rng.uniform(0, 12) * smooth_noise(rng, 40, np.array([0, 90]), SHAPE)
    return offsets_mm / VOXEL_MM, mirrored
