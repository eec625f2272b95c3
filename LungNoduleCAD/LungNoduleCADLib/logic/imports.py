"""Outlines from other tools, measured and scored like our own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.case import Finding, coincide
from lungcad.case.reading import adopt_outline
from lungcad.errors import InputError
from lungcad.scan import labels
from lungcad.scan.reading import read_segmentation
from LungCADCoreLib.segments import read_segment, visible_segments
from LungNoduleCADLib.logic.nodules import NoduleLogic
from LungNoduleCADLib.logic.places import holds, is_at


def import_outlines(logic: NoduleLogic, masks: Iterable[tuple[str, sitk.Image]]) -> int:
    """Add named masks to the case, all or none, and return how many nodules they were.

    One on a marked nodule replaces its outline. One inside another, as a solid part is, is no nodule of its own.
    """
    measured = [_measured(logic, name, mask) for name, mask in masks]
    if not measured:
        raise InputError(_("The segmentation has no visible outline."))
    case, marked, ids = logic.case, list(logic.case.findings), []
    for outline in (each for each in measured if not any(_encloses(other, each) for other in measured)):
        if finding := next((each for each in marked if _stands_for(each, outline)), None):
            marked.remove(finding)
        else:
            finding = case.new_finding(outline.center)
            finding = replace(finding, name=outline.name or finding.name)
        computed = {name: getattr(outline, name) for name in ("nodule", "failure", "seen_side", "image_number")}
        case = case.with_finding(replace(finding, **computed))
        ids.append(finding.id)
    logic.change_case(findings=case.findings)
    logic.select(ids[0])
    return len(ids)


def masks_of_node(segmentation: Any, volume: Any) -> Iterator[tuple[str, sitk.Image]]:
    """The visible segments that have voxels."""
    for segment_id, name in visible_segments(segmentation).items():
        if (mask := read_segment(segmentation, segment_id, volume)) is not None:
            yield name, mask


def masks_of_file(path: Path) -> Iterator[tuple[str, sitk.Image]]:
    """Each label of a label image or a `.seg.nrrd`."""
    image = read_segmentation(path)
    values, names = sitk.GetArrayViewFromImage(image), labels.segment_names(image)
    for label in np.unique(values[values > 0]).tolist():
        yield names.get(label, ""), image == label


def _measured(logic: NoduleLogic, name: str, mask: sitk.Image) -> Finding:
    try:
        return adopt_outline(logic.scan, Finding("", name, (0, 0, 0)), mask, logic.case.patient, model=logic.model)
    except InputError as error:
        raise InputError(f"{name or _('An outline')}: {error}") from error


def _encloses(outer: Finding, inner: Finding) -> bool:
    if outer.nodule is None or inner.nodule is None or outer.nodule.volume_mm3 <= inner.nodule.volume_mm3:
        return False
    return holds(outer.nodule, inner.center) or coincide(outer, inner)


def _stands_for(marked: Finding, outline: Finding) -> bool:
    return coincide(marked, outline) if marked.nodule else is_at(outline, marked.seed)
