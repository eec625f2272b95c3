"""The panel's Numbers section: tables by region, bullae, air trapping, and the plot from apex to base."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from HRCTParenchymaLib.lobe_table import embolden_lungs, figure
from lungcad.parenchyma import air_trapping
from lungcad.parenchyma.legend import STRUCTURE, UNCLASSIFIED
from lungcad.parenchyma.maps import RESPONSE_LEGEND
from lungcad.parenchyma.remarks import DENSITOMETRY
from lungcad.parenchyma.result import AirTrapping, Bulla, Heterogeneity, ParenchymaResult, RegionNumbers, ResponseShares
from lungcad.pictures import apex_to_base
from lungcad.scan import Point
from LungCADCoreLib import widgets

_MOST_COLUMNS = 5
"""The classes that fit side by side in the panel."""
_RESPONSE_CLASSES = RESPONSE_LEGEND[:-1]
"""The rest is unclassified."""
DEFINITIONS = (DENSITOMETRY, air_trapping.DEFINITION)
"""The notices that say what the numbers are. They stand here, and all others on the first screen."""


class NumbersSection:
    def __init__(self, layout: Any, go_to: Callable[[Point], None]) -> None:
        """`go_to` gets the centre of a bulla whose row is clicked."""
        self._section, form = widgets.fold(layout, _("Numbers"), "numbersSection")
        self._drawn: object = None
        tooltip = _("Each class's share of the lung in a region. Vessels, airways and the border make up the rest.")
        self._shares = widgets.table([_("Region")], "shareTable", tooltip)
        self._in_ml = widgets.named(qt.QCheckBox(_("Classes in mL")), "inMlBox", _("Volumes in place of shares."))
        self._in_ml.connect("toggled(bool)", lambda: self.show(self._result))
        self._density = widgets.table(
            [_("Own HU"), _("mL"), _("Mean HU"), _("LAA-950"), _("Perc15")],
            "densityTable",
            _("In the scan's own HU. LAA-950 is the share below -950 HU; Perc15 is the 15th percentile."),
        )
        self._heterogeneity = widgets.table(
            [_("Upper less lower"), _("LAA-950"), _("LAA-910")],
            "heterogeneityTable",
            _("In normalised percentage points. Positive where the upper part is worse."),
        )
        self._bullae = widgets.table(
            [_("Largest bullae"), _("mm"), _("mL")], "bullaTable", _("Click a row to see that bulla.")
        )
        self._bullae.connect("cellClicked(int,int)", lambda row: go_to(self._centres[row]))
        self._centres: list[Point] = []
        self._trapping = widgets.table(
            [_("Expiration"), _("LAA-856"), _("E/I"), _("Exhaled")],
            "airTrappingTable",
            _("The share below -856 HU on expiration, expiratory over inspiratory mean HU, and the volume change."),
        )
        self._response = widgets.table(
            [_("Response map"), *(entry.name for entry in _RESPONSE_CLASSES)],
            "responseTable",
            _("Each class's share of a region. fSAD is functional small-airway disease."),
        )
        tables = (self._heterogeneity, self._bullae, self._density, self._trapping)
        for table in (self._response, self._shares, *tables):
            widgets.keep_rows_fitted(table)
        self._plot = widgets.named(qt.QLabel(), "apexToBasePlot", _("The share in each slice, with the apex on top."))
        self._method = widgets.label(name="methodText")
        for widget in (self._response, self._shares, self._in_ml, self._plot, *tables, self._method):
            form.addRow(widget)
        self._result: ParenchymaResult | None = None

    def show(self, result: ParenchymaResult | None) -> None:
        self._result, dark = result, widgets.is_dark(self._section)
        self._section.visible = result is not None
        if result is None or self._drawn == (wanted := (result.numbers, result.model, dark, self._in_ml.checked)):
            return
        self._drawn = wanted
        thirds = [region for region in result.numbers.lungs if region not in result.numbers.by_lobe]
        regions = [*result.numbers.by_lobe, *thirds, *result.numbers.segments]
        has_volumes = result.numbers.whole.class_ml is not None
        self._in_ml.visible = result.has_labels and has_volumes
        in_ml = self._in_ml.checked and has_volumes
        classes = [name for name in result.classes if name != STRUCTURE]
        widgets.set_headers(self._shares, [_("Region"), *(_("uncl.") if n == UNCLASSIFIED else n for n in classes)])
        crowded = len(classes) > _MOST_COLUMNS
        self._shares.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOn if crowded else qt.Qt.ScrollBarAsNeeded)
        if crowded:
            self._shares.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.ResizeToContents)
        _fill(self._shares, [_shares(region, classes, in_ml) for region in regions if result.has_labels])
        _fill(self._density, [_density(region) for region in regions])
        self._density.setColumnHidden(1, result.numbers.whole.volume_ml is None)
        _fill(self._heterogeneity, [_heterogeneity(lung) for lung in result.numbers.heterogeneity])
        _fill(self._bullae, [_bulla(bulla) for bulla in result.numbers.bullae])
        self._centres = [bulla.centre for bulla in result.numbers.bullae]
        _fill(self._response, [_response(region) for region in result.numbers.response])
        _fill(self._trapping, [_trapping(lung) for lung in result.numbers.air_trapping])
        widgets.show_picture(self._plot, apex_to_base(result, widgets.PICTURE_WIDTH, dark=dark, scale=2))
        lines = list(result.corrections)
        if result.model:
            lines.insert(
                0, _("Model: {name}, version {version}.").format(name=result.model.name, version=result.model.version)
            )
        widgets.show_text(self._method, " ".join([*(text for text in result.notices if text in DEFINITIONS), *lines]))


def _fill(table: Any, rows: list[list[str]]) -> None:
    table.visible = bool(rows)
    widgets.fill(table, rows)
    embolden_lungs(table)
    widgets.fit_rows(table)


def _shares(region: RegionNumbers, classes: list[str], in_ml: bool) -> list[str]:
    if in_ml and region.class_ml:
        return [region.name, *(f"{region.class_ml[name]:.0f}" for name in classes)]
    return [region.name, *(f"{region.class_percent[name]:.1f}%" for name in classes)]


def _density(region: RegionNumbers) -> list[str]:
    volume = figure(region.volume_ml, "{:.0f}")
    return [region.name, volume, f"{region.mean_hu:.0f}", f"{region.laa950_percent:.1f}%", f"{region.perc15_hu:.0f}"]


def _heterogeneity(lung: Heterogeneity) -> list[str]:
    return [f"{lung.upper} - {lung.lower}", f"{lung.laa950_points:+.1f}", f"{lung.laa910_points:+.1f}"]


def _bulla(bulla: Bulla) -> list[str]:
    return [bulla.region, f"{bulla.diameter_mm:.0f}", figure(bulla.volume_ml, "{:.1f}")]


def _response(region: ResponseShares) -> list[str]:
    return [region.name, *(f"{region.class_percent[entry.name]:.1f}%" for entry in _RESPONSE_CLASSES)]


def _trapping(lung: AirTrapping) -> list[str]:
    change = (
        "" if lung.volume_change_ml is None else f"{lung.volume_change_ml:.0f} mL ({lung.volume_change_percent:.0f}%)"
    )
    return [lung.name, figure(lung.laa856_percent, "{:.1f}%"), figure(lung.mean_density_ratio, "{:.2f}"), change]
