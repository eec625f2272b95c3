"""The panel's Numbers section: tables by region, air trapping, and the plot from apex to base."""

from typing import Any

import qt
from slicer.i18n import tr as _

from lungcad.parenchyma.remarks import DENSITOMETRY, EXPIRATION_REMARKS
from lungcad.parenchyma.result import AirTrapping, ParenchymaResult, RegionNumbers
from lungcad.pictures import apex_to_base
from LungCADCoreLib import widgets

_MOST_COLUMNS = 4
DEFINITIONS = (DENSITOMETRY, EXPIRATION_REMARKS[0])
"""The notices that say what the numbers are. They stand here, and all others on the first screen."""


class NumbersSection:
    def __init__(self, layout: Any) -> None:
        self._section, form = widgets.fold(layout, _("Numbers"), "numbersSection")
        self._drawn: object = None
        self._shares = widgets.table([_("Region")], "shareTable", _("Each class's share of the lung in a region."))
        self._in_ml = widgets.named(qt.QCheckBox(_("Classes in mL")), "inMlBox", _("Volumes in place of shares."))
        self._in_ml.connect("toggled(bool)", lambda: self.show(self._result))
        self._density = widgets.table(
            [_("Region"), _("mL"), _("Mean HU"), _("LAA-950"), _("Perc15")],
            "densityTable",
            _("In the scan's own HU. LAA-950 is the share below -950 HU; Perc15 is the 15th percentile."),
        )
        self._trapping = widgets.table(
            [_("Expiration"), _("LAA-856"), _("E/I"), _("Exhaled")],
            "airTrappingTable",
            _("The share below -856 HU on expiration, expiratory over inspiratory mean HU, and the volume change."),
        )
        for table in (self._shares, self._density, self._trapping):
            widgets.keep_rows_fitted(table)
        self._plot = widgets.named(qt.QLabel(), "apexToBasePlot", _("The share in each slice, with the apex on top."))
        self._method = widgets.label(name="methodText")
        for widget in (self._shares, self._in_ml, self._plot, self._density, self._trapping, self._method):
            form.addRow(widget)
        self._result: ParenchymaResult | None = None

    def show(self, result: ParenchymaResult | None) -> None:
        self._result, dark = result, widgets.is_dark(self._section)
        self._section.visible = result is not None
        if result is None or self._drawn == (wanted := (result.numbers, result.model, dark, self._in_ml.checked)):
            return
        self._drawn = wanted
        regions = [*result.numbers.lungs, *result.numbers.segments]
        has_volumes = result.numbers.whole.class_ml is not None
        self._in_ml.visible = result.has_labels and has_volumes
        in_ml = self._in_ml.checked and has_volumes
        widgets.set_headers(self._shares, [_("Region"), *result.classes])
        crowded = len(result.classes) > _MOST_COLUMNS
        self._shares.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOn if crowded else qt.Qt.ScrollBarAsNeeded)
        if crowded:
            self._shares.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.ResizeToContents)
        _fill(self._shares, [_shares(region, list(result.classes), in_ml) for region in regions if result.has_labels])
        _fill(self._density, [_density(region) for region in regions])
        self._density.setColumnHidden(1, result.numbers.whole.volume_ml is None)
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
    widgets.fit_rows(table)


def _shares(region: RegionNumbers, classes: list[str], in_ml: bool) -> list[str]:
    if in_ml and region.class_ml:
        return [region.name, *(f"{region.class_ml[name]:.0f}" for name in classes)]
    return [region.name, *(f"{region.class_percent[name]:.1f}%" for name in classes)]


def _density(region: RegionNumbers) -> list[str]:
    volume = "" if region.volume_ml is None else f"{region.volume_ml:.0f}"
    return [region.name, volume, f"{region.mean_hu:.0f}", f"{region.laa950_percent:.1f}%", f"{region.perc15_hu:.0f}"]


def _trapping(lung: AirTrapping) -> list[str]:
    change = (
        "" if lung.volume_change_ml is None else f"{lung.volume_change_ml:.0f} mL ({lung.volume_change_percent:.0f}%)"
    )
    return [lung.name, f"{lung.laa856_percent:.1f}%", f"{lung.mean_density_ratio:.2f}", change]
