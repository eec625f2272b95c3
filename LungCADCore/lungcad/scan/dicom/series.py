"""The CT series in a folder, and the choice among them."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from errno import ENOENT
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.dicom.attributes import text_of
from lungcad.scan.dicom.facts import describe
from lungcad.scan.dicom.folder import files_in
from lungcad.scan.dicom.headers import DamagedFileError, Frame, HeaderReader, NotASliceError
from lungcad.scan.info import ScanInfo

SAME_PLACE_MM = 0.01
"""Far below the spacing of any CT's slices."""
SAME_STEP_MM = 5e-4
"""Over 512 pixels, steps that differ by this much drift apart by a quarter of a millimetre."""
_PARALLEL_COSINE = 0.99
"""Within 8 degrees. A scout stands at right angles."""

# Scouts and reference pictures do not always say what they are, but they come in ones and twos.
_MAX_STRAYS = 2


class SeriesChoiceError(InputError):
    """A folder holds several CT series and none was chosen, or the choice fits none or many. It lists them."""


@dataclass(frozen=True)
class Series:
    """A stack of parallel CT slices."""

    key: str
    """What to give as `series` to read this one."""
    info: ScanInfo
    frames: tuple[Frame, ...] = field(repr=False)
    """In order along their normal."""
    fault: str | None = None
    """Why it cannot be read, if the headers already show that."""

    def __str__(self) -> str:
        info = self.info
        thickness = f" of {info.slice_thickness_mm:g} mm" if info.slice_thickness_mm else ""
        facts = [info.series_description, f"{len(self.frames)} slices{thickness}", info.kernel, info.study_date]
        return f"{self.key}: " + ", ".join(str(fact) for fact in facts if fact)


@dataclass(frozen=True)
class Survey:
    """What some files hold."""

    series: list[Series]
    passed_over: str
    """What else there is, such as scouts and MIPs."""

    def choose(self, choice: str | int | None) -> Series:
        """The series with this key, number or UID, or with these words in its description or kernel."""
        found, wanted = self.series, "" if choice is None else str(choice).strip().casefold()
        matches = [s for s in found if wanted in (s.key, s.info.series_uid, str(s.info.series_number))]
        if not matches and not wanted.isdigit():
            words = [f"{s.info.series_description or ''} {s.info.kernel or ''}".casefold() for s in found]
            matches = [series for series, text in zip(found, words, strict=True) if wanted in text]
        if len(matches) == 1:
            return matches[0]
        problem = (
            f"{len(matches) or 'No'} CT series match '{choice}'" if wanted else f"There are {len(found)} CT series"
        )
        listing = "".join(f"\n  {series}" for series in found)
        if self.passed_over and not matches:
            listing += f"\nNot listed, because they cannot be analysed: {self.passed_over}."
        raise SeriesChoiceError(f"{problem}. Choose one by its number (--series, or series= in Python):{listing}")


def list_series(path: str | PathLike[str]) -> list[Series]:
    """List the CT series in DICOM files, from their headers alone.

    Parameters
    ----------
    path
        A file, or a folder that is searched at any depth.

    Returns
    -------
    The series in the order of their numbers. Pass one's `key` to `read_scan` as `series`.

    Raises
    ------
    InputError
        If there is no CT series.
    """
    return survey(files_of(Path(path).expanduser())).series


def files_of(path: Path) -> Iterable[Path]:
    """The files that a path stands for."""
    if path.name.upper() == "DICOMDIR":
        path = path.parent
    return files_in(path) if path.is_dir() else [path]


def survey(paths: Iterable[Path]) -> Survey:
    """Sort files into CT series, from their headers. Raises `InputError` if there is none."""
    by_uid: dict[str, list[Frame]] = defaultdict(list)
    damaged: Counter[str] = Counter()
    others: set[str] = set()
    reader = HeaderReader()
    # pydicom warns of harmless departures from the standard, and quotes values, which may be names.
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            try:
                frames = reader.frames(path)
                by_uid[text_of(frames[0].header, "SeriesInstanceUID")] += frames
            except NotASliceError as kind:
                others.add(str(kind))
            except DamagedFileError as error:
                damaged[error.series_uid] += 1
            except OSError as error:
                cause = "it links to a missing file" if error.errno == ENOENT and path.is_symlink() else error.strerror
                raise InputError(f"A file that may be a slice cannot be opened: {cause}.") from error
        found = [
            series
            for uid, frames in by_uid.items()
            # A file too damaged to name its series may be a slice of any.
            for series in _stacks(frames, damaged=sum(damaged[key] for key in {uid, ""}))
        ]
    passed_over = " and ".join(sorted(others))
    if not found:
        if damaged:
            raise InputError(_damage(damaged.total()))
        what = f", only {passed_over}" if others else ": the folder is empty"
        raise InputError(
            f"No CT series was found{what}. Give the original CT, as DICOM or as one NRRD, NIfTI or MetaImage file."
        )
    found = [series for series in found if not _is_scout(series)] or found
    found.sort(key=lambda series: (series.info.series_number or 0, series.key))
    return Survey(_with_unique_keys(found), passed_over)


def heights_mm(frames: Iterable[Frame]) -> np.ndarray:
    """Where each of some parallel slices lies along their normal."""
    stack = list(frames)
    return np.array([frame.position for frame in stack]) @ _normals(stack[:1])[0]


def _normals(frames: list[Frame]) -> np.ndarray:
    steps = np.array([frame.steps for frame in frames])
    normals = np.cross(steps[:, 1], steps[:, 0])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _stacks(frames: list[Frame], damaged: int) -> list[Series]:
    normals = _normals(frames)
    parallel = np.abs(normals @ normals[len(frames) // 2]) > _PARALLEL_COSINE
    if np.count_nonzero(~parallel) <= _MAX_STRAYS < np.count_nonzero(parallel):
        frames = [frame for frame, keep in zip(frames, parallel, strict=True) if keep]
    frames = [frames[index] for index in np.argsort(heights_mm(frames), kind="stable")]
    passes = _passes(frames)
    stacks = []
    for acquisition, part in passes.items():
        info = describe(part)
        key = str(info.series_number or 0) + (f":{acquisition}" if len(passes) > 1 else "")
        stacks.append(Series(key, info, tuple(part), _damage(damaged) if damaged else _mismatch(part)))
    return stacks


def _passes(frames: list[Frame]) -> dict[str, list[Frame]]:
    """One series may hold several passes over the same anatomy, such as a breath in and a breath out."""
    heights = heights_mm(frames)
    members: dict[str, list[int]] = defaultdict(list)
    for index, frame in enumerate(frames):
        members[text_of(frame.header, "AcquisitionNumber")].append(index)
    spans = [(heights[indices[0]], heights[indices[-1]]) for indices in members.values()]
    if not any(later[0] < earlier[1] - SAME_PLACE_MM for earlier, later in pairwise(spans)):
        return {"": frames}
    return {number: [frames[index] for index in indices] for number, indices in members.items()}


def _mismatch(frames: list[Frame]) -> str | None:
    steps = np.array([frame.steps for frame in frames])
    sizes = {(frame.header.Rows, frame.header.Columns) for frame in frames}
    if len(sizes) > 1 or np.ptp(steps, axis=0).max() > SAME_STEP_MM:
        return "The slices of the series differ in size, pixel spacing or orientation, so they form no volume."
    if len({text_of(frame.header, "PatientID") for frame in frames}) > 1:
        return "The slices of the series belong to different patients."
    return None


def _damage(count: int) -> str:
    files = "A DICOM file is" if count == 1 else f"{count} DICOM files are"
    return f"{files} cut off or damaged and cannot be read. Copy or export the series again."


def _is_scout(series: Series) -> bool:
    """Whether it has few images, and they lie over 60 degrees from axial."""
    return len(series.frames) <= _MAX_STRAYS and abs(_normals([series.frames[0]])[0, 2]) < 0.5


def _with_unique_keys(found: list[Series]) -> list[Series]:
    """Series of different studies may share a number; they become 3a, 3b and so on."""
    counts = Counter(series.key for series in found)
    seen: Counter[str] = Counter()
    unique = []
    for series in found:
        repeat, letter = divmod(seen[series.key], 26)
        seen[series.key] += 1
        suffix = chr(ord("a") + letter) * (repeat + 1) if counts[series.key] > 1 else ""
        unique.append(replace(series, key=series.key + suffix))
    return unique
