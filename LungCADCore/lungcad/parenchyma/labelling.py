"""One slice by the paper's method: each pixel gets the class of the texture in a window around it.

The rules for dense and unfamiliar tissue are our addition, and their constants our choice.
"""

import numpy as np

from lungcad.numeric.texture.filters import blur, spread
from lungcad.numeric.texture.windows import Windows
from lungcad.parenchyma.features import window_features
from lungcad.parenchyma.harmonise import HarmonisedSlice
from lungcad.parenchyma.model import ParenchymaModel
from lungcad.parenchyma.robust_features import OUTSIDE_HU

DENSE_HU = -600
"""Aerated lung stays below this, even on a poor breath."""


def surroundings(hu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How dense the lung around each pixel is, and what share of the surroundings is lung at all.

    The first is above 0.5 in a solid lump of 7 mm or more, where lung is mostly dense for some 5 mm around, and in a
    dense mesh of some 20 mm. Vessels outside the hilum are too thin for the first two, and too sparse for the last.
    """
    inside = hu < OUTSIDE_HU
    lump = _reshaped((hu > DENSE_HU) & inside, np.minimum, np.maximum)
    # The pleura's own blurred edge is no evidence either way.
    solid = (hu > DENSE_HU) & spread(spread(inside, np.minimum), np.minimum)
    mesh = _reshaped(solid, np.maximum, np.minimum) & inside
    solid, mesh, lung = (mask.astype(np.float32) for mask in (solid, mesh, inside))
    # Four 1-2-1 blurs make about a Gaussian of 4 pixels. Each multiplies by 16, which the last line takes out again.
    for step in (1, 2, 4, 4):
        solid, mesh, lung = blur(solid, step), blur(mesh, step), blur(lung, step)
    dense = np.maximum(solid / np.maximum(lung, 1), blur(mesh, 8) / np.maximum(blur(lung, 8), 1))
    return np.maximum(dense - 0.05, lump), lung / 16**4


def _reshaped(mask: np.ndarray, first: np.ufunc, second: np.ufunc) -> np.ndarray:
    """An opening (minimum first) or a closing by a square of 7 pixels."""
    return spread(spread(spread(spread(mask, first), first, 2), second, 2), second)


def label_slice(
    part: HarmonisedSlice, lung: np.ndarray, model: ParenchymaModel, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """The label and the confidence in percent of each true pixel of `lung`, which is the mask within `part.box`.

    Windows are centred on every `stride`-th pixel, and the pixels between get interpolated probabilities.
    """
    windows, features = _features(part, lung, model, stride)
    tops, lefts = windows.tops, windows.lefts
    found = np.zeros((len(model.class_names) + 2, len(tops), len(lefts)), np.float32)
    found[:-1, windows.wanted[0]] = np.vstack([model.probabilities(features).T, np.minimum(model.novelty(features), 3)])
    dense_share, lung_share = (image[0][np.ix_(tops, lefts)] for image in surroundings(part.hu[None]))
    # A window at the pleura sees less lung, so its features scatter more without the tissue being any stranger.
    found[-2] *= lung_share
    found[-1] = 0 if model.knows_dense_tissue else dense_share
    *probabilities, novelty, dense = (_interpolated(plane, stride, lung) for plane in found)
    labels, best = np.ones(len(novelty), np.uint8), probabilities[0]
    for label, probability in enumerate(probabilities[1:], 2):
        labels[probability > best] = label
        best = np.maximum(best, probability)
    unlike = (novelty > 1) | (dense > 0.5)
    labels[unlike], best[unlike] = len(model.legend), 0
    return labels, np.rint(100 * best).astype(np.uint8)


def class_probabilities(part: HarmonisedSlice, lung: np.ndarray, model: ParenchymaModel, stride: int) -> np.ndarray:
    """The probability of each class (class, pixel) at each true pixel of `lung`, the mask within `part.box`."""
    windows, features = _features(part, lung, model, stride)
    found = np.zeros((len(model.class_names), *windows.wanted.shape[1:]), np.float32)
    found[:, windows.wanted[0]] = model.probabilities(features).T
    return np.array([_interpolated(plane, stride, lung) for plane in found])


def _features(
    part: HarmonisedSlice, lung: np.ndarray, model: ParenchymaModel, stride: int
) -> tuple[Windows, np.ndarray]:
    tops, lefts = (part.nearest(axis, np.arange(0, lung.shape[axis] + stride, stride)) for axis in (0, 1))
    windows = Windows(model.settings.window, tops, lefts, _wanted(lung, stride)[None])
    return windows, window_features(part.framed(windows.size)[None], windows, model.feature_names, model.settings)


def _wanted(lung: np.ndarray, stride: int) -> np.ndarray:
    """The lattice points from which some lung pixel is interpolated."""
    for _ in range(2):
        cells = np.pad(lung, ((0, -len(lung) % stride), (0, 0))).reshape(-1, stride, lung.shape[1])
        lung = (np.pad(cells.any(axis=1), ((0, 1), (0, 0))) | np.pad(cells[:, 1:].any(axis=1), ((1, 0), (0, 0)))).T
    return lung


def _interpolated(plane: np.ndarray, stride: int, lung: np.ndarray) -> np.ndarray:
    shares = (np.arange(stride, dtype=np.float32) / stride)[:, None]
    for _ in range(2):
        plane = np.ascontiguousarray(plane.T)
        plane = (plane[:-1, None] + shares * np.diff(plane, axis=0)[:, None]).reshape(-1, plane.shape[1])
    return plane[: lung.shape[0], : lung.shape[1]][lung]
