"""The nodule's surface as a mesh, and its radius in every direction."""

import numpy as np

from lungcad.nodule.measure.shape import Shape
from lungcad.nodule.result import Surface
from lungcad.numeric.crossings import edge_crossings, last_crossing
from lungcad.numeric.interpolation import interpolate, rays
from lungcad.numeric.masks import framed

MAP_ROWS, MAP_COLUMNS = 32, 64
"""Steps of 5.6 degrees, which are about a pixel on a nodule of 15 mm."""

_POLAR, _AZIMUTH = np.meshgrid(
    (np.arange(MAP_ROWS) + 0.5) * np.pi / MAP_ROWS,
    (np.arange(MAP_COLUMNS) + 0.5) * 2 * np.pi / MAP_COLUMNS,
    indexing="ij",
)
MAP_DIRECTIONS = np.stack([-np.sin(_POLAR) * np.sin(_AZIMUTH), np.sin(_POLAR) * np.cos(_AZIMUTH), np.cos(_POLAR)], -1)
"""The LPS unit vector of each cell of the radius map."""


def mesh_level(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices (as indices) and triangles of a field's zero level, which must not touch the array's sides.

    This is a surface net: a vertex in each cell that the level crosses, and a quad around each edge that it crosses.
    """
    strides = field.shape[1] * field.shape[2], field.shape[2], 1
    cells, crossings = [], []
    for axis in range(3):
        edges, points = edge_crossings(field, axis)
        crossings.append(points)
        # The four cells around an edge, by flat index, in the order that makes its quad face outward.
        u, v = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        turns = np.array([[u, 0, v, u + v], [u + v, v, 0, u]])
        cells.append(edges[:, None] - turns.take(field.take(edges) > 0, axis=0))
    around = np.concatenate(cells).ravel()
    counts = np.bincount(around)
    crossed = np.flatnonzero(counts > 0)
    numbers = np.empty_like(counts)
    numbers[crossed] = np.arange(len(crossed))
    corners = numbers[around]
    sums = [np.bincount(corners, column.repeat(4)) for column in np.concatenate(crossings).T]
    return (sums / counts[crossed]).T, corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def surface_of(shape: Shape) -> Surface:
    """The outline as a mesh in LPS whose triangles face outward."""
    indices, triangles = mesh_level(framed(shape.field[shape.box], 1, -1))
    grid = shape.voi.grid
    vertices = grid.to_lps(indices - 1 + [part.start for part in shape.box])
    if np.linalg.det(grid.steps) < 0:
        triangles = triangles[:, ::-1].copy()
    return Surface(vertices, triangles, np.linalg.norm(vertices - grid.to_lps(shape.center), axis=1))


def surface_area_mm2(surface: Surface) -> float:
    a, b, c = (surface.vertices.T.take(corner, axis=1) for corner in surface.triangles.T)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    return float(np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2).sum() / 2)


def radius_map(shape: Shape, surface: Surface) -> np.ndarray:
    """The distance from the centroid to the outermost surface along each of `MAP_DIRECTIONS`; 0 where there is none."""
    voi = shape.voi
    step_mm = 0.8 * voi.voxel_mm
    radii_mm = np.arange(max(surface.radii_mm.min() - step_mm, 0), surface.radii_mm.max() + 2 * step_mm, step_mm)
    directions = MAP_DIRECTIONS.reshape(-1, 3) @ np.linalg.inv(voi.grid.steps)
    profiles = interpolate(shape.field, rays(shape.center, directions, radii_mm))
    steps = last_crossing(profiles, never=-radii_mm[0] / step_mm)
    return (radii_mm[0] + steps * step_mm).clip(0).astype(np.float32).reshape(MAP_ROWS, MAP_COLUMNS)
