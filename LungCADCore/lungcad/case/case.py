"""One reading of one scan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from lungcad.case.facts import ScanFacts
from lungcad.case.finding import Finding, coincide
from lungcad.followup.result import Comparison
from lungcad.guidelines.inputs import CaseCalls, Context, Patient
from lungcad.scan import Point, Scan
from lungcad.scan.info import MAX_AGE_YEARS


@dataclass(frozen=True)
class Case:
    """A reader's work on one scan: its nodules, the patient's history and the prior scans.

    It is immutable, so undo is a list of earlier cases. Change one with `dataclasses.replace`.
    """

    scan: ScanFacts = field(default_factory=ScanFacts)
    """The current scan's date, series and slices, without its voxels."""
    context: Context | None = None
    """"screening" or "incidental", which chooses the guideline. None until the reader says."""
    patient: Patient = field(default_factory=Patient)
    """The inputs of the guidelines and the risk models."""
    findings: tuple[Finding, ...] = ()
    """The nodules, in the order in which they were marked."""
    calls: CaseCalls = field(default_factory=CaseCalls)
    """The reader's judgements on the whole examination."""
    prior_scan: ScanFacts | None = None
    """The most recent prior. Set it with `add_prior` or `with_prior`, which check patient and dates."""
    earlier_scans: tuple[ScanFacts, ...] = ()
    """The priors before that one, newest first."""
    impression: str = ""
    """The reader's own conclusion, which heads the report."""
    proposals: tuple[Finding, ...] = ()
    """What the search has found and the reader has not yet judged. See `lungcad.case.proposals`."""
    rejected: tuple[Point, ...] = ()
    """Where the reader has turned a proposal down."""
    searched: bool = False
    """Whether the software has searched the scan for nodules."""

    @classmethod
    def for_scan(cls, scan: Scan, previous: Case | None = None) -> Case:
        """An empty case, with age and sex from DICOM.

        The inputs of `previous` carry over only where both scans name the same patient.
        """
        facts, info = ScanFacts.of(scan), scan.info
        # De-identification may leave an age such as 999.
        age_years = info.age_years if (info.age_years or 0) <= MAX_AGE_YEARS else None
        if previous is None or facts.patient_key is None or facts.patient_key != previous.scan.patient_key:
            return cls(facts, patient=Patient(age_years, info.sex))
        known = previous.patient
        same_day = facts.study_date is not None and facts.study_date == previous.scan.study_date
        patient = replace(
            known,
            age_years=known.age_years if same_day and age_years is None else age_years,
            sex=info.sex or known.sex,
            nodule_count=known.nodule_count if same_day else None,
        )
        return cls(facts, previous.context, patient)

    def reopened_on(self, scan: Scan) -> Case:
        """Take the patient ID from the scan again, so that priors can be checked. A saved case holds none.

        Parameters
        ----------
        scan
            The scan that the case was made on. This is not checked.

        Returns
        -------
        A copy of the case that `add_prior` can check a prior against.
        """
        return replace(self, scan=replace(self.scan, patient_key=ScanFacts.of(scan).patient_key))

    @property
    def priors(self) -> tuple[ScanFacts, ...]:
        """All prior scans, newest first, and undated ones last."""
        return (self.prior_scan, *self.earlier_scans) if self.prior_scan else ()

    def finding(self, finding_id: str) -> Finding:
        """The finding or proposal with this id. Raises `KeyError` if there is none."""
        return {finding.id: finding for finding in self.findings + self.proposals}[finding_id]

    def new_finding(self, seed: Point) -> Finding:
        """A finding with a free id and name, not yet outlined and not yet in the case."""
        taken = {text for finding in self.findings for text in (finding.id, finding.name)}
        number = next(n for n in count(len(self.findings) + 1) if not {str(n), f"Nodule {n}"} & taken)
        return Finding(str(number), f"Nodule {number}", (float(seed[0]), float(seed[1]), float(seed[2])))

    def with_finding(self, finding: Finding) -> Case:
        """Add a finding, or replace the finding or proposal that has its id.

        Parameters
        ----------
        finding
            From `new_finding`, or a changed copy of one in this case.

        Returns
        -------
        A copy of the case. Where a finding lies on a proposal's nodule, that proposal is dropped.
        """
        if any(other.id == finding.id for other in self.proposals):
            return replace(self, proposals=tuple(finding if p.id == finding.id else p for p in self.proposals))
        by_id = {other.id: other for other in self.findings} | {finding.id: finding}
        proposals = tuple(other for other in self.proposals if not coincide(finding, other))
        return replace(self, findings=tuple(by_id.values()), proposals=proposals)

    def without_finding(self, finding_id: str) -> Case:
        findings, proposals = (tuple(f for f in some if f.id != finding_id) for some in (self.findings, self.proposals))
        return replace(self, findings=findings, proposals=proposals)

    def with_each(self, change: Callable[[Finding], Finding]) -> Case:
        """The case with every finding and proposal changed."""
        return replace(self, findings=tuple(map(change, self.findings)), proposals=tuple(map(change, self.proposals)))

    def comparisons(self, finding: Finding) -> dict[str, Comparison | None]:
        """By each prior's id, newest first: what was seen of a finding there, or None if it has not been sought."""
        found = {prior.id: finding.earlier_comparisons.get(prior.id) for prior in self.earlier_scans}
        return {self.prior_scan.id: finding.comparison} | found if self.prior_scan else {}

    def with_comparison(self, finding_id: str, prior_id: str, comparison: Comparison | None) -> Case:
        """Set or clear what was seen of a finding on one prior. Raises `KeyError` for an unknown id."""
        finding = self.finding(finding_id)
        finding = finding.meeting(comparison, self.comparisons(finding)[prior_id])
        if [prior.id for prior in self.priors[:1]] == [prior_id]:
            return self.with_finding(replace(finding, comparison=comparison))
        earlier = self.comparisons(finding)
        del earlier[prior_id], earlier[self.priors[0].id]
        kept = {key: value for key, value in (earlier | {prior_id: comparison}).items() if value is not None}
        return self.with_finding(replace(finding, earlier_comparisons=kept))

    @staticmethod
    def upgrade_record(data: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 1 told from the digests of the patient IDs whether the reader had vouched for the prior."""
        if not (prior := data.get("prior_scan")):
            return data
        keys = {data["scan"].get("patient_key"), prior.get("patient_key")}
        return data | {"prior_scan": prior | {"vouched_for": len(keys - {None}) == 2}}
