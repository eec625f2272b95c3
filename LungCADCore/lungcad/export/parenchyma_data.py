"""A parenchyma result as table rows and as JSON content."""

from dataclasses import asdict
from typing import Any

from lungcad.export.wording import RELEASE, class_title, parenchyma_notices
from lungcad.parenchyma.maps import RESPONSE_LEGEND
from lungcad.parenchyma.result import Numbers, ParenchymaResult, RegionNumbers

_LEADING = ("name", "volume_ml", "normalised_laa950_percent", "normalised_laa910_percent", "normalised_perc15_hu")


def parenchyma_rows(result: ParenchymaResult) -> list[dict[str, Any]]:
    """A row for each of the lungs, their thirds, the lobes and the user's segments. The first has every column."""
    numbers = result.numbers
    about = {
        "classes": "; ".join(map(class_title, result.legend)) or None,
        "model": result.model and result.model.name,
        "model_version": result.model and result.model.version,
        "software": RELEASE,
        "corrections": " ".join(result.corrections) or None,
        "notice": " ".join(parenchyma_notices(result)),
    }
    rows = [
        _row(region, group) | _on_expiration(numbers, region.name)
        for group, regions in (("lungs", numbers.lungs), ("lobes", numbers.lobes))
        for region in regions
    ]
    rows[0] |= _about_the_scan(result)
    return [row | about for row in rows + [_row(region, "segments") for region in numbers.segments]]


def parenchyma_content(result: ParenchymaResult) -> dict[str, Any]:
    """What `parenchyma.json` holds."""
    numbers = result.numbers
    return {
        "notices": parenchyma_notices(result),
        "has_labels": result.has_labels,
        "model": result.model and asdict(result.model),
        "classes": result.classes,
        "legend": [asdict(entry) for entry in result.legend],
        "stride": result.stride,
        "slice_thickness_mm": result.slice_thickness_mm,
        "corrections": result.corrections,
        "harmonisation": result.harmonisation and asdict(result.harmonisation),
        "incomparable": result.incomparable,
        "regions": [_figures(region) for region in numbers.lungs],
        "lobes": [_figures(region) for region in numbers.lobes],
        "segments": [_figures(region) for region in numbers.segments],
        "heterogeneity": [asdict(lung) for lung in numbers.heterogeneity],
        "bullae": [asdict(bulla) for bulla in numbers.bullae],
        "air_trapping": [asdict(lung) for lung in numbers.air_trapping],
        "response": [asdict(region) for region in numbers.response],
        "response_classes": {entry.name: entry.label for entry in RESPONSE_LEGEND if numbers.response},
        "response_refusal": result.response_refusal,
        "fissure_gap_mm": numbers.fissure_gap_mm,
        "profile": asdict(numbers.profile),
    }


def _figures(region: RegionNumbers) -> dict[str, Any]:
    """A region's fields, the normalised ones first."""
    return dict.fromkeys(_LEADING) | asdict(region)


def _row(region: RegionNumbers, group: str) -> dict[str, Any]:
    figures = _figures(region)
    shares, volumes = figures.pop("class_percent"), figures.pop("class_ml") or {}
    row = {"region": figures.pop("name"), "group": group, **figures}
    row |= {f"class_{name}_percent": share for name, share in shares.items()}
    return row | {f"class_{name}_ml": volumes.get(name) for name in shares}


def _on_expiration(numbers: Numbers, name: str) -> dict[str, Any]:
    """The air trapping and the response map's shares of one region, as far as it has them."""
    row: dict[str, Any] = {}
    for lung in numbers.air_trapping:
        if lung.name == name:
            row |= {key: value for key, value in asdict(lung).items() if key != "name"}
    for region in numbers.response:
        if region.name == name:
            row |= {f"response_{key}_percent": share for key, share in region.class_percent.items()}
            row |= {f"response_{key}_ml": volume for key, volume in region.class_ml.items()}
            row["response_volume_change_percent"] = region.volume_change_percent
            row["response_aligned_percent"] = region.aligned_percent
    return row


def _about_the_scan(result: ParenchymaResult) -> dict[str, Any]:
    """The columns that only the row of both lungs fills. A cohort's main table holds that row."""
    numbers = result.numbers
    row: dict[str, Any] = {}
    for side in ("right", "left"):
        lung = next((lung for lung in numbers.heterogeneity if lung.name == f"{side} lung"), None)
        row[f"{side}_heterogeneity_laa950_points"] = lung and lung.laa950_points
        row[f"{side}_heterogeneity_laa910_points"] = lung and lung.laa910_points
        row[f"{side}_heterogeneity_between"] = lung and f"{lung.upper} - {lung.lower}"
    bulla = next(iter(numbers.bullae), None)
    row["largest_bulla_mm"] = bulla and bulla.diameter_mm
    row["largest_bulla_ml"] = bulla and bulla.volume_ml
    row["largest_bulla_region"] = bulla and bulla.region
    row["incomparable"] = " ".join(result.incomparable) or None
    if numbers.air_trapping or result.response_refusal:
        row |= {"fissure_gap_mm": numbers.fissure_gap_mm, "response_refusal": result.response_refusal}
    return row
