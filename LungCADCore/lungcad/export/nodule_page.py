"""The printable report on a case's nodules."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from xml.etree.ElementTree import Element

from lungcad import pictures
from lungcad.case import Assessment, Case, FindingAssessment, Visit
from lungcad.export.methods import nodule_methods
from lungcad.export.nodule_data import set_by_reader
from lungcad.export.nodule_figures import COLUMNS, key_images, small_image
from lungcad.export.page import (
    SCALE,
    Content,
    Fact,
    colophon,
    el,
    facts,
    figure,
    joined,
    notes,
    scan_facts,
    sheet,
    table,
)
from lungcad.export.wording import (
    as_compared,
    description,
    diameters_text,
    image_reference,
    location_text,
    millimetres,
    nodule_versions,
    position_text,
    risk_text,
    score_meanings,
    sentence,
    volume_text,
)
from lungcad.nodule.result import Score
from lungcad.notices import MARKED_ONLY
from lungcad.scan import Scan

_NONE = "\N{EN DASH}"
_INPUTS = {
    "family_history": "family history of lung cancer",
    "emphysema": "emphysema",
    "nodule_count": "nodules in all",
    "ever_smoked": "ever smoked",
    "cancer_history": "cancer history",
    "immunosuppressed": "immunosuppressed",
    "high_risk": "high risk",
}


def nodule_page(
    scan: Scan,
    case: Case,
    assessment: Assessment,
    prior: Scan | Mapping[str, Scan] | None = None,
    show_patient_name: bool = False,
) -> Element:
    """The conclusion, a table of all nodules with the worst first, and a block for each that is not minor.

    `prior` is the most recent prior scan, or any of the priors by their ids.
    """
    priors = {latest.id: prior for latest in case.priors[:1]} if isinstance(prior, Scan) else prior or {}
    patient, ranked = case.patient, assessment.worst_first
    major = [assessed for assessed in ranked if assessed is ranked[0] or not assessed.minor]
    minor = [assessed for assessed in ranked[1:] if assessed.minor]
    about: list[Fact] = [
        *scan_facts(scan, case.scan.study_date, show_patient_name),
        ("Age, sex", joined(None if patient.age_years is None else f"{patient.age_years} years", patient.sex)),
        ("Context", case.context),
        ("Prior scans" if case.earlier_scans else "Prior scan", joined(*(_day(p.study_date) for p in case.priors))),
    ]
    return sheet(
        "Lung nodule report",
        about,
        _conclusion(scan, case, assessment),
        _summary(case, major, minor),
        *(_nodule(scan, case, assessment, one, priors, number) for number, one in enumerate(major, 1)),
        _minor_nodules(scan, assessment, minor),
        colophon(scan, nodule_versions(case), nodule_methods(case, assessment)),
    )


def _conclusion(scan: Scan, case: Case, assessment: Assessment) -> Element:
    verdict, impression = assessment.verdict, case.impression.strip()
    given = [
        f"{_INPUTS[key]}: {('no', 'yes')[value] if isinstance(value, bool) else value}"
        for key, value in asdict(case.patient).items()
        if key in _INPUTS and value is not None
    ]
    card = el(
        "div.verdict",
        el("p.soft", verdict.guideline or "Category"),
        el("p", el("strong", verdict.label if case.context else "None")),
        el("p", " ".join([verdict.advice, *verdict.notes])) if verdict.advice else None,
        el("p.soft", sentence(verdict.rule) if case.context else "No guideline was chosen."),
    )
    return el(
        "section",
        card,
        notes([*assessment.notes, scan.info.resampling]),
        el("p.fine", f"Given by the reader: {'; '.join(given)}.") if given else None,
        el("div.impression", el("h2", "Impression"), el("p", impression)) if impression else None,
    )


def _summary(case: Case, major: list[FindingAssessment], minor: list[FindingAssessment]) -> Element:
    compared = any(assessed.change for assessed in major + minor)
    rows: list[dict[str, Content]] = []
    for number, assessed in enumerate(major + minor, 1):
        finding, nodule, size = assessed.finding, assessed.finding.nodule, assessed.finding.size
        name = el("a", finding.name, href=f"#nodule-{number}") if number <= len(major) else finding.name
        place = (finding.location or _NONE) + "*" * finding.lobe_is_automatic
        kind = finding.nodule_type or (_NONE if size else "no outline")
        diameter, growth = f"{millimetres(size.mean_mm)} mm" if size else _NONE, assessed.growth
        volume = f"{size.volume_mm3:,.0f} mm³" if size and size.volume_mm3 else _NONE
        rows.append(
            {
                "Nodule": _cell(name, None if finding.confirmed else "unconfirmed"),
                "Location": _cell(place, image_reference(case, finding)),
                "Type": _cell(kind, "cavitating" if finding.cavity_mm else None),
                "Mean diameter": _cell(diameter, growth.diameter_text if growth else None),
                "Volume": _cell(volume, growth.volume_text if growth else None),
                **({"Change": growth.trend_word if growth else assessed.change or _NONE} if compared else {}),
                **({"Category": _two_lines(assessed.verdict.label)} if case.context else {}),
                "Score": nodule.score.text if nodule else _NONE,
            }
        )
    if not rows:
        return el("section", el("p", "No nodule is marked."), el("p.fine", MARKED_ONLY))
    numeric = [at for at, heading in enumerate(rows[0]) if heading in ("Mean diameter", "Volume", "Score")]
    automatic = ["* Automatic lobe."] * any(assessed.finding.lobe_is_automatic for assessed in major + minor)
    changes = ["Under each size is its change since the prior, with 95% limits."] * any(
        one.growth for one in major + minor
    )
    return el(
        "section",
        el("div.summary", table(list(rows[0]), [list(row.values()) for row in rows], numeric)),
        el("p.fine", " ".join([*automatic, *changes, MARKED_ONLY, *score_meanings(case)])),
    )


def _cell(main: Content, below: str | None = None) -> Element:
    return el("span", main, el("span.below", below) if below else None)


def _minor_nodules(scan: Scan, assessment: Assessment, minor: list[FindingAssessment]) -> Element | None:
    """Their figures are in the table. A note that several share is given once."""
    if not minor:
        return None
    names: dict[str, list[str]] = {}
    for assessed in minor:
        for note in _own_notes(assessment, assessed):
            names.setdefault(note, []).append(assessed.finding.name)
    return el(
        "section.nodule.whole",
        el("h2", "The other, small nodules"),
        el("div.six", *(small_image(scan, assessed.finding) for assessed in minor)),
        notes(f"{', '.join(about)}: {note}" for note, about in names.items()),
    )


def _nodule(
    scan: Scan, case: Case, assessment: Assessment, assessed: FindingAssessment, priors: Mapping[str, Scan], number: int
) -> Element:
    finding, nodule = assessed.finding, assessed.finding.nodule
    place = el("span.soft", joined(location_text(finding), image_reference(case, finding)))
    remarks = notes([finding.failure and sentence(finding.failure), *_own_notes(assessment, assessed)])
    images, surface, series = key_images(scan, assessed, priors), None, None
    if nodule is not None:
        surface = figure(pictures.radius_map(nodule, 290, scale=SCALE), "Radius map: from the centre to the surface")
    if case.earlier_scans and any(visit.growth for visit in assessed.history.visits):
        plot = pictures.volume_plot(case, finding, 290, 125, scale=SCALE)
        beside = figure(plot, "Bars: 95% limits against now") if plot else None
        series = el("div.two.measured", _visits(assessed.history.visits), beside)
    return el(
        "section.nodule.whole",
        el("div.spread", el("h2", finding.name), place),
        el("div.row", *images, style=f"--columns:{min(len(images), COLUMNS)}"),
        el("div.two.measured", el("div", facts(_measurements(case, assessed)), remarks), surface),
        series,
        _score(nodule.score) if nodule else None,
        id=f"nodule-{number}",
    )


def _own_notes(assessment: Assessment, assessed: FindingAssessment) -> list[str]:
    return [note for note in assessed.notes if note not in assessment.verdict.notes]


def _measurements(case: Case, assessed: FindingAssessment) -> list[Fact]:
    finding, verdict = assessed.finding, assessed.verdict
    rows: list[Fact] = [
        ("Type", joined(description(finding), "not spiculated" if finding.spiculated is False else None)),
        ("Diameters", diameters_text(finding.diameters) if finding.diameters else None),
        ("Solid part", diameters_text(finding.solid_diameters) if finding.solid_diameters else None),
    ]
    if measured := finding.measurements:
        amount = f"{volume_text(finding)}, {measured.mass_mg:,.0f} mg" if measured.covered else "unknown"
        rows.append(("Volume, mass", f"{amount}; mean density {round(measured.mean_hu)} HU"))
    category = el("span", el("strong", f"{verdict.label}. "), sentence(verdict.rule), el("br"), verdict.advice)
    return [
        *rows,
        ("Centre", None if finding.image_number is None else position_text(finding)),
        ("Change", _change_text(case, assessed)),
        ("Category", category if case.context else None),
        ("Cancer risk", risk_text(assessed)),
        ("Reader's own", joined(*set_by_reader(finding))),
    ]


def _change_text(case: Case, assessed: FindingAssessment) -> str | None:
    """With several priors, the figures are in a table of their own."""
    reference, growth = assessed.history.reference, assessed.growth
    if reference is None or growth is None:
        return reference.text if reference else None
    return joined(growth.trend_word if case.earlier_scans else growth.text, as_compared(assessed.finding, growth))


def _visits(visits: tuple[Visit, ...]) -> Element:
    """From each prior to now."""
    rows: list[list[Content]] = []
    for visit in visits:
        cells: list[Content] = [visit.label, None, None]
        if growth := visit.growth:
            size = joined(f"from {millimetres(growth.prior.mean_mm)} mm", growth.plane)
            volume, doubling = (_two_lines(text) for text in (growth.volume_text, growth.doubling_text))
            cells = [_cell(growth.diameter_text, size), volume, doubling]
        rows.append([_day(visit.study_date), *(_NONE if cell is None else cell for cell in cells)])
    return el("div.visits", table(["Since", "Diameter", "Volume", "Doubling time"], rows, ()))


def _two_lines(text: str | None) -> Element | None:
    """A cell with what is in brackets on a second line."""
    return None if text is None else _cell(*text.removesuffix(")").split(" (", 1))


def _day(day: date | None) -> str:
    return day.isoformat() if day else "undated"


def _score(score: Score) -> Element:
    raising = joined(*(reason.trait for reason in score.reasons if reason.effect > 0))
    lowering = joined(*(reason.trait for reason in score.reasons if reason.effect < 0))
    among = (
        f"Higher than {int(score.above_benign * 100)} in 100 training nodules rated benign, "
        f"and {int(score.above_malignant * 100)} in 100 rated malignant."
    )
    reasons = [raising and f"Raised by: {raising}.", lowering and f"Lowered by: {lowering}.", among]
    explanation = " ".join(["From 0 to 1; not a probability of cancer.", *filter(None, reasons)])
    return el("p.score", el("strong", f"Malignancy score {score.text}"), el("span.fine", explanation))
