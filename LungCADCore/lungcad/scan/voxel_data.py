"""The block of voxels that follows an image file's header: raw, compressed or text."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.checks import check_size

Encoding = Literal["raw", "compressed", "text"]

GZIP_START = b"\x1f\x8b"
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 1e-3, "µm": 1e-3}

_CHUNK_BYTES = 2**18
"""Small enough to stay in the processor's cache."""
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
"""How zlib is asked to recognise either header."""


@dataclass(frozen=True)
class VoxelData:
    """Where and how a header says that its voxels are stored."""

    sizes: Sequence[int]
    """Of each axis, the one that runs fastest first."""
    dtype: np.dtype
    paths: Sequence[Path]
    """Each holds an equal share of the voxels."""
    encoding: Encoding
    start: int = 0
    """Where the data begins in each file, in bytes."""
    skip: int = 0
    """The bytes to pass over from there, after unpacking. -1 says that the voxels are the last bytes of a raw file."""

    def read(self) -> np.ndarray:
        """The voxels, with the fastest axis last. Raises `EOFError` or `ValueError` if the data is damaged."""
        if min(self.sizes) < 1:
            raise ValueError("an axis has no voxels")
        check_size(self.sizes)
        voxels = np.empty(self.sizes[::-1], self.dtype)
        for path, share in zip(self.paths, voxels.reshape(len(self.paths), -1), strict=True):
            try:
                with path.open("rb") as file:
                    file.seek(self.start)
                    surplus = self._fill(share, file)
            except FileNotFoundError as error:
                raise InputError("The data file that the header names is missing. Keep the two together.") from error
            self._check_surplus(surplus)
        return voxels if self.dtype.isnative else voxels.byteswap(inplace=True).view(self.dtype.newbyteorder())

    def check(self) -> None:
        """Raise as `read` does if binary data is cut off, too long, or fails its checksum."""
        for path in self.paths if self.encoding != "text" else ():
            with path.open("rb") as file:
                file.seek(self.start)
                held = file.seek(0, 2) - self.start if self.encoding == "raw" else sum(map(len, _unpacked(file)))
            if (surplus := held - max(self.skip, 0) - self._share_bytes) < 0:
                raise EOFError
            self._check_surplus(0 if self.skip == -1 else surplus)

    @property
    def _share_bytes(self) -> int:
        return math.prod(self.sizes) * self.dtype.itemsize // len(self.paths)

    def _check_surplus(self, surplus_bytes: int) -> None:
        """Padding of under a slice, or 1 KiB, is allowed. More shows that the header has the wrong size or type."""
        if surplus_bytes >= max(self._share_bytes // self.sizes[-1], 1024):
            raise InputError("The file holds more voxels than its header says, so the header is wrong or damaged.")

    def _fill(self, share: np.ndarray, file: BinaryIO) -> int:
        """Read a file's voxels, and return the number of bytes that follow them."""
        if self.encoding == "text":
            share[:] = np.array(file.read().replace(b",", b" ").split(), float).reshape(share.shape)
            return 0
        target = share.view(np.uint8)
        if self.encoding == "raw":
            end = file.seek(0, 2)
            first = file.seek(max(end - len(target), self.start) if self.skip == -1 else self.start + self.skip)
            if file.readinto(target.data) < len(target):  # type: ignore[attr-defined]
                raise EOFError
            return end - first - len(target)
        done = -self.skip
        for chunk in _unpacked(file):
            wanted = np.frombuffer(chunk, np.uint8)[max(-done, 0) : max(len(target) - done, 0)]
            target[max(done, 0) :][: len(wanted)] = wanted
            done += len(chunk)
        if done < len(target):
            raise EOFError
        return done - len(target)


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    """A gzip or zlib stream up to its very end, where zlib compares the checksum. ITK stops short of that."""
    stream, packed = zlib.decompressobj(_GZIP_OR_ZLIB), b""
    while True:
        packed = packed or file.read(_CHUNK_BYTES)
        try:
            chunk = stream.decompress(packed, 4 * _CHUNK_BYTES)
        except zlib.error as error:
            raise InputError("The file is damaged: its compressed data fails its checksum. Copy it again.") from error
        if not (chunk or packed or stream.eof):
            raise EOFError
        yield chunk
        packed = stream.unconsumed_tail
        if stream.eof:
            # Some compressors write one gzip stream after another.
            packed = stream.unused_data + file.read(len(GZIP_START))
            if not packed.startswith(GZIP_START):
                return
            stream = zlib.decompressobj(_GZIP_OR_ZLIB)


def volume_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    """(slice, row, column) of a header's sizes, which start with the columns and may lack the slices."""
    return (*sizes, 1, 1)[2::-1]


def data_files(header: Path, field: str, later_lines: Sequence[str]) -> list[Path]:
    """The files that a detached header names: one, a LIST on its later lines, or a pattern such as `a%03d 1 90 1`."""
    words = field.split()
    if words[0] == "LIST":
        names = [line.strip() for line in later_lines if line.strip()]
    elif "%" in words[0] and len(words) > 3:
        first, last, step = map(int, words[1:4])
        numbers = range(first, last + np.sign(step), step)
        if len(numbers) > 2**16:
            raise ValueError("more files than any scan has slices")
        names = [words[0] % number for number in numbers]
    else:
        names = [field]
    return [header.parent / name for name in names]


def header_line(file: BinaryIO) -> str:
    """The next line of a text header. Bytes that are not UTF-8 are kept as file names keep them."""
    return file.readline().decode(errors="surrogateescape").rstrip("\r\n")


def millimetres_per(unit: str) -> float:
    """The length of a header's unit. Where it names none, medical images are in millimetres."""
    if (length := MM_PER_UNIT.get(unit.strip().lower() or "mm")) is None:
        raise InputError(f"The file's unit of length, '{unit}', is none of {', '.join(MM_PER_UNIT)}.")
    return length
