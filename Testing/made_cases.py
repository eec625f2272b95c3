"""Cases made to measure: nodules of any size, and priors with any outcome."""

from dataclasses import replace
from datetime import date

import numpy as np

from lungcad import Scan
from lungcad.case import (
    Case,
    add_prior,
    assess,
)
from lungcad.export.nodule_page import nodule_page
from lungcad.followup.result import Comparison, Limits, Pair
from lungcad.nodule.result import Diameters, Ruler
from lungcad.scan import ScanInfo
from Testing import export_cases

TODAY = date(2024, 6, 1)


def scan_on(day=TODAY, patient_id="MRN-4711"):
    slab = export_cases.phantom().scan
    return Scan.from_array(slab.array, slab.grid, ScanInfo(1.5, patient_id=patient_id, study_date=day))


def nodule(mean_mm, plane="axial", score=0.1, **changes):
    """The phantom's solid nodule, with the measurements of a ball of this size."""
    real = export_cases.case().findings[0].nodule
    ends = [
        tuple(real.center + mean_mm / 2 * np.array(step)) for step in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0))
    ]
    sized = {"diameters": Diameters(Ruler(*ends[:2]), Ruler(*ends[2:]), plane), "volume_mm3": np.pi / 6 * mean_mm**3}
    measurements = replace(real.measurements, **sized | {"spiculation_sure": False} | changes)
    return replace(real, measurements=measurements, score=replace(real.score, value=score), warnings=())


def marked(*sizes_mm, **fields):
    """A screening case of nodules that lie far apart."""
    case = replace(Case.for_scan(scan_on()), **{"context": "screening"} | fields)
    for size_mm in sizes_mm:
        place = (-78.0 + 12 * len(case.findings), 22.0, -20.0)
        case = case.with_finding(replace(case.new_finding(place), nodule=replace(nodule(size_mm), center=place)))
    return case


def match(now_mm, prior_mm, plane="axial"):
    pair = Pair(nodule(now_mm, plane).measurements, nodule(prior_mm, plane).measurements, Limits(0.6, 1, 0.25, 0.25))
    return Comparison("matched", nodule(prior_mm).center, "Why.", nodule(prior_mm), pair=pair)


def unmatched(outcome):
    return Comparison(outcome, nodule(5).center, "Why.")


def followed(case, **by_year):
    """Priors on 1 June of these years, added in the order given, with what each showed of the first nodule."""
    for year, comparison in by_year.items():
        case, prior_id = add_prior(case, scan_on(date(int(year[1:]), 6, 1)))
        case = case.with_comparison("1", prior_id, comparison)
    return case


def changed(case, **changes):
    return case.with_finding(replace(case.findings[0], **changes))


def page_of(case, priors=None):
    page = nodule_page(scan_on(), case, assess(case), priors)
    return page, " ".join(page.itertext())
