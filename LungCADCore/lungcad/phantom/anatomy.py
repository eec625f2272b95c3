"""The body around the lungs. Shapes are depths in mm, positive inside, at LPS coordinates x, y, z."""

import numpy as np

from lungcad.phantom.canvas import Canvas, blend

AIR_HU = -1000.0
BLOOD_HU = 45.0
_FAT_HU = -100.0
_MUSCLE_HU = 50.0


def _ellipse(u: np.ndarray, v: np.ndarray, a: float, b: float) -> np.ndarray:
    return (1 - np.sqrt((u / a) ** 2 + (v / b) ** 2)) * min(a, b)


def _rounded_min(a: np.ndarray, b: np.ndarray, rounding_mm: float = 8.0) -> np.ndarray:
    return np.minimum(a, b) - np.maximum(rounding_mm - np.abs(a - b), 0) ** 2 / (4 * rounding_mm)


def _rib_cage(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    height = np.maximum(z + 25, 0) / 120
    return 70 * (1 - np.sqrt(((np.abs(x) - 44) / 74) ** 2 + height**4 + ((y - 6 * height) / 76) ** 2))


def _heart(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    return 42 * (1 - np.sqrt(((x - 12) / 50) ** 2 + ((z + 42) / 52) ** 2 + ((y + 24) / 42) ** 2))


def _above_diaphragm(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    return 0.8 * (z + (62 + 0.06 * x + ((np.abs(x) - 45) / 14) ** 2) + ((y + 12) / 15) ** 2)


def lung_depth(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The depth in either lung. In front of the heart only a thin line parts the two."""
    half_mediastinum = 0.4 + 9 * (1 + np.tanh((y + 36) / 6))
    spine, aorta = _ellipse(x, y - 56, 23, 28), _ellipse(x - 19, y - 29, 13, 13)
    beside = _rounded_min(np.abs(x) - half_mediastinum, -np.maximum(spine, aorta))
    depth = _rounded_min(_rib_cage(x, y, z), _above_diaphragm(x, y, z))
    return _rounded_min(depth, np.minimum(beside, -_heart(x, y, z) - 2))


def draw_body(canvas: Canvas) -> np.ndarray:
    """The chest in HU with fat in place of the lungs, on a table, with gas in the stomach."""
    x, y, heights = canvas.coordinates()
    x, y = x[0], y[0]
    skin = 98 * (1 - (np.abs(x / 142) ** 2.8 + np.abs(y / 98) ** 2.8) ** (1 / 2.8))
    still = np.full(skin.shape, AIR_HU, np.float32)
    blend(still, 150.0, canvas.cover(1.2 - np.abs(y - 107 + (x / 60) ** 2)))
    blend(still, _FAT_HU, canvas.cover(skin))
    blend(still, _MUSCLE_HU, canvas.cover(skin - 7))
    discs, vertebrae = still.copy(), still.copy()
    column = np.maximum(_ellipse(x, y - 50, 17, 14), _ellipse(x, y + 78, 13, 4.5))
    arch = np.maximum(2.5 - np.abs(_ellipse(x, y - 71, 10, 9)), _ellipse(x, y - 83, 3, 7))
    _draw_bone(canvas, vertebrae, np.maximum(column, arch))
    blend(discs, 100.0, canvas.cover(column))
    mediastinum = canvas.cover(np.minimum(_ellipse(x, y + 12, 30, 50), -_ellipse(x - 19, y - 29, 11, 11)))
    for layer in (discs, vertebrae):
        blend(layer, _FAT_HU, mediastinum)
        blend(layer, BLOOD_HU, canvas.cover(_ellipse(x + 2, y + 17, 13, 13)))
    beside_spine = canvas.cover(np.minimum(np.abs(x) - np.where(y > 0, 20, 32), skin - 6))

    body = np.empty(canvas.grid.shape, np.float32)
    for layer, z in zip(body, heights, strict=True):
        layer[...] = discs if z.item() % 23 < 4 else vertebrae
        if z.item() < 15:
            blend(layer, BLOOD_HU, canvas.cover(_heart(x, y, z)))
        if z.item() < -75:
            blend(layer, AIR_HU, canvas.cover(_ellipse(np.hypot(x - 58, y + 14), z + 92, 22, 11)))
        from_rib = (z + 0.22 * y) % 23 - 11.5
        _draw_bone(canvas, layer, _ellipse(_rib_cage(x, y, z) + 6.5, from_rib, 3.5, 6), beside_spine)
    return body


def _draw_bone(canvas: Canvas, layer: np.ndarray, depth: np.ndarray, where: np.ndarray | float = 1.0) -> None:
    blend(layer, 750 - 520 * canvas.cover(depth - 1.6), canvas.cover(depth) * where)
