"""The default labels of one slice: density gives each lesion's extent, and the texture around it its kind.

The constants are our choice, on the training patches and twelve chests.
"""

from threading import Lock

import numpy as np

from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.harmonise import lung_box
from lungcad.parenchyma.haze import haze_levels
from lungcad.parenchyma.holes import find_holes
from lungcad.parenchyma.labelling import class_probabilities
from lungcad.parenchyma.legend import CLE, NL, NOT_PARENCHYMA, OPACITY, PLE
from lungcad.parenchyma.model import ParenchymaModel
from lungcad.parenchyma.opacities import find_opacities

_ACROSS_SLICES_MM = 0.8
"""The SD of the Gaussian across thin slices, which makes the blur about the same in all directions."""
BORDER_MM = 2.5
"""How far above and below itself the lung's border makes the lung look hazy."""
_TEXTURE_STEP_MM = 5.0
"""Windows are 22 mm wide, so their texture is classified only on slices at least this far apart."""
_SUSPECTED_PERCENT = 35
"""Faint holes count where the texture is emphysema with at least this probability."""
_SURE_HU = 40
"""A voxel this far from the level of a hole's edge has full confidence: about four times the noise."""


class LesionLabeller:
    """Labels the slices of one scan, in any order and from any thread. `finishing.finish` completes them."""

    def __init__(self, density: NormalisedScan, model: ParenchymaModel, stride: int) -> None:
        self.density, self._model, self._stride = density, model, stride
        slicing = density.slicing
        self._images, self._sides = slicing.view(slicing.scan.array), slicing.view(density.lungs)
        self._slice_mm, self._pixel_mm = slicing.reach_mm[0], slicing.reach_mm[1:]
        self.haze_hu = haze_levels(density)
        self._texture_step = max(1, int(np.ceil(_TEXTURE_STEP_MM / self._slice_mm)))
        self._textures: dict[int, np.ndarray] = {}
        self._locks: dict[int, Lock] = {}

    def label_slice(self, index: int, labels: np.ndarray, confidence: np.ndarray) -> None:
        """Fill in the labels, and the confidence in percent, of one slice of `Slicing.view` that holds lung."""
        box = lung_box(self._sides[index], self._pixel_mm)
        sides, hu = np.ascontiguousarray(self._sides[index][box])[None], self._averaged(index, box)[None]
        lung = sides > 0
        suspected, severe = self._texture_near(index, box)
        holes = find_holes(hu, sides, suspected, self._pixel_mm)
        around, inner = self._around(index, box), self._inner(index, box)
        dense = find_opacities(hu, around, lung, inner, self.haze_hu[box[0]], self._pixel_mm)
        found = lung * np.uint8(NL)
        found[holes.emphysema] = CLE
        found[holes.emphysema & severe] = PLE
        found[dense.structures | holes.bronchi] = NOT_PARENCHYMA
        found[dense.opaque] = OPACITY
        margin_hu = np.where(holes.emphysema, holes.depth_hu, -holes.depth_hu)
        percent = (50 + margin_hu * np.float32(50 / _SURE_HU)).clip(50, 100).astype(np.uint8)
        labels[box], confidence[box] = found[0], (percent * (lung & (found <= PLE)))[0]

    def _near(self, index: int, reach: int) -> range:
        return range(max(index - reach, 0), min(index + reach + 1, len(self._sides)))

    def _averaged(self, index: int, box: tuple[slice, ...]) -> np.ndarray:
        """The normalised slice, averaged with its neighbours if they are thin and contiguous."""
        reach = int(2 * _ACROSS_SLICES_MM / self._slice_mm)
        hu, total = self.density.slice(index)[box].astype(np.float32), np.float32(1)
        for other in self._near(index, reach):
            if other != index:
                # Only lung is averaged in, so that the diaphragm does not thicken the border.
                weight = np.exp(-0.5 * ((other - index) * self._slice_mm / _ACROSS_SLICES_MM) ** 2, dtype=np.float32)
                weights = (self._sides[other][box] > 0) * weight
                hu += weights * self.density.slice(other)[box]
                total = total + weights
        return hu / total

    def _around(self, index: int, box: tuple[slice, ...]) -> np.ndarray:
        """The normalised slices a little above and below. Thick or gapped slices have none."""
        near = self._near(index, int(2 * _ACROSS_SLICES_MM / self._slice_mm))
        return np.array([self.density.slice(other)[box] for other in (near[0], near[-1]) if other != index])

    def _inner(self, index: int, box: tuple[slice, ...]) -> np.ndarray:
        """Where the slices a little above and below are lung too."""
        near = self._near(index, int(np.ceil(BORDER_MM / self._slice_mm)))
        return ((self._sides[near[0]][box] > 0) & (self._sides[near[-1]][box] > 0))[None]

    def _texture_near(self, index: int, box: tuple[slice, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Where an adjacent classified slice suspects emphysema, and where those around call it PLE, not CLE."""
        step = self._texture_step
        reach = 2 * step - 1 if np.isfinite(self._slice_mm) else 0
        suspected = np.zeros((1, *self._sides[index][box].shape), bool)
        votes = np.zeros(suspected.shape, np.int32)
        for other in self._near(index, reach):
            if other % step == 0:
                mild, severe = self._texture(other)[:, box[0], box[1]]
                votes += np.int32(2 * step - abs(other - index)) * (severe - mild)
                if abs(other - index) < step:
                    suspected |= mild + severe >= _SUSPECTED_PERCENT
        return suspected, votes > 0

    def _texture(self, index: int) -> np.ndarray:
        """The probabilities of CLE and of PLE in one slice, in percent."""
        with self._locks.setdefault(index, Lock()):
            if index not in self._textures:
                lung = np.ascontiguousarray(self._sides[index] > 0)
                percent = np.zeros((2, *lung.shape), np.int8)
                if lung.any():
                    part = self.density.harmoniser.apply(self._images[index], lung)
                    found = class_probabilities(part, lung[part.box], self._model, self._stride)
                    for plane, values in zip(percent, found[1:], strict=True):
                        plane[part.box][lung[part.box]] = np.rint(100 * values)
                self._textures[index] = percent
        return self._textures[index]
