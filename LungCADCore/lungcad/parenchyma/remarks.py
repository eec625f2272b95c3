"""What a parenchyma result must say about its scan."""

import numpy as np

from lungcad.parenchyma.legend import UNCLASSIFIED
from lungcad.parenchyma.result import AirTrapping, Numbers
from lungcad.parenchyma.slices import THICKEST_MM, Slicing

DENSITOMETRY = (
    "Mean HU, LAA-950 (strictly below -950 HU) and Perc15 are taken on the scan's own values, vessels included, "
    "and shift with its kernel. Thirds are of equal height."
)
EXPIRATION_REMARKS = (
    "LAA-856 is the share strictly below -856 HU, on the expiratory scan's own values.",
    "The expiratory lung is no denser than the inspiratory. Check that the two scans are not swapped or the same.",
    "The lung reaches the end of the expiratory scan, so the volume change may reflect what each scan covers.",
)
_POOR_BREATH_HU = -720
_COARSEST_PIXEL_MM = 1.2
_MUCH_UNCLASSIFIED_PERCENT = 20


def thick_slices(slicing: Slicing) -> str:
    """Why a scan gets no labels."""
    basis = "" if slicing.scan.info.slice_thickness_mm else ", judging by their spacing"
    return (
        f"The slices are {slicing.thickness_mm:.3g} mm thick{basis}. Over {THICKEST_MM:g} mm, small holes are averaged "
        "away and texture labels are unreliable, so they are given only on request (allow thick slices)."
    )


def about_scan(slicing: Slicing, lungs: np.ndarray, numbers: Numbers) -> tuple[str, ...]:
    """The limits of this scan's numbers."""
    whole = numbers.whole
    remarks = {
        thick_slices(slicing): slicing.too_thick,
        "A single slice, or slices with gaps, gives shares but no volumes.": not slicing.has_volume,
        "The lung reaches the end of the scan, so volumes and thirds describe only the part scanned.": (
            _cut_off(slicing, lungs)
        ),
        f"The pixels are over {_COARSEST_PIXEL_MM} mm wide, so small holes may be missed.": (
            slicing.grid.spacing_mm[1:].max() > _COARSEST_PIXEL_MM
        ),
        "The slices are not axial, unlike the training patches.": slicing.axis != 0,
        "The lung is dense, as on expiration or a poor breath. Labels and LAA-950 assume full inspiration.": (
            whole.mean_hu > _POOR_BREATH_HU
        ),
        "Much of this lung is unlike any training class.": (
            whole.class_percent.get(UNCLASSIFIED, 0) > _MUCH_UNCLASSIFIED_PERCENT
        ),
        DENSITOMETRY: True,
    }
    return tuple(text for text, applies in remarks.items() if applies)


def about_expiration(slicing: Slicing, lungs: np.ndarray, both: AirTrapping) -> tuple[str, ...]:
    """The limits of the air-trapping numbers."""
    applying = (True, both.mean_density_ratio >= 1, _cut_off(slicing, lungs))
    return tuple(text for text, applies in zip(EXPIRATION_REMARKS, applying, strict=True) if applies)


def _cut_off(slicing: Slicing, lungs: np.ndarray) -> bool:
    axial = slicing.scan.grid.to_axial(lungs)
    return slicing.has_volume and bool(axial[0].any() or axial[-1].any())
