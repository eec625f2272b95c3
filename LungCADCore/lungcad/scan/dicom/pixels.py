"""The pixels of DICOM slices, in HU."""

import re
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.uid import UID, CTImageStorage, ImplicitVRLittleEndian, JPEGTransferSyntaxes, generate_uid

from lungcad.errors import InputError
from lungcad.scan.dicom.headers import Frame

_INT16 = np.iinfo(np.int16)
_USUAL_PADDING_HU = -3024
_PIXEL_LAYOUT = ("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation")


def read_pixels(frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its values in HU, within the range of int16, holding one file at a time."""
    by_file: dict[Path, dict[int, Frame]] = defaultdict(dict)
    for frame in frames:
        by_file[frame.path][frame.index] = frame
    for wanted in by_file.values():
        try:
            for index, stored in enumerate(_stored_frames(next(iter(wanted.values())).header)):
                if frame_here := wanted.pop(index, None):
                    yield frame_here, _hounsfield(frame_here, stored)
            if wanted:
                raise EOFError
        except MemoryError:
            raise
        except Exception as error:  # Each codec has errors of its own.
            raise InputError(
                "The pixels of a DICOM file cannot be read: it is cut off or damaged, or its compression is unknown."
            ) from error


def _stored_frames(header: Dataset) -> Iterator[np.ndarray]:
    syntax = header.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
    options, pixels = as_pixel_options(header, pixel_keyword="PixelData"), header.PixelData
    del header.PixelData
    if syntax in JPEGTransferSyntaxes or not get_decoder(syntax).is_available:
        for encoded in generate_frames(pixels, number_of_frames=options["number_of_frames"]):
            yield _decoded_by_gdcm(header, syntax, encoded)
    else:
        yield from (array for array, _ in get_decoder(syntax).iter_array(pixels, raw=True, **options))


def _decoded_by_gdcm(header: Dataset, syntax: UID, encoded: bytes) -> np.ndarray:
    """Lossless JPEG is common in archives, and of what Slicer bundles only SimpleITK decodes it.

    It is given a file of one bare frame, so that it rescales nothing and no patient's details are written.
    """
    if not encoded.rstrip(b"\0\xff").endswith(b"\xff\xd9"):
        raise EOFError  # Given a stream without its end marker, the decoder would make up the rest.
    # GDCM ends the whole process on a JPEG frame header that disagrees with the file's in depth or size.
    frame_header = rb"\xff[\xc0-\xc3]\x00\x0b[\x09-\x10]" + re.escape(
        struct.pack(">HHB", header.Rows, header.Columns, 1)
    )
    if syntax in JPEGTransferSyntaxes and not re.search(frame_header, encoded):
        raise ValueError("damaged frame header")
    bare = Dataset()
    for keyword in _PIXEL_LAYOUT:
        bare.add(header[keyword])
    bare.SamplesPerPixel, bare.PhotometricInterpretation, bare.HighBit = 1, "MONOCHROME2", header.BitsStored - 1
    bare.SOPClassUID, bare.SOPInstanceUID = CTImageStorage, generate_uid()
    bare.add_new("PixelData", "OB", encapsulate([encoded]))
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = syntax
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frame.dcm"
        bare.save_as(path, enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))[0]


def _hounsfield(frame: Frame, stored: np.ndarray) -> np.ndarray:
    values = stored.astype(np.float32)
    if frame.slope != 1:
        values *= frame.slope
    values += frame.intercept
    if values.max() > _INT16.max or values.min() < _INT16.min:
        # Some files store a negative padding value as unsigned.
        values[stored == frame.get("PixelPaddingValue")] = _USUAL_PADDING_HU
        values.clip(_INT16.min, _INT16.max, out=values)
    return values
