"""The JPEG family, by SimpleITK's GDCM: of the decoders that Slicer bundles, the only one that runs on threads."""

import os
import re
import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder
from pydicom.uid import (
    UID,
    JPEG2000TransferSyntaxes,
    JPEGLSTransferSyntaxes,
    JPEGTransferSyntaxes,
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    generate_uid,
)

from lungcad.threads import thread_count

_PIXEL_LAYOUT = ("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation")


def suits_gdcm(header: Dataset, syntax: UID, encoded: bytes) -> bool:
    """Whether GDCM should decode a frame, rather than pydicom, whose decoders keep other threads waiting.

    Where a frame and its file disagree in size, depth or sign, only pydicom refuses or mends it.
    """
    if syntax in JPEGTransferSyntaxes or not get_decoder(syntax).is_available:
        return True
    rows, columns, allocated, bits, signed = (header[keyword].value for keyword in _PIXEL_LAYOUT)
    if not 8 < bits <= allocated == 16:
        return False
    if syntax in JPEGLSTransferSyntaxes:
        # On one thread, pydicom's decoder is 1.4 times as fast. The bytes are the frame header (ISO 14495-1, C.2.2).
        return thread_count() > 1 and b"\xff\xf7\0\x0b" + struct.pack(">BHHB", bits, rows, columns, 1) in encoded[:256]
    # The SIZ segment (ISO 15444-1, A.5.1): the size without an offset, and one component with its sign and depth.
    size, component = struct.pack(">IIQ", columns, rows, 0), struct.pack(">HB", 1, signed << 7 | bits - 1)
    return syntax in JPEG2000TransferSyntaxes and encoded[8:24] == size and encoded[40:43] == component


def decoded_by_gdcm(header: Dataset, syntax: UID, frames: Sequence[bytes]) -> np.ndarray:
    """The stored values (frame, row, column).

    GDCM reads only files. It gets bare frames, so that it rescales nothing and no patient's details are written.
    """
    bare = Dataset()
    for keyword in _PIXEL_LAYOUT:
        setattr(bare, keyword, header[keyword].value)
    bare.NumberOfFrames = len(frames)
    for encoded in frames:
        _check_stream(bare, syntax, encoded)
    bare.SamplesPerPixel, bare.PhotometricInterpretation, bare.HighBit = 1, "MONOCHROME2", bare.BitsStored - 1
    bare.SOPClassUID, bare.SOPInstanceUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage, generate_uid()
    bare.add_new("PixelData", "OB", encapsulate(list(frames)))
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = syntax
    with tempfile.TemporaryDirectory(dir=_ascii_folder()) as folder:
        path = Path(folder) / "frames.dcm"
        bare.save_as(path, enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))


def _check_stream(header: Dataset, syntax: UID, encoded: bytes) -> None:
    if not encoded.rstrip(b"\0\xff").endswith(b"\xff\xd9"):
        raise EOFError  # Given a stream without its end marker, the decoder would make up the rest.
    # GDCM ends the whole process on a JPEG frame header that disagrees with the file's in depth or size.
    size = re.escape(struct.pack(">HHB", header.Rows, header.Columns, 1))
    if syntax in JPEGTransferSyntaxes and not re.search(rb"\xff[\xc0-\xc3]\x00\x0b[\x09-\x10]" + size, encoded):
        raise ValueError("damaged frame header")


def _ascii_folder() -> str:
    """On Windows the temporary folder's path holds the user's name, and SimpleITK may open no path beyond ASCII."""
    usual = tempfile.gettempdir()
    return usual if usual.isascii() else os.environ.get("PUBLIC", usual)
