"""The parenchyma analysis: lungs, harmonising, a label for every lung pixel, and the numbers."""

from collections.abc import Generator, Mapping
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from threading import Event

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.lungs.anatomy import Anatomy
from lungcad.parenchyma import air_trapping, remarks
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.finishing import Finished, finish
from lungcad.parenchyma.harmonise import Harmoniser
from lungcad.parenchyma.labelling import label_slice
from lungcad.parenchyma.lesions import LesionLabeller
from lungcad.parenchyma.measuring import checked, chosen_anatomy, chosen_lungs, measured, read_only, without_pleural_air
from lungcad.parenchyma.model import ModelChoice, load_model
from lungcad.parenchyma.numbers import RegionCounter
from lungcad.parenchyma.response import NoResponseError, ResponseMap, map_response
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.parenchyma.slices import NoLabelsError, Slicing, ThickSlicesError, find_lungs
from lungcad.progress import Progress, unwatched
from lungcad.scan import Point, Scan
from lungcad.scan.labels import labels_on_grid, segment_names
from lungcad.threads import side_by_side, threaded

_STRIDE_MM, _LESION_STRIDE_MM = 2.9, 5.0
"""The most between windows. Where density draws the edges, texture may be sampled more coarsely."""
_OVERLAP_VOXELS = 200 * 512 * 512
"""In a larger scan the anatomy is found first, so that its working arrays are gone before the labels fill theirs."""


class Painting:
    """A labelling in progress. Making one finds the lungs and calibrates; `paint` fills the arrays slice by slice.

    With the default model those slices are a draft, which needs no anatomy. `result` finishes them in 3D.
    The arguments and errors are those of `label_parenchyma`.
    """

    def __init__(
        self,
        scan: Scan,
        stride: int | None = None,
        allow_thick_slices: bool = False,
        *,
        model: ModelChoice = None,
        lungs: sitk.Image | None = None,
        anatomy: Anatomy | bool = True,
        harmonise: bool = True,
    ) -> None:
        self._slicing = slicing = Slicing(scan)
        self._model = load_model(model)
        if stride is not None and not (isinstance(stride, int | np.integer) and 1 <= stride <= 64):
            raise InputError(f"The stride must be a whole number of pixels from 1 to 64, not {stride}.")
        if slicing.too_thick and not allow_thick_slices:
            raise ThickSlicesError(remarks.thick_slices(slicing))
        pixel_mm = slicing.pixel_mm
        stride_mm = _LESION_STRIDE_MM if self._model.follows_lesions else _STRIDE_MM
        self._stride = int(stride or max(1, stride_mm // pixel_mm.max()))
        self.legend = self._model.legend
        self._own_lungs, self._anatomy, self._harmonise = lungs, anatomy, harmonise
        self._density, self._pleural_air = without_pleural_air(slicing, chosen_lungs(scan, lungs, anatomy), lungs)
        self.lung_array = self._density.lungs
        if reason := remarks.unusable(self._density.quality):
            raise NoLabelsError(reason)
        self.label_array = np.zeros(scan.grid.shape, np.uint8)
        self.confidence_array = np.zeros(scan.grid.shape, np.uint8)
        masks = slicing.view(self.lung_array)
        self._harmoniser = self._density.harmoniser if harmonise else Harmoniser(pixel_mm)
        self._lesions: LesionLabeller | None = None
        if self._model.follows_lesions:
            density = self._density if harmonise else self._density.uncorrected()
            self._lesions = LesionLabeller(density, self._model, self._stride)
        self._result: ParenchymaResult | None = None
        self._unpainted = {index for index, mask in enumerate(masks) if mask.any()}
        self.slice_count = len(self._unpainted)

    def paint(self, first: Point | None = None, threads: int | None = None) -> Generator[tuple[slice, ...], None, None]:
        """Label the slices. Stop iterating to cancel.

        Parameters
        ----------
        first
            An LPS point, from whose slice the work spreads outwards.
        threads
            As for `label_parenchyma`.

        Yields
        ------
        The box of each finished slice, in `label_array`.
        """
        start = 0 if first is None else self._slicing.grid.to_index(first)[0]
        order = sorted(self._unpainted, key=lambda index: abs(index - start))
        with closing(threaded(self._paint_slice, order, threads)) as painted:
            for index, _ in zip(order, painted, strict=True):
                self._unpainted.remove(index)
                yield self._slicing.box(index)

    def complete(self, threads: int | None = None, progress: Progress = unwatched) -> ParenchymaResult:
        """`paint` and `result` in one, with the anatomy found meanwhile. `progress` is told of each slice."""
        stopped = Event()

        def paint_all() -> None:
            try:
                with closing(self.paint(threads=threads)) as boxes:
                    for done, _ in enumerate(boxes, 1):
                        progress(done, self.slice_count)
            except BaseException:
                stopped.set()
                raise

        def go_on(_done: int, _count: int) -> None:
            if stopped.is_set():
                raise CancelledError

        if self.label_array.size > _OVERLAP_VOXELS:
            self._anatomy = (
                chosen_anatomy(self._density, self._anatomy, self._own_lungs, lambda *_: progress(0, self.slice_count))
                or False
            )
        if threads == 1 or isinstance(self._anatomy, Anatomy):
            paint_all()
            return self.result()
        _, anatomy = side_by_side(
            paint_all, lambda: chosen_anatomy(self._density, self._anatomy, self._own_lungs, go_on)
        )
        return self.result(anatomy)

    def result(self, anatomy: Anatomy | None = None, progress: Progress = unwatched) -> ParenchymaResult:
        """The finished analysis.

        Parameters
        ----------
        anatomy
            The scan's, if it has become known meanwhile.
        progress
            Told of each step, if the anatomy has yet to be found.

        Raises
        ------
        RuntimeError
            If `paint` has not run to its end.
        """
        if self._unpainted:
            raise RuntimeError("The painting is not finished.")
        if self._result is None:
            anatomy = chosen_anatomy(self._density, anatomy or self._anatomy, self._own_lungs, progress)
            self._result = self._finished(anatomy)
        return self._result

    def _finished(self, anatomy: Anatomy | None) -> ParenchymaResult:
        lesions = self._lesions
        found = finish(lesions, anatomy, self.label_array, self.confidence_array) if lesions else Finished()
        result = measured(self._density, self._pleural_air, anatomy, self._own_lungs, self.label_array, self.legend)
        return replace(
            result,
            numbers=replace(result.numbers, bullae=found.bullae),
            confidence_array=read_only(self.confidence_array),
            model=self._model.info,
            harmonisation=self._density.harmonisation if self._harmonise else None,
            stride=self._stride,
            notices=result.notices + remarks.about_airspaces(found, result.numbers.whole) + self._model.info.notices,
        )

    def _paint_slice(self, index: int) -> None:
        view = self._slicing.view
        if self._lesions:
            self._lesions.label_slice(index, view(self.label_array)[index], view(self.confidence_array)[index])
            return
        lung = np.ascontiguousarray(view(self.lung_array)[index] > 0)
        part = self._harmoniser.apply(view(self._slicing.scan.array)[index], lung)
        found = label_slice(part, lung[part.box], self._model, self._stride)
        for array, values in zip((self.label_array, self.confidence_array), found, strict=True):
            view(array)[index][part.box][lung[part.box]] = values


def label_parenchyma(
    scan: Scan,
    stride: int | None = None,
    allow_thick_slices: bool = False,
    *,
    model: ModelChoice = None,
    lungs: sitk.Image | None = None,
    anatomy: Anatomy | bool = True,
    harmonise: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> ParenchymaResult:
    """Label every lung voxel, and measure the lungs and their lobes.

    Parameters
    ----------
    scan
        CT in HU, in any orientation.
    stride
        Pixels between the windows whose texture is classified. 1 gives each pixel its own.
    allow_thick_slices
        Whether to label slices over 3 mm thick.
    model
        A key of `SHIPPED_MODELS`, a model file or a model.
    lungs
        The user's own mask of the lungs or lobes.
    anatomy
        The scan's, if it is known already. `False` does without lobes, airways and fissures, which is quicker.
    harmonise
        `False` labels the scan's own values. The normalised figures stay normalised.
    threads
        How many slices to label at once. By default, one for each core, up to 8.
    progress
        Told of each slice. Raise from it to cancel.

    Returns
    -------
    ParenchymaResult

    Raises
    ------
    NoLabelsError
        If the scan is too noisy or clipped; as `ThickSlicesError`, if its slices are too thick.
    InputError
        If it shows no lung, or an argument does not fit it.

    References
    ----------
    Kim et al., Journal of Digital Imaging 2009;22:136-148, doi:10.1007/s10278-008-9147-7. docs/parenchyma-method.md has
    what is added to it.
    """
    painting = Painting(
        scan, stride, allow_thick_slices, model=model, lungs=lungs, anatomy=anatomy, harmonise=harmonise
    )
    return painting.complete(threads, progress or unwatched)


def measure_densitometry(
    scan: Scan, *, lungs: sitk.Image | None = None, anatomy: Anatomy | bool = True
) -> ParenchymaResult:
    """Measure the lungs without labelling them, in slices of any thickness or quality.

    Parameters
    ----------
    scan, lungs, anatomy
        As for `label_parenchyma`.

    Returns
    -------
    A result without labels. Its `numbers` hold volumes, densities in HU and shares in percent.

    Raises
    ------
    InputError
        If the scan shows no lung.

    References
    ----------
    docs/density.md defines each figure.
    """
    density, pleural_air = without_pleural_air(Slicing(scan), chosen_lungs(scan, lungs, anatomy), lungs)
    return measured(density, pleural_air, chosen_anatomy(density, anatomy, lungs), lungs)


def with_segments(
    result: ParenchymaResult, scan: Scan, segmentation: sitk.Image, names: Mapping[int, str] | None = None
) -> ParenchymaResult:
    """Measure the user's own regions, such as lobes.

    Parameters
    ----------
    result, scan
        A result, and the scan that gave it.
    segmentation
        A label image on any grid in the scan's space.
    names
        Each region's name by its label. By default the segmentation's own.

    Returns
    -------
    A copy of the result, with the regions in `numbers.segments`.

    Raises
    ------
    InputError
        If the scan is another, or no region overlaps the lungs.
    """
    if scan.grid.shape != result.grid.shape:
        raise InputError("This is not the scan that was analysed.")
    density = NormalisedScan(Slicing(scan), result.lung_array)
    counter = RegionCounter(scan, result.lung_array, result.label_array, result.legend, density)
    segments = counter.segments(labels_on_grid(segmentation, scan.grid), names or segment_names(segmentation))
    if not segments:
        raise InputError("No segment of the segmentation overlaps the lungs. Is it of this scan?")
    return replace(result, numbers=replace(result.numbers, segments=segments))


def with_expiration(
    result: ParenchymaResult,
    expiratory: Scan,
    *,
    lungs: sitk.Image | None = None,
    scan: Scan | None = None,
    anatomy: Anatomy | None = None,
    progress: Progress | None = None,
) -> ParenchymaResult:
    """The result with the air trapping of an expiratory scan and, given `scan`, the parametric response map.

    Parameters
    ----------
    result
        Of the inspiratory scan.
    expiratory
        The same patient after breathing out. It gets no texture labels.
    lungs
        The user's own mask of the expiratory lungs.
    scan
        The inspiratory scan.
    anatomy
        Its lobes and fissures. By default those of `result`, which a saved result lacks.
    progress
        Told of each level of the registration. Raise from it to cancel.

    Returns
    -------
    ParenchymaResult
        A pair that does not align, or changes too little, gets no map, and `response_refusal` says why. A figure of air
        trapping that the pair cannot give is `None`, and a notice says why.

    Raises
    ------
    InputError
        If the expiratory scan shows no lung, or `scan` or `anatomy` is not that of `result`.

    References
    ----------
    Galban et al., Nature Medicine 2012;18:1711-1715, doi:10.1038/nm.2971. docs/density.md says where this departs from
    it.
    """
    result = without_expiration(result)
    exhaled, pleural_air = without_pleural_air(Slicing(expiratory), find_lungs(expiratory, lungs), lungs)
    response: ResponseMap | NoResponseError | None = None
    if scan is not None:
        if scan.grid.shape != result.grid.shape:
            raise InputError("This is not the scan that was analysed.")
        anatomy = checked(anatomy, scan) if anatomy else result.anatomy
        try:
            response = map_response(NormalisedScan(Slicing(scan), result.lung_array), exhaled, anatomy, progress)
        except NoResponseError as refusal:
            response = refusal
    trapping, said = air_trapping.measure_air_trapping(result, exhaled, response)
    if pleural_air:
        said = (air_trapping.PLEURAL_AIR_LEFT_OUT if lungs is None else air_trapping.PLEURAL_AIR_COUNTED, *said)
    result = replace(result, numbers=replace(result.numbers, air_trapping=trapping), notices=result.notices + said)
    if isinstance(response, NoResponseError):
        return replace(result, response_refusal=str(response), notices=(*result.notices, str(response)))
    if scan is None or response is None:
        return result
    return replace(
        result,
        numbers=replace(result.numbers, response=response.shares, fissure_gap_mm=response.fissure_gap_mm),
        notices=result.notices + remarks.about_response(scan, expiratory, response.shares[0], response.covered_percent),
        response_array=read_only(response.labels),
    )


def without_expiration(result: ParenchymaResult) -> ParenchymaResult:
    """The result without anything that `with_expiration` added."""
    added = (*air_trapping.REMARKS, *remarks.RESPONSE_REMARKS, result.response_refusal)
    return replace(
        result,
        numbers=replace(result.numbers, air_trapping=(), response=(), fissure_gap_mm=None),
        notices=tuple(text for text in result.notices if text not in added),
        response_array=None,
        response_refusal=None,
    )
