"""`lungcad demo`."""

from lungcad.cli.console import progress_bar, say
from lungcad.cli.options import Out, Overwrite, output

_FILES = ("report.html", "phantom.nrrd", "nodules", "parenchyma")


def demo(out: Out = None, overwrite: Overwrite = False) -> None:
    """Run both analyses on a generated chest phantom, and write report.html to open."""
    import SimpleITK as sitk

    from lungcad.case import Patient, assess
    from lungcad.case.reading import read_case
    from lungcad.cli.nodule_steps import summary
    from lungcad.export import export_nodules, export_parenchyma
    from lungcad.export.nodule_page import nodule_page
    from lungcad.export.page import write_page
    from lungcad.export.parenchyma_page import parenchyma_page
    from lungcad.export.wording import parenchyma_text
    from lungcad.parenchyma.analysis import label_parenchyma
    from lungcad.phantom import chest_phantom

    with output(out, "demo", _FILES, overwrite) as draft:
        say("Generating a chest phantom. Its figures show the software at work, not its accuracy on patients.")
        phantom = chest_phantom()
        scan, clicks = phantom.scan, [planted.centre for planted in phantom.nodules]
        sitk.WriteImage(scan.image, draft / "phantom.nrrd")
        patient = Patient(63, "female", family_history=False, emphysema=True, nodule_count=len(clicks))
        case = read_case(scan, clicks, context="screening", patient=patient)
        export_nodules(draft / "nodules", scan, case)
        say(summary(case))
        with progress_bar("Labelling slices") as progress:
            result = label_parenchyma(scan, progress=progress)
        export_parenchyma(draft / "parenchyma", scan, result)
        say(parenchyma_text(result))
        write_page(draft / "report.html", nodule_page(scan, case, assess(case)), parenchyma_page(scan, result))
