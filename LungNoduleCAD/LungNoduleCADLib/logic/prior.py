"""Comparing the case with a prior scan."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import SimpleITK as sitk
from slicer.i18n import tr as _

from lungcad.case import Finding, with_prior
from lungcad.case.reading import compare_finding, match_at
from lungcad.errors import InputError
from lungcad.followup.registration import Registration, register
from lungcad.followup.result import Comparison
from lungcad.nodule.analysis import measure_nodule
from lungcad.progress import Progress
from lungcad.scan import Point, Scan
from LungCADCoreLib.volumes import scan_of
from LungNoduleCADLib.logic.nodules import NoduleLogic
from LungNoduleCADLib.logic.stamp import Stamp
from LungNoduleCADLib.logic.store import Reading


class Searched(NamedTuple):
    reading: Reading
    """As it was when the search began."""
    findings: list[Finding]


class PriorLogic:
    def __init__(self, logic: NoduleLogic) -> None:
        self._logic = logic
        self._registered: tuple[Stamp | None, Stamp | None, Registration] | None = None

    @property
    def volume(self) -> Any:
        """The prior scan's volume, or None. Deleting it keeps the comparisons that were made."""
        return self._logic.store.prior if self._logic.store else None

    @property
    def waiting(self) -> list[Finding]:
        """The findings that have not been searched for on the prior scan."""
        return [finding for finding in self._logic.case.findings if self.volume and finding.comparison is None]

    def choose(self, volume: Any, *, same_patient: bool = False) -> None:
        """Compare with this volume, or with none. Raises `OtherPatientError` unless the reader says `same_patient`."""
        store = self._logic.opened()
        if volume is store.ct:
            raise InputError(_("The prior scan is the current scan. Choose an earlier one."))
        scan = scan_of(volume) if volume else None
        case = with_prior(store.reading.case, scan, same_patient=same_patient)
        store.write(replace(store.reading, case=case, prior_stamp=Stamp.of(scan) if scan else None))
        store.prior = volume

    def follow_scene(self) -> bool:
        """Compare afresh if the prior has changed under its results. Returns whether it had."""
        reading = self._logic.reading
        if self.volume is None:
            self._registered = None  # it holds both scans' voxels
        elif reading.prior_stamp and not reading.prior_stamp.matches(stamp := Stamp.of(self._scan())):
            reading = reading.with_findings(replace(finding, comparison=None) for finding in reading.case.findings)
            self._logic.opened().write(replace(reading, prior_stamp=stamp), undoable=False)
            return True
        return False

    def search(self) -> Callable[[Progress | None], Searched]:
        """The work of finding the waiting nodules on the prior. It may run on any thread; `take` its result."""
        reading, findings, model = self._logic.reading, self.waiting, self._logic.model
        current, prior = self._logic.scan, self._scan()

        def work(progress: Progress | None) -> Searched:
            known = self._registered
            if known is None or known[0] is not reading.ct_stamp or known[1] is not reading.prior_stamp:
                known = self._registered = reading.ct_stamp, reading.prior_stamp, register(current, prior, progress)
            patient = reading.case.patient
            found = [compare_finding(known[2], each, patient, method=reading.method, model=model) for each in findings]
            return Searched(reading, found)

        return work

    def take(self, searched: Searched) -> None:
        """Keep the comparisons of the findings that still wait where they were searched from, and for that prior."""
        then, now = searched.reading, self._logic.reading
        if then.prior_stamp is not now.prior_stamp or then.ct_stamp is not now.ct_stamp or then.method != now.method:
            return
        found, case = {(each.id, each.center): each.comparison for each in searched.findings}, self._logic.case
        for finding in self.waiting:
            case = case.with_finding(replace(finding, comparison=found.get((finding.id, finding.center))))
        self._logic.opened().write(replace(self._logic.reading, case=case), undoable=False)

    def match_at(self, finding_id: str, point: Point) -> None:
        """The reader points at the nodule on the prior scan, in that scan's own frame."""
        logic = self._logic
        finding, patient = logic.case.finding(finding_id), logic.case.patient
        logic.put(match_at(self._scan(), finding, point, patient, method=logic.reading.method, model=logic.model))

    def set_outline(self, finding_id: str, mask: sitk.Image | None) -> None:
        """Take an edited outline of the nodule on the prior scan. Erasing it starts the search again."""
        comparison = None
        if mask is not None:
            nodule = measure_nodule(self._scan(), mask, model=self._logic.model)
            reason = _("The reader outlined this match.")
            comparison = Comparison("matched", nodule.center, reason, nodule, by_reader=True)
        self._logic.change(finding_id, comparison=comparison)

    def set_date(self, day: date | None) -> None:
        """Give the prior scan's date, where its header has none."""
        if facts := self._logic.case.prior_scan:
            self._logic.change_case(prior_scan=replace(facts, study_date=day))

    def _scan(self) -> Scan:
        if self.volume is None:
            raise InputError(_("Choose a prior scan first."))
        return scan_of(self.volume)
