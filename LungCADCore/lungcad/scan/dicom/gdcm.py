"""The JPEG family, by SimpleITK's GDCM: of the decoders that Slicer bundles, the only one that runs on threads."""

import io
import os
import re
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import itemize_fragment, itemize_frame
from pydicom.pixels import get_decoder
from pydicom.uid import (
    UID,
    JPEG2000TransferSyntaxes,
    JPEGLSTransferSyntaxes,
    JPEGTransferSyntaxes,
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    generate_uid,
)

from lungcad.scan.dicom.skim import END_OF_FRAGMENTS, START_OF_FRAGMENTS
from lungcad.scan.scan import voxels_of
from lungcad.threads import thread_count

_END_OF_IMAGE = b"\xff\xd9"
"""The last marker of a stream, in all three standards."""
_FRAME_HEADER_WITHIN_BYTES = 256
"""Encoders put a JPEG-LS frame's header first, or after a short comment. Any other frame is left to pydicom."""
_JUST_UNDER_32_MIB = 31 * 2**20
"""A block over 32 MiB does not count."""
_OPEN_FILES = Path("/proc/self/fd")


class Layout(NamedTuple):
    """How a file stores its pixels. The fields are DICOM's keywords."""

    Rows: int
    Columns: int
    BitsAllocated: int
    BitsStored: int
    PixelRepresentation: int
    TransferSyntaxUID: UID

    @classmethod
    def of(cls, header: Dataset, syntax: UID) -> "Layout":
        return cls._make([*(header[keyword].value for keyword in cls._fields[:-1]), syntax])


def suits_gdcm(layout: Layout, encoded: bytes) -> bool:
    """Whether GDCM should decode a frame, rather than pydicom, whose decoders keep other threads waiting.

    Where a frame and its file disagree in size, depth or sign, only pydicom refuses or mends it.
    """
    rows, columns, allocated, bits, signed, syntax = layout
    if syntax in JPEGTransferSyntaxes or not get_decoder(syntax).is_available:
        return True
    if not 8 < bits <= allocated == 16:
        return False
    if syntax in JPEGLSTransferSyntaxes:
        frame_header = b"\xff\xf7\0\x0b" + struct.pack(">BHHB", bits, rows, columns, 1)  # ISO 14495-1, C.2.2
        # On one thread, pydicom's decoder is 1.4 times as fast.
        return thread_count() > 1 and frame_header in encoded[:_FRAME_HEADER_WITHIN_BYTES]
    # The SIZ segment (ISO 15444-1, A.5.1): the size without an offset, and one component with its sign and depth.
    size, component = struct.pack(">IIQ", columns, rows, 0), struct.pack(">HB", 1, signed << 7 | bits - 1)
    return syntax in JPEG2000TransferSyntaxes and encoded[8:24] == size and encoded[40:43] == component


def decoded_by_gdcm(layout: Layout, frames: Sequence[bytes]) -> np.ndarray:
    """The stored values (frame, row, column).

    GDCM reads only files. It gets bare frames, so that it rescales nothing and no patient's details are written.
    """
    _keep_freed_memory()
    with _scratch_file() as path:
        with path.open("wb") as file:
            file.write(_file_start(layout, len(frames)))
            for encoded in frames:
                _check_stream(layout, encoded)
                file.writelines(itemize_frame(encoded))
            file.write(END_OF_FRAGMENTS)
        return voxels_of(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))


@cache
def _keep_freed_memory() -> None:
    """GDCM copies each frame several times, and fetching new pages for that would take a fifth of the time.

    Once a large block has been freed, glibc reuses the memory of smaller ones (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(_JUST_UNDER_32_MIB, np.uint8)


@lru_cache
def _file_start(layout: Layout, frame_count: int) -> bytes:
    """A DICOM file up to its first frame."""
    bare, attributes, written = Dataset(), layout._asdict(), io.BytesIO()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = attributes.pop("TransferSyntaxUID")
    for keyword, value in attributes.items():
        setattr(bare, keyword, value)
    bare.NumberOfFrames = frame_count
    bare.SamplesPerPixel, bare.PhotometricInterpretation, bare.HighBit = 1, "MONOCHROME2", bare.BitsStored - 1
    bare.SOPClassUID, bare.SOPInstanceUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage, generate_uid()
    bare.save_as(written, enforce_file_format=True)
    return written.getvalue() + START_OF_FRAGMENTS + itemize_fragment(b"")  # the table of offsets may be empty


def _check_stream(layout: Layout, encoded: bytes) -> None:
    if not encoded.rstrip(b"\0\xff").endswith(_END_OF_IMAGE):
        raise EOFError  # Given a stream without its end marker, the decoder would make up the rest.
    # GDCM ends the whole process on a JPEG frame header (ISO 10918-1, B.2.2) that disagrees with the file's in depth
    # or size. A sound one has 9 to 16 bits and one component.
    header = rb"\xff[\xc0-\xc3]\x00\x0b[\x09-\x10]" + re.escape(struct.pack(">HHB", layout.Rows, layout.Columns, 1))
    if layout.TransferSyntaxUID in JPEGTransferSyntaxes and not re.search(header, encoded):
        raise ValueError("damaged frame header")


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """On Linux it lies in memory alone, so not even a process that is killed leaves a patient's pixels behind."""
    if hasattr(os, "memfd_create") and _OPEN_FILES.is_dir():
        with os.fdopen(os.memfd_create("frames"), "wb") as file:
            yield _OPEN_FILES / str(file.fileno())
    else:
        with tempfile.TemporaryDirectory(dir=_ascii_folder()) as folder:
            yield Path(folder, "frames.dcm")


def _ascii_folder() -> str:
    """On Windows the temporary folder's path holds the user's name, and SimpleITK may open no path beyond ASCII."""
    usual = tempfile.gettempdir()
    return usual if usual.isascii() else os.environ.get("PUBLIC", usual)
