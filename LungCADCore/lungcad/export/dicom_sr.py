"""A TID 1500 measurement report on the marked nodules."""

from collections.abc import Iterable, Sequence
from typing import Any

import highdicom as hd
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from lungcad.case import Assessment, Case, Finding, FindingAssessment
from lungcad.export.dicom_numbers import SCHEME, in_columns, nodule_numbers, own_code
from lungcad.export.dicom_seg import LONG_TEXT_BYTES, SHORT_TEXT_BYTES, fitted, new_series
from lungcad.export.dicom_source import SourceSeries
from lungcad.export.segments import Segmentation
from lungcad.export.wording import SOFTWARE, verdict_text
from lungcad.version import __version__

Group = hd.sr.MeasurementsAndQualitativeEvaluations | hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations

_SERIES_NUMBER = 9002
"""Next to the segmentation's."""
_DEVICE_UID = "2.25.201739158512470937218306942714930521587"
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_LOBES = {
    "upper": codes.SCT.UpperLobeOfLung,
    "lingula": codes.SCT.UpperLobeOfLung,
    "middle": codes.SCT.MiddleLobeOfRightLung,
    "lower": codes.SCT.LowerLobeOfLung,
}


def measurement_report(
    source: SourceSeries, case: Case, assessment: Assessment, segmentation: Segmentation, seg: Dataset | None
) -> Dataset:
    """One measurement group for each nodule that has a size. `seg` is the DICOM form of `segmentation`."""
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=f"{SOFTWARE} {__version__}")
    observer = hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device))
    groups = _groups(source, assessment.findings, segmentation, seg)
    (report,) = hd.sr.MeasurementReport(observer, codes.cid100.CTUnspecifiedBodyRegion, groups)
    about_the_case = _texts(
        [(own_code("Case category"), verdict_text(assessment.verdict)), (codes.DCM.Impression, case.impression)]
        + [(codes.DCM.Comment, text) for text in (*assessment.notes, *segmentation.notices)]
    )
    *context, measurements = report.ContentSequence
    evaluations = _container(Code("C0034375", "UMLS", "Qualitative Evaluations"), about_the_case)
    report.ContentSequence = hd.sr.ContentSequence([*context, _image_library(source), measurements, evaluations])
    evidence = [source.stand_in(*uids) for uids in source.instances()] + ([] if seg is None else [seg])
    dataset = hd.sr.Comprehensive3DSR(
        evidence,
        report,
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name=SOFTWARE)],
        **new_series(_SERIES_NUMBER, "nodule measurements"),
    )
    dataset.update(source.identity)
    return dataset


def _image_library(source: SourceSeries) -> hd.sr.ContainerContentItem:
    """TID 1600, with what the images share said once. highdicom would repeat twenty items for each slice."""
    header, context = source.frames[0].header, "HAS ACQ CONTEXT"
    shared = [
        hd.sr.CodeContentItem(codes.DCM.Modality, codes.DCM.ComputedTomography, context),
        hd.sr.UIDRefContentItem(codes.DCM.FrameOfReferenceUID, source.frame_of_reference_uid, context),
        hd.sr.NumContentItem(codes.DCM.PixelDataRows, header.Rows, _PIXELS, relationship_type=context),
        hd.sr.NumContentItem(codes.DCM.PixelDataColumns, header.Columns, _PIXELS, relationship_type=context),
    ]
    images = [
        hd.sr.ImageContentItem(codes.SCT.Source, *uids, relationship_type="CONTAINS") for uids in source.instances()
    ]
    return _container(codes.DCM.ImageLibrary, [_container(codes.DCM.ImageLibraryGroup, [*shared, *images])])


def _groups(
    source: SourceSeries, findings: Sequence[FindingAssessment], segmentation: Segmentation, seg: Dataset | None
) -> list[Group]:
    numbers = {segment.finding_id: segment.number for segment in segmentation.segments if segment.kind == "nodule"}
    # Slicer pairs groups with segments by position, so those with rulers alone come last.
    sized = sorted((one for one in findings if one.finding.size), key=lambda one: one.finding.id not in numbers)
    any_core = any(one.finding.solid_diameters for one in sized)
    rows = [
        list(nodule_numbers(one, None if one.finding.id in numbers else source.frame_of_reference_uid, any_core))
        for one in sized
    ]
    groups = []
    for assessed, (columns, rest) in zip(sized, in_columns(rows), strict=True):
        group = _group(source, assessed.finding, columns, seg, numbers.get(assessed.finding.id))
        if rest:
            group[0].ContentSequence.append(_container(own_code("Other numbers"), [number[0] for number in rest]))
        group[0].ContentSequence.extend(_texts(_statements(assessed)))
        groups.append(group)
    return groups


def _group(
    source: SourceSeries,
    finding: Finding,
    measurements: list[hd.sr.Measurement],
    seg: Dataset | None,
    number: int | None,
) -> Group:
    content = {"finding_type": codes.SCT.Nodule, "finding_sites": [_site(finding)], "measurements": measurements}
    name = fitted(finding.name, SHORT_TEXT_BYTES)
    if seg is None or number is None:
        return hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(generate_uid(None), name), **content
        )
    series = hd.sr.SourceSeriesForSegmentation(source.series_uid)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(seg.SegmentSequence[number - 1].TrackingUID, name),
        referenced_segment=hd.sr.ReferencedSegment(seg.SOPClassUID, seg.SOPInstanceUID, number, source_series=series),
        **content,
    )


def _site(finding: Finding) -> hd.sr.FindingSite:
    """The lobe where it is certain, and otherwise the lung."""
    lobe = finding.lobes[0] if len(finding.lobes) == 1 else ""
    site = next((code for word, code in _LOBES.items() if word in lobe), codes.SCT.Lung)
    return hd.sr.FindingSite(site, {"right": codes.SCT.Right, "left": codes.SCT.Left, None: None}[finding.side])


def _statements(assessed: FindingAssessment) -> list[tuple[Code, str | None]]:
    finding, history = assessed.finding, assessed.history
    facts = {
        "Location": finding.location + " (automatic)" * finding.lobe_is_automatic,
        "Nodule type": finding.nodule_type,
        "Spiculated": {True: "yes", False: "no", None: None}[finding.spiculated],
        "Plane": finding.diameters.plane if finding.diameters else None,
        "Outline": finding.outline_status,
        "Category": verdict_text(assessed.verdict),
        "Risk model": assessed.risk.text if assessed.risk else None,
        "Change": history.reference.text if history.reference else None,
        "Score meaning": finding.nodule.score.meaning if finding.nodule else None,
    }
    statements = [(own_code(name), text) for name, text in facts.items()]
    for visit in history.visits:
        if visit is not history.reference:
            statements.append((own_code("Other prior"), f"{visit.study_date or 'Undated'}: {visit.text}"))
    return statements + [(codes.DCM.Comment, note) for note in assessed.notes]


def _container(name: Code, items: Sequence[Any]) -> hd.sr.ContainerContentItem:
    container = hd.sr.ContainerContentItem(name, relationship_type="CONTAINS")
    container.ContentSequence = hd.sr.ContentSequence(items)
    return container


def _texts(items: Iterable[tuple[Code, str | None]]) -> list[hd.sr.TextContentItem]:
    return [hd.sr.TextContentItem(name, fitted(text, LONG_TEXT_BYTES), "CONTAINS") for name, text in items if text]
