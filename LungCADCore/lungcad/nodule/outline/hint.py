"""A reader's box or line, in the form that the boundary network takes."""

from dataclasses import dataclass

import numpy as np

from lungcad.errors import InputError
from lungcad.nodule.outline.view import View, voxel_for
from lungcad.nodule.request import Box, Line
from lungcad.nodule.voi import position_of
from lungcad.scan import Scan

MAX_HINT_MM = 200.0
"""Room for a loose box around a mass of 150 mm."""
_LEAST_RADIUS_MM = 1.5
"""That of the smallest nodule."""
_BEYOND_LINE = 1.2
"""A lesion is often longer than the line across one of its sections, so the view leaves room."""


@dataclass(frozen=True, eq=False)
class Hint:
    """The ellipsoid inscribed in a box, or the ball that has a line for its diameter, along a scan's array axes."""

    center_pos: np.ndarray
    radii_mm: np.ndarray
    is_box: bool

    @classmethod
    def of(cls, scan: Scan, drawn: Box | Line) -> "Hint":
        """The hint that a reader drew on an axial scan. Raises `InputError` if it is too large or not finite."""
        ends = np.array((drawn.low, drawn.high) if isinstance(drawn, Box) else (drawn.start, drawn.end), float)
        name, spacing_mm = type(drawn).__name__.lower(), scan.grid.spacing_mm
        if ends.shape != (2, 3) or not np.isfinite(ends).all():
            raise InputError(f"A {name} needs two points, each of three finite numbers.")
        hint = cls.of_line(*position_of(scan, ends))
        if isinstance(drawn, Box):
            # On a tilted scan, this is how far the box's ellipsoid reaches along each array axis.
            radii_mm = np.linalg.norm(scan.grid.steps / spacing_mm[:, None] * (ends[1] - ends[0]) / 2, axis=1)
            low_pos, high_pos = hint.center_pos - radii_mm, hint.center_pos + radii_mm
            hint = cls.of_box(
                *np.clip([low_pos, high_pos], -spacing_mm / 2, (np.array(scan.grid.shape) - 0.5) * spacing_mm)
            )
        if 2 * hint.radii_mm.max() > MAX_HINT_MM:
            raise InputError(f"The {name} is more than {MAX_HINT_MM:.0f} mm across. Draw it close to the lesion.")
        return cls(hint.center_pos, np.maximum(hint.radii_mm, _LEAST_RADIUS_MM), hint.is_box)

    @classmethod
    def of_box(cls, low_pos: np.ndarray, high_pos: np.ndarray) -> "Hint":
        return cls((low_pos + high_pos) / 2, (high_pos - low_pos) / 2, is_box=True)

    @classmethod
    def of_line(cls, start_pos: np.ndarray, end_pos: np.ndarray) -> "Hint":
        return cls((start_pos + end_pos) / 2, np.full(3, np.linalg.norm(end_pos - start_pos) / 2), is_box=False)

    @property
    def view(self) -> View:
        return View(self.center_pos, voxel_for(2 * self.radii_mm.max() * (1 if self.is_box else _BEYOND_LINE)))

    def depth(self, axes_pos: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """1 at the centre, 0 on the ellipsoid and negative outside it, at these positions along each axis."""
        z, y, x = (((at - c) / r) ** 2 for at, c, r in zip(axes_pos, self.center_pos, self.radii_mm, strict=True))
        return 1 - np.sqrt(z[:, None, None] + y[:, None] + x)

    def channels(self, view: View) -> np.ndarray:
        """The depth in the network's cells of 2x2x2 voxels: in the first channel for a box, the second for a line."""
        cells_pos = view.axes_pos().reshape(3, -1, 2).mean(axis=2)
        return np.clip(3 * self.depth(cells_pos), -1.5, 1.5)[..., None] * [self.is_box, not self.is_box]
