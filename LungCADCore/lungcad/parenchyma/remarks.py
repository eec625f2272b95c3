"""What a parenchyma result must say about its scan.

The limits from which a remark is made are our choice.
"""

import numpy as np

from lungcad.lungs.anatomy import SIDE_NAMES, Anatomy
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.finishing import Finished
from lungcad.parenchyma.legend import UNCLASSIFIED
from lungcad.parenchyma.pleural_air import PleuralAir
from lungcad.parenchyma.quality import Quality
from lungcad.parenchyma.result import Numbers, RegionNumbers, ResponseShares
from lungcad.parenchyma.slices import THICKEST_MM, Slicing
from lungcad.scan import Scan

DENSITOMETRY = (
    "Mean HU, LAA-950 (strictly below -950 HU) and Perc15 are taken on the scan's own values, vessels included, "
    "and shift with its kernel. Normalised figures are corrected for air, kernel and noise. Thirds are of equal height."
)
AUTOMATIC_LOBES = "The lobes were placed automatically, and no reader has checked them."
RESPONSE_REMARKS = (
    "The response map shows air trapping of any cause. It is a measurement and no diagnosis. Its accuracy is known "
    "from simulated expirations only.",
    "The lungs shrink by under 30%. A shallow expiration raises fSAD just as trapped air does.",
    "The expiratory scan misses part of the lungs. The response map's shares are of the rest.",
    "The two breaths differ in kernel or slice thickness, which shifts the response map's shares.",
)
_SHALLOW_PERCENT = 30
_THIN_MM = 1.5
_POOR_BREATH_HU = -720
_COARSEST_PIXEL_MM = 1.2
_MUCH_UNCLASSIFIED_PERCENT = 20
_NOTABLE_PERCENT = 0.05
"""Less would be printed as 0.0%."""
_NOTABLE_CYST_PERCENT = 0.01
"""One cyst of 1 cm in lungs of 5 litres."""
_LARGE_BULLA_MM = 50


def thick_slices(slicing: Slicing) -> str:
    """Why a scan gets no labels."""
    basis = "" if slicing.scan.info.slice_thickness_mm else ", judging by their spacing"
    return (
        f"The slices are {slicing.thickness_mm:.3g} mm thick{basis}. Over {THICKEST_MM:g} mm, small holes are averaged "
        "away and texture labels are unreliable, so they are given only on request (allow thick slices)."
    )


def unusable(quality: Quality) -> str | None:
    """Why a scan gets neither labels nor normalised figures, or `None` if it gets them."""
    if quality.clipped_at_hu is not None:
        return (
            f"The scan's values are cut off at {quality.clipped_at_hu:.0f} HU, so emphysema cannot be told from lung. "
            "It gets no labels and no normalised figures, and its own LAA-950 and Perc15 may be wrong. "
            "Use the original series."
        )
    if quality.too_noisy:
        return (
            "The scan is so noisy that small holes cannot be told from its grain, so it gets no labels and no "
            "normalised figures. Use a reconstruction with thicker slices or with iterative noise reduction."
        )
    return None


def incomparable(density: NormalisedScan) -> tuple[str, ...]:
    """Why this scan's normalised figures cannot be set beside other scans'."""
    quality, found, thickness_mm = density.quality, density.harmonisation, density.slicing.thickness_mm
    if reason := unusable(quality):
        return (reason,)
    remarks = {
        f"Slices of {thickness_mm:.3g} mm average small holes away, so LAA-950 reads lower than on slices of about "
        "1 mm. Compare it only with scans of the same thickness.": thickness_mm > _THIN_MM,
        "Contrast medium makes the lung denser, so LAA-950 reads lower than without it.": quality.contrast,
        "The slices were interpolated or overlap widely. That averages small holes away, so LAA-950 reads lower than "
        "their spacing suggests.": quality.interpolated,
        "No clear air was found, so the figures are not normalised for air.": found.air_hu is None,
        "No clean edge was found, so the figures are not normalised for the kernel.": found.sharpness is None,
    }
    return tuple(text for text, applies in remarks.items() if applies)


def pleural_air(air: PleuralAir, whole: RegionNumbers, own_lungs: bool) -> str:
    """What was left out of the lungs, and what LAA-950 would be with it. `whole` is what was measured."""
    sides = " and ".join(SIDE_NAMES[side] for side in air.sides)
    amount = f"{air.percent:.2g}% of the lungs' area" if air.volume_ml is None else f"{air.volume_ml:.0f} ml"
    seen = f"Possible pneumothorax on the {sides}: air without vessels lies along the chest wall (about {amount})."
    if own_lungs:
        return f"{seen} Check the images. What your own lung mask holds of it counts as lung, and so as emphysema."
    with_it = air.percent + (1 - air.percent / 100) * (whole.normalised_laa950_percent or 0)
    return (
        f"{seen} Check the images. It is left out of the lungs, the labels and every figure. A bulla can look the "
        f"same, and would raise normalised LAA-950 to about {with_it:.1f}%. To count it, give your own lung mask."
    )


def about_airspaces(found: Finished, whole: RegionNumbers) -> tuple[str, ...]:
    """The air within the lungs that is not painted as emphysema, and the bullae that may be none."""
    cysts, streaks = (100 * voxels / whole.voxels for voxels in (found.cyst_voxels, found.streak_voxels))
    treatment = "They are unclassified and no emphysema, but LAA-950 counts them."
    remarks = {
        "Airspaces with a wall of their own (cysts, cavities, honeycombing or dilated bronchi) fill "
        f"{cysts:.2f}% of the lungs. {treatment}": cysts >= _NOTABLE_CYST_PERCENT,
        "Dark streaks from metal, contrast medium or the heart's motion fill "
        f"{streaks:.1f}% of the lungs. {treatment}": streaks >= _NOTABLE_PERCENT,
        "A large airspace is called a bulla because it bulges into the lung, or holds strands. A pneumothorax between "
        "adhesions can do so too.": any(bulla.diameter_mm > _LARGE_BULLA_MM for bulla in found.bullae),
    }
    return tuple(text for text, applies in remarks.items() if applies)


def about_scan(density: NormalisedScan, numbers: Numbers, anatomy: Anatomy | None) -> tuple[str, ...]:
    """The limits of this scan's numbers."""
    slicing, whole = density.slicing, numbers.whole
    remarks = {
        thick_slices(slicing): slicing.too_thick,
        **dict.fromkeys(incomparable(density), True),
        "A single slice, or slices with gaps, gives shares but no volumes.": not slicing.has_volume,
        "The lung reaches the end of the scan, so volumes and thirds describe only the part scanned.": (
            _cut_off(slicing, density.lungs)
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
        "Dense lumps (masses, consolidation or hilar vessels) "
        f"fill {whole.airless_percent:.1f}% of the lung mask. "
        "They count in the volume, but are left out of mean HU, LAA-950 and Perc15.": whole.airless_percent
        >= _NOTABLE_PERCENT,
        **dict.fromkeys(anatomy.notices if anatomy else (), True),
        AUTOMATIC_LOBES: bool(numbers.lobes and anatomy and anatomy.source != "imported lobes"),
        DENSITOMETRY: True,
    }
    return tuple(text for text, applies in remarks.items() if applies)


def about_response(scan: Scan, expiratory: Scan, both: ResponseShares, covered_percent: float) -> tuple[str, ...]:
    """The limits of the response map."""
    kernels = {scan.info.kernel, expiratory.info.kernel} - {None}
    unlike = len(kernels) > 1 or not np.isclose(Slicing(scan).thickness_mm, Slicing(expiratory).thickness_mm, rtol=0.3)
    applying = (True, both.volume_change_percent < _SHALLOW_PERCENT, covered_percent < 99, unlike)
    return tuple(text for text, applies in zip(RESPONSE_REMARKS, applying, strict=True) if applies)


def _cut_off(slicing: Slicing, lungs: np.ndarray) -> bool:
    axial = slicing.scan.grid.to_axial(lungs)
    return slicing.has_volume and bool(axial[0].any() or axial[-1].any())
