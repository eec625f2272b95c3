"""DICOM in the forms that archives hold: read rightly, or refused with the cause."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import date

import jpeg_ls
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate

from lungcad import InputError, Scan, read_scan
from lungcad.scan.dicom import list_series, read_info
from Testing.data import DATA, real_ct
from Testing.synthetic_dicom import (
    PATIENT_NAME,
    ct_slices,
    decimals,
    enhanced,
    recompressed_by_gdcm,
    save,
    write_series,
)
from Testing.synthetic_scans import assert_same_anatomy, noise_scan, scans

SCAN = noise_scan()


def refusal(path, series=None):
    with pytest.raises(InputError) as error:
        read_scan(path, series)
    assert PATIENT_NAME.split("^")[0] not in str(error.value)
    return str(error.value)


@given(scans(), st.booleans(), st.randoms())
def test_any_geometry_in_any_file_order_reads_back(tmp_path_factory, scan, multi_frame, random):
    slices, folder = ct_slices(scan), tmp_path_factory.mktemp("ct")
    random.shuffle(slices)
    save([enhanced(slices)] if multi_frame else slices, folder)
    read = read_scan(folder)
    assert_same_anatomy(read, scan)
    positions = [source.position for source in read.info.sources]
    assert np.allclose(read.grid.to_index(positions), np.arange(len(slices))[:, None] * (1, 0, 0), atol=1e-3)


@pytest.mark.parametrize("multi_frame", [False, True])
@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless]
)
def test_every_transfer_syntax_that_pydicom_writes_reads_back(tmp_path, syntax, multi_frame):
    slices = ct_slices(SCAN)
    save([enhanced(slices)] if multi_frame else slices, tmp_path, syntax)
    assert_same_anatomy(read_scan(tmp_path), SCAN)


@pytest.mark.parametrize(("compressor", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)])
def test_lossless_jpeg_and_jpeg_2000_read_back_unless_cut_short(tmp_path, compressor, syntax):
    assert recompressed_by_gdcm(write_series(SCAN, tmp_path, RescaleIntercept=-500), compressor) == syntax
    assert_same_anatomy(read_scan(tmp_path), SCAN)
    recompressed_by_gdcm(write_series(SCAN, tmp_path), compressor, shorten=200)
    assert "cut off" in refusal(tmp_path)


@pytest.mark.parametrize(("bits", "stored_bits"), [(16, 16), (12, 12), (12, 16)])
def test_jpeg_ls_gives_the_same_values_and_refusals_on_any_number_of_threads(tmp_path, monkeypatch, bits, stored_bits):
    def write(rows):
        for path, plane in zip(write_series(SCAN, tmp_path), stored, strict=True):
            dataset = pydicom.dcmread(path)
            frame = jpeg_ls.encode_buffer((plane.view(np.uint16) & 2**bits - 1).tobytes(), *plane.shape, 1, bits)
            dataset.add_new("PixelData", "OB", encapsulate([bytes(frame)]))
            dataset.PixelRepresentation, dataset.BitsStored, dataset.HighBit = 1, stored_bits, stored_bits - 1
            dataset.RescaleIntercept, dataset.Rows = 0, rows
            dataset.file_meta.TransferSyntaxUID = uid.JPEGLSLossless
            dataset.save_as(path)

    stored = SCAN.array.clip(-2048, 2047).astype(np.int16)
    for threads in (1, 3):
        monkeypatch.setattr(sitk.ProcessObject, "GetGlobalDefaultNumberOfThreads", lambda count=threads: count)
        write(stored.shape[1])
        assert np.array_equal(read_scan(tmp_path).array, stored)
        write(stored.shape[1] - 2)
        assert "damaged" in refusal(tmp_path)


def test_a_long_jpeg_series_is_read_in_order_for_a_windows_user_whose_name_is_not_ascii(tmp_path, monkeypatch):
    scan = noise_scan((33, 20, 24))
    recompressed_by_gdcm(write_series(scan, tmp_path / "José" / "ct"), "JPEG")
    read = sitk.ReadImage
    monkeypatch.setattr(sitk, "ReadImage", lambda path, **options: read(path.encode("ascii").decode(), **options))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "José"))
    monkeypatch.setattr(sitk.ProcessObject, "GetGlobalDefaultNumberOfThreads", lambda: 3)
    monkeypatch.setenv("PUBLIC", str(tmp_path))
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert_same_anatomy(read_scan(tmp_path / "José" / "ct"), scan)
    assert [path.name for path in tmp_path.iterdir()] == ["José"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the frames pass through a temporary folder")
def test_a_reader_that_is_killed_leaves_no_pixels_in_the_temporary_folder(tmp_path):
    recompressed_by_gdcm(write_series(SCAN, tmp_path / "ct"), "JPEG")
    (temporary := tmp_path / "temporary").mkdir()
    script = "import os, sys, lungcad, SimpleITK; SimpleITK.ReadImage = lambda *_, **__: os._exit(9); "
    command = [sys.executable, "-c", script + "lungcad.read_scan(sys.argv[1])", tmp_path / "ct"]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(temporary)}).returncode == 9
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    "attributes",
    [
        {"Modality": None},
        {"ImageType": None, "InstanceNumber": None, "SliceThickness": None, "SeriesNumber": None},
        {"SeriesInstanceUID": None},
        {"RescaleSlope": 0.5, "RescaleIntercept": -1024.5},
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"PixelRepresentation": 0, "BitsStored": 12, "HighBit": 11},
    ],
    ids=str,
)
def test_sparse_headers_and_any_rescale_give_the_same_values(tmp_path, attributes):
    write_series(SCAN, tmp_path / "Müller 肺 100% [1]", **attributes)
    assert_same_anatomy(read_scan(tmp_path), SCAN)


def test_slices_that_simpleitk_wrote_without_a_modality_keep_their_geometry(tmp_path):
    image = sitk.GetImageFromArray(SCAN.array.astype(np.int16))
    image.SetSpacing((0.6, 0.8, 2.0))
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for index in range(image.GetDepth()):
        single = image[:, :, index]
        for tag, value in (("000e", "1.2.3"), ("0032", f"0\\0\\{2 * index}"), ("0037", "1\\0\\0\\0\\1\\0")):
            single.SetMetaData(f"0020|{tag}", value)
        writer.SetFileName(str(tmp_path / f"{index}.dcm"))
        writer.Execute(single)
    assert_same_anatomy(read_scan(tmp_path), Scan(image))


def test_each_slice_has_its_own_rescale(tmp_path):
    upper = ct_slices(SCAN, SeriesInstanceUID="1.2.3", RescaleIntercept=-1000)
    save(ct_slices(SCAN, SeriesInstanceUID="1.2.3")[:4] + upper[4:], tmp_path)
    assert_same_anatomy(read_scan(tmp_path), SCAN)


def test_padding_stays_far_below_air_even_when_stored_unsigned(tmp_path):
    padded = Scan.from_array(SCAN.array.copy(), SCAN.grid)
    padded.array[:, :3, :3] = -3024
    write_series(padded, tmp_path, PixelRepresentation=0, PixelPaddingValue=2**16 - 2000)
    assert_same_anatomy(read_scan(tmp_path), padded)


def test_files_without_preamble_or_suffix_are_read(tmp_path):
    for number, dataset in enumerate(ct_slices(SCAN)):
        pydicom.dcmwrite(tmp_path / f"IM{number}", dataset, implicit_vr=True, little_endian=True)
    assert_same_anatomy(read_scan(tmp_path), SCAN)


def test_one_file_is_one_slice_as_thick_as_its_header_says(tmp_path):
    read = read_scan(write_series(SCAN, tmp_path, SliceThickness=1.25)[3])
    assert_same_anatomy(read, SCAN.crop(np.s_[3:4, :, :]))
    assert read.grid.spacing_mm[0] == 1.25


def test_classic_hrct_keeps_its_gaps_and_its_thickness(tmp_path):
    write_series(noise_scan(slice_mm=10), tmp_path, SliceThickness=1)
    read = read_scan(tmp_path)
    assert (read.grid.spacing_mm[0], read.info.slice_thickness_mm, read.info.resampling) == (10, 1, None)


def test_rounded_positions_are_not_uneven(tmp_path):
    scan = noise_scan((40, 8, 8), slice_mm=0.625)
    slices = ct_slices(scan)
    for dataset in slices:
        dataset.ImagePositionPatient = decimals(np.round(np.array(dataset.ImagePositionPatient, float), 1))
    save(slices, tmp_path)
    assert np.array_equal(read_scan(tmp_path).array, scan.array)


def ball_on(grid, centre):
    distance = np.linalg.norm(grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1)) - centre, axis=-1)
    return Scan.from_array((-1000 + 1000 * (6.5 - distance).clip(0, 1)).astype(np.int16), grid)


def assert_true_ball(scan, centre):
    """Its volume and centre are right, and it is round."""
    weights = (scan.array.ravel() + 1000) / 1000
    points = scan.grid.to_lps(np.indices(scan.grid.shape).reshape(3, -1).T)
    assert weights.sum() * scan.grid.voxel_mm3 == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.02)
    assert np.average(points, 0, weights) == pytest.approx(centre, abs=0.1)
    assert np.allclose(np.cov(points.T, aweights=weights.clip(0)), np.eye(3) * 6**2 / 5, atol=0.4)
    assert np.allclose(np.triu(scan.grid.steps @ scan.grid.steps.T, 1), 0, atol=1e-6)


@pytest.mark.parametrize("degrees", [-25, 8])
def test_gantry_tilt_is_resampled_and_not_stretched(tmp_path, degrees):
    grid, angle = noise_scan((24, 30, 30), slice_mm=1).grid, np.radians(degrees)
    tilted = replace(grid, steps=np.array([[0, 0, 1], [0, 0.8 * np.cos(angle), 0.8 * np.sin(angle)], [0.7, 0, 0]]))
    centre = tilted.to_lps((12, 15, 15))
    write_series(ball_on(tilted, centre), tmp_path)
    read = read_scan(tmp_path)
    assert_true_ball(read, centre)
    assert f"gantry tilt of {abs(degrees)}.0 degrees" in read.info.resampling


@pytest.mark.parametrize("missing", [{3}, {12}, {13, 15, 17, 19, 21}])
def test_narrow_gaps_are_interpolated_and_not_stretched(tmp_path, missing):
    grid = noise_scan((24, 30, 30), slice_mm=1).grid
    centre = grid.to_lps((12, 15, 15))
    save([part for i, part in enumerate(ct_slices(ball_on(grid, centre))) if i not in missing], tmp_path)
    read = read_scan(tmp_path)
    assert_true_ball(read, centre)
    assert "missing or unevenly spaced" in read.info.resampling


def test_a_wide_gap_is_refused_with_its_place(tmp_path):
    write_series(noise_scan(slice_mm=2.5), tmp_path)[3].unlink()
    assert "gap of 5 mm after S = 45.0 mm" in refusal(tmp_path)


def test_copies_of_slices_are_dropped(tmp_path):
    write_series(SCAN, tmp_path / "ct")
    shutil.copytree(tmp_path / "ct", tmp_path / "ct copy")
    read = read_scan(tmp_path)
    assert_same_anatomy(read, SCAN)
    assert len(read.info.sources) == 8


def test_two_passes_in_one_series_are_told_apart_or_refused(tmp_path):
    other = noise_scan(seed=1)
    write_series(SCAN, tmp_path / "in", SeriesInstanceUID="1.2.3")
    write_series(other, tmp_path / "out", SeriesInstanceUID="1.2.3")
    assert "doubled" in refusal(tmp_path)
    write_series(other, tmp_path / "out", SeriesInstanceUID="1.2.3", AcquisitionNumber=2)
    assert "2 CT series" in refusal(tmp_path)
    assert_same_anatomy(read_scan(tmp_path, "2:2"), other)


def test_the_ct_is_found_among_scouts_reports_and_other_files(tmp_path):
    one, coronal = SCAN.crop(np.s_[:1, :, :]), [1, 0, 0, 0, 0, -1]
    write_series(SCAN, tmp_path / "a" / "b", SeriesInstanceUID="1.2.3")
    write_series(one, tmp_path / "reference", SeriesInstanceUID="1.2.3", ImageOrientationPatient=coronal)
    write_series(one, tmp_path / "scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_series(one, tmp_path / "plain scout", ImageType=None, ImageOrientationPatient=coronal)
    write_series(one, tmp_path / "dose", SOPClassUID=uid.SecondaryCaptureImageStorage, ImagePositionPatient=None)
    write_series(one, tmp_path / "report", SOPClassUID=uid.BasicTextSRStorage, Modality="SR")
    write_series(SCAN, tmp_path / "pet", SOPClassUID=uid.PositronEmissionTomographyImageStorage, Modality="PT")
    write_series(one, tmp_path / "vendor", SOPClassUID="1.3.12.2.1107.5.9.1", Rows=None, BitsAllocated=None)
    (tmp_path / "README.txt").write_text("Patient CD")
    (tmp_path / "a" / "b" / "._slice0001.dcm").write_bytes(b"\0\5\26\7")
    assert_same_anatomy(read_scan(tmp_path), SCAN)


def test_several_series_are_listed_and_one_is_chosen(tmp_path):
    sharp = noise_scan(seed=1)
    write_series(SCAN, tmp_path / "a", SeriesDescription="Soft")
    write_series(sharp, tmp_path / "b", SeriesNumber=5, SeriesInstanceUID="1.2.3", ConvolutionKernel="B70f")
    assert "2: Soft, 8 slices of 1.5 mm, STANDARD, 2024-01-15\n  5: Chest" in refusal(tmp_path)
    assert "No CT series match '7'" in refusal(tmp_path, 7)
    for choice in (5, "5", "1.2.3", "b70"):
        assert_same_anatomy(read_scan(tmp_path, choice), sharp)
    write_series(SCAN, tmp_path / "c", SeriesNumber=5)
    assert [series.key for series in list_series(tmp_path)] == ["2", "5a", "5b"]
    assert_same_anatomy(read_scan(tmp_path, "5a"), sharp)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"Modality": "MR", "SOPClassUID": uid.MRImageStorage}, "only MR images"),
        ({"Modality": None, "SOPClassUID": uid.MRImageStorage}, "only MR images"),
        ({"BitsAllocated": 8}, "8-bit"),
        ({"PixelSpacing": None}, "pixel spacing"),
        ({"PixelSpacing": [0, 0]}, "damaged"),
    ],
)
def test_images_that_are_not_usable_ct_are_named(tmp_path, attributes, cause):
    write_series(SCAN, tmp_path, **attributes)
    assert cause in refusal(tmp_path)


def test_slices_of_different_pixel_sizes_are_refused(tmp_path):
    slices = ct_slices(SCAN)
    slices[2].PixelSpacing = [0.9, 0.9]
    save(slices, tmp_path)
    assert "differ in size, pixel spacing" in refusal(tmp_path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.JPEGLSLossless])
def test_the_last_file_cut_off_at_any_length_is_refused(tmp_path, syntax):
    last = save(ct_slices(noise_scan((3, 20, 24))), tmp_path, syntax)[-1]
    for length in range(last.stat().st_size - 10, -1, -29):
        os.truncate(last, length)
        assert "cut off" in refusal(tmp_path), length


@given(st.integers(132, 1100), st.integers(0, 255))
def test_a_damaged_header_gives_a_scan_or_a_refusal(tmp_path_factory, offset, byte):
    folder = tmp_path_factory.mktemp("ct")
    with write_series(noise_scan((3, 20, 24)), folder)[1].open("r+b") as file:
        file.seek(offset)
        file.write(bytes([byte]))
    with suppress(InputError):
        assert read_scan(folder).array.ndim == 3


def test_a_damaged_file_of_another_series_does_not_stop_this_one(tmp_path):
    write_series(SCAN, tmp_path / "a")
    os.truncate(write_series(SCAN, tmp_path / "b", SeriesNumber=5)[0], 1500)
    assert_same_anatomy(read_scan(tmp_path, 2), SCAN)


def test_the_headers_give_the_patient_and_the_acquisition(tmp_path):
    paths = write_series(SCAN, tmp_path, PatientID="007", ConvolutionKernel=["I70f", "2"], ContrastBolusAgent="Iohexol")
    info = read_info(paths)
    assert (info.patient_id, info.age_years, info.sex, info.study_date) == ("007", 63, "female", date(2024, 1, 15))
    assert (info.kernel, info.contrast, info.slice_thickness_mm) == ("I70f 2", True, 1.5)
    assert [source.number for source in info.sources] == list(range(1, 9))
    assert "Phantom" not in repr(info) + repr(list_series(tmp_path))


@pytest.mark.parametrize(
    ("age", "birth", "years"),
    [("018M", "", 1), ("", "19600116", 63), ("", "19600115", 64), ("000Y", "20240115", None), ("", "18000101", None)],
)
def test_the_age_is_worked_out_or_left_unknown(tmp_path, age, birth, years):
    assert read_info(write_series(SCAN, tmp_path, PatientAge=age, PatientBirthDate=birth)).age_years == years


@real_ct
def test_real_series_read_as_simpleitk_reads_them():
    folder = DATA / "scans" / "two_kernels"
    for series in list_series(folder):
        files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder), series.info.series_uid)
        assert_same_anatomy(read_scan(folder, series.key), Scan(sitk.ReadImage(files)))
