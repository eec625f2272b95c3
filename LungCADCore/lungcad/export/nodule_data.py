"""A case as table rows and as JSON content."""

from dataclasses import asdict
from typing import Any

from lungcad.case import Assessment, Case, Finding, FindingAssessment, Visit
from lungcad.export.wording import RELEASE, nodule_line, nodule_notices
from lungcad.notices import MARKED_ONLY, RESEARCH_USE

NODULE_COLUMNS = (
    *("name", "location", "series_number", "image_number", "center_l_mm", "center_p_mm", "center_s_mm"),
    *("type", "long_mm", "short_mm", "mean_diameter_mm", "plane", "solid_long_mm", "solid_mean_mm"),
    *("volume_mm3", "solid_volume_mm3", "mass_mg", "mean_hu", "spiculated", "calcified", "malignancy"),
    *("guideline", "category", "category_status", "rule", "advice", "risk_model", "risk_probability"),
    *("change", "prior_mean_diameter_mm", "interval_days", "diameter_change_mm", "volume_change_percent"),
    *("doubling_days", "outline", "set_by_reader", "problem", "notes"),
    *("outline_model_version", "score_model", "score_model_version", "software", "score_meaning", "notice"),
    *("lobe", "lobe_source", "outline_status", "confirmed", "search_confidence", "risk_low", "risk_high"),
    *("prior_date", "trend", "compared_plane", "diameter_error_mm", "volume_change_low_percent"),
    *("volume_change_high_percent", "doubling_low_days", "doubling_high_days", "cavity_mm", "least_volume_mm3"),
)


def nodule_row(case: Case, assessed: FindingAssessment) -> dict[str, Any]:
    """A value for each of `NODULE_COLUMNS`; None where there is none."""
    finding, verdict, risk = assessed.finding, assessed.verdict, assessed.risk
    row: dict[str, Any] = dict.fromkeys(NODULE_COLUMNS)
    row.update(zip(("center_l_mm", "center_p_mm", "center_s_mm"), finding.center, strict=True))
    row.update(
        name=finding.name,
        location=finding.location or None,
        lobe=finding.lobes[0] if len(finding.lobes) == 1 else None,
        lobe_source="reader" if finding.lobe else "automatic" if finding.lobes else None,
        outline_status=finding.outline_status,
        confirmed=finding.confirmed,
        search_confidence=finding.confidence,
        series_number=case.scan.series_number,
        image_number=finding.image_number,
        type=finding.nodule_type,
        spiculated=finding.spiculated,
        guideline=verdict.guideline,
        category=verdict.category,
        category_status=_status(assessed),
        rule=verdict.rule,
        advice=verdict.advice or None,
        change=assessed.change or None,
        set_by_reader=", ".join(set_by_reader(finding)) or None,
        problem=finding.failure,
        notes=" ".join(assessed.notes) or None,
        software=RELEASE,
        notice=f"{RESEARCH_USE} {MARKED_ONLY}",
    )
    if (size := finding.size) and (diameters := finding.diameters):
        row.update(
            long_mm=size.long_mm,
            short_mm=min(diameters.long.length_mm, diameters.short.length_mm),
            mean_diameter_mm=size.mean_mm,
            plane=diameters.plane,
            solid_long_mm=size.solid_long_mm,
            solid_mean_mm=size.solid_mean_mm,
        )
    if (nodule := finding.nodule) and (measured := finding.measurements):
        row.update(
            volume_mm3=measured.volume_mm3,
            least_volume_mm3=measured.least_volume_mm3,
            solid_volume_mm3=measured.solid_volume_mm3,
            mass_mg=measured.mass_mg,
            mean_hu=measured.mean_hu,
            calcified=measured.calcified,
            cavity_mm=measured.cavity_mm,
            malignancy=nodule.malignancy,
            outline=nodule.outline_source,
            outline_model_version=nodule.outline_version or None,
            score_model=nodule.score.model_name,
            score_model_version=nodule.score.model_version,
            score_meaning=nodule.score.meaning,
        )
    if risk:
        row.update(risk_model=risk.model, risk_probability=risk.probability)
        row.update(zip(("risk_low", "risk_high"), risk.range or (), strict=False))
    return row | _change(assessed.history.reference) if assessed.history.reference else row


def _change(visit: Visit) -> dict[str, Any]:
    """The columns that say how a nodule has changed since one prior."""
    growth = visit.growth
    if growth is None:
        return {"prior_date": visit.study_date and visit.study_date.isoformat()}
    low, high = growth.volume_range or (None, None)
    fastest, slowest = growth.doubling_range_days or (None, None)
    changes = {"volume_change": growth.volume_change, "volume_change_low": low, "volume_change_high": high}
    return {
        "prior_date": visit.study_date and visit.study_date.isoformat(),
        "prior_mean_diameter_mm": growth.prior.mean_mm,
        "interval_days": growth.interval_days,
        "trend": growth.trend,
        "compared_plane": growth.plane,
        "diameter_change_mm": growth.diameter_change_mm,
        "diameter_error_mm": growth.limits.diameter_mm,
        **{f"{name}_percent": None if change is None else 100 * change for name, change in changes.items()},
        "doubling_days": growth.doubling_days,
        "doubling_low_days": fastest,
        "doubling_high_days": slowest,
    }


def nodule_content(case: Case, assessment: Assessment) -> dict[str, Any]:
    """What `nodules.json` holds: each nodule's row, and what is too deep for a table."""
    return {
        "notices": nodule_notices(case),
        "context": case.context,
        "dates": {"current": case.scan.study_date, "prior": case.prior_scan and case.prior_scan.study_date},
        "prior_dates": [prior.study_date for prior in case.priors],
        "impression": case.impression or None,
        "searched": case.searched,
        "patient": asdict(case.patient),
        "case": {**asdict(assessment.verdict), "label": assessment.verdict.label, "calls": asdict(case.calls)},
        "questions": [asdict(question) for question in assessment.questions],
        "notes": assessment.notes,
        "nodules": [nodule_row(case, assessed) | _details(case, assessed) for assessed in assessment.findings],
    }


def set_by_reader(finding: Finding) -> list[str]:
    """What the reader put in the place of a computed value."""
    chosen = {
        "outline": finding.outline_status in ("edited", "imported"),
        "diameters": finding.rulers,
        "solid part": finding.solid_rulers,
        "type": finding.type_override or finding.painted_type,
        "spiculation": finding.spiculated_override is not None,
        "category": finding.category_override,
        "prior size": finding.typed_prior,
    }
    return [name for name, value in chosen.items() if value]


def _status(assessed: FindingAssessment) -> str:
    verdict = assessed.verdict
    if verdict.category is None:
        return verdict.label.lower()
    return "reader" if verdict.overridden else "provisional" if verdict.provisional else "by rule"


def _details(case: Case, assessed: FindingAssessment) -> dict[str, Any]:
    finding, nodule, comparison = assessed.finding, assessed.finding.nodule, assessed.finding.comparison
    return {
        "click": finding.seed,
        "rulers": finding.diameters and asdict(finding.diameters),
        "calls": asdict(finding.calls),
        "risk_text": assessed.risk and assessed.risk.text,
        "comparison": comparison
        and {"outcome": comparison.outcome, "reason": comparison.reason, "prior_point": comparison.point},
        "priors": [{"outcome": visit.outcome} | _change(visit) for visit in assessed.history.visits],
        "report_text": nodule_line(case, assessed),
        "score_reasons": nodule and [asdict(reason) for reason in nodule.score.reasons],
        "features": nodule and nodule.features,
    }
