"""The organs around the lungs, as they differ between patients. None of what is drawn here is lung.

A few chests show few aortas and abdomens, and a network takes any other for a mass. The ranges are our choice.
"""

import numpy as np

from lungcad.learning.lungs.view import View, ramp
from lungcad.lungs.network import OWN_PLANE, PIXEL_MM

Generator = np.random.Generator

_FAT_FROM_HU, _MUSCLE_HU, _BLOOD_HU = -200, 30, 45
_MOST_CONTRAST_HU = 200
"""What contrast medium adds to blood in a routine chest CT. Cortical bone is denser, and stays visible without it."""


def other_aorta(view: View, rng: Generator) -> None:
    """An aorta up to 14 mm wider, that reaches about 5 mm deeper into the lung, and mostly holds no contrast medium."""
    if view.aorta_mm.min() > 15:  # out of reach
        return
    shift = np.rint(rng.normal(0, 5 / PIXEL_MM, 2)).astype(int)
    beyond_mm = np.minimum(view.aorta_mm, np.roll(view.aorta_mm, shift, (1, 2)))
    beyond_mm -= rng.uniform(-1, 7) + rng.uniform(0, 2.5) * view.noise(rng, 40)
    inside = ramp(-beyond_mm / PIXEL_MM)
    added = inside * view.lung_with_edge()
    former = ramp((2 - view.aorta_mm) / PIXEL_MM) * (view.hu > _FAT_FROM_HU)  # with 2 mm for the error of its marks
    blood_hu = rng.uniform(25, 55) if rng.random() < 0.8 else rng.uniform(80, 300)
    grain_hu = rng.uniform(2, 10) * view.noise(rng, 1)
    view.hu += np.maximum(added, former) * (blood_hu + grain_hu - view.hu) * view.scanned()
    view.air *= 1 - added[OWN_PLANE]
    view.lung *= 1 - added
    view.aorta_mm = np.minimum(view.aorta_mm, beyond_mm)
    view.emphasis += inside[OWN_PLANE]


def without_contrast(view: View, rng: Generator) -> None:
    """The heart, vessels, liver and spleen brought near the density of plain blood. Marrow fades with them."""
    view.hu -= rng.uniform(0.6, 1) * (view.hu - _BLOOD_HU).clip(0, _MOST_CONTRAST_HU)


def lean(view: View, rng: Generator) -> None:
    """A patient with little fat to part the organs."""
    view.hu += rng.uniform(0.3, 0.9) * (_MUSCLE_HU - view.hu).clip(0) * ramp((view.hu - _FAT_FROM_HU) / 100)


def bowel_gas(view: View, rng: Generator) -> None:
    """Loops of gas or mottled stool, from a few bubbles to a distended stomach and colon."""
    if not view.abdomen.any():
        return
    width_mm = rng.choice([12, 40])
    pattern = view.noise(rng, width_mm)
    gas = ramp((pattern - rng.uniform(-0.3, 1.5)) * width_mm / 2) * view.abdomen
    if rng.random() < 0.5:  # walls between the loops, where a second pattern crosses zero
        gas *= ramp(np.abs(view.noise(rng, 12)) * 6 - 0.3)
    if rng.random() < 0.3:  # stool
        gas *= (rng.uniform(0.6, 1.1) + rng.uniform(0.1, 0.3) * view.noise(rng, 2)).clip(0, 1)
    view.hu += gas * (-1000 - view.hu)
    view.air += gas[OWN_PLANE] * (1 - view.air)
