"""The aorta of each chest, from the arch to the diaphragm. Without contrast it is as dense and as round as a mass.

`aortas.json` holds a radius and a centre line in LPS millimetres for each. They are model-labelled, on axial slices
about 3 cm apart, to within about 3 mm.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import KDTree

_PATH = Path(__file__).with_name("aortas.json")
_POINTS_ON_LINE = 200
"""About 1 mm apart."""
FARTHEST_MM = 30.0
"""Greater distances from the wall are given as this."""


@dataclass(frozen=True)
class Aorta:
    """A tube of one radius around a smooth line through LPS points."""

    radius_mm: float
    centre_line_mm: list[list[float]]

    def beyond_wall_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """The distance of LPS points (..., 3) from the wall, which is negative inside."""
        count = len(self.centre_line_mm)
        line = PchipInterpolator(np.arange(count), self.centre_line_mm)(np.linspace(0, count - 1, _POINTS_ON_LINE))
        distance_mm, _ = KDTree(line).query(points_mm, distance_upper_bound=self.radius_mm + FARTHEST_MM)
        return np.minimum(distance_mm - self.radius_mm, FARTHEST_MM)


def marked_aortas() -> dict[str, Aorta]:
    """By the name of the chest."""
    return {name: Aorta(**marks) for name, marks in json.loads(_PATH.read_bytes()).items()}
