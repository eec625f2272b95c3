"""Methods paragraphs for a paper, which describe only what was done for this result."""

from lungcad.case import Assessment, Case
from lungcad.export.wording import RELEASE, class_title, score_meanings
from lungcad.parenchyma.legend import STRUCTURE
from lungcad.parenchyma.remarks import AUTOMATIC_LOBES
from lungcad.parenchyma.result import ParenchymaResult

_OUTLINES = {
    "learned": "segmented from a seed point with a 3D active contour that has a learned boundary term",
    "paper": "segmented from a seed point with a 3D active contour, started by k-means clustering",
    "user": "outlined or edited by the reader",
}


def nodule_methods(case: Case, assessment: Assessment) -> str:
    nodules = [finding.nodule for finding in case.findings if finding.nodule]
    sentences = [f"Nodules were {_identified(case)} and measured with {RELEASE}."]
    if nodules:
        ways = " or ".join(dict.fromkeys(_OUTLINES[nodule.outline_source] for nodule in nodules))
        models = " and ".join(dict.fromkeys(f'"{nodule.score.model_name}"' for nodule in nodules))
        sentences += [
            f"Each was {ways}.",
            "Diameters are the longest chord of the nodule's body, without spicules, and the longest chord at "
            "right angles to it. They are axial, unless the slices resolve a longer extent in another plane.",
            f"A malignancy score from 0 to 1 was computed from image features with the model {models}.",
            *score_meanings(case),
        ]
    if any(finding.rulers for finding in case.findings):
        sentences.append("Where the reader placed rulers, those gave the diameters.")
    if any(finding.lobe_is_automatic for finding in case.findings):
        sentences.append("Lobes marked as automatic come from a lobe segmentation.")
    if any(visit.comparison for assessed in assessment.findings for visit in assessed.history.visits):
        sentences.append("Nodules were sought on each prior scan by image registration and local matching.")
    if any(assessed.growth and assessed.growth.paired for assessed in assessment.findings):
        sentences.append("Both scans of a comparison were measured in one plane and at like sharpness.")
    if any(assessed.growth for assessed in assessment.findings):
        sentences.append("Each change is given with its 95% limits of error, which for volume are at least 25%.")
    if any(assessed.growth and assessed.growth.doubling_days for assessed in assessment.findings):
        sentences.append("Doubling times assume exponential growth, and need a rise in volume beyond that error.")
    if assessment.verdict.guideline:
        sentences.append(f"Categories follow {assessment.verdict.guideline}, in which the score plays no part.")
    risks = (assessed.risk for assessed in assessment.findings)
    if model := next((risk.model for risk in risks if risk and (risk.range or risk.probability is not None)), None):
        sentences.append(f"The probability of cancer is that of the {model} model.")
    return " ".join(sentences)


def _identified(case: Case) -> str:
    if not all(finding.confirmed for finding in case.findings):
        return "proposed by an automatic search, in part or whole without a reader's confirmation,"
    return (
        "identified by the reader with the help of an automatic search" if case.searched else "identified by the reader"
    )


def parenchyma_methods(result: ParenchymaResult) -> str:
    sentences = [
        f"The lungs were analysed with {RELEASE}.",
        "The lung mask was the user's own." if result.own_lungs else "They were segmented automatically.",
        "Mean density, the share of lung below -950 HU (LAA-950) and the 15th percentile (Perc15) were measured on "
        "the original CT values.",
    ]
    if result.density_array is not None:
        sentences.append(
            "LAA-950, LAA-910 and Perc15 were also measured after normalising each slice. Where they could be "
            "measured, air was shifted to -1000 HU and sharpness was matched to a reference kernel. A Gaussian "
            "filter bounded the noise."
        )
    if result.numbers.lobes:
        automatic = AUTOMATIC_LOBES in result.notices
        sentences.append("Lobes were segmented automatically." if automatic else "The lobes were the user's own.")
    if result.model is not None:
        if result.harmonisation is not None:
            sentences.append("For labelling, HU offset, sharpness, noise and pixel size were first harmonised.")
        where = "around every lung pixel" if result.stride == 1 else f"on a grid of {result.stride} pixels"
        sentences.append(
            f'The model "{result.model.name}" classified axial windows {where} by their texture and shape features '
            f"({'; '.join(map(class_title, result.legend))})."
        )
        if STRUCTURE in result.classes:
            sentences.append("Each lesion's extent came from density, and its place from the pleura and the anatomy.")
    if result.numbers.air_trapping:
        sentences.append(
            "Air trapping was measured on an expiratory scan, as the share below -856 HU and the "
            "expiratory-to-inspiratory ratio of mean density."
        )
    if result.numbers.response:
        sentences.append(
            "For the parametric response map, expiration was registered to inspiration on the pleura and the vessels. "
            "Inspiration was corrected for air, sharp kernels and noise, and median-filtered. A voxel's expiratory "
            "density was its inspiratory one times the ratio of the two scans' tissue densities within about 2 mm. "
            "The thresholds were -950 and -810 HU on inspiration and -856 HU on expiration."
        )
    return " ".join(sentences)
