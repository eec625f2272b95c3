"""The voxels of a DICOM series, in HU."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.uid import ImplicitVRLittleEndian

from lungcad.errors import InputError
from lungcad.scan.checks import check_size
from lungcad.scan.dicom.headers import Frame
from lungcad.scan.dicom.series import SAME_PLACE_MM, choose_series, heights_mm, list_series, series_of
from lungcad.scan.info import ScanInfo
from lungcad.scan.scan import Scan
from lungcad.scan.stacking import stack_slices

_INT16 = np.iinfo(np.int16)
_USUAL_PADDING_HU = -3024


def read_info(paths: Iterable[str | PathLike[str]]) -> ScanInfo:
    """The facts of the CT series in these files, from their headers alone. Raises `InputError` if it is not CT."""
    return max(series_of(map(Path, paths)), key=lambda series: len(series.frames)).info


def read_dicom(path: Path, choice: str | int | None = None) -> Scan:
    """Read the one CT series of a file or folder, or the chosen one."""
    series = choose_series(list_series(path), choice)
    if series.fault:
        raise InputError(series.fault)
    frames = series.frames
    is_new = np.diff(heights_mm(frames), prepend=-np.inf) > SAME_PLACE_MM
    kept = np.flatnonzero(is_new)
    shape = (len(kept), frames[0].header.Rows, frames[0].header.Columns)
    check_size(shape)
    whole_numbers = all(frame.slope.is_integer() and frame.intercept.is_integer() for frame in frames)
    slices = np.empty(shape, np.int16 if whole_numbers else np.float32)
    places, filled = dict(zip(frames, np.cumsum(is_new) - 1, strict=True)), set()
    with warnings.catch_warnings(action="ignore"):
        for frame, stored in _decoded(frames):
            values, place = _hounsfield(frame, stored), places[frame]
            if place in filled and not np.array_equal(values, slices[place]):
                raise InputError(
                    f"Slices are doubled: different images lie at the same position, S = {frame.position[2]:.1f} mm, "
                    "as when one series holds several phases. Export one phase alone."
                )
            slices[place] = values
            filled.add(place)
    info = replace(series.info, sources=tuple(series.info.sources[index] for index in kept))
    return stack_slices(slices, np.array([frames[index].position for index in kept]), frames[0].steps, info)


def _decoded(frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its stored values, one file and one frame at a time."""
    by_file: dict[Path, dict[int, Frame]] = defaultdict(dict)
    for frame in frames:
        by_file[frame.path][frame.index] = frame
    for wanted in by_file.values():
        any_frame = next(iter(wanted.values()))
        try:
            yield from ((wanted[i], stored) for i, stored in enumerate(_stored_frames(any_frame)) if i in wanted)
        except MemoryError:
            raise
        except Exception as error:  # Each codec has errors of its own.
            raise InputError(
                "The pixels of a DICOM file cannot be read: it is cut off or damaged, or its compression is unknown."
            ) from error


def _stored_frames(frame: Frame) -> Iterator[np.ndarray]:
    header = frame.header
    decoder = get_decoder(header.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian))
    if not decoder.is_available:
        # Lossless JPEG is common in archives, and only SimpleITK's GDCM decodes it without another package.
        raise NotImplementedError
    options = as_pixel_options(header, pixel_keyword="PixelData")
    pixels = header.PixelData
    del header.PixelData
    yield from (array for array, _ in decoder.iter_array(pixels, raw=True, **options))


def _hounsfield(frame: Frame, stored: np.ndarray) -> np.ndarray:
    values = stored * np.float32(frame.slope)
    values += frame.intercept
    if values.max() > _INT16.max:
        # Some files store a negative padding value as unsigned.
        values[stored == frame.get("PixelPaddingValue")] = _USUAL_PADDING_HU
    return values.clip(_INT16.min, _INT16.max, out=values)
