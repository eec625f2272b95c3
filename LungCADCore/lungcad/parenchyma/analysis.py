"""The parenchyma analysis: lungs, harmonising, a label for every lung pixel, and the numbers."""

import os
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.parenchyma import remarks
from lungcad.parenchyma.air import AIR_HU, measure_air
from lungcad.parenchyma.harmonise import Harmoniser, calibrate, sample_slices
from lungcad.parenchyma.labelling import label_slice
from lungcad.parenchyma.model import ModelChoice, load_model
from lungcad.parenchyma.numbers import RegionCounter
from lungcad.parenchyma.result import Harmonisation, ParenchymaResult
from lungcad.parenchyma.slices import Slicing, ThickSlicesError, find_lungs
from lungcad.progress import Progress
from lungcad.scan import Point, Scan
from lungcad.scan.labels import labels_on_grid, segment_names

_STRIDE_MM = 2.9
_MOST_THREADS = 8


class Painting:
    """A labelling in progress. Making one finds the lungs and calibrates; `paint` fills the arrays slice by slice."""

    def __init__(
        self,
        scan: Scan,
        stride: int | None = None,
        allow_thick_slices: bool = False,
        *,
        model: ModelChoice = None,
        lungs: sitk.Image | None = None,
        harmonise: bool = True,
    ) -> None:
        self._slicing = slicing = Slicing(scan)
        self._model = load_model(model)
        if stride is not None and not (isinstance(stride, int | np.integer) and 1 <= stride <= 64):
            raise InputError(f"The stride must be a whole number of pixels from 1 to 64, not {stride}.")
        if slicing.too_thick and not allow_thick_slices:
            raise ThickSlicesError(remarks.thick_slices(slicing))
        pixel_mm = slicing.pixel_mm
        self._stride = int(stride or max(1, _STRIDE_MM // pixel_mm.max()))
        self.legend = self._model.legend
        self.lung_array, self._own_lungs = find_lungs(scan, lungs), lungs is not None
        self.label_array = np.zeros(scan.grid.shape, np.uint8)
        self.confidence_array = np.zeros(scan.grid.shape, np.uint8)
        masks = slicing.view(self.lung_array)
        self._harmoniser = Harmoniser(pixel_mm)
        self._harmonisation: Harmonisation | None = None
        if harmonise:
            self._harmoniser, self._harmonisation = calibrate(slicing.view(scan.array), masks, pixel_mm)
        self._unpainted = {index for index, mask in enumerate(masks) if mask.any()}
        self.slice_count = len(self._unpainted)

    def paint(self, first: Point | None = None, threads: int | None = None) -> Generator[tuple[slice, ...], None, None]:
        """Label the slices, outwards from an LPS point, and yield the box of each. Stop iterating to cancel."""
        start = 0 if first is None else self._slicing.grid.to_index(first)[0]
        order = sorted(self._unpainted, key=lambda index: abs(index - start))
        threads = threads or min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            # Only a few slices are ever queued, so a caller that stops asking stops the work.
            ahead = 2 * threads
            running = [pool.submit(self._paint_slice, index) for index in order[:ahead]]
            for done, index in enumerate(order):
                running.pop(0).result()
                self._unpainted.remove(index)
                if done + ahead < len(order):
                    running.append(pool.submit(self._paint_slice, order[done + ahead]))
                yield self._slicing.box(index)

    def result(self) -> ParenchymaResult:
        """The finished analysis."""
        if self._unpainted:
            raise RuntimeError("The painting is not finished.")
        scan, found = self._slicing.scan, self._harmonisation
        offset_hu = _offset_hu(self._slicing, self.lung_array, found)
        numbers = RegionCounter(scan, self.lung_array, self.label_array, self.legend, offset_hu).lungs()
        return ParenchymaResult(
            grid=scan.grid,
            lung_array=_read_only(self.lung_array),
            label_array=_read_only(self.label_array),
            confidence_array=_read_only(self.confidence_array),
            legend=self.legend,
            model=self._model.info,
            harmonisation=found,
            numbers=numbers,
            slice_thickness_mm=self._slicing.thickness_mm,
            stride=self._stride,
            notices=remarks.about_scan(self._slicing, self.lung_array, numbers) + self._model.info.notices,
            own_lungs=self._own_lungs,
        )

    def _paint_slice(self, index: int) -> None:
        view = self._slicing.view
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
    harmonise: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> ParenchymaResult:
    """Label every lung pixel. `stride=1` gives each its own window; the default places one about every 3 mm.

    `lungs` is the user's own mask. Raises `ThickSlicesError` for slices over 3 mm, and `InputError` without lung.
    """
    painting = Painting(scan, stride, allow_thick_slices, model=model, lungs=lungs, harmonise=harmonise)
    with closing(painting.paint(threads=threads)) as boxes:
        for done, _ in enumerate(boxes, 1):
            if progress:
                progress(done, painting.slice_count)
    return painting.result()


def measure_densitometry(scan: Scan, *, lungs: sitk.Image | None = None) -> ParenchymaResult:
    """The numbers without texture labels, for slices of any thickness."""
    slicing, mask = Slicing(scan), find_lungs(scan, lungs)
    numbers = RegionCounter(scan, mask, offset_hu=_offset_hu(slicing, mask)).lungs()
    empty = _read_only(np.zeros(scan.grid.shape, np.uint8))
    return ParenchymaResult(
        grid=scan.grid,
        lung_array=_read_only(mask),
        label_array=empty,
        confidence_array=empty,
        legend=(),
        model=None,
        harmonisation=None,
        numbers=numbers,
        slice_thickness_mm=slicing.thickness_mm,
        stride=None,
        notices=remarks.about_scan(slicing, mask, numbers),
        own_lungs=lungs is not None,
    )


def with_segments(
    result: ParenchymaResult, scan: Scan, segmentation: sitk.Image, names: Mapping[int, str] | None = None
) -> ParenchymaResult:
    """The result of this scan with numbers for each segment of a label image, such as lobes."""
    if scan.grid.shape != result.grid.shape:
        raise InputError("This is not the scan that was analysed.")
    offset_hu = _offset_hu(Slicing(scan), result.lung_array, result.harmonisation)
    counter = RegionCounter(scan, result.lung_array, result.label_array, result.legend, offset_hu)
    segments = counter.segments(labels_on_grid(segmentation, scan.grid), names or segment_names(segmentation))
    if not segments:
        raise InputError("No segment of the segmentation overlaps the lungs. Is it of this scan?")
    return replace(result, numbers=replace(result.numbers, segments=segments))


def with_expiration(result: ParenchymaResult, expiratory: Scan, *, lungs: sitk.Image | None = None) -> ParenchymaResult:
    """The result with the air trapping of an expiratory scan, which gets no texture labels itself."""
    mask = find_lungs(expiratory, lungs)
    trapping = RegionCounter(expiratory, mask).air_trapping(result.numbers)
    notices = tuple(text for text in result.notices if text not in remarks.EXPIRATION_REMARKS)
    return replace(
        result,
        numbers=replace(result.numbers, air_trapping=trapping),
        notices=notices + remarks.about_expiration(Slicing(expiratory), mask, trapping[0]),
    )


def _offset_hu(slicing: Slicing, lungs: np.ndarray, known: Harmonisation | None = None) -> float:
    """The shift that brings air to -1000 HU: the one that harmonising found, or else measured now."""
    if known:
        return known.offset_hu
    sample = sample_slices(slicing.view(slicing.scan.array), slicing.view(lungs))
    air_hu, _ = measure_air(*sample, float(slicing.grid.spacing_mm[1:].mean()))
    return 0.0 if air_hu is None else AIR_HU - air_hu


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
