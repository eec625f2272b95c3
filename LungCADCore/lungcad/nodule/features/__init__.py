"""A nodule's features. A name's prefix gives its group in the paper."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from lungcad.nodule.features.appearance import appearance_features
from lungcad.nodule.features.attenuation import attenuation_features
from lungcad.nodule.features.gradient import gradient_features, radius_features
from lungcad.nodule.features.morphology import morphology_features
from lungcad.nodule.features.rubber_band import texture_features
from lungcad.nodule.measure.shape import Shape
from lungcad.nodule.result import Diameters, Surface
from lungcad.scan.info import Sex

Group = Literal["M", "T", "G", "D", "X"]

_PREFIXES: dict[Group, tuple[str, ...]] = {
    "M": ("shape_", "ct_"),
    "T": ("rls_",),
    "G": ("gradient_", "PF", "RA"),
    "D": ("age", "sex"),
}


def feature_group(name: str) -> Group:
    """M morphology and CT values, T texture, G gradient and radius, D demographics, X beyond the paper."""
    if name.startswith(_PREFIXES["D"]) and name not in _PREFIXES["D"]:
        return "X"
    return next((group for group, prefixes in _PREFIXES.items() if name.startswith(prefixes)), "X")


class Features(Mapping[str, float]):
    """Every feature of a nodule. Age and sex (1 male, 0 female) are there only where known.

    Groups T and G cost as much as all the others, and the default score uses neither, so they wait until asked for.
    """

    def __init__(
        self, shape: Shape, surface: Surface, diameters: Diameters, age_years: float | None, sex: Sex | None
    ) -> None:
        self._shape, self._morphology = shape, morphology_features(shape, surface)
        appearance = appearance_features(shape, diameters, self._morphology)
        self._ready = self._morphology | appearance | attenuation_features(shape, appearance["lung_median"])
        if age_years is not None:
            self._ready["age"] = age_years
        if sex is not None:
            self._ready["sex"] = sex == "male"

    @cached_property
    def _all(self) -> dict[str, float]:
        shape = self._shape
        later = texture_features(shape) | gradient_features(shape) | radius_features(shape)
        return self._morphology | later | self._ready

    def __getitem__(self, name: str) -> float:
        return float(self._ready[name] if name in self._ready else self._all[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)
