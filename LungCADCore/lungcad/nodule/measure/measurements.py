"""The measurements on which the guidelines' rules depend."""

import numpy as np
from scipy import ndimage

from lungcad.nodule.features.appearance import SOLID_HU
from lungcad.nodule.measure.cavity import cavity_mm
from lungcad.nodule.measure.coverage import least_volume_mm3, shows_type, why_not_covered
from lungcad.nodule.measure.description import Description, body_sections
from lungcad.nodule.measure.diameters import PlaneChoice, diameters_in
from lungcad.nodule.measure.shape import shape_of
from lungcad.nodule.measure.traits import TraitModel
from lungcad.nodule.result import Measurements, NoduleType
from lungcad.numeric.masks import largest_object

_LEAST_PEAK_HU = -420.0
"""What a solid part of 3 mm in typical ground glass reaches once blurred. Vessels and noise stay below it."""
_NOISE_BLUR_MM = 0.4
"""The sigma of the blur that keeps noise from passing for a solid part."""
_VESSEL_MM = 1.8
"""What is dense but narrower than this is taken for a vessel, and not for a solid part."""
_RIM_MM = 1.5
"""How far beside solid tissue its own blur reaches within a slice."""
_HAZE_OVER_LUNG_HU = 100.0
"""How far ground glass stands out from the lung, at the least. In LIDC-IDRI's part-solid nodules it is over 160."""
_LEAST_HAZE = 0.1
"""The share of a part-solid nodule's widest slice that is ground glass, at the least."""
_PLAIN_HAZE, _BORDERLINE = 0.22, -1.0
"""With this much ground glass, a nodule is part-solid down to these log odds of readers rating it subsolid.

Readers rate a nodule by its large core, where the guidelines ask whether it has a rim.
"""


def measure(
    description: Description, traits: TraitModel, plane: PlaneChoice | None = None
) -> tuple[Measurements, np.ndarray | None]:
    """The measurements, and the mask of the solid part if the nodule is part-solid.

    `plane` replaces the nodule's own choice, so that two scans of it can be measured alike.
    """
    scan, outline, shape = description.scan, description.outline, description.shape
    plane = plane or description.plane
    diameters, log_odds = diameters_in(description.sections, plane), traits.log_odds(description.features)
    nodule_type, solid = _type(description, log_odds["subsolid"])
    solid_mm3, solid_diameters = shape.volume_mm3 * (nodule_type == "solid"), None
    if solid is not None:
        solid_mm3 = np.count_nonzero(solid) * scan.grid.voxel_mm3
        solid_diameters = diameters_in(body_sections(shape_of(scan, outline.part(largest_object(solid)))), plane)
    mean_hu = float(shape.values_hu.mean())
    covered = why_not_covered(scan, outline, diameters.mean_mm) is None
    measurements = Measurements(
        volume_mm3=float(shape.volume_mm3) if covered else None,
        mass_mg=mass_mg(shape.volume_mm3, mean_hu) if covered else None,
        mean_hu=mean_hu,
        diameters=diameters,
        nodule_type=nodule_type,
        solid_volume_mm3=float(solid_mm3) if covered else None,
        solid_diameters=solid_diameters,
        spiculated=log_odds["spiculated"] > 0,
        calcified=log_odds["calcified"] > 0,
        spiculation_sure=covered and traits.is_sure_of_spiculation(log_odds["spiculated"], diameters.long.length_mm),
        cavity_mm=cavity_mm(shape),
        least_volume_mm3=least_volume_mm3(scan, shape.volume_mm3) if covered else None,
    )
    return measurements, solid


def mass_mg(volume_mm3: float, mean_hu: float) -> float:
    """Air, at -1000 HU, weighs nothing, and water a milligram a cubic millimetre."""
    return float(volume_mm3 * max(mean_hu + 1000, 0) / 1000)


def _type(description: Description, subsolid: float) -> tuple[NoduleType, np.ndarray | None]:
    """The type of a nodule, and its solid part if it is part-solid. `subsolid` is the trait model's log odds."""
    solid = _solid_part(description) if subsolid > _BORDERLINE else None
    if solid is None:
        return "ground glass" if subsolid > 0 else "solid", None
    haze = _haze_share(description, solid)
    is_hazy = shows_type(description.shape.slice_mm) and haze >= (_LEAST_HAZE if subsolid > 0 else _PLAIN_HAZE)
    return ("part-solid", solid) if is_hazy else ("solid", None)


def _solid_part(description: Description) -> np.ndarray | None:
    if description.features["density_blurred_peak"] < _LEAST_PEAK_HU:
        return None
    scan, outline = description.scan, description.outline
    pixel_mm = scan.grid.spacing_mm[1:]
    hu = ndimage.gaussian_filter(scan.array[outline.region].astype(np.float32), (0, *_NOISE_BLUR_MM / pixel_mm))
    dense = outline.mask & (hu > SOLID_HU)
    # An opening takes away the thin vessels that cross the nodule.
    width = np.maximum(np.round(_VESSEL_MM / pixel_mm), 2).astype(int)
    solid = ndimage.binary_dilation(ndimage.binary_opening(dense, np.ones((1, *width), bool)), mask=dense)
    return solid if solid.any() else None


def _haze_share(description: Description, solid: np.ndarray) -> float:
    """The share of the widest slice that lies beyond the blur of solid tissue in it or in the slices beside it.

    It is 0 if that is plain lung, which a loose outline takes in.
    """
    scan, mask = description.scan, description.outline.mask
    widest = int(mask.sum(axis=(1, 2)).argmax())
    shadow = ndimage.binary_fill_holes(solid[max(widest - 1, 0) : widest + 2].any(axis=0))
    if not shadow.any():
        return 1.0
    beyond = mask[widest] & (ndimage.distance_transform_edt(~shadow, scan.grid.spacing_mm[1:]) > _RIM_MM)
    hu = scan.array[description.outline.region][widest][beyond]
    is_haze = len(hu) and np.median(hu) >= description.features["lung_median"] + _HAZE_OVER_LUNG_HU
    return float(len(hu) / np.count_nonzero(mask[widest])) if is_haze else 0.0
