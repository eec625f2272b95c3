"""The selected nodule on the first screen: its sizes, its radius map, and its score with what that means."""

from typing import Any

import qt
from PIL import Image
from slicer.i18n import tr as _

from lungcad.case import Finding
from lungcad.export.wording import diameters_text, sentence
from lungcad.nodule.result import Nodule
from lungcad.pictures import radius_map
from LungCADCoreLib import widgets
from LungNoduleCADLib.panel.section import embolden


class Summary:
    def __init__(self, layout: Any) -> None:
        self._sizes = embolden(widgets.label(name="noduleSizes"))
        self._warnings = widgets.label(name="noduleWarnings")
        tip = _("The distance from the nodule's centre to its surface in every direction. Spicules are bright spots.")
        self._map = widgets.named(qt.QLabel(), "radiusMap", tip)
        self._map.alignment = qt.Qt.AlignCenter
        self._score = widgets.label(name="scoreMeaning")
        for widget in (self._sizes, self._map, self._score, self._warnings):
            layout.addWidget(widget)
        self._drawn: tuple[Any, ...] = ()
        widgets.to_pixmap(
            Image.new("RGB", (1, 1))
        )  # loads both libraries' PNG code, which the first click would wait for

    def show(self, finding: Finding | None) -> None:
        nodule = finding.nodule if finding else None
        widgets.show_text(self._sizes, _sizes(finding) if finding else "")
        widgets.show_text(self._warnings, " ".join(nodule.warnings) if nodule else "")
        score = nodule and _("Score {value}. {meaning}").format(value=nodule.score.text, meaning=nodule.score.meaning)
        widgets.show_text(self._score, score or "")
        background = self._map.palette.color(qt.QPalette.Window).name()
        if self._drawn != (nodule, background):
            self._drawn = nodule, background
            widgets.show_picture(self._map, self._picture(nodule, background) if nodule else None)

    def _picture(self, nodule: Nodule, background: str) -> Image.Image:
        dark, density = widgets.is_dark(self._map), self._map.devicePixelRatioF()
        picture = radius_map(nodule, widgets.PICTURE_WIDTH, dark=dark, scale=density)
        # On its own background it stays legible if the theme changes before it is drawn again.
        return Image.alpha_composite(Image.new("RGBA", picture.size, background), picture).convert("RGB")


def _sizes(finding: Finding) -> str:
    if finding.diameters is None:
        return f"{finding.name}: {sentence(finding.failure or '')}"
    size = diameters_text(finding.diameters)
    parts = [_("{size} by your rulers").format(size=size) if finding.rulers else size]
    if finding.nodule:
        parts.append(_("{volume:.0f} mm³").format(volume=finding.nodule.volume_mm3))
    if finding.solid_diameters:
        parts.append(_("solid part {diameters}").format(diameters=diameters_text(finding.solid_diameters)))
    return f"{finding.name}: {', '.join(parts)}"
