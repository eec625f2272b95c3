"""LungCADCoreLib, on the real MRML scene."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import qt
import SimpleITK as sitk
import slicer
import vtk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from lungcad import InputError, Scan, read_scan
from lungcad.scan import Grid
from lungcad.scan.labels import labels_on_grid
from LungCADCoreLib import installs, segments, widgets
from LungCADCoreLib.coordinates import to_scan, to_world
from LungCADCoreLib.jobs import Job
from LungCADCoreLib.state import SceneState
from LungCADCoreLib.volumes import scan_of
from Testing.modules.scenes import bend, move
from Testing.synthetic_dicom import ct_slices, decimals, save, write_series

pytestmark = pytest.mark.usefixtures("host")
VOXELS = np.random.default_rng(0).integers(-1000, 200, (6, 20, 24)).astype(np.int16)
GRID = Grid(VOXELS.shape, np.array([-30.0, 12.0, 100.0]), np.diag([0.7, 0.8, 2.0])[::-1])
SCAN = Scan.from_array(VOXELS, GRID)
angles = st.tuples(*[st.floats(-180, 180)] * 3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(angles)
def test_a_file_that_slicer_reads_gives_the_librarys_scan(host, tmp_path, turn):
    grid = replace(GRID, steps=GRID.steps @ Rotation.from_euler("xyz", turn, degrees=True).as_matrix())
    sitk.WriteImage(grid.image(VOXELS), tmp_path / "ct.nrrd")
    scan = scan_of(host.load(tmp_path / "ct.nrrd"))
    assert np.array_equal(scan.array, VOXELS)
    assert np.allclose(scan.grid.steps, grid.steps, atol=1e-6)
    assert np.allclose(scan.grid.origin, grid.origin, atol=1e-6)


def test_a_scan_shares_its_volumes_voxels_and_outlives_it(host):
    volume = host.add_scan(SCAN)
    scan = scan_of(volume)
    assert np.shares_memory(scan.array, slicer.util.arrayFromVolume(volume))
    volume.SetAndObserveImageData(None)
    host.close_scene()
    assert np.array_equal(scan.array, VOXELS)


def test_a_click_comes_down_through_a_transform_to_the_voxel_that_slicer_shows(host):
    volume = host.add_scan(SCAN)
    transform = move(volume)
    ras_to_ijk = vtk.vtkMatrix4x4()
    volume.GetRASToIJKMatrix(ras_to_ijk)
    world = (5.0, -7.0, 11.0)
    local = transform.GetTransformFromParent().TransformPoint(world)
    ijk = ras_to_ijk.MultiplyDoublePoint((*local, 1))[:3]
    assert np.allclose(scan_of(volume).grid.to_index(to_scan(volume, world)), ijk[::-1], atol=1e-4)
    assert np.allclose(to_world(volume, to_scan(volume, world)), world)


def test_a_volume_under_a_non_linear_transform_is_refused(host):
    volume = host.add_scan(SCAN)
    bend(volume)
    with pytest.raises(InputError, match="non-linear"):
        scan_of(volume)


def test_a_sheared_or_empty_volume_is_refused(host):
    volume = host.add_scan(SCAN)
    volume.SetKToRASDirection(0, 0.3, 0.954)
    with pytest.raises(InputError, match="sheared"):
        scan_of(volume)
    with pytest.raises(InputError, match="empty"):
        scan_of(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))


@pytest.mark.parametrize(
    ("name", "sound", "spoilt"),
    [("ct.mhd", b"ElementSpacing", b"Comment"), ("ct.nrrd", b"kinds:", b'space units: "cm" "cm" "cm"\nkinds:')],
)
def test_a_geometry_that_slicer_guesses_or_misreads_is_refused_until_corrected(host, tmp_path, name, sound, spoilt):
    sitk.WriteImage(SCAN.image, tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(sound, spoilt, 1))
    with pytest.raises(InputError, match=r"voxel size|pacing"):
        scan_of(host.load(tmp_path / name))
    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    volume = slicer.util.getNode("ct")
    with pytest.raises(InputError, match=r"voxel size|pacing"):
        scan_of(volume)
    volume.SetSpacing(7, 8, 20)
    assert scan_of(volume).grid.spacing_mm == pytest.approx((20, 8, 7))


def test_a_dicom_volume_has_the_headers_that_the_library_reads(host, tmp_path):
    write_series(SCAN, tmp_path, PatientID="007")
    info = scan_of(host.load(tmp_path)).info
    assert info == read_scan(tmp_path).info
    assert (info.patient_id, len(info.sources)) == ("007", 6)


def test_a_dicom_volume_that_was_moved_keeps_its_patient_but_not_its_source_images(host, tmp_path):
    write_series(SCAN, tmp_path, PatientID="007")
    volume = host.load(tmp_path)
    move(volume)
    volume.HardenTransform()
    assert (scan_of(volume).info.patient_id, scan_of(volume).info.sources) == ("007", ())


def test_a_dicom_volume_that_was_loaded_stretched_is_refused(host, tmp_path):
    write_series(SCAN, tmp_path)
    volume = host.load(tmp_path)
    volume.SetSpacing(0.7, 0.8, 2.3)
    with pytest.raises(InputError, match="stretched"):
        scan_of(volume)


@pytest.mark.stand_in  # its DICOM loader resamples, where Slicer's shears the axes or adds a transform
@pytest.mark.parametrize("fault", ["tilted", "uneven"])
def test_irregular_dicom_is_taken_once_it_is_resampled(host, tmp_path, fault):
    slices = ct_slices(SCAN)
    for number, dataset in enumerate(slices):
        shift = (0, 0.5 * number, 0) if fault == "tilted" else (0, 0, 0.7 * (number == 2))
        dataset.ImagePositionPatient = decimals(np.add(list(map(float, dataset.ImagePositionPatient)), shift))
    save(slices, tmp_path)
    assert np.array_equal(scan_of(host.load(tmp_path)).array, read_scan(tmp_path).array)


def on_scan(segmentation, segment_id, volume):
    return labels_on_grid(segments.read_segment(segmentation, segment_id, volume), GRID) > 0


def test_replacing_a_segment_after_loading_leaves_the_others_alone(host, tmp_path):
    volume = host.add_scan(SCAN)
    move(volume)
    segmentation = segments.add_segmentation("Parts", volume)
    low, high = VOXELS < -700, VOXELS > 0
    for key, mask in (("low", low), ("high", high)):
        segments.write_segment(segmentation, key, GRID.image(mask), key, (1, 0, 0))
    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    volume, segmentation = slicer.util.getNode("CT"), slicer.util.getNode("Parts")

    box = np.s_[1:3, 4:9, 5:12]
    segments.write_segment(segmentation, "low", GRID.crop(box).image(np.ones_like(low[box])), "box", (0, 1, 0))

    assert segments.segment_names(segmentation) == {"low": "box", "high": "high"}
    assert np.array_equal(on_scan(segmentation, "high", volume), high)
    assert on_scan(segmentation, "low", volume).sum() == on_scan(segmentation, "low", volume)[box].sum() == 70


def test_a_segmentation_in_another_frame_is_read_where_slicer_shows_it(host):
    volume = host.add_scan(SCAN)
    segmentation = segments.add_segmentation("Parts", volume)
    segments.write_segment(segmentation, "low", GRID.image(VOXELS < -700), "low", (1, 0, 0))
    move(segmentation, turn_degrees=0, shift_mm=(0, 0, 2))
    assert np.array_equal(on_scan(segmentation, "low", volume)[1:], (VOXELS < -700)[:-1])


def test_state_survives_saving_whatever_its_text(host, tmp_path):
    value = {"name": '<b>"Müller" & 100%;\n =1+1 \''}
    SceneState("Test").set("Key", value)
    host.save_scene(tmp_path / "a.mrb")
    host.close_scene()
    assert SceneState("Test").get("Key") is None
    host.load_scene(tmp_path / "a.mrb")
    assert SceneState("Test").get("Key") == value


def test_state_from_a_newer_release_is_refused():
    SceneState("Test").node.SetParameter("FormatVersion", "2")
    with pytest.raises(InputError, match="newer"):
        SceneState("Test").get("Key")


def test_a_job_works_on_its_own_thread_and_reports_on_the_main_one():
    heard = []

    def hear(*values):
        heard.append((*values, threading.current_thread() is threading.main_thread()))

    def work(job):
        job.progress(1, 2)
        return threading.current_thread() is threading.main_thread()

    Job(work, hear, hear, hear).wait()
    assert heard == [(1, 2, True), (False, True)]


def test_a_cancelled_job_stops_and_reports_nothing():
    heard = []

    def work(job):
        while True:
            job.progress(0, 1)
            threading.Event().wait(0.005)

    job = Job(work, heard.append, heard.append, lambda *_: job.cancel())
    job.wait()
    assert (heard, job.running) == ([], False)


def test_a_failed_job_hands_over_its_error():
    heard = []
    Job(lambda job: 1 / 0, print, heard.append).wait()
    assert isinstance(heard[0], ZeroDivisionError)


def test_a_declined_install_is_a_message(monkeypatch):
    installs.ensure_installed("sklearn")
    monkeypatch.setattr(installs, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="scikit-learn"):
        installs.ensure_installed("sklearn")


def test_a_picture_keeps_its_colours_as_a_pixmap():
    pixmap = widgets.to_pixmap(Image.new("RGB", (3, 2), (10, 0, 200)))
    assert (pixmap.width(), pixmap.toImage().pixelColor(2, 1)) == (3, qt.QColor(10, 0, 200))


@pytest.mark.parametrize(("number", "name"), [(0, "phantom"), (1, "expiration")])
def test_sample_data_offers_both_breaths_of_the_phantom_in_a_lung_window(number, name):
    source = slicer.modules.sampleDataSources["LungCAD"][number]
    volume = source.customDownloader(source)
    assert (volume.GetDisplayNode().GetWindow(), volume.GetDisplayNode().GetLevel()) == (1500, -600)
    assert scan_of(volume).array.min() < -950 and volume.GetName().endswith(name)
