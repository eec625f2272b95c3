"""The sentences that several exports share."""

from lungcad.case import QUESTIONS, Assessment, Case, Finding, FindingAssessment, assess
from lungcad.guidelines.growth import Growth
from lungcad.guidelines.inputs import rounded
from lungcad.guidelines.verdict import Verdict
from lungcad.nodule.result import Diameters
from lungcad.notices import MARKED_ONLY, RESEARCH_USE
from lungcad.parenchyma.legend import TissueClass
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.version import __version__

SOFTWARE = "LungCAD"
RELEASE = f"{SOFTWARE} {__version__}"
_NOTICEABLE_MM = 0.3
"""Two sizes that differ by less are given as one. It is about half a pixel."""


def report_text(case: Case, assessment: Assessment | None = None) -> str:
    """Word a case for a radiology report.

    Parameters
    ----------
    case
        The nodules, and what was said of them and of the patient.
    assessment
        `lungcad.case.assess(case)`, if the caller has it already.

    Returns
    -------
    Plain text: one line a nodule, the worst first, then the conclusion, the reader's impression and the notices.
    """
    assessment = assessment or assess(case)
    lines = [nodule_line(case, assessed, assessment.verdict.notes) for assessed in assessment.worst_first]
    if assessment.verdict.category is not None:
        lines.append(f"Overall: {verdict_text(assessment.verdict)}")
    if case.impression.strip():
        lines.append(f"Impression: {case.impression.strip()}")
    return "\n".join([*lines, " ".join([*assessment.notes, MARKED_ONLY, RESEARCH_USE, f"({RELEASE})"])])


def nodule_line(case: Case, assessed: FindingAssessment, said_elsewhere: tuple[str, ...] = ()) -> str:
    """Where a nodule is, what it measures, its category and the notes that qualify it, less those `said_elsewhere`.

    The score stays out: it needs its explanation.
    """
    finding, verdict, growth = assessed.finding, assessed.verdict, assessed.growth
    name = " ".join(finding.name.split()) + ("" if finding.confirmed else " (unconfirmed)")
    place = f"{location_text(finding) or 'lobe not given'} ({image_reference(case, finding)})"
    if finding.diameters is None:
        return f"{name}: {place}, marked but not measured."
    parts = [place, description(finding), diameters_text(finding.diameters)]
    if finding.solid_diameters is not None:
        parts.append(f"solid part {diameters_text(finding.solid_diameters)}")
    if volume := volume_text(finding):
        parts.append(volume)
    sentences: list[str | None] = [", ".join(filter(None, parts))]
    if growth:
        sentences += _changes(assessed, growth)
    elif assessed.history.outcome in ("absent", "new"):
        sentences.append(assessed.change.capitalize())
    elif assessed.change:
        sentences.append(f"Against the prior: {assessed.change}")
    if verdict.category is not None:
        sentences.append(f"{verdict.guideline}: {verdict.label}")
    sentences += [note for note in verdict.notes if note not in said_elsewhere]
    sentences += [None if assessed.minor else risk_text(assessed), *finding.warnings]
    return " ".join([f"{name}:", *map(sentence, filter(None, dict.fromkeys(sentences)))])


def _changes(assessed: FindingAssessment, growth: Growth) -> list[str]:
    """Against the prior, and what the earlier scans add. A minor nodule that is stable needs no figures."""
    earliest, since = assessed.history.growths[-1], assessed.history.stable_since
    stable = f"Stable since {since}" if since else "Stable"
    if assessed.minor and growth.trend == "stable":
        return [stable]
    changes = [", ".join(filter(None, [f"Against the prior: {growth.text}", as_compared(assessed.finding, growth)]))]
    if earliest is not growth and earliest.rising:
        changes.append(f"Against the earliest: {earliest.text}")
    elif earliest is not growth and since:
        changes.append(stable)
    return changes


def as_compared(finding: Finding, growth: Growth) -> str | None:
    """Why a comparison has another size for today than the nodule's own."""
    same = finding.size is None or abs(finding.size.mean_mm - growth.now.mean_mm) < _NOTICEABLE_MM
    return None if same else "with both scans measured again alike"


def location_text(finding: Finding) -> str:
    """The lobe, marked if it is the software's, or else the side, or else nothing."""
    return finding.location + " [automatic]" * finding.lobe_is_automatic


def description(finding: Finding) -> str:
    """Its type, and the traits that are known to be present."""
    cavity = f"cavitating (cavity {millimetres(finding.cavity_mm)} mm)" if finding.cavity_mm else None
    return ", ".join(filter(None, [finding.nodule_type, "spiculated" if finding.spiculated else None, cavity]))


def risk_text(assessed: FindingAssessment) -> str | None:
    """The probability or its range. A model that has given neither is no part of a report."""
    risk = assessed.risk
    return risk.text if risk and (risk.probability is not None or risk.range) else None


def image_reference(case: Case, finding: Finding) -> str:
    """Series and image number, or the position where the scan has none."""
    if finding.image_number is None:
        return position_text(finding)
    series = "" if case.scan.series_number is None else f"series {case.scan.series_number}, "
    return f"{series}image {finding.image_number}"


def position_text(finding: Finding) -> str:
    return f"LPS {', '.join(f'{value:z.1f}' for value in finding.center)} mm"


def millimetres(length_mm: float) -> str:
    """To one decimal, rounded as the guidelines' rules round it."""
    return f"{rounded(length_mm, 1):.1f}"


def axes_text(diameters: Diameters) -> str:
    short, long = sorted([diameters.long.length_mm, diameters.short.length_mm])
    return f"{millimetres(long)} x {millimetres(short)} mm"


def diameters_text(diameters: Diameters) -> str:
    plane = "" if diameters.plane == "axial" else f" {diameters.plane}"
    return f"{axes_text(diameters)}{plane} (mean {millimetres(diameters.mean_mm)} mm)"


def volume_text(finding: Finding) -> str | None:
    """The outline's volume, if it may be reported. In thick slices, also the range of the tissue's."""
    measured = finding.measurements
    if measured is None or measured.volume_mm3 is None:
        return None
    volume = f"{measured.volume_mm3:.0f}"
    if measured.least_volume_mm3 is None:
        return f"{volume} mm³"
    return f"{volume} mm³ ({measured.least_volume_mm3:.0f} to {volume} without the slices' blur)"


def verdict_text(verdict: Verdict) -> str:
    """The category, the rule that fired, and the advice with its notes."""
    category = f"{verdict.guideline}: {verdict.label}" if verdict.guideline else verdict.label
    return " ".join(sentence(part) for part in (category, verdict.rule, verdict.advice, *verdict.notes) if part)


def open_questions(case: Case, assessment: Assessment) -> list[str]:
    """The missing inputs, each once, led by the nodules that it is about."""
    names: dict[str, list[str]] = {}
    for question in assessment.questions:
        about = names.setdefault(question.key, [])
        if question.finding_id is not None:
            about.append(case.finding(question.finding_id).name)
    return [f"{', '.join(about)}: {QUESTIONS[key]}" if about else QUESTIONS[key] for key, about in names.items()]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def score_meanings(case: Case) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.nodule.score.meaning for finding in case.findings if finding.nodule))


def nodule_versions(case: Case) -> str:
    """The software, and each model that played a part."""
    nodules = [finding.nodule for finding in case.findings if finding.nodule]
    models = [f"outline model {nodule.outline_version}" for nodule in nodules if nodule.outline_version]
    models += [f'score model "{nodule.score.model_name}" {nodule.score.model_version}'.strip() for nodule in nodules]
    return ", ".join(dict.fromkeys([RELEASE, *models]))


def nodule_notices(case: Case) -> tuple[str, ...]:
    return (RESEARCH_USE, MARKED_ONLY, *score_meanings(case), f"Made with {nodule_versions(case)}.")


def parenchyma_versions(result: ParenchymaResult) -> str:
    return f'{RELEASE}, model "{result.model.name}" {result.model.version}'.strip() if result.model else RELEASE


def parenchyma_notices(result: ParenchymaResult) -> tuple[str, ...]:
    return tuple(dict.fromkeys([RESEARCH_USE, *result.notices, f"Made with {parenchyma_versions(result)}."]))


def class_title(entry: TissueClass) -> str:
    """A class's name together with what it stands for."""
    return entry.description if entry.description.startswith(entry.name) else f"{entry.name}: {entry.description}"
