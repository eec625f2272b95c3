"""Reading a DICOM series in each compression on all cores, beside SimpleITK's series reader."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.uid import RLELossless

from lungcad.scan.reading import read_scan
from Testing.benchmarks import Timing, Unavailable, wall_and_cpu
from Testing.benchmarks.scans import CHEST, with_slices
from Testing.synthetic_dicom import ct_slices, recompressed_by_gdcm, save, write_series

ALL_CORES = True


def read_with_simpleitk(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def run():
    if not CHEST.is_dir():
        raise Unavailable("needs real CT in ../shared/data")
    chest = read_scan(CHEST)
    with tempfile.TemporaryDirectory() as name:
        plain, jpeg, jpeg_2000, rle = (Path(name, str(number)) for number in range(4))
        write_series(with_slices(chest, 304), plain)
        recompressed_by_gdcm(write_series(chest, jpeg), "JPEG")
        recompressed_by_gdcm(write_series(chest.crop(np.s_[:48, :, :]), jpeg_2000), "JPEG2000")
        save(ct_slices(chest.crop(np.s_[:24, :, :])), rle, RLELossless)
        series = {"304 plain": plain, "140 JPEG-LS": CHEST, "140 lossless JPEG": jpeg, "48 JPEG 2000": jpeg_2000}
        for work, folder in (series | {"24 RLE": rle}).items():
            ours, peer = (wall_and_cpu(partial(read, folder), 3) for read in (read_scan, read_with_simpleitk))
            reader = f"SimpleITK series reader, {peer[1]:.3g} s CPU"
            yield Timing(f"Read {work} DICOM slices", ours[0], reader, peer[0], target=2, cpu_s=ours[1])
