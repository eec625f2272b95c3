"""The small 2D U-Net that recognises lung in one axial or coronal plane, in numpy.

It sees the plane at 3 mm pixels with three more planes on either side, and answers three questions at each pixel:
whether air here is lung, whether dense tissue here is lung, and whether this is the patient's left. Asking the first
two apart leaves the pleura to the scan's own pixels: along it the answers are "yes" and "no" on both sides.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from lungcad.models.format import SHIPPED, read_model
from lungcad.numeric.products import product

KIND = "lung mask"
MODEL_PATH = SHIPPED / "lung-mask.npz"

PIXEL_MM = 3.0
SIDE_MULTIPLE = 16
"""The network halves a plane four times."""
UNSCANNED_HU = -1200
"""What the network is shown beyond the image, and in place of a scanner's padding."""
AIR, DENSE, SIDE = range(3)
"""The order of the answers."""
CONTEXT_MM = np.array([-18, -9, -3, 0, 3, 9, 18])
"""How far from a plane lie those that the network sees with it. The shipped weights were trained with these."""
OWN_PLANE = 3
"""The place of 0 in `CONTEXT_MM`."""

Weights = Mapping[str, np.ndarray]


def context_offsets(step_mm: float) -> np.ndarray:
    """How many planes away those lie that the network sees with a plane."""
    return np.rint(CONTEXT_MM / step_mm).astype(int)


def network_input(planes_hu: np.ndarray, coronal: bool) -> np.ndarray:
    """The channels (..., rows / 2, columns / 2, 32) of the planes (..., 7, rows, columns) at `CONTEXT_MM`."""
    channels = np.empty((*planes_hu.shape[:-3], len(CONTEXT_MM) + 1, *planes_hu.shape[-2:]), np.float32)
    # Every plane is shown in a wide window, and the plane itself again in one that tells fat from muscle and bone.
    channels[..., :-1, :, :] = (planes_hu.clip(UNSCANNED_HU, 500) + 400) / 400
    channels[..., -1, :, :] = planes_hu[..., OWN_PLANE, :, :].clip(-200, 250) / 100
    folded = fold(np.moveaxis(channels, -3, -1))
    folded[..., 0] = coronal  # in place of one of the four pixels of the farthest plane
    return folded


def fold(planes: np.ndarray) -> np.ndarray:
    """Halve each side of (..., rows, columns, channels), moving every 2x2 block into the channels."""
    *batch, rows, columns, _ = planes.shape
    blocks = planes.reshape(*batch, rows // 2, 2, columns // 2, 2, -1).swapaxes(-4, -3)
    return blocks.reshape(*batch, rows // 2, columns // 2, -1)


def unfold(planes: np.ndarray) -> np.ndarray:
    """The inverse of `fold`."""
    *batch, rows, columns, _ = planes.shape
    return planes.reshape(*batch, rows, columns, 2, 2, -1).swapaxes(-4, -3).reshape(*batch, 2 * rows, 2 * columns, -1)


def architecture(x: Any, layer: Callable[[str, Any], Any]) -> Any:
    """The wiring that training and prediction share. The numbers in the names are the cells' widths in mm."""
    at6 = layer("conv6a", layer("mix6", x))
    at12 = layer("conv12a", layer("down12", at6))
    at24 = layer("conv24a", layer("down24", at12))
    at24 = at24 + layer("conv24b", at24)
    at48 = layer("conv48a", layer("down48", at24))
    at48 = at48 + layer("conv48b", at48)
    at48 = at48 + layer("conv48c", at48)
    at24 = layer("conv24c", at24 + layer("up24", at48))
    at12 = layer("conv12b", at12 + layer("up12", at24))
    at6 = at6 + layer("up6", at12)
    return layer("answers", at6 + layer("conv6b", at6))


def predict(weights: Weights, channels: np.ndarray) -> np.ndarray:
    """The log odds (planes, rows, columns, 3) of the three answers, from a batch of `network_input`."""

    def layer(name: str, x: np.ndarray) -> np.ndarray:
        kernel = weights[name]
        y = _convolve(x, kernel) if name.startswith("conv") else _mix(fold(x) if name.startswith("down") else x, kernel)
        y += weights[f"{name}_bias"]
        return unfold(y) if name.startswith(("up", "answers")) else np.maximum(y, 0, out=y)

    return architecture(channels, layer)


@cache
def shipped_weights() -> Weights:
    """The weights that come with LungCAD."""
    return {name: array.astype(np.float32) for name, array in read_model(MODEL_PATH, KIND).arrays.items()}


def _mix(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)


def _convolve(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """A zero-padded 3x3 convolution, whose kernel's rows run over row, column and channel."""
    count, rows, columns, channels = x.shape
    padded = np.zeros((count, rows + 2, columns + 2, channels), np.float32)
    padded[:, 1:-1, 1:-1] = x
    # A pixel's channels and those of the next two in its row lie side by side in memory.
    steps = (*padded.strides[:3], padded.strides[1], padded.itemsize)
    windows = np.lib.stride_tricks.as_strided(padded, (count, rows, columns, 3, 3 * channels), steps)
    return _mix(windows.reshape(count, rows, columns, -1), kernel)
