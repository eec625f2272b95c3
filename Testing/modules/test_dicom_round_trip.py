"""`seg.dcm` and `sr.dcm`, loaded by Slicer's own importers, which assign names and columns by position."""

from dataclasses import replace
from datetime import date

import numpy as np
import pydicom
import pytest
import slicer

from lungcad import read_scan
from lungcad.case import TypedPrior, assess
from lungcad.export.dicom import write_dicom
from lungcad.export.dicom_seg import fitted
from lungcad.export.segments import class_segments, nodule_segments
from lungcad.guidelines.inputs import Size
from Testing.export_cases import case_on, parenchyma, phantom
from Testing.synthetic_dicom import write_series

pytestmark = pytest.mark.desktop


@pytest.fixture
def scan(tmp_path):
    write_series(phantom().scan, tmp_path / "ct")
    return read_scan(tmp_path / "ct")


def load(host, folder, name):
    """Load the CT and one exported object. Returns the CT's volume."""
    from DICOMLib import DICOMUtils

    volume = host.load(folder / "ct")
    DICOMUtils.importDicom(str(folder), slicer.dicomDatabase)
    assert DICOMUtils.loadSeriesByUID([str(pydicom.dcmread(folder / name).SeriesInstanceUID)])
    return volume


def check_segments(volume, segmentation):
    masks = {fitted(one.name): segmentation.layers[one.layer] == one.number for one in segmentation.segments}
    node = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[-1]
    ids = {node.GetSegmentation().GetSegment(key).GetName(): key for key in node.GetSegmentation().GetSegmentIDs()}
    assert set(ids) == {name for name, mask in masks.items() if mask.any()}
    for name, key in ids.items():
        assert np.array_equal(slicer.util.arrayFromSegmentBinaryLabelmap(node, key, volume) > 0, masks[name]), name


def test_each_class_keeps_its_name_though_an_earlier_one_is_empty(host, tmp_path, scan):
    result = parenchyma()
    first, *_, last = result.legend
    labels = np.where(result.label_array == first.label, last.label, result.label_array).astype(np.uint8)
    segmentation = class_segments(replace(result, label_array=labels))
    write_dicom(tmp_path, scan, segmentation, "parenchyma")
    check_segments(load(host, tmp_path, "seg.dcm"), segmentation)


@pytest.mark.parametrize("with_prior", [(0,), (0, 1)])
def test_each_number_stands_under_its_own_name(host, tmp_path, scan, with_prior):
    case, prior = case_on(scan), TypedPrior(Size(5, "solid", volume_mm3=65), date(2023, 1, 15))
    for index in with_prior:
        case = case.with_finding(replace(case.findings[index], typed_prior=prior))
    segmentation = nodule_segments(scan.grid, case)
    write_dicom(tmp_path, scan, segmentation, "nodules", case)
    check_segments(load(host, tmp_path, "sr.dcm"), segmentation)
    table = slicer.util.getNodesByClass("vtkMRMLTableNode")[-1]
    for row, assessed in enumerate(assess(case).findings):
        cells = {table.GetColumnName(n): table.GetCellText(row, n) for n in range(table.GetNumberOfColumns())}
        finding, size, growth = assessed.finding, assessed.finding.size, assessed.growth
        assert cells.pop("Tracking Identifier") == finding.name
        solid = finding.solid_diameters or finding.diameters
        assert {name: float(text) if text else None for name, text in cells.items()} == pytest.approx(
            {
                "Long axis [mm]": size.long_mm,
                "Short axis [mm]": finding.diameters.short.length_mm,
                "Mean [mm]": size.mean_mm,
                "Volume [mm3]": size.volume_mm3,
                "Mass [mg]": size.mass_mg,
                "Mean [hnsf'U]": finding.nodule.measurements.mean_hu,
                "Suspicion score (not a probability of cancer) [1]": finding.nodule.malignancy,
                "Solid long axis [mm]": solid.long.length_mm,
                "Solid short axis [mm]": solid.short.length_mm,
                "Doubling time [d]": growth and growth.doubling_days,
            }
        )


def test_a_nodule_with_rulers_alone_gets_its_row_though_slicer_misses_its_segment(host, tmp_path, scan):
    case = case_on(scan)
    first = case.findings[0]
    case = case.with_finding(replace(first, nodule=None, rulers=first.diameters, type_override=first.nodule_type))
    write_dicom(tmp_path, scan, segmentation := nodule_segments(scan.grid, case), "nodules", case)
    check_segments(load(host, tmp_path, "sr.dcm"), segmentation)
    table = slicer.util.getNodesByClass("vtkMRMLTableNode")[-1]
    column = table.GetColumnIndex("Long axis [mm]")
    rows = {table.GetCellText(n, 0): float(table.GetCellText(n, column)) for n in range(table.GetNumberOfRows())}
    assert rows == pytest.approx({finding.name: finding.size.long_mm for finding in case.findings})
