"""Why the score is what it is, and the measurements that the table has no room for."""

from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from lungcad.nodule.result import Nodule
from LungNoduleCADLib.panel.section import Section

if TYPE_CHECKING:
    from LungNoduleCADLib.panel.panel import NodulePanel


class WhySection(Section):
    def __init__(self, panel: "NodulePanel") -> None:
        super().__init__(panel, _("Why this score"), "whySection")
        self.text("noScore", lambda: _("An outlined nodule has a score."), lambda: not self._nodule())
        for name, describe in (("reasons", _reasons), ("rank", _rank), ("measurements", _measurements)):
            self.text(name, lambda describe=describe: describe(self._nodule()), self._nodule)  # type: ignore[misc]

    def _nodule(self) -> Nodule | None:
        return self.logic.selected.nodule if self.logic.selected else None


def _reasons(nodule: Nodule) -> str:
    lines = (
        _("▲ Raised by {trait}") if each.effect > 0 else _("▼ Lowered by {trait}") for each in nodule.score.reasons
    )
    return "\n".join(line.format(trait=each.trait) for line, each in zip(lines, nodule.score.reasons, strict=True))


def _rank(nodule: Nodule) -> str:
    return _(
        "Of every 100 training nodules rated benign, {benign} score lower than this one. "
        "Of every 100 rated malignant, {malignant} do. Model: {model}."
    ).format(
        benign=round(100 * nodule.score.above_benign),
        malignant=round(100 * nodule.score.above_malignant),
        model=nodule.score.model_name,
    )


def _measurements(nodule: Nodule) -> str:
    found = nodule.measurements
    parts = [_("Mean {hu:.0f} HU, mass {mass:.0f} mg.").format(hu=found.mean_hu, mass=found.mass_mg)]
    if found.nodule_type == "part-solid":
        parts.append(_("Solid part {volume:.0f} mm³.").format(volume=found.solid_volume_mm3))
    parts += [_("It looks spiculated.")] * found.spiculated + [_("It looks calcified.")] * found.calcified
    return " ".join(parts)
