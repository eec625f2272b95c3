"""Earlier scans made from a current one, so that the true place of every point is known."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from lungcad.scan import Grid, Scan


@dataclass(frozen=True)
class Breath:
    """A smooth deformation as by a shallower breath, on a patient who lies turned, in another frame."""

    apex_mm: float
    base_mm: float
    center: tuple[float, float, float]
    rise_mm: float = 20.0
    turn_degrees: float = 4.0
    shift_mm: tuple[float, float, float] = (130.0, -210.0, 480.0)

    def to_current(self, points):
        """Where the prior's points lie on the current scan."""
        left, back, up = np.moveaxis(np.asarray(points) - self.shift_mm - self.center, -1, 0)
        cos, sin = np.cos(np.radians(self.turn_degrees)), np.sin(np.radians(self.turn_degrees))
        depth = np.clip((self.apex_mm - up - self.center[2]) / (self.apex_mm - self.base_mm), 0, 1.2)
        dome = np.exp(-((left / 170) ** 2) - ((back - 30) / 140) ** 2)
        moved = (
            cos * left - sin * back + self.rise_mm * (0.002 * left + 0.1 * np.sin(up / 25 + back / 40)),
            sin * left + cos * back + self.rise_mm * (0.003 * (back - 80) + 0.1 * np.sin(left / 30)),
            up - self.rise_mm * (depth**1.5 * dome + 0.1 * np.sin(left / 22 + back / 35)),
        )
        return np.stack(moved, axis=-1) + self.center

    def to_prior(self, point):
        guess = np.add(point, self.shift_mm)
        for _ in range(50):
            guess = guess + point - self.to_current(guess)
        return guess

    def apply(self, scan, noise_hu=20.0):
        """The deformed scan, with denser lungs and noise of its own."""
        grid = replace(scan.grid, origin=scan.grid.origin + self.shift_mm)
        knots = Grid(tuple(size // 4 + 2 for size in grid.shape), grid.origin, grid.steps * 4)
        points = knots.to_lps(np.moveaxis(np.indices(knots.shape), 0, -1))
        field = sitk.DisplacementFieldTransform(knots.image(self.to_current(points) - points))
        reference = grid.image(np.zeros(grid.shape, np.uint8))
        hu = sitk.GetArrayFromImage(
            sitk.Resample(scan.image, reference, field, sitk.sitkLinear, -1000, sitk.sitkFloat32)
        )
        hu += self.rise_mm * np.interp(hu, [-1000, -880, -700, 0], [0, 2.5, 2.5, 0]).astype(np.float32)
        hu += noise_hu * np.random.default_rng(0).standard_normal(grid.shape, dtype=np.float32)
        return Scan.from_array(hu.astype(np.int16), grid)


LIDC_BREATH = Breath(apex_mm=-40, base_mm=-290, center=(0, 0, -170))
"""For the scan LIDC-IDRI-0003."""


def with_balls(scan, balls):
    """A copy with balls (center, diameter, HU) that have partial volume: nodules to plant, or lung to remove one."""
    array, grid = scan.array.copy(), scan.grid
    for center, diameter_mm, hu in balls:
        middle, half = grid.to_index(center), diameter_mm / 2 / grid.spacing_mm + 2
        box = tuple(slice(max(0, int(m - h)), int(m + h) + 1) for m, h in zip(middle, half, strict=True))
        voxels = np.moveaxis(np.indices(array[box].shape), 0, -1)
        within = np.array(list(np.ndindex(4, 2, 2))) / (4, 2, 2) - (3 / 8, 1 / 4, 1 / 4)
        points = grid.crop(box).to_lps(voxels[..., None, :] + within)
        share = (np.linalg.norm(points - center, axis=-1) <= diameter_mm / 2).mean(axis=-1)
        array[box] = array[box] * (1 - share) + hu * share
    return Scan.from_array(array, grid, scan.info)
