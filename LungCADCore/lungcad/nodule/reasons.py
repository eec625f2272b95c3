"""Features gathered into traits that a radiologist would name."""

from collections.abc import Mapping
from typing import NamedTuple


class Trait(NamedTuple):
    name: str
    prefixes: tuple[str, ...]
    """The features that describe it."""
    gauge: str
    """The feature that says which way a nodule differs from the typical one."""
    above: str
    below: str

    def wording(self, features: Mapping[str, float], typical: Mapping[str, float]) -> str:
        if self.gauge not in typical:  # a model trained on a table without that column
            return self.name
        return self.above if features[self.gauge] > typical[self.gauge] else self.below


_SIZE = ("size_", "shape_volume", "shape_surface", "shape_longest", "shape_perimeter", "shape_section", "RA1")
_ROUNDNESS = ("shape_elongation", "shape_flatness", "form_axis")
_TRAITS = (
    Trait("size", _SIZE, "shape_volume_mm3", "larger size than most", "smaller size than most"),
    Trait("roundness", _ROUNDNESS, "shape_flatness", "round form", "flat or elongated form"),
    Trait("contour", ("shape_", "form_", "RA"), "shape_solidity", "smooth contour", "lobulated or irregular contour"),
    Trait("calcium", ("calcium_", "ct_max"), "calcium_share", "calcification", "no calcification"),
    Trait("density", ("density_", "ct_mean", "ct_min"), "density_core", "high density", "low or ground-glass density"),
    Trait("evenness of density", ("mixed_", "ct_"), "mixed_core_sd", "uneven density", "even density"),
    Trait("margin", ("margin_", "gradient_", "PF"), "margin_sharpness", "sharp margin", "ill-defined margin"),
    Trait(
        "texture around it",
        ("streaks_", "rls_"),
        "streaks_strength",
        "spicules or vessels around it",
        "clear lung around it",
    ),
    Trait(
        "attachments",
        ("contact_",),
        "contact_share",
        "contact with the pleura or vessels",
        "little contact with pleura or vessels",
    ),
    Trait("lung around it", ("lung_",), "lung_median", "dense lung around it", "lucent lung around it"),
    Trait("slice spacing", ("scan_",), "scan_log_slice_step", "thick slices", "thin slices"),
    Trait("age", ("age",), "age", "older age", "younger age"),
    Trait("sex", ("sex",), "sex", "male sex", "female sex"),
)


def trait_of(feature: str) -> Trait:
    own = Trait(feature, (feature,), feature, f"high {feature}", f"low {feature}")
    return next((trait for trait in _TRAITS if feature.startswith(trait.prefixes)), own)
