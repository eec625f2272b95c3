"""The library's fixed choices, in words that can be translated. Those in every row of the table are looked up once."""

from functools import cache
from typing import Any

from slicer.i18n import tr as _

Options = dict[Any, str]


def not_given(options: Options) -> Options:
    return {None: _("Not given"), **options}


def yes_no() -> Options:
    return {False: _("No"), True: _("Yes")}


@cache
def types() -> Options:
    return {"solid": _("Solid"), "part-solid": _("Part-solid"), "ground glass": _("Ground glass")}


@cache
def lobes() -> Options:
    return {
        "right upper lobe": _("Right upper lobe"),
        "right middle lobe": _("Right middle lobe"),
        "right lower lobe": _("Right lower lobe"),
        "left upper lobe": _("Left upper lobe"),
        "lingula": _("Lingula"),
        "left lower lobe": _("Left lower lobe"),
    }


@cache
def short_locations() -> Options:
    """By lobe, or else by side."""
    return {
        "right upper lobe": _("RUL"),
        "right middle lobe": _("RML"),
        "right lower lobe": _("RLL"),
        "left upper lobe": _("LUL"),
        "lingula": _("Ling."),
        "left lower lobe": _("LLL"),
        "right": _("Right"),
        "left": _("Left"),
        None: "",
    }


def cancer_histories() -> Options:
    return {
        "none": _("None"),
        "extrathoracic, over 5 years ago": _("Extrathoracic, over 5 years ago"),
        "lung cancer": _("Lung cancer"),
        "current or within 5 years": _("Current or within 5 years"),
    }
