"""A parenchyma result as table rows and as JSON content."""

from dataclasses import asdict
from typing import Any

from lungcad.export.wording import RELEASE, class_title, parenchyma_notices
from lungcad.parenchyma.result import AirTrapping, ParenchymaResult, RegionNumbers


def parenchyma_rows(result: ParenchymaResult) -> list[dict[str, Any]]:
    """One row for each region: the lungs and their thirds, then the user's segments. The first has every column."""
    numbers = result.numbers
    trapping = {entry.name: entry for entry in numbers.air_trapping}
    about = {
        "classes": "; ".join(map(class_title, result.legend)) or None,
        "model": result.model and result.model.name,
        "model_version": result.model and result.model.version,
        "software": RELEASE,
        "corrections": " ".join(result.corrections) or None,
        "notice": " ".join(parenchyma_notices(result)),
    }
    rows = [_row(region, "lungs", trapping.get(region.name)) for region in numbers.lungs]
    return [row | about for row in rows + [_row(region, "segments", None) for region in numbers.segments]]


def parenchyma_content(result: ParenchymaResult) -> dict[str, Any]:
    """What `parenchyma.json` holds."""
    numbers = asdict(result.numbers)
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
        "regions": numbers.pop("lungs"),
        **numbers,
    }


def _row(region: RegionNumbers, group: str, trapping: AirTrapping | None) -> dict[str, Any]:
    figures = asdict(region)
    shares, volumes = figures.pop("class_percent"), figures.pop("class_ml") or {}
    row = {"region": figures.pop("name"), "group": group, **figures}
    row |= {f"class_{name}_percent": share for name, share in shares.items()}
    row |= {f"class_{name}_ml": volumes.get(name) for name in shares}
    return row | ({key: value for key, value in asdict(trapping).items() if key != "name"} if trapping else {})
