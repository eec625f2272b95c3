"""The frames of a DICOM Segmentation, binary, fractional or label map, as a volume (DICOM PS3.3, A.51).

highdicom would make a whole volume for each segment, and refuses frames that are tilted or unevenly spaced.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
from pydicom.dataset import Dataset
from pydicom.pixels import iter_pixels

from lungcad.errors import InputError
from lungcad.numeric.masks import bounding_box
from lungcad.scan.checks import check_size
from lungcad.scan.dicom.attributes import frame_attribute, plane_steps
from lungcad.scan.dicom.planes import ON_SLICE, Patch, drawn_spacing_mm, sampled_heights, slices_along, stacked
from lungcad.scan.dicom.series import SAME_STEP_MM
from lungcad.scan.grid import Grid
from lungcad.scan.parts import Part
from lungcad.scan.scan import Scan


class Segmentation:
    """The segments under their own numbers."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        # A label map describes its background as segment 0.
        self.names = {int(one.SegmentNumber): _name(one) for one in dataset.SegmentSequence if one.SegmentNumber}

    def draw(self, labels: Collection[int], scan: Scan | None) -> tuple[Grid, list[Part]]:
        """The segments on the file's own pixels. A fractional segment covers the voxels that are at least half in."""
        dataset = self._dataset
        positions, steps = _placement(dataset)
        grid, thickness = _grid(dataset, positions, steps, scan)
        check_size(grid.shape)
        corners = grid.to_index(positions)
        patches: dict[int, list[Patch]] = defaultdict(list)
        for index, label, inside in _masks(dataset, labels):
            if inside.any():
                box = bounding_box(inside)
                row, column = np.rint(corners[index, 1:]).astype(int) + [side.start for side in box]
                patches[label].append(Patch(corners[index, 0], row, column, inside[box].copy()))
        sampled = sampled_heights(grid, corners[:, 0], scan)
        parts = (stacked(label, self.names[label], patches[label], sampled, thickness) for label in labels)
        return grid, [part for part in parts if part]


def _name(segment: Dataset) -> str:
    kinds = segment.get("SegmentedPropertyTypeCodeSequence") or [Dataset()]
    return str(segment.get("SegmentLabel") or segment.get("SegmentDescription") or kinds[0].get("CodeMeaning") or "")


def _placement(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Where each frame's first pixel lies, and the LPS steps to the next row and column."""
    keywords = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    frames = range(int(dataset.get("NumberOfFrames") or 1))
    placed = [[frame_attribute(dataset, index, keyword) for keyword in keywords] for index in frames]
    if any(value is None for values in placed for value in values):
        raise InputError("The DICOM SEG records no position, orientation or pixel spacing for its frames.")
    steps = np.array([plane_steps(cosines, spacing) for _, cosines, spacing in placed])
    if np.ptp(steps, axis=0).max() > SAME_STEP_MM:
        raise InputError("The frames of the DICOM SEG differ in pixel spacing or orientation, so they form no volume.")
    return np.array([position for position, _, _ in placed], float), steps[0]


def _grid(dataset: Dataset, positions: np.ndarray, steps: np.ndarray, scan: Scan | None) -> tuple[Grid, float]:
    """A grid that holds every frame, and a frame's thickness in its slices."""
    normal = np.cross(steps[1], steps[0])
    normal /= np.linalg.norm(normal)
    heights_mm = positions @ normal
    slices = None if scan is None else slices_along(scan, normal)
    thickness_mm = _spacing_mm(dataset, heights_mm, slices)
    # The cosine is that of frames within a degree of the scan's slices.
    if scan and slices and scan.info.resampling and abs(slices.steps[0] @ normal) > 0.9999 * slices.spacing_mm[0]:
        # The frames may be as uneven as the scan's slices were, so they are put on the slices that replaced those.
        first_mm, step_mm, count = slices.origin @ normal, slices.steps[0] @ normal, slices.shape[0]
    else:
        first_mm, step_mm, count = _even_slices(heights_mm, thickness_mm)
    # With gantry tilt, each frame is shifted within its plane.
    shifts = np.rint((positions - positions[0]) @ np.linalg.inv(np.vstack([normal, steps])))[:, 1:]
    origin = positions[0] + (first_mm - heights_mm[0]) * normal + shifts.min(axis=0) @ steps
    # A pixel to spare takes up the rounding of those shifts.
    rows, columns = np.add(np.ptp(shifts, axis=0) + shifts.any(), (dataset.Rows, dataset.Columns)).astype(int).tolist()
    return Grid((count, rows, columns), origin, np.vstack([step_mm * normal, steps])), thickness_mm / abs(step_mm)


def _spacing_mm(dataset: Dataset, heights_mm: np.ndarray, slices: Grid | None) -> float:
    """The spacing of the slices, empty ones included. The file need not state it."""
    stated, thickness = (frame_attribute(dataset, 0, word) for word in ("SpacingBetweenSlices", "SliceThickness"))
    seen_mm = drawn_spacing_mm([heights_mm.tolist()])
    if stated and (seen_mm is None or abs(stated) < (1 + ON_SLICE) * seen_mm):
        return abs(float(stated))
    if slices is not None:
        indices = (heights_mm - heights_mm[0]) / slices.spacing_mm[0]
        if np.abs(indices - np.rint(indices)).max() < ON_SLICE / 2 and not _fills(thickness, seen_mm):
            return float(slices.spacing_mm[0])
    if spacing_mm := seen_mm or thickness:
        return float(spacing_mm)
    raise InputError("The DICOM SEG records no slice spacing or thickness.")


def _fills(thickness_mm: float | None, gap_mm: float | None) -> bool:
    """Whether frames this thick leave no room for an empty one in the gap."""
    return bool(thickness_mm and gap_mm and thickness_mm > (1 - ON_SLICE) * gap_mm)


def _even_slices(heights_mm: np.ndarray, spacing_mm: float) -> tuple[float, float, int]:
    """The first height, the step and the number of the evenly spaced slices on which the frames lie."""
    heights_mm = np.sort(heights_mm)
    places = np.cumsum(np.rint(np.diff(heights_mm, prepend=heights_mm[0]) / spacing_mm))
    # The stated spacing may be rounded, and would drift over hundreds of slices.
    step_mm = (heights_mm[-1] - heights_mm[0]) / places[-1] if places[-1] else spacing_mm
    if np.abs((heights_mm - heights_mm[0]) / step_mm - places).max() > ON_SLICE:
        raise InputError(
            "The frames of the DICOM SEG are unevenly spaced. Give it with the DICOM series it belongs to."
        )
    return heights_mm[0], step_mm, int(places[-1]) + 1


def _masks(dataset: Dataset, labels: Collection[int]) -> Iterator[tuple[int, int, np.ndarray]]:
    """The index of a frame, a segment in it, and that segment's pixels."""
    frames = range(int(dataset.get("NumberOfFrames") or 1))
    if dataset.SegmentationType == "LABELMAP":
        for index, pixels in enumerate(_pixels(dataset, list(frames))):
            yield from ((index, label, pixels == label) for label in np.unique(pixels).tolist() if label in labels)
        return
    numbers = {index: frame_attribute(dataset, index, "ReferencedSegmentNumber") for index in frames}
    wanted = [index for index in frames if int(numbers[index]) in labels]
    full = dataset.MaximumFractionalValue if dataset.SegmentationType == "FRACTIONAL" else 1
    for index, pixels in zip(wanted, _pixels(dataset, wanted), strict=True):
        yield index, numbers[index], pixels >= (full + 1) // 2


def _pixels(dataset: Dataset, indices: list[int]) -> Iterator[np.ndarray]:
    if indices and (dataset.BitsAllocated > 1 or dataset.file_meta.TransferSyntaxUID.is_compressed):
        yield from iter_pixels(dataset, indices=indices, raw=True)
        return
    # Frames of single bits need not start on a byte, which pydicom's reader of single frames overlooks.
    packed, size = np.frombuffer(dataset.PixelData, np.uint8), dataset.Rows * dataset.Columns
    for index in indices:
        byte, bit = divmod(index * size, 8)
        bits = np.unpackbits(packed[byte : byte + size // 8 + 2], bitorder="little")
        yield bits[bit : bit + size].reshape(dataset.Rows, dataset.Columns)
