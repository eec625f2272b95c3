"""The pixels of DICOM slices, in HU."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import as_pixel_options, get_decoder

from lungcad.errors import InputError
from lungcad.scan.dicom.gdcm import Layout, decoded_by_gdcm, suits_gdcm
from lungcad.scan.dicom.headers import Frame, Instance, transfer_syntax
from lungcad.scan.dicom.skim import UNDEFINED_LENGTH
from lungcad.threads import threaded

_FRAMES_AT_ONCE = 12
"""Opening a file costs GDCM half as much as a frame. Reading was slower with 4 or 24."""
_INT16 = np.iinfo(np.int16)
_USUAL_PADDING_HU = -3024
"""What GE's scanners put outside the field of view: -2000, stored with an intercept of -1024."""


def stored_pixels(frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its stored values, holding few files at a time."""
    by_header: dict[int, dict[tuple[Instance, int], Frame]] = defaultdict(dict)
    for frame in frames:
        by_header[id(frame.header)][frame.instance, frame.index] = frame
    for wanted in by_header.values():
        instances = list(dict.fromkeys(instance for instance, _ in wanted))
        try:
            decoder = _Decoder(next(iter(wanted.values())).header)
            for key, stored in zip(product(instances, range(decoder.count)), decoder.frames(instances), strict=True):
                if key in wanted:
                    yield wanted[key], stored
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # Each codec has errors of its own.
            raise InputError(
                "The pixels of a DICOM file cannot be read: it is cut off or damaged, or its compression is unknown."
            ) from error


class _Decoder:
    """Unpacks the pixels of the files that share a header."""

    def __init__(self, header: Dataset) -> None:
        self._syntax = transfer_syntax(header)
        self._layout = Layout.of(header, self._syntax)
        self._options = as_pixel_options(header, pixel_keyword="PixelData")
        self.count: int = self._options["number_of_frames"]

    def frames(self, instances: Sequence[Instance]) -> Iterator[np.ndarray]:
        """The `count` frames of each file in turn."""
        syntax, files = self._syntax, map(self._pixel_data, instances)
        if not syntax.is_compressed:
            return chain.from_iterable(map(self._plain, files))
        # A file with a frame too many must not make up for one with a frame too few.
        split = (islice(generate_frames(pixels, number_of_frames=self.count), self.count) for pixels in files)
        encoded = chain.from_iterable(split)
        batches = iter(lambda: list(islice(encoded, _FRAMES_AT_ONCE)), [])
        return chain.from_iterable(threaded(self._decoded, batches))

    def _decoded(self, frames: list[bytes]) -> Iterable[np.ndarray]:
        if all(suits_gdcm(self._layout, frame) for frame in frames):
            return decoded_by_gdcm(self._layout, frames)
        options: dict[str, Any] = {**self._options, "number_of_frames": len(frames)}
        return (array for array, _ in get_decoder(self._syntax).iter_array(encapsulate(frames), raw=True, **options))

    def _pixel_data(self, instance: Instance) -> bytes:
        if self._syntax.is_deflated:
            return pydicom.dcmread(instance.path).PixelData
        with instance.path.open("rb") as file:
            file.seek(instance.pixels_start)
            return file.read(-1 if instance.pixels_length == UNDEFINED_LENGTH else instance.pixels_length)

    def _plain(self, pixels: bytes) -> Iterator[np.ndarray]:
        options = self._options
        kind = "<>"[not self._syntax.is_little_endian] + "ui"[options["pixel_representation"]]
        shape = (options["number_of_frames"], options["rows"], options["columns"])
        unused_bits = options["bits_allocated"] - options["bits_stored"]
        for stored in np.ndarray(shape, f"{kind}{options['bits_allocated'] // 8}", pixels):
            # The unused high bits may hold anything, such as an overlay.
            yield (stored << unused_bits) >> unused_bits if unused_bits else stored


def to_hounsfield(frame: Frame, stored: np.ndarray, values: np.ndarray) -> None:
    """Fill `values` with a frame's HU, within the range of int16."""
    ends = [float(end) * frame.slope + frame.intercept for end in (stored.min(), stored.max())]
    if min(ends) < _INT16.min or max(ends) > _INT16.max:
        values[...] = np.clip(stored * frame.slope + frame.intercept, _INT16.min, _INT16.max)
        # Some files store a negative padding value as unsigned.
        values[stored == frame.get("PixelPaddingValue")] = _USUAL_PADDING_HU
        return
    # Whole numbers may wrap around on the way, and come back, because the result is in range.
    slope, intercept = np.array([frame.slope, frame.intercept], int if values.dtype.kind == "i" else float).astype(
        values.dtype
    )
    values[...] = stored
    if slope != 1:
        values *= slope
    values += intercept
