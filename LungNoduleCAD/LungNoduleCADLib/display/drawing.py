"""All that shows one CT's reading."""

from collections.abc import Iterable
from dataclasses import replace

import slicer
from slicer.i18n import tr as _

from lungcad.case import Finding
from lungcad.nodule.request import Box, Line
from LungCADCoreLib.state import remove_node
from LungNoduleCADLib.display import palette
from LungNoduleCADLib.display.box import VoiBox
from LungNoduleCADLib.display.captions import Caption
from LungNoduleCADLib.display.marks import Mark, Marks, Style
from LungNoduleCADLib.display.outlines import Outlines, Segment
from LungNoduleCADLib.display.piece import Piece
from LungNoduleCADLib.display.rulers import BoxCorners, Ends, LineAcross, Rulers
from LungNoduleCADLib.display.slices import views_of
from LungNoduleCADLib.display.surfaces import Surfaces
from LungNoduleCADLib.logic.places import as_compared, bounds, on_prior
from LungNoduleCADLib.logic.store import Store

_Glyphs = slicer.vtkMRMLMarkupsDisplayNode
_OLD_RULER_LINES = ("RulersLong", "RulersShort", "SolidRulersLong", "SolidRulersShort")
"""The nodes in which a scene of the first release holds what `captions` now draws."""


class Drawing:
    """Every nodule has a seed, an outline and a surface. Rulers, correction clicks and box are the selected one's."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.owner_id = ""
        """The finding that was selected when this was last shown."""
        self.seeds = Marks(store, "Seeds", Style(_("Nodule seeds"), palette.OUTLINE))
        self.outlines = Outlines(store, "Outlines", _("Nodule outlines"))
        self.surfaces = Surfaces(store)
        ends = Style(_("Rulers"), palette.RULER, _Glyphs.Sphere3D, 1.9)
        self.rulers = Rulers(store, "Rulers", ends)
        solid = replace(ends, name=_("Solid part's rulers"), colour=palette.SOLID_PART)
        self.solid_rulers = Rulers(store, "SolidRulers", solid)
        self.include = Marks(store, "Include", Style(_("Included points"), palette.INCLUDED, _Glyphs.ThickCross2D, 2.2))
        self.exclude = Marks(store, "Exclude", Style(_("Excluded points"), palette.EXCLUDED, _Glyphs.Dash2D, 2.2))
        self.line = LineAcross(store, "Line", replace(ends, name=_("Line across a mass"), colour=palette.INCLUDED))
        self.corners = BoxCorners(store, "Corners", replace(ends, name=_("Box corners"), colour=palette.INCLUDED))
        self.box = VoiBox(store, "Box")
        self.prior_outlines = Outlines(store, "PriorOutlines", _("Prior nodule outlines"), on_prior=True)
        place = Style(_("Place on the prior"), palette.OUTLINE, repeat=False)
        self.match = Marks(store, "PriorMatch", place, on_prior=True)
        self._earlier: list[Finding] = []
        for role in _OLD_RULER_LINES:
            remove_node(store.drawn(role))

    @property
    def pieces(self) -> list[Piece]:
        """Those in the slice views."""
        return [part for part in vars(self).values() if isinstance(part, Piece)]

    @property
    def armed_ends(self) -> Ends | None:
        """The rulers, line or box that the reader is drawing."""
        return next((piece for piece in self.pieces if isinstance(piece, Ends) and piece.armed), None)

    def show(self, selected: Finding | None, *, comparing: bool) -> None:
        """While `comparing`, the rulers are those from which the change was taken."""
        case, aiming = self.store.reading.case, self.seeds.armed
        self.owner_id = selected.id if selected else ""
        marked = selected if selected and selected.confirmed else None
        self.seeds.show([Mark(each.seed, each.id) for each in case.findings])
        # Nodes are slow to add, so these are made while the reader is still aiming.
        self.outlines.show(_segments(case.findings + case.proposals), ready=aiming)
        self.surfaces.show(case.findings + (() if marked or not selected else (selected,)), selected)
        if marked and comparing:
            marked = as_compared(marked, self.store.comparison(marked))
        self.rulers.show_diameters(marked.diameters if marked else None, ready=aiming)
        self.solid_rulers.show_diameters(marked.solid_diameters if marked else None, ready=aiming)
        # Clicks, box and line have no say in an outline that was painted or imported.
        guided = None if marked and marked.nodule and marked.nodule.outline_source == "user" else marked
        self.include.show([Mark(point) for point in guided.corrections.include] if guided else [])
        self.exclude.show([Mark(point) for point in guided.corrections.exclude] if guided else [])
        hint = guided and guided.box
        self.box.show(hint if isinstance(hint, Box) else None)
        self.line.show_line(hint if isinstance(hint, Line) else None)
        self.corners.tidy()
        self._show_prior(selected)
        self._place()

    def captions(self) -> list[Caption]:
        """The numbers and rulers, the latter as their ends lie at this moment."""
        store, case = self.store, self.store.reading.case
        if store.overlay_hidden:
            return []
        now = [_caption(store.ct, each, each.id == self.owner_id) for each in case.findings + case.proposals]
        lines = (self.rulers.lines(), palette.RULER), (self.solid_rulers.lines(), palette.SOLID_PART)
        now = [
            replace(each, rulers=lines) if each.number == self.owner_id and self.rulers.node else each for each in now
        ]
        if hint := self.line.lines() if self.line.armed else self.corners.sides():
            now.append(
                Caption(store.ct, Box(hint[0].end, hint[0].end), "", palette.INCLUDED, [(hint, palette.INCLUDED)])
            )
        return now + [_caption(store.prior, each, each.id == self.owner_id) for each in self._earlier]

    def _show_prior(self, selected: Finding | None) -> None:
        store, case = self.store, self.store.reading.case
        if store.prior is None:
            self._earlier = []
            self.prior_outlines.drop()
            self.match.drop()
            return
        earlier = (on_prior(each, store.comparison(each)) for each in case.findings + case.proposals if not each.is_new)
        self._earlier = [each for each in earlier if each and each.nodule]
        self.prior_outlines.show(_segments(self._earlier))
        comparison = selected and store.comparison(selected)
        self.match.show([Mark(comparison.point, self.owner_id)] if comparison else [])

    def _place(self) -> None:
        """Keep each scan's marks out of the views that show another, where they would lie on the wrong anatomy."""
        for is_prior, volume in ((False, self.store.ct), (True, self.store.prior)):
            view_ids, visible = [view.GetID() for view in views_of(volume)], not self.store.overlay_hidden
            for piece in self.pieces:
                if piece.on_prior == is_prior:
                    piece.place(view_ids, visible)
        spaces = [view.GetID() for view in slicer.util.getNodesByClass("vtkMRMLViewNode")]
        self.surfaces.place(spaces, visible=bool(views_of(self.store.ct)))


def _colour(finding: Finding) -> tuple[float, ...]:
    return palette.OUTLINE if finding.confirmed else palette.PROPOSED


def _segments(findings: Iterable[Finding]) -> dict[str, Segment]:
    segments = {}
    for finding in findings:
        if nodule := finding.nodule:
            segments[finding.id] = Segment(finding.name, nodule.mask, _colour(finding))
            if nodule.solid_mask is not None and finding.nodule_type == "part-solid":
                name = _("{name}, solid part").format(name=finding.name)
                segments[f"{finding.id}-solid"] = Segment(name, nodule.solid_mask, palette.SOLID_PART)
    return segments


def _caption(volume: object, finding: Finding, with_rulers: bool) -> Caption:
    pairs = (finding.diameters, palette.RULER), (finding.solid_diameters, palette.SOLID_PART)
    rulers = [((pair.long, pair.short), colour) for pair, colour in pairs if pair and with_rulers]
    return Caption(volume, bounds(finding), finding.id, _colour(finding), rulers)
