"""The tables of the parenchyma report. Each is `None` where the result has nothing to put in it."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from lungcad.export.page import Content, el, swatch, table
from lungcad.export.parenchyma_text import signed
from lungcad.export.wording import class_title
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.maps import RESPONSE_LEGEND
from lungcad.parenchyma.result import Numbers, RegionNumbers, ResponseShares

_PERCENT, _HU, _ML = "{:.1f}%", "{:.0f} HU", "{:,.0f} ml"
Region = RegionNumbers | ResponseShares


def density_figures(region: RegionNumbers) -> dict[str, tuple[str | None, str]]:
    """LAA-950, LAA-910 and Perc15 in words: normalised where the scan allows it, and on the scan's own values."""
    figures = {
        "LAA-950": (region.normalised_laa950_percent, region.laa950_percent, _PERCENT),
        "LAA-910": (region.normalised_laa910_percent, region.laa910_percent, _PERCENT),
        "Perc15": (region.normalised_perc15_hu, region.perc15_hu, _HU),
    }
    return {
        name: (None if normalised is None else pattern.format(normalised), pattern.format(own))
        for name, (normalised, own, pattern) in figures.items()
        if own is not None
    }


def densitometry(title: str, regions: Sequence[RegionNumbers]) -> Element | None:
    if not regions:
        return None
    rows: list[list[Content]] = [
        [
            _name(region),
            _figure(region.volume_ml, _ML),
            *(
                el("span", normalised, el("span.soft", f" ({own})")) if normalised else own
                for normalised, own in density_figures(region).values()
            ),
            _HU.format(region.mean_hu),
        ]
        for region in regions
    ]
    meaning = (
        "On the scan's own values, not normalised."
        if regions[0].normalised_laa950_percent is None
        else "Normalised for air, kernel and noise, with the scan's own value in brackets. The mean is the scan's own."
    )
    return _section(title, ["Region", "Volume", *density_figures(regions[0]), "Mean"], rows, meaning)


def class_shares(title: str, legend: Sequence[TissueClass], regions: Sequence[RegionNumbers]) -> Element | None:
    rows = [[_name(region), *_shares(region, legend)] for region in regions if legend]
    return _section(title, ["Region", *_class_headings(legend)], rows, "; ".join(map(class_title, legend)) + ".")


def heterogeneity(numbers: Numbers) -> Element | None:
    rows = [
        [f"{lung.upper} less {lung.lower}", signed(lung.laa950_points), signed(lung.laa910_points)]
        for lung in numbers.heterogeneity
    ]
    meaning = "In percentage points of the normalised figures. A positive number means that the upper part is worse."
    return _section("Upper against lower", ["Regions", "LAA-950", "LAA-910"], rows, meaning)


def bullae(numbers: Numbers) -> Element | None:
    rows = [
        [
            bulla.region,
            f"{bulla.diameter_mm:.0f} mm",
            _figure(bulla.volume_ml, "{:,.1f} ml"),
            ", ".join(f"{value:z.0f}" for value in bulla.centre),
        ]
        for bulla in numbers.bullae
    ]
    meaning = "The diameter is that of a ball of equal volume. Bullae whose walls the scan does not show count as one."
    return _section("Largest bullae", ["Region", "Diameter", "Volume", "Centre (LPS mm)"], rows, meaning)


def air_trapping(numbers: Numbers) -> Element | None:
    headings = ["Region", "LAA-856", "Mean on expiration", "E/I mean density", "Volume on expiration", "Volume change"]
    rows = [
        [
            lung.name.capitalize(),
            _figure(lung.laa856_percent, _PERCENT),
            _figure(lung.expiratory_mean_hu, _HU),
            _figure(lung.mean_density_ratio, "{:.2f}"),
            _figure(lung.expiratory_volume_ml, _ML),
            _figure(lung.volume_change_ml, _ML)
            + ("" if lung.volume_change_percent is None else f" ({lung.volume_change_percent:.0f}%)"),
        ]
        for lung in numbers.air_trapping
    ]
    meaning = "LAA-856 is the share strictly below -856 HU on expiration. The change is inspiration less expiration."
    return _section("Air trapping", headings, rows, meaning)


def response_shares(numbers: Numbers) -> Element | None:
    rows: list[list[Content]] = [
        [
            _name(region),
            *_shares(region, RESPONSE_LEGEND),
            f"{region.volume_change_percent:.0f}%",
            _figure(region.aligned_percent, "{:.0f}%"),
        ]
        for region in numbers.response
    ]
    meaning = "Aligned is the share of the region whose vessels agree on both scans."
    if numbers.fissure_gap_mm is not None:
        meaning += f" Their fissures lie a median of {numbers.fissure_gap_mm:.1f} mm apart."
    headings: list[Content] = ["Region", *_class_headings(RESPONSE_LEGEND), "Shrinks by", "Aligned"]
    return _section("Response map by region", headings, rows, meaning)


def _section(
    title: str, headings: Sequence[Content], rows: Sequence[Sequence[Content]], meaning: str
) -> Element | None:
    if not rows:
        return None
    return el("section.whole", el("h2", title), table(headings, rows, range(1, len(headings))), el("p.fine", meaning))


def _class_headings(legend: Sequence[TissueClass]) -> list[Element]:
    return [el("span", swatch(entry.colour), entry.name) for entry in legend]


def _shares(region: Region, legend: Sequence[TissueClass]) -> list[Element]:
    def cell(name: str) -> Element:
        volume = None if region.class_ml is None else el("span.below", " ", _ML.format(region.class_ml[name]))
        return el("span", _PERCENT.format(region.class_percent[name]), volume)

    return [cell(entry.name) for entry in legend]


def _name(region: Region) -> Element:
    is_part = region.name.endswith((" third", " lobe", " lobes"))
    return el("span.part" if is_part else "strong", region.name)


def _figure(value: float | None, pattern: str) -> str:
    return "\N{EN DASH}" if value is None else pattern.format(value)
