"""Whether a scan can be searched, and what a reader should know of a search in it."""

from lungcad.errors import InputError
from lungcad.scan import Scan

SUITABLE_SLICE_MM = 3.0
"""Few of the training nodules have thicker slices."""
_MAX_SLICE_MM = 5.0
"""The thickest slices that the outline network was made for."""
_MIN_LENGTH_MM = 15.0
"""Our choice: a thinner slab does not show whether a spot is a vessel that runs on."""
_ROUNDING_MM = 0.05
"""A spacing that is computed from slice positions is seldom exact."""
_INSTEAD = "Search it by eye and click each nodule, or load a series of thin, contiguous slices."


class UnsuitableScanError(InputError):
    """A search would miss too many nodules of this scan for its answer to mean anything."""


def search_notices(scan: Scan) -> tuple[str, ...]:
    """The sentences to show beside a search's result. It reads no voxels.

    Raises
    ------
    UnsuitableScanError
        If the slices are over 5 mm thick or apart, leave gaps, or are too few.
    """
    grid = scan.grid.axial()
    step_mm = float(grid.spacing_mm.max())
    thickness_mm = scan.info.slice_thickness_mm or step_mm
    coarsest_mm = max(thickness_mm, step_mm)
    if step_mm > max(1.5 * thickness_mm, 2):
        raise UnsuitableScanError(
            f"Slices of {thickness_mm:.3g} mm every {step_mm:.3g} mm leave gaps in which nodules hide. {_INSTEAD}"
        )
    if coarsest_mm > _MAX_SLICE_MM + _ROUNDING_MM:
        raise UnsuitableScanError(f"Slices of {coarsest_mm:.3g} mm are too thick to search for nodules. {_INSTEAD}")
    if (length_mm := float((grid.spacing_mm * grid.shape).min())) < _MIN_LENGTH_MM:
        raise UnsuitableScanError(
            f"The scan covers only {length_mm:.0f} mm, too little to tell nodules from vessels. {_INSTEAD}"
        )
    if coarsest_mm > SUITABLE_SLICE_MM + _ROUNDING_MM:
        return (
            f"Slices of {coarsest_mm:.3g} mm are unsuitable for the search, which is made for slices up to "
            f"{SUITABLE_SLICE_MM:.0f} mm. Expect it to miss small and faint nodules.",
        )
    return ()
