"""A slab of the phantom with both analyses done, shared by the tests of pictures, exports and commands."""

from dataclasses import replace
from functools import cache

import numpy as np
import SimpleITK as sitk

from lungcad.case import Case, Patient
from lungcad.case.reading import adopt_outline
from lungcad.parenchyma.analysis import label_parenchyma
from lungcad.phantom import chest_phantom

KINDS = ("solid", "part-solid")
"""In the right and in the left lung."""


@cache
def phantom():
    return chest_phantom(pixel_mm=1.0, slice_mm=2.0, s_range_mm=(-36, -6))


def truth(kind):
    """The planted nodule's voxels, as an image of the whole slab."""
    label = phantom().nodules.index(phantom().nodule(kind)) + 1
    return phantom().scan.grid.image(phantom().nodule_labels == label)


def case_on(scan, **fields):
    """A screening case with the true outlines, on any scan that holds the slab's voxels."""
    case = replace(Case.for_scan(scan), context="screening", **fields)
    for kind in KINDS:
        finding = case.new_finding(phantom().nodule(kind).center)
        case = case.with_finding(adopt_outline(scan, finding, truth(kind), Patient()))
    return case


@cache
def case():
    return case_on(phantom().scan)


@cache
def parenchyma():
    return label_parenchyma(phantom().scan, stride=6)


def places(image, value=None):
    """The sorted LPS positions of the voxels that hold `value`, or anything, by SimpleITK's own geometry."""
    array = sitk.GetArrayFromImage(image)
    indices = np.argwhere(array > 0 if value is None else array == value)[:, ::-1]
    points = (indices * image.GetSpacing()) @ np.reshape(image.GetDirection(), (3, 3)).T + image.GetOrigin()
    points = points.round(2)
    return points[np.lexsort(points.T)]


def same_places(one, other):
    return one.shape == other.shape and len(one) > 0 and np.allclose(one, other, atol=0.011)
