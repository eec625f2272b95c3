"""What training views are cut from: outlined nodules, lesions to paste, and real lung to paste them into."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage

from lungcad.learning.lidc.network import surroundings
from lungcad.nodule.outline.network import WINDOW_HU
from lungcad.numeric.masks import bounding_box

_CLEARANCE_MM = 7.0
"""A place that should hold no nodule lies at least this far from every marked voxel."""
_KEPT_PLACES = 20_000
"""How many places of each kind a chest keeps, to limit memory."""


@dataclass(frozen=True, eq=False)
class Lesion:
    """A nodule without its surroundings."""

    opacity: np.ndarray
    """How much of each voxel's air it replaces with tissue."""
    inside: np.ndarray
    spacing_mm: np.ndarray

    @cached_property
    def voxels(self) -> np.ndarray:
        """The indices of up to 2,000 of its voxels."""
        voxels = np.argwhere(self.inside >= 0.5)
        return voxels[np.random.default_rng(0).choice(len(voxels), min(len(voxels), 2000), replace=False)]

    @property
    def extent_mm(self) -> float:
        """The longest side of its bounding box."""
        return float(((np.ptp(self.voxels, axis=0) + 1) * self.spacing_mm).max())

    @cached_property
    def depth_mm(self) -> np.ndarray:
        """How far each voxel lies beneath its surface."""
        to_outside_mm = ndimage.distance_transform_edt(self.inside >= 0.5, self.spacing_mm).astype(np.float32)
        return np.maximum(to_outside_mm - self.spacing_mm.min() / 2, 0, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Outlined:
    """An axial image with a nodule's consensus outline."""

    hu: np.ndarray
    inside: np.ndarray
    spacing_mm: np.ndarray
    marked: np.ndarray
    """Every voxel that any reader put in any nodule."""
    agreement: float = 1.0
    """The presence that the network should give it: less than 1 if few readers marked it."""

    @cached_property
    def plain(self) -> np.ndarray:
        """The image with its nodules painted out."""
        return surroundings.paint_out(self.hu, self.marked)

    @cached_property
    def is_free(self) -> bool:
        """Whether it touches no wall, so that it can be lifted out: 85% of what is painted over it is aerated lung."""
        return bool(np.percentile(self.plain[self.marked], 85) < -600)

    @cached_property
    def lesion(self) -> Lesion:
        """The nodule lifted out of its slab, with five slices added at each end in which it fades away."""
        alpha = surroundings.opacity(self.hu, self.plain)
        alpha = surroundings.fade_out(alpha, 5, self.spacing_mm[0], np.random.default_rng(0))
        inside, box = np.pad(self.inside, ((5, 5), (0, 0), (0, 0))), bounding_box(alpha != 0)
        return Lesion(np.pad(alpha[box], 1), np.pad(inside[box], 1).astype(np.float32), self.spacing_mm)

    def continued(self, rng: np.random.Generator, with_nodule: bool = True) -> "Outlined":
        """A slab with lung added above and below.

        Views of the same slab without its nodule keep the network from taking the seams for a sign of one.
        """
        step_mm = self.spacing_mm[0]
        # Add at least 14 mm at each end, and enough for 38 mm in all: a click's first view is 35 mm high.
        slices = int(np.ceil(max(14.0, 19 - len(self.hu) * step_mm / 2) / step_mm))
        # The added lung drifts sideways by about 0.35 mm for each mm of height.
        hu = surroundings.continue_lung(self.plain, slices, rng.normal(0, 0.35, 2) * step_mm / self.spacing_mm[1])
        inside = np.pad(self.inside & with_nodule, ((slices, slices), (0, 0), (0, 0)))
        if with_nodule:
            alpha = surroundings.fade_out(surroundings.opacity(self.hu, self.plain), slices, step_mm, rng)
            hu += alpha * np.maximum(surroundings.TISSUE_HU - hu, 0)
            hu[slices:-slices] = self.hu
        return replace(self, hu=hu, inside=inside, marked=inside)

    def turned(self, angle: float) -> "Outlined":
        """The image rotated in its plane by an angle in radians; or as it was, if that would lose a tiny outline."""
        hu, inside = np.split(turn(np.concatenate([self.hu, self.inside]), angle), 2)
        return replace(self, hu=hu, inside=inside) if (inside >= 0.5).any() else self


@dataclass(frozen=True, eq=False)
class Background:
    """Real anatomy, with places in it that are clear of the marked nodules."""

    hu: np.ndarray
    lung: np.ndarray
    marked: np.ndarray
    """Every voxel that is or may be part of a lesion."""
    spacing_mm: np.ndarray

    @cached_property
    def places_pos(self) -> dict[str, np.ndarray]:
        """Positions in the lung, on its vessels, on the pleura, and in the organs and chest wall next to it."""
        # Voxels about 1.6 mm apart are enough to choose places from.
        strides = np.maximum(np.round(1.6 / self.spacing_mm), 1).astype(int)
        hu, lung, marked = (a[:: strides[0], :: strides[1], :: strides[2]] for a in (self.hu, self.lung, self.marked))
        step_mm = strides * self.spacing_mm

        def near(mask: np.ndarray, reach_mm: float) -> np.ndarray:
            return ndimage.maximum_filter(mask, 2 * np.ceil(reach_mm / step_mm).astype(int) + 1)

        clear = ~near(marked, _CLEARANCE_MM)
        # Within the lung, what is above -450 HU is mostly vessel. An organ is soft tissue within 25 mm of the lung.
        kinds = {
            "lung": lung,
            "vessel": lung & (hu > -450),
            "pleura": lung & near(~lung, 1),
            "organ": ~lung & (hu > -200) & near(lung, 25),
        }
        rng = np.random.default_rng(0)
        found = {kind: np.flatnonzero(mask & clear if (mask & clear).any() else clear) for kind, mask in kinds.items()}
        kept = {kind: rng.choice(at, min(len(at), _KEPT_PLACES)) for kind, at in found.items()}
        return {kind: np.array(np.unravel_index(at, hu.shape)).T * step_mm for kind, at in kept.items()}

    def place(self, kind: str, rng: np.random.Generator) -> np.ndarray:
        """A random position of one kind of `places_pos`, moved by up to half a millimetre along each axis."""
        places_pos = self.places_pos[kind]
        return places_pos[rng.integers(len(places_pos))] + rng.uniform(-0.5, 0.5, 3)

    def voxels_at(self, voxels_pos: np.ndarray) -> tuple[np.ndarray, ...]:
        """An index of the nearest voxels."""
        return tuple(np.clip(voxels_pos / self.spacing_mm + 0.5, 0, np.array(self.hu.shape) - 1).astype(int).T)


def windowed(hu: np.ndarray) -> np.ndarray:
    """Values limited as the network sees them."""
    return np.clip(hu, *WINDOW_HU, dtype=np.float32)


def turn(slices: np.ndarray, angle: float) -> np.ndarray:
    """Slices rotated about their middle by an angle in radians. The corners are filled by mirroring."""
    cos, sin, aspect = np.cos(angle), np.sin(angle), slices.shape[1] / slices.shape[2]
    matrix = torch.tensor([[[cos, -sin * aspect, 0], [sin / aspect, cos, 0]]], dtype=torch.float32)
    values = torch.from_numpy(slices.astype(np.float32))[None]
    grid = torch.nn.functional.affine_grid(matrix, list(values.shape), align_corners=False)
    return torch.nn.functional.grid_sample(values, grid, "bilinear", "reflection", align_corners=False)[0].numpy()
