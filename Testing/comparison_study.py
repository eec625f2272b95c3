"""Outcomes of the comparison for nodules planted in a real scan: `python -m Testing.comparison_study`."""

from collections import Counter, defaultdict
from functools import partial
from itertools import cycle
from typing import get_args

import numpy as np
from scipy import ndimage

from lungcad import Scan, analyze_nodule, read_scan
from lungcad.followup.matching import match_nodule
from lungcad.followup.registration import register
from lungcad.followup.result import Outcome
from lungcad.lungs import lung_labels
from Testing.data import DATA
from Testing.synthetic_prior import LIDC_BREATH, with_balls

OWN_NODULES = [(73.1, 73.8, -191.5), (22.2, -47.6, -171.5), (-46.7, -29.5, -169.0), (75.5, 71.4, -211.5)]
KINDS = ("Stable", "Grown", "New", "New, with a twin 3 mm away")
VESSEL_HU = -200
SEEDS, PER_SCAN, APART_MM, SOLID_HU = (21, 22, 23), 40, 38, 20


def places(scan, rng, least_hu=-np.inf):
    coarse = np.s_[:, ::4, ::4]
    deep = ndimage.binary_erosion(lung_labels(scan)[coarse] > 0, iterations=2)
    inside = np.argwhere(deep & (scan.array[coarse] > least_hu))
    chosen = list(OWN_NODULES)
    for point in scan.grid.crop(coarse).to_lps(rng.permutation(inside)[:5000]):
        if np.linalg.norm(np.subtract(chosen, point), axis=1).min() > APART_MM:
            chosen.append(point)
    return chosen[len(OWN_NODULES) :][:PER_SCAN]


def planted(scan, rng):
    """The current and the prior scan, and each nodule's kind, centre and diameter."""
    nodules = [(kind, point, rng.uniform(5, 12)) for kind, point in zip(cycle(KINDS), places(scan, rng))]
    now, before = [(point, size, SOLID_HU) for _, point, size in nodules], []
    for kind, point, size in nodules:
        if kind in KINDS[:2]:
            before.append((point, size if kind == "Stable" else 0.7 * size, SOLID_HU))
        elif kind == KINDS[3]:
            direction = rng.normal(size=3)
            before.append((point + direction / np.linalg.norm(direction) * (size + 3), size, SOLID_HU))
            now.append(before[-1])
    return with_balls(scan, now), LIDC_BREATH.apply(with_balls(scan, before)), nodules


def new_on_vessels(scan, rng):
    """The outcome for each of some new nodules that are centred on a vessel."""
    balls = [(point, rng.uniform(5, 12), SOLID_HU) for point in places(scan, rng, VESSEL_HU)]
    prior = LIDC_BREATH.apply(scan)
    registration, outline = register(with_balls(scan, balls), prior), partial(analyze_nodule, prior)
    return [match_nodule(registration, tuple(point), size, outline).outcome for point, size, _ in balls]


def main():
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003")
    outcomes, errors_mm = defaultdict(Counter), []
    for seed in SEEDS:
        outcomes["New, on a vessel"].update(new_on_vessels(scan, np.random.default_rng(seed)))
        current, prior, nodules = planted(scan, np.random.default_rng(seed))
        mirrored = Scan.from_array(prior.array[:, :, ::-1], prior.grid)
        for earlier in (prior, mirrored) if seed == SEEDS[0] else (prior,):
            registration = register(current, earlier)
            for kind, point, size in nodules:
                found = match_nodule(registration, tuple(point), size, partial(analyze_nodule, earlier))
                outcomes[kind if earlier is prior else "Any, with the prior mirrored"][found.outcome] += 1
                if earlier is prior and found.outcome != "uncertain":
                    errors_mm.append(np.linalg.norm(LIDC_BREATH.to_prior(point) - found.point))
    print("| Nodule |", " | ".join(get_args(Outcome)), "|\n|---|---|---|---|---|")
    for kind, counts in outcomes.items():
        print(f"| {kind} |", " | ".join(str(counts[outcome]) for outcome in get_args(Outcome)), "|")
    print(f"\nError of the place: median {np.median(errors_mm):.1f} mm, greatest {max(errors_mm):.1f} mm")


if __name__ == "__main__":
    main()
