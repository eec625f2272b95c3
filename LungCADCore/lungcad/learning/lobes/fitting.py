"""Learning a fissure's shape model from points, which lie at other places on each subject's fissure.

A fissure is a B-spline surface whose weights are jointly Gaussian. No subject's weights are known, only some points, so
the weights' mean and covariance are found by expectation-maximisation. A hundred subjects are too few to fix that many
covariances, so these are drawn towards those of a smooth random surface.
"""

from collections.abc import Sequence

import numpy as np

from lungcad.learning.lobes.subjects import Reference, Subject
from lungcad.lungs.atlas import CELL_MM, KNOT_CELLS, LEVEL_MM, FissureModel, LungModel, spline_basis
from lungcad.lungs.lobes import FISSURES_OF_SIDE
from lungcad.scan import Grid

MODES = 100
"""How many of the covariance's principal components the model keeps."""
_MARGIN_MM = 16.0
"""How far a fissure's plane reaches beyond the lung."""
_POINT_ERROR_MM = 1.0
"""The assumed standard deviation of a point about its fissure."""
_SMOOTH_SURFACE = ((9.0, 150.0), (5.0, 50.0))
"""The smooth random surface is a broad part plus a finer one. These are each part's standard deviation and length, in
mm.
"""
_SMOOTH_SUBJECTS = 40
"""How many subjects the smooth surface counts for in the covariance."""
_ROUNDS = 8
"""The rounds of expectation-maximisation."""


def fit_lungs(reference: Reference, subjects: Sequence[Subject]) -> dict[int, LungModel]:
    """A model of each lung and its fissures, by side."""
    models = {}
    for side, names in FISSURES_OF_SIDE.items():
        lung = reference.points(side)
        lung -= lung.mean(axis=0)
        spread_mm = lung.std(axis=0)
        fissures = {}
        for name in names:
            # Into atlas space: centre each subject's lung, and scale it to the reference lung's spread.
            points = [(s.fissures[name] - s.moments[side][0]) / s.moments[side][1] * spread_mm for s in subjects]
            plane = _plane(points, lung)
            mean, modes = _fit_weights([plane.to_index(own) for own in points], plane.shape[:2])
            rows = np.vstack([plane.origin, plane.steps])
            fissures[name] = FissureModel(rows, np.array(plane.shape[:2]), mean, modes)
        models[side] = LungModel(spread_mm, _levels(lung, reference.grid.voxel_mm3), fissures)
    return models


def _levels(lung: np.ndarray, voxel_mm3: float) -> np.ndarray:
    """For each axial level of a lung's points: its area in mm^2, then the means and the variances along L and P."""
    numbers = np.rint((lung[:, 2] - lung[:, 2].min()) / LEVEL_MM)
    parts = (lung[numbers == number, :2] for number in np.unique(numbers))
    return np.array([[len(part) * voxel_mm3 / LEVEL_MM, *part.mean(axis=0), *part.var(axis=0)] for part in parts])


def _plane(subjects: list[np.ndarray], lung: np.ndarray) -> Grid:
    """The subjects' mean plane, with cells beneath the whole lung. Its first axis runs to the left."""
    centre = np.vstack(subjects).mean(axis=0)
    centred = np.vstack([points - points.mean(axis=0) for points in subjects])
    # The normal is the direction in which the points vary least, turned to point upwards.
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    normal *= np.sign(normal[2])
    along = np.cross(normal, [1.0, 0.0, 0.0])
    along /= np.linalg.norm(along)
    axes = np.array([np.cross(along, normal), along])
    shadow = (lung - centre) @ axes.T
    low, high = shadow.min(axis=0) - _MARGIN_MM, shadow.max(axis=0) + _MARGIN_MM
    cells = np.ceil((high - low) / CELL_MM).astype(int)
    return Grid((*cells.tolist(), 1), centre + low @ axes, np.vstack([axes * CELL_MM, normal]))


def _fit_weights(subjects: list[np.ndarray], cells: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the mean and of the modes, from each subject's points as (cell, cell, height)."""
    bases = [[spline_basis(points[:, axis], cells[axis]) for axis in (0, 1)] for points in subjects]
    # A subject's design matrix turns the weights into the heights at its points.
    designs = [np.einsum("pi,pj->pij", rows, columns).reshape(len(rows), -1) for rows, columns in bases]
    knots = tuple(basis.shape[1] for basis in bases[0])
    knots_pos = np.argwhere(np.ones(knots)) * KNOT_CELLS * CELL_MM
    # The Matérn 3/2 covariance of two knots d apart is sd^2 (1 + sqrt(3) d / length) exp(-sqrt(3) d / length).
    gaps = np.sqrt(3) * np.linalg.norm(knots_pos[:, None] - knots_pos, axis=2)
    smooth = np.sum([sd**2 * (1 + gaps / length) * np.exp(-gaps / length) for sd, length in _SMOOTH_SURFACE], axis=0)
    mean, covariance = np.zeros(len(smooth)), smooth
    for _ in range(_ROUNDS):
        weights, scatter = [], _SMOOTH_SUBJECTS * smooth
        for design, points in zip(designs, subjects, strict=True):
            # Expectation: condition the Gaussian on this subject's heights. That gives the likeliest weights, and the
            # covariance that is left around them.
            cross = design @ covariance
            gain = np.linalg.solve(cross @ design.T + _POINT_ERROR_MM**2 * np.eye(len(points)), cross)
            weights.append(mean + (points[:, 2] - design @ mean) @ gain)
            scatter += covariance - cross.T @ gain
        # Maximisation: the mean and covariance of all subjects, with the smooth surface as further ones.
        mean = np.mean(weights, axis=0)
        covariance = (scatter + (weights - mean).T @ (weights - mean)) / (len(subjects) + _SMOOTH_SUBJECTS)
    variances, vectors = np.linalg.eigh(covariance)
    # Each mode is an eigenvector scaled to one standard deviation, and the largest comes first.
    modes = (vectors * np.sqrt(variances.clip(0))).T[::-1][:MODES]
    return mean.reshape(knots).astype(np.float32), modes.reshape(-1, *knots).astype(np.float16)
