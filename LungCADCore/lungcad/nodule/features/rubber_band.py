"""Run-length texture of the band around the nodule, after the rubber band straightening transform.

A straightened band has the boundary in its first row, and row j lies j pixels out along the normal, so spicules
run down its columns. "horiz" bands come from axial slices, and "obl" bands from planes through the nodule's
superior-inferior axis. Sobel "x" and runs at 0 degrees go along the boundary; "y" and 90 go away from it.
"""

import numpy as np
from scipy import ndimage

from lungcad.nodule.measure.shape import BAND_VOXELS, Shape
from lungcad.numeric.crossings import last_crossing
from lungcad.numeric.interpolation import interpolate, rays
from lungcad.numeric.texture.runs import find_runs

LEVELS = 16
"""The grey levels of the run-length matrices. The paper does not give its number."""
_FULL_SCALE = 2400.0
"""The Sobel response that takes the top grey level. The kernel's weights add up to 4, so it is a step of 600 HU."""
_MERIDIANS = np.arange(4) * np.pi / 4
"""The paper's four oblique planes, which we take to lie 45 degrees apart around the body's long axis."""


def texture_features(shape: Shape) -> dict[str, float]:
    """88 features: 11 statistics for two families of planes, two Sobel filters and two directions of runs."""
    features: dict[str, float] = {}
    for family, planes in (("horiz", _axial_planes(shape)), ("obl", _oblique_planes(shape))):
        bands = straighten(shape, *planes)
        for direction, edges in _sobel(bands).items():
            # Grey levels run from 1 to 16, and pixels beyond the scan get 0.
            levels = np.nan_to_num(np.minimum(np.abs(edges) * (LEVELS / _FULL_SCALE), LEVELS - 1) + 1).astype(np.int8)
            for angle, image in ((0, levels), (90, levels.transpose(0, 2, 1))):
                statistics = run_length_statistics(image)
                features |= {f"rls_{name}_{family}_{direction}_{angle}": value for name, value in statistics.items()}
    return features


def _axial_planes(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the two axes of every slice of the nodule."""
    _, firsts, areas = np.unique(shape.voxels[:, 0], return_index=True, return_counts=True)
    centres = np.add.reduceat(shape.voxels, firsts) / areas[:, None]
    return centres, np.broadcast_to(np.eye(3)[1:], (len(centres), 2, 3))


def _oblique_planes(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the two axes of four upright planes through the nodule's centre, 45 degrees apart."""
    axes = np.array([[[1, 0, 0], [0, np.sin(angle), np.cos(angle)]] for angle in _MERIDIANS])
    return np.broadcast_to(shape.center, (len(axes), 3)), axes


def straighten(shape: Shape, centres: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The straightened bands (plane, row, column) of CT values; NaN beyond the nodule's slices."""
    reach = np.linalg.norm(shape.surface_voxels - shape.center, axis=1)
    # About one spoke for each voxel of the circumference, in a multiple of four so that all quadrants are alike.
    angles = np.linspace(0, 2 * np.pi, 4 * max(4, round(np.pi / 2 * (reach.mean() + 0.5))), endpoint=False)
    spokes = np.column_stack([np.sin(angles), np.cos(angles)])
    # The boundary is where each spoke last leaves the nodule. The rays reach well past its farthest point.
    outward = rays(centres[:, None], spokes @ axes, np.arange(1.3 * reach.max() + 2))
    boundary = last_crossing(interpolate(shape.field, outward), never=0.1)[..., None] * spokes
    # The boundary's direction is smoothed over 1/24 of a turn, so that neighbouring normals seldom cross.
    tangents = ndimage.gaussian_filter1d(boundary, max(1.5, len(angles) / 24), axis=1, order=1, mode="wrap")
    normals = tangents[..., ::-1] * [-1, 1] / np.maximum(np.linalg.norm(tangents, axis=-1, keepdims=True), 1e-9)
    band = rays(centres[:, None] + boundary @ axes, normals @ axes, np.arange(BAND_VOXELS))
    return shape.sample(shape.voi.hu, band).swapaxes(0, 1)


def _sobel(bands: np.ndarray) -> dict[str, np.ndarray]:
    """Both Sobel responses of each band, whose columns close into a ring."""
    ring = np.concatenate([bands[..., -1:], bands, bands[..., :1]], axis=2)
    along = ring[..., 2:] - ring[..., :-2]
    away = ring[:, 2:] - ring[:, :-2]
    return {
        "x": along[:, :-2] + 2 * along[:, 1:-1] + along[:, 2:],
        "y": away[..., :-2] + 2 * away[..., 1:-1] + away[..., 2:],
    }


def run_length_statistics(levels: np.ndarray) -> dict[str, float]:
    """Run-length statistics along the last axis of images (plane, row, column), averaged over the planes.

    Grey levels start at 1. Pixels at level 0 are unknown: they end a run and are not counted.

    SR and LR stress short and long runs, GLN and RLN are the non-uniformity of grey levels and run lengths, and RP
    is runs over pixels. LGL and HGL stress low and high grey levels, and the last four combine a length with a level.
    """
    starts, lengths = find_runs(levels)
    grey = levels.ravel()[starts]
    known = grey > 0
    # The run-length matrices: the number of runs by plane, grey level and length.
    size = (len(levels), LEVELS, levels.shape[-1])
    cells = np.ravel_multi_index((starts[known] // levels[0].size, grey[known] - 1, lengths[known] - 1), size)
    counts = np.bincount(cells, minlength=np.prod(size)).reshape(size)
    if not known.any():  # a speck in one slice has no oblique band: count it as one flat run
        counts[0, 0, 0] = 1
    counts = counts[counts.any(axis=(1, 2))]
    runs = counts.sum(axis=(1, 2))
    shares = (counts / runs[:, None, None]).mean(axis=0)
    length = np.arange(1.0, size[2] + 1)
    high, long = np.arange(1.0, LEVELS + 1) ** 2, length**2
    by_length, by_level = shares.sum(axis=0), shares.sum(axis=1)
    return {
        "SR": by_length @ (1 / long),
        "LR": by_length @ long,
        "GLN": np.mean((counts.sum(axis=2) ** 2).sum(axis=1) / runs),
        "RLN": np.mean((counts.sum(axis=1) ** 2).sum(axis=1) / runs),
        "RP": np.mean(runs / (counts.sum(axis=1) @ length)),
        "LGL": by_level @ (1 / high),
        "HGL": by_level @ high,
        "SRLGL": (1 / high) @ shares @ (1 / long),
        "SRHGL": high @ shares @ (1 / long),
        "LRLGL": (1 / high) @ shares @ long,
        "LRHGL": high @ shares @ long,
    }
