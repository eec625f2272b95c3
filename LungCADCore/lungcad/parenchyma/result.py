"""What the parenchyma analysis returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma.legend import TissueClass
from lungcad.records import NOT_SAVED
from lungcad.scan import Grid, Point


@dataclass(frozen=True)
class ModelInfo:
    """Which model gave the labels."""

    name: str
    version: str
    notices: tuple[str, ...] = ()
    """Its limits, to be shown beside its labels."""
    credit: str = ""
    """Its training data."""


@dataclass(frozen=True)
class Harmonisation:
    """What was measured on the scan, and corrected before labelling. The scan itself is never changed."""

    air_hu: float | None
    """What air reads. `None` if no air was found."""
    air_source: str
    offset_hu: float
    """Added to every value."""
    sharpness: float | None
    """Contrast of 3 mm detail, relative to the training patches'. `None` if no clean edge was found."""
    noise_hu: float
    """Fine noise in the lung, as scanned."""
    smoothing_mm: float
    """The sigma of the extra Gaussian against noise."""
    pixel_mm: float
    model_pixel_mm: float

    def describe(self) -> tuple[str, ...]:
        """One sentence for each correction."""
        return (
            "No clear air was found to calibrate on, so HU were not shifted."
            if self.air_hu is None
            else f"Air {self.air_source} reads {self.air_hu:.0f} HU; HU were shifted by {round(self.offset_hu):+d}.",
            "No clean edge was found to measure sharpness on, so it was not corrected."
            if self.sharpness is None
            else f"Sharpness was {self.sharpness:.2f} times the training patches', and was matched to theirs.",
            f"Noise in the lung was {self.noise_hu:.0f} HU"
            + (f"; a further Gaussian of {self.smoothing_mm:.2f} mm lowered it." if self.smoothing_mm else "."),
            f"Pixels of {self.pixel_mm:.2f} mm were resampled to {self.model_pixel_mm:.2f} mm.",
        )


@dataclass(frozen=True)
class RegionNumbers:
    """Densitometry and class shares of the lung within one region. HU are the scan's own unless named otherwise."""

    name: str
    voxels: int
    volume_ml: float | None
    """`None` for a single slice, or slices with gaps."""
    mean_hu: float
    laa950_percent: float
    """The share below -950 HU."""
    perc15_hu: float
    laa950_offset_corrected_percent: float
    """The same share after the shift that brings air to -1000 HU."""
    class_percent: dict[str, float]
    """By class name. Empty without labels."""
    class_ml: dict[str, float] | None
    airless_percent: float = 0.0
    """The share in masses and consolidation. They count in the volume and the class shares, but in no density."""
    laa910_percent: float | None = None
    """The share below -910 HU. `None` in a result of format 1."""
    normalised_laa950_percent: float | None = None
    """After normalising for air, kernel and noise. `None` in format 1, and for a scan too clipped or noisy for it."""
    normalised_laa910_percent: float | None = None
    normalised_perc15_hu: float | None = None


@dataclass(frozen=True)
class Heterogeneity:
    """How much more of one lung's upper part is below each threshold than of its lower part, in normalised HU."""

    name: str
    """Either "right lung" or "left lung"."""
    upper: str
    """The region compared: the upper lobe (or upper and middle), or the upper third where lobes are not known."""
    lower: str
    laa950_points: float
    """In percentage points. Positive where the upper part is worse."""
    laa910_points: float


@dataclass(frozen=True)
class Bulla:
    """An air space at least 1 cm wide. Bullae whose walls the scan does not show count as one."""

    centre: Point
    diameter_mm: float
    """Of a ball of the same volume. Without a volume, of a disc of the same area."""
    volume_ml: float | None
    region: str
    """Its lobe, or its lung where the lobes are not known."""


@dataclass(frozen=True)
class Profile:
    """Class shares of both lungs together, for each axial slice that holds lung, from apex to base."""

    below_apex_mm: tuple[float, ...]
    class_percent: dict[str, tuple[float, ...]]
    """Empty without labels."""
    laa950_percent: tuple[float, ...]


@dataclass(frozen=True)
class AirTrapping:
    """One lung, or both, on an expiratory scan, in that scan's own HU. What the pair cannot give is `None`."""

    name: str
    laa856_percent: float | None
    """The share below -856 HU on expiration."""
    expiratory_mean_hu: float | None
    mean_density_ratio: float | None
    """Mean HU on expiration over mean HU on inspiration."""
    expiratory_volume_ml: float | None
    volume_change_ml: float | None
    """Inspiration less expiration."""
    volume_change_percent: float | None
    """Of the inspiratory volume."""


@dataclass(frozen=True)
class ResponseShares:
    """The parametric response map within one region of the inspiratory scan."""

    name: str
    class_percent: dict[str, float]
    """By the names of `maps.RESPONSE_LEGEND`, of the lung that both scans cover."""
    class_ml: dict[str, float]
    volume_change_percent: float
    """How much the region shrinks on expiration, according to the registration."""
    aligned_percent: float | None
    """The share of it whose vessels agree on both scans. `None` if it has too few to tell."""


@dataclass(frozen=True)
class Numbers:
    """Every figure of an analysis."""

    lungs: tuple[RegionNumbers, ...]
    """Named "both lungs", then "right lung", "right upper third", ... and so on. Empty regions are omitted."""
    profile: Profile
    segments: tuple[RegionNumbers, ...] = ()
    """The lung within each segment of the user's segmentation."""
    air_trapping: tuple[AirTrapping, ...] = ()
    """Named "both lungs", "right lung" and "left lung", given an expiratory scan."""
    lobes: tuple[RegionNumbers, ...] = ()
    """Named "right upper lobe" and so on. Those beside a guessed boundary are joined or omitted."""
    heterogeneity: tuple[Heterogeneity, ...] = ()
    bullae: tuple[Bulla, ...] = ()
    """The five largest, largest first. The default model alone looks for them."""
    response: tuple[ResponseShares, ...] = ()
    """Named "both lungs", then each lung, then each lobe. Empty without a response map."""
    fissure_gap_mm: float | None = None
    """The median distance between the fissures of the two aligned scans. `None` unless both show them."""

    @property
    def whole(self) -> RegionNumbers:
        return self.lungs[0]

    @property
    def by_lobe(self) -> tuple[RegionNumbers, ...]:
        """Both lungs, then each lung followed by those of its lobes that are known."""
        return (
            self.whole,
            *(
                region
                for side in ("right", "left")
                for region in (*self.lungs, *self.lobes)
                if region.name.startswith(side) and not region.name.endswith("third")
            ),
        )


@dataclass(frozen=True, eq=False)
class ParenchymaResult:
    """Labels and numbers of one scan. The arrays are uint8, read-only, and lie on `grid`, the scan's own."""

    grid: Grid
    lung_array: np.ndarray
    """1 right, 2 left."""
    label_array: np.ndarray
    """0 outside the lung, and everywhere in a densitometry-only result."""
    confidence_array: np.ndarray
    """The probability of each voxel's class in percent, or the default model's score. 0 if it is no tissue class."""
    legend: tuple[TissueClass, ...]
    """Empty in a densitometry-only result."""
    model: ModelInfo | None
    harmonisation: Harmonisation | None
    numbers: Numbers
    slice_thickness_mm: float
    stride: int | None
    notices: tuple[str, ...]
    """Everything to show beside the result: about this scan first, then the model's own."""
    own_lungs: bool = False
    """Whether the lung mask is the user's rather than automatic."""
    density_array: np.ndarray | None = None
    """The density mask in normalised HU: 2 below -950, 1 from there to below -910. `None` without normalised HU."""
    incomparable: tuple[str, ...] = ()
    """Those of `notices` that say why the normalised figures cannot be compared with other scans'."""
    response_array: np.ndarray | None = None
    """The parametric response map, with the labels of `maps.RESPONSE_LEGEND`; 0 where the expiratory scan ends."""
    response_refusal: str | None = None
    """Why the expiratory scan gave no response map. It is among `notices` too."""
    anatomy: Anatomy | None = field(default=None, repr=False, metadata=NOT_SAVED)
    """The lobes, airways and vessels that were used, so that nothing finds them twice. A record leaves them out."""

    @property
    def has_labels(self) -> bool:
        return bool(self.legend)

    @property
    def classes(self) -> dict[str, int]:
        """The label of each class name."""
        return {entry.name: entry.label for entry in self.legend}

    @cached_property
    def labels(self) -> sitk.Image:
        return self.grid.image(self.label_array)

    @property
    def corrections(self) -> tuple[str, ...]:
        """What harmonising corrected, in sentences."""
        return self.harmonisation.describe() if self.harmonisation else ()

    def class_at(self, point: Point) -> tuple[TissueClass, float] | None:
        """The class at an LPS point and its confidence (0 to 1), or `None` where there is no label."""
        if not self.grid.contains(point):
            return None
        index = tuple(self.grid.nearest_voxel(point))
        label = int(self.label_array[index])
        return (self.legend[label - 1], int(self.confidence_array[index]) / 100) if label else None
