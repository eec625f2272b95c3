"""Exact shapes in a small piece of simulated lung, centred on the LPS origin. A shape says which points it holds."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lungcad.scan import Grid, Scan


def ellipsoid(*radii_mm):
    return lambda points: np.linalg.norm(points / radii_mm, axis=-1) <= 1


def ball(radius_mm, center=(0, 0, 0)):
    return lambda points: np.linalg.norm(points - center, axis=-1) <= radius_mm


def rod(radius_mm, through=(0, 0, 0)):
    """A vessel that runs from right to left."""
    return lambda points: np.linalg.norm((points - through)[..., 1:], axis=-1) <= radius_mm


def wall(posterior_mm):
    return lambda points: points[..., 1] >= posterior_mm


def spiky(radius_mm, length_mm):
    """A ball with tapering spicules."""
    directions = np.random.default_rng(1).normal(size=(22, 3)) * [1, 1, 0.5]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def holds(points):
        distance, along = np.linalg.norm(points, axis=-1), (points @ directions.T).max(axis=-1)
        width_mm = 0.6 + (radius_mm + length_mm - along) / length_mm
        return (distance <= radius_mm) | ((along <= radius_mm + length_mm) & (distance**2 - along**2 <= width_mm**2))

    return holds


def scene(nodule, *, hu=30, others=None, other_hu=30, spacing_mm=(0.8, 0.7, 0.7), width_mm=44, blur_mm=0.5):
    """A blurred, noisy scan of the nodule and of other tissue drawn over it, and the nodule's true mask."""
    shape = tuple(round(width_mm / step) for step in spacing_mm)
    steps = np.diag(spacing_mm)[:, ::-1]
    grid = Grid(shape, -(np.array(shape) / 2 - 0.3) @ steps, steps)
    points = grid.to_lps(np.moveaxis(np.indices(shape), 0, -1))
    layers = np.linspace(-0.5, 0.5, 2 * int(np.ceil(spacing_mm[0])) + 1)[1::2]
    values = np.zeros(shape)
    for layer in layers:
        at = points + layer * steps[0]
        values += np.where(others(at) if others else False, other_hu, np.where(nodule(at), hu, -850)) / len(layers)
    values = ndimage.gaussian_filter(values, blur_mm / np.array(spacing_mm))
    values += np.random.default_rng(0).normal(0, 20, shape)
    return Scan.from_array(values.astype(np.int16), grid), grid.image(nodule(points))


def placed(mask, like):
    """A mask on the grid of another image."""
    return sitk.Resample(mask, like, interpolator=sitk.sitkNearestNeighbor)


def dice(mask, truth):
    """Of two masks, the first of which lies on a crop of the second's grid."""
    found, true = (sitk.GetArrayFromImage(image) > 0 for image in (placed(mask, truth), truth))
    return 2 * np.sum(found & true) / (found.sum() + true.sum())
