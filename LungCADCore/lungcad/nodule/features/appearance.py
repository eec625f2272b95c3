"""Features beyond the paper's: what radiologists look at, on scales that suit a smooth classifier.

Values are capped at 400 HU, above which calcium tells no more and some archives are clipped. Logarithms and square
roots even out skewed values, and the small number added under a logarithm keeps it finite at 0. The thresholds are
this project's choices, and changing one means rebuilding the score models.
"""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from lungcad.nodule.measure.shape import ATTACHED_HU, Shape
from lungcad.nodule.result import Diameters
from lungcad.numeric.morphology import dilate_by_box
from lungcad.numeric.percentiles import percentiles
from lungcad.numeric.regions import ALL_NEIGHBOURS, depth, squared_depth
from lungcad.numeric.smoothing import gaussian

CAP_HU = 400.0
"""Values are clipped here, as they are in most of the 3D training volumes."""
SOLID_HU = -300.0
"""Our choice of the border between ground glass and solid tissue."""
CALCIUM_HU = 200.0
"""The customary threshold for calcium in a nodule."""
_PAIRS_OF_AXES = np.triu_indices(3)


def appearance_features(shape: Shape, diameters: Diameters, paper: Mapping[str, float]) -> dict[str, float]:
    """Size, form, density, margin and surroundings. `paper` holds the paper's features of the same nodule."""
    body_share = np.count_nonzero(shape.body & shape.inside) / len(shape.voxels)
    return {
        "size_log_volume": np.log(shape.volume_mm3),
        "size_log_long_axis": np.log(diameters.long.length_mm + 0.5),
        "size_log_short_axis": np.log(diameters.short.length_mm + 0.5),
        "size_log_section": np.log(paper["shape_section_area_mm2"]),
        "size_log_thickness": np.log(shape.depths.max() * shape.voi.voxel_mm),
        "form_spicule_share": np.sqrt(1 - body_share),
        "form_filled_solidity": paper["shape_solidity"] * np.count_nonzero(shape.depths) / len(shape.voxels),
        "form_axis_ratio": diameters.short.length_mm / diameters.long.length_mm,
        "scan_log_slice_step": np.log(shape.slice_step_mm),
        **_roughness(shape),
        **_density(shape),
        **_margin(shape),
        **_surroundings(shape),
    }


def _roughness(shape: Shape) -> dict[str, float]:
    """How the outer surface strays from a sphere, and from the smooth oval that fits it best."""
    spokes = (shape.surface_voxels - shape.center) * shape.voi.voxel_mm
    lengths_mm = np.linalg.norm(spokes, axis=1)
    units, radii_mm = spokes / np.maximum(lengths_mm, 1e-6)[:, None], lengths_mm + shape.voi.voxel_mm / 2
    rows, columns = _PAIRS_OF_AXES
    terms = np.column_stack([np.ones(len(units)), units, units[:, rows] * units[:, columns]])
    # For an ellipsoid, 1 / radius^2 is a quadratic form of the direction. It is fitted by least squares, and a bump
    # is how far the surface lies outside the fit.
    fitted = terms @ np.linalg.lstsq(terms * radii_mm[:, None] ** 2, np.ones(len(units)))[0]
    bumps_mm = radii_mm - np.maximum(fitted, radii_mm.max() ** -2) ** -0.5
    # The cosine between the surface's normal and its spoke: 1 on a sphere, and low on the flank of a lobe or spicule.
    outward = np.einsum("ij,ij->i", units, shape.normals)
    # A peak is a connected patch that stands out by over 0.9 mm and over a tenth of the mean radius.
    tips = np.zeros_like(shape.inside)
    tips[tuple(shape.surface_voxels[bumps_mm > max(0.9, 0.1 * radii_mm.mean())].T)] = True
    peaks = ndimage.label(tips[shape.box], ALL_NEIGHBOURS)[1] if tips.any() else 0
    return {
        "form_peak_count": min(peaks, 15),
        "form_radius_cv": radii_mm.std() / radii_mm.mean(),
        "form_roughness": np.log(bumps_mm.std() + 0.1),
        "form_peaks": np.log(max(percentiles(bumps_mm, 98), 0) + 0.2),  # type: ignore[operator]
        "form_flank_share": np.sqrt(np.mean(outward < 0.6)),
    }


def _density(shape: Shape) -> dict[str, float]:
    """The CT values of the whole nodule, of its core, and of the interior of its widest slice."""
    values = np.minimum(shape.values_hu, CAP_HU)
    low, median, high = percentiles(values, [10, 50, 90])
    deepest = shape.depths.max()
    # The core is the inner half by depth, and at least two voxels deep where the nodule is that thick.
    core = np.minimum(shape.voi.hu[shape.depths >= max(0.5 * deepest, min(2, deepest))], CAP_HU)
    # Two millimetres below the surface, partial volume no longer mimics ground glass.
    z = shape.widest_slice
    rim = depth(shape.depths[z][shape.box[1:]] > 0) * shape.voi.voxel_mm
    interior = shape.voi.hu[z][shape.box[1:]][rim >= min(2.0, 0.6 * rim.max())]
    return {
        "density_low": low,
        "density_median": median,
        "density_high": high,
        "density_core": core.mean(),
        "density_interior": np.minimum(interior, 100).mean(),
        "density_solid_share": np.mean(values > SOLID_HU),
        "density_hazy_share": np.mean((interior < SOLID_HU) & (interior > -800)),
        "mixed_core_sd": np.log(np.minimum(core, 100).std() + 20),
        "mixed_air_share": np.sqrt(np.mean(interior < percentiles(interior, 50) - 300)),
        "calcium_peak": max(values.max(), 100),
        "calcium_share": np.sqrt(np.mean(values > CALCIUM_HU)),
        "calcium_dense_share": np.sqrt(np.mean(values >= CAP_HU - 20)),
        "calcium_core": max(core.mean(), 60),
    }


def _margin(shape: Shape) -> dict[str, float]:
    """How the CT values fall along the normals that stay within the nodule's slices."""
    # `outward_hu` has one profile for each surface voxel, with samples at -1, 0, 1 ... 6 mm from the surface.
    # Normals that point mostly across the slices are left out, since thick slices blur the edge in that direction.
    known = ~np.isnan(shape.outward_hu).any(axis=1) & (np.abs(shape.normals[:, 0]) < 0.6)
    usable = known & ~shape.attached if (known & ~shape.attached).any() else known
    profiles = np.minimum(shape.outward_hu[usable], 100) if usable.any() else np.full((1, 8), -800.0)
    typical = np.median(profiles, axis=0)
    lung = typical[-3:].mean()  # the three outermost samples
    contrast = max(typical[0] - lung, 30)  # in HU; the floor keeps the ratios below from blowing up
    drops = profiles[:, 0] - profiles[:, 2]
    return {
        "margin_contrast": contrast,
        "margin_sharpness": np.clip(drops.mean() / contrast, 0, 1.5),
        "margin_unevenness": np.log(drops.std() / contrast + 0.02),
        "margin_edge_level": np.clip((typical[1] - lung) / contrast, 0, 1),
        "margin_halo": np.arcsinh((typical[2:4].mean() - lung) / 30),
        "streaks_near": np.log(profiles[:, 2:4].mean(axis=1).std() + 10),
        "streaks_far": np.log(profiles[:, 4:].mean(axis=1).std() + 10),
        "streaks_share": np.sqrt(np.mean(profiles[:, 2:5].min(axis=1) > lung + 100)),
        "contact_share": np.sqrt(shape.attached[known].mean()) if known.any() else 0.0,
    }


def _surroundings(shape: Shape) -> dict[str, float]:
    """The lung within 7 mm of the nodule, in its own slices."""
    voi = shape.voi
    slices = np.flatnonzero(shape.inside.any(axis=(1, 2)) & voi.in_scan.any(axis=(1, 2)))
    # Up to five slices, spread evenly through the nodule.
    chosen = slices[np.unique(((np.arange(5) + 0.5) * len(slices) / 5).astype(int))] if len(slices) else [0]
    hu = gaussian(np.minimum(voi.hu[chosen], 100), (0, 0.8, 0.8))
    away_mm = np.sqrt(squared_depth(~shape.inside[chosen], in_slice=True), dtype=float) * voi.voxel_mm
    band = (away_mm > 1.5) & (away_mm <= 7) & voi.in_scan[chosen]
    # Dense tissue at least five voxels wide is chest wall or mediastinum. It is left out, with two voxels around it.
    thick = ~dilate_by_box((hu <= ATTACHED_HU) | (away_mm == 0), (1, 5, 5))
    wall = dilate_by_box(thick, (1, 9, 9)) if thick.any() else thick
    lung = band & ~wall if (band & ~wall).any() else band | (away_mm == away_mm.max())
    (dy, dx), (ny, nx) = (np.gradient(values, axis=(1, 2)) for values in (hu, away_mm))
    # The gradient of the CT values, in HU a millimetre, is split into its parts across and along the nodule's normals.
    # Spicules and vessels that point at the nodule raise the first.
    across, along = np.abs(dy * nx - dx * ny)[lung] / voi.voxel_mm**2, np.abs(dy * ny + dx * nx)[lung] / voi.voxel_mm**2
    low, median, high = percentiles(hu[lung], [10, 50, 90])
    return {
        "streaks_strength": np.log(across.mean() + 2),
        "streaks_radiality": np.log((across.mean() + 2) / (along.mean() + 2)),
        "streaks_brightness": np.log(high - median + 10),
        "lung_median": min(median, -500),
        "lung_low": min(low, -500),
        "contact_wall_share": np.sqrt(wall[band].mean()) if band.any() else 0.0,
    }
