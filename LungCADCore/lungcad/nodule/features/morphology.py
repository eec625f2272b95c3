"""The paper's size, shape and CT value features."""

import numpy as np
from scipy.spatial import ConvexHull

from lungcad.nodule.measure.shape import Shape
from lungcad.nodule.measure.surface import surface_area_mm2
from lungcad.nodule.result import Surface
from lungcad.numeric.products import product
from lungcad.numeric.texture.moments import moments

_BLOCK = 256
"""Points at a time. It bounds the memory, and changes no result."""


def morphology_features(shape: Shape, surface: Surface) -> dict[str, float]:
    """Perimeter and section are the largest of any axial slice. CT values are in HU."""
    voxel_mm = shape.voi.voxel_mm
    area_mm2 = surface_area_mm2(surface)
    hull = ConvexHull(surface.vertices, qhull_options="QJ")
    planes = shape.inside[shape.box]
    # Crofton's formula: a perimeter is pi / 4 times the number of crossings along rows and columns.
    crossings = sum(np.count_nonzero(np.diff(planes, axis=axis), axis=(1, 2)) for axis in (1, 2))
    perimeter_mm = np.max(crossings) * np.pi / 4 * voxel_mm
    section_mm2 = np.count_nonzero(planes, axis=(1, 2)).max() * voxel_mm**2
    # The standard deviations along the principal axes, the smallest first. 1 / 12 is the variance across one voxel.
    offsets = shape.voxels - shape.voxels.mean(axis=0)
    spreads = np.sqrt(np.linalg.eigvalsh(offsets.T @ offsets / len(offsets) + np.eye(3) / 12))
    values = moments(shape.values_hu)
    return {
        "shape_volume_mm3": shape.volume_mm3,
        "shape_surface_area_mm2": area_mm2,
        "shape_longest_diameter_mm": _longest_distance(surface.vertices[hull.vertices]),
        "shape_perimeter_mm": perimeter_mm,
        "shape_section_area_mm2": section_mm2,
        # Each of these three is 1 for a ball. Voxels can put a tiny nodule far above that, hence the caps.
        "shape_circularity": min(4 * np.pi * section_mm2 / perimeter_mm**2, 1.0),
        "shape_sphericity": min((36 * np.pi * shape.volume_mm3**2) ** (1 / 3) / area_mm2, 1.2),
        "shape_solidity": min(shape.volume_mm3 / hull.volume, 1.2),
        "shape_elongation": spreads[1] / spreads[2],
        "shape_flatness": spreads[0] / spreads[2],
        "ct_mean": float(values.mean),
        "ct_sd": float(values.sd),
        "ct_variance": float(values.sd**2),
        "ct_skewness": float(values.skewness),
        "ct_kurtosis": float(values.kurtosis),
        "ct_min": shape.values_hu.min(),
        "ct_max": shape.values_hu.max(),
    }


def _longest_distance(points: np.ndarray) -> float:
    """The distance between the two points farthest apart. Each block of points meets those from itself on."""
    points = (points - points.mean(axis=0)).astype(np.float32)
    squares, ones = (points**2).sum(axis=1), np.ones(len(points), np.float32)
    # |a - b|^2 = (-2a, |a|^2, 1) . (b, 1, |b|^2), so one matrix product gives all the squared distances.
    left, right = np.column_stack([-2 * points, squares, ones]), np.vstack([points.T, ones, squares])
    blocks = range(0, len(points), _BLOCK)
    return float(np.sqrt(max(product(left[at:], right[:, at : at + _BLOCK]).max() for at in blocks)))
