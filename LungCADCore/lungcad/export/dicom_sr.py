"""A TID 1500 measurement report on the marked nodules."""

from collections.abc import Iterable

import highdicom as hd
import numpy as np
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from lungcad.case import Assessment, Finding, FindingAssessment
from lungcad.export.dicom_seg import fitted, new_series
from lungcad.export.dicom_source import SourceSeries
from lungcad.export.segments import Segmentation
from lungcad.export.wording import SOFTWARE, verdict_text
from lungcad.nodule.result import Ruler
from lungcad.version import __version__

Group = hd.sr.MeasurementsAndQualitativeEvaluations | hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations

_SERIES_NUMBER = 9002
_SCHEME = "99LUNGCAD"
_DEVICE_UID = "2.25.201739158512470937218306942714930521587"
_MM = Code("mm", "UCUM", "millimeter")
_MM3 = Code("mm3", "UCUM", "cubic millimeter")
_MG = Code("mg", "UCUM", "milligram")
_HU = Code("[hnsf'U]", "UCUM", "Hounsfield unit")
_DAYS = Code("d", "UCUM", "day")
_NO_UNITS = Code("1", "UCUM", "no units")
_SCORE = Code("score", _SCHEME, "Suspicion score (not a probability of cancer)")
_LOBES = {
    "upper": codes.SCT.UpperLobeOfLung,
    "lingula": codes.SCT.UpperLobeOfLung,
    "middle": codes.SCT.MiddleLobeOfRightLung,
    "lower": codes.SCT.LowerLobeOfLung,
}


def measurement_report(
    source: SourceSeries, assessment: Assessment, segmentation: Segmentation, seg: Dataset | None
) -> Dataset:
    """One measurement group for each nodule that has a size. `seg` is the DICOM form of `segmentation`."""
    numbers = {segment.finding_id: segment.number for segment in segmentation.segments if segment.kind == "nodule"}
    groups = [
        _group(source, assessed, seg, numbers.get(assessed.finding.id))
        for assessed in assessment.findings
        if assessed.finding.size is not None
    ]
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=f"{SOFTWARE} {__version__}")
    observer = hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device))
    report = hd.sr.MeasurementReport(observer, codes.cid100.CTUnspecifiedBodyRegion, groups)
    about_the_case = hd.sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type="CONTAINS"
    )
    about_the_case.ContentSequence = hd.sr.ContentSequence(
        _texts(
            [(_own("Case category"), verdict_text(assessment.verdict))]
            + [(codes.DCM.Comment, text) for text in (*assessment.notes, *segmentation.notices)]
        )
    )
    report[0].ContentSequence.append(about_the_case)
    evidence = [source.stand_in(*uids) for uids in source.instances()] + ([] if seg is None else [seg])
    dataset = hd.sr.Comprehensive3DSR(
        evidence,
        report[0],
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, name=SOFTWARE)],
        **new_series(_SERIES_NUMBER, "nodule measurements"),
    )
    dataset.update(source.identity)
    return dataset


def _group(source: SourceSeries, assessed: FindingAssessment, seg: Dataset | None, number: int | None) -> Group:
    finding = assessed.finding
    content = {
        "finding_type": codes.SCT.Nodule,
        "finding_sites": [_site(finding)],
        "measurements": list(_measurements(assessed, None if number else source.frame_of_reference_uid)),
    }
    name = fitted(finding.name, 1024)
    group: Group
    if seg is None or number is None:
        group = hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(generate_uid(None), name), **content
        )
    else:
        series = hd.sr.SourceSeriesForSegmentation(source.series_uid)
        group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(seg.SegmentSequence[number - 1].TrackingUID, name),
            referenced_segment=hd.sr.ReferencedSegment(
                seg.SOPClassUID, seg.SOPInstanceUID, number, source_series=series
            ),
            **content,
        )
    spiculated = {True: "yes", False: "no", None: None}[finding.spiculated]
    group[0].ContentSequence.extend(
        _texts(
            [
                (_own("Nodule type"), finding.nodule_type),
                (_own("Spiculated"), spiculated),
                (_own("Category"), verdict_text(assessed.verdict)),
                (_own("Risk model"), assessed.risk.text if assessed.risk else None),
                (_own("Change"), assessed.growth.text if assessed.growth else assessed.change),
                (_own("Score meaning"), finding.nodule.score.meaning if finding.nodule else None),
                *((codes.DCM.Comment, note) for note in assessed.notes),
            ]
        )
    )
    return group


def _site(finding: Finding) -> hd.sr.FindingSite:
    site = next((code for word, code in _LOBES.items() if word in (finding.lobe or "")), codes.SCT.Lung)
    return hd.sr.FindingSite(site, {"right": codes.SCT.Right, "left": codes.SCT.Left, None: None}[finding.side])


def _measurements(assessed: FindingAssessment, frame_of_reference_uid: str | None) -> Iterable[hd.sr.Measurement]:
    """Given a frame of reference, diameters carry their rulers. The template forbids that beside a segment."""

    def length(name: Code, ruler: Ruler) -> hd.sr.Measurement:
        if frame_of_reference_uid is None:
            return hd.sr.Measurement(name, ruler.length_mm, _MM)
        line = hd.sr.CoordinatesForMeasurement3D("POLYLINE", np.array([ruler.start, ruler.end]), frame_of_reference_uid)
        return hd.sr.Measurement(name, ruler.length_mm, _MM, referenced_coordinates=[line])

    finding = assessed.finding
    if finding.nodule is not None:
        measured, score = finding.nodule.measurements, finding.nodule.score
        model = hd.sr.AlgorithmIdentification(fitted(score.model_name, 1024), score.model_version or "unversioned")
        yield hd.sr.Measurement(codes.SCT.Volume, float(measured.volume_mm3), _MM3)
        yield hd.sr.Measurement(codes.SCT.MassQuantity, float(measured.mass_mg), _MG)
        yield hd.sr.Measurement(
            codes.DCM.AttenuationCoefficient, float(measured.mean_hu), _HU, derivation=codes.SCT.Mean
        )
        yield hd.sr.Measurement(_SCORE, float(score.value), _NO_UNITS, algorithm_id=model)
    if finding.diameters is not None:
        yield length(codes.SCT.LongAxis, finding.diameters.long)
        yield length(codes.SCT.ShortAxis, finding.diameters.short)
        yield hd.sr.Measurement(codes.SCT.Diameter, finding.diameters.mean_mm, _MM, derivation=codes.SCT.Mean)
    if finding.solid_diameters is not None:
        yield length(_own("Solid long axis"), finding.solid_diameters.long)
        yield length(_own("Solid short axis"), finding.solid_diameters.short)
    if assessed.growth is not None and assessed.growth.doubling_days is not None:
        yield hd.sr.Measurement(_own("Doubling time"), assessed.growth.doubling_days, _DAYS)


def _own(meaning: str) -> Code:
    """A concept that no standard scheme of the template has. Its value may have 16 characters."""
    return Code(meaning.lower().replace(" ", "-"), _SCHEME, meaning)


def _texts(items: Iterable[tuple[Code, str | None]]) -> list[hd.sr.TextContentItem]:
    return [hd.sr.TextContentItem(name, fitted(text, 10240), "CONTAINS") for name, text in items if text]
