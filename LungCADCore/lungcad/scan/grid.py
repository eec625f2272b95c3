"""Where the voxels of an array lie in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

Point = tuple[float, float, float]
"""LPS millimetres."""


def is_rectangular(steps: np.ndarray) -> bool:
    """Whether these vectors, one a row, stand at right angles to 0.1 degrees, as cosines with three decimals do."""
    products = steps @ steps.T
    lengths = np.sqrt(np.diag(products))
    return bool(np.all(np.abs(np.triu(products, 1)) <= 2e-3 * np.outer(lengths, lengths)))


@dataclass(frozen=True, eq=False)
class Grid:
    """The geometry of a 3D array. Shapes, spacings and indices are in numpy's order (slice, row, column)."""

    shape: tuple[int, ...]
    origin: np.ndarray
    """The LPS position of voxel (0, 0, 0)."""
    steps: np.ndarray
    """Row `a` is the LPS displacement of one step along array axis `a`."""

    @classmethod
    def of(cls, image: sitk.Image) -> Grid:
        """The geometry of a 3D SimpleITK image."""
        steps = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()).T[::-1]
        return cls(image.GetSize()[::-1], np.array(image.GetOrigin()), steps)

    @cached_property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.steps, axis=1)

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.steps)))

    def to_lps(self, indices: ArrayLike) -> np.ndarray:
        """The positions of continuous indices (..., 3)."""
        return np.asarray(indices) @ self.steps + self.origin

    def to_index(self, points: ArrayLike) -> np.ndarray:
        """The continuous indices of LPS points (..., 3)."""
        return (np.asarray(points) - self.origin) @ np.linalg.inv(self.steps)

    def contains(self, point: ArrayLike) -> bool:
        index = self.to_index(point)
        return bool(np.all((index >= -0.5) & (index <= np.array(self.shape) - 0.5)))

    def nearest_voxel(self, points: ArrayLike) -> np.ndarray:
        """The whole indices, within the array, nearest to LPS points (..., 3)."""
        return np.clip(np.rint(self.to_index(points)).astype(int), 0, np.array(self.shape) - 1)

    def corners(self) -> np.ndarray:
        """The eight LPS corners of the space that the voxels fill."""
        return self.to_lps(np.argwhere(np.ones((2, 2, 2))) * self.shape - 0.5)

    def crop(self, box: tuple[slice, ...]) -> Grid:
        """The geometry of `array[box]`."""
        ranges = [range(*part.indices(size)) for part, size in zip(box, self.shape, strict=True)]
        strides = np.array([[r.step] for r in ranges])
        return Grid(tuple(len(r) for r in ranges), self.to_lps([r.start for r in ranges]), self.steps * strides)

    def image(self, array: np.ndarray) -> sitk.Image:
        """A copy of `array` as a SimpleITK image with this geometry. Booleans become 0 and 1."""
        image = sitk.GetImageFromArray(array.view(np.uint8) if array.dtype == bool else array)
        image.SetOrigin(self.origin.tolist())
        image.SetSpacing(self.spacing_mm[::-1].tolist())
        image.SetDirection((self.steps / self.spacing_mm[:, None])[::-1].T.ravel().tolist())
        return image

    @cached_property
    def _axial_layout(self) -> tuple[tuple[int, ...], tuple[slice, ...]]:
        cosines = (self.steps / self.spacing_mm[:, None])[:, ::-1]
        order = max(permutations(range(3)), key=lambda axes: np.abs(cosines[axes, range(3)]).sum())
        return order, tuple(slice(None, None, 1 if cosines[axis, a] > 0 else -1) for a, axis in enumerate(order))

    def axial(self) -> Grid:
        """The same voxels with axes swapped and flipped to run most nearly superior, posterior and left."""
        order, flips = self._axial_layout
        return Grid(tuple(self.shape[axis] for axis in order), self.origin, self.steps[list(order)]).crop(flips)

    def to_axial(self, array: np.ndarray) -> np.ndarray:
        """A view on `self.axial()` of an array that lies on this grid."""
        order, flips = self._axial_layout
        return array.transpose(order)[flips]

    def from_axial(self, array: np.ndarray) -> np.ndarray:
        """The inverse of `to_axial`, also a view."""
        order, flips = self._axial_layout
        return array[flips].transpose(np.argsort(order))
