"""`lungcad parenchyma`."""

from pathlib import Path
from typing import Annotated

import typer

from lungcad.cli.console import complain, say
from lungcad.cli.options import (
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
from lungcad.progress import progress_bar


def parenchyma(
    scan_path: ScanPath,
    out: Out = None,
    overwrite: Overwrite = False,
    series: SeriesChoice = None,
    allow_thick_slices: Annotated[
        bool, typer.Option("--allow-thick-slices", help="Label slices over 3 mm thick too, though that is unreliable.")
    ] = False,
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE", help="default, six-class, paper-svm, paper-bayes, air-trapping, or your own."
        ),
    ] = "default",
    stride: Annotated[
        int | None,
        typer.Option(metavar="PIXELS", help="Between windows; 1 gives each pixel its own. 3 to 5 mm if unset."),
    ] = None,
    harmonise: Annotated[bool, typer.Option(help="Correct offset, sharpness and noise before labelling.")] = True,
    lungs: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own lung mask.")] = None,
    lungs_segment: Segments = None,
    lobes: Lobes = None,
    lobes_segment: Segments = None,
    anatomy: FindsAnatomy = True,
    regions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own segments to give the numbers by, beside the lobes.")
    ] = None,
    regions_segment: Segments = None,
    expiratory: Annotated[
        Path | None, typer.Option(metavar="SCAN", help="An expiratory scan, for air trapping and the response map.")
    ] = None,
    expiratory_series: SeriesChoice = None,
    show_patient_name: ShowPatientName = False,
) -> None:
    """Label every lung pixel of an HRCT, and measure density.

    Slices over 3 mm thick get densitometry alone, unless you allow them.
    """
    from lungcad.export.folders import PARENCHYMA_FILES, export_parenchyma
    from lungcad.export.parenchyma_text import parenchyma_text
    from lungcad.parenchyma.slices import Slicing
    from lungcad.pipelines.inputs import ScanFile, mask_file
    from lungcad.pipelines.parenchyma import ParenchymaRequest, run_parenchyma

    request = ParenchymaRequest(
        ScanFile(scan_path, series),
        lungs=mask_file("--lungs", lungs, lungs_segment),
        lobes=mask_file("--lobes", lobes, lobes_segment),
        regions=mask_file("--regions", regions, regions_segment),
        expiratory=ScanFile(expiratory or scan_path, expiratory_series) if expiratory or expiratory_series else None,
        model=model,
        stride=stride,
        allow_thick_slices=allow_thick_slices,
        harmonise=harmonise,
        anatomy=anatomy,
    )
    with output(out, "lungcad-parenchyma", PARENCHYMA_FILES, overwrite) as draft:
        run = run_parenchyma(request, progress_bar)
        exported = export_parenchyma(draft, run.scan, run.result, show_patient_name=show_patient_name)
    say(parenchyma_text(run.result))
    if run.without_labels:
        hint = " See --allow-thick-slices." if Slicing(run.scan).too_thick and not allow_thick_slices else ""
        complain(f"Only density is measured. {run.without_labels}{hint}")
    if run.result.response_refusal:
        complain(run.result.response_refusal)
    for note in exported.notes:
        complain(note)
