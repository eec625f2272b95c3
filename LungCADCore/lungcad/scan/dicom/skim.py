"""The bytes of chosen attributes of a DICOM file, found without decoding any (PS3.5, section 7).

pydicom takes longer over a header than the pixels take to read, and the headers of a series are nearly the same.
These bytes show which files need not be decoded again.
"""

import struct
from collections.abc import Set
from typing import NamedTuple

from pydicom.uid import ImplicitVRLittleEndian
from pydicom.valuerep import EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32

PREAMBLE_BYTES = 132
"""128 free bytes and "DICM" (PS3.10, section 7.1)."""
UNDEFINED_LENGTH = 0xFFFFFFFF
START_OF_FRAGMENTS, END_OF_FRAGMENTS = b"\xe0\x7f\x10\0OB\0\0\xff\xff\xff\xff", b"\xfe\xff\xdd\xe0\0\0\0\0"
"""The bytes before and after compressed pixels (PS3.5, section A.4)."""

# Tags, groups and one element, from PS3.6.
_TRANSFER_SYNTAX, _PIXEL_DATA = 0x00020010, 0x7FE00010
_META_GROUP, _ITEM_GROUP, _ITEM = 0x0002, 0xFFFE, 0xE000
_SHORT, _LONG = ({vr.encode() for vr in vrs} for vrs in (EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32))
_element, _length = struct.Struct("<HH2sH").unpack_from, struct.Struct("<I").unpack_from


class Skimmed(NamedTuple):
    values: dict[int, bytes]
    """By tag."""
    pixels_start: int
    pixels_length: int


def skim(start: bytes, tags: Set[int]) -> Skimmed | None:
    """Walk the first bytes of a file up to its pixels. Gives `None` unless they are there, plain and little-endian."""
    values: dict[int, bytes] = {}
    at, depth, implicit, opened = PREAMBLE_BYTES, 0, False, (0, 0)
    while at + 12 <= len(start):  # an element's tag, type and length take 8 or 12 bytes
        group, element, vr, length = _element(start, at)
        at += 8
        if group == _ITEM_GROUP or (implicit and group != _META_GROUP):
            (length,) = _length(start, at - 4)
        elif vr in _LONG:
            (length,) = _length(start, at)
            at += 4
        elif vr not in _SHORT:
            return None
        tag = group << 16 | element
        if depth:
            # Inside a sequence of undefined length, which ends where its delimiters have closed all that was opened.
            if length == UNDEFINED_LENGTH:
                depth, length = depth + 1, 0
            elif group == _ITEM_GROUP and element != _ITEM:
                depth -= 1
                if not depth and opened[0] in tags:
                    values[opened[0]] = start[opened[1] : at]
        elif tag == _PIXEL_DATA:
            return Skimmed(values, at, length)
        elif length == UNDEFINED_LENGTH:
            depth, length, opened = 1, 0, (tag, at)
        elif tag in tags:
            values[tag] = start[at : at + length]
        if tag == _TRANSFER_SYNTAX:
            values[tag] = start[at : at + length]
            implicit = values[tag].rstrip(b"\0 ") == ImplicitVRLittleEndian.encode()
        at += length
    return None
