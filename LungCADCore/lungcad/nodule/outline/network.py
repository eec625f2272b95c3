"""The small 3D U-Net behind the contour's learned term, in numpy.

It looks at a view: a cube of 32 voxels a side, whose voxel size is chosen to suit the nodule.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lungcad.numeric.convolution import convolve, prepare_kernel
from lungcad.numeric.products import product

VIEW = 32
"""Voxels a side: our choice, small enough for several looks in one click."""
CHANNELS = 13
"""The eight voxels of a cell, the centre's mark, two scales and two hints: see `network_input`."""
WINDOW_HU = (-1100.0, 400.0)
"""From below air to where most of the 3D training volumes are clipped."""

_HALF = VIEW // 2
_OFFSETS = np.indices((_HALF,) * 3) - (_HALF - 1) / 2
_CENTRE = np.exp(-(_OFFSETS**2).sum(axis=0) / 8).astype(np.float32)


def fold(volume: np.ndarray) -> np.ndarray:
    """Halve each side of (z, y, x, channels), moving every 2x2x2 block into the channels."""
    side = len(volume) // 2
    return volume.reshape(side, 2, side, 2, side, 2, -1).transpose(0, 2, 4, 1, 3, 5, 6).reshape(side, side, side, -1)


def unfold(volume: np.ndarray) -> np.ndarray:
    """The inverse of `fold`."""
    side = len(volume)
    blocks = volume.reshape(side, side, side, 2, 2, 2, -1)
    return blocks.transpose(0, 3, 1, 4, 2, 5, 6).reshape(2 * side, 2 * side, 2 * side, -1)


def network_input(
    view_hu: np.ndarray, voxel_mm: float, slice_step_mm: float, hint: np.ndarray | float = 0.0
) -> np.ndarray:
    """The view's values, a mark on its centre, its scale, and the two channels of a reader's hint if there is one."""
    # The root spreads the low values, among which ground glass differs from lung. The result spans -1.4 to 1.6.
    values = np.sqrt(np.clip(view_hu, *WINDOW_HU) - (WINDOW_HU[0] - 100)) / 10 - 2.4
    channels = np.empty((_HALF, _HALF, _HALF, CHANNELS), np.float32)
    channels[..., :8] = fold(values)
    channels[..., 8] = _CENTRE
    channels[..., 9] = np.log(voxel_mm)
    channels[..., 10] = np.log(np.clip(slice_step_mm, 0.5, 5.0) / 1.5)
    channels[..., 11:] = hint
    return channels


def encode(x: Any, layer: Callable[[str, Any], Any]) -> tuple[Any, Any, Any]:
    """The features on 16, 8 and 4 cells a side. Training and prediction share this wiring, and that of `decode`."""
    fine = layer("conv0", x)
    middle = layer("conv1", layer("down0", fine))
    middle = middle + layer("conv2", middle)
    coarse = layer("conv3", layer("down1", middle))
    return fine, middle, coarse + layer("conv4", coarse)


def decode(fine: Any, middle: Any, coarse: Any, layer: Callable[[str, Any], Any]) -> Any:
    """The folded log odds of being inside."""
    middle = layer("conv5", middle + layer("up0", coarse))
    fine = fine + layer("up1", middle)
    return layer("direct", fine) + layer("inside", layer("conv6", fine))


def prepare_weights(stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays of a model file as `predict` takes them."""
    return {
        name: prepare_kernel(array) if name.startswith("conv") and array.ndim > 1 else array.astype(np.float32)
        for name, array in stored.items()
    }


def predict(weights: Mapping[str, np.ndarray], channels: np.ndarray) -> tuple[np.ndarray, float]:
    """The log odds that each voxel is inside the central nodule, and that there is such a nodule."""
    layer = partial(_layer, weights)
    fine, middle, coarse = encode(channels, layer)
    return decode(fine, middle, coarse, layer)[..., 0], _presence(weights, coarse)


def predict_presence(weights: Mapping[str, np.ndarray], channels: np.ndarray) -> float:
    """The second answer of `predict` alone, at about half the cost."""
    return _presence(weights, encode(channels, partial(_layer, weights))[2])


def _layer(weights: Mapping[str, np.ndarray], name: str, x: np.ndarray) -> np.ndarray:
    kernel, bias = weights[name], weights[f"{name}_bias"]
    x = convolve(x, kernel) if name.startswith("conv") else _mix(fold(x) if name.startswith("down") else x, kernel)
    x += bias
    return np.maximum(x, 0, out=x) if name.startswith(("conv", "down")) else unfold(x)


def _presence(weights: Mapping[str, np.ndarray], coarse: np.ndarray) -> float:
    middle = (slice(len(coarse) // 2 - 1, len(coarse) // 2 + 1),) * 3
    return float((coarse[middle].mean(axis=(0, 1, 2)) @ weights["presence"] + weights["presence_bias"])[0])


def _mix(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)


def probe_input() -> np.ndarray:
    """A fixed input. A model file keeps the trainer's answer to it, against which `predict` is tested."""
    return network_input(np.where(np.linalg.norm(np.indices((VIEW,) * 3).T - (14, 16, 17), axis=-1) < 6, 0, -800), 1, 1)
