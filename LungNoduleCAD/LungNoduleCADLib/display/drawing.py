"""All the nodes that show one CT's reading."""

import slicer
from slicer.i18n import tr as _

from lungcad.case import Finding
from lungcad.nodule.result import Nodule
from lungcad.pictures.key_images import OUTLINE, RULER, SOLID_PART
from LungNoduleCADLib.display.box import VoiBox
from LungNoduleCADLib.display.marks import Mark, Marks, Style
from LungNoduleCADLib.display.outlines import Outlines, Segment
from LungNoduleCADLib.display.piece import Piece
from LungNoduleCADLib.display.rulers import Rulers
from LungNoduleCADLib.display.surfaces import Surfaces
from LungNoduleCADLib.display.views import views_of
from LungNoduleCADLib.logic.store import Store

SOLID_PART_ID = "-solid"
"""After a finding's id, the ID of its solid part's segment."""
_OUTLINE, _SOLID, _RULER = (tuple(part / 255 for part in rgb) for rgb in (OUTLINE, SOLID_PART, RULER))
_GREEN, _RED = (0.0, 0.8, 0.5), (1.0, 0.3, 0.1)
_Glyphs = slicer.vtkMRMLMarkupsDisplayNode


class Drawing:
    """Every nodule has a seed, an outline and a surface. Rulers, correction clicks and box are the selected one's."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.owner_id = ""
        """The finding that was selected when this was last shown."""
        self.seeds = Marks(store, "Seeds", Style(_("Nodule seeds"), _OUTLINE))
        self.outlines = Outlines(store, "Outlines", _("Nodule outlines"))
        self.surfaces = Surfaces(store)
        self.rulers = Rulers(store, "Rulers", Style(_("Rulers"), _RULER, _Glyphs.Circle2D, 1.1), labelled=True)
        solid = Style(_("Solid part's rulers"), _SOLID, _Glyphs.Circle2D, 1.1)
        self.solid_rulers = Rulers(store, "SolidRulers", solid, labelled=False)
        self.include = Marks(store, "Include", Style(_("Included points"), _GREEN, _Glyphs.ThickCross2D, 2.2))
        self.exclude = Marks(store, "Exclude", Style(_("Excluded points"), _RED, _Glyphs.Dash2D, 2.2))
        self.box = VoiBox(store, "Box")
        self.prior_outlines = Outlines(store, "PriorOutlines", _("Prior nodule outlines"), on_prior=True)
        self.match = Marks(store, "PriorMatch", Style(_("Place on the prior"), _OUTLINE), on_prior=True)

    @property
    def pieces(self) -> list[Piece]:
        """Those in the slice views."""
        rulers = [part for pair in (self.rulers, self.solid_rulers) for part in (pair.ends, *pair.lines)]
        return [
            self.seeds,
            self.outlines,
            *rulers,
            self.include,
            self.exclude,
            self.box,
            self.prior_outlines,
            self.match,
        ]

    def show(self, selected: Finding | None) -> None:
        findings = self.store.reading.case.findings
        self.owner_id = selected.id if selected else ""
        self.seeds.show([Mark(each.seed, "" if each is selected else f"   {each.id}", each.id) for each in findings])
        self.outlines.show({key: part for each in findings for key, part in _segments(each, each.nodule).items()})
        self.surfaces.show(findings, selected)
        # Markups nodes are slow to add, so the rulers' are made while the reader is still aiming.
        self.rulers.show(selected.diameters if selected else None, ready=self.seeds.armed)
        self.solid_rulers.show(selected.solid_diameters if selected else None, ready=self.seeds.armed)
        self.include.show([Mark(point) for point in selected.corrections.include] if selected else [])
        self.exclude.show([Mark(point) for point in selected.corrections.exclude] if selected else [])
        self.box.show(selected.box if selected else None)
        self._show_prior(selected)
        self._place()

    def _show_prior(self, selected: Finding | None) -> None:
        if self.store.prior is None:
            self.prior_outlines.drop()
            self.match.drop()
            return
        segments: dict[str, Segment] = {}
        for finding in self.store.reading.case.findings:
            if finding.comparison and finding.comparison.nodule and not finding.is_new:
                segments |= _segments(finding, finding.comparison.nodule)
        self.prior_outlines.show(segments)
        comparison = selected.comparison if selected else None
        self.match.show([Mark(comparison.point, key=self.owner_id)] if comparison else [])

    def _place(self) -> None:
        """Keep each scan's marks out of the views that show another, where they would lie on the wrong anatomy."""
        for on_prior, volume in ((False, self.store.ct), (True, self.store.prior)):
            view_ids, visible = [view.GetID() for view in views_of(volume)], not self.store.overlay_hidden
            for piece in self.pieces:
                if piece.on_prior == on_prior:
                    piece.place(view_ids, visible)
        spaces = [view.GetID() for view in slicer.util.getNodesByClass("vtkMRMLViewNode")]
        for model in self.surfaces.models.values():
            model.place(spaces, visible=True)


def _segments(finding: Finding, nodule: Nodule | None) -> dict[str, Segment]:
    """A finding with no outline gets an empty segment, to paint one in."""
    segments = {finding.id: Segment(finding.name, nodule.mask if nodule else None, _OUTLINE)}
    if nodule and nodule.solid_mask is not None and finding.type_override in (None, "part-solid"):
        name = _("{name}, solid part").format(name=finding.name)
        segments[finding.id + SOLID_PART_ID] = Segment(name, nodule.solid_mask, _SOLID)
    return segments
