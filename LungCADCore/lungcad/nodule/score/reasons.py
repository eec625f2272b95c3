"""Features gathered into traits that a radiologist would name."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple


class Trait(NamedTuple):
    name: str
    prefixes: tuple[str, ...]
    """The features that describe it."""
    gauge: str = ""
    """The feature that says which way a nodule differs from the typical one."""
    above: str = ""
    below: str = ""
    suspicious: int = 0
    """1 if a high gauge is known to raise suspicion, -1 if to lower it, and 0 if it can do either."""

    def wording(self, features: Mapping[str, float], typical: Mapping[str, float], effect: float) -> str:
        """The trait with its direction, or its bare name where the gauge cannot have caused the effect."""
        if self.gauge not in typical:
            return self.name
        side = 1 if features[self.gauge] > typical[self.gauge] else -1
        if side * self.suspicious * effect < 0:
            return self.name
        return self.above if side > 0 else self.below


_SIZE = ("size_", "shape_volume", "shape_surface", "shape_longest", "shape_perimeter", "shape_section", "RA1")
_ROUNDNESS = ("shape_elongation", "shape_flatness", "form_axis")
_CALCIUM = ("calcium_share", "calcium_dense", "calcium_core")
_DENSITY = ("density_", "calcium_peak", "ct_mean", "ct_min", "ct_max")
_STREAKS = ("streaks_", "rls_")
_TRAITS = (
    Trait("its size", _SIZE, "shape_volume_mm3", "large size", "small size", 1),
    Trait("its form", _ROUNDNESS, "shape_flatness", "a round form", "a flat or elongated form", 1),
    Trait(
        "its contour", ("shape_", "form_", "RA"), "form_spicule_share", "an irregular contour", "a smooth contour", 1
    ),
    Trait("its densest part", _CALCIUM, "calcium_share", "calcification", "no calcification", -1),
    Trait("its density", _DENSITY, "density_core", "high density", "low density"),
    Trait("its inner texture", ("mixed_", "ct_"), "mixed_core_sd", "uneven density", "even density", 1),
    Trait("its margin", ("margin_", "gradient_", "PF"), "margin_sharpness", "a sharp margin", "an ill-defined margin"),
    Trait("the markings around it", _STREAKS, "streaks_near", "dense strands at its rim", "few dense strands", 1),
    Trait(
        "its attachments", ("contact_",), "contact_share", "contact with pleura or vessels", "lying free in the lung"
    ),
    Trait("the lung around it", ("lung_",), "lung_median", "dense lung around it", "lucent lung around it"),
    Trait("the slice spacing", ("scan_",)),
    Trait("age", ("age",), "age", "older age", "younger age"),
    Trait("sex", ("sex",)),
)


@cache
def trait_of(feature: str) -> Trait:
    return next((trait for trait in _TRAITS if feature.startswith(trait.prefixes)), Trait(feature, (feature,)))
