"""Training the network whose votes place a fissure.

A sample is one point of a `Layer`, and a patch is a square of 7 x 7 samples. One sample says next to nothing, so the
network learns from its mean vote over a patch. That should be high for a patch that lies on a traced fissure, and low
for a decoy: the same patch moved up or down.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage, special

from lungcad.lungs.fissure import Fissure
from lungcad.lungs.patches import PATCH_REACH
from lungcad.lungs.volume import LungVolume
from lungcad.lungs.votes import Layer, activations, at_samples

HIDDEN = (24, 12)
"""The units in each hidden layer."""
EPOCHS = 24
_REACH_MM, _CLEAR_MM = 44, 6
"""Decoys lie from half of `_CLEAR_MM` to `_REACH_MM` off the fissure.

Patches of the horizontal fissure lie at least `_CLEAR_MM` above the oblique one.
"""
_PATCHES, _DECOYS = 110, 4
"""How many patches are taken from each fissure, and how many decoys for each patch."""
_PATCH_SAMPLES = 25
"""How many of a patch's 49 samples are used. A patch with fewer that can vote is passed over."""
_MOST_TILT = 0.5
"""The greatest mean slope, in mm per mm, of the simulated first guess against the true fissure."""
_LOGIT_SCALE = 12.0
"""Turns a patch's mean vote, which lies between -1 and 1, into log odds."""
_BATCH, _RATE, _DECAY = 32, 0.012, 0.05
"""The places in each step, the first learning rate, and the weight decay."""
_THIN_MM = 1.5
"""Slices closer than this count as thin."""
_THICKER_MM = (3, 5)
"""The thicknesses that are simulated from thin slices."""
_ADDED_NOISE = (40.0, 25.0)
"""The standard deviation in HU that imitates a lower dose, in voxels of 1 mm: on thin slices, and on thick ones."""


def variants(lung: LungVolume, slice_mm: float, rng: np.random.Generator) -> Iterator[LungVolume]:
    """The lung as it is and at a lower dose; and, if its slices are thin, in thicker ones."""
    yield lung
    thin = slice_mm < _THIN_MM
    # The lung has 1 mm voxels, so the noise is smoothed along z over the thickness of one real slice.
    noise = ndimage.uniform_filter1d(rng.standard_normal(lung.values.shape, np.float32), round(slice_mm), axis=0)
    noisy = lung.values + noise * (_ADDED_NOISE[not thin] / noise.std())
    yield LungVolume(noisy.astype(np.int16), lung.inside, lung.grid)
    for mm in _THICKER_MM if thin else ():
        # Average into thick slices, and interpolate linearly back to 1 mm, as a thick scan would be.
        slices = ndimage.uniform_filter1d(noisy, mm, axis=0)[::mm]
        low, share = np.divmod(np.arange(len(noisy)) / mm, 1)
        below, above = (slices.take(low.astype(int) + step, 0, mode="clip") for step in (0, 1))
        values = below + (above - below) * share[:, None, None].astype(np.float32)
        yield LungVolume(values.astype(np.int16), lung.inside, lung.grid)


def examples(lung: LungVolume, fissure: Fissure, floor: Fissure | None, rng: np.random.Generator) -> np.ndarray:
    """The network's inputs for patches on a fissure and for their decoys, shaped (place, patch, sample, input).

    Patch 0 of each place lies on the fissure. `floor` is the oblique fissure, above which a horizontal one must lie.
    """
    # In use, the layer follows a first guess, which is never parallel to the fissure. So it is given a random error
    # here, smooth over 5 cells (20 mm) and scaled to a random mean slope. The cells are 4 mm wide.
    ripple = ndimage.gaussian_filter(rng.standard_normal(fissure.heights.shape), 5)
    error = ripple * rng.uniform(0, _MOST_TILT) / (np.hypot(*np.gradient(ripple, 4.0)).mean())
    layer = Layer.around(lung, fissure.frame, fissure.heights - error, _REACH_MM)
    # The true fissure's height in each column of the layer, and whether the sample there has a vote.
    levels = np.rint(at_samples(error)).astype(int).clip(-_REACH_MM, _REACH_MM) + _REACH_MM
    on = np.take_along_axis(layer.voters, levels[..., None], 2)[..., 0]
    if floor is not None:
        cells = np.stack([*np.indices(fissure.heights.shape), fissure.heights], axis=-1)
        on &= at_samples(floor.above(fissure.frame.to_lps(cells))) > _CLEAR_MM
    # A patch may be centred wherever over 80% of its samples have a vote.
    centres = np.argwhere(ndimage.uniform_filter(on, 2 * PATCH_REACH + 1, np.float32, mode="constant") > 0.8)
    square = np.argwhere(np.ones((2 * PATCH_REACH + 1,) * 2)) - PATCH_REACH
    shifts = np.r_[-_REACH_MM : 1 - _CLEAR_MM // 2, _CLEAR_MM // 2 : _REACH_MM + 1]
    places = []
    for centre in rng.permutation(centres)[:_PATCHES]:
        rows, columns = (centre + square).clip(0, np.array(on.shape) - 1).T
        # Try the fissure itself and then every shift in random order, and keep the first that have enough voters.
        heights = levels[rows, columns] + np.r_[0, rng.permutation(shifts)][:, None]
        at = np.ravel_multi_index((rows, columns, heights), layer.voters.shape, mode="clip")
        voting = layer.voters.reshape(-1)[at]
        patches = np.flatnonzero(voting.sum(axis=1) >= _PATCH_SAMPLES)[: 1 + _DECOYS]
        if len(patches) > _DECOYS and patches[0] == 0:
            places.append([rng.permutation(at[patch][voting[patch]])[:_PATCH_SAMPLES] for patch in patches])
    inputs = layer.inputs(np.array(places, int).reshape(-1))
    return inputs.reshape(len(places), 1 + _DECOYS, _PATCH_SAMPLES, inputs.shape[1])


def train_network(places: np.ndarray, hidden: Sequence[int] = HIDDEN, epochs: int = EPOCHS) -> tuple[np.ndarray, ...]:
    """The weights that best tell the patches of `examples` apart, by Adam (Kingma and Ba 2015) with weight decay."""
    rng, sizes = np.random.default_rng(0), (places.shape[-1], *hidden, 1)
    # The inputs are standardised, by moments from every seventh place.
    mean, spread = (moment(places[::7], axis=(0, 1, 2), dtype=float).astype(np.float32) for moment in (np.mean, np.std))
    network = tuple(
        np.vstack([np.zeros(out), rng.normal(0, count**-0.5, (count, out))]).astype(np.float32)
        for count, out in pairwise(sizes)
    )
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in network]
    batches = np.concatenate([rng.permutation(len(places)) for _ in range(epochs)])
    steps = len(batches) // _BATCH
    for step, batch in enumerate(batches[: steps * _BATCH].reshape(steps, _BATCH), 1):
        gradients = loss_gradients(network, (places[batch] - mean) / spread)[1]
        for weights, (first, second), gradient in zip(network, moments, gradients, strict=True):
            # Running means of the gradient and its square (beta1 = 0.9, beta2 = 0.99), corrected for starting at zero.
            # The learning rate falls evenly to zero.
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            direction = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
            weights -= _RATE * (1 - step / steps) * (direction + _DECAY * weights)
    # Fold the standardising into the first layer, so that the network takes its inputs as they are.
    network[0][1:] /= spread[:, None]
    network[0][0] -= mean @ network[0][1:]
    return network


def loss_gradients(network: tuple[np.ndarray, ...], places: np.ndarray) -> tuple[float, list[np.ndarray]]:
    """The logistic loss of the patches' mean votes, and its gradient for each layer's weights.

    A place's decoys together weigh as much as its patch on the fissure.
    """
    found = activations(network, places.reshape(-1, places.shape[-1]))
    votes = found[-1].reshape(places.shape[:-1])
    signs, shares = np.array([[1] + [-1] * _DECOYS, [1] + [1 / _DECOYS] * _DECOYS], votes.dtype)
    margins = _LOGIT_SCALE * signs * votes.mean(axis=2)
    slopes = -_LOGIT_SCALE * signs * shares * special.expit(-margins) / (len(votes) * places.shape[2])
    # Backpropagation. A vote is v = s / (1 + |s|) of the last layer's sum s, so its derivative is (1 - |v|)^2.
    back, gradients = (slopes[..., None] * (1 - np.abs(votes)) ** 2).reshape(-1, 1), []
    for weights, inputs in zip(network[::-1], found[-2::-1], strict=True):
        gradients.append(np.vstack([back.sum(axis=0), inputs.T @ back]))
        if weights is not network[0]:
            back = back @ weights[1:].T * (inputs > 0)
    return float((shares * np.logaddexp(0, -margins)).sum() / len(votes)), gradients[::-1]
