"""A DICOM series as a scan."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.checks import check_size
from lungcad.scan.dicom.pixels import stored_pixels, to_hounsfield
from lungcad.scan.dicom.series import SAME_PLACE_MM, files_of, heights_mm, survey
from lungcad.scan.info import ScanInfo
from lungcad.scan.scan import Scan
from lungcad.scan.stacking import stack_slices


def read_info(paths: Iterable[str | PathLike[str]]) -> ScanInfo:
    """Read the facts of a CT series from its headers alone.

    Parameters
    ----------
    paths
        DICOM files. Of several series, the one with most slices counts.

    Returns
    -------
    Its slice thickness, kernel, dates and identifiers.

    Raises
    ------
    InputError
        If the files hold no CT series.
    """
    return max(survey(map(Path, paths)).series, key=lambda series: len(series.frames)).info


def read_dicom(path: Path, choice: str | int | None = None) -> Scan:
    """Read a CT series. `lungcad.read_scan` calls this, and also checks that the values are HU.

    Parameters
    ----------
    path
        A DICOM file, or a folder that is searched at any depth.
    choice
        As `series` of `lungcad.read_scan`.

    Returns
    -------
    The scan, in LPS millimetres.

    Raises
    ------
    InputError
        If no single series is chosen, or its slices are damaged, doubled or missing.
    """
    series = survey(files_of(path)).choose(choice)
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
        for frame, stored in stored_pixels(frames):
            place = places[frame]
            earlier = slices[place].copy() if place in filled else None
            to_hounsfield(frame, stored, slices[place])
            if earlier is not None and not np.array_equal(earlier, slices[place]):
                raise InputError(
                    f"Slices are doubled: different images lie at the same position, S = {frame.position[2]:.1f} mm, "
                    "as when one series holds several phases. Export one phase alone."
                )
            filled.add(place)
    info = replace(series.info, sources=tuple(series.info.sources[index] for index in kept))
    return stack_slices(slices, np.array([frames[index].position for index in kept]), frames[0].steps, info)
