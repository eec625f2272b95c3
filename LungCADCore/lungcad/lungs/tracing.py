"""Moving the atlas's fissures onto those that the CT shows: a wide, coarse search, and then a close fit.

Where a constant names no source, it was chosen by trial on the chests of docs/anatomy.md.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from lungcad.lungs.fissure import Fissure
from lungcad.lungs.patches import Patches
from lungcad.lungs.prior import Prior
from lungcad.lungs.surface import Fit, Surface
from lungcad.lungs.volume import LungVolume
from lungcad.lungs.votes import Layer, Network

_SEARCH_MM, _SEARCH_STRIDE, _SEARCH_SLOPES, _SEARCH_MODES = 64, 2, 6, 40
"""The wide search: its reach on either side of the atlas, its step in cells, its steps of tilt, and its modes."""
_REFINE_MM, _REFINE_SLOPES = 22, 3
"""The close fit: its reach on either side of the best surface, and its steps of tilt each way."""
_SPARE_MM, _SPARE_CELLS = 4, 2
"""Kept beyond the lung's points: in height for the lung between them, and sideways for the blurs and the patches."""
_TEMPERING = 0.6
"""The weight of each patch's evidence, for patches 8 mm apart. It is under 1, as neighbours overlap and err together.
"""
_RIVALS = 4
"""The most surfaces that the wide search keeps."""
_RIVAL_MERIT = 12.0
"""A rival whose merit is lower by this much gets 1 / e of the weight."""
_FOUND_MERIT = 25.0
"""About the most that a surface reaches by chance, in a lung without that fissure."""
_APART_MM = 8.0
"""Two surfaces differ where their heights are further apart than this."""
_CLEAR_OF_OBLIQUE_MM = 4.0
"""The horizontal fissure is sought only this far above the oblique one, whose sheet would attract it."""
_SNAP_MM, _SNAP_CELLS = 4, 1.5
"""The largest last step onto the sheet, and the sigma of the blur that keeps those steps smooth."""
_SEEN_SCORE, _GAP_SCORE = 2.5, 1.5
"""The scores, in standard deviations, from which a cell shows the bright sheet, and a gap between the vessels."""
_SEEN_ERROR_MM, _GAP_ERROR_MM = 2.0, 12.0
"""The standard error of the surface where its sheet is seen, and where only a gap between vessels is."""

Rivals = list[tuple[float, Surface]]
"""Surfaces that really differ, each after its merit; the best first."""


def trace_fissures(lung: LungVolume, points: np.ndarray, priors: Sequence[Prior], network: Network) -> list[Fissure]:
    """The fissures of one lung, in the order of their priors. The oblique one comes first.

    `points` fill the lung a few mm apart, in LPS.
    """
    oblique, *others = (_Tracer(lung, points, network, prior) for prior in priors)
    rivals = oblique.search()
    if not others:
        return [oblique.finish(rivals)]
    # The horizontal fissure and the top of the oblique one can pass for one fissure, but the true pair explains more.
    (horizontal,) = others
    serious = rivals[:1] + [rival for rival in rivals[1:] if rival[0] > max(_FOUND_MERIT, rivals[0][0] / 3)]
    pairs = [(surface, horizontal.search(oblique.prior.guess(surface.heights))) for _, surface in serious]
    pairs.sort(key=lambda pair: -pair[0].merit - pair[1][0][0])
    floor = oblique.finish([(surface.merit + own[0][0] - pairs[0][1][0][0], surface) for surface, own in pairs])
    return [floor, horizontal.finish(pairs[0][1], floor)]


class _Tracer:
    """One fissure of one lung. Where a `floor` is given, only the lung above that fissure counts."""

    def __init__(self, lung: LungVolume, points: np.ndarray, network: Network, prior: Prior) -> None:
        self.lung, self.network, self.prior = lung, network, prior
        self._places = prior.frame.to_index(points)
        layer, ends = self._layer(prior.shapes.mean, _SEARCH_MM)
        self._patches = Patches.of(layer.votes(network), layer.voters, _SEARCH_STRIDE, _SEARCH_SLOPES).padded(ends)

    def search(self, floor: Fissure | None = None) -> Rivals:
        """The best few surfaces. Each loses a point of merit for each point of a bronchus that it cuts off."""
        shapes = self.prior.shapes
        fit = Fit(shapes, _SEARCH_MODES, self._above(floor, self._patches, shapes.mean), shapes.mean, _TEMPERING)
        found = [replace(one, cost=one.cost + self.prior.crossings(one.heights)) for one in fit.search()]
        rivals: list[Surface] = []
        for surface in sorted(found, key=lambda surface: -surface.merit):
            if len(rivals) < _RIVALS and all(_differ(surface, rival) for rival in rivals):
                rivals.append(surface)
        return [(rival.merit, rival) for rival in rivals]

    def finish(self, rivals: Rivals, floor: Fissure | None = None) -> Fissure:
        """Refine the first of the rivals, and say where it was seen and how far off it may be."""
        prior, best = self.prior, rivals[0][1]
        merits, surfaces = np.array([merit for merit, _ in rivals]), np.array([one.heights for _, one in rivals])
        if best.merit < _FOUND_MERIT:
            beliefs = special.softmax(np.r_[_FOUND_MERIT, merits] / _RIVAL_MERIT)
            return prior.guess(np.average([prior.shapes.mean, *surfaces], axis=0, weights=beliefs))
        heights, tempering = best.heights, _TEMPERING / _SEARCH_STRIDE**2
        known = np.kron(best.gains > _TEMPERING, np.ones((_SEARCH_STRIDE,) * 2))[: len(heights), : heights.shape[1]] > 0
        for _ in range(2):
            guess, (layer, ends) = heights, self._layer(heights, _REFINE_MM)
            patches = Patches.of(layer.votes(self.network), layer.voters, 1, _REFINE_SLOPES).padded(ends)
            patches = self._above(floor, patches, guess)
            surface = Fit(prior.shapes, len(prior.shapes.modes), patches, guess, tempering).refine(known)
            heights, known = surface.heights, surface.gains > tempering

        sheets = self._above(floor, Patches.of(layer.sheet(), layer.voters, 1, 1).padded(ends), guess)
        offsets, scores = _nearest_sheet(sheets, heights - guess)
        heights, in_lung, seen = heights + offsets, sheets.cover[..., _REFINE_MM] > 0.4, scores > _SEEN_SCORE
        in_gap = ndimage.gaussian_filter(surface.gains, 1) > (_GAP_SCORE - 1) * tempering
        cells = _SEARCH_STRIDE * np.argwhere(((seen | in_gap) & in_lung)[::_SEARCH_STRIDE, ::_SEARCH_STRIDE])
        at = tuple(cells.T)
        doubts = prior.shapes.given(cells, heights[at], np.where(seen[at], _SEEN_ERROR_MM, _GAP_ERROR_MM)).doubts
        rivalry = np.average((surfaces - best.heights) ** 2, axis=0, weights=special.softmax(merits / _RIVAL_MERIT))
        return prior.fissure(heights, np.sqrt(doubts**2 + rivalry), seen, in_lung, found=True)

    def _layer(self, heights: np.ndarray, reach_mm: int) -> tuple[Layer, np.ndarray]:
        """The layer over the cells that have lung within reach, and how many cells (axis, end) it leaves out."""
        size = np.array(heights.shape)
        cells = np.rint(self._places[:, :2]).astype(int).clip(0, size - 1)
        near = np.abs(self._places[:, 2] - heights[tuple(cells.T)]) < reach_mm + _SPARE_MM
        cells = cells[near] if near.any() else cells
        low = (cells.min(axis=0) - _SPARE_CELLS).clip(0) // _SEARCH_STRIDE * _SEARCH_STRIDE
        high = np.minimum((cells.max(axis=0) + _SPARE_CELLS) // _SEARCH_STRIDE * _SEARCH_STRIDE + _SEARCH_STRIDE, size)
        box = tuple(map(slice, low, high))
        layer = Layer.around(self.lung, self.prior.frame.crop((*box, slice(None))), heights[box], reach_mm)
        return layer, np.stack([low, size - high], axis=1)

    def _above(self, floor: Fissure | None, patches: Patches, guess: np.ndarray) -> Patches:
        if floor is None:
            return patches
        places = np.moveaxis(np.indices(patches.cover.shape), 0, -1) * [patches.stride, patches.stride, 1.0]
        places[..., 2] += guess[:: patches.stride, :: patches.stride, None] - patches.reach_mm
        return patches.only(floor.above(self.prior.frame.to_lps(places)) > _CLEAR_OF_OBLIQUE_MM)


def _differ(one: Surface, other: Surface) -> bool:
    """Whether a tenth of what speaks for one surface lies well away from the other."""
    apart = np.abs(one.heights - other.heights)[::_SEARCH_STRIDE, ::_SEARCH_STRIDE] > _APART_MM
    return bool(one.gains.clip(0)[apart].sum() > 0.1 * one.gains.clip(0).sum())


def _nearest_sheet(sheets: Patches, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the small step onto the bright sheet that the modes are too stiff to make; and its score there."""
    at = (np.rint(heights).astype(int)[..., None] + np.arange(-_SNAP_MM, _SNAP_MM + 1)).clip(-_REFINE_MM, _REFINE_MM)
    levels = at - heights[..., None]
    cover, scores = (np.take_along_axis(part, at + _REFINE_MM, 2) for part in (sheets.cover, sheets.best))
    # The score of a patch that juts out of the lung is scaled to that of a whole one.
    scores = scores / np.sqrt(cover.clip(0.3))
    weights = (scores - _SEEN_SCORE).clip(0) ** 2
    pull, total = (ndimage.gaussian_filter(part.sum(axis=2), _SNAP_CELLS) for part in (weights * levels, weights))
    offsets = pull / (total + 1)
    there = np.where(np.abs(levels - offsets[..., None]) < 1, scores, 0).max(axis=2)
    inside = (cover.max(axis=2) > 0.2).astype(np.float32)
    return offsets, ndimage.gaussian_filter(there * inside, 1) / ndimage.gaussian_filter(inside, 1).clip(0.05)
