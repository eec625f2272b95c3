"""Any scan written as a DICOM CT series, for tests."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, FileMetaDataset, dcmwrite
from pydicom.encaps import encapsulate, generate_frames
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import format_number_as_ds

PATIENT_NAME = "Phantom^Chest"


def decimals(values):
    return [format_number_as_ds(round(float(value), 8)) for value in values]


def ct_slices(scan, **attributes):
    """One dataset a slice, in the array's order. Keywords set DICOM attributes, and `None` removes one."""
    grid = scan.grid
    shared = {
        "SpecificCharacterSet": "ISO_IR 192",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "Manufacturer": "LungCAD",
        "PatientName": PATIENT_NAME,
        "PatientID": "PHANTOM-1",
        "PatientBirthDate": "",
        "PatientSex": "F",
        "PatientAge": "063Y",
        "PatientPosition": "HFS",
        "BodyPartExamined": "CHEST",
        "StudyInstanceUID": generate_uid(),
        "StudyDate": "20240115",
        "StudyTime": "120000",
        "StudyID": "1",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 2,
        "SeriesDescription": "Chest",
        "FrameOfReferenceUID": generate_uid(),
        "PositionReferenceIndicator": "",
        "AcquisitionNumber": 1,
        "KVP": 120,
        "ConvolutionKernel": "STANDARD",
        "SliceThickness": decimals([scan.info.slice_thickness_mm or grid.spacing_mm[0]])[0],
        "PixelSpacing": decimals(grid.spacing_mm[1:]),
        "ImageOrientationPatient": decimals((grid.steps / grid.spacing_mm[:, None])[:0:-1].ravel()),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    } | attributes
    slope, intercept = shared["RescaleSlope"] or 1, shared["RescaleIntercept"] or 0
    datasets = []
    for index, values in enumerate(scan.array):
        own = {
            "SOPInstanceUID": generate_uid(),
            "InstanceNumber": index + 1,
            "ImagePositionPatient": decimals(grid.to_lps((index, 0, 0))),
        }
        dataset = Dataset()
        dataset.update({keyword: value for keyword, value in (own | shared).items() if value is not None})
        stored = np.rint((values.astype(float) - intercept) / slope).astype("<i4").astype("<i2")
        dataset.add_new("PixelData", "OW", stored.tobytes())
        datasets.append(dataset)
    return datasets


def enhanced(slices):
    """The slices as one enhanced multi-frame dataset."""

    def groups(source, **sequences):
        holder = Dataset()
        for sequence, keywords in sequences.items():
            item = Dataset()
            item.update({keyword: source[keyword].value for keyword in keywords})
            setattr(holder, sequence, [item])
            moved.update(keywords)
        return holder

    moved = set()
    dataset = deepcopy(slices[0])
    dataset.SOPClassUID = EnhancedCTImageStorage
    dataset.NumberOfFrames = len(slices)
    dataset.SharedFunctionalGroupsSequence = [
        groups(
            dataset,
            PixelMeasuresSequence=["PixelSpacing", "SliceThickness"],
            PlaneOrientationSequence=["ImageOrientationPatient"],
            PixelValueTransformationSequence=["RescaleSlope", "RescaleIntercept"],
            CTReconstructionSequence=["ConvolutionKernel"],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        groups(source, PlanePositionSequence=["ImagePositionPatient"]) for source in slices
    ]
    for keyword in moved:
        del dataset[keyword]
    dataset.PixelData = b"".join(source.PixelData for source in slices)
    return dataset


def save(datasets, folder, syntax=ExplicitVRLittleEndian, prefix="slice"):
    """Write datasets into a folder, and return their paths."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{number:04}.dcm" for number in range(1, len(datasets) + 1)]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian if syntax.is_compressed else syntax
        if syntax.is_compressed:
            dataset.compress(syntax, generate_instance_uid=False)
        dcmwrite(path, dataset, enforce_file_format=True)
    return paths


def write_series(scan, folder, **attributes):
    """Write a scan as classic CT files, and return their paths. Keywords are as for `ct_slices`."""
    return save(ct_slices(scan, **attributes), folder)


def recompressed_by_gdcm(paths, compressor, shorten=0):
    """Compress files in place as "JPEG" (lossless) or "JPEG2000", and return their transfer syntax."""
    for path in paths:
        dataset = pydicom.dcmread(path)
        sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), path, useCompression=True, compressor=compressor)
        donor = pydicom.dcmread(path)
        (frame,) = generate_frames(donor.PixelData, number_of_frames=1)
        dataset.add_new("PixelData", "OB", encapsulate([frame[: len(frame) - shorten]]))
        dataset.file_meta.TransferSyntaxUID = donor.file_meta.TransferSyntaxUID
        dataset.save_as(path)
    return dataset.file_meta.TransferSyntaxUID
