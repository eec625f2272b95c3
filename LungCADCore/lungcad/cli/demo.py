"""`lungcad demo`."""

from lungcad.cli.console import say
from lungcad.cli.options import Out, Overwrite, output
from lungcad.progress import progress_bar

_FILES = ("report.html", "phantom.nrrd", "expiration.nrrd", "nodules", "parenchyma")
_NOT_A_PATIENT = "This is a generated chest phantom. It shows the software at work, not its accuracy on patients."


def demo(out: Out = None, overwrite: Overwrite = False) -> None:
    """Run both analyses on a generated chest phantom."""
    from lungcad.case import Patient
    from lungcad.case.reading import read_case
    from lungcad.cli.nodule_steps import summary
    from lungcad.export import export_nodules, export_parenchyma
    from lungcad.export.page import el, write_page
    from lungcad.export.parenchyma_text import parenchyma_text
    from lungcad.lungs.analysis import find_anatomy
    from lungcad.parenchyma.analysis import label_parenchyma
    from lungcad.phantom import chest_phantom, phantom_expiration
    from lungcad.scan.nrrd import write_nrrd

    with output(out, "demo", _FILES, overwrite) as draft:
        say(_NOT_A_PATIENT)
        phantom = chest_phantom()
        scan, clicks = phantom.scan, [planted.center for planted in phantom.nodules]
        write_nrrd(draft / "phantom.nrrd", scan.array, scan.grid)
        expiration = phantom_expiration(phantom)
        write_nrrd(draft / "expiration.nrrd", expiration.array, expiration.grid)
        patient = Patient(63, "female", family_history=False, emphysema=True, nodule_count=len(clicks))
        with progress_bar("Finding the lobes") as progress:
            anatomy = find_anatomy(scan, progress=progress)
        case = read_case(scan, clicks, context="screening", patient=patient, anatomy=anatomy)
        nodules = export_nodules(draft / "nodules", scan, case)
        with progress_bar("Labelling slices") as progress:
            result = label_parenchyma(scan, anatomy=anatomy, progress=progress)
        labels = export_parenchyma(draft / "parenchyma", scan, result)
        sheets = nodules.sheet, labels.sheet
        for sheet in sheets:
            sheet.insert(1, el("p.fine", el("b", _NOT_A_PATIENT)))
        write_page(draft / "report.html", *sheets)
    say(f"Open report.html there in a browser.\n\n{summary(case)}\n\n{parenchyma_text(result)}")
