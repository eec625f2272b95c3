"""The printable report on the parenchyma."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from lungcad import pictures
from lungcad.export import parenchyma_tables as tables
from lungcad.export.methods import parenchyma_methods
from lungcad.export.page import SCALE, Fact, colophon, el, facts, figure, notes, scan_facts, sheet, swatch
from lungcad.export.wording import class_title, parenchyma_versions
from lungcad.notices import RESEARCH_USE
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.maps import DENSITY_LEGEND, RESPONSE_LEGEND
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.pictures.overlays import Layer
from lungcad.pictures.section import Section
from lungcad.scan import Scan

_SIZE = (248, 186)
"""Of a section in layout units, for three in a row."""
_LEVELS = {"Upper": 0.2, "Middle": 0.5, "Lower": 0.8}
_DEPTHS = {"Front": 0.35, "Middle": 0.55, "Back": 0.75}
"""Where the sections cut the lungs, as shares of their height and depth. They were chosen by eye."""
_LEAST_CORONAL_HEIGHT_MM = 60
"""A coronal section of less lung would be a mere strip."""


def parenchyma_page(scan: Scan, result: ParenchymaResult, show_patient_name: bool = False) -> Element:
    numbers, credit = result.numbers, result.model.credit if result.model else ""
    remarks = [notice for notice in (*result.notices, scan.info.resampling) if notice != RESEARCH_USE]
    part, thirds = ("lobe", numbers.lungs[1:]) if numbers.lobes else ("region", ())
    regions = numbers.by_lobe if numbers.lobes else numbers.lungs
    axial = _axial(scan, result)
    return sheet(
        "Lung parenchyma report" if result.has_labels else "Lung densitometry report",
        scan_facts(scan, scan.info.study_date, show_patient_name),
        el("section", _headline(result), notes(remarks)),
        tables.densitometry(f"Density by {part}", regions),
        tables.class_shares(f"Class shares by {part}", result.legend, regions),
        tables.heterogeneity(numbers),
        tables.bullae(numbers),
        _labels(axial, result),
        _density_mask(axial, result),
        _profile(scan, result),
        tables.densitometry("Density by third", thirds),
        tables.class_shares("Class shares by third", result.legend, thirds),
        tables.densitometry("Density by segment", numbers.segments),
        tables.class_shares("Class shares by segment", result.legend, numbers.segments),
        _response_map(scan, axial, result),
        tables.response_shares(numbers),
        tables.air_trapping(numbers),
        el("section.whole", el("h2", "Corrected before labelling"), notes(result.corrections))
        if result.corrections
        else None,
        colophon(scan, parenchyma_versions(result), parenchyma_methods(result), credit),
    )


def _headline(result: ParenchymaResult) -> Element:
    whole = result.numbers.whole
    rows: list[Fact] = [
        (f"{name}, normalised", el("span", normalised, el("span.beside", f" scan's own {own}")))
        if normalised
        else (f"{name}, not normalised", own)
        for name, (normalised, own) in tables.density_figures(whole).items()
    ]
    rows.append(("Lung volume", None if whole.volume_ml is None else f"{whole.volume_ml:,.0f} ml"))
    rows += [("fSAD", f"{both.class_percent['fSAD']:.1f}%") for both in result.numbers.response[:1]]
    return facts(rows, "dl.headline")


def _axial(scan: Scan, result: ParenchymaResult) -> dict[str, Section]:
    """The slices to show, by their captions."""
    levels = _LEVELS if len(result.numbers.profile.below_apex_mm) >= len(_LEVELS) else {"The": 0.5}
    sections = pictures.lung_sections(scan, result, "axial", levels.values(), _SIZE)
    return {f"{name} slice": section for name, section in zip(levels, sections, strict=True)}


def _labels(axial: Mapping[str, Section], result: ParenchymaResult) -> Element:
    """Each slice with its labels and, below, as scanned: the overlay hides what the reader needs to judge it."""
    plain = [figure(pictures.overlay(section, None, scale=SCALE), f"{at}, as scanned") for at, section in axial.items()]
    return el(
        "section.whole",
        el("h2", "Labels" if result.has_labels else "Lungs"),
        _legend(result.legend, result.numbers.whole.class_percent),
        el("div.three", *_figures(axial, result, "labels"), *plain),
    )


def _density_mask(axial: Mapping[str, Section], result: ParenchymaResult) -> Element | None:
    below_950, below_910 = (
        result.numbers.whole.normalised_laa950_percent,
        result.numbers.whole.normalised_laa910_percent,
    )
    if result.density_array is None or below_950 is None or below_910 is None:
        return None
    mild, severe = DENSITY_LEGEND
    legend = _legend(DENSITY_LEGEND, {mild.name: below_910 - below_950, severe.name: below_950})
    return el("section.whole", el("h2", "Density mask"), legend, el("div.three", *_figures(axial, result, "density")))


def _response_map(scan: Scan, axial: Mapping[str, Section], result: ParenchymaResult) -> Element | None:
    if not result.numbers.response:
        return None
    sections = dict(axial)
    if _has_coronal(result):
        coronal = pictures.lung_sections(scan, result, "coronal", _DEPTHS.values(), (_SIZE[0], _SIZE[0]))
        sections |= {f"Coronal, {name.lower()}": section for name, section in zip(_DEPTHS, coronal, strict=True)}
    return el(
        "section.whole",
        el("h2", "Parametric response map"),
        _legend(RESPONSE_LEGEND, result.numbers.response[0].class_percent),
        el("div.three", *_figures(sections, result, "response")),
    )


def _profile(scan: Scan, result: ParenchymaResult) -> Element | None:
    if len(result.numbers.profile.below_apex_mm) < 2:
        return None
    plot = figure(pictures.apex_to_base(result, 370, 270, scale=SCALE), "Both lungs, from the highest slice with lung.")
    coronal = None
    if _has_coronal(result):
        (section,) = pictures.lung_sections(scan, result, "coronal", [_DEPTHS["Middle"]], (370, 270))
        coronal = figure(pictures.overlay(section, result, scale=SCALE), "Coronal")
    return el("section.whole", el("h2", "From apex to base"), el("div.two", coronal, plot))


def _has_coronal(result: ParenchymaResult) -> bool:
    numbers = result.numbers
    return numbers.whole.volume_ml is not None and numbers.profile.below_apex_mm[-1] > _LEAST_CORONAL_HEIGHT_MM


def _figures(sections: Mapping[str, Section], result: ParenchymaResult, layer: Layer) -> list[Element]:
    return [figure(pictures.overlay(cut, result, scale=SCALE, layer=layer), name) for name, cut in sections.items()]


def _legend(legend: Sequence[TissueClass], percent: Mapping[str, float]) -> Element:
    """Each class with its share. Those that the pictures leave clear get no swatch."""
    entries = (
        el(
            "span",
            swatch(entry.colour) if entry.tinted else None,
            class_title(entry),
            " " if entry.tinted else " (not tinted) ",
            el("strong", f"{percent[entry.name]:.1f}%"),
        )
        for entry in legend
    )
    return el("div.legend", *entries)
