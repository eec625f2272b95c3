"""Everything that follows from an outline without a trained model."""

from dataclasses import dataclass

import numpy as np

from lungcad.nodule.features import Features
from lungcad.nodule.measure.diameters import PlaneChoice, Sections, choose_plane, diameters_in
from lungcad.nodule.measure.shape import Shape, shape_of
from lungcad.nodule.measure.surface import surface_of
from lungcad.nodule.outline.drawing import Outline
from lungcad.nodule.result import Surface
from lungcad.scan import Scan
from lungcad.scan.info import Sex


@dataclass(frozen=True, eq=False)
class Description:
    scan: Scan
    outline: Outline
    shape: Shape
    surface: Surface
    sections: Sections
    plane: PlaneChoice
    features: Features


def describe(scan: Scan, outline: Outline, age_years: float | None = None, sex: Sex | None = None) -> Description:
    """Describe an outline in an axial scan."""
    shape = shape_of(scan, outline)
    surface, sections = surface_of(shape), body_sections(shape)
    plane = choose_plane(sections, shape.slice_mm)
    features = Features(shape, surface, diameters_in(sections, plane), age_years, sex)
    return Description(scan, outline, shape, surface, sections, plane, features)


def body_sections(shape: Shape) -> Sections:
    """The diameters of the nodule's body: spicules left out, cavities included."""
    distances = np.abs(shape.field[shape.box])
    return Sections(np.where(shape.body[shape.box], distances, -distances), shape.voi.grid.crop(shape.box))
