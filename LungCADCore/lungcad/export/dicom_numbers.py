"""The numbers of each nodule in the measurement report, and which of them can be columns of one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from lungcad.case import Finding, FindingAssessment
from lungcad.export.dicom_seg import SHORT_TEXT_BYTES, fitted
from lungcad.nodule.result import Diameters, Ruler

SCHEME = "99LUNGCAD"

_MM = Code("mm", "UCUM", "millimeter")
_MM3 = Code("mm3", "UCUM", "cubic millimeter")
_MG = Code("mg", "UCUM", "milligram")
_HU = Code("[hnsf'U]", "UCUM", "Hounsfield unit")
_DAYS = Code("d", "UCUM", "day")
_NO_UNITS = Code("1", "UCUM", "no units")
_SCORE = Code("score", SCHEME, "Suspicion score (not a probability of cancer)")


def own_code(meaning: str) -> Code:
    """A concept that no standard scheme of the template has. Its value may have 16 characters."""
    return Code(meaning.lower().replace(" ", "-"), SCHEME, meaning)


def nodule_numbers(
    assessed: FindingAssessment, frame_of_reference_uid: str | None, with_solid_part: bool
) -> Iterator[hd.sr.Measurement]:
    """Each number that a nodule has.

    Given a frame of reference, diameters carry their rulers; the template forbids that beside a segment.
    `with_solid_part` gives a solid nodule its own axes as those of its solid part, and ground glass 0.
    """

    def length(name: Code, ruler: Ruler) -> hd.sr.Measurement:
        if frame_of_reference_uid is None:
            return hd.sr.Measurement(name, ruler.length_mm, _MM)
        line = hd.sr.CoordinatesForMeasurement3D("POLYLINE", np.array([ruler.start, ruler.end]), frame_of_reference_uid)
        return hd.sr.Measurement(name, ruler.length_mm, _MM, referenced_coordinates=[line])

    finding, solid_axes = assessed.finding, (own_code("Solid long axis"), own_code("Solid short axis"))
    if finding.diameters is not None:
        yield from map(length, (codes.SCT.LongAxis, codes.SCT.ShortAxis), _longer_first(finding.diameters))
        yield hd.sr.Measurement(codes.SCT.Diameter, finding.diameters.mean_mm, _MM, derivation=codes.SCT.Mean)
    yield from _within_outline(finding)
    solid = finding.diameters if finding.nodule_type == "solid" else finding.solid_diameters
    if with_solid_part and solid is not None:
        yield from map(length, solid_axes, _longer_first(solid))
    elif with_solid_part and finding.nodule_type == "ground glass":
        yield from (hd.sr.Measurement(axis, 0.0, _MM) for axis in solid_axes)
    if assessed.growth is not None and assessed.growth.doubling_days is not None:
        yield hd.sr.Measurement(own_code("Doubling time"), assessed.growth.doubling_days, _DAYS)


def _longer_first(diameters: Diameters) -> list[Ruler]:
    # The reader may drag the short ruler past the long one.
    return sorted([diameters.long, diameters.short], key=lambda ruler: -ruler.length_mm)


def _within_outline(finding: Finding) -> Iterator[hd.sr.Measurement]:
    if finding.nodule is None or (measured := finding.measurements) is None:
        return
    score = finding.nodule.score
    for name, value, unit in (
        (codes.SCT.Volume, measured.volume_mm3, _MM3),
        (codes.SCT.MassQuantity, measured.mass_mg, _MG),
    ):
        if value is not None:
            yield hd.sr.Measurement(name, float(value), unit)
    yield hd.sr.Measurement(codes.DCM.AttenuationCoefficient, float(measured.mean_hu), _HU, derivation=codes.SCT.Mean)
    model = hd.sr.AlgorithmIdentification(
        fitted(score.model_name, SHORT_TEXT_BYTES), score.model_version or "unversioned"
    )
    yield hd.sr.Measurement(_SCORE, float(score.value), _NO_UNITS, algorithm_id=model)


def in_columns(
    rows: Sequence[Sequence[hd.sr.Measurement]],
) -> Iterator[tuple[list[hd.sr.Measurement], list[hd.sr.Measurement]]]:
    """Each nodule's numbers, parted into those that fill a table's columns from the left, and the rest.

    Slicer names its columns after the first nodule's numbers, and fills every other row by position. An empty number
    would keep the positions, but highdicom, and so Slicer, cannot read one. So the commonest numbers come first, and a
    row ends at the first that it lacks.
    """
    named = [{number.name.value: number for number in row} for row in rows]
    counts = Counter(name for row in named for name in row)
    columns = sorted(named[0], key=lambda name: -counts[name])
    for row in named:
        filled = [row.pop(name) for name in list(takewhile(row.__contains__, columns))]
        yield filled, list(row.values())
