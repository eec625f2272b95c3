"""DICOM SEG and SR, judged by dciodvfy and read back by dcmqi."""

import json
import logging
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from datetime import date

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from lungcad import Scan, read_scan
from lungcad.case import Case, TypedPrior, assess
from lungcad.case.reading import read_case
from lungcad.export import export_nodules, export_parenchyma
from lungcad.export.dicom import write_dicom
from lungcad.export.dicom_seg import fitted
from lungcad.export.segments import nodule_segments
from lungcad.export.wording import class_title
from lungcad.guidelines.inputs import Size
from lungcad.nodule.result import Diameters, Ruler
from lungcad.notices import MARKED_ONLY, RESEARCH_USE, SCORE_MEANING
from lungcad.scan import Grid
from lungcad.scan.reading import read_outlines
from Testing.data import DATA, real_ct
from Testing.export_cases import case_on, parenchyma, phantom, places, same_places
from Testing.synthetic_dicom import ct_slices, enhanced, save, write_series

pytestmark = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools")


def errors(path):
    found = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr.splitlines()
    assert {"Segmentation", "Comprehensive3DSR"} & set(found), found
    return [line for line in found if line.startswith("Error")]


def dcmqi(tool, *arguments):
    program = shutil.which(tool, path=sysconfig.get_path("scripts"))
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def segments_read_back(folder):
    """Each segment's voxel positions, by name. As in Slicer, a layer's names go to its values in turn."""
    (back := folder / "back").mkdir()
    dcmqi("segimage2itkimage", "--inputDICOM", folder / "seg.dcm", "--outputDirectory", back, "--mergeSegments")
    segments = {}
    for number, layer in enumerate(json.loads((back / "meta.json").read_bytes())["segmentAttributes"], 1):
        image = sitk.ReadImage(back / f"{number}.nrrd")
        values = np.unique(sitk.GetArrayViewFromImage(image))[1:]
        segments |= {one["SegmentLabel"]: places(image, value) for one, value in zip(layer, values, strict=True)}
    return segments


def numbers_read_back(folder):
    """Each nodule's measurements by their meaning, by name."""
    dcmqi("tid1500reader", "--inputDICOM", folder / "sr.dcm", "--outputMetadata", folder / "sr.json")
    return {
        group["TrackingIdentifier"]: {
            item["quantity"]["CodeMeaning"]: float(item["value"]) for item in group["measurementItems"]
        }
        for group in json.loads((folder / "sr.json").read_text(encoding="utf-8"))["Measurements"]
    }


def check_nodule_objects(folder, case):
    assert errors(folder / "seg.dcm") == errors(folder / "sr.dcm") == []
    segments, numbers = segments_read_back(folder), numbers_read_back(folder)
    for finding in case.findings:
        nodule, read = finding.nodule, numbers[finding.name]
        assert same_places(segments[finding.name], places(nodule.mask))
        if nodule.solid_mask is not None:
            assert same_places(segments[f"{finding.name}, solid part"], places(nodule.solid_mask))
        assert read["Volume"] == pytest.approx(nodule.volume_mm3)
        assert read["Long axis"] == pytest.approx(finding.diameters.long.length_mm)
        assert read["Short axis"] == pytest.approx(finding.diameters.short.length_mm)
        assert read["Suspicion score (not a probability of cancer)"] == pytest.approx(nodule.malignancy)


def check_references(folder, sources):
    """Each frame names the source image that lies where it does."""
    where = {}
    for source in map(pydicom.dcmread, sources):
        for number, groups in enumerate(source.get("PerFrameFunctionalGroupsSequence", [None]), 1):
            plane = groups.PlanePositionSequence[0] if groups else source
            where[source.SOPInstanceUID, groups and number] = plane.ImagePositionPatient
    seg = pydicom.dcmread(folder / "seg.dcm")
    for groups in seg.PerFrameFunctionalGroupsSequence:
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        position = where[reference.ReferencedSOPInstanceUID, reference.get("ReferencedFrameNumber")]
        assert np.allclose(groups.PlanePositionSequence[0].ImagePositionPatient, position)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID
    assert (seg.StudyInstanceUID, seg.FrameOfReferenceUID) == (source.StudyInstanceUID, source.FrameOfReferenceUID)


def turned(scan, axes):
    return Scan.from_array(
        scan.array.transpose(axes),
        Grid(tuple(np.take(scan.grid.shape, axes).tolist()), scan.grid.origin, scan.grid.steps[list(axes)]),
    )


FORMS = {
    "head first": lambda scan: ct_slices(scan),
    "reversed": lambda scan: ct_slices(scan.crop(np.s_[::-1, :, :])),
    "feet first": lambda scan: ct_slices(scan.crop(np.s_[::-1, :, ::-1]), PatientPosition="FFS"),
    "on the side": lambda scan: ct_slices(turned(scan, (0, 2, 1))),
    "enhanced and reversed": lambda scan: [enhanced(ct_slices(scan.crop(np.s_[::-1, :, :])))],
}


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ct")
    write_series(phantom().scan, folder)
    return read_scan(folder)


@pytest.mark.parametrize("form", FORMS)
def test_other_tools_read_back_the_same_voxels_and_numbers(tmp_path, form):
    sources = save(FORMS[form](phantom().scan), tmp_path / "ct")
    scan = read_scan(tmp_path / "ct")
    case = case_on(scan)
    assert case.findings[1].nodule.solid_mask is not None
    assert export_nodules(tmp_path / "out", scan, case).notes == ()
    check_nodule_objects(tmp_path / "out", case)
    check_references(tmp_path / "out", sources)


def test_a_volume_that_slicer_holds_in_another_order_still_lands_on_the_source_slices(tmp_path, series):
    scan = series.crop(np.s_[::-1, ::-1, :])
    case = case_on(scan)
    export_nodules(tmp_path, scan, case)
    check_nodule_objects(tmp_path, case)
    check_references(tmp_path, [source.path for source in series.info.sources])


def test_highdicom_reads_overlapping_segments_as_one_volume(tmp_path, series):
    case = case_on(series)
    export_nodules(tmp_path, series, case)
    seg = highdicom.seg.segread(tmp_path / "seg.dcm")
    solid, mixed = (finding.nodule for finding in case.findings)
    counts = [len(places(mask)) for mask in (solid.mask, mixed.mask, mixed.solid_mask)]
    assert seg.SegmentsOverlap == "YES"
    assert seg.get_volume().array.sum(axis=(0, 1, 2)).tolist() == counts


def test_parenchyma_classes_are_read_back(tmp_path, series):
    result = parenchyma()
    export_parenchyma(tmp_path, series, result)
    assert errors(tmp_path / "seg.dcm") == []
    segments = list(segments_read_back(tmp_path).values())
    for entry, voxels in zip([e for e in result.legend if e.label in result.label_array], segments, strict=True):
        assert np.allclose(voxels, places(result.labels, entry.label), atol=0.011)
    assert result.model.version in pydicom.dcmread(tmp_path / "seg.dcm").ImageComments


def test_an_empty_class_is_left_out_so_that_no_other_gets_its_name(tmp_path, series):
    result = parenchyma()
    first, *others = result.legend
    labels = np.where(result.label_array == first.label, others[-1].label, result.label_array).astype(np.uint8)
    export_parenchyma(tmp_path, series, replace(result, label_array=labels))
    assert errors(tmp_path / "seg.dcm") == []
    expected = {fitted(class_title(entry)): entry.label for entry in others if entry.label in labels}
    segments = segments_read_back(tmp_path)
    assert list(segments) == list(expected)
    for name, label in expected.items():
        assert same_places(segments[name], places(result.grid.image(labels), label))


def uncovered(finding):
    measured = replace(finding.nodule.measurements, volume_mm3=None, mass_mg=None, solid_volume_mm3=None)
    return replace(finding, nodule=replace(finding.nodule, measurements=measured))


def grown(finding):
    return replace(finding, typed_prior=TypedPrior(Size(5, "solid", volume_mm3=65), date(2023, 1, 15)))


def by_rulers(finding):
    return replace(finding, nodule=None, rulers=finding.diameters, type_override=finding.nodule_type)


@pytest.mark.parametrize(
    "changes",
    [(grown, replace), (replace, grown), (uncovered, grown), (grown, uncovered), (by_rulers, grown)],
    ids=lambda changes: " then ".join(change.__name__ for change in changes),
)
def test_a_table_filled_by_position_has_every_number_under_its_name_and_none_is_lost(tmp_path, series, changes):
    case = case_on(series)
    case = replace(case, findings=tuple(change(one) for change, one in zip(changes, case.findings, strict=True)))
    write_dicom(tmp_path, series, nodule_segments(series.grid, case), "nodules", case)
    assert errors(tmp_path / "sr.dcm") == []
    first, second = (list(numbers) for numbers in numbers_read_back(tmp_path).values())
    assert first[: len(second)] == second
    assert "Solid long axis" in second
    content = highdicom.sr.srread(tmp_path / "sr.dcm").content
    groups = content.get_volumetric_roi_measurement_groups() + content.get_image_measurement_groups()
    groups = {group.tracking_identifier: group[0] for group in groups}
    for assessed in assess(case).findings:
        finding = assessed.finding
        items = highdicom.sr.utils.find_content_items(groups[finding.name], value_type="NUM", recursive=True)
        numbers = {item.name.meaning: item.value for item in items}
        assert numbers.get("Doubling time") == pytest.approx(assessed.growth and assessed.growth.doubling_days)
        assert numbers.get("Volume") == pytest.approx(finding.size.volume_mm3)
        assert numbers["Solid long axis"] == pytest.approx(finding.size.solid_long_mm or finding.size.long_mm)


def test_the_report_lists_its_images_and_claims_a_lobe_only_where_it_is_certain(tmp_path, series):
    case = case_on(series)
    lobes = [("right lower lobe",), ("left upper lobe", "left lower lobe")]
    findings = tuple(replace(one, seen_lobes=seen) for one, seen in zip(case.findings, lobes, strict=True))
    export_nodules(tmp_path, series, replace(case, findings=findings))
    report = highdicom.sr.srread(tmp_path / "sr.dcm")
    (library,) = highdicom.sr.utils.find_content_items(report, name=codes.DCM.ImageLibrary)
    images = highdicom.sr.utils.find_content_items(library, value_type="IMAGE", recursive=True)
    sources = [pydicom.dcmread(source.path).SOPInstanceUID for source in series.info.sources]
    assert [image.referenced_sop_instance_uid for image in images] == sources
    sites = [group.finding_sites[0] for group in report.content.get_volumetric_roi_measurement_groups()]
    expected = [(codes.SCT.LowerLobeOfLung, codes.SCT.Right), (codes.SCT.Lung, codes.SCT.Left)]
    assert [(site.value, site.laterality) for site in sites] == expected
    assert b"right lower lobe (automatic)" in (tmp_path / "sr.dcm").read_bytes()


@pytest.mark.parametrize(
    ("source", "fields", "made", "family"),
    [
        ("learned", {}, "SEMIAUTOMATIC", "Artificial Intelligence"),
        ("learned", {"confidence": 0.9}, "AUTOMATIC", "Artificial Intelligence"),
        ("paper", {}, "SEMIAUTOMATIC", "Deformable Models"),
        ("user", {"imported": False, "confidence": 0.9}, "SEMIAUTOMATIC", "Manual Processing"),
        ("user", {"imported": True}, "MANUAL", None),
    ],
)
def test_a_segment_says_truly_how_it_was_made(tmp_path, series, source, fields, made, family):
    case = case_on(series)
    finding = replace(case.findings[1], nodule=replace(case.findings[1].nodule, outline_source=source), **fields)
    write_dicom(tmp_path, series, nodule_segments(series.grid, replace(case, findings=(finding,))), "nodules")
    outline, solid = highdicom.seg.segread(tmp_path / "seg.dcm").SegmentSequence
    assert outline.SegmentAlgorithmType == made
    assert (outline.algorithm_identification.family.meaning if made != "MANUAL" else None) == family
    assert solid.algorithm_identification.family.meaning == "Histogram Analysis"


@pytest.mark.parametrize("flag", ["00", "01"])
def test_a_lossy_source_is_declared(tmp_path, flag):
    slices = ct_slices(phantom().scan)
    slices[-1].LossyImageCompression = flag
    save(slices, tmp_path / "ct")
    scan = read_scan(tmp_path / "ct")
    write_dicom(tmp_path, scan, nodule_segments(scan.grid, case_on(scan)), "nodules")
    assert pydicom.dcmread(tmp_path / "seg.dcm").LossyImageCompression == flag
    assert errors(tmp_path / "seg.dcm") == []


def test_a_class_that_an_anonymiser_made_up_is_referred_to_as_ct(tmp_path):
    write_series(phantom().scan, tmp_path / "ct", SOPClassUID="1.2.826.0.1.987654321")
    scan = read_scan(tmp_path / "ct")
    assert export_nodules(tmp_path, scan, case_on(scan)).notes == ()
    assert errors(tmp_path / "seg.dcm") == errors(tmp_path / "sr.dcm") == []


def test_our_own_seg_is_read_back_as_the_same_nodules(tmp_path, series):
    case = case_on(series)
    export_nodules(tmp_path, series, case)
    for (name, mask), finding in zip(read_outlines(tmp_path / "seg.dcm", series), case.findings, strict=True):
        assert name == finding.name
        assert same_places(places(mask), places(finding.nodule.mask))


def test_a_resampled_scan_keeps_its_voxels_and_says_so(tmp_path):
    slices = ct_slices(phantom().scan)
    for number, dataset in enumerate(slices):
        left, posterior, superior = dataset.ImagePositionPatient
        dataset.ImagePositionPatient = [left, round(posterior + 0.3 * (number - 8), 3), superior]
    save(slices, tmp_path / "ct")
    scan = read_scan(tmp_path / "ct")
    case = case_on(scan)
    assert "resampled" in export_nodules(tmp_path / "out", scan, case).notes[0]
    check_nodule_objects(tmp_path / "out", case)
    assert same_places(
        places(read_outlines(tmp_path / "out" / "seg.dcm", scan)[0].mask), places(case.findings[0].nodule.mask)
    )


@pytest.mark.parametrize("shift_mm", [(0.5, 0, 0), (0, 0, 2)])
def test_a_moved_volume_gets_a_reason_instead_of_misplaced_objects(tmp_path, series, shift_mm):
    moved = Scan.from_array(series.array, replace(series.grid, origin=series.grid.origin + shift_mm), series.info)
    (note,) = export_nodules(tmp_path, moved, case_on(moved)).notes
    assert "moved" in note
    assert not list(tmp_path.glob("*.dcm"))
    assert (tmp_path / "nodules.seg.nrrd").exists()


def test_vanished_source_files_cost_only_the_dicom_objects(tmp_path):
    write_series(phantom().scan, tmp_path / "ct")
    scan = read_scan(tmp_path / "ct")
    shutil.rmtree(tmp_path / "ct")
    exported = export_nodules(tmp_path / "out", scan, case_on(scan))
    assert "can no longer be read" in exported.notes[0]
    assert exported.report.exists()


def test_a_faulty_source_gives_valid_objects_and_no_name_in_any_log(tmp_path, caplog, recwarn):
    faults = {"PatientSex": "U", "StudyTime": "noon", "StudyID": None, "AccessionNumber": "A" * 30, "PatientAge": "63"}
    slices = ct_slices(phantom().scan, PatientName="Zoë Müller", Modality=None, FrameOfReferenceUID=None, **faults)
    save(slices, tmp_path / "ct")
    scan = read_scan(tmp_path / "ct")
    case = case_on(scan)
    case = case.with_finding(replace(case.findings[0], name="<b>\\=1+1 " + "é" * 80))
    with caplog.at_level(logging.DEBUG):
        export_nodules(tmp_path, scan, case)
    assert errors(tmp_path / "seg.dcm") == errors(tmp_path / "sr.dcm") == []
    assert pydicom.dcmread(tmp_path / "sr.dcm").PatientName == "Zoë Müller"
    assert pydicom.dcmread(tmp_path / "seg.dcm").SegmentSequence[0].SegmentLabel.startswith("<b>/=1+1 é")
    assert "Müller" not in caplog.text + " ".join(str(warning.message) for warning in recwarn)


def test_both_objects_say_what_the_results_are(tmp_path, series):
    export_nodules(tmp_path, series, case_on(series))
    for name in ("seg.dcm", "sr.dcm"):
        for notice in (RESEARCH_USE, MARKED_ONLY, SCORE_MEANING):
            assert notice.encode() in (tmp_path / name).read_bytes()


def test_an_export_assesses_the_case_once(tmp_path, series, monkeypatch):
    calls, case = [], case_on(series)
    for name, module in list(sys.modules.items()):
        if name.startswith("lungcad.export") and hasattr(module, "assess"):
            monkeypatch.setattr(module, "assess", lambda case: calls.append(case) or assess(case))
    export_nodules(tmp_path, series, case)
    assert (tmp_path / "sr.dcm").exists() and len(calls) == 1


@pytest.mark.parametrize("others", [True, False])
def test_a_nodule_with_rulers_alone_is_in_the_measurement_report(tmp_path, series, others):
    case = case_on(series) if others else Case.for_scan(series)
    rulers = Diameters(Ruler((60, 0, -20), (69, 0, -20)), Ruler((64, -3, -20), (64, 3, -20)), "axial")
    export_nodules(tmp_path, series, case.with_finding(replace(case.new_finding((64, 0, -20)), rulers=rulers)))
    assert errors(tmp_path / "sr.dcm") == []
    assert list(numbers_read_back(tmp_path).values())[-1] == {"Long axis": 9, "Short axis": 6, "Diameter": 7.5}
    assert (tmp_path / "seg.dcm").exists() == others


@real_ct
def test_a_real_anonymised_series_gives_valid_objects(tmp_path):
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003")
    case = read_case(scan, [(73.1, 73.8, -191.5), (-46.7, -29.5, -169.0)], context="screening", anatomy=None)
    export_nodules(tmp_path, scan, case)
    check_nodule_objects(tmp_path, case)
