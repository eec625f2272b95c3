"""The two ways to improve a field, and the measure of how well it fits.

Each takes a fixed picture, a moving one, and `near`: the fixed voxels that count. The fixed picture's grid cuts the
space of the field's lattice into whole voxels.

Where a constant names no source, it was chosen by trial on the simulated breaths of real chests.
"""

import numpy as np

from lungcad.followup.field import Field
from lungcad.numeric.bending import ThinPlate
from lungcad.numeric.resampling import along_axes
from lungcad.scan import Grid, Scan

_OUTLIER = 1.5
"""A difference between the pictures that gets half weight, as where a nodule is on one scan only."""
_CHANCE_CORRELATION = 0.25
"""What the best of some hundred wrong shifts reaches."""
_SEARCH_WINDOW = 1.5
"""Half the width of the window that is matched around a node, in nodes."""
_LEAST_ENERGY = 0.1
"""The mean square of the vessel picture below which a window is too empty to judge."""


def descend(field: Field, fixed: Scan, moving: Scan, near: np.ndarray, plate: ThinPlate, steps: int) -> Field:
    """Gauss-Newton steps on the squared difference. They find shifts of about a voxel, to a fraction of one."""
    windows, to_index = _windows(field.nodes, fixed.grid, 1), np.linalg.inv(fixed.grid.steps)
    for _ in range(steps):
        moved = field.warp(moving, fixed.grid, near)
        known = ~np.isnan(moved)
        moved = np.where(known, moved, fixed.array)
        difference = fixed.array - moved
        weights = known / (1 + (difference / _OUTLIER) ** 2)
        slopes = np.gradient((fixed.array + moved) / 2)
        stiffness, pull = np.empty((3, 3, *field.nodes.shape)), np.empty((3, *field.nodes.shape))
        for a, slope in enumerate(slopes):
            weighted = weights * slope
            pull[a] = along_axes(weighted * difference, windows)
            for b in range(a + 1):
                stiffness[a, b] = stiffness[b, a] = along_axes(weighted * slopes[b], windows)
        stiffness = np.einsum("ia,aj...->ij...", to_index, np.einsum("jb,ab...->aj...", to_index, stiffness))
        field = field.after(plate.step(field.shifts_mm, stiffness, np.einsum("ia,a...->i...", to_index, pull)))
    return field


def search(field: Field, fixed: Scan, moving: Scan, near: np.ndarray, plate: ThinPlate, reach: int) -> Field:
    """Correlate the vessels around each node at every shift up to `reach` voxels, and follow the best that agree."""
    windows = _windows(field.nodes, fixed.grid, _SEARCH_WINDOW)
    own, moved = fixed.array * near, np.nan_to_num(field.warp(moving, fixed.grid, near))
    norm = np.sqrt(along_axes(own**2, windows) * along_axes(moved**2, windows)) + _LEAST_ENERGY
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(moved, reach), own.shape)
    offsets = np.array(list(np.ndindex(shifted.shape[:3])))
    scores = np.array([along_axes(own * shifted[tuple(offset)], windows) for offset in offsets])
    wanted_mm = np.moveaxis((offsets[scores.argmax(axis=0)] - reach) @ fixed.grid.steps, -1, 0)
    weights = trust = np.maximum(scores.max(axis=0) / norm - _CHANCE_CORRELATION, 0)
    for _ in range(3):  # Nodes that disagree with their neighbours lose their say.
        step_mm = plate.step(field.shifts_mm, np.multiply.outer(np.eye(3), weights), weights * wanted_mm)
        weights = trust / (1 + ((wanted_mm - step_mm) ** 2).sum(axis=0) / fixed.grid.spacing_mm.max() ** 2)
    return field.after(step_mm)


def agreement(field: Field, fixed: Scan, moving: Scan, near: np.ndarray) -> np.ndarray:
    """The correlation of the two scans' vessels around each node. NaN where there are too few, or a scan ends."""
    moved = field.warp(moving, fixed.grid, near)
    own, moved = np.where(np.isnan(moved), 0, fixed.array), np.nan_to_num(moved)
    windows = _windows(field.nodes, fixed.grid, 2 * _SEARCH_WINDOW)
    energy, other, shared = (along_axes(product, windows) for product in (own**2, moved**2, own * moved))
    return np.where(energy > _LEAST_ENERGY, shared / np.sqrt(energy * other + 1e-9), np.nan)


def _windows(nodes: Grid, voxels: Grid, half_width: float) -> list[np.ndarray]:
    """For each axis, the weights that average the voxels around each node. They fall to 0 at `half_width` nodes."""
    windows = []
    for node_count, voxel_count in zip(nodes.shape, voxels.shape, strict=True):
        positions = (np.arange(voxel_count) + 0.5) * node_count / voxel_count - 0.5
        tents = np.maximum(0, 1 - np.abs(positions - np.arange(node_count)[:, None]) / half_width)
        windows.append((tents / tents.sum(axis=1, keepdims=True)).astype(np.float32))
    return windows
