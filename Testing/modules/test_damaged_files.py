"""Files that Slicer loads without a word, though their voxels are damaged."""

import threading

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from lungcad import InputError
from lungcad.phantom import small_phantom
from LungCADCoreLib import damage_check, segments
from LungCADCoreLib.volumes import scan_of
from Testing.modules.parenchyma.helpers import phantom
from Testing.modules.test_core import SCAN
from Testing.synthetic_dicom import write_series


def damaged(image, path):
    """Write an image with one flipped bit, at a place where ITK reads other voxels and raises nothing."""
    sitk.WriteImage(image, path, useCompression=True)
    whole = path.read_bytes()
    for place in range(len(whole) - 30, 0, -1)[:500]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            if not np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)), sitk.GetArrayFromImage(image)):
                return path
        except RuntimeError:
            continue
    raise AssertionError("ITK noticed every flipped bit")


def reopen(host, path):
    host.save_scene(path)
    host.close_scene()
    host.load_scene(path)


@pytest.mark.parametrize("name", ["ct.nrrd", "ct.nii.gz", "ct.mha"])
def test_the_refusal_outlasts_editing_the_volume_and_reopening_the_scene(host, tmp_path, name):
    volume = host.load(damaged(phantom().scan.image, tmp_path / name))
    volume.SetSpacing(1, 1, 1)
    reopen(host, tmp_path / "a.mrb")  # nothing of ours has used the volume yet
    with pytest.raises(InputError, match=r"ct cannot be used.*damaged"):
        scan_of(slicer.util.getNode("ct"))
    sitk.WriteImage(SCAN.image, tmp_path / name, useCompression=True)
    assert np.array_equal(scan_of(host.load(tmp_path / name)).array, SCAN.array)


def test_a_scene_that_a_script_saves_at_once_keeps_the_refusal(host, tmp_path):
    host.load(damaged(SCAN.image, tmp_path / "ct.nrrd"))
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "a.mrb"))
    host.close_scene()
    host.load_scene(tmp_path / "a.mrb")
    with pytest.raises(InputError, match="damaged"):
        scan_of(slicer.util.getNode("ct"))


def test_a_file_that_was_damaged_beside_its_scene_is_refused(host, tmp_path):
    sitk.WriteImage(SCAN.image, tmp_path / "ct.nrrd")
    host.load(tmp_path / "ct.nrrd")
    slicer.mrmlScene.SetRootDirectory(str(tmp_path))
    slicer.mrmlScene.Commit(str(tmp_path / "a.mrml"))
    host.close_scene()
    damaged(SCAN.image, tmp_path / "ct.nrrd")
    slicer.mrmlScene.SetURL(str(tmp_path / "a.mrml"))
    slicer.mrmlScene.Import()
    with pytest.raises(InputError, match="damaged"):
        scan_of(slicer.util.getNode("ct"))


def test_a_header_with_too_few_columns_is_refused(host, tmp_path):
    sitk.WriteImage(sitk.Image(40, 40, 40, sitk.sitkInt16), path := tmp_path / "ct.mhd")
    path.write_text(path.read_text().replace("DimSize = 40", "DimSize = 30"))
    with pytest.raises(InputError, match="more voxels than its header"):
        scan_of(host.load(path))


def test_a_cut_off_raw_file_is_refused(host, tmp_path):
    sitk.WriteImage(SCAN.image, path := tmp_path / "ct.nii")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"cut off|cannot read"):
        scan_of(host.load(path))


def test_a_file_is_read_once_and_a_panel_does_not_wait_for_it(host, tmp_path, monkeypatch):
    threads, gate, check = [], threading.Event(), damage_check.check_voxels

    def held_check(path):
        threads.append(threading.current_thread())
        assert gate.wait(60)
        check(path)

    monkeypatch.setattr(damage_check, "check_voxels", held_check)
    logic = host.open("HRCTParenchyma").logic
    volume = host.load(damaged(SCAN.image, tmp_path / "ct.nrrd"))
    for _ in range(5):
        slicer.app.processEvents()
    assert logic.ct is None
    gate.set()
    host.settle()
    assert logic.ct is volume and "damaged" in host.message
    host.press("paintButton")
    assert "damaged" in host.message and logic.result is None
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_a_damaged_prior_is_refused(host, tmp_path):
    logic = host.open("LungNoduleCAD").logic
    host.choose("ctSelector", host.add_scan(SCAN))
    host.settle()
    volume = host.load(damaged(SCAN.image, tmp_path / "prior.nrrd"))
    host.find("priorSelector").setCurrentNode(volume)
    assert "prior cannot be used" in host.message and not logic.opened().priors


def test_a_damaged_expiration_or_mask_is_refused(host, tmp_path):
    logic = host.open("HRCTParenchyma").logic
    host.choose("ctSelector", ct := host.add_scan(phantom().scan))
    host.press("paintButton")
    host.choose("expirationSelector", host.load(damaged(SCAN.image, tmp_path / "out.mha")))
    assert "out cannot be used" in host.message and not logic.result.numbers.air_trapping

    path = damaged(phantom().scan.grid.image(phantom().lungs), tmp_path / "lungs.seg.nrrd")
    reader = slicer.app.applicationLogic().GetModuleLogic("Segmentations")
    host.choose("lungSelector", reader.LoadSegmentationFromFile(str(path), True, "lungs"))
    host.press("paintButton")
    assert "lungs cannot be used" in host.message
    reopen(host, tmp_path / "a.mrb")
    with pytest.raises(InputError, match="damaged"):
        segments.read_lungs(slicer.util.getNode("lungs"), slicer.util.getNode(ct.GetName()))


def cropped(volume):
    """A part of the volume in a new node, which takes over nothing else, as Crop Volume's does."""
    part = slicer.mrmlScene.AddNewNodeByClass(volume.GetClassName(), f"{volume.GetName()} cropped")
    slicer.util.updateVolumeFromArray(part, slicer.util.arrayFromVolume(volume)[1:])
    return part


def test_a_copy_of_a_damaged_scan_is_refused_even_when_that_is_gone(host, tmp_path):
    volume = host.load(damaged(SCAN.image, tmp_path / "ct.nrrd"))
    part = cropped(volume)  # before the verdict is in
    with pytest.raises(InputError, match="made while ct was in the scene"):
        scan_of(cropped(part))
    slicer.mrmlScene.RemoveNode(volume)
    reopen(host, tmp_path / "a.mrb")
    with pytest.raises(InputError, match="may be a copy"):
        scan_of(slicer.util.getNode("ct cropped"))


def test_what_is_loaded_beside_a_damaged_scan_or_made_without_one_is_used(host, tmp_path):
    sitk.WriteImage(SCAN.image, tmp_path / "sound.nrrd")
    write_series(SCAN, tmp_path / "series")
    early = cropped(host.load(tmp_path / "sound.nrrd"))
    volume = host.load(damaged(SCAN.image, tmp_path / "ct.nrrd"))
    host.settle()
    sound = [early, host.load(tmp_path / "sound.nrrd"), host.load(tmp_path / "series"), host.add_scan(SCAN)]
    slicer.mrmlScene.RemoveNode(volume)
    for each in (*sound, cropped(early)):
        assert scan_of(each).array.any()


def test_a_copy_of_a_scan_with_guessed_geometry_is_refused_unless_that_was_corrected_first(host, tmp_path):
    header = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 8 8 8\nendian: little\nencoding: raw\n\n"
    (tmp_path / "ct.nrrd").write_bytes(header + np.full(512, -800, "<i2").tobytes())
    volume = host.load(tmp_path / "ct.nrrd")
    with pytest.raises(InputError, match="may be a copy"):
        scan_of(part := cropped(volume))
    slicer.mrmlScene.RemoveNode(part)
    volume.SetSpacing(0.7, 0.7, 2)
    assert scan_of(cropped(volume)).grid.shape == (7, 8, 8)


def test_a_damaged_label_map_is_refused_as_a_segmentation(host, tmp_path):
    ct, path = host.add_scan(phantom().scan), damaged(phantom().scan.grid.image(phantom().lungs), tmp_path / "a.nrrd")
    labels = slicer.app.applicationLogic().GetModuleLogic("Volumes").AddArchetypeVolume(str(path), "lungs", 1)
    lungs = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "converted")
    assert slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labels, lungs)
    with pytest.raises(InputError, match="made while lungs was in the scene"):
        segments.read_lungs(lungs, ct)
    assert scan_of(cropped(ct)).array.any()


def test_a_volume_that_is_filtered_into_a_mip_is_refused(host):
    volume = host.add_scan(small_phantom().scan)
    hu = scan_of(volume).array
    slicer.util.updateVolumeFromArray(volume, np.maximum(hu[1:], hu[:-1]))
    with pytest.raises(InputError, match="MIP"):
        scan_of(volume)
