"""The body around the lungs. Shapes are depths in mm, positive inside, at LPS coordinates x, y, z.

The minimum of two depths is their shapes' overlap, the maximum their union, and a negated depth the outside. In `(x -
12) / 50`, 12 mm is a shape's centre and 50 mm its half-width. All sizes are our own choice, for a plausible small
adult's chest, and the HU are typical of each tissue without contrast medium. None is from a patient.
"""

import numpy as np

from lungcad.phantom.canvas import Canvas, blend

AIR_HU = -1000.0
BLOOD_HU = 45.0
_FAT_HU = -100.0
_MUSCLE_HU = 50.0


def _ellipse(u: np.ndarray, v: np.ndarray, a: float, b: float) -> np.ndarray:
    """The depth in an ellipse with half-axes `a` and `b`. It is exact only for a circle, but always 0 on the edge."""
    return (1 - np.sqrt((u / a) ** 2 + (v / b) ** 2)) * min(a, b)


def _rounded_min(a: np.ndarray, b: np.ndarray, rounding_mm: float = 8.0) -> np.ndarray:
    """The overlap of two shapes, with the corner rounded where their depths differ by less than `rounding_mm`."""
    return np.minimum(a, b) - np.maximum(rounding_mm - np.abs(a - b), 0) ** 2 / (4 * rounding_mm)


def _rib_cage(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Two elliptic cylinders, 44 mm to either side, that narrow above S = -25 mm to their apices at 95 mm."""
    # `height` runs from 0 to 1. Its fourth power keeps the sides steep and the top round, and the apex leans 6 mm back.
    # The factor of 70 mm, about the half-width, turns the relative depth into millimetres.
    height = np.maximum(z + 25, 0) / 120
    return 70 * (1 - np.sqrt(((np.abs(x) - 44) / 74) ** 2 + height**4 + ((y - 6 * height) / 76) ** 2))


def _heart(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """An ellipsoid, low in the chest, to the front and a little to the left."""
    return 42 * (1 - np.sqrt(((x - 12) / 50) ** 2 + ((z + 42) / 52) ** 2 + ((y + 24) / 42) ** 2))


def _above_diaphragm(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Two domes, 45 mm to either side, with their tops near S = -62 mm. The right one is the higher."""
    # Each dome is a paraboloid, which drops 1 mm at 14 mm to the side of its top and at 15 mm before or behind it. Both
    # are tilted by 0.06 mm for each mm to the left. The 0.8 roughly turns height into distance from a slope.
    return 0.8 * (z + (62 + 0.06 * x + ((np.abs(x) - 45) / 14) ** 2) + ((y + 12) / 15) ** 2)


def lung_depth(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The depth in either lung. In front of the heart only a thin line parts the two."""
    # The gap between the lungs widens from 0.8 mm in front to 37 mm behind, around P = -36 mm.
    half_mediastinum = 0.4 + 9 * (1 + np.tanh((y + 36) / 6))
    spine, aorta = _ellipse(x, y - 56, 23, 28), _ellipse(x - 19, y - 29, 13, 13)
    beside = _rounded_min(np.abs(x) - half_mediastinum, -np.maximum(spine, aorta))
    depth = _rounded_min(_rib_cage(x, y, z), _above_diaphragm(x, y, z))
    # The lung keeps 2 mm from the heart, for its fat.
    return _rounded_min(depth, np.minimum(beside, -_heart(x, y, z) - 2))


def fissure_distance(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The distance from the nearest fissure. They are planes that pass between the usual nodules."""
    # The oblique ones rise towards the back at 45 degrees. The right horizontal one ends at the oblique one.
    above_oblique = (z - y + np.where(x < 0, np.float32(8), np.float32(24))) / 2**0.5
    from_horizontal = np.where((x < 0) & (above_oblique > 0), np.abs(z - 11 - 0.1 * y), np.inf)
    return np.minimum(np.abs(above_oblique), from_horizontal)


def draw_body(canvas: Canvas) -> np.ndarray:
    """The chest in HU with fat in place of the lungs, on a table, with gas in the stomach."""
    x, y, heights = canvas.coordinates()
    x, y = x[0], y[0]
    # A superellipse, 284 mm wide and 196 mm deep: the power of 2.8 makes it squarer than an ellipse.
    skin = 98 * (1 - (np.abs(x / 142) ** 2.8 + np.abs(y / 98) ** 2.8) ** (1 / 2.8))
    still = np.full(skin.shape, AIR_HU, np.float32)
    blend(still, 150.0, canvas.cover(1.2 - np.abs(y - 107 + (x / 60) ** 2)))  # the table, a curved sheet
    blend(still, _FAT_HU, canvas.cover(skin))
    # Muscle lies under 7 mm of fat.
    blend(still, _MUSCLE_HU, canvas.cover(skin - 7))
    discs, vertebrae = still.copy(), still.copy()
    # The spine and the breastbone; then the ring around the spinal canal, with the spinous process behind it.
    column = np.maximum(_ellipse(x, y - 50, 17, 14), _ellipse(x, y + 78, 13, 4.5))
    arch = np.maximum(2.5 - np.abs(_ellipse(x, y - 71, 10, 9)), _ellipse(x, y - 83, 3, 7))
    _draw_bone(canvas, vertebrae, np.maximum(column, arch))
    # Between two vertebrae the column is cartilage, a little denser than muscle.
    blend(discs, 100.0, canvas.cover(column))
    # Fat between the lungs. The descending aorta is left out of it, and the ascending one is drawn into it.
    mediastinum = canvas.cover(np.minimum(_ellipse(x, y + 12, 30, 50), -_ellipse(x - 19, y - 29, 11, 11)))
    for layer in (discs, vertebrae):
        blend(layer, _FAT_HU, mediastinum)
        blend(layer, BLOOD_HU, canvas.cover(_ellipse(x + 2, y + 17, 13, 13)))
    # Ribs stop 20 mm from the midline at the back and 32 mm in front, and lie at least 6 mm under the skin.
    beside_spine = canvas.cover(np.minimum(np.abs(x) - np.where(y > 0, 20, 32), skin - 6))

    body = np.empty(canvas.grid.shape, np.float32)
    for layer, z in zip(body, heights, strict=True):
        layer[...] = discs if z.item() % 23 < 4 else vertebrae  # a disc of 4 mm in every 23 mm
        # The heart ends below S = 15 mm, and the stomach's gas below -75 mm. Higher slices skip them, to save time.
        if z.item() < 15:
            blend(layer, BLOOD_HU, canvas.cover(_heart(x, y, z)))
        if z.item() < -75:
            blend(layer, AIR_HU, canvas.cover(_ellipse(np.hypot(x - 58, y + 14), z + 92, 22, 11)))  # stomach
        # Ribs repeat every 23 mm like the vertebrae, and are tilted by 0.22 mm for each mm from front to back. Each is
        # an ellipse 7 mm thick and 12 mm high, whose centre lies 6.5 mm outside the lung.
        from_rib = (z + 0.22 * y) % 23 - 11.5
        _draw_bone(canvas, layer, _ellipse(_rib_cage(x, y, z) + 6.5, from_rib, 3.5, 6), beside_spine)
    return body


def _draw_bone(canvas: Canvas, layer: np.ndarray, depth: np.ndarray, where: np.ndarray | float = 1.0) -> None:
    """A cortex of 750 HU, 1.6 mm thick, around marrow of 230 HU."""
    blend(layer, 750 - 520 * canvas.cover(depth - 1.6), canvas.cover(depth) * where)
