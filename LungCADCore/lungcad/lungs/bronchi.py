"""Following the small bronchi onwards from the wide ones.

Growing a region leaks wherever a wall is faint. Here only lines are followed, those along which a wall shows more than
it does by chance in this lung, and the lumen is then drawn around them. A mistake costs one thin twig, never a flood.

The constants were chosen by trial on three thin-slice chests, for the most branches without false twigs.
"""

import numpy as np
from scipy.sparse import csgraph

from lungcad.lungs.branching import voxel_graph
from lungcad.lungs.lumen import ball_steps, enclosure_hu, wall_hu

_HANDICAPS_HU = {2.8: 0, 4.6: 130, 7.0: 300}
"""For each reach of a ring in mm, the HU taken off its wall. A wide ring must be denser, as vessels can form one."""
_DENSEST_LUMEN_HU = -600
"""A walk enters no denser voxel. Blur makes a small lumen read far above air."""
_CHANCE_PERCENTILE, _LEAST_CHANCE_HU = 98.5, 100.0
"""A wall counts if this share of the lung is less enclosed. At 97.5, false twigs appear on thin slices."""
_STRAIGHT_STEPS = 3
"""A voxel's wall is judged along a line of itself and this many voxels before it."""
_LINE_CHANCE = 0.55
"""Along a line, chance builds about this share of the wall that it builds around one voxel."""
_GAINS = (-1.5, 1.0)
"""A voxel's gain is its wall in units of chance, less 1, within these limits."""
_TOP_CREDIT = 1.5
"""The most credit that a walk can save up, which limits the gap in a wall that it can cross."""
_LEAST_BRANCH_GAIN = 3.0
"""A line is kept if its voxels' gains add up to this much, beyond the lines that are kept already."""
_CLAIMED_MM = 3.0
"""A kept line claims the voxels this near, so that one bronchus is not traced twice."""
_MOST_CANDIDATES = 200_000
"""Bounds the time that a walk can take."""
_UNMEASURED = np.iinfo(np.int16).min


def small_bronchi(values: np.ndarray, wide: np.ndarray, lung: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of the centre lines that lead on from `wide`, and how many HU the wall rises around each.

    `wide` and `lung`, a sample of the lungs' voxels, are flat indices into `values`.
    """
    chance_hu = max(_LEAST_CHANCE_HU, np.percentile(enclosure_hu(values, lung, _HANDICAPS_HU), _CHANCE_PERCENTILE))
    voxels, walls_hu = _candidates(values, wide, chance_hu)
    # A step costs less the higher the wall around it, so the cheapest paths run along the middles of bronchi.
    order, parents = _cheapest_paths(values.shape, voxels, np.exp(-(walls_hu / chance_hu).clip(-2, 6) / 2), wide)
    behind = [np.arange(len(voxels))]
    for _ in range(_STRAIGHT_STEPS):
        behind.append(parents[behind[-1]])
    gains = (wall_hu(values, voxels[np.array(behind)], _HANDICAPS_HU) / (_LINE_CHANCE * chance_hu) - 1).clip(*_GAINS)
    totals = [0.0] * len(voxels)
    for voxel, parent, gain in zip(order.tolist(), parents[order].tolist(), gains[order].tolist(), strict=True):
        if parent != voxel:
            totals[voxel] = totals[parent] + gain
    lines = _best_lines(values.shape, voxels, parents, np.array(totals), wide)
    return voxels[lines], walls_hu[lines].clip(0)


def _cheapest_paths(
    shape: tuple[int, ...], voxels: np.ndarray, costs: np.ndarray, wide: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels in order of their cost from `wide`, and the one before each. A start comes before itself."""
    graph, starts = voxel_graph(voxels, shape), np.flatnonzero(np.isin(voxels, wide))
    graph.data *= costs[graph.col]
    distances, parents, _ = csgraph.dijkstra(graph.tocsr(), indices=starts, return_predecessors=True, min_only=True)
    return np.argsort(distances), np.where(parents < 0, np.arange(len(voxels)), parents)


def _candidates(values: np.ndarray, wide: np.ndarray, chance_hu: float) -> tuple[np.ndarray, np.ndarray]:
    """The rim of `wide` and all that a walk from it reaches, with their walls. Walls give credit, and gaps take it."""
    steps, walls_hu = ball_steps(1.8, values.shape), np.full(values.size, _UNMEASURED, np.int16)
    free = np.ones(values.size, bool)
    free[wide] = False
    front = wide[free[wide[:, None] + ball_steps(1, values.shape)].any(axis=1)]
    np.less(values.reshape(-1), _DENSEST_LUMEN_HU, out=free)
    free[wide], walls_hu[front] = False, enclosure_hu(values, front, _HANDICAPS_HU)
    found, credits = [front], np.full(len(front), _TOP_CREDIT / 2)
    while len(front) and sum(map(len, found)) < _MOST_CANDIDATES:
        order = np.argsort(-credits)
        near, credits = (front[order, None] + steps).ravel(), credits[order].repeat(len(steps))
        new = free[near]
        front, richest = np.unique(near[new], return_index=True)
        unmeasured = front[walls_hu[front] == _UNMEASURED]
        walls_hu[unmeasured] = enclosure_hu(values, unmeasured, _HANDICAPS_HU)
        gains = np.minimum(walls_hu[front] / chance_hu - 1, _GAINS[1])
        credits = np.minimum(credits[new][richest] + gains, _TOP_CREDIT)
        front, credits = front[credits > 0], credits[credits > 0]
        free[front] = False
        found.append(front)
    voxels = np.sort(np.concatenate(found))
    return voxels, walls_hu[voxels]


def _best_lines(
    shape: tuple[int, ...], voxels: np.ndarray, parents: np.ndarray, totals: np.ndarray, wide: np.ndarray
) -> np.ndarray:
    """Which voxels lie on a kept line. The richest comes first, and each must gain enough away from those before it."""
    around, claimed = ball_steps(_CLAIMED_MM, shape), np.zeros(np.prod(shape), bool)
    for step in around:
        claimed[wide + step] = True
    ends = (totals >= _LEAST_BRANCH_GAIN) & (totals > totals[parents])
    ends[parents[ends]] = False
    kept = np.zeros(len(voxels), bool)
    for end in sorted(np.flatnonzero(ends), key=lambda voxel: -totals[voxel]):
        line = [end]
        while not claimed[voxels[line[-1]]]:
            line.append(parents[line[-1]])
        if totals[end] - totals[line[-1]] >= _LEAST_BRANCH_GAIN:
            while parents[line[-1]] != line[-1] and not kept[line[-1]]:
                line.append(parents[line[-1]])
            kept[line] = True
            claimed[voxels[line, None] + around] = True
    return kept
