"""What the reader should know beside a category. No note changes one."""

from collections import Counter

from lungcad.case.case import Case
from lungcad.case.census import Census
from lungcad.case.finding import Finding
from lungcad.case.history import History
from lungcad.case.prior import pair_notes
from lungcad.guidelines.verdict import Verdict

_THIN_SLICE_MM = 1.5
"""The Fleischner Society asks for slices no thicker than this."""
_HIGH_SCORE = 0.5
"""From here, readers more often rate a nodule malignant than not."""
HARMLESS = ("1", "2", "No follow-up")
"""The categories that ask for no scan of their own."""


def has_high_score(finding: Finding) -> bool:
    return finding.nodule is not None and finding.nodule.malignancy >= _HIGH_SCORE


def finding_notes(census: Census, finding: Finding, past: History, verdict: Verdict) -> tuple[str, ...]:
    """About one nodule."""
    notes = list(finding.warnings)
    if finding.nodule and finding.nodule.measurements.calcified and not finding.calls.benign_pattern:
        notes.append("It looks calcified. Whether the pattern is benign is the reader's call.")
    if finding.spiculated and verdict.category in ("3", "4A", "4B") and not verdict.overridden:
        notes.append("It looks spiculated. Whether that makes it 4X is the reader's call.")
    if has_high_score(finding) and verdict.category in HARMLESS:
        notes.append(
            "The high score says only that radiologists would find its looks suspicious, "
            "while the category, which stands, goes by its size, type and change."
        )
    if finding.lobe and finding.seen_side and finding.side != finding.seen_side:
        notes.append(f"The {finding.lobe} is chosen, but the nodule lies on the {finding.seen_side}.")
    if finding.rulers and finding.nodule:
        notes.append("The diameters are the reader's; volume and score are those of the outline.")
    if finding.rulers and past.growth and not finding.typed_prior:
        notes.append("The prior's diameters are those of its outline: type them if you would measure otherwise.")
    if (first := census.first_mark[finding.id]) is not finding:
        notes.append(f"It is the same nodule as {first.name}, and is counted once.")
    if past.reference and (found := past.reference.comparison) and not finding.is_new:
        if past.growth is None and past.outcome != "absent":
            notes.append(found.reason)
        elif past.growth is not None and past.growth.plane is None:
            notes.append("The two scans were measured in different planes, which can change the diameters.")
    return tuple(notes)


def case_notes(case: Case, census: Census) -> tuple[str, ...]:
    """About the scans, and inputs that contradict the marks."""
    notes = []
    if (case.scan.slice_thickness_mm or 0) > _THIN_SLICE_MM:
        notes.append(
            f"The slices are {case.scan.slice_thickness_mm:g} mm thick: above 1.5 mm, type and size are less sure."
        )
    if case.patient != census.patient:
        notes.append("More nodules are marked than the nodule count allows, so the count is not used.")
    if case.calls.no_nodules and case.findings:
        notes.append('Nodules are marked, so the call "no nodules" is not used.')
    if case.searched and not (case.findings or case.proposals or case.rejected or case.calls.no_nodules):
        notes.append("The search proposed no nodule. It misses some, so only the reader can say that there are none.")
    about_priors = []
    for prior in case.priors:
        which = f"Prior of {prior.study_date or 'unknown date'}. "
        found = (case.comparisons(finding)[prior.id] for finding in case.findings)
        blurred = dict.fromkeys(one.pair.note for one in found if one and one.pair and one.pair.note)
        about_priors += [(which, note) for note in (*pair_notes(case.scan, prior), *blurred)]
    # What holds for every prior is said once.
    counts = Counter(note for _, note in about_priors)
    notes += dict.fromkeys(note if counts[note] == len(case.priors) else which + note for which, note in about_priors)
    return tuple(notes)
