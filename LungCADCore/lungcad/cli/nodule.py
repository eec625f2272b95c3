"""`lungcad nodule`."""

from datetime import datetime
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lungcad.cli.console import complain, say
from lungcad.cli.options import (
    Find,
    FindsAnatomy,
    Lobes,
    Out,
    Overwrite,
    ScanPath,
    Segments,
    SeriesChoice,
    ShowPatientName,
    output,
)
from lungcad.errors import InputError
from lungcad.progress import progress_bar
from lungcad.tables.numerals import parse_ends, parse_point

_ENDS = "L,P,S:L,P,S"
_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d", "%Y%m%d"], "metavar": "YYYY-MM-DD"}


def nodule(
    scan_path: ScanPath,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="L,P,S", help="A point in a nodule, in LPS mm (negate Slicer's R and A). Repeat it."),
    ] = None,
    find: Find = False,
    box: Annotated[
        list[str] | None, typer.Option(metavar=_ENDS, help="Opposite corners of a box around a mass. Repeat it.")
    ] = None,
    line: Annotated[
        list[str] | None, typer.Option(metavar=_ENDS, help="A line across a mass, from edge to edge. Repeat it.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    series: SeriesChoice = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Outlines from another tool, as labels, DICOM SEG or RTSTRUCT.")
    ] = None,
    segment: Segments = None,
    lobe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RUL|RML|RLL|LUL|lingula|LLL", help="Overrule the automatic lobes: once for each nodule, in order."
        ),
    ] = None,
    spiculated: Annotated[
        list[str] | None, typer.Option(metavar="yes|no", help="For the risk models: once for each nodule, in order.")
    ] = None,
    lobes: Lobes = None,
    lobes_segment: Segments = None,
    anatomy: FindsAnatomy = True,
    method: Annotated[Literal["learned", "paper"], typer.Option(help="The active contour.")] = "learned",
    model: Annotated[
        str | None, typer.Option(metavar="default|lda|FILE", help="The score model. By default, the method's own.")
    ] = None,
    context: Annotated[
        Literal["screening", "incidental"] | None,
        typer.Option(case_sensitive=False, help="Lung-RADS and Brock, or Fleischner and Mayo. No category without it."),
    ] = None,
    age: Annotated[int | None, typer.Option(metavar="YEARS", help="By default, from DICOM.")] = None,
    sex: Annotated[
        Literal["female", "male"] | None, typer.Option(case_sensitive=False, help="By default, from DICOM.")
    ] = None,
    nodule_count: Annotated[
        int | None, typer.Option(metavar="N", help="All nodules in the scan, marked or not.")
    ] = None,
    family_history: Annotated[bool | None, typer.Option(help="Of lung cancer (Brock).")] = None,
    emphysema: Annotated[bool | None, typer.Option(help="Seen on the scan (Brock).")] = None,
    smoker: Annotated[bool | None, typer.Option("--ever-smoked/--never-smoked", help="(Mayo)")] = None,
    cancer: Annotated[
        Literal["none", "remote", "lung", "recent"] | None,
        typer.Option(help="remote: extrathoracic, over 5 years ago. recent: current or within 5 years."),
    ] = None,
    immunosuppressed: Annotated[bool | None, typer.Option(help="(Fleischner)")] = None,
    high_risk: Annotated[bool | None, typer.Option("--high-risk/--low-risk", help="(Fleischner)")] = None,
    prior: Annotated[
        list[Path] | None, typer.Option(metavar="SCAN", help="An earlier scan, to find each nodule in. Repeat it.")
    ] = None,
    prior_series: Annotated[
        list[str] | None, typer.Option(metavar="CHOICE", help="As --series, once for each prior.")
    ] = None,
    date: Annotated[datetime | None, typer.Option(**_DAY, help="The scan's date. By default, from DICOM.")] = None,
    prior_date: Annotated[list[datetime] | None, typer.Option(**_DAY, help="Likewise, once for each prior.")] = None,
    same_patient: Annotated[
        bool, typer.Option("--same-patient", help="Accept a prior with another patient ID.")
    ] = False,
    prior_category: Annotated[
        list[str] | None, typer.Option(metavar="CATEGORY", help="Lung-RADS on the prior: once for each nodule.")
    ] = None,
    confirmed_new: Annotated[
        list[str] | None, typer.Option(metavar="yes|no", help="You did not see it on the prior: once for each nodule.")
    ] = None,
    confirmed_type: Annotated[
        list[str] | None,
        typer.Option(metavar="solid|part-solid|ground-glass", help="Overrule the type: once for each nodule."),
    ] = None,
    confirmed_outline: Annotated[
        list[str] | None, typer.Option(metavar="yes|no", help="You have checked its outline: once for each nodule.")
    ] = None,
    impression: Annotated[str, typer.Option(metavar="TEXT", help="Your conclusion, which heads the report.")] = "",
    show_patient_name: ShowPatientName = False,
) -> None:
    """Outline, measure and score the nodules that you point at, or that --find proposes.

    Nodules are numbered in the order --at, --box, --line, --mask. In an option that is given once for each nodule,
    "-" passes one over. If only some get an outline, all results are written and the exit status is 1.
    """
    clicks = [parse_point(text) for text in at or ()]
    boxes, lines = ([parse_ends(text) for text in texts or ()] for texts in (box, line))
    if not (clicks or boxes or lines or mask or find):
        raise InputError("Show a nodule with --at L,P,S, --box, --line or --mask, or search the scan with --find.")
    if not prior and (prior_series or prior_date or same_patient):
        raise InputError("--prior-series, --prior-date and --same-patient need --prior.")

    from lungcad.case import Patient
    from lungcad.cli import nodule_steps as steps
    from lungcad.export.folders import NODULE_FILES, export_nodules
    from lungcad.guidelines.inputs import CANCER_WORDS
    from lungcad.nodule.request import Box, Line
    from lungcad.pipelines.inputs import ScanFile, mask_file
    from lungcad.pipelines.nodules import Mark, NoduleRequest, run_nodules

    history = CANCER_WORDS[cancer] if cancer else None
    outlines = mask_file("--mask", mask, segment)
    hints: list[Box | Line] = [*starmap(Box.between, boxes), *starmap(Line, lines)]
    answers = steps.read_answers(lobe, spiculated, prior_category, confirmed_new, confirmed_type, confirmed_outline)
    request = NoduleRequest(
        ScanFile(scan_path, series, date.date() if date else None),
        (*map(Mark, clicks), *(Mark(hint=hint) for hint in hints), *([Mark(mask=outlines)] if outlines else [])),
        context,
        Patient(age, sex, family_history, emphysema, nodule_count, smoker, history, immunosuppressed, high_risk),
        priors=steps.prior_files(prior or [], prior_series, prior_date),
        same_patient=same_patient,
        lobes=mask_file("--lobes", lobes, lobes_segment),
        method=method,
        model=model,
        anatomy=anatomy,
        find=find,
        impression=impression,
    )
    with output(out, "lungcad-nodules", NODULE_FILES, overwrite) as draft:
        run = run_nodules(request, progress_bar, partial(steps.reviewed, answers, find))
        exported = export_nodules(draft, run.scan, run.case, prior=run.priors, show_patient_name=show_patient_name)
    say(steps.summary(run.case))
    problems = steps.failures(run.case) + (
        [f"The scan was not searched. {run.not_searched}"] if run.not_searched else []
    )
    for text in (*run.notes, *exported.notes, *problems):
        complain(text)
    if problems:
        raise typer.Exit(1)
